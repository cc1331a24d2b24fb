// Correct kernels, whose results the tests compare with NumPy. Each loads x and stores to z.
#include "cases.h"
#include "utils/debug/asc_printf.h"

constexpr NdDmaConfig kNearest{true};
constexpr NdDmaConfig kOneEachSide{false, 1, 1, false};

// clang-format off
extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;
    const auto store = [&](uint32_t count) {
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(gz, a, Floats(count));
    };
    Duplicate(a, -1.0f, 256);
    PipeBarrier<PIPE_ALL>();

    CASE(load_blocks) { DataCopy(a, gx[1], DataCopyParams(2, 1, 2, 1)); store(24); }
    CASE(store_blocks) {
        DataCopy(a, gx, 64);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(gz, a, DataCopyParams(2, 1, 2, 1));
    }
    CASE(ub_blocks) {
        DataCopy(b, gx, 64);
        Sync<HardEvent::MTE2_V>();
        DataCopy(a, b, DataCopyParams(2, 1, 2, 1));
        store(24);
    }
    CASE(empty_copies) {
        DataCopy(a[256], gx[kCount], 0);
        DataCopyPad(gz[kCount], b, Floats(0));
        DataCopyPad(a, gx, {0, 32, 0, 0, 0}, {});
        store(8);
    }
    CASE(pad_with_no_sides) { DataCopyPad(a, gx[2], {2, 20, 4, 0, 0}, {true, 0, 0, 9}); store(16); }
    CASE(copy_keeps_its_repeats_in_counter_mode) {
        DataCopy(b, gx, 256);
        Sync<HardEvent::MTE2_V>();
        SetMaskCount();
        Copy(a, b, uint64_t{72}, 2, {1, 2, 10, 1});
        SetMaskNorm();
        store(152);
    }
    CASE(builtin_variables, 3) {
        SyncAll();
        gz.SetValue(16 * block_idx, Conditional<true, float, half>::type(block_num + core));
    }
    CASE(pad_both_sides) { DataCopyPad(a, gx, {2, 12, 0, 1, 0}, {true, 1, 2, 9}); store(24); }
    CASE(pad_from_the_register) {
        SetPadValue(7.0f);
        DataCopyPad(a, gx, DataCopyParams(1, 12, 0, 0), DataCopyPadParams(false, 0, 1, 0));
        store(9);
    }
    CASE(negative_gap_repeats_a_row) { DataCopyPad(a, gx, {3, 32, -32, 0, 0}, {}); store(24); }
    CASE(compact_load) {
        DataCopyPad<float, PaddingMode::Compact>(a, gx, {3, 12, 8, 0, 0}, {});
        store(9);
    }
    CASE(compact_store) {
        DataCopy(a, gx, 16);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopyPad<float, PaddingMode::Compact>(gz, a, DataCopyExtParams(3, 12, 0, 4, 0));
    }
    CASE(padded_store) {
        DataCopy(a, gx, 64);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopyPad(gz, a, DataCopyExtParams(2, 12, 1, 4, 0));
    }
    CASE(loop_mode_load) {
        SetLoopModePara({2, 2, 400, 32, 40, 64}, DataCopyMVType::OUT_TO_UB);
        DataCopy(a, gx, 8);
        ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
        DataCopy(a[32], gx, 8);
        store(48);
    }
    CASE(loop_mode_store) {
        DataCopy(a, gx, 64);
        Sync<HardEvent::MTE2_MTE3>();
        SetLoopModePara({2, 2, 64, 8, 32, 16}, DataCopyMVType::UB_TO_OUT);
        DataCopyPad(gz, a, Floats(2));
    }
    CASE(nddma_transpose) {
        DataCopy(a, gx, NdDmaParams<float, 2>{{{1, 5}, {3, 1}, {5, 3}}, 0});
        store(15);
    }
    CASE(nddma_broadcast) {
        DataCopy(a, gx, MultiCopyParams<float, 3>{{{0, 1, 0}, {1, 4, 12}, {4, 3, 2}}, 0});
        store(24);
    }
    CASE(nddma_five_dimensions) {
        DataCopy(a, gx, NdDmaParams<float, 5>{{{2, 4, 16, 64, 256}, {1, 2, 4, 8, 16}, {2, 2, 2, 2, 2}}, 0});
        store(32);
    }
    CASE(nddma_constant_padding) {
        DataCopy(a, gx, NdDmaParams<float, 2>{{{1, 3}, {1, 6}, {3, 2}, {1, 2}, {2, 1}}, 9});
        store(30);
    }
    CASE(nddma_nearest_padding) {
        DataCopy<float, 2, kNearest>(a, gx, {{{1, 3}, {1, 6}, {3, 2}, {1, 2}, {2, 1}}, 9});
        store(30);
    }
    CASE(nddma_padding_from_the_config) {
        DataCopy<float, 2, kOneEachSide>(a, gx, {{{1, 3}, {1, 5}, {3, 2}}, 9});
        store(20);
    }
    CASE(nddma_of_64_bit_elements) {
        DataCopy(a.ReinterpretCast<int64_t>(), Global<int64_t>(x), NdDmaParams<int64_t, 1>{{{2}, {1}, {4}}, 0});
        store(8);
    }
    CASE(atomic_stores, 4) {
        DataCopy(a, gx[core * 8], 8);
        Sync<HardEvent::MTE2_MTE3>();
        SetAtomicAdd<float>();
        DataCopy(gz, a, 8);
        SetAtomicMax<float>();
        DataCopy(gz[8], a, 8);
        SetAtomicNone();
        AtomicAdd(reinterpret_cast<__gm__ float*>(z) + 16, 1.5f);
    }
    CASE(cores_keep_their_ub_across_a_barrier, 8) {
        DataCopy(a, gx[core * 8], 8);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(gz[64 + core * 8], a, 8);
        SyncAll();
        DataCopy(b, gz[64 + (core + 1) % 8 * 8], 8);
        Sync<HardEvent::MTE2_V>();
        Add(a, a, b, 8);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz[core * 8], a, 8);
    }
    CASE(queue_from_load_to_store) {
        TPipe pipe;
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 2> through;
        pipe.InitBuffer(through, 2, 32);
        for (int i = 0; i < 5; ++i) {
            auto tile = through.AllocTensor<float>();
            DataCopy(tile, gx[i * 8], 8);
            through.EnQue(tile);
            tile = through.DeQue<float>();
            DataCopy(gz[i * 8], tile, 8);
            through.FreeTensor(tile);
        }
    }
    CASE(queue_of_depth_zero) {
        TPipe pipe;
        TakeFrom(pipe, a, b);
        TQue<TPosition::VECIN, 0> in;
        pipe.InitBuffer(in, 1, 32);
        LocalTensor<float> tile;
        in.AllocTensor(tile);
        DataCopy(tile, gx, 8);
        in.EnQue(tile);
        in.DeQue(tile);
        Adds(a, tile, 1.0f, tile.GetSize());
        in.FreeTensor(tile);
        store(8);
    }
    CASE(raw_pointers) {
        auto* in = reinterpret_cast<__gm__ float*>(x);
        auto* local = reinterpret_cast<__ubuf__ float*>(b.GetPhyAddr());
        for (int i = 0; i < 8; ++i) local[i] = in[999 - i];
        Sync<HardEvent::S_MTE3>();
        DataCopy(gz, b, 8);
        Sync<HardEvent::MTE3_S>();
        gz(8) = gz(0) + 1;
        b(1) = 5;
        gz.SetValue(9, b(1));
    }
    CASE(printing, 2) {
        AscendC::printf("core %d: %u %x %f %f %s 100%%\n", core - 1, uint64_t{1} << 40, 255, 1.5f, half(0.25f), "é");
    }
}
