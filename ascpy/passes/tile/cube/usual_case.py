"""Gives the vector cores a second, leaner version of a stage for the steps that are usual.

In those, a tile has its full size, and a mask of positions hides none of it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

from ascpy.analysis.polynomials import Polynomial
from ascpy.language.scalar import Scalar, convert
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.graph import MAP, PLACES, SPLAT, Access, Node, ancestry
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import branch, maximum, minimum, named

# Each comparison as `sign * (left - right) + margin <= 0`.
_ORDERS = {"le": (1, 0), "lt": (1, 1), "ge": (-1, 0), "gt": (-1, 1)}
# Positions within a tile, times their strides, stay far below this.
_FAR = 2**30
_MAX_STRIDE = 2**8


class _Line(NamedTuple):
    """`start + sum(stride * position)`"""

    start: Any
    strides: Mapping[str, int]

    def scaled(self, by: int) -> "_Line":
        return _Line(self.start * by, {axis: n * by for axis, n in self.strides.items()})

    def plus(self, other: "_Line") -> "_Line":
        axes = {**self.strides, **other.strides}
        strides = {a: self.strides.get(a, 0) + other.strides.get(a, 0) for a in axes}
        return _Line(self.start + other.start, strides)


class UsualCase:
    """`spans` has the size of each axis that is cut, and `full` the usual size of some."""

    def __init__(self, kernel: Kernel, spans: Mapping[str, Span], full: Mapping[str, int]) -> None:
        self._numbers, self._spans, self._full = kernel.numbers, spans, full
        self._lines: dict[Node, _Line] = {}

    def write(self, sinks: Sequence[Node], write: Callable[[Any, Any], None]) -> None:
        """`write` takes sinks and spans."""
        used, nodes = graph.axes_in(ancestry(sinks)), ancestry(sinks)
        full = {axis: size for axis, size in self._full.items() if axis in used}
        tests = [self._spans[axis].size == size for axis, size in full.items()]
        narrow = {n: self._narrowed(n) for n in nodes if self._excess(n) is not None}
        kept: dict[Node, int] = {}
        for node in (node for node in nodes if node.kind is MAP and node.detail == "select"):
            side = int(node.inputs[0].kind is SPLAT)
            test = self._is_always(node.inputs[2], not side)
            if test is not False and node.inputs[side].axes == node.axes:
                kept[node] = side
                tests.append(test)
        plain: dict[Node, Node] = {}
        for node in nodes:
            inputs = tuple(plain[each] for each in node.inputs)
            own = inputs[kept[node]] if node in kept else node.changed(inputs=inputs)
            plain[node] = narrow.get(node, own)
        sizes = {axis: self._spans[axis]._replace(size=size) for axis, size in full.items()}
        branch(
            named(reduce(and_, tests, True), "is_usual"),
            lambda: write([plain[sink] for sink in sinks], {**self._spans, **sizes}),
            lambda: write(graph.rewritten(sinks, lambda node: node, narrow), self._spans),
        )

    def _line(self, node: Node) -> _Line | None:
        """Only of positions and 64-bit arithmetic on them, which does not wrap."""
        if node.kind is PLACES:
            strides: Any = {axis: step.constant for axis, step in node.access.strides.items()}
            is_known = None not in strides.values() and strides.keys() <= self._spans.keys()
            return _Line(self._numbers.scalar(node.access.offset), strides) if is_known else None
        if node.kind is SPLAT and node.dtype in ("int32", "int64"):
            return _Line(convert(Scalar.of(node.detail), "int64"), {})
        kinds = [each.kind for each in node.inputs]
        is_arange = node.detail == "add" and kinds == [PLACES, SPLAT]
        if node.kind is not MAP or not (node.dtype == "int64" or is_arange):
            return None
        parts: list[Any] = [*map(self._line, node.inputs)] if node.detail in _LINEAR else [None]
        return None if None in parts else _LINEAR[node.detail](*parts)

    def _excess(self, node: Node) -> _Line | None:
        """Of a comparison of positions: it holds where this is at most 0."""
        if node not in self._lines and node.kind is MAP and node.detail in _ORDERS and node.axes:
            (sign, margin), (left, right) = _ORDERS[node.detail], map(self._line, node.inputs)
            if left is not None and right is not None:
                found = left.plus(right.scaled(-1)).scaled(sign).plus(_Line(margin, {}))
                if all(0 < abs(n) <= _MAX_STRIDE for n in found.strides.values()):
                    self._lines[node] = found._replace(start=named(found.start, "excess"))
        return self._lines.get(node)

    def _is_always(self, mask: Node, truth: bool) -> Any:
        """A test for whether the mask is `truth` throughout the tile; False if there is none."""
        if (line := self._excess(mask)) is not None:
            steps = [(axis, n) for axis, n in line.strides.items() if (n > 0) == truth]
            end = sum((n * (self._spans[axis].size - 1) for axis, n in steps), line.start)
            return end <= 0 if truth else end > 0
        if mask.kind is MAP and mask.detail == "bitwise_not":
            return self._is_always(mask.inputs[0], not truth)
        if mask.kind is not MAP or mask.detail not in ("bitwise_and", "bitwise_or"):
            return False
        first, second = (self._is_always(each, truth) for each in mask.inputs)
        if (mask.detail == "bitwise_and") == truth:
            return False if first is False or second is False else first & second
        return second if first is False else first if second is False else first | second

    def _narrowed(self, mask: Node) -> Node:
        """The same comparison in 32 bits, counted from the tile's corner."""
        start, strides = self._lines[mask]
        limit = self._numbers.of(named(minimum(maximum(-start, -_FAR), _FAR), "limit"))
        sides = []
        for offset, sign in ((ZERO, 1), (limit, -1)):
            own: dict[str, Polynomial] = {
                a: ONE * abs(n) for a, n in strides.items() if n * sign > 0
            }
            access = Access(None, offset, own)
            sides.append(Node(PLACES, "int32", given_access=access, location=mask.location))
        return mask.changed(detail="le", inputs=tuple(sides))


_LINEAR: dict[str, Callable[..., _Line]] = {
    "cast": lambda line: line,
    "neg": lambda line: line.scaled(-1),
    "add": _Line.plus,
    "sub": lambda left, right: left.plus(right.scaled(-1)),
}
