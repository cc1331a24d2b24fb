"""Checks and extents of compare and select."""

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.mask_state import Span, span_of
from ascpy.analysis.strides import bytes_reached
from ascpy.diagnostics import CompileError, listing, warn
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import ELEMENTS, byte_size
from ascpy.dialects.target import VECTOR_BYTES
from ascpy.passes.rules import Rules

_REGISTER_BYTES = 16
_WITH_SCALAR, _SAME_BITS = "VSEL_TENSOR_SCALAR_MODE", "VSEL_CMPMASK_SPR"
_BIT_DTYPES = {
    "compare": ("uint8", "int8"),
    "compare_scalar": ("uint8",),
    "select": ("uint8", "uint16", "uint32", "uint64"),
}


def _lanes(op: IntrinsicOp) -> int:
    """64-bit elements go two registers at a time."""
    return VECTOR_BYTES * 8 // min(ELEMENTS[dtype_of(op.arg("src0"))].bits, 32)


def _check_bits(op: IntrinsicOp, name: str) -> None:
    allowed = _BIT_DTYPES[op.INTRINSIC.name]
    if name in op.FORM.positions and (dtype := dtype_of(op.arg(name))) not in allowed:
        raise CompileError(
            f"{name} of {op.INTRINSIC.title} holds a bit for each element, and cannot be {dtype}",
            f"use {listing(allowed)}, through reinterpret_cast if need be",
            op.location,
        )


def _check_compare(op: IntrinsicOp, buffers: Buffers) -> None:
    _check_bits(op, "dst")
    dtype, mode = dtype_of(op.arg("src0")), op.const("cmp_mode")
    if dtype == "float64" and mode != "EQ" and "src1_scalar" in op.FORM.positions:
        raise CompileError(
            f"the Ascend 950 compares float64 with a scalar for equality, even if asked for {mode}",
            "put the number in a tensor, and call asc.compare",
            op.location,
        )
    count = op.optional_const("count")
    if count and byte_size(dtype, count) % VECTOR_BYTES:
        warn(
            f"{op.INTRINSIC.title} is documented only for whole 256-byte repeats, and this count "
            f"is {byte_size(dtype, count):,} bytes",
            f"round it up to a multiple of {VECTOR_BYTES // byte_size(dtype, 1)}",
            op.location,
        )


def _check_select(op: IntrinsicOp, buffers: Buffers) -> None:
    _check_bits(op, "sel_mask")
    if "sel_mode" not in op.FORM.positions:
        return
    mode, has_scalar = op.const("sel_mode"), op.FORM.level.startswith("scalar")
    if mode == _WITH_SCALAR and not has_scalar:
        raise CompileError(
            f"with a tensor for src1 and {mode}, the Ascend 950 would write nothing",
            "use VSEL_TENSOR_TENSOR_MODE, or pass a number for src1",
            op.location,
        )
    if mode == _SAME_BITS and has_scalar:
        raise CompileError(
            f"with a number for src1, the Ascend 950 ignores {mode}: each lane has its own bit",
            f"use {_WITH_SCALAR}, or put the number in a tensor",
            op.location,
        )
    if mode != _WITH_SCALAR and has_scalar:
        warn(f"{mode} is ignored, since src1 is a number", f"use {_WITH_SCALAR}", op.location)


def _span(op: IntrinsicOp, counts: bool) -> Span | None:
    span = span_of(op, counts)
    if span is None or not counts:
        return span
    if "dst" not in op.FORM.positions:
        return Span(1, _lanes(op)) if span.repeats > 1 else span
    return span._replace(lanes=_lanes(op)) if _overshoots(op, span) else span


def _overshoots(op: IntrinsicOp, span: Span) -> bool:
    """In counter mode, the vendor's select of 32-bit elements does an odd last repeat whole."""
    if op.INTRINSIC.name != "select" or span.repeats == 1 or span.repeats % 2 == 0:
        return False
    return _lanes(op) == 64 and not _rereads_bits(op)


def _rereads_bits(op: IntrinsicOp) -> bool:
    return not op.FORM.level.startswith("scalar") and op.const("sel_mode") == _SAME_BITS


def _extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    span, lanes = _span(op, counts), _lanes(op)
    if span is None:
        return None
    if tensor == "sel_mask":
        bits = (span.repeats - 1) * lanes + span.lanes
        if _rereads_bits(op):
            one_register = VECTOR_BYTES // op.element_bytes("src0")
            bits = min(bits, one_register) if span.is_counted else span.lanes
        return -(-bits // 8)
    if tensor == "dst" and op.INTRINSIC.name != "select":
        return span.repeats * lanes // 8
    return bytes_reached(op, tensor, span, lanes)


def _needs_pipe(op: IntrinsicOp) -> bool:
    is_into_register = op.INTRINSIC.name == "compare" and "dst" not in op.FORM.positions
    return is_into_register or (op.FORM.level == "register" and _rereads_bits(op))


def _addressed_bits(op: IntrinsicOp) -> tuple[str, ...]:
    return ("local_get_phy_addr",) if op.FORM.level == "register" and not _rereads_bits(op) else ()


_COMPARE = Rules(_check_compare, _extent, _lanes, needs_pipe=_needs_pipe)
_MOVE = Rules(extent=lambda op, tensor, counts: _REGISTER_BYTES)

RULES = {
    "compare": _COMPARE,
    "compare_scalar": _COMPARE,
    "select": _COMPARE._replace(check=_check_select, reads_through=_addressed_bits),
    "get_cmp_mask": _MOVE,
    "set_cmp_mask": _MOVE,
}
