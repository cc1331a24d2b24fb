// The special registers of the running core.
#pragma once

#include <cstdint>

#include "core/ub.h"

namespace ascpy::model {

inline constexpr uint64_t kCtrlAtLaunch = (1ULL << 48) | (1ULL << 60);

// Each core starts with these values, and keeps its own across SyncAll.
struct SpecialRegisters {
    uint64_t mask[2] = {~0ULL, ~0ULL};  // low word first; in counter mode mask[0] is the count
    bool counter_mode = false;
    uint64_t ctrl = kCtrlAtLaunch;
    uint16_t merged[4] = {};  // the pairs that a merge took from each list, if it stopped at one
    bool merge_stopped = false;
    uint8_t merged_tag = 0;
    uint16_t store_atomic_type = 0;  // what SetStoreAtomicConfig set
    float deq_scale = 1.0f;
    // CastDeq's scale, offset and sign, or else the table of sixteen that took their place.
    bool has_deq_bits = false;
    uint64_t deq_bits = 0;
    UbRef deq_table;
    uint64_t compare_mask[4] = {};
    uint64_t address_register = 0;  // AR, which squeezing stores advance
    uint64_t accumulator = 0;       // what a reduction or GatherMask leaves for the scalar unit
    uint32_t squeezed_bytes = 0;    // what the last Squeeze kept, for the store that follows it
    uint32_t vector_scopes = 0;     // live registers and scopes of the running vector function
};

extern SpecialRegisters special;

inline bool CtrlBit(int bit) { return (special.ctrl >> bit) & 1; }

}  // namespace ascpy::model
