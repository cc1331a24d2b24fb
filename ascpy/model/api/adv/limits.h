// The special values of each element type.
#pragma once

#include <cstdint>
#include <limits>

#include "api/vector/api.h"

namespace AscendC {

template <typename T>
struct NumericLimits {
    static constexpr T Max() { return Pick(Standard::max(), 0x7BFF, 0x7F7F); }
    static constexpr T Lowest() { return Pick(Standard::lowest(), 0xFBFF, 0xFF7F); }
    static constexpr T Min() { return Pick(Standard::min(), 0x0400, 0x0080); }
    static constexpr T Infinity() { return OfFloats(0x7F800000, 0x7C00, 0x7F80); }
    static constexpr T NegativeInfinity() { return OfFloats(0xFF800000, 0xFC00, 0xFF80); }
    static constexpr T QuietNaN() { return OfFloats(0x7FC00000, 0x7E00, 0x7FC0); }
    static constexpr T SignalingNaN() { return OfFloats(0x7FA00000, 0x7D00, 0x7FA0); }
    static constexpr T DeNormMin() { return OfFloats(1, 1, 1); }

#define ASCPY_FILLS(Name)                                                     \
    static void Name(const LocalTensor<T>& dst, uint32_t count, ASCPY_SITE) { \
        Duplicate(dst, Name(), count, site);                                  \
    }
    ASCPY_FILLS(Max)
    ASCPY_FILLS(Lowest)
    ASCPY_FILLS(Min)
    ASCPY_FILLS(Infinity)
    ASCPY_FILLS(NegativeInfinity)
    ASCPY_FILLS(QuietNaN)
    ASCPY_FILLS(SignalingNaN)
    ASCPY_FILLS(DeNormMin)
#undef ASCPY_FILLS

private:
    using Standard = std::numeric_limits<std::conditional_t<std::is_class_v<T>, float, T>>;

    template <typename Own>
    static constexpr T Pick(Own own, uint16_t as_half, uint16_t as_bfloat) {
        using namespace ascpy::model;
        static_assert(Takes<T>(kFloats | kInt8s | kMidInts),
                      "NumericLimits does not take this type");
        if constexpr (std::is_class_v<T>) {
            return __builtin_bit_cast(T, std::is_same_v<T, half> ? as_half : as_bfloat);
        } else {
            return own;
        }
    }

    static constexpr T OfFloats(uint32_t as_float, uint16_t as_half, uint16_t as_bfloat) {
        static_assert(ascpy::model::Takes<T>(ascpy::model::kFloats), "only a float has this value");
        return Pick(__builtin_bit_cast(float, as_float), as_half, as_bfloat);
    }
};

}  // namespace AscendC
