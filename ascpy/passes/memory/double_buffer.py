"""Marks the automatic tensors that may have a second buffer; `plan-ub` gives it if UB allows."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.passes.sync.synchronised import synchronised_kernels


class DoubleBuffer(ModulePass):
    name = "double-buffer"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            from ascpy.passes.memory.streams import mark_streams

            mark_streams(kernel)
