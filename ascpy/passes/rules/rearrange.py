"""What constants show of copies, broadcasts, gathers, scatters and transposes within UB."""

from typing import Any

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.mask_state import (
    constant_bits,
    constant_count,
    lanes_of,
    masked_lanes,
    span_of,
    uses_mask_state,
)
from ascpy.analysis.strides import items_of, record_of, rows_end
from ascpy.diagnostics import CompileError, listing, warn
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.rearrange import SQUARE_DTYPES
from ascpy.dialects.intrinsics.vector import BITWISE, COUNT
from ascpy.dialects.target import BLOCK_BYTES, MAX_REPEATS, VECTOR_BYTES
from ascpy.passes.rules import Rules

_BLOCKS = VECTOR_BYTES // BLOCK_BYTES
_SIDE = 16
_SQUARE_BYTES = _SIDE * BLOCK_BYTES
_MAX_PIXELS = 4095
# For each numbered pattern of gather_mask, the first element that it keeps and the step.
_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}


def _fields(op: IntrinsicOp, struct: str, *names: str) -> list[Any]:
    """Each is None where it is known only at run time."""
    record = record_of(op, struct)
    return [record.const(name) if record else None for name in names]


def _reach(
    rows: int | None, row_stride: int | None, block_stride: int | None, row_bytes: int
) -> int | None:
    """`rows_end`, where constants tell it. A lone row or block needs no stride."""
    if not rows or not row_bytes:
        return None
    if (rows > 1 and row_stride is None) or (row_bytes > BLOCK_BYTES and block_stride is None):
        return None
    return rows_end(rows, row_stride or 0, block_stride or 0, row_bytes)


def _copy_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    size = op.element_bytes(tensor)
    if op.FORM.level == COUNT:
        return _reach(1, 0, 1, (op.const("count") or 0) * size)
    if uses_mask_state(op):
        return None
    # In counter mode, every repeat copies the whole count.
    lanes = (constant_count(op) or 0) if counts else min(masked_lanes(op), lanes_of(op))
    block, repeat = _fields(op, "repeat_params", f"{tensor}_stride", f"{tensor}_repeat_size")
    first = 0
    if op.FORM.level == BITWISE and not counts and (bits := constant_bits(op)):
        first = (bits & -bits).bit_length() - 1
    is_spread = lanes and (lanes - 1) * size // BLOCK_BYTES != first * size // BLOCK_BYTES
    if tensor == "dst" and block == 0 and is_spread:
        raise CompileError(
            "with a dst_stride of 0, asc.copy writes every block of a repeat to one address",
            "the strides are start-to-start: CopyRepeatParams(1, 1, 8, 8) copies without gaps",
            op.location,
        )
    return _reach(op.const("repeat_time"), repeat, block, lanes * size)


def _blocks_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    repeats = op.const("repeat_times")
    if tensor == "dst":
        block, repeat = _fields(op, "repeat_params", "dst_blk_stride", "dst_rep_stride")
        return _reach(repeats, repeat, 1 if block == 0 else block, VECTOR_BYTES)
    if tensor == "src0" and "offset" in op.FORM.positions:
        return None
    return repeats and int(repeats * _BLOCKS * op.element_bytes(tensor))


def _indexed_side(op: IntrinsicOp) -> str:
    return "src" if op.INTRINSIC.name == "gather" else "dst"


def _check_base(op: IntrinsicOp, buffers: Buffers) -> None:
    name, size = f"{_indexed_side(op)}_base", op.element_bytes("dst")
    if (base := op.const(name) or 0) % size:
        raise CompileError(
            f"{name} of {op.INTRINSIC.title} is {base:,} bytes, which is not whole elements",
            f"multiply the number of elements by {size}",
            op.location,
        )


def _indexed_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    size, lanes = op.element_bytes(tensor), lanes_of(op)
    if (span := span_of(op, counts)) is None:
        return None
    if counts and span.repeats > MAX_REPEATS:
        raise CompileError(
            f"in counter mode, {op.INTRINSIC.title} takes at most {MAX_REPEATS * lanes:,} "
            f"elements, not {constant_count(op):,}",
            "use the count form",
            op.location,
        )
    if tensor == _indexed_side(op):
        # Only the offsets tell the rest.
        base = op.const(f"{tensor}_base")
        return int(base + size) if base else None
    is_dense = op.FORM.level == COUNT or tensor.endswith("_offset")
    stride = lanes * size // BLOCK_BYTES if is_dense else op.const(f"{tensor}_rep_stride")
    return _reach(span.repeats, stride, 1, span.lanes * size)


