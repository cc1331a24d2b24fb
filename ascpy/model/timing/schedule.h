// Plays a recorded launch on the chip's cores and pipes, to see when everything happens.
#pragma once

#include <cstdint>
#include <vector>

#include "timing/l2_cache.h"
#include "timing/memory_system.h"
#include "timing/recording.h"

namespace ascpy::model::timing {

// Times are cycles from the launch. Mirrored by ascpy/runtime/profile/launch.py.
struct Slice {
    double start;
    double end;
    int32_t call;  // kDispatching where the scalar pipe prepares another pipe's instruction
    int32_t core;
};
inline constexpr int32_t kDispatching = -1;

struct CoreTimes {
    double busy[kPipes];
    double start;
    double end;
    double traced_until;  // later slices were not kept
};

// Over all cores.
struct CallTimes {
    double busy = 0;
    uint64_t count = 0;
    MemoryUse memory;
};

struct LaunchTimes {
    double total = 0;
    // The same if every assumed cost were nothing, and if it were twice as much.
    double least = 0;
    double most = 0;
    double empty = 0;  // if the blocks of one round did nothing
    // Each byte once, in whole sectors of L2.
    uint64_t distinct_read_bytes = 0;
    uint64_t distinct_written_bytes = 0;
};

struct Schedule {
    LaunchTimes times;
    std::vector<CoreTimes> cores;
    std::vector<CallTimes> calls;
    std::vector<Slice> slices;
};

// Leaves in `l2` what the launch does. Keeps about `max_slices` slices: the earliest of each core.
Schedule Play(const Recording& recording, L2Cache& l2, uint64_t max_slices);

}  // namespace ascpy::model::timing
