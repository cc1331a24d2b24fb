"""Gives a shared loop the axes that suit it: contiguous ones merge, and idle cores get a slice's.

It changes only a loop that is one group, since nothing else in it can then count the steps.
"""

from itertools import permutations
from typing import Any

from xdsl.ir import Block

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects import target
from ascpy.dialects.asc.base import erase, move_before, ops_in
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.tile.groups import GroupOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.dialects.tile.types import AxisType
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, TilePass
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.numbers import ONE, ZERO

# With fewer rows than this, their slices are shared out too.
_FEW_ROWS = 4 * 2 * target.GROUPS


class WidenLoops(TilePass):
    name = "widen-loops"

    def run(self, kernel: Kernel) -> None:
        for loop in kernel.outermost_loops():
            if (nest := Nest.of(kernel, loop)) is not None:
                with kernel.writer.before(loop):
                    if _widen(kernel, nest):
                        nest.write()
                        erase(loop)


class Nest:
    """A loop that is one group, with the axes of both."""

    def __init__(self, kernel: Kernel, loop: TileLoopOp, group: GroupOp) -> None:
        self.kernel, self.loop, of = kernel, loop, kernel.numbers.of
        self.sinks = graph.sinks_of(group, kernel.numbers)
        self.shared = dict(zip(loop.axes, map(of, loop.extents), strict=True))
        self.slices = {axis: of(extent) for axis, extent in group.extents.items()}
        self.whole: tuple[str, ...] = group.literal("whole", ())

    @classmethod
    def of(cls, kernel: Kernel, loop: TileLoopOp) -> "Nest | None":
        if loop.body.first_op is None:
            return None
        *before, group = ops_in(loop.body)
        is_free = not any(loop.literal("sizes")) and loop.most is None and loop.row_length is None
        is_uncounted = all(axis.first_use is None for axis in loop.body.args)
        if type(group) is not GroupOp or not (is_free and is_uncounted):
            return None
        if not all(is_pure(op) and not op.regions for op in before):
            return None
        for op in before:
            move_before(loop, op)
        nest = cls(kernel, loop, group)
        accesses = [node.access for node in nest.nodes if node.given_access]
        is_plain = not any(access.dense or access.head for access in accesses)
        return nest if is_plain and all(sink.kind is graph.WRITE for sink in nest.sinks) else None

    @property
    def nodes(self) -> list[Node]:
        return ancestry(self.sinks)

    def write(self, split: bool | None = None) -> None:
        numbers, used = self.kernel.numbers, graph.axes_in(self.nodes)
        slices = {axis: extent for axis, extent in self.slices.items() if axis in used}
        whole = tuple(axis for axis in self.whole if axis in used)
        group = graph.region_of(GroupOp, slices, self.sinks, numbers, whole=whole or None)
        body = Block([group], arg_types=[*map(AxisType.of, self.shared)])
        self.kernel.writer.add(
            TileLoopOp,
            [*map(numbers.operand, self.shared.values())],
            None,
            [body],
            sizes=(0,) * len(self.shared),
            split=self.loop.split.data if split is None else split,
        )

    def free_slices(self) -> list[str]:
        """Those that every store and every reduction has, so that each part is work of its own."""
        bound = [node for node in self.nodes if node.over]
        if not self.loop.split.data or not all(sink.is_transfer for sink in self.sinks):
            return []
        return [
            axis
            for axis in self.sinks[0].access.strides
            if axis in self.slices and axis not in self.whole
            if all(axis in node.axes and axis not in node.over for node in (*self.sinks, *bound))
        ]


def _widen(kernel: Kernel, nest: Nest) -> bool:
    merged = False
    while _merge_any(kernel, nest) or _drop_any(kernel, nest):
        merged = True
    free, rows = nest.free_slices(), ONE
    for extent in nest.shared.values():
        rows *= extent
    if not free or (
        nest.shared and not kernel.facts.prefers(kernel.numbers.natural(rows) < _FEW_ROWS)
    ):
        return merged
    nest.shared |= {axis: nest.slices.pop(axis) for axis in free}
    return True


