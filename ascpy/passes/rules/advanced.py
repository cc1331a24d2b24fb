"""What constants show about the high-level calls, and how much temporary space each needs."""

from ascpy.diagnostics import CompileError, warn
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size, fits
from ascpy.dialects.intrinsics.advanced import ROWS, TEMP
from ascpy.dialects.target import VECTOR_BYTES
from ascpy.passes.buffers import Buffers
from ascpy.passes.rules import Rules

# Anything up to half of float16's smallest step rounds to 0.
_VANISHING = 2.0**-25


def parts(count: int, size: int) -> int:
    return -(-count // size)


def temporary_bytes(op: IntrinsicOp) -> int | None:
    """None where that depends on run-time values."""
    name = op.INTRINSIC.name.removeprefix("adv_")
    if name == "exp":
        return VECTOR_BYTES if op.const("taylor_expand_level") else 0
    if name in ("softmax", "rmsnorm"):
        return None
    if name == "lgamma" or (name == "digamma" and dtype_of(op.arg("src")) == "float16"):
        count: int | None = op.const("count")
        return count and 4 * (count + 16 * parts(count, 16) * (name == "digamma"))
    return 0


def _extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    count = op.const("count") if "count" in op.FORM.positions else None
    if tensor == "temp_buffer" or count is None:
        return None
    return byte_size(dtype_of(op.arg(tensor)), count)


def _check_temporary(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.FORM.level != TEMP:
        return
    needed, room = temporary_bytes(op), buffers.placement(op.arg("temp_buffer")).room
    if needed and room is not None and needed > room:
        raise CompileError(
            f"{op.INTRINSIC.title} needs {needed:,} bytes of temporary space on the Ascend 950, "
            f"but temp_buffer has {max(room, 0):,}",
            "make it larger, or leave temp_buffer out: the call does not work in pieces",
            op.location,
        )


def _check_digamma(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.const("is_reuse_source") and dtype_of(op.arg("src")) == "float16":
        raise CompileError(
            "asc.adv.digamma cannot reuse a source of float16",
            "leave is_reuse_source out",
            op.location,
        )
    _check_temporary(op, buffers)


def _warn_if_vanishing(op: IntrinsicOp, name: str, fix: str) -> None:
    if 0 < abs(value := op.const(name) or 0) <= _VANISHING:
        warn(
            f"{name} of {op.INTRINSIC.title} is {value:g}, which is 0 in float16", fix, op.location
        )


def _check_quant(op: IntrinsicOp, buffers: Buffers) -> None:
    fix = "scale the source with asc.muls first"
    for name in ("scale", "offset"):
        if not fits(value := op.const(name) or 0, "float16"):
            raise CompileError(
                f"{name} of asc.adv.quant is {value:g}, but the call computes in float16",
                fix,
                op.location,
            )
    _warn_if_vanishing(op, "scale", fix)


def _check_rmsnorm(op: IntrinsicOp, buffers: Buffers) -> None:
    if dtype_of(op.arg("src")) == "float16":
        _warn_if_vanishing(op, "epsilon", "use 1e-7 or more, or normalise in float32")


_CHECKS = {"adv_digamma": _check_digamma, "adv_quant": _check_quant, "adv_rmsnorm": _check_rmsnorm}
RULES = {row.name: Rules(_CHECKS.get(row.name, _check_temporary), _extent) for row in ROWS}
