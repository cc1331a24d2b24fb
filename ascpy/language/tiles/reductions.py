"""Sums, extremes and their positions, running sums and the greatest few."""

from collections.abc import Sequence
from typing import Any

from ascpy.dialects.dtypes import INT_RANGES
from ascpy.dialects.tile.arrays import PositionsOp, ReduceOp, ScanOp, TopOp
from ascpy.language.location import refusal
from ascpy.language.scalar import bounds_of
from ascpy.language.tiles import shapes, windows
from ascpy.language.tiles.arithmetic import bitwise, chosen, combined, compared, divided, shifted
from ascpy.language.tiles.casts import converted
from ascpy.language.tiles.promotion import bits, is_unsigned, kind
from ascpy.language.tiles.recording import Value, mapped, picked, record
from ascpy.language.tiles.shapes import Axis, Dim, is_one
from ascpy.language.tiles.windows import Side, Window
from ascpy.language.traced import plain

MAX_TOP = 128
_INT32_MAX = INT_RANGES["int32"][1]


def axes_of(axis: Any, rank: int) -> tuple[int, ...]:
    given = plain(axis)
    named = range(rank) if given is None else given if isinstance(given, tuple) else (given,)
    if not all(type(plain(n)) is int and -rank <= plain(n) < rank for n in named):
        raise refusal(
            f"axis {given!r} is not among the {rank} of this tile",
            f"give a constant from {-rank} to {rank - 1}, or None for all",
        )
    found = tuple(plain(n) % rank for n in named)
    if len(set(found)) < len(found):
        raise refusal(f"axis {given!r} names a dimension twice", "name each once")
    return found


def _wide(value: Value) -> Value:
    dtype = value.dtype
    wide = "float32" if kind(dtype) == "float" else f"{'u' * is_unsigned(dtype)}int32"
    return value if bits(dtype) == 64 else converted(value, wide)


def _folded(function: str, value: Value, axes: Sequence[int]) -> Value:
    along = tuple(sorted(n for n in axes if not is_one(value.dims[n])))
    dims = [1 if n in axes else dim for n, dim in enumerate(value.dims)]
    if not along:
        return value
    return record(ReduceOp, [value.ssa], value.dtype, dims, dims=along, function=function)


def _summed_as(value: Value, axes: Sequence[int]) -> tuple[Value, str]:
    """The terms of a sum in the dtype to add them in, and the dtype of NumPy's result."""
    if kind(value.dtype) == "float":
        return _wide(value), value.dtype
    dtype = "uint64" if is_unsigned(value.dtype) else "int64"
    if value.dtype != "bool":
        return converted(value, dtype), dtype
    _require_countable([value.dims[n] for n in axes])
    return _wide(value), dtype


def _require_countable(dims: Sequence[Dim]) -> None:
    count = windows.product([dim.extent if isinstance(dim, Axis) else dim for dim in dims])
    if (bounds_of(count) or (0, 0))[1] > _INT32_MAX:
        shapes.require(
            count <= _INT32_MAX,
            "this counts {} positions, and the limit is 2,147,483,647",
            "work on the array in parts",
            count,
        )


def total(value: Value, axes: Sequence[int], in_32_bits: bool) -> Value:
    if in_32_bits and kind(value.dtype) != "float":
        return _folded("add", _wide(value), axes)
    terms, dtype = _summed_as(value, axes)
    return converted(_folded("add", terms, axes), dtype)


def mean(value: Value, axes: Sequence[int]) -> Value:
    count = windows.product([shapes.length_of(value.dims[n]) for n in axes])
    found = divided(_folded("add", converted(value, "float32"), axes), count)
    return converted(found, value.dtype) if kind(value.dtype) == "float" else found


def require_elements(value: Value, axes: Sequence[int]) -> None:
    for dim in (value.dims[n] for n in axes):
        if not isinstance(dim, Axis) and (bounds_of(dim) or (0, 0))[0] < 1:
            problem = "an empty dimension has no greatest or least element"
            shapes.require(dim > 0, problem, "leave out the launch where it is empty")


