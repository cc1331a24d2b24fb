"""Functions of tiles, and new tiles. `asc.exp`, `sqrt`, `rsqrt` and `abs` take a tile too."""

from collections.abc import Callable, Sequence
from typing import Any

from ascpy.dialects.tile.arrays import PrintOp
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.named_dtypes import float32
from ascpy.language.scalar import Integer
from ascpy.language.tiles import arithmetic, elementary, recording, reductions, shapes, windows
from ascpy.language.tiles.casts import converted
from ascpy.language.tiles.indices import TileIndex
from ascpy.language.tiles.promotion import kind
from ascpy.language.tiles.values import Operand, Tile, applied, lowered, require_tile_dtype
from ascpy.language.tiles.views import Tensor
from ascpy.language.traced import AnyShape, plain

_Shape = Integer | TileIndex | Sequence[Integer | TileIndex]


def _require_tile(name: str, fix: str, *operands: Any) -> None:
    if not any(isinstance(operand, Tile) for operand in operands):
        raise refusal(f"asc.{name} takes a tile, such as `x[t]`", fix)


def where(condition: Operand, x: Operand, y: Operand) -> Tile:
    """`x` where the condition holds, and `y` elsewhere. Both are computed."""
    _require_tile("where", "on numbers, write `x if condition else y`", condition, x, y)
    return applied(arithmetic.chosen, condition, x, y)


def minimum(x: Operand, y: Operand) -> Tile:
    """The lesser of each pair of elements; NaN propagates."""
    _require_tile("minimum", "use min() on numbers, and asc.min on LocalTensors", x, y)
    return applied(arithmetic.combined, "min", x, y)


def maximum(x: Operand, y: Operand) -> Tile:
    """The greater of each pair of elements; NaN propagates."""
    _require_tile("maximum", "use max() on numbers, and asc.max on LocalTensors", x, y)
    return applied(arithmetic.combined, "max", x, y)


def clip(x: Tile, low: Operand | None, high: Operand | None) -> Tile:
    """Each element, brought within the bounds; None leaves a side open."""
    _require_tile("clip", "use min() and max() on numbers", x)
    raised = x.tile() if low is None else maximum(x, low)
    return raised if high is None else minimum(raised, high)


def fma(x: Operand, y: Operand, z: Operand) -> Tile:
    """`x * y + z` in float32, rounded once. The result has the dtype that `x * y + z` has."""
    _require_tile("fma", "on numbers, write `x * y + z`", x, y, z)
    return applied(arithmetic.fused, x, y, z)


def _as_tile(x: Operand) -> Tile:
    """Among tiles, a number stands for a tile that has it in every element."""
    if isinstance(x, Tile):
        return x.tile()
    if not shapes.tile_trace().loops and not shapes.tile_trace().has_tensors:
        raise refusal(
            "with one argument, this function works only on tensors, or inside asc.tiles or "
            "asc.rows",
            "move it into the loop; use math on constants, and asc.ln(dst, src, count) and the "
            "like on LocalTensors",
        )
    return applied(arithmetic.as_value, x, arithmetic.common_dtype(x))


def _in_float32(compute: Callable[[Tile], Tile], x: Operand) -> Tile:
    value = applied(arithmetic.as_float, _as_tile(x))
    return compute(value.astype(float32)).astype(value.dtype)


def of_one(name: str, x: Operand) -> Tile:
    """A function that the vector unit has."""
    if name == "abs":
        return abs(_as_tile(x))
    if name == "rsqrt":
        return _in_float32(lambda wide: 1 / of_one("sqrt", wide), x)
    return _in_float32(lambda wide: applied(recording.mapped, name, "float32", wide), x)


def log(x: Operand) -> Tile:
    """The natural logarithm of each element."""
    return of_one("ln", x)


def log2(x: Operand) -> Tile:
    """The logarithm to base 2 of each element."""
    return _in_float32(elementary.log2, x)


def log1p(x: Operand) -> Tile:
    """`log(1 + x)`, also where `x` is tiny."""
    return _in_float32(elementary.log1p, x)


