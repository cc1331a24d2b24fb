"""Whether two loads or stores, as tracing records them, name the same memory."""

from enum import Enum, auto
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.aliases import aliases_of, bindings, element_bits
from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc import values
from ascpy.dialects.tile.arrays import SelectingOp, ViewOp
from ascpy.dialects.tile.types import axis_name, is_axis
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.numbers import ZERO


class Relation(Enum):
    SAME = auto()
    APART = auto()
    UNKNOWN = auto()


class Reach(NamedTuple):
    """What an access covers of one dimension of its view, over all the steps of its loops."""

    start: Polynomial
    # The step and the extent of what moves along it, if anything does.
    step: Polynomial
    extent: Polynomial
    axis: str | None
    along: int | None
    is_looked_up: bool

    @property
    def ends(self) -> tuple[Polynomial, Polynomial]:
        last = self.start + self.step * (self.extent - 1)
        return (last, self.start) if (self.step.constant or 0) < 0 else (self.start, last)


def view_of(access: SelectingOp) -> ViewOp:
    view: Any = access.source.owner
    return view  # type: ignore[no-any-return]


class Overlaps:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.numbers = kernel, kernel.numbers
        self._leaders = aliases_of(kernel.op)

    def may_meet(self, a: SelectingOp, b: SelectingOp) -> bool:
        return not self.roots(a).isdisjoint(self.roots(b))

    def roots(self, access: SelectingOp) -> frozenset[Any]:
        return self.kernel.roots(view_of(access).memory)

    def layout(self, access: SelectingOp) -> Any:
        """Equal for two views whose dimensions go through the same bytes."""
        view, of = view_of(access), self.numbers.of
        memory: SSAValue = view.memory
        offset = of(view.offset)
        while True:
            op: Any = memory.owner
            if type(op) is values.OffsetOp:
                memory, offset = op.base, offset + of(op.offset)
            elif type(op) is values.DeclareOp and len(given := bindings(memory)) == 1:
                (memory,) = given.values()
            else:
                break
        leader, is_same_start = self._leaders.get(memory, (memory, False))
        strides = [of(stride).key for stride in view.strides]
        start = leader if is_same_start else memory
        return start, offset.key, element_bits(view.memory), view.head is None, *strides

    def reaches(self, access: SelectingOp) -> list[Reach]:
        chosen, of = access.selection, self.numbers.of
        looked_up = {lookup.source for lookup in chosen.lookups}
        found = [
            Reach(of(start), ZERO, Polynomial.of(1), None, None, n in looked_up)
            for n, start in enumerate(chosen.starts)
        ]
        for source, along, step in chosen.terms:
            dim: Any = chosen.shape[along]
            axis = axis_name(dim) if is_axis(dim) else None
            extent = dim.owner.parent_op().extents[dim.index] if axis else dim
            found[source] = found[source]._replace(
                step=of(step), extent=of(extent), axis=axis, along=along
            )
        return found

    def relation(self, a: SelectingOp, b: SelectingOp) -> Relation:
        """The writer must be at a place where both exist."""
        if not self.may_meet(a, b):
            return Relation.APART
        if self.layout(a) != self.layout(b):
            return Relation.UNKNOWN
        first, second = a.selection, b.selection
        is_plain = not (first.lookups or second.lookups or first.mask or second.mask)
        if is_plain and first.operands() == second.operands() and first.terms == second.terms:
            return Relation.SAME
        return Relation.APART if self.kernel.facts.holds(self.apart_if(a, b)) else Relation.UNKNOWN

    def apart_if(self, a: SelectingOp, b: SelectingOp) -> Any:
        """A test, which may be a constant, for two accesses of one layout."""
        gaps = []
        for one, other in zip(self.reaches(a), self.reaches(b), strict=True):
            if one.is_looked_up or other.is_looked_up:
                continue
            step, shift = one.step.constant, (other.start - one.start).constant
            if step and step == other.step.constant and shift is not None and shift % step:
                return True
            gaps += [other.ends[0] - one.ends[1], one.ends[0] - other.ends[1]]
        if any((gap.constant or 0) > 0 for gap in gaps):
            return True
        reachable = self.kernel.writer.reaches
        gaps = [
            g for g in gaps if g.constant is None and all(map(reachable, self.numbers.values_in(g)))
        ]
        return reduce(or_, [self.numbers.scalar(gap) > 0 for gap in gaps]) if gaps else False
