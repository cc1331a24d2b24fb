"""`astype`, as a route through the casts that the register unit has.

A narrow element sits in the low bytes of its lane. Narrowing an integer is therefore no more than
reading the register as another dtype, which wraps whatever the saturation mode.
"""

from ascpy.language.location import refusal
from ascpy.language.tiles.promotion import FLOATS, bits, is_unsigned
from ascpy.language.tiles.values import Tile, as_tile, compare, select, step

_SIGN_BIT = 2**31


def converted(value: Tile, to: str) -> Tile:
    source = value.type.dtype
    if source == to:
        return value
    if to == "bool":
        return compare("NE", value, 0)
    if source == "bool":
        return select(value, as_tile(1, to), as_tile(0, to))
    if source not in FLOATS and to not in FLOATS:
        return _between_integers(value, to)
    if "uint64" in (source, to):
        raise refusal(
            f"the vector unit cannot convert {source} to {to}",
            "go through int64 with astype, if the values fit it",
        )
    if to == "float32":
        return _to_float32(value)
    if to == "float16" and bits(source) == 8:
        return _cast(value, to)
    if source != "float32":
        return converted(_to_float32(value), to)
    return _cast(value, to) if to in FLOATS else _truncated(value, to)


def _cast(value: Tile, to: str, rounding: str = "CAST_RINT") -> Tile:
    return step("cast", to, value, detail=rounding)


def _between_integers(value: Tile, to: str) -> Tile:
    source = value.type.dtype
    if bits(to) == 64 and bits(source) < 64:
        value = _cast(converted(value, "int32"), "int64")
        if source == "uint32":
            value = value & 2 * _SIGN_BIT - 1
    elif bits(to) > bits(source):
        value = _cast(value, f"{'u' * is_unsigned(source)}int{bits(to)}")
    return value if value.type.dtype == to else step("reinterpret", to, value)


def _to_float32(value: Tile) -> Tile:
    source = value.type.dtype
    if source == "uint32":
        # Both halves convert exactly, so their sum is the only rounding.
        high, low = (converted(half, "int32") for half in (value >> 16, value & 0xFFFF))
        total: Tile = _to_float32(high) * 65536.0 + _to_float32(low)
        return total
    if source in ("int8", "uint8", "uint16"):
        value = converted(value, "int32")
    return _cast(value, "float32")


def _truncated(value: Tile, to: str) -> Tile:
    if to != "uint32":
        return converted(_cast(value, "int64" if to == "int64" else "int32", "CAST_TRUNC"), to)
    is_high = value >= float(_SIGN_BIT)
    low = converted(_truncated(select(is_high, value - float(_SIGN_BIT), value), "int32"), to)
    return select(is_high, low | _SIGN_BIT, low)
