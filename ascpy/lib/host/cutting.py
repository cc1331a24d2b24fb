"""Cuts a product into one part for each core, and that into tiles which fit the memories."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import lcm

from ascpy.dialects.intrinsics.symbolic import ceildiv
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS, Memory

FREE = -1
_SUM_BYTES, _SCALE_BYTES = 4, 8
_LONGEST_SIDE, _MOST_STEPS, _MOST_CUTS = 512, 8, 256
# Many programs handle no tail, so an uneven cut must be this much better than an even one.
_UNEVEN = 1.5
# Loading one row of A or column of B takes as long as working out this many sums.
_SUMS_PER_LINE = 64


class NoTilingError(Exception):
    pass


@dataclass
class Axis:
    """What was asked of M, N or K. `FREE` leaves a number to the tiler."""

    length: int = FREE
    base: int = FREE
    base_range: tuple[int, int] = (FREE, FREE)
    single: int = FREE
    single_range: tuple[int, int] = (FREE, FREE)
    align: int = 1


@dataclass
class Problem:
    axes: tuple[Axis, Axis, Axis] = field(default_factory=lambda: (Axis(), Axis(), Axis()))
    # Of one element, in bytes. Without a bias, its size is 0.
    factor_size: int = 4
    result_size: int = 4
    bias_size: int = 0
    is_in_ub: bool = False
    room: dict[Memory, int] = field(default_factory=lambda: {m: m.size for m in Memory})

    def sized(self, *lengths: int, bias_size: int) -> "Problem":
        m, n, k = (replace(a, length=n) for a, n in zip(self.axes, lengths, strict=True))
        return replace(self, axes=(m, n, k), bias_size=bias_size)


def _rounded(length: int, unit: int) -> int:
    return length + -length % unit


def _is_within(length: int, limits: tuple[int, int], whole: int) -> bool:
    low, high = limits
    return length >= min(low, whole) and (high == FREE or length <= high)


def _singles(axis: Axis, cores: int) -> list[int]:
    if axis.single != FREE:
        return [axis.single]
    unit = lcm(axis.align, axis.base if axis.base > 0 else FRACTAL_ROWS)
    parts = [ceildiv(axis.length, count) for count in range(1, min(cores, _MOST_CUTS) + 1)]
    found = {min(_rounded(part, unit), axis.length) for part in (*parts, axis.single_range[0])}
    found.add(axis.single_range[1] // unit * unit)
    return sorted(
        n for n in found if 0 < n <= axis.length and _is_within(n, axis.single_range, axis.length)
    )


def share(problem: Problem, cores: int) -> tuple[int, int]:
    """The rows and columns of one core's part. A `single` shape may give more parts than cores."""
    m, n, _ = problem.axes

    def cost(part: tuple[int, int]) -> tuple[int, float]:
        rows, columns = part
        rounds = ceildiv(ceildiv(m.length, rows) * ceildiv(n.length, columns), cores)
        is_uneven = m.length % rows or n.length % columns
        work = rows * columns + _SUMS_PER_LINE * (rows + columns)
        return rounds, work * (_UNEVEN if is_uneven else 1)

    if parts := [*product(_singles(m, cores), _singles(n, cores))]:
        return min(parts, key=cost)
    raise NoTilingError("no part is within set_single_range; widen that")


def _bases(axis: Axis, single: int, unit: int) -> Iterator[int]:
    if axis.base != FREE:
        if axis.base <= 0 or axis.base % unit:
            raise NoTilingError(f"set_fix_split is given {axis.base}; pass a multiple of {unit}")
        return iter([axis.base])
    whole = _rounded(single, unit)
    lengths = range(unit, min(whole, _LONGEST_SIDE) + 1, unit)
    return (n for n in lengths if _is_within(n, axis.base_range, whole))


def _extra_l1(problem: Problem, columns: int) -> int:
    may_scale = 1 in (problem.factor_size, problem.result_size) and problem.result_size < _SUM_BYTES
    return columns * (problem.bias_size + _SCALE_BYTES * may_scale)


def _fits(problem: Problem, rows: int, columns: int, depth: int, copies: int) -> bool:
    room, step = problem.room, _rounded(depth * problem.factor_size, BLOCK_BYTES)
    return (
        rows * step * copies <= room[Memory.L0A]
        and columns * step * copies <= room[Memory.L0B]
        and rows * columns * _SUM_BYTES <= room[Memory.L0C]
        and (rows + columns) * step + _extra_l1(problem, columns) <= room[Memory.L1]
        and (not problem.bias_size or columns * _SUM_BYTES <= room[Memory.BIAS])
    )


def tile(problem: Problem, single: tuple[int, int, int]) -> dict[str, int]:
    """The fields of a TCubeTiling that depend on the tile."""
    m, n, k = problem.axes
    lanes = BLOCK_BYTES // problem.factor_size
    unit = min(lanes, FRACTAL_ROWS) if k.base != FREE else max(lanes, FRACTAL_ROWS)
    depths = [*_bases(k, single[2], unit)]
    # A program may want two buffers for the tiles in UB.
    in_ub = problem.room[Memory.UB] // (1 if FREE not in (m.base, n.base) else 2)

    def cost(shape: tuple[int, int]) -> float:
        rows, columns = shape
        tiles: int = ceildiv(single[0], rows) * ceildiv(single[1], columns)
        is_uneven = single[0] % rows or single[1] % columns
        loads = tiles * (rows * columns + 4 * _SUMS_PER_LINE * (rows + columns))
        return loads * (_UNEVEN if is_uneven and problem.is_in_ub else 1)

    sides = _bases(m, single[0], FRACTAL_ROWS), _bases(n, single[1], FRACTAL_ROWS)
    shapes = [
        (rows, columns)
        for rows, columns in product(*sides)
        if depths and _fits(problem, rows, columns, depths[0], 1)
        if not problem.is_in_ub or rows * columns * problem.result_size <= in_ub
    ]
    if not shapes:
        raise NoTilingError(
            "no tile fits the memories; loosen set_fix_split, set_split_range or set_buffer_space"
        )
    rows, columns = min(shapes, key=cost)
    copies = 2 if _fits(problem, rows, columns, depths[0], 2) else 1
    depth = max(each for each in depths if _fits(problem, rows, columns, each, copies))
    step = (rows + columns) * _rounded(depth * problem.factor_size, BLOCK_BYTES)
    held = (problem.room[Memory.L1] - _extra_l1(problem, columns)) // step
    buffers = min(held, 2)
    steps = min(held // buffers, ceildiv(single[2], depth), _MOST_STEPS)
    sums = rows * columns * _SUM_BYTES
    in_l0c = min(problem.room[Memory.L0C] // sums, 2)
    return {
        **{"base_m": rows, "base_n": columns, "base_k": depth, "step_m": 1, "step_n": 1},
        **dict.fromkeys(["step_k_a", "step_k_b"], steps),
        **dict.fromkeys(["depth_a1", "depth_b1"], steps * buffers),
        **{"db_l0a": copies, "db_l0b": copies, "db_l0c": in_l0c},
        "share_l1_size": steps * buffers * step + _extra_l1(problem, columns),
        "share_l0c_size": sums * in_l0c,
    }
