"""Rewrites sweeps so that they fill their registers.

A sweep that only moves narrow elements takes more than 64 at a time. One over short rows, which lie
end to end, takes several rows at a time. Its registers are then cut into groups of whole rows. The
registers at one place in every group, a strip, share the indices that gather a broadcast operand.
"""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from itertools import pairwise
from math import prod
from typing import Any

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects import target
from ascpy.dialects.dtypes import byte_size
from ascpy.language import reg
from ascpy.language.scalar import ceildiv, convert
from ascpy.passes.tile import graph
from ascpy.passes.tile.graph import (
    FOLD,
    PLACES,
    PREFIX,
    READ,
    SPLAT,
    WRITE,
    Access,
    Node,
    ancestry,
    mapped,
)
from ascpy.passes.tile.instructions import Active, is_wide
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.nests import Nest, Sweep
from ascpy.passes.tile.numbers import ONE, ZERO, Numbers, is_multiple
from ascpy.passes.tile.registers import is_aligned
from ascpy.passes.tile.writing import maximum, minimum, named, within

# A group has about this many registers or more, since its last may be part empty.
_GROUP_REGISTERS = 8
# Of an unrolled row: its instructions, and the registers that it keeps for the next row.
_MAX_UNROLLED, _MAX_KEPT = 64, 8
# Axes that this adds. The space keeps each from being any Python name.
STRIP, _HALF = "strip ", "half "


def _moved_bytes(nodes: Sequence[Node]) -> int:
    """Those of an element if all are alike and none is computed, and else those of a lane."""
    sizes = {byte_size(node.dtype, 1) for node in nodes}
    is_move = all(node.kind in (READ, WRITE, SPLAT) and node.dtype != "bool" for node in nodes)
    return min(*sizes, 4) if is_move and len(sizes) == 1 else 4


def _in_halves(node: Node) -> Node:
    """A 64-bit element that is only moved is a row of two words."""
    strides = {axis: stride * 2 for axis, stride in node.access.strides.items()}
    halves = node.access.changed(offset=node.access.offset * 2, strides=strides | {_HALF: ONE})
    return node.changed(dtype="uint32", given_access=halves)


