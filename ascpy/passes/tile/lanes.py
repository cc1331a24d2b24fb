"""Chooses the axis of a sweep that lies along the registers, by a rough count of its cycles."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import prod

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.tile import graph
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.layouts import LANES, Layout, slot_of
from ascpy.passes.tile.sweeps import Sweep

# A gather reaches one word in each of UB's sub-banks at a time.
_SUB_BANKS, _WORD_BYTES = 32, 8
# What a row costs beside its registers: the start of a loop, and a reduction across lanes.
_LOOP_START, _REDUCTION, _SCAN = 4, 2, 16


@lru_cache(maxsize=1024)
def _gather_cycles(stride_bytes: int) -> int:
    words = {lane * stride_bytes // _WORD_BYTES for lane in range(LANES)}
    return 1 + 2 * max(Counter(word % _SUB_BANKS for word in words).values())


def _crossed(layout: Layout, lane: str) -> Layout:
    """As it would be if a register took one element of each row."""
    is_crossed = layout.padded and lane in layout.order[: -1 - layout.packed]
    return layout._replace(is_odd=True) if is_crossed and layout.unit > 1 else layout


def _joinable(sweep: Sweep, nodes: Sequence[Node]) -> tuple[str, ...]:
    """The inner axes of what it writes, if no padding parts them and each element stands alone."""
    is_move = all(node.kind in (graph.READ, graph.WRITE) for node in nodes)
    is_move &= len({node.dtype for node in nodes}) == 1
    for node in nodes:
        slot, is_wide = slot_of(node), byte_size(node.dtype, 1) == 8
        is_plain = slot is not None and not slot.backwards and node.detail is None
        if node.over or (is_wide and not is_move) or (node.given_access and not is_plain):
            return ()
    written = {slot.layout for slot in filter(None, map(slot_of, sweep.sinks))}
    found = {layout.order[-1 - layout.packed :] for layout in written}
    is_packed = all(layout.packed and layout.spread == 1 for layout in written)
    return found.pop() if is_packed and len(found) == 1 else ()


def choose_lane(
    sweep: Sweep,
    order: Sequence[str],
    blocks: Mapping[str, int],
    example: Callable[[Polynomial], int | None],
) -> None:
    nodes = ancestry(sweep.sinks)
    if joined := _joinable(sweep, nodes):
        sweep.lane, sweep.joined = joined[-1], joined
        return
    accesses = [node for node in nodes if node.given_access and node.access.memory]

    def stride(node: Node, lane: str) -> int:
        if (slot := slot_of(node)) is None:
            return example(node.access.strides[lane]) or LANES + 8
        layout = _crossed(slot.layout, lane)
        inner = layout.order[layout.order.index(lane) + 1 :]
        return prod(layout.room(axis, blocks[axis]) for axis in inner) if inner else layout.spread

    def cycles(lane: str) -> float:
        moves = [
            1
            if (step := stride(node, lane)) == 1
            else _gather_cycles(step * byte_size(node.dtype, 1))
            for node in accesses
            if lane in node.axes
        ]
        each = sum(moves) + sum(node.kind is graph.MAP for node in nodes) / 2
        along = [node.kind for node in nodes if lane in node.over]
        each += _SCAN * along.count(graph.PREFIX)
        rows = prod(blocks[axis] for axis in sweep.domain if axis != lane)
        start = _LOOP_START * (blocks[lane] > LANES) + _REDUCTION * along.count(graph.FOLD)
        return rows * (start + each * -(-blocks[lane] // LANES))

    axes = [axis for axis in reversed(order) if axis in sweep.domain]
    axes = [node.access.blocked for node in accesses if node.access.blocked] or axes
    sweep.lane = lane = min(axes, key=cycles, default=None)
    for slot in filter(None, map(slot_of, accesses)):
        slot.layout = slot.layout if lane is None else _crossed(slot.layout, lane)
