"""Refuses, or asserts against, a loop whose result would depend on where its tiles are cut."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.aliases import aliases_of
from ascpy.dialects.asc.base import all_ops
from ascpy.passes.sync.synchronised import synchronised_kernels


class CheckOverlaps(ModulePass):
    name = "check-overlaps"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            if aliases_of(kernel) or any(o.name == "asc.tile_access" for o in all_ops(kernel)):
                from ascpy.passes.tile.overlaps import check_overlaps

                check_overlaps(kernel)
