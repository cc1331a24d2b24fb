"""`astype`, as a route through the conversions that the register unit has.

A narrow element sits in the low bytes of its lane. Narrowing an integer is therefore no more than
reading the register as another dtype, which wraps whatever the saturation mode.
"""

from ascpy.dialects.tile.arrays import MapOp
from ascpy.dialects.tile.types import FLOATS, NARROW_FLOATS
from ascpy.language.scalar import convert
from ascpy.language.tiles.promotion import bits, is_unsigned, kind
from ascpy.language.tiles.recording import Value, mapped, splat


def constant(number: float, dtype: str) -> Value:
    return splat(convert(number, dtype))


def _with(function: str, value: Value, number: float, dtype: str = "") -> Value:
    given = constant(number, "int16" if function.startswith("shift") else value.dtype)
    return mapped(function, dtype or value.dtype, value, given)


def unwidened(value: Value) -> Value:
    """The int32 tile that an int64 one was made of, if any; 64-bit lanes are slow."""
    op = value.ssa.owner
    if value.dtype != "int64" or type(op) is not MapOp or op.function.data != "cast":
        return value
    return value._replace(ssa=op.inputs[0])


def converted(value: Value, to: str) -> Value:
    if value.dtype == to:
        return value
    value = unwidened(value)
    source = value.dtype
    if source == to:
        return value
    if source in NARROW_FLOATS:
        return converted(mapped("cast", "float32", value), to)
    if to in NARROW_FLOATS:
        return mapped("cast", to, converted(value, "float32"))
    if to == "bool":
        return _with("ne", value, 0, "bool")
    if source == "bool":
        if bits(to) == 64:
            return converted(converted(value, "int32"), to)
        return mapped("select", to, constant(1, to), constant(0, to), value)
    if kind(source) == kind(to) == "int":
        return _between_integers(value, to)
    if to == "float32":
        return _to_float32(value)
    if to == "float16" and bits(source) == 8:
        return mapped("cast", to, value)
    if source != "float32":
        return converted(_to_float32(value), to)
    return mapped("cast", to, value) if to in FLOATS else _truncated(value, to)


def _between_integers(value: Value, to: str) -> Value:
    source = value.dtype
    if bits(to) == 64 and source == "uint32":
        value = mapped("cast", "uint64", value)
    elif bits(to) == 64 and bits(source) < 64:
        value = mapped("cast", "int64", converted(value, "int32"))
    elif bits(to) > bits(source):
        value = mapped("cast", f"{'u' * is_unsigned(source)}int{bits(to)}", value)
    return value if value.dtype == to else mapped("reinterpret", to, value)


def _to_float32(value: Value) -> Value:
    source = value.dtype
    if source in ("uint32", "uint64"):
        # Halving to odd leaves the signed conversion with the same decision.
        signed = converted(value, source[1:])
        odd = _with("bitwise_and", value, 1)
        half = converted(
            mapped("bitwise_or", source, _with("shift_right", value, 1), odd), source[1:]
        )
        doubled = _with("mul", _to_float32(half), 2)
        is_high = _with("lt", signed, 0, "bool")
        return mapped("select", "float32", doubled, _to_float32(signed), is_high)
    if source in ("int8", "uint8", "uint16"):
        value = converted(value, "int32")
    return mapped("cast", "float32", value)


def _truncated(value: Value, to: str) -> Value:
    if to not in ("uint32", "uint64"):
        return converted(mapped("cast_trunc", "int64" if to == "int64" else "int32", value), to)
    sign = 1 << bits(to) - 1
    is_high = _with("ge", value, float(sign), "bool")
    lowered = mapped("select", "float32", _with("add", value, -float(sign)), value, is_high)
    low = converted(_truncated(lowered, to[1:]), to)
    return mapped("select", to, _with("bitwise_or", low, sign), low, is_high)
