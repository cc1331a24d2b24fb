"""Sizes tiles, and gives each automatic tensor an address, or two to alternate between."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.dialects.asc.base import all_ops, ops_in
from ascpy.passes.synchronised import synchronised_kernels


class PlanUb(ModulePass):
    name = "plan-ub"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = list(synchronised_kernels(op))
        for function in ops_in(op.body.block):
            if calls := [call for call in all_ops(function) if call.name.startswith("asc.adv_")]:
                from ascpy.passes.automatic.temporaries import provide_temporaries

                if provide_temporaries(function, calls) and function not in kernels:
                    kernels.append(function)
        for kernel in kernels:
            from ascpy.passes.automatic.placing import plan_kernel

            plan_kernel(kernel)
