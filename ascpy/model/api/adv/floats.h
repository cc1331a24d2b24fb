// Lanes of any type as floats, in which most high-level calls compute.
#pragma once

#include <cstdint>

#include "numeric/float16.h"
#include "numeric/formula.h"

namespace ascpy::model {

// `saturates` is the cast's own flag, which the global saturation mode usually overrides.
inline void Cast(Type to, LaneBuffer& out, Type from, Lanes in, uint32_t lanes,
                 bool saturates = true) {
    Evaluate({Op::kCopy, to, from, from, {}, RoundMode::CAST_RINT, saturates}, out.data,
             out.tags, in, {}, {}, lanes);
}

inline float FloatAt(Lanes lanes, uint32_t lane) {
    return BitCast<float>(static_cast<uint32_t>(LaneBits(lanes, lane, 4)));
}

inline void SetFloat(LaneBuffer& lanes, uint32_t lane, float value, Tag tag) {
    lanes.Set(4 * lane, IsNan(value) ? kNan32 : BitCast<uint32_t>(value), 4, tag);
}

}  // namespace ascpy::model
