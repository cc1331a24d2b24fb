"""Orders the pipes: mutexes around the uses of each buffer, and flags for what that leaves."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.passes.sync.synchronised import synchronised_kernels


class InsertSync(ModulePass):
    name = "insert-sync"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            from ascpy.passes.sync.ordering import order_kernel

            order_kernel(kernel)
