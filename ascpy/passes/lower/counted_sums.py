"""Spares a kernel the TPipe that the count form of a float ReduceSum would need.

The vendor's mask form runs the same routine in counter mode, and takes no event id from a TPipe.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascpy.analysis.mask_state import MaskState
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.intrinsics.schema import CONTINUOUS, COUNT, Intrinsic
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES, Event, Pipe
from ascpy.passes.rewriting import constant_before, rewrite

_INT32 = types.ScalarType.of("int32")


def sum_without_pipe(module: ModuleOp, needing: Sequence[IntrinsicOp]) -> bool:
    """Rewrites the calls that need a TPipe, if all are sums whose mask mode is known."""
    if any(type(op) is not form_class(intrinsics.REDUCE_SUM, COUNT) for op in needing):
        return False
    state = MaskState(module, all_ops(module))
    if (state.may_count - state.counts).intersection(needing):
        return False
    return rewrite(needing, SumByMask(state))


class SumByMask(RewritePattern):
    def __init__(self, state: MaskState) -> None:
        self.state = state

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: IntrinsicOp, rewriter: PatternRewriter) -> None:
        def call(row: Intrinsic, *operands: SSAValue, level: str = "") -> IntrinsicOp:
            return form_class(row, level).make(operands)

        one, dense, event_id = (
            constant_before(op, number, _INT32) for number in (1, VECTOR_BYTES // BLOCK_BYTES, 0)
        )
        event = constant_before(op, Event(Pipe.V, Pipe.S).name, types.EnumType.of("HardEvent"))
        calls = [call(intrinsics.REDUCE_SUM, *op.inputs, one, dense, level=CONTINUOUS)]
        if op not in self.state.counts:
            calls = [call(intrinsics.SET_MASK_COUNT), *calls, call(intrinsics.SET_MASK_NORM)]
        # Kernels read the sum at once, because the count form makes the scalar unit wait for it.
        calls += [call(row, event, event_id) for row in (intrinsics.SET_FLAG, intrinsics.WAIT_FLAG)]
        rewriter.replace(op, calls)
