"""The rounding modes and counts of a cast."""

from ascpy.analysis.buffers import Buffers
from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.casts import TENSOR_CASTS
from ascpy.passes.rules import Rules


def _check_cast(op: IntrinsicOp, buffers: Buffers) -> None:
    dst, src = dtype_of(op.arg("dst")), dtype_of(op.arg("src"))
    mode, modes = op.const("round_mode"), TENSOR_CASTS[dst, src]
    if mode not in modes:
        raise CompileError(
            f"the Ascend 950 cannot cast {src} to {dst} with {mode}; the call would write nothing",
            f"use {listing(modes)}",
            op.location,
        )
    if min(ELEMENTS[dst].bits, ELEMENTS[src].bits) >= 8:
        return
    name = "count" if "count" in op.FORM.positions else "mask"
    if (op.const(name) or 0) % 2:
        raise CompileError("4-bit elements are cast in pairs", f"use an even {name}", op.location)


RULES = {"cast": Rules(_check_cast)}
