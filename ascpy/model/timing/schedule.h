// Plays a recorded launch on the chip's cores and pipes, to see when everything happens.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "timing/recording.h"

namespace ascpy::model::timing {

// Times here are microseconds from the launch. Mirrored by ascpy/runtime/profile/launch.py.
struct Slice {
    double start;
    double end;
    int32_t call;  // kDispatching where the scalar pipe prepares another pipe's instruction
    int32_t core;
};
inline constexpr int32_t kDispatching = -1;

struct CoreTimes {
    double busy[kPipes];
    double end;
    double traced_until;  // later slices were not kept
};

struct CallTimes {
    double busy = 0;  // over all cores
    uint64_t count = 0;
};

struct Schedule {
    double time = 0;
    std::vector<CoreTimes> cores;
    std::vector<CallTimes> calls;
    std::vector<Slice> slices;
};

// Keeps about `max_slices` slices: the earliest of each core.
Schedule Play(const Recording& recording, uint64_t max_slices);

}  // namespace ascpy::model::timing
