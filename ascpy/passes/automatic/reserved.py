"""The UB that a kernel takes by hand: its TPipe's buffers, and tensors at given addresses."""

from xdsl.ir import Block, SSAValue

from ascpy.dialects import target
from ascpy.dialects.asc.base import ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import HelperOp, IfOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.automatic.intervals import Interval, Intervals
from ascpy.passes.automatic.packing import Range
from ascpy.passes.buffers import round_to_block


def buffer_count(init: IntrinsicOp, intervals: Intervals) -> Interval:
    return intervals(init.arg("num")) if init.FORM.level == "queue" else (1, 1)


def most_bytes(init: IntrinsicOp, intervals: Intervals) -> int:
    return buffer_count(init, intervals)[1] * round_to_block(intervals(init.arg("len"))[1])


def most_pipe_bytes(block: Block, intervals: Intervals) -> int:
    """Of the two branches of an `if`, only the one that takes more counts."""
    total = 0
    for op in ops_in(block):
        if isinstance(op, IntrinsicOp) and op.INTRINSIC.name == "init_buffer":
            total += most_bytes(op, intervals)
        elif op.regions:
            inner = [most_pipe_bytes(region.block, intervals) for region in op.regions]
            total += max(inner) if type(op) is IfOp else inner[0]
    return total


def placed_range(tensor: IntrinsicOp, intervals: Intervals) -> Range:
    """The whole blocks that an `asc.local_tensor` may touch."""
    low, high = intervals(tensor.arg("addr"))
    size = byte_size(dtype_of(tensor.results[0]), intervals(tensor.arg("tile_size"))[1])
    return low - low % target.BLOCK_BYTES, round_to_block(high + size)


def pipe_layout(intervals: Intervals) -> dict[SSAValue, Range]:
    """Where each queue and TBuf lies, as far as that is the same in every run."""
    program, layout, top = intervals.program, {}, 0
    for init in program.calls("init_buffer"):
        parent = init.parent_op()
        while type(parent) is HelperOp:
            parent = parent.parent_op()
        sizes = [intervals.constant(value) for value in init.inputs[2:]]
        if parent is not program.function or None in sizes:
            break
        layout[init.inputs[1]] = top, (top := top + most_bytes(init, intervals))
    return layout
