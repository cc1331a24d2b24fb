"""float64 conversions from integer instructions, since the vector unit has no float64.

A 64-bit value is two uint32 registers: its low words and its high ones.
"""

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
def combined(operation: Any, left: reg.RegTensor, right: Any, mask: reg.MaskReg) -> reg.RegTensor:
    result = reg.RegTensor(left.dtype)
    operation(result, left, right, mask)
    return result


@asc.vf
def filled(constant: int, dtype: asc.DataType = asc.uint32) -> reg.RegTensor:
    value = reg.RegTensor(dtype)
    reg.duplicate(value, constant)
    return value


@asc.vf
def signed(value: reg.RegTensor) -> reg.RegTensor:
    return reg.view(value, asc.int32)


@asc.vf
def add_one(value: reg.RegTensor, where: reg.MaskReg) -> None:
    reg.select(value, combined(reg.adds, value, 1, where), value, where)


@asc.vf
def round_to_even(kept: reg.RegTensor, dropped: reg.RegTensor, mask: reg.MaskReg) -> reg.MaskReg:
    """`dropped` has the bits below `kept` at its top, and zero as its lowest. Says which rose."""
    reg.bitwise_or(dropped, dropped, shifted(kept, 31, 31, mask), mask)
    rounds_up: reg.MaskReg = lanes_where(dropped, reg.CMPMODE.GT, 1 << 31, mask)
    add_one(kept, rounds_up)
    return rounds_up


@asc.vf
def negate(low: reg.RegTensor, high: reg.RegTensor, where: reg.MaskReg) -> None:
    zero, borrow = filled(0), combined(reg.mins, low, 1, where)
    reg.sub(borrow, combined(reg.sub, zero, high, where), borrow, where)
    reg.select(high, borrow, high, where)
    reg.select(low, combined(reg.sub, zero, low, where), low, where)


@asc.vf
def narrow_double(low: Any, high: Any, dtype: asc.DataType, mask: reg.MaskReg) -> reg.RegTensor:
    """To float32 or bfloat16 in 32-bit lanes, rounded once. Below 2 ** -127 it gives zero."""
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
def truncate_double(low: Any, high: Any, dtype: asc.DataType, mask: reg.MaskReg) -> Any:
    """To int32 or int64, toward zero and clamped; NaN gives 0."""
    top = dtype.bits - 1
    magnitude, exponent = shifted(high, 1, 1, mask), signed(shifted(high, 1, 21, mask))
    is_negative = lanes_where(signed(high), reg.CMPMODE.LT, 0, mask)
    upper = combined(reg.bitwise_or, shifted(high, 11, 0, mask), filled(1 << 31), mask)
    reg.bitwise_or(upper, upper, shifted(low, 0, 21, mask), mask)
    reg.bitwise_or(magnitude, magnitude, combined(reg.mins, low, 1, mask), mask)
    overflows = lanes_where(exponent, reg.CMPMODE.GE, _BIAS + top, mask)
    reg.compares(overflows, magnitude, _HIGH_INFINITY, overflows, reg.CMPMODE.LE)

    def lanes_of(first: int, last: int) -> reg.MaskReg:
        """Those whose leading one has such a place. A shift under this mask zeroes the others."""
        chosen: reg.MaskReg = lanes_where(exponent, reg.CMPMODE.GE, _BIAS + first, mask)
        reg.compares(chosen, exponent, _BIAS + last, chosen, reg.CMPMODE.LE)
        return chosen

    places = combined(reg.sub, filled(_BIAS + 31, asc.int32), exponent, mask)
    whole = combined(reg.shift_right, upper, places, lanes_of(0, min(top - 1, 31)))
    if dtype == asc.int32:
        replace(whole, overflows, 2**31 - 1)
        negated = combined(reg.sub, filled(0), whole, mask)
        replace(negated, overflows, 2**31)
        reg.select(whole, negated, whole, is_negative)
        return signed(whole)

    is_long = lanes_of(32, 62)
    down = combined(reg.adds, places, 32, mask)
    up = combined(reg.adds, exponent, -_BIAS - 31, mask)
    whole_high = combined(reg.shift_right, upper, down, is_long)
    reg.bitwise_or(whole, whole, combined(reg.shift_left, upper, up, is_long), mask)
    lower = combined(reg.shift_right, shifted(low, 11, 0, mask), down, is_long)
    reg.bitwise_or(whole, whole, lower, mask)
    negate(whole, whole_high, is_negative)
    # The largest int64, or with all its bits flipped the least.
    sign = reg.view(shifted(signed(high), 0, 31, mask), asc.uint32)
    for word, largest in (whole, 2**32 - 1), (whole_high, 2**31 - 1):
        reg.select(word, combined(reg.bitwise_xor, sign, filled(largest), mask), word, overflows)
    return whole, whole_high


@asc.vf
def make_double(low: Any, high: Any, mask: reg.MaskReg) -> Any:
    """The bits of the float64 nearest to each int64."""
    sign = combined(reg.bitwise_and, high, filled(1 << 31), mask)
    negate(low, high, lanes_where(signed(high), reg.CMPMODE.LT, 0, mask))
    is_long = lanes_where(high, reg.CMPMODE.NE, 0, mask)
    upper, lower = combined(reg.select, high, low, is_long), combined(reg.adds, low, 0, is_long)
    is_nonzero = lanes_where(upper, reg.CMPMODE.NE, 0, mask)

    # A truncated float32 has the place of the leading one. If that is the top, it is negative.
    truncated = reg.RegTensor(asc.float32)
    reg.cast(truncated, signed(upper), mask, reg.CastTrait(round_mode=asc.RoundMode.CAST_TRUNC))
    exponent = shifted(reg.view(truncated, asc.uint32), 0, 23, mask)
    reg.mins(exponent, exponent, _FLOAT32_BIAS + 31, mask)
    up = signed(combined(reg.sub, filled(_FLOAT32_BIAS + 31), exponent, is_nonzero))
    down = combined(reg.adds, signed(exponent), -_FLOAT32_BIAS, is_nonzero)
    reg.shift_left(upper, upper, up, mask)
    carried = combined(reg.shift_right, shifted(lower, 0, 1, mask), down, mask)
    reg.bitwise_or(upper, upper, carried, mask)
    reg.shift_left(lower, lower, up, mask)

    # The leading one, and any carry from rounding, add themselves to the exponent field.
    bias = _BIAS - _FLOAT32_BIAS - 1
    reg.add(
        exponent, exponent, combined(reg.select, filled(bias + 32), filled(bias), is_long), mask
    )
    reg.bitwise_or(sign, sign, shifted(exponent, 20, 0, is_nonzero), mask)
    reg.add(high, sign, shifted(upper, 0, 11, mask), mask)
    reg.bitwise_or(low, shifted(upper, 21, 0, mask), shifted(lower, 0, 11, mask), mask)
    rose = round_to_even(low, shifted(lower, 21, 0, mask), mask)
    add_one(high, lanes_where(low, reg.CMPMODE.EQ, 0, rose))
    return low, high
