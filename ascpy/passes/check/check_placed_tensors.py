"""Keeps the tensors that are placed by address apart from the buffers of the kernel's TPipe."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.pipe_objects import FROM_PIPE
from ascpy.dialects.asc.base import all_ops, ops_in


class CheckPlacedTensors(ModulePass):
    name = "check-placed-tensors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in ops_in(op.body.block):
            names = {inner.name for inner in all_ops(function)}
            if "asc.local_tensor" in names and not names.isdisjoint(FROM_PIPE):
                from ascpy.passes.memory.placed_views import keep_apart_from_pipe

                keep_apart_from_pipe(function)
