"""float64 conversions from integer instructions, since the vector unit has no float64."""

from typing import Any

import ascpy as asc
from ascpy import reg

_BIAS = 1023
_FLOAT32_BIAS = 127
_FLOAT32_INFINITY = 0x7F800000
_FLOAT32_NAN = 0x7FFFFFFF
# The high word of a float64 with each exponent field.
_HIGH_UNIT = 1 << 20
_HIGH_TINY = (_BIAS - _FLOAT32_BIAS) * _HIGH_UNIT
_HIGH_HUGE = (_BIAS + _FLOAT32_BIAS + 1) * _HIGH_UNIT
_HIGH_INFINITY = 0x7FF * _HIGH_UNIT


@asc.vf
def replace(value: reg.RegTensor, where: reg.MaskReg, constant: Any) -> None:
    reg.duplicate(value, constant, where, reg.MaskMergeMode.MERGING)


@asc.vf
def lanes_where(value: reg.RegTensor, mode: Any, limit: Any, mask: reg.MaskReg) -> reg.MaskReg:
    chosen = reg.MaskReg()
    reg.compares(chosen, value, limit, mask, mode)
    return chosen


@asc.vf
def shifted(value: reg.RegTensor, left: Any, right: Any, mask: reg.MaskReg) -> reg.RegTensor:
    """`value << left >> right`"""
    field = reg.RegTensor(value.dtype)
    if left:
        reg.shift_lefts(field, value, left, mask)
    if right:
        reg.shift_rights(field, field if left else value, right, mask)
    return field


@asc.vf
def round_to_even(kept: reg.RegTensor, dropped: reg.RegTensor, mask: reg.MaskReg) -> None:
    """`dropped` has the bits below `kept` at its top, and zero as its lowest."""
    top = kept.dtype.bits - 1
    reg.bitwise_or(dropped, dropped, shifted(kept, top, top, mask), mask)
    rounds_up = lanes_where(dropped, reg.CMPMODE.GT, 1 << top, mask)
    next_up = reg.RegTensor(kept.dtype)
    reg.adds(next_up, kept, 1, mask)
    reg.select(kept, next_up, kept, rounds_up)


@asc.vf
def narrow_double(doubles: reg.RegTensor, dtype: asc.DataType, mask: reg.MaskReg) -> reg.RegTensor:
    """To float32 or bfloat16 in 32-bit lanes, rounded once. Below 2 ** -127 it gives zero."""
    low, high = reg.RegTensor(asc.uint32), reg.RegTensor(asc.uint32)
    words = reg.view(doubles, asc.uint32)
    reg.deinterleave(low, high, words, words)
    magnitude = shifted(high, 1, 1, mask)
    bits = reg.RegTensor(asc.uint32)
    reg.adds(bits, magnitude, 2**32 - _HIGH_TINY, mask)
    reg.shift_lefts(bits, bits, 3, mask)
    reg.bitwise_or(bits, bits, shifted(low, 0, 29, mask), mask)
    dropped = shifted(low, 3, 0, mask)

    # With an exponent field of 0 the leading one is no longer implied, and takes a bit.
    is_subnormal = lanes_where(bits, reg.CMPMODE.LT, 1 << 23, mask)
    halved = shifted(dropped, 0, 1, mask)
    reg.bitwise_or(halved, halved, shifted(bits, 31, 0, mask), mask)
    reg.select(dropped, halved, dropped, is_subnormal)
    reg.adds(halved, shifted(bits, 0, 1, mask), 1 << 22, mask)
    reg.select(bits, halved, bits, is_subnormal)

    if dtype == asc.float32:
        round_to_even(bits, dropped, mask)
    else:
        # Rounding to odd leaves the cast below with the same decision as the exact value.
        reg.mins(dropped, dropped, 1, mask)
        reg.bitwise_or(bits, bits, dropped, mask)

    reg.mins(low, low, 1, mask)
    reg.bitwise_or(magnitude, magnitude, low, mask)
    replace(bits, lanes_where(magnitude, reg.CMPMODE.LT, _HIGH_TINY, mask), 0)
    replace(bits, lanes_where(magnitude, reg.CMPMODE.GE, _HIGH_HUGE, mask), _FLOAT32_INFINITY)
    replace(bits, lanes_where(magnitude, reg.CMPMODE.GT, _HIGH_INFINITY, mask), _FLOAT32_NAN)
    reg.shift_rights(high, high, 31, mask)
    reg.bitwise_or(bits, bits, shifted(high, 31, 0, mask), mask)
    if dtype == asc.float32:
        return reg.view(bits, dtype)
    narrow = reg.RegTensor(dtype)
    reg.cast(narrow, reg.view(bits, asc.float32), mask)
    return narrow


