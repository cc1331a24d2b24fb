"""`a @ b`: a sum along K of terms that the cube unit makes."""

from typing import Any

from ascpy.diagnostics import listing
from ascpy.dialects import intrinsics
from ascpy.dialects.tile.arrays import ReduceOp
from ascpy.dialects.tile.types import DTYPES
from ascpy.language.location import refusal
from ascpy.language.tiles import recording, shapes
from ascpy.language.tiles.recording import Value
from ascpy.language.tiles.shapes import Axis, Dim, described, is_one, is_same
from ascpy.language.tiles.windows import Side, Window

_TRANSPOSE = "give both the same length there; for a matrix that is stored [N, K], write `a @ b.T`"


def multiplied(a: Any, b: Any) -> Value:
    if not all(isinstance(each, Value) and each.dims for each in (a, b)):
        raise refusal("`@` takes two tiles with a dimension or more", "scale by a number with `*`")
    dtype = _sum_dtype(a.dtype, b.dtype)
    left, right = [*Window.over(a.dims).sides], [*Window.over(b.dims).sides]
    inner = right.pop(-2 if len(right) > 1 else -1)
    depth = _depth(a, b, inner.dim)
    # Both get the dimensions [..., M, N, K], without the M or N that a vector lacks.
    left[-1:] = [*[Side(1)] * (len(b.dims) > 1), left[-1]._replace(dim=depth)]
    if right and len(a.dims) > 1:
        right.insert(-1, Side(1))
    right.append(inner._replace(dim=depth))
    shapes.require_rank(max(len(left), len(right)))
    a, b = (
        recording.picked(value, Window((0,) * len(value.dims), tuple(sides)))
        for value, sides in ((a, left), (b, right))
    )
    found = recording.mapped("dot", dtype, a, b)
    last = len(found.dims) - 1
    if not is_one(depth):
        dims = *found.dims[:last], 1
        found = recording.record(ReduceOp, [found.ssa], dtype, dims, function="add", dims=(last,))
    return recording.without(found, [last])


def _sum_dtype(left: str, right: str) -> str:
    for sums, *operands in intrinsics.PRODUCTS:
        if operands == [left, right]:
            return sums
    taken = dict.fromkeys(each for _, each, _ in intrinsics.PRODUCTS if each in DTYPES)
    raise refusal(
        f"the cube unit does not multiply {left} by {right}",
        f"convert both with astype to one of {listing(taken)}",
    )


def _depth(a: Value, b: Value, other: Dim) -> Dim:
    """K, which does not broadcast."""
    own = a.dims[-1]
    if is_same(own, other):
        return own
    if isinstance(own, Axis) or isinstance(other, Axis):
        raise refusal(
            f"the dimension to sum along differs in {described(a.dims)} and {described(b.dims)}",
            "index it alike in both, as in `a[i, :] @ b[:, j]` or `a[i, k] @ b[k, j]`",
        )
    problem = "`@` sums along {} elements of its left operand and {} of its right"
    shapes.require(own == other, problem, _TRANSPOSE, own, other)
    return other if type(other) is int else own
