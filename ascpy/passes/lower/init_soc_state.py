"""Gives a kernel without a TPipe the `InitSocState()` that a TPipe's constructor would call.

Where one of its calls cannot do without a TPipe, it gets the TPipe itself, which takes no UB.
"""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.pipe_objects import PIPE, declares_pipe
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc.base import all_ops, insert_before, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.values import DeclareOp
from ascpy.passes.lower.counted_sums import sum_without_pipe
from ascpy.passes.rules import rules_of


class InitSocState(ModulePass):
    name = "init-soc-state"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in ops_in(op.body.block):
            if isinstance(function, FuncOp) and function.kind.data == "kernel":
                _initialise(op, function)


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
            needs_pipe = rules_of(op.INTRINSIC.name).needs_pipe
            if needs_pipe and needs_pipe(op):
                needing.append(op)
    return needing


def _initialise(module: ModuleOp, kernel: FuncOp) -> None:
    if (needing := _lacking_pipe(kernel)) and not sum_without_pipe(module, needing):
        pipe = DeclareOp.make((), PIPE, kernel.location)
        pipe.label = "pipe"
        return insert_before(ops_in(kernel.body)[0], pipe)
    for op in ops_in(kernel.body):
        if op.name == "asc.init_soc_state" or declares_pipe(op):
            return
        # Work that comes before the TPipe needs the state too.
        if op.regions or op.name == "asc.invoke" or (isinstance(op, IntrinsicOp) and op.FORM.pipe):
            break
    call = form_class("init_soc_state").make(location=kernel.location)
    if kernel.body.first_op is None:
        kernel.body.add_op(call)
    else:
        insert_before(kernel.body.first_op, call)
