"""Functions of float32 that the vector unit lacks, each within 4 ulp.

The polynomials are minimax fits over the ranges that they serve, with the highest power first.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ascpy.language.tiles import arithmetic
from ascpy.language.tiles.recording import mapped
from ascpy.language.tiles.values import Tile, applied

# (tanh(x) / x - 1) / x² below 0.55, in x².
_TANH = -0.0062824729, 0.0210777581, -0.0538538579, 0.133326017, -0.33333318
# erf(x) / x - 1 below 1, in x²; and log(erfc(x)) from 1 to 4.
_ERF = -0.0005631422, 0.00491755137, -0.0267113113, 0.112801801, -0.376123262, 0.12837912
_LOG_ERFC = -0.00115722156, 0.0148318503, -0.088799739, -0.65424003, -1.11762129, -0.00261916686
# (sin(x) / x - 1) / x² and (cos(x) - 1) / x² up to π / 4, in x².
_SIN = -0.000195135215, 0.00833215098, -0.166666545
_COS = 2.43856561e-05, -0.00138867138, 0.0416666218, -0.499999997
# The bits of 1 / (2π), after a word for its integer part.
_TURNS = 0, 0x28BE60DB, 0x9391054A, 0x7F09D5F4, 0x7D4D3770, 0x36D8A566, 0x4F10E410, 0x7F9458EA
_SIGN = 1 << 31
_LEAST_NORMAL = 2.0**-126


def _op(function: str, dtype: str, *operands: Any) -> Tile:
    """One instruction. A number takes the dtype of the first operand."""

    def compute(*given: Any) -> Any:
        values = [g if hasattr(g, "ssa") else arithmetic.as_value(g, given[0].dtype) for g in given]
        return mapped(function, dtype, *values)

    return applied(compute, *operands)


def _float(function: str, *operands: Any) -> Tile:
    return _op(function, "float32", *operands)


def _bits(x: Tile, dtype: str = "uint32") -> Tile:
    return _op("reinterpret", dtype, x)


def _where(condition: Tile, a: Any, b: Any) -> Tile:
    return applied(arithmetic.chosen, condition, a, b)


def _polynomial(x: Tile, coefficients: Sequence[float]) -> Tile:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = _float("fma", total, x, coefficient)
    return total


def _with_sign(size: Tile, x: Tile) -> Tile:
    return _bits(_bits(size) | _bits(x) & _SIGN, "float32")


def sigmoid(x: Tile) -> Tile:
    return 1 / (1 + _float("exp", -x))


def tanh(x: Tile) -> Tile:
    size, square = abs(x), x * x
    near = _float("fma", _polynomial(square, _TANH) * square, size, size)
    far = 1 - 2 / (_float("exp", size + size) + 1)
    return _with_sign(_where(size < 0.55, near, far), x)


def erf(x: Tile) -> Tile:
    size = _float("min", abs(x), 4.0)
    near = _float("fma", _polynomial(size * size, _ERF), size, size)
    far = 1 - _float("exp", _polynomial(size, _LOG_ERFC))
    return _with_sign(_where(size < 1, near, far), x)


def exp2(x: Tile) -> Tile:
    x = _float("max", _float("min", x, 129.0), -151.0)
    whole = _float("rint", x)
    power, exponent = _float("exp", (x - whole) * math.log(2)), whole.astype("int32")
    # Two factors reach the subnormals and infinity.
    for part in (half := exponent >> 1, exponent - half):
        power = power * _bits(part + 127 << 23, "float32")
    return power


def log2(x: Tile) -> Tile:
    """The exponent is taken apart, so that a power of two gives an exact answer."""
    word = _bits(x, "int32")
    exponent = word - 0x3F3504F3 >> 23
    is_normal = (x >= _LEAST_NORMAL) & (x < math.inf)
    exponent = _where(is_normal, exponent, 0)
    rest = _float("ln", _bits(word - (exponent << 23), "float32"))
    return _float("fma", rest, 1 / math.log(2), exponent.astype("float32"))


def log1p(x: Tile) -> Tile:
    # The quotient makes up for the rounding of the sum.
    total = x + 1
    logarithm = _float("ln", total)
    corrected = _where(x < 2**24, logarithm * (x / (total - 1)), logarithm)
    return _where(total == 1, x, corrected)


def _quarter_turns(size: Tile) -> tuple[Tile, Tile]:
    """The nearest number of quarter turns in any finite angle, and the angle that is left.

    The significand is multiplied by the 96 bits of 1 / (2π) that its exponent makes a fraction.
    """
    word = _bits(size)
    significand = word & 0x7FFFFF | 0x800000
    place = _op("max", "int32", _bits(word >> 23, "int32") - 118, 0)
    first, shift = place >> 5, place & 31
    beyond = [first > n for n in range(len(_TURNS) - 4)]
    words = []
    for at in range(4):
        chosen = applied(arithmetic.as_value, _TURNS[at], "uint32")
        for n, is_beyond in enumerate(beyond):
            chosen = _where(is_beyond, _TURNS[at + n + 1], chosen)
        words.append(chosen)
    back = 31 - shift
    top, middle, bottom = (
        _op("shift_left", "uint32", a, shift) | _op("shift_right", "uint32", b >> 1, back)
        for a, b in pairwise(words)
    )
    spill = _op("mul_high", "uint32", significand, bottom)
    low = significand * middle + spill
    high = significand * top + _op("mul_high", "uint32", significand, middle)
    high = _where(low < spill, high + 1, high)
    quarters = high + (1 << 29) >> 30
    rest = _bits(high - (quarters << 30), "int32").astype("float32")
    for part, unit in (low >> 16, 2.0**-16), (low & 0xFFFF, 2.0**-32):
        rest = _float("fma", _bits(part, "int32").astype("float32"), unit, rest)
    is_small = size < 0.78
    return _where(is_small, 0, quarters), _where(is_small, size, rest * (2 * math.pi / 2**32))


def _sine_of_size(size: Tile, quarters_ahead: int) -> Tile:
    """The bits of it."""
    quarters, angle = _quarter_turns(size)
    quarters, square = quarters + quarters_ahead, angle * angle
    sine = _float("fma", _polynomial(square, _SIN) * square, angle, angle)
    cosine = _float("fma", _polynomial(square, _COS), square, 1.0)
    # Infinity and NaN give NaN.
    value = _where(quarters & 1 == 0, sine, cosine) + (size - size)
    return _bits(value) ^ quarters << 30 & _SIGN


def sin(x: Tile) -> Tile:
    return _bits(_sine_of_size(abs(x), 0) ^ _bits(x) & _SIGN, "float32")


def cos(x: Tile) -> Tile:
    return _bits(_sine_of_size(abs(x), 1), "float32")
