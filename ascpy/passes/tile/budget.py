"""How much UB a tile loop may take, and how much its slots would."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from ascpy.analysis.allocations import (
    AUTOMATIC,
    GIVING_BUFFERS,
    PLACES,
    STACKS,
    is_in_ub,
    pipe_bytes,
    pipe_calls,
    placed_range,
    stated_span,
)
from ascpy.analysis.control_flow import Program
from ascpy.analysis.intervals import Interval
from ascpy.analysis.value_ranges import Ranges
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.tile.loops import SizeOp
from ascpy.passes.tile.layouts import Slot
from ascpy.passes.tile.sweeps import Item, Pass, slots_in

# What is left to tiles at least, and beside buffers whose size only a run can tell.
_LEAST_BYTES = 8 * 1024
_UNKNOWN_BYTES = 192 * 1024
# Where a LocalTensorAuto is as long as a tile, no tile is longer than this.
_AUTHORS_TILE = 2048


class Budget(NamedTuple):
    bytes: int
    longest_tile: int | None = None

    @classmethod
    def of(cls, program: Program) -> "Budget":
        """What the author's own buffers leave, if all are in use at once."""
        kernel: Any = program.function
        short, long = (_taken(program, tile) for tile in (1, _AUTHORS_TILE))
        given = target.UB_BYTES if kernel.ub_bytes is None else kernel.ub_bytes.data
        return cls(given, _AUTHORS_TILE if long > short else None).less(long)

    def at(self, program: Program, op: AscOp) -> "Budget":
        """Less the tensors that last for only a part of the kernel, around `op`."""
        tensors: list[Any] = [mark.inputs[0].owner for mark in program.calls(intrinsics.GIVEN_UP)]
        taken = 0
        for tensor in filter(is_in_ub, tensors):
            first, last = stated_span(program, tensor) or (0, 0)
            size = byte_size(dtype_of(tensor.results[0]), tensor.const("size")) + target.BLOCK_BYTES
            taken += size * (first < program.position[op] < last)
        return self.less(taken)

    def less(self, taken: int) -> "Budget":
        return self._replace(bytes=max(self.bytes - taken, min(self.bytes, _LEAST_BYTES)))


def _taken(program: Program, tile: int) -> int:
    tensors, placed = ([*filter(is_in_ub, program.calls(how))] for how in (AUTOMATIC, PLACES))
    tensors = [op for op in tensors if stated_span(program, op) is None]
    has_buffers = bool(pipe_calls(program, *GIVING_BUFFERS))
    if not (tensors or placed or has_buffers):
        return _UNKNOWN_BYTES if program.calls(STACKS) else 0
    given: dict[Any, Interval] = {op.result: (1, tile) for op in program.ops if type(op) is SizeOp}
    for op in program.calls(intrinsics.LARGEST_TILE):
        given[op.results[0]] = op.const("multiple"), op.const("multiple")
    ranges = Ranges(program, given)
    parts = [(pipe_bytes(ranges) if has_buffers else 0, 1)]
    parts += [(high - low, 1) for low, high in {placed_range(op, ranges) for op in placed}]
    for op in tensors:
        size = byte_size(dtype_of(op.results[0]), ranges(op.arg("size"))[1])
        parts.append((size + target.BLOCK_BYTES, 1 + bool(program.loops[op])))
    return sum(size * n if size <= target.UB_BYTES else _UNKNOWN_BYTES for size, n in parts)


def live_sets(items: Sequence[Item], outer: Collection[Slot] = ()) -> list[set[Slot]]:
    """The slots that hold something at each item. Those of `outer` do throughout."""
    used = [set(slots_in(item)) for item in items]
    first = {slot: at for at, own in reversed(list(enumerate(used))) for slot in own}
    last = {slot: at for at, own in enumerate(used) for slot in own}
    found, live = [set(outer)], set[Slot]()
    for at, item in enumerate(items):
        live |= used[at]
        if isinstance(item, Pass):
            around = {slot for slot in live if first[slot] < at or last[slot] > at}
            found += live_sets(item.items, {*outer, *around})
        else:
            found.append({*outer, *live})
        live -= {slot for slot in used[at] if last[slot] == at}
    return found


def bytes_needed(
    sets: Sequence[set[Slot]], copied: Collection[Slot], size: Callable[[Slot], int], buffers: float
) -> float:
    """Each of the `copied` keeps so many `buffers` throughout; with 0 it shares its bytes."""
    own = set(copied) if buffers else set()
    peak = max((sum(map(size, live - own)) for live in sets), default=0)
    # Sharing leaves gaps.
    return peak + buffers * sum(map(size, own)) if buffers else 1.25 * peak