def filled(sweep: Sweep, joined: Sequence[str], numbers: Numbers) -> Sweep:
    """The `joined` axes go along the registers together. Numbers go where the writer is."""
    nodes = ancestry(sweep.sinks)
    if joined and any(is_wide(node.dtype) for node in nodes):
        halves = graph.rewritten(sweep.sinks, _in_halves)
        sweep = sweep._replace(sinks=halves, sizes={**sweep.sizes, _HALF: ONE * 2})
        return _Joiner(sweep, (*joined, _HALF), numbers, LANES).joined()
    if joined:
        # A gather has no lanes narrower than 16 bits.
        lanes = target.VECTOR_BYTES // max(_moved_bytes(nodes), 2)
        return _Joiner(sweep, joined, numbers, lanes).joined()
    along = [node for node in nodes if node.given_access and sweep.lane in node.axes]
    if along and all(is_aligned(node, sweep.lane) for node in along):
        sweep = sweep._replace(lanes=target.VECTOR_BYTES // _moved_bytes(nodes))
    return _unrolled(sweep, nodes)


def _unrolled(sweep: Sweep, nodes: Sequence[Node]) -> Sweep:
    """Rows of a few whole registers need no loop, and are reduced across lanes only once."""
    lane = sweep.lane or ""
    count, rest = divmod(sweep.sizes.get(lane, ZERO).constant or 0, LANES)
    along = [node for node in nodes if lane in node.axes]
    # These stay in registers from row to row.
    kept = [node for node in along if node.axes == {lane} or node.kind is FOLD]
    is_small = count * len(along) <= _MAX_UNROLLED and count * len(kept) <= _MAX_KEPT
    is_plain = not any(
        is_wide(node.dtype) or node.kind is PREFIX or (node.given_access and node.pickers)
        for node in nodes
    )
    if rest or not 1 < count <= 4 or len(sweep.sizes) < 2 or sweep.lanes != LANES:
        return sweep
    if not (is_small and is_plain):
        return sweep
    parts: dict[Node, list[Node]] = {}
    for node in nodes:
        own = []
        for at in range(count if lane in node.axes else 1):
            inputs = tuple(parts[each][at * (lane in each.axes)] for each in node.inputs)
            access = node.given_access
            if access is not None and lane in access.strides:
                access = access.changed(offset=access.offset + access.strides[lane] * (at * LANES))
            if lane in node.over:
                every = (parts[node.inputs[0]] * count)[:count]
                inputs = (reduce(partial(mapped, node.detail, node.dtype), every),)
            own.append(node.changed(inputs=inputs, given_access=access))
        parts[node] = own
    sinks = [part for sink in sweep.sinks for part in parts[sink]]
    return sweep._replace(sinks=sinks, sizes={**sweep.sizes, lane: ONE * LANES})


class _Joiner:
    """The first joined axis goes on to count the groups, and the last the lanes of a strip."""

    def __init__(self, sweep: Sweep, joined: Sequence[str], numbers: Numbers, lanes: int) -> None:
        self._sweep, self._joined, self._numbers, self._lanes = sweep, joined, numbers, lanes
        sizes = [sweep.sizes[axis] for axis in joined]
        # The elements that one position of each axis stands for.
        self._runs = [prod(sizes[at + 1 :], start=ONE) for at in range(len(sizes))]
        self._divisors = [
            named(within(maximum(numbers.natural(run), 1), 1, 2**18), f"{axis}_run")
            for axis, run in zip(joined[:-1], self._runs, strict=False)
        ]
        self._total = sizes[0] * self._runs[0]
        placed = [node for node in ancestry(sweep.sinks) if node.given_access]
        unit = target.BLOCK_BYTES // min(byte_size(node.dtype, 1) for node in placed)
        units = (_GROUP_REGISTERS * lanes // unit - 1) // self._divisors[0] + 1
        self._rows = numbers.of(named(minimum(units, lanes // unit), "group_units")) * unit
        self._made: dict[Any, Node] = {}
        self._location = sweep.sinks[0].location

    def joined(self) -> Sweep:
        sweep = self._sweep
        sizes = {axis: size for axis, size in sweep.sizes.items() if axis not in self._joined}
        sizes |= {STRIP: self._rows * self._runs[0], self._joined[0]: self._total}
        sinks = graph.rewritten(sweep.sinks, self._placed)
        return Sweep(sinks, sizes, self._joined[-1], True, self._lanes, self._joined[0])

    def _placed(self, node: Node) -> Node:
        if node.given_access is None or node.access.strides.keys().isdisjoint(self._joined):
            return node
        access, group, lane = node.access, self._joined[0], self._joined[-1]
        own = [access.strides.get(axis, ZERO) for axis in self._joined]
        strides = {axis: step for axis, step in access.strides.items() if axis not in self._joined}
        strides |= {group: own[0] * self._rows} if group in access.strides else {}
        flat = access.changed(strides=strides | {STRIP: ONE * self._lanes, lane: ONE})
        is_run = [step.key for step in own] == [run.key for run in self._runs]
        if is_run and is_aligned(found := node.changed(given_access=flat), lane):
            return found
        size = byte_size(node.dtype, 1)
        uneven = {a: s for a, s in strides.items() if not is_multiple(s * size, target.BLOCK_BYTES)}
        index = self._index(own, access.offset, uneven)
        if self._lanes > LANES:
            odd = self._index(own, access.offset, uneven, first=1)
            odd = self._map("shift_left", odd, self._splat(16, "int16"))
            index = self._map("bitwise_or", index, odd)
        even = {axis: step for axis, step in strides.items() if axis not in uneven}
        start = access.changed(offset=ZERO, strides=even)
        return node.changed(inputs=(*node.inputs, index), given_access=start)

    def _index(
        self, strides: Sequence[Polynomial], offset: Polynomial, others: Any, first: int = 0
    ) -> Node:
        """Of the element at each place in the group, or with wide lanes at every second."""
        terms = []
        if strides[-1].terms or offset.terms or others:
            terms.append(self._places(strides[-1], offset + strides[-1] * first, others))
        for at, (stride, inner) in enumerate(pairwise(strides)):
            # What the index gains, beyond the inner axis's stride, where that axis starts anew.
            if (jump := stride - inner * self._sweep.sizes[self._joined[at + 1]]).terms:
                term = self._quotient(at, first)
                factor = partial(self._splat, self._numbers.scalar(jump), "int32", jump.key)
                terms.append(term if jump.constant == 1 else self._map("mul", term, factor()))
        return reduce(partial(self._map, "add"), terms or [self._places(ZERO, ZERO, {})])

    def _quotient(self, at: int, first: int) -> Node:
        """`place // run` is the high half of `(place + 1) * ((2^32 - 1) // run)`."""
        places = self._map("reinterpret", self._places(ONE, ONE + first, {}), dtype="uint32")
        inverse = self._splat((2**32 - 1) // self._divisors[at], "uint32", at, "inverse")
        return self._map("reinterpret", self._map("mul_high", places, inverse), dtype="int32")

    def _places(self, step: Polynomial, offset: Polynomial, others: Any) -> Node:
        own = {STRIP: step * self._lanes, self._joined[-1]: step * (self._lanes // LANES)}
        access = Access(None, offset, own | others)
        made = Node(PLACES, "int32", given_access=access, location=self._location)
        return self._made.setdefault(access.key, made)

    def _splat(self, number: Any, dtype: str, key: Any = None, name: str = "jump") -> Node:
        if (key, dtype) not in self._made:
            value = named(convert(number, dtype, wrap=True), name).ssa
            self._made[key, dtype] = Node(SPLAT, dtype, detail=value, location=self._location)
        return self._made[key, dtype]

    def _map(self, function: str, *inputs: Node, dtype: str = "") -> Node:
        made = mapped(function, dtype or inputs[0].dtype, *inputs)
        made.name = "indices" if function != "mul_high" else "quotient"
        return self._made.setdefault((function, made.dtype, *inputs), made)


class JoinedNest(Nest):
    """The size of its `group` is that of the whole tile, and the size of `STRIP` one group's."""

    def _open_outer(self, stack: ExitStack, over: Collection[str]) -> None:
        """The strips are outermost, so that each one's indices are worked out once."""
        sizes, lanes, group = self.sweep.sizes, self.sweep.lanes, str(self.sweep.group)
        total, each = self._number(sizes[group]), within(self._number(sizes[STRIP]), 1, 2**22)
        longest = named(minimum(total, each), "longest")
        strip = self._loop(stack, "strip", within(ceildiv(longest, lanes), 0, 2**16 - 1))
        self.depths |= {STRIP: (depth := len(self.blocks) - 1), str(self.lane): depth}
        self.positions |= {STRIP: strip, str(self.lane): 0}
        start = named(strip * lanes, "strip_start")
        self._in_strip = self._first_lanes(depth, within(longest - start, 1, 2**22), "strip_mask")
        groups = within(ceildiv(within(total - start, 1, 2**22), each), 1, 2**16 - 1)
        groups = groups if isinstance(groups, int) else named(convert(groups, "uint16"), "groups")
        self._open(stack, [axis for axis in sizes if axis not in (STRIP, group)], 1)
        self.positions[group] = at = self._loop(stack, "group", groups)
        self.depths[group] = len(self.blocks) - 1
        # Taking the lesser of two counts would put a branch in a hardware loop.
        left = within(total - start - at * each, 1, 2**22)
        mask = (active := self._first_lanes(self.depths[group], left, "mask")).mask
        reg.bitwise_and(mask, mask, self._in_strip.mask, self._in_strip.mask)
        self.active = active

    def _active(self, node: Node) -> Active:
        is_hoisted = STRIP in node.axes and self.sweep.group not in node.axes
        return self._in_strip if is_hoisted else super()._active(node)