@asc.vf
def truncate_double(doubles: reg.RegTensor, mask: reg.MaskReg) -> reg.RegTensor:
    """To int64, toward zero and clamped; NaN gives 0."""
    magnitude = shifted(doubles, 1, 1, mask)
    significand = shifted(doubles, 11, 0, mask)
    leading_one = reg.RegTensor(asc.uint64)
    reg.duplicate(leading_one, 1 << 63)
    reg.bitwise_or(significand, significand, leading_one, mask)

    # Only lanes from 1 up to 2 ** 63 shift, by 63 down to 1; the mask zeroes the others.
    is_whole = lanes_where(magnitude, reg.CMPMODE.GE, _BIAS << 52, mask)
    fits = lanes_where(magnitude, reg.CMPMODE.LT, _BIAS + 63 << 52, is_whole)
    places = reg.RegTensor(asc.int64)
    reg.duplicate(places, _BIAS + 63)
    reg.sub(places, places, reg.view(shifted(magnitude, 0, 52, mask), asc.int64), fits)
    whole = reg.RegTensor(asc.int64)
    reg.shift_right(reg.view(whole, asc.uint64), significand, places, fits)

    is_negative = lanes_where(reg.view(doubles, asc.int64), reg.CMPMODE.LT, 0, mask)
    negated = reg.RegTensor(asc.int64)
    reg.neg(negated, whole, mask)
    is_huge = lanes_where(magnitude, reg.CMPMODE.GE, _BIAS + 63 << 52, mask)
    overflows = lanes_where(magnitude, reg.CMPMODE.LE, _HIGH_INFINITY << 32, is_huge)
    replace(whole, overflows, 2**63 - 1)
    replace(negated, overflows, -(2**63))
    reg.select(whole, negated, whole, is_negative)
    return whole


@asc.vf
def make_double(integers: reg.RegTensor, mask: reg.MaskReg) -> reg.RegTensor:
    """The bits of the float64 nearest to each int64."""
    # A truncated float32 has the sign, and the place of the leading one.
    truncated = reg.RegTensor(asc.float32)
    reg.cast(truncated, integers, mask, reg.CastTrait(round_mode=asc.RoundMode.CAST_TRUNC))
    exponent = shifted(reg.view(truncated, asc.uint64), 33, 56, mask)
    is_nonzero = lanes_where(integers, reg.CMPMODE.NE, 0, mask)
    places = reg.RegTensor(asc.int64)
    reg.duplicate(places, _FLOAT32_BIAS + 63)
    reg.sub(places, places, reg.view(exponent, asc.int64), is_nonzero)
    significand = reg.RegTensor(asc.uint64)
    reg.abs(reg.view(significand, asc.int64), integers, mask)
    reg.shift_left(significand, significand, places, mask)

    # The leading one, and any carry from rounding, add themselves to the exponent field.
    bits: reg.RegTensor = shifted(significand, 0, 11, mask)
    round_to_even(bits, shifted(significand, 53, 0, mask), mask)
    reg.adds(exponent, exponent, _BIAS - _FLOAT32_BIAS - 1, mask)
    reg.add(bits, bits, shifted(exponent, 52, 0, mask), is_nonzero)
    sign = shifted(reg.view(integers, asc.uint64), 0, 63, mask)
    reg.bitwise_or(bits, bits, shifted(sign, 63, 0, mask), mask)
    return bits
