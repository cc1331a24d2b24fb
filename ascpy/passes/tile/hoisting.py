"""What a group does that is the same in every step of its loop."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.tile.groups import GroupOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, is_made_in, is_observable, tile_loops_around
from ascpy.passes.tile.graph import Node


class Invariants:
    """`fixed` nodes can be made once before the loop, and `totals` added once after it."""

    def __init__(
        self, kernel: Kernel, loop: TileLoopOp, groups: Mapping[GroupOp, Sequence[Node]]
    ) -> None:
        self._kernel, self._loop = kernel, loop
        self.fixed: set[Node] = set()
        self.totals: set[Node] = set()
        self._uses: dict[Any, list[Node]] = defaultdict(list)
        for node in (node for nodes in groups.values() for node in nodes):
            for root in self._roots(node):
                self._uses[root].append(node)
        if not loop.axes or any(map(is_observable, all_ops(loop))):
            return
        for group, nodes in groups.items():
            if group.parent is loop.body:
                self._follow(group, nodes)

    def _roots(self, node: Node) -> frozenset[Any]:
        memory = node.given_access and node.access.memory
        return self._kernel.roots(memory) if memory else frozenset()

    def _follow(self, group: GroupOp, nodes: Sequence[Node]) -> None:
        stepped = {axis for loop in tile_loops_around(group) for axis in loop.axes}
        for node in nodes:
            given = [node.detail] if node.kind is graph.SPLAT else []
            numbers = [
                number for axis, number in group.extents.items() if axis in (*node.axes, *node.over)
            ]
            polynomials = [*map(self._kernel.numbers.of, numbers)]
            if node.given_access is not None:
                given += filter(None, [node.access.memory])
                polynomials += node.access.numbers
            given += [
                value for each in polynomials for value in self._kernel.numbers.values_in(each)
            ]
            if any(is_made_in(value, self._loop) for value in given):
                continue
            others = [other for root in self._roots(node) for other in self._uses[root]]
            if node.kind is graph.WRITE:
                access = node.access
                is_plain = not (node.pickers or access.backwards or stepped & node.axes)
                if is_plain and all(other.access.accumulate for other in others):
                    self.totals.add(node)
            elif (
                self.fixed.issuperset(node.inputs)
                and stepped.isdisjoint((*node.axes, *node.over))
                and all(other.kind is graph.READ for other in others)
            ):
                self.fixed.add(node)
