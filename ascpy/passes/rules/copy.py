"""What constants show about copies, their padding and their atomic mode."""

from collections.abc import Iterator
from typing import Any

from ascpy.analysis.buffers import Buffers, round_to_block
from ascpy.analysis.extents import counted_bytes
from ascpy.analysis.mask_state import resets_state
from ascpy.analysis.strides import record_of
from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES, byte_size
from ascpy.dialects.intrinsics.copy import ATOMIC_DTYPES
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import Rules

_MAX_UB_GAP = 65_535
# Their rules are loaded only for a kernel that has such a copy.
_LAYOUTS = ("load_slices", "store_slices", "load_nd2nz", "store_nz2nd")


def _check_copy(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.FORM.level in _LAYOUTS:
        from ascpy.passes.rules import copy_layouts

        copy_layouts.check(op, buffers)
    count = op.optional_const("count")
    dtype = dtype_of(op.arg("dst"))
    if op.FORM.level == "load_nddma" and (params := record_of(op, "params")):
        _check_wide_padding(op, params.const("constant_value"))
    if count is not None and (size := byte_size(dtype, count)) % BLOCK_BYTES:
        exact = "asc.adds with 0" if op.FORM.pipe == "V" else "data_copy_pad"
        raise CompileError(
            f"data_copy moves whole 32-byte blocks, and would round these {size:,} bytes down",
            f"use {exact}, or a multiple of {BLOCK_BYTES * 8 // ELEMENTS[dtype].bits} elements",
            op.location,
        )


def _check_padded_copy(op: IntrinsicOp, buffers: Buffers) -> None:
    def refuse(message: str, fix: str) -> CompileError:
        return CompileError(message, fix, op.location)

    is_load, dtype = op.FORM.pipe == "MTE2", dtype_of(op.arg("dst"))
    size = byte_size(dtype, 1)
    if rows := record_of(op, "data_copy_params"):
        length, ub_side = rows.const("block_len"), "dst_stride" if is_load else "src_stride"
        if length is not None and length % size:
            raise refuse(
                f"block_len is {length:,} bytes, which is not whole elements of {dtype}",
                f"multiply the number of elements by {size}",
            )
        if not 0 <= (gap := rows.const(ub_side) or 0) <= _MAX_UB_GAP:
            raise refuse(
                f"{ub_side} is {gap:,}, but a gap in UB is 0 to {_MAX_UB_GAP:,} blocks",
                "count the gap on the UB side in 32-byte blocks",
            )
        if length is not None and (rows.const("src_stride") or 0) < -length:
            raise refuse("src_stride steps back by more than a row", f"use {-length:,} or more")
    if is_load and (padding := record_of(op, "pad_params")):
        for side in ("left_padding", "right_padding"):
            if (padding.const(side) or 0) * size > BLOCK_BYTES:
                raise refuse(
                    f"{side} is more than 32 bytes", f"use at most {BLOCK_BYTES // size} elements"
                )
        value = padding.const("padding_value")
        _check_wide_padding(op, value)
        if op.FORM.level == "load_basic" and (value or 0) >> size * 8:
            raise refuse(f"padding_value has more bits than {dtype}", "give one element's bits")


def _check_wide_padding(op: IntrinsicOp, value: Any) -> None:
    if ELEMENTS[dtype_of(op.arg("dst"))].bits == 64 and value not in (None, 0, (0, 0)):
        raise CompileError(
            "64-bit elements can be padded only with 0", "fill with duplicate instead", op.location
        )


def _check_pad_value(calls: list[IntrinsicOp]) -> None:
    """The pad register holds bits, so a value of another dtype pads with nonsense."""
    setters = [op for op in calls if op.INTRINSIC.name == "set_pad_value"]
    if any(op.const("padding_value") == 0 for op in setters):
        return
    offered = {op.const("dtype") for op in setters}
    for op in calls:
        padding = record_of(op, "pad_params") if "pad_params" in op.FORM.positions else None
        if padding is None or padding.const("is_pad") != 0:
            continue
        dtype = dtype_of(op.arg("dst"))
        if (padding.const("left_padding") or padding.const("right_padding")) and not any(
            _has_same_bits(given, dtype) for given in offered
        ):
            raise CompileError(
                f"this pads {dtype} with the bits of set_pad_value's {listing(sorted(offered))}",
                f"pass dtype=asc.{dtype} to set_pad_value",
                op.location,
            )


def _has_same_bits(given: str, padded: str) -> bool:
    are_integers = given in INT_RANGES and padded in INT_RANGES
    return given == padded or (are_integers and ELEMENTS[padded].bits <= ELEMENTS[given].bits)


def _stores_under(setter: IntrinsicOp) -> Iterator[IntrinsicOp]:
    """The stores that follow in its block, up to the next change of the atomic mode."""
    later: Any = setter
    while (later := later.next_op) is not None:
        ops = [later, *all_ops(later)]
        if any(op.name.startswith("asc.set_atomic_") or resets_state(op) for op in ops):
            return
        calls = [op for op in ops if isinstance(op, IntrinsicOp)]
        yield from (op for op in calls if op.FORM.pipe == "MTE3" and "DataCopy" in op.FORM.cpp)


def _check_atomic_dtype(op: IntrinsicOp, buffers: Buffers) -> None:
    given = op.const("dtype")
    for store in _stores_under(op):
        stored = dtype_of(store.arg("dst"))
        # A sum has the same bits whatever the sign.
        if stored != given and not (op.name == "asc.set_atomic_add" and stored == f"u{given}"):
            is_offered = (stored,) in ATOMIC_DTYPES.combinations
            raise CompileError(
                f"this stores {stored}, but {op.INTRINSIC.title} combines its bits as {given}",
                f"pass asc.{stored} to {op.INTRINSIC.title}"
                if is_offered
                else f"store {given}, or call asc.set_atomic_none() first",
                store.location,
            )


def _extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    dtype = dtype_of(op.arg(tensor))
    if op.FORM.level in _LAYOUTS:
        from ascpy.passes.rules import copy_layouts

        return copy_layouts.extent(op)
    if "count" in op.FORM.positions:
        return counted_bytes(op, tensor)
    if (record := record_of(op, op.FORM.params[2].name)) is None:
        return None
    if "sizes" in record.FORM.positions:
        return _strided(record, dtype)
    return _rows(op, record, tensor, dtype)


def _rows(op: IntrinsicOp, record: IntrinsicOp, tensor: str, dtype: str) -> int | None:
    rows, length, gap = (record.const(n) for n in ("block_count", "block_len", f"{tensor}_stride"))
    if not rows or not length or gap is None:
        return None
    if op.INTRINSIC.name == "data_copy":
        length *= BLOCK_BYTES
    elif op.optional_const("mode") == "Compact":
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


ATOMIC_SETTER = Rules(check=_check_atomic_dtype)
RULES = {
    "data_copy": Rules(check=_check_copy, extent=_extent),
    "data_copy_pad": Rules(check=_check_padded_copy, extent=_extent),
    "set_pad_value": Rules(check_together=_check_pad_value),
    **dict.fromkeys(("set_atomic_add", "set_atomic_max", "set_atomic_min"), ATOMIC_SETTER),
}
