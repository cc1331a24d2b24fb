// Lets the other cores run when one keeps reading the same GM, as they would on the device. A poll
// that gives up after so many rounds needs this, since to endless_loops.h it is a counted loop.
#pragma once

#include <cstdint>

#include "api/global_tensor.h"

namespace ascpy::model {

// One address that a core has read since it last stored to GM further out than before.
struct PollWatch {
    uint64_t address = 0;
    uint8_t value = 0;  // of the byte there, which an atomic counter keeps changing
    uint32_t hits = 0;
    uint32_t misses = 0;  // reads elsewhere since the last hit
    uint64_t lowest_store = UINT64_MAX;
    uint64_t highest_store = 0;
};

// Comes before the instruction that reads `ref`, and may let the other cores run first.
void WatchForPolling(const GmRef& ref, Site site);
void WatchStore(uint64_t address);

}  // namespace ascpy::model
