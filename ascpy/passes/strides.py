"""The strides of a masked call's operands."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascpy.dialects.asc.calls import IntrinsicOp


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
    record = record_of(op, "repeat_params") if "repeat_params" in op.FORM.positions else None
    if record is None:
        return None
    return record.arg(f"{tensor}_blk_stride"), record.arg(f"{tensor}_rep_stride")
