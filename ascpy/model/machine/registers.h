// The special registers of the running core.
#pragma once

#include <cstdint>

#include "machine/local_ref.h"

namespace ascpy::model {

inline constexpr uint64_t kCtrlAtLaunch = (1ULL << 48) | (1ULL << 60);

inline constexpr uint32_t kCompareMaskBytes = 16;

// How the scale of conversions from int32_t to half came about.
enum class ScaleOrigin : uint8_t { kNone, kInitSocState, kSetDeqScale };

// On the device, one that nothing has set holds what an earlier kernel left.
struct SpecialRegisters {
    uint64_t mask[2] = {~0ULL, ~0ULL};  // low word first; in counter mode mask[0] is the count
    bool has_mask = false;
    int32_t mask_lanes = 0;  // what SetVectorMask was asked for, if it was a number of lanes
    bool counter_mode = false;
    uint64_t ctrl = kCtrlAtLaunch;
    uint16_t merged[4] = {};  // the pairs that a merge took from each list, if it stopped at one
    bool merge_stopped = false;
    uint8_t merged_tag = 0;
    bool has_store_atomic_config = false;
    uint16_t store_atomic_type = 0;
    float deq_scale = 1.0f;
    ScaleOrigin deq_scale_origin = ScaleOrigin::kNone;
    // CastDeq's scale, offset and sign, or else the table of sixteen that took their place.
    bool has_deq_bits = false;
    uint64_t deq_bits = 0;
    LocalRef deq_table;
    uint64_t compare_mask[2] = {};
    uint64_t compare_mask_tags[2] = {~0ULL / 0xFF * kUnsetCompareMask,
                                     ~0ULL / 0xFF * kUnsetCompareMask};
    bool has_address = false;
    bool has_squeezed = false;
    uint64_t address_register = 0;  // AR, which squeezing stores advance
    // What a sum of halves, and one of floats, leaves for the scalar unit.
    struct {
        uint32_t bits = 0;
        Tag tag = kUnsetSum;
    } last_sum[2];
    uint8_t unaligned_in_use[2] = {};  // registers for loads, and for stores
    uint32_t squeezed_bytes = 0;       // what the last Squeeze kept, for the store that follows it
};

// The running core's, for the headers that a kernel includes, which cannot see the rest of it.
SpecialRegisters& Special();

void ReportUnset(const char* call, const char* state, const char* fix, Site site);

void SetMaskState(uint64_t low, uint64_t high);
const uint64_t* MaskState(const char* call, Site site);

void SetAddressRegister(uint64_t bytes);
uint64_t AddressRegister(const char* call, Site site);

inline bool CtrlBit(int bit) { return (Special().ctrl >> bit) & 1; }

}  // namespace ascpy::model
