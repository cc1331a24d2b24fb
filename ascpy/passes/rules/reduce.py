"""Checks and extents of the reductions."""

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.mask_state import constant_bits, constant_repeats, span_of
from ascpy.analysis.strides import bytes_reached
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.intrinsics.reduce import ROWS
from ascpy.dialects.intrinsics.vector import BITWISE, COUNT
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES
from ascpy.passes.rules import Rules

# The library counts positions from 1, in as many bits as an element has.
_MAX_INDEXED = 65_535
# It sums this many counted repeats in registers.
_FEW_REPEATS = 4


def _lanes(op: IntrinsicOp) -> int:
    return VECTOR_BYTES // op.element_bytes("src")


def _result_bytes(op: IntrinsicOp) -> int:
    """What one repeat writes."""
    name, size = op.INTRINSIC.name, op.element_bytes("dst")
    if name.startswith("pair"):
        return VECTOR_BYTES // 2
    if name.startswith("block"):
        return VECTOR_BYTES // BLOCK_BYTES * size
    order = op.optional_const("order") or "ORDER_ONLY_VALUE"
    return {"ORDER_ONLY_VALUE": size, "ORDER_ONLY_INDEX": 4}.get(order, 2 * size)


def _alignment(op: IntrinsicOp, tensor: str) -> int:
    if tensor != "dst":
        return BLOCK_BYTES
    is_of_parts = op.INTRINSIC.name.startswith(("pair", "block"))
    return min(_result_bytes(op), BLOCK_BYTES) if is_of_parts else op.element_bytes("dst")


def _extent_of_each(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    span, stride, given = span_of(op, counts), op.const("dst_rep_stride"), constant_repeats(op)
    # With a stride of 0 the library starts at the last repeat, and writes densely. In counter mode
    # it goes on from there for the whole count.
    skips = counts and not stride and given != 0
    if tensor == "src":
        reached = bytes_reached(op, tensor, span, _lanes(op)) if span else None
        if reached is None or not skips or given == 1:
            return reached
        if stride is None or given is None:
            return None
        return int(reached + (given - 1) * op.const("src_rep_stride") * BLOCK_BYTES)
    # A repeat writes its results whatever its mask.
    repeats = (span.repeats if span else None) if counts else given
    if not repeats or stride is None:
        return None
    if skips and not op.INTRINSIC.name.startswith("pair"):
        stride = 1
    return int(((repeats - 1) * stride + 1) * _result_bytes(op))


def _extent_of_all(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    size = op.element_bytes("src")
    if tensor == "dst":
        return size * (2 if op.optional_const("cal_index") else 1)
    span = span_of(op, counts)
    if span is None:
        return None
    if tensor == "src":
        return bytes_reached(op, tensor, span, _lanes(op))
    in_registers = _FEW_REPEATS if span.is_counted else 1
    return span.repeats * size if span.repeats > in_registers and size < 8 else 0


def _check_all(op: IntrinsicOp, buffers: Buffers) -> None:
    level, title = op.FORM.level, op.INTRINSIC.title
    if level != COUNT and (constant_bits(op) if level == BITWISE else op.const("mask")) == 0:
        raise CompileError(
            f"the mask of {title} leaves no element to reduce",
            "give the lanes here: this call does not read the mask state",
            op.location,
        )
    has_short_index = op.optional_const("cal_index") and op.element_bytes("src") == 2
    if has_short_index and (op.optional_const("count") or 0) > _MAX_INDEXED:
        raise CompileError(
            f"{title} gives a 16-bit index, which covers at most {_MAX_INDEXED:,} elements",
            "reduce the tensor in parts",
            op.location,
        )


def _needs_pipe(op: IntrinsicOp) -> bool:
    is_counted_sum = op.name == f"asc.reduce_sum_{COUNT}"
    return is_counted_sum and dtype_of(op.arg("src")).startswith("float")


_EACH = Rules(None, _extent_of_each, _lanes, _alignment)
_ALL = Rules(_check_all, _extent_of_all, _lanes, _alignment, needs_pipe=_needs_pipe)

RULES = {row.name: _ALL if row.name.startswith("reduce") else _EACH for row in ROWS}
