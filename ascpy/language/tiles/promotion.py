"""The dtype of a tile operation: NumPy's, but float32 for float64 and int32 for a bare integer."""

from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES, holds
from ascpy.dialects.tile.types import FLOATS, NARROW_FLOATS

DTYPES = (*INT_RANGES, *FLOATS)
_BY_KIND = {"bool": "bool", "int": "int32", "float": "float32"}


def bits(dtype: str) -> int:
    return ELEMENTS[dtype].bits


def kind(dtype: str) -> str:
    return "float" if dtype in FLOATS + NARROW_FLOATS else "bool" if dtype == "bool" else "int"


def is_unsigned(dtype: str) -> bool:
    return dtype.startswith("uint")


def promoted(a: str, b: str) -> str:
    """The narrowest dtype that holds the values of both. Arithmetic on fp8 is in float32."""
    if a in NARROW_FLOATS or b in NARROW_FLOATS:
        return "float32"
    candidates = sorted(DTYPES, key=lambda dtype: (dtype in FLOATS, bits(dtype), dtype != "bool"))
    fitting = (dtype for dtype in (a, b, *candidates) if holds(dtype, a) and holds(dtype, b))
    return next(fitting, "float32")


def with_number(dtype: str, number_kind: str) -> str:
    """A Python number takes the tile's dtype, unless it is of a higher kind."""
    return dtype if outranks(kind(dtype), number_kind) else _BY_KIND[number_kind]


def outranks(a: str, b: str) -> bool:
    """Whether kind `a` is at least as general as kind `b`."""
    order = list(_BY_KIND)
    return order.index(a) >= order.index(b)
