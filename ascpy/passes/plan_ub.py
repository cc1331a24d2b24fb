"""Sizes tiles, and gives each automatic tensor an address, or two to alternate between."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.passes.synchronised import synchronised_kernels


class PlanUb(ModulePass):
    name = "plan-ub"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            from ascpy.passes.automatic.placing import plan_kernel

            plan_kernel(kernel)
