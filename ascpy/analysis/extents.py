"""How many bytes of a LocalTensor a call reaches, where its arguments are constants."""

from ascpy.analysis.mask_state import lanes_of, span_of
from ascpy.analysis.strides import bytes_reached
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.target import UB_BYTES
from ascpy.passes.rules import rules_of


def extent(op: IntrinsicOp, tensor: str, counts: bool = False) -> int | None:
    """`counts` says that a masked call runs in counter mode."""
    if own_extent := rules_of(op.INTRINSIC.name).extent:
        return own_extent(op, tensor, counts)
    if not op.FORM.elementwise:
        return None
    if "count" in op.FORM.positions:
        return counted_bytes(op, tensor)
    span = span_of(op, counts)
    return bytes_reached(op, tensor, span, lanes_of(op)) if span else None


def counted_bytes(op: IntrinsicOp, tensor: str) -> int | None:
    """Those of the first `count` elements."""
    count = op.optional_const("count")
    return None if count is None else byte_size(dtype_of(op.arg(tensor)), count)


def check_reach(op: IntrinsicOp, tensor: str, needed: int | None, room: int | None) -> None:
    """`room` is what lies ahead in the tensor's buffer, if that is known."""
    if needed and needed > (UB_BYTES if room is None else room):
        has = (
            f"UB has {UB_BYTES:,}"
            if room is None
            else f"its buffer has {max(room, 0):,} from there"
        )
        raise CompileError(
            f"{tensor} of {op.INTRINSIC.title} reaches {needed:,} bytes, but {has}",
            "touch fewer elements, or make the buffer larger; init_buffer counts bytes"
            + ", and strides 32-byte blocks" * ("mask" in op.FORM.positions),
            op.location,
        )
