"""The dimensions of tiles, how they broadcast, and the checks on their run-time lengths."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from xdsl.ir import SSAValue

from ascpy.dialects.asc.types import INT64
from ascpy.dialects.tile.loops import BroadcastOp, RequireOp, StretchOp
from ascpy.dialects.tile.types import SLICE
from ascpy.language.builder import Builder, current
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar, binary, bounds_of, convert, is_number
from ascpy.language.traced import plain

# No memory holds more elements, and products of an extent and a stride stay within 64 bits.
MAX_EXTENT = 2**40
MAX_RANK = 8


class Axis:
    """A dimension whose length the compiler chooses, step by step."""

    def __init__(self, name: str, ssa: SSAValue, extent: Integer, size: Scalar) -> None:
        self.name, self.ssa, self.extent, self.size = name, ssa, extent, size


Dim: TypeAlias = Axis | Integer


class OpenLoop(NamedTuple):
    indices: Sequence[object]
    is_split: bool
    is_rows: bool


class TileTrace:
    """What the trace of one kernel knows of its tiles."""

    def __init__(self) -> None:
        self.has_tensors = False
        self.names: set[str] = set()
        self.axes: dict[str, Axis] = {}
        self.loops: list[OpenLoop] = []
        # For the result of a broadcast, the lengths that went into it.
        self.covered: dict[SSAValue, frozenset[SSAValue]] = {}


_traces: WeakKeyDictionary[Builder, TileTrace] = WeakKeyDictionary()


def tile_trace() -> TileTrace:
    builder = current()
    return _traces.get(builder) or _traces.setdefault(builder, TileTrace())


def number(value: Integer) -> SSAValue:
    return convert(value, "int64").ssa


def operand_of(dim: Dim) -> SSAValue:
    if not isinstance(dim, Axis):
        return number(dim)
    if not current().sees(dim.ssa):
        raise refusal(
            "a tile's index exists only in its loop, and outside vector functions",
            "move this into the body of the loop",
        )
    return dim.ssa


def is_one(dim: Dim) -> bool:
    return type(dim) is int and dim == 1


def is_same(a: Dim, b: Dim) -> bool:
    """Whether the trace shows them to be equal."""
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return a.ssa is b.ssa
    return a is b or (type(a) is type(b) is int and a == b)


def kinds_of(dims: Sequence[Dim]) -> list[Any]:
    """As a tile's type has them."""
    return [dim.name if isinstance(dim, Axis) else 1 if is_one(dim) else SLICE for dim in dims]


def length_of(dim: Dim) -> Integer:
    return dim.size if isinstance(dim, Axis) else dim


def described(dims: Sequence[Dim]) -> str:
    words = (d.name if isinstance(d, Axis) else ":" if isinstance(d, Scalar) else d for d in dims)
    return f"[{', '.join(map(str, words))}]"


def integer(what: str, value: Any) -> Integer:
    """An integer, also from a tile of one element."""
    value = plain(value)
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if not is_number(value) or bounds_of(value) is None:
        raise refusal(f"{what} must be an integer, not {value!r}", "divide with // instead of /")
    checked = convert(value, "int64")
    return checked if isinstance(value, Scalar) else int(value)


def extent(value: Integer) -> Integer:
    """A number that is known not to be negative, as the length of a dimension."""
    if not isinstance(value, Scalar):
        return value
    low, high = bounds_of(value) or (0, 0)
    return Scalar.bounded(value.ssa, (max(low, 0), max(min(high, MAX_EXTENT), low, 0)))


def minimum(a: Integer, b: Integer) -> Any:
    """Of two integers. It adds no op where their bounds decide."""
    (low_a, high_a), (low_b, high_b) = bounds_of(a) or (0, 0), bounds_of(b) or (0, 0)
    return a if high_a <= low_b else b if high_b <= low_a else binary("min", a, b)


def maximum(a: Integer, b: Integer) -> Any:
    """Of two integers. It adds no op where their bounds decide."""
    (low_a, high_a), (low_b, high_b) = bounds_of(a) or (0, 0), bounds_of(b) or (0, 0)
    return a if low_a >= high_b else b if low_b >= high_a else binary("max", a, b)


def natural(value: Integer) -> Integer:
    larger: Integer = maximum(value, 0)
    return larger


def require(test: "bool | Scalar", problem: str, fix: str, *numbers: Integer) -> None:
    """Refuses the kernel now, or has it stop when it runs. The numbers go into each `{}`."""
    if isinstance(test, Scalar):
        operands = [test.ssa, *map(number, numbers)]
        current().add(RequireOp, operands, problem=problem, fix=fix)
    elif not test:
        raise refusal(problem.format(*(n if type(n) is int else "any" for n in numbers)), fix)


def require_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise refusal(
            f"this has {rank} dimensions, and the limit is {MAX_RANK}", "join some with reshape"
        )


def broadcast(a: Dim, b: Dim, onto: bool = False) -> Dim | None:
    """The dimension that both stretch to, or None. With `onto`, `b` cannot stretch."""
    if is_same(a, b) or is_one(a):
        return b
    if is_one(b):
        return None if onto and not isinstance(a, Scalar) else _beside_one(a, onto)
    if isinstance(a, Axis) or isinstance(b, Axis):
        axis, other = (a, b) if isinstance(a, Axis) else (b, a)
        assert isinstance(axis, Axis)
        if not isinstance(other, Scalar) or (onto and axis is a):
            return None
        require(
            other == 1,
            f"a whole dimension of {{}} elements meets the tile index `{axis.name}`",
            f"index it with `{axis.name}` too, as in `w[{axis.name}]`",
            other,
        )
        return axis
    if type(a) is type(b) is int:
        return None
    first, second, covered = number(a), number(b), tile_trace().covered
    if first in covered.get(second, ()):
        return b
    if second in covered.get(first, ()) and not onto:
        return a
    made = current().add(BroadcastOp, [first, second], INT64, onto=onto or None).result
    if onto or type(b) is int:
        return b
    if type(a) is int:
        return a
    covered[made] = frozenset({first, second, *covered.get(first, ()), *covered.get(second, ())})
    return extent(Scalar.of(made))


def _beside_one(dim: Dim, onto: bool) -> Dim:
    if not onto:
        return dim
    require(
        dim == 1,
        "this stores {} elements where there is room for one",
        "reduce it with sum, mean, max or min first",
        dim,  # type: ignore[arg-type]
    )
    return 1


def step_for(own: Dim, wanted: Dim) -> Integer:
    """How far to move along `own` for each position of the dimension that it is broadcast to."""
    if is_same(own, wanted):
        return 1
    if is_one(own) or is_one(wanted) or isinstance(wanted, Axis):
        return 0
    made = current().add(StretchOp, [operand_of(own), number(wanted)], INT64)
    return Scalar.bounded(made.result, (0, 1))
