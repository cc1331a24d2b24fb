"""A tile as the IR has it, and the ops that everything else on tiles is made of."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.tile.arrays import FlattenOp, MapOp, PickOp, Selection, SplatOp, Term
from ascpy.dialects.tile.types import TileType
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.scalar import Scalar
from ascpy.language.tiles import shapes, windows
from ascpy.language.tiles.shapes import Dim, described, is_one, is_same
from ascpy.language.tiles.windows import Side, Window


class Value(NamedTuple):
    ssa: SSAValue
    dims: tuple[Dim, ...]

    @property
    def dtype(self) -> str:
        return dtype_of(self.ssa)


def record(
    kind: type[AscOp],
    operands: Sequence[SSAValue],
    dtype: str,
    dims: Sequence[Dim],
    /,
    **details: Any,
) -> Value:
    builder = current()
    if builder.kind != "kernel":
        raise refusal(
            "tiles cannot be used in a vector function or a host function",
            "move this into a function decorated with @asc.jit",
        )
    result = TileType.of(dtype, *shapes.kinds_of(dims))
    op = builder.add(kind, [*map(builder.use, operands)], result, **details)
    return Value(op.results[0], tuple(dims))


def splat(number: Scalar) -> Value:
    return record(SplatOp, [number.ssa], dtype_of(number.ssa), ())


def select(kind: type[AscOp], source: SSAValue, chosen: Selection, dims: Sequence[Dim]) -> Value:
    operands = [source, *chosen.operands()]
    return record(kind, operands, dtype_of(source), dims, **chosen.properties())


def picked(value: Value, window: Window) -> Value:
    return select(PickOp, value.ssa, window.selection(), window.dims)


def common_dims(*given: Sequence[Dim]) -> tuple[Dim, ...]:
    """What they all broadcast to."""
    found: list[Dim] = [1] * max(map(len, given))
    for dims in given:
        for at, dim in enumerate(dims, len(found) - len(dims)):
            if (both := shapes.broadcast(found[at], dim)) is None:
                raise refusal(
                    f"the shapes {' and '.join(map(described, filter(None, given)))} do not "
                    "broadcast",
                    "line them up with None, as in `v[:, None]`, or reduce with keepdims=True",
                )
            found[at] = both
    return tuple(found)


def stretched(value: Value, dims: Sequence[Dim], keeps_ones: bool = False) -> Value:
    """Broadcast to `dims`, which it is known to fit. `keeps_ones` leaves dimensions of 1 alone."""
    spare = len(dims) - len(value.dims)
    sides = [Side(1 if keeps_ones else dim) for dim in dims[: max(spare, 0)]]
    for at, own in list(enumerate(value.dims))[max(-spare, 0) :]:
        wanted = 1 if keeps_ones and is_one(own) else dims[at + spare]
        sides.append(Side(wanted, at, shapes.step_for(own, wanted)))
    if not spare and all(is_same(s.dim, own) for s, own in zip(sides, value.dims, strict=True)):
        return value
    return picked(value, Window((0,) * len(value.dims), tuple(sides)))


def onto(value: Value, dims: Sequence[Dim], what: str) -> Value:
    """Broadcast to the shape of the place that it goes to."""
    wanted = [1] * (len(value.dims) - len(dims)) + list(dims)
    for own, dim in zip(value.dims[::-1], wanted[::-1], strict=False):
        if shapes.broadcast(own, dim, onto=True) is None:
            raise refusal(
                f"shape {described(value.dims)} does not fit {what}, of shape {described(dims)}",
                "reduce it with sum, mean, max or min, or line it up with None, as in `v[:, None]`",
            )
    return stretched(value, dims)


def mapped(function: str, dtype: str, *operands: Value) -> Value:
    dims = common_dims(*[operand.dims for operand in operands])
    aligned = [stretched(each, dims, keeps_ones=True) if each.dims else each for each in operands]
    return record(MapOp, [each.ssa for each in aligned], dtype, dims, function=function)


def without(value: Value, axes: Sequence[int]) -> Value:
    """Drops dimensions of 1."""
    kept = [n for n in range(len(value.dims)) if n not in axes]
    return picked(value, Window.over(value.dims).transposed(kept)) if axes else value


def reshaped(value: Value, shape: Sequence[Any]) -> Value:
    """Joins the dimensions that change into one, and splits that."""
    lead, made, trail = windows.reshaped(value.dims, shape)
    changing = range(lead, len(value.dims) - trail)
    value = without(value, [n for n in changing if is_one(value.dims[n])])
    while (end := len(value.dims) - trail) > lead + 1:
        dims = value.dims
        joined = windows.product(dims[end - 2 : end])
        operands, dims = [value.ssa, shapes.number(joined)], (*dims[: end - 2], joined, *dims[end:])
        value = record(FlattenOp, operands, value.dtype, dims, dims=(end - 2,))
    whole = Window.over(value.dims)
    sides = (*whole.sides[:lead], *map(Side, made), *whole.sides[end:])
    window = whole._replace(sides=sides)
    kept = window.selection()
    splits = [
        Term(lead, lead + n, shapes.number(windows.product(made[n + 1 :])))
        for n, dim in enumerate(made)
        if end > lead and not is_one(dim)
    ]
    return select(PickOp, value.ssa, kept._replace(terms=[*kept.terms, *splits]), window.dims)
