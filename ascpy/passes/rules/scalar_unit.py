"""The rounding modes that the scalar unit has."""

from ascpy.analysis.buffers import Buffers
from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.scalar_unit import SCALAR_CASTS
from ascpy.passes.rules import Rules

_OTHERWISE = {"float16": "asc.number(x, asc.half) rounds to nearest", "int32": "int(x) truncates"}


def _check_mode(op: IntrinsicOp, buffers: Buffers) -> None:
    dtype, mode = op.const("dtype"), op.const("round_mode")
    if mode not in SCALAR_CASTS[dtype]:
        raise CompileError(
            f"the scalar unit cannot cast to {dtype} with {mode}; the call would give 0",
            f"use {listing(SCALAR_CASTS[dtype])}; {_OTHERWISE[dtype]}",
            op.location,
        )


RULES = {"scalar_cast": Rules(_check_mode)}