def _merge_any(kernel: Kernel, nest: Nest) -> bool:
    for pair in permutations(nest.shared | nest.slices, 2):
        if _can_merge(kernel, nest, *pair):
            _merge(nest, *pair)
            return True
    return False


def _drop_any(kernel: Kernel, nest: Nest) -> bool:
    """An inner axis with one position only keeps its neighbours from filling the registers."""
    if any(node.pickers if node.given_access else node.over for node in nest.nodes):
        return False
    for axis in [*nest.sinks[0].access.strides][:0:-1]:
        is_free = axis in nest.slices and axis not in nest.whole
        if is_free and kernel.facts.holds(kernel.numbers.natural(nest.slices[axis]) == 1):
            _drop(nest, axis)
            return True
    return False


def _drop(nest: Nest, axis: str) -> None:
    extent = nest.slices.pop(axis)
    ones = extent.atoms if [*extent.terms.values()] == [1] else set()

    def settled(stride: Polynomial) -> Polynomial:
        terms = [{tuple(a for a in own if a not in ones): n} for own, n in stride.terms.items()]
        return sum(map(Polynomial, terms), ZERO)

    def without(node: Node) -> Node:
        if (access := node.given_access) is None:
            return node
        strides = {name: settled(own) for name, own in access.strides.items() if name != axis}
        backwards = tuple(name for name in access.backwards if name != axis)
        return node.changed(given_access=access.changed(strides=strides, backwards=backwards))

    nest.sinks = graph.rewritten(nest.sinks, without)


def _can_merge(kernel: Kernel, nest: Nest, outer: str, inner: str) -> bool:
    if (
        outer in nest.whole
        or inner in nest.whole
        or (inner in nest.shared and outer in nest.slices)
    ):
        return False
    if outer in nest.shared and inner in nest.slices and inner not in nest.free_slices():
        return False
    extent, gaps = (nest.shared | nest.slices)[inner], dict[Any, Polynomial]()
    for node in nest.nodes:
        is_ordered = node.kind in (graph.PREFIX, graph.BEST) and {outer, inner} & {*node.over}
        if is_ordered or (outer in node.over) != (inner in node.over):
            return False
        if node.given_access is not None:
            strides, backwards = node.access.strides, node.access.backwards
            if (outer in strides) != (inner in strides) or (outer in backwards) != (
                inner in backwards
            ):
                return False
            if outer in strides:
                gap = strides[outer] - strides[inner] * extent
                if _needs_a_length_of_one(gap):
                    return False
                gaps[gap.key] = gap
    facts, scalar = kernel.facts, kernel.numbers.scalar
    tests = [_is_zero(gap, scalar) for gap in gaps.values()]
    unmet = [test for test in tests if not facts.value_of(test)]
    if unmet:
        facts.prefers(unmet[0])
    return bool(tests) and not unmet and all(map(facts.holds, tests))


def _needs_a_length_of_one(gap: Polynomial) -> bool:
    """Whether it is like `a * b - a`. Such a merge is left until that axis is dropped."""
    if len(gap.terms) != 2 or sum(gap.terms.values()) != 0:
        return False
    first, second = sorted(map(set, gap.terms), key=len)
    return first < second


def _is_zero(gap: Polynomial, scalar: Any) -> Any:
    """As `a == b`, which reads better in the kernel's check than `a - b == 0`."""
    positive = Polynomial(
        {monomial: factor for monomial, factor in gap.terms.items() if factor > 0}
    )
    return scalar(positive) == scalar(positive - gap)


def _merge(nest: Nest, outer: str, inner: str) -> None:
    """The outer axis goes on under its name, with the inner one's strides."""

    def change(node: Node) -> Node:
        access = node.given_access
        if access is not None and inner in access.strides:
            strides = {
                outer if a == inner else a: s for a, s in access.strides.items() if a != outer
            }
            access = access.changed(
                strides=strides, backwards=tuple(a for a in access.backwards if a != inner)
            )
        return node.changed(given_access=access, over=tuple(a for a in node.over if a != inner))

    nest.sinks = graph.rewritten(nest.sinks, change)
    extent = nest.shared.pop(inner) if inner in nest.shared else nest.slices.pop(inner)
    (nest.shared if outer in nest.shared else nest.slices)[outer] *= extent
