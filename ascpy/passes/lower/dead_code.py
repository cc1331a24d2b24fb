"""Removes what nothing uses: values, variables that are never read, and empty control flow."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.traits import MemoryWriteEffect
from xdsl.transforms.dead_code_elimination import RemoveUnusedOperations

from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.control import InvokeOp, functions_of, kernels_of
from ascpy.dialects.asc.traits import kind_has
from ascpy.dialects.asc.values import StoreOp, VarOp
from ascpy.passes.rewriting import rewrite


class DeadCode(ModulePass):
    name = "dead-code"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions, kernels = functions_of(op), kernels_of(op)
        for function in functions:
            remove_dead_code(function)
        if kernels and len(kernels) < len(functions):
            called = {inner.symbol for inner in all_ops(op) if isinstance(inner, InvokeOp)}
            for function in functions:
                if function not in kernels and function.symbol not in called:
                    erase(function)


class RemoveUnreadStores(RewritePattern):
    """To xDSL a store is an effect, even one to a variable that nothing reads."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if type(op) is VarOp and all(type(use.operation) is StoreOp for use in op.result.uses):
            for use in list(op.result.uses):
                rewriter.erase(use.operation)


def remove_dead_code(function: Operation) -> None:
    patterns = RemoveUnreadStores(), RemoveUnusedOperations()
    # Users come first. In a loop, a store may follow the load that kept it, and so go next time.
    while rewrite(filter(_may_be_dead, reversed(all_ops(function))), *patterns):
        pass


def _may_be_dead(op: Operation) -> bool:
    """Spares xDSL most ops: it takes microseconds to gather the effects of each, and of a body."""
    if op.results:
        return op.results[0].first_use is None or type(op) is VarOp
    if op.regions:
        return all(region.block.is_empty for region in op.regions)
    return not kind_has(type(op), MemoryWriteEffect)
