// The scalar unit's conversions.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/cast_table.h"
#include "numeric/convert.h"

namespace AscendC {

inline bfloat16_t Cast(const float& value) { return value; }
inline bfloat16_t ToBfloat16(const float& value) { return value; }

template <typename T, typename U = float,
          typename = std::enable_if_t<
              ascpy::model::Takes<T>(ascpy::model::kSetOf<bfloat16_t, hifloat8_t, fp8_e4m3fn_t,
                                                          fp8_e5m2_t, fp4x2_e2m1_t, fp4x2_e1m2_t>)>>
U Cast(T value) {
    static_assert(std::is_same_v<U, float>, "the scalar Cast widens to float only");
    U wide;
    ascpy::model::Convert(ascpy::model::Type::kF32, &wide, ascpy::model::kTypeOf<T>, &value, 1, {});
    return wide;
}

template <typename T>
float ToFloat(const T& value) {
    return Cast<T, float>(value);
}

template <typename T, typename U, RoundMode roundMode>
U Cast(T value) {
    namespace model = ascpy::model;
    constexpr model::ModeSet modes = std::is_same_v<U, half> ? model::Only(RoundMode::CAST_ODD)
                                     : std::is_same_v<U, int32_t>
                                         ? model::kFiveModes & ~model::Only(RoundMode::CAST_TRUNC)
                                         : 0;
    static_assert(std::is_same_v<T, float> && (modes & model::Only(roundMode)) != 0,
                  "the scalar Cast takes float to half with CAST_ODD, or to int32_t with "
                  "CAST_RINT, CAST_ROUND, CAST_FLOOR or CAST_CEIL");
    U result;
    model::Convert(model::kTypeOf<U>, &result, model::Type::kF32, &value, 1,
                   {roundMode, std::is_same_v<U, int32_t>});
    return result;
}

template <typename T, typename U, RoundMode roundMode>
U ScalarCast(T value) {
    return Cast<T, U, roundMode>(value);
}

}  // namespace AscendC
