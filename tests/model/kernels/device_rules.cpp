// The manual's rules for starting and ending a kernel, for scalar accesses, and beside a TPipe.
#include "cases.h"

// clang-format off
__simd_vf__ inline void FillRow(__ubuf__ float* to) {
    Reg::RegTensor<float> value;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::Duplicate(value, 2.0f);
    Reg::StoreAlign(to, value, all);  // at fill
}

__simd_vf__ inline void Move(__ubuf__ float* to, __ubuf__ float* from) {
    Reg::RegTensor<float> value;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::LoadAlign(value, from);  // at load
    Reg::StoreAlign(to, value, all);
}

__simd_vf__ inline void Stream(__ubuf__ float* to, __ubuf__ float* from, int loads, int stores) {
    Reg::RegTensor<float> value;
    Reg::UnalignRegForLoad in[5];
    Reg::UnalignRegForStore out[5];
    for (int i = 0; i < loads; ++i) {
        Reg::LoadUnAlignPre(in[i], from + i);
        Reg::LoadUnAlign(value, in[i], from + i);  // at unaligned_load
    }
    for (int i = 0; i < stores; ++i) {
        __ubuf__ float* at = to + 8 * i;
        Reg::StoreUnAlign(at, value, out[i], 3);  // at unaligned_store
        Reg::StoreUnAlignPost(at, out[i], 0);
    }
}

__aicore__ inline __ubuf__ float* Address(const LocalTensor<float>& tensor) {
    return reinterpret_cast<__ubuf__ float*>(tensor.GetPhyAddr());
}

__aicore__ inline void Clean(const GlobalTensor<float>& tensor) {
    DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(tensor);
}

extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;

    CASE(work_before_the_state_is_initialised) {
        if (!wrong) InitSocState();
        Duplicate(a, 1.0f, 64);  // uninitialized: start the kernel with InitSocState
    }
    InitSocState();
    CASE(no_closing_barrier) {
        DataCopy(a, gx, 64);  // unbalanced: PipeBarrier on PIPE_ALL
        if (wrong) return;
    }
    CASE(a_barrier_on_one_pipe_closes_nothing) {
        Duplicate(a, 1.0f, 64);  // unbalanced: on the V pipe
        if (wrong) return PipeBarrier<PIPE_V>();
    }
    CASE(work_after_the_pipe_is_gone) {
        TPipe pipe;
        wrong ? pipe.Destroy() : TakeFrom(pipe, a, b);
        Duplicate(a, 1.0f, 64);  // unbalanced: no barrier
        return;
    }
    CASE(an_event_id_of_the_library) {
        SetFlag<HardEvent::V_MTE2>(wrong ? 6 : 5);  // bad-argument: ids 0 to 5
        WaitFlag<HardEvent::V_MTE2>(wrong ? 6 : 5);
    }
    CASE(a_placed_tensor_beside_a_pipe) {
        TPipe pipe;
        if (!wrong) TakeFrom(pipe, a, b);
        Duplicate(a, 1.0f, 64);  // bad-argument: placed by address
    }
    CASE(a_literal_mutex_beside_a_queue) {
        TPipe pipe;
        InQueue in;
        pipe.InitBuffer(in, 2, 512);
        const MutexID id = wrong ? 9 : AllocMutexID();
        Mutex::Lock<PIPE_V>(id);  // bad-argument: take it from AllocMutexID
        Mutex::Unlock<PIPE_V>(id);
    }
    CASE(a_pipes_reset_makes_no_load_wait) {
        TPipe pipe;
        TBuf<> scratch;
        pipe.InitBuffer(scratch, 256);
        Duplicate(scratch.Get<float>(), 1.0f, 64);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, scratch.Get<float>(), 64);
        if (!wrong) PipeBarrier<PIPE_ALL>();
        pipe.Reset();
        pipe.InitBuffer(scratch, 256);
        DataCopy(scratch.Get<float>(), gx, 64);  // race: HardEvent V_MTE2
    }
    CASE(pools_are_ordered_only_by_the_mutexes_that_they_share) {
        TPipe pipe;
        TakeFrom(pipe, a, b);
        TBufPool<TPosition::VECCALC> first, second;
        pipe.InitBufPool(first, 1024);
        pipe.InitBufPool(second, 1024, first);
        InQueue before, after;
        TBuf<> scratch;
        first.InitBuffer(before, 1, 256);
        auto tile = before.AllocTensor<float>();
        DataCopy(tile, gx, 64);
        before.EnQue(tile);
        tile = before.DeQue<float>();
        Adds(b, tile, 1.0f, 64);
        before.FreeTensor(tile);
        first.Reset();
        wrong ? second.InitBuffer(scratch, 256) : second.InitBuffer(after, 1, 256);
        tile = wrong ? scratch.Get<float>() : after.AllocTensor<float>();
        DataCopy(tile, gx, 64);  // race: HardEvent V_MTE2
        if (!wrong) after.FreeTensor(tile);
    }

    CASE(a_scalar_read_after_a_vector_function) {
        asc_vf_call<FillRow>(Address(a));
        if (!wrong) Sync<HardEvent::V_S>();
        gz.SetValue(0, a.GetValue(63));  // race: HardEvent V_S
    }
    CASE(a_copy_between_them_orders_no_read) {
        asc_vf_call<FillRow>(Address(a));
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 64);
        if (wrong) a.GetValue(0);  // race: HardEvent V_S
        a.SetValue(0, 1.0f);
    }
    CASE(a_call_on_tensors_between_them_orders_it) {
        asc_vf_call<FillRow>(Address(a));
        Adds(a, a, 1.0f, 32);
        a.GetValue(wrong ? 32 : 31);  // race: HardEvent V_S
    }
    CASE(a_scalar_write_over_what_a_vector_function_reads) {
        Duplicate(a, 1.0f, 64);
        asc_vf_call<Move>(Address(b), Address(a));
        a.GetValue(0);
        if (!wrong) Sync<HardEvent::V_S>();
        a.SetValue(0, 3.0f);  // race: which reads them on the V pipe
    }
    CASE(a_vector_function_after_a_scalar_write) {  // race at load: HardEvent S_V
        Duplicate(a, 1.0f, 64);
        a.SetValue(5, 3.0f);
        if (!wrong) Sync<HardEvent::S_V>();
        asc_vf_call<Move>(Address(b), Address(a));
    }
    CASE(a_vector_function_after_a_write_by_reference) {  // race at load: HardEvent S_V
        Duplicate(a, 1.0f, 64);
        if (a(4) == 1.0f && wrong) a(5) = 3.0f;
        asc_vf_call<Move>(Address(b), Address(a));
    }
    CASE(a_vector_function_over_what_a_scalar_reads) {  // race at fill: HardEvent S_V
        Duplicate(a, 1.0f, 64);
        a.GetValue(5);
        if (!wrong) Sync<HardEvent::S_V>();
        asc_vf_call<FillRow>(Address(a));
    }

    const auto copy_back = [&] { DataCopy(a, gz, 8); };  // at copy_back
    CASE(a_cleaned_store_is_not_awaited) {  // race at copy_back: DataSyncBarrier
        gz.SetValue(0, 1.0f);
        Clean(gz);
        wrong ? DataSyncBarrier<MemDsbT::UB>() : DataSyncBarrier<MemDsbT::DDR>();
        Sync<HardEvent::S_MTE2>();
        copy_back();
    }
    CASE(the_flag_comes_before_the_store_is_awaited) {  // race at copy_back: HardEvent S_MTE2
        gz.SetValue(0, 1.0f);
        Clean(gz);
        if (wrong) Sync<HardEvent::S_MTE2>();
        DataSyncBarrier<MemDsbT::ALL>();
        if (!wrong) Sync<HardEvent::S_MTE2>();
        copy_back();
    }
    CASE(a_store_past_the_cache_is_not_awaited) {  // race at copy_back: DataSyncBarrier
        WriteGmByPassDCache(reinterpret_cast<__gm__ int32_t*>(z), 1);
        if (!wrong) DataSyncBarrier<MemDsbT::DDR>();
        Sync<HardEvent::S_MTE2>();
        copy_back();
    }
    CASE(a_copy_after_a_scalar_atomic) {  // race at copy_back: HardEvent S_MTE2
        AtomicAdd(reinterpret_cast<__gm__ float*>(z), 1.0f);
        if (!wrong) Sync<HardEvent::S_MTE2>();
        copy_back();
    }
    CASE(a_read_past_the_cache_after_a_copy) {
        Duplicate(a, 1.0f, 8);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 8);
        if (!wrong) Sync<HardEvent::MTE3_S>();
        ReadGmByPassDCache(reinterpret_cast<__gm__ int32_t*>(z));  // race: HardEvent MTE3_S
    }
    CASE(another_core_reads_a_store_that_was_not_awaited, 2) {
        if (core == 0) gz.SetValue(0, 1.0f);
        Clean(gz);
        if (!wrong) DataSyncBarrier<MemDsbT::DDR>();
        SyncAll();
        if (core == 1) gz.GetValue(0);  // race: before SyncAll
    }

    const LocalTensor<half> halves = b.ReinterpretCast<half>();
    const auto store_halves = [&] {
        Sync<HardEvent::V_MTE3>();
        DataCopyPad(gz, b, Floats(1));  // at store_halves
    };
    CASE(a_product_overflows_in_an_unknown_mode) {  // uninitialized at store_halves: bit 48
        Duplicate(halves, half(300), 16);
        Muls(halves, halves, half(wrong ? 300 : 200), 16);
        store_halves();
    }
    CASE(a_cast_overflows_in_an_unknown_mode) {  // uninitialized at store_halves: SetCtrlSpr
        const int64_t old = GetCtrlSpr<48, 48>();
        if (!wrong) SetCtrlSpr<48, 48>(1);
        Duplicate(a, 1e6f, 16);
        Cast(halves, a, RoundMode::CAST_RINT, 16);
        store_halves();
        SetCtrlSpr<48, 48>(old);
    }
    CASE(a_sum_overflows_in_an_unknown_mode) {  // uninitialized at store_halves: bit 48
        Duplicate(halves, half(wrong ? 60000 : 1), 128);
        WholeReduceSum(halves, halves, 128, 1, 1, 1, 8);
        store_halves();
    }
    CASE(the_overflow_mode_is_lost) {
        SetCtrlSpr<48, 48>(1);  // unbalanced: bit 48 of CTRL
        if (!wrong) ResetCtrlSpr<48, 48>();
    }
    CASE(a_saturation_flag_is_left) {
        SetSaturationFlag<SaturationMode::INT>(true);  // unbalanced: bit 53 of CTRL
        if (!wrong) SetSaturationFlag<SaturationMode::INT>(false);
    }
    CASE(stores_are_left_atomic) {
        Duplicate(a, 1.0f, 8);
        Sync<HardEvent::V_MTE3>();
        SetAtomicAdd<float>();
        DataCopy(gz, a, 8);  // unbalanced: SetAtomicNone
        if (!wrong) SetAtomicNone();
    }

    CASE(five_unaligned_loads) {  // bad-argument at unaligned_load: more than 4 UnalignRegForLoad
        Duplicate(a, 1.0f, 256);
        asc_vf_call<Stream>(Address(b), Address(a), 4 + wrong, 4);
    }
    CASE(five_unaligned_stores) {  // bad-argument at unaligned_store: more than 4 UnalignRegForStore
        Duplicate(a, 1.0f, 256);
        asc_vf_call<Stream>(Address(b), Address(a), 4, 4 + wrong);
    }
    PipeBarrier<PIPE_ALL>();
}
