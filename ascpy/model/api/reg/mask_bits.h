// Between a mask register, which the model keeps a byte to a bit, and packed bits.
#pragma once

#include <algorithm>

#include "api/reg/lanes.h"

namespace ascpy::model {

inline constexpr uint8_t kMaskOn = 0xFF;

// Expands each of `count` packed bits into `copies` mask bits.
inline void UnpackBits(RegisterPair& mask, Lanes packed, uint32_t count, uint32_t copies) {
    for (uint32_t bit = 0; bit < count; ++bit) {
        const bool on = packed.data[bit / 8] >> bit % 8 & 1;
        mask.Set(bit * copies, on ? ~0ULL : 0, copies, BitTag(packed.tags, bit));
    }
}

// Packs every `stride`th bit of a mask.
inline void PackBits(RegisterPair& packed, const Register& mask, uint32_t stride) {
    packed.Clear(0, kBlockBytes);
    uint8_t undefined[kBlockBytes] = {};
    for (uint32_t bit = 0; bit < kVectorBytes / stride; ++bit) {
        packed.data[bit / 8] |= (mask.data[bit * stride] & 1) << bit % 8;
        packed.tags[bit / 8] = std::max(packed.tags[bit / 8], mask.tags[bit * stride]);
        undefined[bit / 8] |= (mask.tags[bit * stride] != kDefined) << bit % 8;
    }
    for (uint32_t byte = 0; byte < kBlockBytes; ++byte)
        packed.tags[byte] = TagOfBits(undefined[byte], packed.tags[byte]);
}

}  // namespace ascpy::model
