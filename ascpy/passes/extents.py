"""How many bytes of a LocalTensor a call reaches, where its arguments are constants."""

from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.vector import BITWISE, CONTINUOUS
from ascpy.passes.mask_state import lanes_of, span_of
from ascpy.passes.rules import rules_of
from ascpy.passes.strides import bytes_reached


def extent(op: IntrinsicOp, tensor: str, counts: bool = False) -> int | None:
    """`counts` says that a masked call runs in counter mode."""
    name, params, dtype = op.INTRINSIC.name, op.FORM.positions, dtype_of(op.arg(tensor))
    if own_extent := rules_of(name).extent:
        return own_extent(op, tensor, counts)
    if not op.FORM.elementwise and INTRINSICS.family_of(name) != "memory":
        return None
    if op.FORM.level in (CONTINUOUS, BITWISE):
        span = span_of(op, counts)
        return bytes_reached(op, tensor, span, lanes_of(op)) if span else None
    if "count" in params or "index" in params:
        count = op.const("count") if "count" in params else op.const("index")
        return None if count is None else byte_size(dtype, count + ("index" in params))
    return None
