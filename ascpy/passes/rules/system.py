"""The bits of the control register, event ids, and a barrier through GM."""

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.pipe_objects import declares_pipe
from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.target import BLOCK_BYTES, MAX_EVENT_ID, MAX_STATIC_EVENT_ID
from ascpy.passes.rules import Rules

_SETTABLE_CTRL_BITS = (45, 48, 50, 53, 59, 60)


def _check_control_bits(op: IntrinsicOp, buffers: Buffers) -> None:
    start, end, value = op.const("start_bit"), op.const("end_bit"), op.const("value") or 0
    if not (6 <= start <= end <= 10 or (start == end and start in _SETTABLE_CTRL_BITS)):
        fix = f"set bits within 6 to 10, or one of {listing(_SETTABLE_CTRL_BITS)}"
        raise CompileError(f"bits {start} to {end} cannot be set", fix, op.location)
    limit = 2 << end - start
    if not 0 <= value < limit:
        fix = f"use 0 to {limit - 1}; the value is shifted into place for you"
        raise CompileError(f"{value:,} does not fit in bits {start} to {end}", fix, op.location)


def _check_bit_order(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.const("start_bit") > op.const("end_bit"):
        raise CompileError("start_bit is above end_bit", "give the lower bit first", op.location)


def _check_event_id(op: IntrinsicOp, buffers: Buffers) -> None:
    event_id = op.const("event_id") or 0
    if MAX_STATIC_EVENT_ID < event_id <= MAX_EVENT_ID and not any(
        map(declares_pipe, all_ops(op.get_toplevel_object()))  # type: ignore[arg-type]
    ):
        raise CompileError(
            f"in a kernel with no TPipe, the device library keeps event id {event_id} for itself",
            f"use ids 0 to {MAX_STATIC_EVENT_ID}",
            op.location,
        )


def _barrier_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int:
    return int(op.const("used_cores") or 1) * BLOCK_BYTES


RULES = {
    **dict.fromkeys(("set_flag", "wait_flag"), Rules(_check_event_id)),
    "set_ctrl_spr": Rules(_check_control_bits),
    "get_ctrl_spr": Rules(_check_bit_order),
    "sync_all": Rules(extent=_barrier_extent),
}
