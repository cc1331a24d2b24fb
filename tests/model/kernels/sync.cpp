// Races between the pipes of one core, and flags, mutexes and queues that do not pair up.
#include "cases.h"

// clang-format off
extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;

    CASE(compute_before_the_load_ends) {
        DataCopy(a, gx, 64);
        if (!wrong) Sync<HardEvent::MTE2_V>();
        Adds(b, a, 1.0f, 64);  // race: HardEvent MTE2_V
    }
    CASE(store_before_the_compute_ends) {
        Duplicate(a, 1.0f, 64);
        if (!wrong) Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 64);  // race: HardEvent V_MTE3
    }
    CASE(load_over_what_is_being_read) {
        Duplicate(a, 1.0f, 64);
        Sync<HardEvent::V_MTE2>();
        Adds(b, a, 1.0f, 64);
        if (!wrong) Sync<HardEvent::V_MTE2>();
        DataCopy(a, gx, 64);  // race: which reads them on the V pipe
    }
    CASE(compute_over_what_is_being_stored) {
        Duplicate(a, 1.0f, 64);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 64);
        if (!wrong) Sync<HardEvent::MTE3_V>();
        Duplicate(a, 2.0f, 64);  // race: HardEvent MTE3_V
    }
    CASE(only_shared_bytes_race) {
        DataCopy(a, gx, DataCopyParams(4, 1, 0, 1));
        Duplicate(a[wrong ? 16 : 8], 1.0f, 8);  // race: bytes [64, 96)
    }
    CASE(two_loads_to_one_place) {
        DataCopy(a, gx, 64);
        if (!wrong) PipeBarrier<PIPE_MTE2>();
        DataCopy(a, gx[64], 64);  // race: PipeBarrier on PIPE_MTE2
    }
    CASE(two_stores_to_one_place) {
        Duplicate(a, 1.0f, 64);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 64);
        if (!wrong) PipeBarrier<PIPE_MTE3>();
        DataCopy(gz[56], a, 64);  // race: bytes [224, 256) of argument 'z'
    }
    CASE(load_of_gm_that_is_being_stored) {
        Duplicate(a, 1.0f, 64);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 64);
        if (!wrong) Sync<HardEvent::MTE3_MTE2>();
        DataCopy(b, gz, 64);  // race: HardEvent MTE3_MTE2
    }
    CASE(flag_set_too_early) {
        if (wrong) SetFlag<HardEvent::MTE2_V>(0);
        DataCopy(a, gx, 64);
        if (!wrong) SetFlag<HardEvent::MTE2_V>(0);
        WaitFlag<HardEvent::MTE2_V>(0);
        Adds(b, a, 1.0f, 64);  // race: MTE2_V
    }
    CASE(wait_in_a_loop_that_runs_zero_times) {
        DataCopy(a, gx, 64);
        SetFlag<HardEvent::MTE2_V>(0);
        for (int i = 0; i < (wrong ? 0 : 1); ++i) WaitFlag<HardEvent::MTE2_V>(0);
        Adds(b, a, 1.0f, 64);  // race: on every path
    }
    CASE(flags_chain) {
        Duplicate(a, 1.0f, 64);
        if (!wrong) Sync<HardEvent::V_MTE3>();
        Sync<HardEvent::MTE3_MTE2>();
        if (wrong) Sync<HardEvent::V_MTE3>();
        DataCopy(a, gx, 64);  // race: V_MTE2
    }
    CASE(a_scalar_wait_holds_back_every_pipe) {
        DataCopy(a, gx, 64);
        wrong ? Sync<HardEvent::V_S>() : Sync<HardEvent::MTE2_S>();
        DataCopy(gz, a, 64);  // race: MTE2_MTE3
    }
    CASE(only_a_full_barrier_joins_pipes) {
        DataCopy(a, gx, 64);
        wrong ? PipeBarrier<PIPE_MTE2>() : PipeBarrier<PIPE_ALL>();
        Adds(b, a, 1.0f, 64);  // race: MTE2_V
    }
    CASE(automatic_sync_covers_only_the_scalar) {
        DataCopy(a, gx, 64);
        b.SetValue(0, a.GetValue(0));
        DataCopyPad(gz, wrong ? a : b, Floats(1));  // race: MTE2_MTE3
    }
    CASE(raw_read_needs_a_flag) {
        DataCopy(a, gx, 64);
        if (!wrong) Sync<HardEvent::MTE2_S>();
        auto* raw = reinterpret_cast<volatile __ubuf__ float*>(a.GetPhyAddr());  // race: MTE2_S
        b.SetValue(0, raw[3]);
    }
    CASE(raw_write_needs_a_flag) {
        *reinterpret_cast<__ubuf__ float*>(a.GetPhyAddr()) = 1;
        if (!wrong) Sync<HardEvent::S_MTE3>();
        DataCopyPad(gz, a, Floats(1));  // race: S_MTE3
    }
    CASE(mutexes_order_by_id) {
        Mutex::Lock<PIPE_MTE2>(0);
        DataCopy(a, gx, 64);
        Mutex::Unlock<PIPE_MTE2>(0);
        Mutex::Lock<PIPE_V>(wrong);
        Adds(b, a, 1.0f, 64);  // race: MTE2_V
        Mutex::Unlock<PIPE_V>(wrong);
    }
    CASE(a_mutex_does_not_order_its_own_pipe) {
        for (int i = 0; i < 2; ++i) {
            Mutex::Lock<PIPE_MTE2>(0);
            DataCopy(a, gx, 64);  // race: PIPE_MTE2
            Mutex::Unlock<PIPE_MTE2>(0);
            if (wrong) continue;
            Mutex::Lock<PIPE_V>(0);
            Mutex::Unlock<PIPE_V>(0);
        }
    }
    CASE(scalar_store_stays_in_the_cache) {
        gz.SetValue(3, 1);
        if (!wrong) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(gz);
        DataSyncBarrier<MemDsbT::DDR>();
        Sync<HardEvent::S_MTE2>();
        DataCopy(a, gz, 8);  // race: DataCacheCleanAndInvalid
    }
    CASE(scalar_store_over_a_copy) {
        Duplicate(a, 1.0f, 8);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 8);
        if (!wrong) Sync<HardEvent::MTE3_S>();
        gz.SetValue(0, gz.GetValue(1));  // race: MTE3_S
    }
    CASE(scalar_load_of_a_stale_line) {
        Duplicate(a, gz.GetValue(0), 8);
        Sync<HardEvent::V_MTE3>();
        DataCopy(gz, a, 8);
        Sync<HardEvent::MTE3_S>();
        if (!wrong) DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(gz);
        gz.GetValue(1);  // race: before reading again
    }
    CASE(nddma_of_gm_written_in_the_launch) {
        const NdDmaParams<float, 1> params{{{1}, {1}, {8}}, 0};
        DataCopy(a, gx, params);
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(gz, a, 8);
        Sync<HardEvent::MTE3_MTE2>();
        if (!wrong) NdDmaDci();
        DataCopy(b, gz, params);  // race: NdDmaDci
    }
    CASE(wait_with_no_set) {
        SetFlag<HardEvent::V_MTE2>(0);
        WaitFlag<HardEvent::V_MTE2>(wrong);  // deadlock: flag V_MTE2 1
    }
    CASE(flag_set_twice) {
        SetFlag<HardEvent::V_MTE2>(0);
        SetFlag<HardEvent::V_MTE2>(!wrong);  // unbalanced: set again
        WaitFlag<HardEvent::V_MTE2>(0);
        if (!wrong) WaitFlag<HardEvent::V_MTE2>(1);
    }
    CASE(fetched_event_ids_repeat) {
        TPipe pipe;
        const auto first = wrong ? pipe.FetchEventID(HardEvent::V_S) : pipe.AllocEventID<HardEvent::V_S>();
        const auto second = GetTPipePtr()->FetchEventID(HardEvent::V_S);
        SetFlag<HardEvent::V_S>(first);
        SetFlag<HardEvent::V_S>(second);  // unbalanced: another event id
        WaitFlag<HardEvent::V_S>(first);
        if (!wrong) WaitFlag<HardEvent::V_S>(second);
    }
    CASE(flag_left_raised) {
        SetFlag<HardEvent::MTE3_V>(2);  // unbalanced: still raised when the kernel ends
        if (!wrong) WaitFlag<HardEvent::MTE3_V>(2);
    }
    CASE(event_id_out_of_range) {
        TPipe pipe;
        SetFlag<HardEvent::MTE3_V>(wrong ? 8 : 7);  // bad-argument: from 0 to 7
        if (!wrong) WaitFlag<HardEvent::MTE3_V>(7);
    }
    CASE(mutex_locked_twice) {
        Mutex::Lock<PIPE_MTE2>(3);
        if (!wrong) Mutex::Unlock<PIPE_MTE2>(3);
        Mutex::Lock<PIPE_V>(3);  // deadlock: mutex 3
        Mutex::Unlock<PIPE_V>(3);
    }
    CASE(mutex_left_locked) {
        Mutex::Lock<PIPE_V>(3);  // unbalanced: still locked
        if (!wrong) Mutex::Unlock<PIPE_V>(3);
    }
    CASE(mutex_unlocked_twice) {
        if (!wrong) Mutex::Lock<PIPE_V>(3);
        Mutex::Unlock<PIPE_V>(3);  // unbalanced: does not hold
    }
}
