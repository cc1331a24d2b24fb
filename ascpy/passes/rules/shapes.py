"""Reading a dimension that a shape lacks."""

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.constant_shapes import dimensions
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.passes.rules import Rules


def _check_dimension(op: IntrinsicOp, buffers: Buffers) -> None:
    known = dimensions(op.arg("shape_info"), original="original" in op.name)
    if known is not None and (op.const("dim") or 0) >= len(known):
        raise CompileError(
            f"this reads dimension {op.const('dim')} of a shape that has {len(known)}",
            "count dimensions from 0",
            op.location,
        )


RULES = dict.fromkeys(("shape_info_shape", "shape_info_original_shape"), Rules(_check_dimension))
