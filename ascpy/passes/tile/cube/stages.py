"""Splits a group into stages that take turns on the vector cores (even) and the cube core (odd).

In a loop, a later stage can work on an earlier step. Its `lag` is how many steps it trails.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from ascpy.passes.tile import graph
from ascpy.passes.tile.cube.cuts import Cuts
from ascpy.passes.tile.cube.products import Product, Stored, products_in
from ascpy.passes.tile.graph import Node, ancestry

# A result reaches UB within a step. An operand needs two: the vector unit's, and the copy's to L1.
_LAG_TO_VECTOR, _LAG_TO_CUBE = 1, 2


class Route(Enum):
    """How an operand comes to L1."""

    IN_PARTS = "a part of K at a time, as the product goes"
    AHEAD = "whole, from the stage before"
    ONCE = "whole, before the loop"


class Side(NamedTuple):
    node: Node
    axis: str | None
    stored: Stored | None
    route: Route


class Step(NamedTuple):
    """A product, whose `batch` goes one matrix at a time."""

    node: Node
    sides: tuple[Side, Side]
    k: str | None
    batch: tuple[str, ...]

    @property
    def axes(self) -> tuple[str, ...]:
        """Of its result, as it lies in UB."""
        return *self.batch, *[side.axis for side in self.sides if side.axis]


def lines_of(product: Product, cuts: Cuts) -> tuple[str | None, str | None]:
    """For each operand, the longest axis that only it has."""

    def longest(own: Node, other: Node) -> str | None:
        only = own.axes - other.axes - {product.k}
        axes = [axis for axis in cuts.extents if axis in only and cuts.most(axis) > 1]
        return max(axes[::-1], key=lambda axis: cuts.typical(axis) or 2**31, default=None)

    return longest(product.left, product.right), longest(product.right, product.left)


class Stages:
    """`of` has the stage that makes each value, but for those that any stage can make again."""

    def __init__(
        self,
        sinks: Sequence[Node],
        cuts: Cuts,
        stored: Callable[[Node, str | None, str | None], Stored | None],
        is_fixed: Callable[[Node], bool],
        may_overlap: bool,
        may_hold: bool,
    ) -> None:
        """`is_fixed` says whether a value is the same in every step of a loop around the group."""
        self.sinks, self.nodes, self._cuts = sinks, ancestry(sinks), cuts
        self._stored, self._is_fixed, self._may_hold = stored, is_fixed, may_hold
        self.steps = {product.node: self._step(product) for product in products_in(self.nodes)}
        self.is_skewed = may_overlap and self._follow_variables()
        if not self.is_skewed:
            self._number({})
            self.of |= dict.fromkeys(sinks, max(self.of.values(), default=0))
        self.last = max(self.of.values())
        self._find_users()
        self.lags = self._lags()

    def _step(self, product: Product) -> Step:
        cuts, pair = self._cuts, [product.left, product.right]
        lines = [*lines_of(product, cuts)]
        if lines[1] == cuts.halved or (lines[1] is None and lines[0] != cuts.halved):
            pair, lines = (pair[::-1], lines[::-1]) if any(lines) else (pair, lines)
        batch = [a for a in cuts.extents if a in product.node.axes - {*lines} and cuts.most(a) > 1]
        left, right = (
            self._side(node, axis, product.k, not node.axes.isdisjoint(batch))
            for node, axis in zip(pair, lines, strict=True)
        )
        return Step(product.node, (left, right), product.k, tuple(batch))

    def _side(self, node: Node, axis: str | None, k: str | None, is_batched: bool) -> Side:
        stored, route = self._stored(node, axis, k), Route.IN_PARTS
        if self._may_hold and not is_batched and all(map(self._cuts.is_short, (axis, k))):
            is_fixed = self._is_fixed(node)
            route = Route.ONCE if is_fixed else Route.AHEAD if stored is None else route
        return Side(node, axis, stored, route)

    def _follow_variables(self) -> bool:
        """One stage reads and writes each, unless what it carries comes round through a product."""
        homes = {sink.access.memory: 0 for sink in self.sinks if not sink.is_transfer}
        for _ in range(len(homes) + 2):
            self._number(homes)
            self.of |= {sink: self.of.get(sink, 0) for sink in self.sinks}
            found = dict(homes)
            for sink in (sink for sink in self.sinks if not sink.is_transfer):
                found[sink.access.memory] = max(found[sink.access.memory], self.of[sink])
            if found == homes:
                return True
            homes = found
        return False

    def _number(self, homes: dict[Any, int]) -> None:
        self.of: dict[Node, int] = {}
        for node in self.nodes:
            given = [self.of[each] for each in self._inputs(node) if each in self.of]
            if node.given_access is not None and node.access.memory in homes:
                given.append(homes[node.access.memory])
            if node in self.steps:
                self.of[node] = max(given, default=0) + 2
            elif given and node.detail != "dot":
                self.of[node] = max(given)

    def _inputs(self, node: Node) -> Sequence[Node]:
        return [side.node for side in self.steps[node].sides] if node in self.steps else node.inputs

    def _find_users(self) -> None:
        """`waiting` has the values that stay in UB between stages, each with the last to use it."""
        users: dict[Node, list[int]] = defaultdict(list)
        self.waiting: dict[Node, int] = {}
        for node in reversed(self.nodes):
            if node not in self.of:
                continue
            held = [each for each in node.inputs if each in self.of]
            if node.kind is graph.MAP and held and all(each.axes < node.axes for each in held):
                # It is smaller before it is broadcast.
                is_movable = node not in self.steps
                self.of[node] = min(users[node]) // 2 * 2 if is_movable else self.of[node]
            if max(users[node], default=0) > self.of[node]:
                self.waiting[node] = max(users[node])
            if node not in self.steps:
                for each in node.inputs:
                    users[each].append(self.of[node])
                continue
            for side in self.steps[node].sides:
                is_in_parts = side.route is Route.IN_PARTS
                users[side.node].append(self.of[node] - 2 + is_in_parts)
                if is_in_parts and side.node not in self.of and _needs_all_of_itself(side.node):
                    self.of[side.node] = 0

    def _lags(self) -> list[int]:
        lags = [0]
        for stage in range(1, self.last + 1):
            is_fed = any(s.route is Route.AHEAD for step in self.at(stage) for s in step.sides)
            is_fed |= any(self.of[node] < stage == last for node, last in self.waiting.items())
            more = _LAG_TO_CUBE * is_fed if stage % 2 else _LAG_TO_VECTOR
            lags.append(lags[-1] + more * self.is_skewed)
        return lags

    def at(self, stage: int) -> list[Step]:
        """The products of a stage of the cube core."""
        return [step for node, step in self.steps.items() if self.of[node] == stage + 1]

    def sides(self, route: Route, stage: int | None = None) -> list[tuple[Step, Side]]:
        steps = self.steps.values() if stage is None else self.at(stage)
        return [(step, side) for step in steps for side in step.sides if side.route is route]

    def slots(self, first: int, last: int) -> int:
        """For what passes from one stage to another."""
        return self.lags[last] - self.lags[first] + 1


def _needs_all_of_itself(operand: Node) -> bool:
    """Whether a part of it would be wrong if it were worked out alone."""
    return any(not operand.axes.isdisjoint(node.over) for node in ancestry([operand]))
