// One cube core.
#include "cube_cases.h"

// clang-format off
extern "C" __global__ __cube__ void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    const Frame frame;
    const Tile t;
    const GlobalTensor<half> gx = Global<half>(x), halves = Global<half>(z);
    const GlobalTensor<float> gz = Global(z);
    const LoadData2DParamsV2 one(0, 0, 1, 1, 1, 1, false, 0);

    CASE(a_load_waits_for_l1) {
        DataCopy(t.l1, gx, 256);
        if (!wrong) Sync<HardEvent::MTE2_MTE1>();
        LoadData(t.left, t.l1, one);  // race: HardEvent MTE2_MTE1
    }
    CASE(l0_is_refilled_too_soon) {
        t.Compute();
        if (!wrong) Sync<HardEvent::M_MTE1>();
        LoadData(t.left, t.l1, one);  // race: HardEvent M_MTE1
    }
    CASE(a_drain_waits_for_the_sums) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product());
        if (!wrong) Sync<HardEvent::M_FIX>();
        Fixpipe(gz, t.sums, t.Rows());  // race: HardEvent M_FIX
    }
    CASE(a_store_is_read_back) {
        t.Compute();
        Fixpipe(gz, t.sums, t.Rows());
        Sync<HardEvent::MTE1_MTE2>();
        if (!wrong) Sync<HardEvent::FIX_MTE2>();
        DataCopy(t.l1, halves, 16);  // race: HardEvent FIX_MTE2
    }
    CASE(two_cores_drain_to_one_place, 2) {
        t.Compute();
        Fixpipe(gz[wrong ? 0 : GetBlockIdx() * 256], t.sums, t.Rows(16));  // race: Fixpipe of cube core 0
    }
    CASE(short_products_need_a_barrier) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product());
        if (!wrong) PipeBarrier<PIPE_M>();
        Mmad(t.sums, t.left, t.right, t.Product(0, false));  // race: PipeBarrier on PIPE_M
    }
    CASE(sums_start_from_nothing) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product(0, !wrong));
        Sync<HardEvent::M_FIX>();
        Fixpipe(gz, t.sums, t.Rows());  // uninitialized: buffer in L0C
    }
    CASE(padding_rows_are_drained) {
        t.Load();
        Mmad(t.sums, t.left, t.right, MmadParams(20, 16, 16, 0, false, true));
        Sync<HardEvent::M_FIX>();
        Fixpipe(gz, t.sums, t.Rows(wrong ? 21 : 20));  // uninitialized: past an Mmad's m or n
    }
    CASE(one_row_is_read_as_a_vector) {
        DataCopy(t.l1, Global<half>(x), Nd2NzParams(1, 1, 2, 0, 2, 16, 1, 0));
        Fill(t.l1[256], {1, 32, 0, half(0)});
        Sync<HardEvent::MTE2_MTE1>();
        LoadData(t.left, t.l1, LoadData2DParamsV2(0, 0, 1, 2, 1, 1, false, 0));
        LoadData(t.right, t.l1[256], LoadData2DParamsV2(0, 0, 1, 2, 1, 1, false, 0));
        Sync<HardEvent::MTE1_M>();
        MmadParams params(1, 16, 32, 0, false, true);
        params.disableGemv = !wrong;
        Mmad(t.sums, t.left, t.right, params);  // uninitialized: disableGemv
    }
    CASE(a_bias_is_dropped) {
        t.Load();
        const LocalTensor<float> bias(TPosition::C2, 0, 16);
        DataCopy(bias, t.l1, DataCopyParams(1, 1, 0, 0));
        Sync<HardEvent::MTE1_M>();
        Mmad(t.sums, t.left, t.right, bias, t.Product(0, wrong));  // bad-argument: cmatrixInitVal
    }
    CASE(a_bias_is_half_a_block) {
        t.Load();
        const LocalTensor<float> bias(TPosition::C2, 0, 16);
        DataCopy(bias, t.l1.ReinterpretCast<float>(), wrong ? 8 : 16);  // bad-argument: even number
    }
    CASE(a_cast_is_not_inferred) {
        t.Compute();
        auto params = t.Rows();
        if (!wrong) params.quantPre = F322F16;
        Fixpipe(halves, t.sums, params);  // bad-argument: quantPre to F322F16
    }
    CASE(drained_rows_overlap) {
        t.Compute();
        Fixpipe(gz, t.sums, FixpipeParamsArch3510<>(16, 32, 32, wrong ? 15 : 16));  // bad-argument: no certain order
    }
    CASE(a_drain_runs_past_its_array) {
        t.Compute();
        Fixpipe(gz[wrong ? 489 : 488], t.sums, t.Rows());  // out-of-bounds: argument 'z'
    }
    CASE(sums_are_misaligned) {
        t.Load();
        Mmad(t.sums[wrong ? 16 : 256], t.left, t.right, t.Product());  // misaligned: multiple of 1024
    }
    CASE(operands_are_swapped) {
        t.Load();
        Mmad(t.sums, wrong ? t.right : t.left, t.right, t.Product());  // bad-argument: reads fm in L0A
    }
    CASE(a_tile_outgrows_l0) {
        LocalTensor<half> large(TPosition::A2, 0, wrong ? 32784 : 32768);  // ub-overflow: 65536 usable bytes of L0A
    }
    CASE(transposed_bytes_overrun_their_layout) {
        t.Load();
        const auto to = t.left.ReinterpretCast<int8_t>(), from = t.l1.ReinterpretCast<int8_t>();
        LoadData(to, from, LoadData2DParamsV2(0, 0, 4, 1, 4, wrong ? 1 : 2, true, 0));  // bad-argument: only 512 apart
    }
    CASE(bytes_are_transposed_in_pairs_of_fractals) {
        t.Load();
        const auto to = t.left.ReinterpretCast<int8_t>(), from = t.l1.ReinterpretCast<int8_t>();
        LoadData(to, from, LoadData2DParamsV2(0, 0, wrong ? 1 : 2, 1, 2, 2, true, 0));  // bad-argument: mStep to be a multiple of 2
    }
    CASE(gm_does_not_feed_l0) {
        DataCopy(wrong ? t.left : t.l1, gx, 256);  // bad-argument: copy to L1 first
    }
    CASE(l1_does_not_reach_gm) {
        if (wrong) DataCopy(halves, t.l1, 256);  // bad-argument: no DataCopy from L1 to GM
    }
    CASE(l0_cannot_be_filled) {
        Fill(wrong ? t.left : t.l1, {1, 1, 0, half(0)});  // bad-argument: fill L1
    }
    CASE(a_cube_kernel_has_no_vector_unit) {
        const LocalTensor<float> values(TPosition::VECCALC, 0, 64);
        if (wrong) Duplicate(values, 1.0f, 64);  // bad-argument: vector core's work
    }
    CASE(a_cube_kernel_has_no_flags) {
        if (wrong) CrossCoreSetFlag<0, PIPE_FIX>(0);  // deadlock: __mix__(1, 0)
    }
    CASE(nan_may_stop_the_device) {
        t.Load();
        Sync<HardEvent::MTE1_MTE2>();
        Fill(t.l1.ReinterpretCast<uint16_t>(), {1, 1, 0, uint16_t(wrong ? 0x7E00 : 0)});
        Sync<HardEvent::MTE2_MTE1>();
        LoadData(t.right, t.l1, one);
        Sync<HardEvent::MTE1_M>();
        Mmad(t.sums, t.left, t.right, t.Product());  // bad-argument: NaN in filter
    }
    CASE(hf32_is_left_on) {
        SetHF32Mode(HF32Mode::ENABLE);  // unbalanced: bit 46 of CTRL
        if (!wrong) SetHF32Mode(HF32Mode::DISABLE);
    }
    CASE(scales_are_missing) {
        t.Load();
        const auto a = t.left.ReinterpretCast<fp4x2_e2m1_t>(), b = t.right.ReinterpretCast<fp4x2_e2m1_t>();
        const auto from = t.l1.ReinterpretCast<fp4x2_e2m1_t>();
        const auto scales = t.l1.ReinterpretCast<fp8_e8m0_t>();
        LoadData(a, from, scales, one, LoadData2DMxParams(0, 0, 1, 1, 1, 1));
        if (!wrong) LoadData(b, from, scales, one, LoadData2DMxParams(0, 0, 1, 1, 1, 1));
        Sync<HardEvent::MTE1_M>();
        MmadMx(t.sums, a, b, MmadParams(16, 16, 64, 0, false, true));
        Sync<HardEvent::M_FIX>();
        Fixpipe(gz, t.sums, t.Rows(16));  // uninitialized: MX scales that nothing loaded
    }
    CASE(a_drain_waits_for_a_unit_flag_forever) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product(wrong ? 2 : 3));
        Fixpipe(gz, t.sums, t.Rows(32, 3));  // deadlock: which no Mmad has set
    }
    CASE(half_a_tile_is_drained) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product(3));
        Fixpipe(gz, t.sums, t.Rows(wrong ? 16 : 32, 3));
        Mmad(t.sums, t.left, t.right, t.Product(3));  // deadlock: byte 1024 of L0C
        Fixpipe(gz, t.sums, t.Rows(32, 3));
    }
    CASE(unit_flags_are_left_set) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product(3));  // unbalanced: still set when the kernel ends
        Sync<HardEvent::M_FIX>();
        Fixpipe(gz, t.sums, t.Rows(32, wrong ? 0 : 3));
    }
    CASE(only_a_flagged_product_waits_for_the_drain) {
        t.Load();
        Mmad(t.sums, t.left, t.right, t.Product(3));
        Fixpipe(gz, t.sums, t.Rows(32, 3));
        Mmad(t.sums, t.left, t.right, t.Product(wrong ? 0 : 2));  // race: HardEvent FIX_M
    }
    CASE(a_pipe_holds_the_first_flags) {
        TPipe pipe;
        const int id = wrong ? 0 : pipe.FetchEventID(HardEvent::M_MTE1);
        SetFlag<HardEvent::M_MTE1>(id);  // unbalanced: set again while still raised
        WaitFlag<HardEvent::M_MTE1>(id);
    }
    CASE(a_queue_orders_l1) {
        TPipe pipe;
        TQue<TPosition::A1, 1> queue;
        TBuf<TPosition::A2> buffer;
        pipe.InitBuffer(queue, 1, 512);
        pipe.InitBuffer(buffer, 512);
        LocalTensor<half> held = queue.AllocTensor<half>();
        DataCopy(held, gx, 256);
        if (!wrong) queue.EnQue(held), held = queue.DeQue<half>();
        LoadData(buffer.Get<half>(), held, one);  // race: MTE2_MTE1
        queue.FreeTensor(held);
    }
}
