"""Sizes tiles, and gives each automatic tensor an address, or two to alternate between.

Where only a run can tell whether the buffers fit, the kernel tests that.
"""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.buffers import TAKING, sizes_of
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.values import constant_of
from ascpy.passes.sync.synchronised import synchronised_kernels


def _takes_at_run_time(op: AscOp) -> bool:
    """Whether only a run can tell how much UB it takes, or how often."""
    if not isinstance(op, IntrinsicOp) or op.INTRINSIC.name not in (*TAKING, "local_tensor"):
        return False
    is_nested = op.INTRINSIC.name in TAKING and type(op.parent_op()) is not FuncOp
    return is_nested or None in map(constant_of, sizes_of(op))


class PlanUb(ModulePass):
    name = "plan-ub"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = list(synchronised_kernels(op))
        for function in ops_in(op.body.block):
            if calls := [call for call in all_ops(function) if call.name.startswith("asc.adv_")]:
                from ascpy.passes.memory.temporaries import provide_temporaries

                if provide_temporaries(function, calls) and function not in kernels:
                    kernels.append(function)
            if function not in kernels and any(map(_takes_at_run_time, all_ops(function))):
                kernels.append(function)
        for kernel in kernels:
            from ascpy.passes.memory.placing import plan_kernel

            plan_kernel(kernel)
