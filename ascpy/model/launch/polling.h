// Notices a core that waits for another by reading GM in a loop, which would never end while the
// cores run in turn.
#pragma once

#include <cstdint>

#include "api/global_tensor.h"

namespace ascpy::model {

// One address that a core has read since its last plain store to GM.
struct PollWatch {
    uint64_t address = 0;
    uint8_t value = 0;  // of the byte there, which an atomic counter keeps changing
    uint32_t hits = 0;
    uint32_t misses = 0;  // reads elsewhere since the last hit
};

// Comes before the instruction that reads `ref`, and may let the other cores run first.
void WatchForPolling(const GmRef& ref, Site site);

}  // namespace ascpy::model
