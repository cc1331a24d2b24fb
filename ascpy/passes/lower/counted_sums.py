"""Spares a kernel the TPipe that the count form of a float ReduceSum would need.

The vendor's mask form runs the same routine in counter mode, and takes no event id from a TPipe.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from ascpy.analysis.mask_state import MaskState
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops, insert_before, replace
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.intrinsics.vector import CONTINUOUS, COUNT
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES
from ascpy.passes.rewriting import constant_before

_INT32 = types.ScalarType.of("int32")


def sum_without_pipe(module: ModuleOp, needing: Sequence[IntrinsicOp]) -> bool:
    """Rewrites the calls that need a TPipe, if all are sums whose mask mode is known."""
    if any(op.name != f"asc.reduce_sum_{COUNT}" for op in needing):
        return False
    state = MaskState(module, all_ops(module))
    if (state.may_count - state.counts).intersection(needing):
        return False
    for op in needing:
        _rewrite(op, op in state.counts)
    return True


def _rewrite(op: IntrinsicOp, counts: bool) -> None:
    one, dense, event_id = (
        constant_before(op, number, _INT32) for number in (1, VECTOR_BYTES // BLOCK_BYTES, 0)
    )
    event = constant_before(op, "V_S", types.EnumType.of("HardEvent"))
    calls = [form_class("reduce_sum", CONTINUOUS).make([*op.inputs, one, dense], None, op.location)]
    if not counts:
        calls.insert(0, form_class("set_mask_count").make(location=op.location))
        calls.append(form_class("set_mask_norm").make(location=op.location))
    # Kernels read the sum at once, because the count form makes the scalar unit wait for it.
    calls.append(form_class("set_flag").make([event, event_id], None, op.location))
    for call in calls:
        insert_before(op, call)
    replace(op, form_class("wait_flag").make([event, event_id], None, op.location))
