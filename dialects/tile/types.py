"""Axes, tiles and views."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.dialects.asc.types import AscType, ElementType
from ascpy.dialects.dtypes import INT_RANGES

INTEGERS = tuple(dtype for dtype in INT_RANGES if dtype != "bool")
FLOATS = ("float16", "bfloat16", "float32")
# These are loaded, stored, and cast to or from float32. They have no arithmetic.
NARROW_FLOATS = ("float8_e4m3fn", "float8_e5m2")
DTYPES = ("bool", *INTEGERS, *FLOATS, *NARROW_FLOATS)

# In a tile's type, a dimension that is as long as some run-time number.
SLICE = "_"


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and name.isascii() and name.isidentifier()


class AxisType(AscType):
    """One index of a tile loop. The parameter is its name, which is unique in the kernel."""

    name = "tile.axis"
    noun = "the tile index {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return len(data) == 1 and _is_name(data[0])


class TileType(ElementType):
    """Parameters: the dtype, then for each dimension 1, `SLICE` or the name of an axis."""

    name = "tile.tile"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return bool(data) and data[0] in DTYPES and all(d == 1 or _is_name(d) for d in data[1:])

    @property
    def dims(self) -> tuple[Any, ...]:
        return self.data[1:]

    def describe(self) -> str:
        shape = ", ".join(":" if dim == SLICE else str(dim) for dim in self.dims)
        return f"a tile of {self.dtype} [{shape}]"


class ViewType(ElementType):
    """Parameters: the dtype and the rank."""

    name = "tile.view"
    noun = "a tensor of {} and rank {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return len(data) == 2 and data[0] in DTYPES and type(data[1]) is int and data[1] >= 0


ALL_TYPES = (AxisType, TileType, ViewType)


def is_tile(value: SSAValue) -> bool:
    """Whether it is a tile, or a variable that holds one."""
    return type(getattr(value.type, "content", value.type)) is TileType


def dims_of(value: SSAValue) -> tuple[Any, ...]:
    """Of a tile, or of the one that a variable holds."""
    kind: Any = getattr(value.type, "content", value.type)
    dims: tuple[Any, ...] = kind.dims
    return dims


def is_axis(value: SSAValue) -> bool:
    return type(value.type) is AxisType


def axis_name(axis: SSAValue) -> str:
    kind: Any = axis.type
    return str(kind.data[0])