def extreme(function: str, value: Value, axes: Sequence[int]) -> Value:
    return converted(_folded(function, _wide(value), axes), value.dtype)


def positions(dim: Dim) -> Value:
    """As int32."""
    _require_countable([dim])
    return record(PositionsOp, [shapes.operand_of(dim)], "int32", [dim])


def position_of_extreme(function: str, value: Value, axes: Sequence[int]) -> Value:
    """The first such position, counted through all of `axes`. As in NumPy, NaN is the extreme."""
    wide, dims = _wide(value), value.dims
    is_it = compared("eq", wide, _folded(function, wide, axes))
    if kind(value.dtype) == "float":
        is_it = bitwise("bitwise_or", is_it, compared("ne", wide, wide))
    at: Any = None
    for n in sorted(axes):
        own = picked(
            positions(dims[n]), Window((0,), (Side(dims[n], 0), *[Side(1)] * len(dims[n + 1 :])))
        )
        if isinstance(dims[n], Axis):
            own = combined("sub", own, _folded("min", own, [0]))
        at = (
            own
            if at is None
            else combined("add", combined("mul", at, shapes.length_of(dims[n])), own)
        )
    if len(axes) > 1:
        _require_countable([dims[n] for n in axes])
    first = _folded("min", chosen(is_it, 0 if at is None else at, _INT32_MAX), axes)
    return converted(first, "int64")


def running_total(value: Value, axis: int) -> Value:
    terms, dtype = _summed_as(value, [axis])
    if not is_one(value.dims[axis]):
        terms = record(ScanOp, [terms.ssa], terms.dtype, terms.dims, dims=(axis,))
    return converted(terms, dtype)


def greatest(value: Value, count: Any) -> tuple[Value, Value]:
    count, last = plain(count), len(value.dims) - 1
    if type(count) is not int or not 1 <= count <= MAX_TOP:
        raise refusal(
            f"k must be a constant from 1 to {MAX_TOP}, not {count!r}",
            "pass a ConstExpr or asc.static(k); for more, sort with asc.sort",
        )
    if last < 0 or bits(value.dtype) == 64 or isinstance(value.dims[-1], Axis):
        raise refusal(
            "asc.topk takes whole rows of at most 32 bits, such as `x[i, :]`",
            "index the last dimension with `:`, and convert a 64-bit dtype with astype",
        )
    length = value.dims[-1]
    problem = f"asc.topk wants {count} elements of a row of {{}}"
    shapes.require(length >= count, problem, "use a smaller k", length)
    dims = (*value.dims[:-1], count)
    if count == 1:
        return extreme("max", value, [last]), position_of_extreme("max", value, [last])
    _require_countable([length])
    keys = _key(value)
    operands = [keys.ssa, shapes.number(count)]
    found = record(TopOp, operands, keys.dtype, dims, dims=(last,), indices=False)
    indices = record(TopOp, operands, "int32", dims, dims=(last,), indices=True)
    if kind(value.dtype) == "float":
        found = mapped("reinterpret", "float32", _flipped(found))
    return converted(found, value.dtype), converted(indices, "int64")


def _flipped(word: Value) -> Value:
    """Between the bits of a float32 and an integer that is in the same order."""
    flips = bitwise("bitwise_and", shifted("shift_right", word, 31), _INT32_MAX)
    return bitwise("bitwise_xor", word, flips)


def _key(value: Value) -> Value:
    """Integers in the same order, above the least of their dtype. NaN is the greatest."""
    if kind(value.dtype) != "float":
        return converted(value, "int32" if bits(value.dtype) < 32 else "int64")
    # Adding zero makes the two zeros one.
    wide = combined("add", converted(value, "float32"), 0.0)
    return chosen(
        compared("ne", wide, wide), _INT32_MAX, _flipped(mapped("reinterpret", "int32", wide))
    )
