// Conversion of dense arrays between element types, bit for bit as the 950 does it.
#pragma once

#include <cstdint>

#include "numeric/modes.h"
#include "numeric/type_set.h"

namespace ascpy::model {

struct Rounding {
    RoundMode mode = RoundMode::CAST_RINT;  // CAST_NONE and UNKNOWN round ties to even
    bool saturate = false;
    bool keep_fp8_nan = false;  // saturation otherwise turns NaN into zero
};

// What a cast instruction does, given the CTRL register and its own saturation flag.
Rounding RoundingFor(Type to, Type from, RoundMode mode, bool asks_saturation);

// Four-bit types are packed, first element low; an odd count ends in a zero nibble. The arrays
// must not overlap.
void Convert(Type to, void* dst, Type from, const void* src, uint32_t count, Rounding rounding);

const char* NameOf(RoundMode mode);

}  // namespace ascpy::model
