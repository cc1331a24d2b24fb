"""The UB that a kernel takes by hand: its TPipe's buffers, and tensors at given addresses."""

from collections.abc import Callable

from xdsl.ir import Block

from ascpy.analysis.buffers import round_to_block
from ascpy.analysis.control_flow import Program
from ascpy.analysis.intervals import Interval
from ascpy.analysis.pipe_objects import FROM_PIPE
from ascpy.analysis.value_ranges import Ranges
from ascpy.dialects import target
from ascpy.dialects.asc.base import ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import IfOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.memory.packing import Range

_POINTING = ("asc.alloc_tensor_in_place", "asc.deque_in_place")


def buffer_count(init: IntrinsicOp, ranges: Ranges) -> Interval:
    return ranges(init.arg("num")) if init.FORM.level == "queue" else (1, 1)


def most_bytes(init: IntrinsicOp, ranges: Ranges) -> int:
    return buffer_count(init, ranges)[1] * round_to_block(ranges(init.arg("len"))[1])


def _most(block: Block, taken: Callable[[IntrinsicOp], int]) -> int:
    """Of the two branches of an `if`, only the one that takes more counts."""
    most = total = 0
    for op in ops_in(block):
        if isinstance(op, IntrinsicOp) and op.name in FROM_PIPE:
            total += taken(op)
        elif op.name == "asc.pipe_reset":
            total = 0
        elif op.regions:
            inner = [_most(region.block, taken) for region in op.regions]
            total += max(inner) if type(op) is IfOp else inner[0]
        most = max(most, total)
    return most


def pipe_bytes(block: Block, ranges: Ranges, side: int) -> int:
    """What the TPipe hands out if each size is at its lower bound (0) or its upper (1)."""

    def taken(op: IntrinsicOp) -> int:
        count, size = buffer_count(op, ranges)[side], ranges(op.arg("len"))[side]
        return max(count, 1) * round_to_block(max(size, 1))

    return _most(block, taken)


def placed_range(tensor: IntrinsicOp, ranges: Ranges) -> Range:
    """The whole blocks that an `asc.local_tensor` may touch."""
    low, high = ranges(tensor.arg("addr"))
    size = byte_size(dtype_of(tensor.results[0]), ranges(tensor.arg("tile_size"))[1])
    return low - low % target.BLOCK_BYTES, round_to_block(high + size)


def placed_tensors(program: Program) -> list[IntrinsicOp]:
    """Without those that are only names, for a queue to point at its buffers."""
    return [
        op
        for op in program.calls("local_tensor")
        if op.const("tile_size") != 0
        and not any(use.operation.name in _POINTING for use in op.results[0].uses)
    ]


def queue_mutexes(ranges: Ranges) -> int:
    """At most how many mutex ids the TPipe gives to queues and pools between two resets."""

    def taken(op: IntrinsicOp) -> int:
        if op.INTRINSIC.name == "init_buf_pool":
            return int(op.inputs[1].type.data[-1])  # type: ignore[attr-defined]
        return buffer_count(op, ranges)[1] if op.FORM.level == "queue" else 0

    return _most(ranges.program.function.regions[0].block, taken)
