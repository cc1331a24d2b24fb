"""The operators of tiles, each as the register instructions that give NumPy's result."""

import math
import operator
from functools import reduce
from typing import Any

from ascpy.analysis.intervals import fits_in
from ascpy.dialects.dtypes import INT_RANGES, fits
from ascpy.dialects.tile.types import FLOATS, NARROW_FLOATS
from ascpy.language.dtypes import as_dtype
from ascpy.language.location import refusal
from ascpy.language.scalar import Scalar, binary, bounds_of, convert, is_number, kind_of
from ascpy.language.tiles import promotion
from ascpy.language.tiles.casts import constant, converted, unwidened
from ascpy.language.tiles.promotion import bits, is_unsigned, kind
from ascpy.language.tiles.recording import Value, mapped, splat, stretched
from ascpy.language.traced import plain

MAX_EXPONENT = 64
_ON_MASKS = {"add": "bitwise_or", "max": "bitwise_or", "mul": "bitwise_and", "min": "bitwise_and"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def _number_kind(value: Any) -> str:
    number = plain(value)
    if not is_number(number):
        raise refusal(
            f"a tile operation takes tiles and numbers, not {value!r}",
            "index an address with the loop's variable, as in `x[t]`; on a constant, use math",
        )
    return "float" if bounds_of(number) is None else kind(kind_of(number))


def common_dtype(*operands: Any) -> str:
    """Tiles and NumPy scalars decide the dtype; other numbers only its kind."""
    dtype, numbers = "bool", []
    for operand in operands:
        own = None if isinstance(operand, Scalar) else as_dtype(getattr(operand, "dtype", None))
        if not isinstance(operand, Value):
            numbers.append(_number_kind(operand))
        if own is not None:
            dtype = promotion.promoted(dtype, "float32" if own.name == "float64" else own.name)
    return reduce(promotion.with_number, numbers, dtype)


def as_value(operand: Any, dtype: str) -> Value:
    if isinstance(operand, Value):
        return converted(operand, dtype)
    is_float, number = _number_kind(operand) == "float", plain(operand)
    if dtype == "bool":
        return converted(as_value(number != 0, "uint8"), dtype)
    if dtype in NARROW_FLOATS:
        return converted(as_value(number, "float32"), dtype)
    if isinstance(number, Scalar):
        return splat(convert(number, dtype))
    if dtype in FLOATS and not fits(number, dtype):
        number = math.copysign(math.inf, number)
    return constant(int(number) if is_float and dtype in INT_RANGES else number, dtype)


def _together(a: Any, b: Any, dtype: str | None = None) -> tuple[Value, Value]:
    dtype = dtype or common_dtype(a, b)
    return as_value(a, dtype), as_value(b, dtype)


def in_float32(function: str, *operands: Value) -> Value:
    """As NumPy computes 16-bit floats; the 16-bit instructions would flush their subnormals."""
    wide = [converted(operand, "float32") for operand in operands]
    return converted(mapped(function, "float32", *wide), operands[0].dtype)


def combined(function: str, first: Any, second: Any) -> Value:
    """Add, subtract, multiply, and the greater or lesser."""
    a, b = _together(first, second)
    if a.dtype == "bool":
        if function == "sub":
            raise refusal("masks cannot be subtracted", "use `^`, or convert one with astype")
        return mapped(_ON_MASKS[function], "bool", a, b)
    if function == "mul" and bits(a.dtype) == 8:
        return converted(mapped(function, "int16", *_together(a, b, "int16")), a.dtype)
    return mapped(function, a.dtype, a, b)


def fused(*operands: Any) -> Value:
    if (dtype := common_dtype(*operands)) not in FLOATS:
        raise refusal(f"asc.fma takes floats, not {dtype}", "write `x * y + z`, which is exact")
    return in_float32("fma", *[as_value(operand, dtype) for operand in operands])


def divided(a: Any, b: Any) -> Value:
    dtype = common_dtype(a, b)
    return in_float32("div", *_together(a, b, dtype if dtype in FLOATS else "float32"))


def floor_divided(wanted: str, first: Any, second: Any) -> Value:
    dtype = common_dtype(first, second)
    if dtype in FLOATS:
        raise refusal(
            "`//` and `%` take tiles of integers", "divide with `/`, then convert with astype"
        )
    dtype = "int8" if dtype == "bool" else dtype
    is_small = type(plain(second)) is int and 0 < plain(second) < 2**31
    if is_small and isinstance(first, Value) and unwidened(first).dtype != first.dtype:
        return converted(floor_divided(wanted, unwidened(first), plain(second)), dtype)
    a, b = _together(*_together(first, second, dtype), dtype if bits(dtype) > 8 else "int16")
    # NumPy gives 0 where the divisor is 0, and the instruction truncates.
    is_zero = compared("eq", b, 0)
    divisor = chosen(is_zero, 1, b)
    quotient = mapped("div", a.dtype, a, divisor)
    rest = combined("sub", a, combined("mul", quotient, divisor))
    if not is_unsigned(dtype):
        differs = compared("lt", bitwise("bitwise_xor", rest, divisor), 0)
        is_high = bitwise("bitwise_and", compared("ne", rest, 0), differs)
        quotient = chosen(is_high, combined("sub", quotient, 1), quotient)
        rest = chosen(is_high, combined("add", rest, divisor), rest)
    return converted(chosen(is_zero, 0, quotient) if wanted == "quotient" else rest, dtype)


def _require_integers(dtype: str) -> None:
    if kind(dtype) == "float":
        raise refusal(
            f"a bitwise operator takes integers and masks, not {dtype}",
            "put each comparison in parentheses, as in `(a > 0) & (b > 0)`, or use astype",
        )


def bitwise(function: str, first: Any, second: Any) -> Value:
    a, b = _together(first, second)
    _require_integers(a.dtype)
    return mapped(function, a.dtype, a, b)


def inverted(value: Value) -> Value:
    _require_integers(value.dtype)
    return mapped("bitwise_not", value.dtype, value)


def shifted(function: str, value: Any, count: Any) -> Value:
    if isinstance(count, Value):
        raise refusal("a shift count must be a number, not a tile", "multiply or use `//` instead")
    dtype = common_dtype(value, count)
    _require_integers(dtype)
    dtype = "int8" if dtype == "bool" else dtype
    if not isinstance(count, Scalar) and count < 0:
        raise refusal("a shift count must not be negative", "shift the other way")
    return mapped(function, dtype, as_value(value, dtype), as_value(count, "int16"))


def compared(mode: str, a: Value, b: Any) -> Value:
    """Integers compare exactly, whatever their dtypes."""
    if isinstance(b, Value):
        a, b = (unwidened(a), unwidened(b)) if kind(a.dtype) == kind(b.dtype) == "int" else (a, b)
        if b.dtype == "uint64" and a.dtype.startswith("int"):
            return compared(_MIRRORED[mode], b, a)
        if a.dtype == "uint64" and b.dtype.startswith("int"):
            as_unsigned = compared(mode, a, converted(b, "uint64"))
            return chosen(compared("lt", b, 0), getattr(operator, mode)(1, 0), as_unsigned)
    elif kind(a.dtype) != "float" and _number_kind(b) != "float":
        return _compared_with_integer(mode, unwidened(a), plain(b))
    dtype = common_dtype(a, b)
    return mapped(mode, "bool", *_together(a, b, "uint8" if dtype == "bool" else dtype))


def _compared_with_integer(mode: str, a: Value, number: Any) -> Value:
    dtype, bounds = "uint8" if a.dtype == "bool" else a.dtype, bounds_of(number) or (0, 0)
    if fits_in(bounds, dtype):
        return mapped(mode, "bool", *_together(a, number, dtype))
    low, high = INT_RANGES[dtype]
    # Beside a number outside the dtype, every element compares as 0 does.
    outside = as_value(getattr(operator, mode)(0, number), "bool")
    if not isinstance(number, Scalar):
        return stretched(outside, a.dims)
    nearest = number if bounds[0] >= low else binary("max", number, low)
    nearest = nearest if bounds[1] <= high else binary("min", nearest, high)
    inside = mapped(mode, "bool", *_together(a, nearest, dtype))
    return chosen(nearest == number, inside, outside)


def chosen(condition: Any, first: Any, second: Any) -> Value:
    mask, (a, b) = as_value(condition, "bool"), _together(first, second)
    if a.dtype != "bool":
        return mapped("select", a.dtype, a, b, mask)
    both = bitwise("bitwise_and", mask, a), bitwise("bitwise_and", inverted(mask), b)
    return bitwise("bitwise_or", *both)


def negated(value: Value) -> Value:
    if value.dtype == "bool":
        raise refusal("a mask cannot be negated", "use `~`, or convert it with astype")
    return combined("sub", 0, value) if is_unsigned(value.dtype) else _signed("neg", value)


def magnitude(value: Value) -> Value:
    return value if value.dtype == "bool" or is_unsigned(value.dtype) else _signed("abs", value)


def _signed(function: str, value: Value) -> Value:
    if value.dtype in ("bfloat16", *NARROW_FLOATS):
        return in_float32(function, value)
    return mapped(function, value.dtype, value)


def as_float(value: Value) -> Value:
    """In the dtype that NumPy's functions give it."""
    dtype = value.dtype
    return converted(value, dtype if dtype in FLOATS else promotion.promoted(dtype, "float16"))


def raised(value: Value, exponent: Any) -> Value:
    number = plain(exponent)
    if not isinstance(number, int | float) or not abs(number) <= MAX_EXPONENT or number % 0.5:
        raise refusal(
            f"a tile's exponent must be a constant multiple of 0.5, up to {MAX_EXPONENT}",
            "write `asc.exp(y * asc.log(x))`",
        )
    base = converted(value, promotion.with_number(common_dtype(value, exponent), "int"))
    if base.dtype not in FLOATS:
        if number < 0:
            raise refusal("an integer has no negative power", "convert it with astype first")
        return _power(base, int(number))
    wide, whole = converted(base, "float32"), abs(int(number))
    power = _power(wide, whole)
    if number % 1:
        root = in_float32("sqrt", wide)
        power = combined("mul", power, root) if whole else root
    return converted(divided(1, power) if number < 0 else power, base.dtype)


def _power(base: Value, exponent: int) -> Value:
    if exponent == 0:
        return stretched(constant(1, base.dtype), base.dims)
    if exponent == 1:
        return base
    root = _power(base, exponent // 2)
    square = combined("mul", root, root)
    return combined("mul", square, base) if exponent % 2 else square
