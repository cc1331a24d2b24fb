// Loops of a kernel's own that wait for a core that has not run yet.
#include "cases.h"

__aicore__ inline void Clean(const GlobalTensor<float>& tensor) {
    DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(tensor);
}

// clang-format off
extern "C" __global__ __mix__(0, 1) void run(GM_ADDR x, GM_ADDR z, int32_t which, bool) {
    COMMON_NAMES;
    const Frame frame;
    const int64_t cores = GetBlockNum();

    CASE(every_flag_through_the_cache, 4) {
        gz.SetValue(16 * core, gx.GetValue(core));
        Clean(gz[16 * core]);
        float sum = 0;
        for (int seen = 0; seen < cores;) {
            sum = seen = 0;
            for (int other = 0; other < cores; ++other) {
                Clean(gz[16 * other]);
                const float flag = gz.GetValue(16 * other);
                sum += flag;
                seen += flag != 0;
            }
        }
        gz.SetValue(512 + 16 * core, sum);
    }
    CASE(a_copy_of_the_next_cores_flag, 4) {
        a.SetValue(0, 0.0f);
        while (core + 1 < cores && a.GetValue(0) == 0) {
            DataCopy(a, gz[16 * (core + 1)], 8);
            PipeBarrier<PIPE_ALL>();
        }
        gz.SetValue(16 * core, a.GetValue(0) + gx.GetValue(core));
        Clean(gz[16 * core]);
    }
    CASE(a_barrier_of_atomics, 4) {
        __gm__ float* const arrived = reinterpret_cast<__gm__ float*>(z);
        for (int round = 1; round <= 3; ++round) {
            AtomicAdd(arrived, 1.0f);
            while (AtomicAdd(arrived, 0.0f) < round * cores) {}
        }
        SyncAll();
    }
    CASE(a_long_loop_that_waits_for_nothing, 100) {
        float sum = 0;
        for (int i = 0; i < (core % 33 == 0 ? 10000 : 1); ++i) sum += gx.GetValue(0);
        a.SetValue(0, sum);
        Sync<HardEvent::S_MTE3>();
        DataCopyPad(gz[core], a, Floats(1));
    }
}
