// What the checks inside a vector function remember of its loads and stores.
#pragma once

#include <cstdint>
#include <vector>

#include "checks/vector_function.h"
#include "machine/range_map.h"

namespace ascpy::model {

struct Touch {
    uint64_t number = 0;
    const void* reg = nullptr;
    // Not a Site, whose padding stalls each of the many copies of a Touch.
    const char* file = nullptr;
    int32_t line = 0;
    uint32_t operation = 0;  // a store's, for the profile

    Site site() const { return Site::Here(file, line); }
};

struct BlockHistory {
    Touch store;
    Touch load;
    // One bit a byte: what was stored since the last barrier that protects loads, or stores.
    uint32_t unsafe_to_load = 0;
    uint32_t unsafe_to_store = 0;
    uint32_t loaded = 0;
    // The loads that read the last store. A store that depends on one comes after that store too.
    Lineage read_back = 0;
};

// No core is suspended inside a function, so all share one history. Loads and stores are numbered
// through the launch, so nothing needs clearing.
struct VectorHistory {
    std::vector<BlockHistory> blocks;  // of UB; empty until the first function
    uint64_t touches = 0;
};

// The one that a core is in.
struct VectorFunction {
    static constexpr size_t kRecentLines = 64;

    uint32_t scopes = 0;  // with its live registers; 0 outside a function
    // The last touch before its start, and before the latest barrier of each kind.
    uint64_t start = 0;
    uint64_t store_load_fence = start;
    uint64_t load_store_fence = start;
    uint64_t store_store_fence = start;
    bool has_partial_store = false;
    // Around all that it has stored, which most loads are nowhere near.
    Range stored{kUbBytes, 0};
    // Where in issued.ub each line's latest access is, so that a loop's accesses merge into one.
    uint32_t recent[kRecentLines] = {};
    size_t unchecked_from = 0;
};

}  // namespace ascpy::model