def _gather_mask_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    fields = "repeat_times", "src0_block_stride", "src0_repeat_stride", "src1_repeat_stride"
    repeats, block, repeat, pattern_repeat = _fields(op, "params", *fields)
    size, is_counted = op.element_bytes("dst"), op.const("reduce_mode")
    lanes = op.const("mask") if is_counted else VECTOR_BYTES // size
    if is_counted is None or not lanes or not repeats:
        return None
    if tensor == "src1_pattern":
        return _reach(repeats, pattern_repeat, 1, -(-lanes // 8))
    if (pattern := _PATTERNS.get(op.const("src1_pattern"))) is None:
        return None
    kept = range(pattern[0], lanes, pattern[1])
    if tensor == "dst" or not kept:
        return int(repeats * len(kept) * size)
    return _reach(repeats, repeat, block, (kept[-1] + 1) * size)


def _shape(op: IntrinsicOp) -> list[Any]:
    return _fields(op, "params", "transpose_type", *[f"{axis}_size" for axis in "nchw"])


def _check_transpose(op: IntrinsicOp, buffers: Buffers) -> None:
    def refuse(message: str, fix: str) -> CompileError:
        return CompileError(message, fix, op.location)

    if "params" not in op.FORM.positions:
        return
    (how, n, c, h, w), dtype, size = _shape(op), dtype_of(op.arg("dst")), op.element_bytes("dst")
    if how == "TRANSPOSE_ND2ND_B16" and (dtype not in SQUARE_DTYPES or {h, w} - {_SIDE, None}):
        raise refuse(
            f"{how} transposes only 16 x 16 elements of {listing(SQUARE_DTYPES)}",
            "give h_size=16 and w_size=16, or use TRANSPOSE_NCHW2NHWC with the rows as c_size",
        )
    if how not in ("TRANSPOSE_NCHW2NHWC", "TRANSPOSE_NHWC2NCHW") or 0 in (n, c, h, w):
        return
    if how == "TRANSPOSE_NCHW2NHWC" and (c or 0) > MAX_REPEATS:
        raise refuse(
            f"c_size is {c:,}, but for {how} the Ascend 950's library counts to {MAX_REPEATS}",
            "transpose fewer channels at a time, or use asc.trans_data_to_5hd",
        )
    # One channel needs no transpose, so all the images are copied as one.
    images = n if c == 1 else 1
    if None in (images, c, h, w):
        return
    if c > 1 and h * w > _MAX_PIXELS:
        raise refuse(
            f"h_size * w_size is {h * w:,}, but the limit is {_MAX_PIXELS:,}", "split the image"
        )
    if images * h * w * size % BLOCK_BYTES:
        raise refuse(
            f"asc.transpose moves whole 32-byte blocks, but a channel has {h * w * size:,} bytes",
            f"pad h_size * w_size to a multiple of {BLOCK_BYTES // size}",
        )


def _transpose_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    is_scratch, size = tensor == "shared_tmp_buffer", op.element_bytes("dst")
    if "params" not in op.FORM.positions:
        return _SQUARE_BYTES
    how, *shape = _shape(op)
    if how == "TRANSPOSE_ND2ND_B16":
        return None if is_scratch else _SQUARE_BYTES
    n, c, h, w = shape
    if how in (None, "TRANSPOSE_TYPE_NONE") or 0 in shape:
        return None
    if not is_scratch:
        return None if None in shape else int(n * c * h * w * size)
    if c in (None, 1):
        return None
    squares = c + 2 if how == "TRANSPOSE_NCHW2NHWC" else 2 * c + 1
    return int(squares * _SQUARE_BYTES * (2 if size == 1 else 1))


def _check_listed(op: IntrinsicOp, buffers: Buffers) -> None:
    dtype = op.const("dtype")
    for side in ("dst", "src"):
        fields = "repeat_times", f"{side}_rep_stride", f"{side}_high_half"
        repeats, stride, is_high = _fields(op, "params", *fields)
        if is_high and byte_size(dtype, 1) > 1:
            warn(f"{side}_high_half does nothing for {dtype}", "leave it False", op.location)
        if repeats == 1 and stride:
            raise CompileError(
                f"with repeat_times=1, the hardware starts {side}_rep_stride blocks past each "
                f"item of {side}_list",
                f"give {side}_rep_stride=0 for a single repeat",
                op.location,
            )
        is_known = repeats and stride is not None
        last_block = max(repeats - 1, 1) * stride if is_known else None
        if op.FORM.level == "tensors":
            _check_items(op, f"{side}_list", last_block, buffers)


def _check_items(op: IntrinsicOp, name: str, last_block: int | None, buffers: Buffers) -> None:
    dtype = op.const("dtype")
    for index, tensor in enumerate(items_of(op, name)):
        bit_offset, room = buffers.placement(tensor)
        title = f"{name}[{index}] of {op.INTRINSIC.title}"
        if byte := (bit_offset or 0) // 8 % BLOCK_BYTES:
            raise CompileError(
                f"{title} starts at byte {byte} of a block, but UB operands are 32-byte aligned",
                f"use a multiple of {BLOCK_BYTES // byte_size(dtype, 1)} elements of {dtype}",
                op.location,
            )
        if last_block is not None and room is not None and last_block * BLOCK_BYTES >= room:
            raise CompileError(
                f"{title} reaches {(last_block + 1) * BLOCK_BYTES:,} bytes, "
                f"but its buffer has {max(room, 0):,} from there",
                "use fewer repeats or a shorter stride, or make the buffer larger",
                op.location,
            )


RULES = {
    "copy": Rules(extent=_copy_extent),
    "brcb": Rules(extent=_blocks_extent),
    "gatherb": Rules(extent=_blocks_extent),
    "gather": Rules(_check_base, _indexed_extent),
    "scatter": Rules(_check_base, _indexed_extent),
    "gather_mask": Rules(extent=_gather_mask_extent),
    "transpose": Rules(_check_transpose, _transpose_extent),
    "trans_data_to_5hd": Rules(_check_listed),
}
