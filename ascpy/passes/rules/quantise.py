"""Checks and extents of cast_deq and its scales."""

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.mask_state import Span, lanes_of, span_of
from ascpy.analysis.strides import bytes_reached, items_of
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.quantise import TABLE_ENTRIES
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES
from ascpy.passes.rules import Rules

_MAX_OFFSET = 255
_AFFINE, _TABLE = "asc.set_deq_scale_affine", "asc.set_deq_scale_table"


def _gives_bytes(op: IntrinsicOp) -> bool:
    return dtype_of(op.arg("src")) == "int16"


def _check_offset(op: IntrinsicOp, offset: int | None) -> None:
    if offset is not None and not 0 <= offset <= _MAX_OFFSET:
        raise CompileError(
            f"offset is {offset:,}, but the Ascend 950 takes 0 to {_MAX_OFFSET}: its library "
            "keeps nine bits, and reads them without their sign",
            "for any other, cast to float16, and use muls, adds and a second cast",
            op.location,
        )


def _check_info(op: IntrinsicOp, buffers: Buffers) -> None:
    for item in items_of(op, "offset"):
        _check_offset(op, constant_of(item))


def _check_setter(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.name == _AFFINE:
        _check_offset(op, op.const("offset"))
    if op.name != _TABLE:
        return
    bit_offset = buffers.placement(op.arg("vdeq")).bit_offset or 0
    if bit_offset % (8 * BLOCK_BYTES):
        raise CompileError(
            "vdeq of asc.set_deq_scale must be 32-byte aligned",
            "use an offset that is a multiple of 4 elements",
            op.location,
        )


def _check_scales(calls: list[IntrinsicOp]) -> None:
    if any(op.name == "asc.inline" for op in calls):
        # It may set a scale, which the CPU model then checks.
        return
    setters = [op for op in calls if op.name in (_AFFINE, _TABLE)]
    for op in calls:
        if op.INTRINSIC.name == "cast_deq" and _gives_bytes(op):
            _check_scale(op, setters)


def _check_scale(op: IntrinsicOp, setters: list[IntrinsicOp]) -> None:
    """The two kinds of scale share one register, so the wrong kind is read as nonsense."""
    by_table = op.const("is_vec_deq")
    matching = [setter for setter in setters if (setter.name == _TABLE) == by_table]
    if not matching:
        wanted = "vdeq, vdeq_info" if by_table else "scale, offset, sign_mode"
        message = f"with is_vec_deq={by_table} this reads asc.set_deq_scale({wanted}), "
        message += "which the kernel never calls"
        fix = f"pass is_vec_deq={not by_table}" if setters else "call it first"
        raise CompileError(message, fix, op.location)
    if not by_table:
        is_signed = dtype_of(op.arg("dst")) == "int8"
        if all(setter.const("sign_mode") not in (None, is_signed) for setter in matching):
            raise CompileError(
                f"dst is {dtype_of(op.arg('dst'))}, but sign_mode decides how results saturate",
                f"pass sign_mode={is_signed} to asc.set_deq_scale",
                op.location,
            )


def _extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    span = span_of(op, counts)
    if span is None:
        return None
    if tensor == "src" or not _gives_bytes(op):
        return bytes_reached(op, tensor, span, lanes_of(op))
    if "count" in op.FORM.positions:
        return span.repeats * VECTOR_BYTES
    # Each block of src gives half a block.
    blocks, last = divmod(span.lanes - 1, TABLE_ENTRIES)
    end = blocks * BLOCK_BYTES + TABLE_ENTRIES * op.const("half_block") + last + 1
    return bytes_reached(op, tensor, Span(span.repeats, end), VECTOR_BYTES)


def _table(op: IntrinsicOp) -> tuple[str, ...]:
    return ("set_deq_scale",) if _gives_bytes(op) and op.const("is_vec_deq") else ()


RULES = {
    "cast_deq": Rules(extent=_extent, reads_through=_table, check_together=_check_scales),
    "set_deq_scale": Rules(_check_setter, lambda op, tensor, counts: TABLE_ENTRIES * 8),
    "vdeq_info": Rules(_check_info),
}
