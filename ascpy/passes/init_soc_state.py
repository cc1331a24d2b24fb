"""Gives a kernel without a TPipe the `InitSocState()` that a TPipe's constructor would call.

Where one of its calls needs a TPipe, it gets the TPipe itself, which takes no UB.
"""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc.base import all_ops, insert_before, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import ObjectType
from ascpy.dialects.asc.values import DeclareOp
from ascpy.passes.rules import rules_of

_PIPE = ObjectType.of("TPipe")


class InitSocState(ModulePass):
    name = "init-soc-state"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in ops_in(op.body.block):
            if isinstance(function, FuncOp) and function.prop("kind") == "kernel":
                _initialise(function)


def _lacks_pipe(kernel: FuncOp) -> bool:
    needing: IntrinsicOp | None = None
    for op in all_ops(kernel):
        if type(op) is DeclareOp and op.result.type is _PIPE:
            if needing is None:
                return False
            raise CompileError(
                f"on the Ascend 950 this form of {needing.INTRINSIC.title} needs the TPipe, which "
                f"line {position_of(op.location).line} creates only later",
                "create the TPipe first",
                needing.location,
            )
        if needing is None and isinstance(op, IntrinsicOp):
            needs_pipe = rules_of(op.INTRINSIC.name).needs_pipe
            needing = op if needs_pipe and needs_pipe(op) else None
    return needing is not None


def _initialise(kernel: FuncOp) -> None:
    if _lacks_pipe(kernel):
        pipe = DeclareOp.make((), _PIPE, kernel.location)
        pipe.label = "pipe"
        return insert_before(ops_in(kernel.body)[0], pipe)
    for op in ops_in(kernel.body):
        if op.name == "asc.init_soc_state" or (op.results and op.results[0].type is _PIPE):
            return
        # Work that comes before the TPipe needs the state too.
        if op.regions or op.name == "asc.invoke" or (isinstance(op, IntrinsicOp) and op.FORM.pipe):
            break
    call = form_class("init_soc_state").make(location=kernel.location)
    if kernel.body.first_op is None:
        kernel.body.add_op(call)
    else:
        insert_before(kernel.body.first_op, call)
