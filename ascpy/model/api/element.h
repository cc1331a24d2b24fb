// Sizes of tensor elements, some of which are less than a byte.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/types.h"

namespace ascpy::model {

template <typename T>
inline constexpr bool kIsHalfByte = std::is_same_v<T, int4b_t> || std::is_same_v<T, fp4x2_e2m1_t> ||
                                    std::is_same_v<T, fp4x2_e1m2_t>;

template <typename T>
constexpr uint64_t BytesOf(uint64_t elements) {
    if (std::is_same_v<T, AscendC::uint1b_t>) return elements / 8;
    if (kIsHalfByte<T>) return elements / 2;
    // An offset may be negative. One whose bytes would wrap around must not land in its array.
    int64_t bytes = 0;
    const bool wraps = __builtin_mul_overflow(static_cast<int64_t>(elements), sizeof(T), &bytes);
    return wraps ? uint64_t{1} << 62 : bytes;
}

template <typename T>
constexpr uint64_t ElementsIn(uint64_t bytes) {
    if (std::is_same_v<T, AscendC::uint1b_t>) return bytes * 8;
    return kIsHalfByte<T> ? bytes * 2 : bytes / sizeof(T);
}

inline float AsFloat(float value) { return value; }
inline float AsFloat(half value) { return value; }
inline float AsFloat(bfloat16_t value) {
    const uint32_t bits = uint32_t{value.bits} << 16;
    float wide;
    __builtin_memcpy(&wide, &bits, sizeof wide);
    return wide;
}

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
using PrimT = T;

}  // namespace AscendC
