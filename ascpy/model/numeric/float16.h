// Branch-free conversions between float and the 16-bit floats, for loops that must vectorise.
#pragma once

#include <cstdint>
#include <cstring>

namespace ascpy::model {

// Arrays are worked through in blocks of this many lanes: a fixed trip count vectorises at -O2.
inline constexpr uint32_t kBlockLanes = 64;

// The NaNs that the hardware produces.
inline constexpr uint32_t kNan32 = 0x7FFFFFFF;
inline constexpr uint32_t kNan16 = 0x7FFF;

template <typename To, typename From>
inline To BitCast(From from) {
    To to;
    std::memcpy(&to, &from, sizeof(To));
    return to;
}

inline uint32_t Choose(bool first, uint32_t a, uint32_t b) {
    const uint32_t mask = 0u - first;
    return (a & mask) | (b & ~mask);
}

inline int32_t Magnitude(float value) { return BitCast<int32_t>(value) & 0x7FFFFFFF; }
inline bool IsNan(float value) { return Magnitude(value) > 0x7F800000; }

inline float WidenHalf(uint16_t bits) {
    const int32_t magnitude = bits & 0x7FFF;
    const uint32_t normal = (magnitude << 13) + Choose(magnitude >= 0x7C00, 0x70000000, 0x38000000);
    const uint32_t subnormal = BitCast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
    return BitCast<float>((bits & 0x8000u) << 16 | Choose(magnitude < 0x400, subnormal, normal));
}

inline float WidenBfloat(uint16_t bits) { return BitCast<float>(uint32_t{bits} << 16); }

// Ties go to even, and overflow to infinity.
inline uint16_t NarrowToHalf(float value) {
    const int32_t magnitude = Magnitude(value);
    const uint32_t normal = (magnitude - 0x38000000u + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    // Adding one half lines the subnormal's bits up with the bottom of a float's fraction.
    const uint32_t subnormal = BitCast<uint32_t>(BitCast<float>(magnitude) + 0.5f) - 0x3F000000;
    const uint32_t finite = Choose(magnitude < 0x38800000, subnormal, normal);
    const uint32_t sign = BitCast<uint32_t>(value) >> 16 & 0x8000;
    return Choose(IsNan(value), kNan16, sign | Choose(magnitude >= 0x47800000, 0x7C00, finite));
}

inline uint16_t NarrowToBfloat(float value) {
    const uint32_t bits = BitCast<uint32_t>(value);
    return Choose(IsNan(value), kNan16, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

// Saturation: infinities become the largest finite values, and NaN becomes zero.
inline uint16_t Saturate16(uint16_t bits, uint16_t infinity) {
    const int32_t magnitude = bits & 0x7FFF;
    return Choose(magnitude > infinity, 0, bits - (magnitude == infinity));
}

inline constexpr uint16_t kHalfInfinity = 0x7C00;
inline constexpr uint16_t kBfloatInfinity = 0x7F80;

// Whole blocks of half (or else bfloat16_t) lanes.
void WidenBlock(bool is_half, float* __restrict to, const uint16_t* __restrict from);
void NarrowBlock(bool is_half, bool saturate, uint16_t* __restrict to,
                 const float* __restrict from);

}  // namespace ascpy::model
