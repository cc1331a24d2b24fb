// Races between cores, and barriers that they do not all reach.
#include "cases.h"

// clang-format off
extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool wrong) {
    COMMON_NAMES;
    const Frame frame;
    Duplicate(a, 1.0f, 256);
    Sync<HardEvent::V_MTE3>();

    CASE(stores_overlap, 2) {
        DataCopyPad(gz[core * 5], a, Floats(wrong ? 6 : 5));  // race: bytes [20, 24) of argument 'z', but DataCopyPad of core 0
    }
    CASE(a_later_core_reads_a_store, 2) {
        if (core == 0) DataCopy(gz, a, 8);
        if (!wrong) SyncAll();
        if (core == 1) DataCopy(b, gz, 8);  // race: SyncAll
    }
    CASE(an_earlier_core_reads_a_store, 2) {
        if (core == 0) DataCopy(b, gz, 8);
        if (!wrong) SyncAll();
        if (core == 1) DataCopy(gz, a, 8);  // race: reads them too
    }
    CASE(races_resume_after_a_barrier, 3) {
        SyncAll();
        DataCopy(gz[wrong ? 0 : core * 8], a, 8);  // race: on core 1
    }
    CASE(atomic_stores_may_overlap, 4) {
        if (core != 0 || !wrong) SetAtomicAdd<float>();
        DataCopy(gz, a, 8);  // race: make every store atomic
        DisableDmaAtomic();
    }
    CASE(neighbouring_scalar_stores, 16) {
        Global<int32_t>(z).SetValue(wrong ? core : core * 16, 1);  // race: same 64-byte line
    }
    CASE(a_copy_into_a_scalar_stores_line, 2) {
        if (core == 0) gz.SetValue(0, 1);
        if (core == 1) DataCopy(gz[wrong ? 8 : 16], a, 8);  // race: same 64-byte line
    }
    CASE(a_scalar_store_into_a_copys_line, 2) {
        if (core == 0) DataCopy(gz[wrong ? 8 : 16], a, 8);
        if (core == 1) gz.SetValue(0, 1);  // race: same 64-byte line
    }
    CASE(a_barrier_does_not_publish_scalar_stores, 2) {
        if (core == 1) gz.SetValue(0, 1);
        if (!wrong) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(gz);
        DataSyncBarrier<MemDsbT::DDR>();
        SyncAll();
        SyncAll();
        gz.GetValue(0);  // race: still in that core's cache
    }
    CASE(a_barrier_does_not_refresh_scalar_loads, 2) {
        gz.GetValue(0);
        SyncAll();
        if (core == 0) DataCopy(gz, a, 8);
        SyncAll();
        if (!wrong || core == 0) DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(gz);
        gz.GetValue(0);  // race: on core 1
    }
    CASE(the_first_core_skips_a_barrier, 4) {
        if (core != 0 || !wrong) SyncAll();  // deadlock: only 3 reach it: core 0
    }
    CASE(the_last_core_skips_a_barrier, 4) {
        if (core != 3 || !wrong) SyncAll();  // deadlock: only 3 reach it: core 3
    }
    CASE(one_core_has_an_extra_barrier, 4) {
        for (int i = 0; i < 2 + (wrong && core == 1); ++i) SyncAll();  // deadlock: only 1 reach it
    }
    CASE(a_fault_while_others_wait, 4) {
        SyncAll();
        gx.GetValue(wrong && core == 2 ? kCount : 0);  // out-of-bounds: on core 2
        SyncAll();
    }
    CASE(a_barrier_of_more_cores_than_exist, 73) {
        if (wrong) SyncAll();  // deadlock: more than 72
    }
}
