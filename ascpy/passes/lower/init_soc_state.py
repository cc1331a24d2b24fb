"""Gives a kernel without a TPipe the `InitSocState()` that a TPipe's constructor would call.

Where one of its calls cannot do without a TPipe, it gets the TPipe itself, which takes no UB.
"""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ascpy.analysis.allocations import declares_pipe
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.control import FuncOp, InvokeOp, kernels_of
from ascpy.dialects.asc.types import PIPE
from ascpy.dialects.asc.values import DeclareOp
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.rules import NeedsPipe
from ascpy.dialects.intrinsics.traits import has
from ascpy.passes.lower.counted_sums import sum_without_pipe


class InitSocState(ModulePass):
    name = "init-soc-state"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels_of(op):
            _initialise(op, kernel)


def _lacking_pipe(kernel: FuncOp) -> list[IntrinsicOp]:
    """The calls that need a TPipe, if the kernel has none."""
    needing: list[IntrinsicOp] = []
    for op in all_ops(kernel):
        if declares_pipe(op):
            if not needing:
                return []
            raise CompileError(
                f"on the Ascend 950 this form of {needing[0].INTRINSIC.title} needs the TPipe, "
                f"which line {position_of(op.location).line} creates only later",
                "create the TPipe first",
                needing[0].location,
            )
        if isinstance(op, IntrinsicOp):
            needs_pipe = op.FORM.one(NeedsPipe)
            if needs_pipe and needs_pipe(Call(op)):
                needing.append(op)
    return needing


def _initialise(module: ModuleOp, kernel: FuncOp) -> None:
    if (needing := _lacking_pipe(kernel)) and not sum_without_pipe(module, needing):
        pipe = DeclareOp.make((), PIPE, kernel.location)
        pipe.label = "pipe"
        Rewriter.insert_op(pipe, InsertPoint.at_start(kernel.body))
        return
    for op in ops_in(kernel.body):
        if has(op, intrinsics.INIT_SOC_STATE) or declares_pipe(op):
            return
        # Work that comes before the TPipe needs the state too.
        if op.regions or type(op) is InvokeOp or (isinstance(op, IntrinsicOp) and op.FORM.pipe):
            break
    call = form_class(intrinsics.INIT_SOC_STATE).make(location=kernel.location)
    Rewriter.insert_op(call, InsertPoint.at_start(kernel.body))
