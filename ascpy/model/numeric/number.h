// An exact value of any element type, and the encodings that it is read from and rounded to.
#pragma once

#include <cstdint>

#include "numeric/convert.h"

namespace ascpy::model {

// A finite value is significand * 2^(exponent - 63), with the significand's top bit set.
struct Number {
    enum Kind : uint8_t { kZero, kFinite, kInfinite, kNan };
    Kind kind;
    bool negative;
    int exponent;
    uint64_t significand;
};

Number Decode(Type type, uint64_t bits);

// `from` matters to hifloat8's hybrid rounding, whose threshold is the source's lowest bits.
uint64_t Encode(Type type, Number number, Type from, Rounding rounding);

}  // namespace ascpy::model