def exp2(x: Operand) -> Tile:
    """2 to the power of each element."""
    return _in_float32(elementary.exp2, x)


def sigmoid(x: Operand) -> Tile:
    """`1 / (1 + exp(-x))`"""
    return _in_float32(elementary.sigmoid, x)


def tanh(x: Operand) -> Tile:
    """The hyperbolic tangent of each element."""
    return _in_float32(elementary.tanh, x)


def erf(x: Operand) -> Tile:
    """The error function of each element."""
    return _in_float32(elementary.erf, x)


def sin(x: Operand) -> Tile:
    """The sine of each element, however large."""
    return _in_float32(elementary.sin, x)


def cos(x: Operand) -> Tile:
    """The cosine of each element, however large."""
    return _in_float32(elementary.cos, x)


def _rounded(name: str, x: Operand) -> Tile:
    tile = _as_tile(x)
    return tile if name != "rint" and kind(tile.dtype.name) != "float" else of_one(name, tile)


def floor(x: Operand) -> Tile:
    """Each element rounded down, in its own dtype."""
    return _rounded("floor", x)


def ceil(x: Operand) -> Tile:
    """Each element rounded up, in its own dtype."""
    return _rounded("ceil", x)


def rint(x: Operand) -> Tile:
    """Each element rounded to the nearest whole float; a tie goes to the even one."""
    return _rounded("rint", x)


def isnan(x: Operand) -> Tile:
    """The mask of the elements that are NaN."""
    tile = _as_tile(x)
    return tile != tile


def topk(x: Tile, k: int) -> tuple[Tile, Tile]:
    """The `k` greatest along the last axis, largest first, and their positions as int64.

    The lower position wins a tie, and NaN is the greatest. `k` is a constant of at most 128.
    """
    _require_tile("topk", "on a LocalTensor, use asc.sort", x)
    found, indices = reductions.greatest(x.value(), k)
    return Tile.holding(found), Tile.holding(indices)


def arange(index: TileIndex | Integer) -> Tile:
    """The positions of a tile index, or those from 0 up to a number, as int64."""
    found = reductions.positions(windows.as_dim(index))
    if isinstance(index, TileIndex) and not isinstance(index.dim, shapes.Axis):
        found = arithmetic.combined("add", found, index.start)
    return Tile.holding(converted(found, "int64"))


def full(shape: _Shape, value: Operand, dtype: DataType | None = None) -> Tile:
    """A tile of one value. A tile index in `shape` stands for its size."""
    given: Any = plain(shape)
    dims = [*map(windows.as_dim, given if isinstance(given, tuple | list) else [given])]
    shapes.require_rank(len(dims))
    number = lowered(value)
    name = arithmetic.common_dtype(number) if dtype is None else require_tile_dtype(dtype)
    return Tile.holding(recording.onto(arithmetic.as_value(number, name), dims, "this shape"))


def zeros(shape: _Shape | AnyShape, dtype: DataType = float32) -> Any:
    """A tile of zeros. A tile index in `shape` stands for its size.

    In an operator, outside any loop, it is a tensor as that of `asc.empty` is.
    """
    if current().operator is None or current().loop_blocks:
        return full(shape, 0, dtype)  # type: ignore[arg-type]
    made = empty(shape, dtype)
    made.reshape(-1)[:] = 0
    return made


def empty(shape: _Shape | AnyShape, dtype: DataType = float32) -> Tensor:
    """A new tensor in an `@asc.op`: an output if it is returned, and otherwise workspace."""
    builder = current()
    if builder.operator is None or builder.loop_blocks:
        raise refusal(
            "asc.empty makes an output or the workspace of an @asc.op, outside any loop",
            "move it before the loop, or pass the kernel an array; asc.zeros makes a tile",
        )
    return builder.operator.allocate(shape, require_tile_dtype(dtype))  # type: ignore[no-any-return]


def print_tile(tile: Tile) -> None:
    value = tile.value()
    if kind(value.dtype) == "float":
        value = converted(value, "float32")
    current().add(PrintOp, [value.ssa])
