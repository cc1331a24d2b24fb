"""How many bytes of a LocalTensor a call reaches, where its arguments are constants."""

from typing import Any

from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.vector import BITWISE, CONTINUOUS
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.buffers import round_to_block
from ascpy.passes.mask_state import constant_bits, constant_count, lanes_of, uses_mask_state
from ascpy.passes.rules import rules_of
from ascpy.passes.strides import record_of, strides_of


def extent(op: IntrinsicOp, tensor: str, counts: bool = False) -> int | None:
    """`counts` says that a masked call runs in counter mode."""
    name, params, dtype = op.INTRINSIC.name, op.FORM.positions, dtype_of(op.arg(tensor))
    if own_extent := rules_of(name).extent:
        return own_extent(op, tensor, counts)
    if not op.FORM.elementwise and INTRINSICS.family_of(name) not in ("copy", "memory"):
        return None
    if op.FORM.level in (CONTINUOUS, BITWISE):
        return _masked(op, tensor, dtype, counts)
    if "count" in params or "index" in params:
        count = op.const("count") if "count" in params else op.const("index")
        return None if count is None else byte_size(dtype, count + ("index" in params))
    if name in ("data_copy", "data_copy_pad"):
        record = record_of(op, op.FORM.params[2].name)
        if record is not None and "sizes" in record.FORM.positions:
            return _strided(record, dtype)
        return _rows(op, record, tensor, dtype) if record else None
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


def _rows(op: IntrinsicOp, record: IntrinsicOp, tensor: str, dtype: str) -> int | None:
    rows, length, gap = (record.const(n) for n in ("block_count", "block_len", f"{tensor}_stride"))
    if not rows or not length or gap is None:
        return None
    if op.INTRINSIC.name == "data_copy":
        length *= BLOCK_BYTES
    elif "mode" in op.FORM.positions and op.const("mode") == "Compact":
        return int(rows * length)
    elif tensor == "dst" and (padding := record_of(op, "pad_params")) is not None:
        sides = [padding.const(side) or 0 for side in ("left_padding", "right_padding")]
        length += byte_size(dtype, sum(sides))
    return int((rows - 1) * (round_to_block(length) + gap * BLOCK_BYTES) + length)


def _strided(record: IntrinsicOp, dtype: str) -> int | None:
    lists: Any = [
        record.arg(n).owner for n in ("dst_strides", "sizes", "left_padding", "right_padding")
    ]
    last = 0
    for dimension in zip(*[items.inputs for items in lists], strict=True):
        stride, *lengths = map(constant_of, dimension)
        if stride is None or None in lengths:
            return None
        last += stride * (sum(lengths) - 1)
    return byte_size(dtype, last + 1)
