"""Says how long each axis of a loop with products can be, so that its tiles get fixed room."""

from collections.abc import Collection, Mapping
from math import prod
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.values import ArithOp, constant_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS
from ascpy.dialects.tile.groups import BufferOp, GroupOp
from ascpy.dialects.tile.loops import SizeOp, TileLoopOp
from ascpy.dialects.tile.types import axis_name
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.cube.tiling import TILE
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.numbers import Numbers
from ascpy.passes.tile.writing import number, round_up

# Two products of this side each fit L0C twice, and their results fit UB twice beside a third tile.
SIDE = 128


class _Bound(NamedTuple):
    """It holds as long as each of the launch's `given` numbers stays within its own."""

    most: int
    given: tuple[tuple[SSAValue, int], ...] = ()
    is_of_steps: bool = False


def _rounded(value: int) -> int:
    if value > TILE or (value and value % LANES == 0):
        return int(round_up(value, LANES))
    return max(1 << (value - 1).bit_length(), FRACTAL_ROWS)


class Cuts:
    """`sizes` has the tile of each loop's axis. Each vector core has half of the axis `halved`."""

    def __init__(self, kernel: Kernel, loop: TileLoopOp, numbers: Numbers) -> None:
        self._facts, self._numbers, ops = kernel.facts, numbers, all_ops(loop)
        self.sizes: dict[str, int] = {}
        self.free: list[str] = []
        self.extents: dict[str, SSAValue] = {}
        for each in (op for op in (loop, *ops) if type(op) is TileLoopOp):
            self.extents |= zip(each.axes, each.extents, strict=True)
            for axis, size in zip(each.axes, each.literal("sizes"), strict=True):
                self.sizes[axis] = size or SIDE
                self.free += [] if size else [axis]
        for op in (op for op in ops if type(op) in (GroupOp, BufferOp)):
            self.extents = dict(zip(op.literal("axes"), op.inputs, strict=True)) | self.extents  # type: ignore[attr-defined]
        self.halved: str | None = None
        # The slices that the launch has fixed, and those whose length the kernel must check.
        self.exact: dict[str, int] = {}
        self.unchecked: set[str] = set()
        self.bounded = set(self.sizes)
        # Of slices that nothing bounds, where there is no room for `TILE` elements.
        self.assumed: dict[str, int] = {}

    def typical(self, axis: str) -> int | None:
        """The whole length of a loop's axis, or the most of a slice."""
        if axis in self.sizes:
            return self._facts.value_of(self.extents[axis])
        bound = self._bound(self.extents[axis])
        return None if bound is None else bound.most

    def is_short(self, axis: str | None) -> bool:
        found = 1 if axis is None else self.sizes.get(axis) or self.typical(axis)
        return found is not None and found <= TILE

    def most(self, axis: str | None) -> int:
        if axis is None or axis in self.sizes:
            return self.sizes.get(axis or "", 1)
        found = self.typical(axis)
        return self.assumed.get(axis, TILE) if found is None else max(found, 1)

    def own(self, axis: str | None) -> int:
        """The most on one vector core."""
        return -(-self.most(axis) // 2) if axis and axis == self.halved else self.most(axis)

    def strides(self, axes: Collection[str], dtype: str) -> tuple[dict[str, int], int]:
        """Of a tile in UB, with its elements. Each row starts on a block."""
        found, size, unit = {}, 1, BLOCK_BYTES // byte_size(dtype, 1)
        for axis in reversed(list(axes)):
            found[axis], size = size, size * self.own(axis)
            size = size if size == 1 else round_up(size, unit)
        return {axis: found[axis] for axis in axes}, round_up(size, unit)

    def is_usually_full(self, axis: str) -> bool:
        """Whether most steps have the greatest size along it."""
        if axis not in self.sizes:
            return bool((bound := self._bound(self.extents[axis])) and bound.is_of_steps)
        return self._facts.prefers(number(self.extents[axis]) < self.sizes[axis]) is not True

    def rely_on(self, axes: Collection[str]) -> None:
        """Makes guards of those slices' bounds."""
        self.bounded.update(axes)
        for axis in sorted(set(axes) - self.sizes.keys()):
            extent, bound = self.extents[axis], self._bound(self.extents[axis])
            if bound is None:
                self.unchecked.add(axis)
            elif self._facts.value_of(extent) == bound.most <= TILE and bound.most % LANES == 0:
                self._facts.decides(number(extent) == bound.most)
                self.exact[axis] = bound.most
            else:
                for value, most in bound.given:
                    self._facts.decides(number(value) <= most)
                    self._facts.prefers(number(value) > most // 2)

    def _bound(self, value: SSAValue) -> _Bound | None:
        op: Any = value.owner
        if (constant := constant_of(value)) is not None:
            return _Bound(int(constant))
        if type(op) is SizeOp and axis_name(op.axis) in self.sizes:
            return _Bound(self.sizes[axis_name(op.axis)], is_of_steps=True)
        if (found := self._facts.value_of(value)) is not None:
            return _Bound(most := _rounded(found), ((value, most),))
        if type(op) is not ArithOp:
            return None
        if op.operator.data in ("min", "max"):
            known = [bound for bound in map(self._bound, op.inputs) if bound is not None]
            if op.operator.data == "min" or len(known) < 2:
                return min(known, key=_order, default=None) if op.operator.data == "min" else None
            given = tuple(each for bound in known for each in bound.given)
            return max(known, key=_order)._replace(given=given)
        return self._of_sum(self._numbers.of(value), value)

    def _of_sum(self, total: Polynomial, value: SSAValue) -> _Bound | None:
        """Only of step sizes, which are never negative."""
        parts: Mapping[Any, Any] = dict(
            zip(sorted(total.atoms), self._numbers.values_in(total), strict=True)
        )
        if any(each is value or type(each.owner) is not SizeOp for each in parts.values()):
            return None
        sizes = {atom: self.sizes[axis_name(each.owner.axis)] for atom, each in parts.items()}
        terms = [(atoms, n) for atoms, n in total.terms.items() if n > 0 or not atoms]
        return _Bound(sum(n * prod(sizes[atom] for atom in atoms) for atoms, n in terms))


def _order(bound: _Bound) -> tuple[int, int]:
    return bound.most, len(bound.given)
