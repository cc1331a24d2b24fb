"""The strides of a masked call's operands."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascpy.analysis.mask_state import Span
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.target import BLOCK_BYTES


def record_of(op: IntrinsicOp, name: str) -> IntrinsicOp | None:
    """The constructor of a parameter struct, unless the struct was chosen at run time."""
    owner = op.arg(name).owner
    return owner if isinstance(owner, IntrinsicOp) else None


def items_of(op: IntrinsicOp, name: str) -> Sequence[SSAValue]:
    """The initial items of an array that was made for the call."""
    return getattr(op.arg(name).owner, "inputs", ())


def strides_of(op: IntrinsicOp, tensor: str) -> tuple[SSAValue, SSAValue] | None:
    """The block stride and the repeat stride of one operand."""
    if "dst_block_stride" in op.FORM.positions:
        return op.arg("dst_block_stride"), op.arg("dst_repeat_stride")
    holder = record_of(op, "repeat_params") if "repeat_params" in op.FORM.positions else op
    if holder is None:
        return None
    # UnaryRepeatParams calls its source src, whatever the call does.
    for name in (tensor, tensor.removesuffix("0")):
        if f"{name}_blk_stride" in holder.FORM.positions:
            return holder.arg(f"{name}_blk_stride"), holder.arg(f"{name}_rep_stride")
    return None


def rows_end(rows: int, row_stride: int, block_stride: int, row_bytes: int) -> int:
    """The byte at which the last row ends. Strides are start to start, in blocks."""
    last_block, last_byte = divmod(row_bytes - 1, BLOCK_BYTES)
    return ((rows - 1) * row_stride + last_block * block_stride) * BLOCK_BYTES + last_byte + 1


def bytes_reached(op: IntrinsicOp, tensor: str, span: Span, lanes: int) -> int | None:
    """How far a span reaches into an operand that has `lanes` elements in a repeat."""
    dtype = dtype_of(op.arg(tensor))
    if "count" in op.FORM.positions:
        return byte_size(dtype, (span.repeats - 1) * lanes + span.lanes)
    if strides := strides_of(op, tensor):
        block, repeat = map(constant_of, strides)
    else:
        block, repeat = 1, op.optional_const(f"{tensor}_rep_stride")
    if block is None or repeat is None:
        return None
    last = rows_end(span.repeats, repeat, block, byte_size(dtype, span.lanes))
    if not span.is_counted or span.repeats == 1:
        return last
    # A whole repeat may end beyond the short one after it.
    return max(last, rows_end(span.repeats - 1, repeat, block, byte_size(dtype, lanes)))
