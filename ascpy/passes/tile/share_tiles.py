"""Shares each tile loop among the cores that bring it the same work, or runs it whole on each."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.dialects.asc.base import all_ops
from ascpy.passes.sync.synchronised import synchronised_kernels


class ShareTiles(ModulePass):
    name = "share-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            if any(inner.name == "asc.tile_loop" for inner in all_ops(kernel)):
                from ascpy.passes.tile.shares import share_loops

                share_loops(kernel)
