// Which conversions the 950 has, and with which rounding modes.
#pragma once

#include <cstdint>

#include "numeric/modes.h"
#include "numeric/type_set.h"

namespace ascpy::model {

// One bit a RoundMode.
using ModeSet = uint32_t;

constexpr ModeSet Only(RoundMode mode) {
    return mode <= RoundMode::CAST_HYBRID ? ModeSet{1} << static_cast<int>(mode) : 0;
}

inline constexpr ModeSet kNoRounding = Only(RoundMode::CAST_NONE);
inline constexpr ModeSet kFiveModes = Only(RoundMode::CAST_RINT) | Only(RoundMode::CAST_FLOOR) |
                                      Only(RoundMode::CAST_CEIL) | Only(RoundMode::CAST_ROUND) |
                                      Only(RoundMode::CAST_TRUNC);
inline constexpr ModeSet kHiF8Modes = Only(RoundMode::CAST_ROUND) | Only(RoundMode::CAST_HYBRID);
inline constexpr ModeSet kToHalfModes = kFiveModes | kNoRounding | Only(RoundMode::CAST_ODD);

struct CastRow {
    TypeSet from;
    TypeSet to;
    ModeSet modes;
};

// Single instructions. Where CAST_NONE stands beside other modes it means CAST_RINT.
inline constexpr CastRow kCastInstructions[] = {
    {kSetOf<int4b_t>, kSetOf<int16_t, half, bfloat16_t>, kNoRounding},
    {kSetOf<int8_t>, kSetOf<int16_t, int32_t, half>, kNoRounding},
    {kSetOf<uint8_t>, kSetOf<uint16_t, uint32_t, half>, kNoRounding},
    {kSetOf<int16_t>, kSetOf<int4b_t, uint8_t, int32_t, uint32_t, float>, kNoRounding},
    {kSetOf<int16_t>, kSetOf<half>, kFiveModes | kNoRounding},
    {kSetOf<uint16_t>, kSetOf<uint8_t, uint32_t>, kNoRounding},
    {kInt32s, kSetOf<uint8_t, int16_t, uint16_t>, kNoRounding},
    {kSetOf<int32_t>, kSetOf<int64_t>, kNoRounding},
    {kSetOf<int32_t>, kSetOf<float>, kFiveModes | kNoRounding},
    {kSetOf<int64_t>, kSetOf<int32_t>, kNoRounding},
    {kSetOf<int64_t>, kSetOf<float>, kFiveModes},
    {kSetOf<half>, kSetOf<int4b_t, int8_t, uint8_t>, kFiveModes | kNoRounding},
    {kSetOf<half>, kSetOf<int16_t, int32_t, bfloat16_t>, kFiveModes},
    {kSetOf<bfloat16_t>, kSetOf<fp4x2_e2m1_t, fp4x2_e1m2_t, half, int32_t>, kFiveModes},
    {kSetOf<float>, kSetOf<half>, kToHalfModes},
    {kSetOf<float>, kSetOf<bfloat16_t, int16_t, int32_t, int64_t>, kFiveModes},
    {kSetOf<float>, kSetOf<fp8_e4m3fn_t, fp8_e5m2_t>, Only(RoundMode::CAST_RINT)},
    {kIeeeFloats, kSetOf<hifloat8_t>, kHiF8Modes},
    {kSetOf<half, bfloat16_t, fp8_e4m3fn_t, fp8_e5m2_t>, kSetOf<float>, kNoRounding},
    {kSetOf<hifloat8_t>, kIeeeFloats, kNoRounding},
    {kSetOf<fp4x2_e2m1_t, fp4x2_e1m2_t>, kSetOf<bfloat16_t>, kNoRounding},
};

// What Reg::Cast adds in software.
inline constexpr CastRow kRegisterCasts[] = {
    {kSetOf<bfloat16_t>, kSetOf<fp8_e8m0_t>, kNoRounding},
    {kSetOf<fp8_e8m0_t>, kSetOf<bfloat16_t>, kNoRounding},
};

// What the tensor-level Cast adds in every form, and in its count form alone.
inline constexpr CastRow kTensorCasts[] = {
    {kSetOf<float>, kSetOf<float>, kFiveModes},
    {kSetOf<int32_t>, kSetOf<half>, kToHalfModes | kHiF8Modes},
};
inline constexpr CastRow kCountFormCasts[] = {
    {kSetOf<int64_t>, kSetOf<double>, kFiveModes},
    {kSetOf<double>, kSetOf<float, bfloat16_t>, kFiveModes},
    {kSetOf<double>, kSetOf<int32_t, int64_t>, Only(RoundMode::CAST_TRUNC)},
    {kSetOf<complex32>, kSetOf<complex64>, kNoRounding},
    {kSetOf<complex64>, kSetOf<complex32>, kToHalfModes},
    {kSetOf<complex64>, kSetOf<complex64>, kFiveModes},
};

template <int kRows>
constexpr ModeSet ModesIn(const CastRow (&table)[kRows], Type to, Type from) {
    for (const CastRow& row : table) {
        if (IsIn(from, row.from) && IsIn(to, row.to)) return row.modes;
    }
    return 0;
}

// These are empty for a pair that does not exist.
constexpr ModeSet RegisterCastModes(Type to, Type from) {
    return ModesIn(kCastInstructions, to, from) | ModesIn(kRegisterCasts, to, from);
}

constexpr ModeSet TensorCastModes(Type to, Type from, bool count_form) {
    return ModesIn(kCastInstructions, to, from) | ModesIn(kTensorCasts, to, from) |
           (count_form ? ModesIn(kCountFormCasts, to, from) : 0);
}

}  // namespace ascpy::model
