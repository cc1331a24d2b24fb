"""How many bytes of a LocalTensor a call reaches, where its arguments are constants."""

from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.vector import BITWISE, CONTINUOUS
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.mask_state import constant_bits, constant_count, lanes_of, uses_mask_state
from ascpy.passes.rules import rules_of
from ascpy.passes.strides import strides_of


def extent(op: IntrinsicOp, tensor: str, counts: bool = False) -> int | None:
    """`counts` says that a masked call runs in counter mode."""
    name, params, dtype = op.INTRINSIC.name, op.FORM.positions, dtype_of(op.arg(tensor))
    if own_extent := rules_of(name).extent:
        return own_extent(op, tensor, counts)
    if not op.FORM.elementwise and INTRINSICS.family_of(name) != "memory":
        return None
    if op.FORM.level in (CONTINUOUS, BITWISE):
        return _masked(op, tensor, dtype, counts)
    if "count" in params or "index" in params:
        count = op.const("count") if "count" in params else op.const("index")
        return None if count is None else byte_size(dtype, count + ("index" in params))
    return None


def _masked(op: IntrinsicOp, tensor: str, dtype: str, counts: bool) -> int | None:
    strides = strides_of(op, tensor)
    if strides is None or uses_mask_state(op):
        return None
    lanes = (constant_bits(op) or 0).bit_length() if op.FORM.level == BITWISE else op.const("mask")
    block, repeat, repeats = *map(constant_of, strides), op.const("repeat_times")
    if counts:
        whole, last = divmod((constant_count(op) or 0) - 1, lanes_of(op))
        repeats, lanes = whole + 1, last + 1
    if None in (block, repeat) or not repeats or not lanes:
        return None
    last_block, last_byte = divmod(byte_size(dtype, min(lanes, lanes_of(op))) - 1, BLOCK_BYTES)
    return int(((repeats - 1) * repeat + last_block * block) * BLOCK_BYTES + last_byte + 1)
