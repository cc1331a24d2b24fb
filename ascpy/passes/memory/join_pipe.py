"""Makes a kernel with a TPipe take its UB and its mutex ids from it, as the manual asks."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.pipe_objects import declares_pipe
from ascpy.dialects.asc.base import all_ops, ops_in

_BESIDE_PIPE = {"asc.local_tensor", "asc.allocator_alloc", "asc.mutex_lock", "asc.automatic_floor"}


class JoinPipe(ModulePass):
    name = "join-pipe"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in ops_in(op.body.block):
            ops = all_ops(function) if function.kind.data == "kernel" else []
            if any(map(declares_pipe, ops)) and any(o.name in _BESIDE_PIPE for o in ops):
                from ascpy.passes.memory.joining import join_pipe

                join_pipe(function)
