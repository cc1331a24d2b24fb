"""Removes what nothing uses: values, variables that are never read, and empty control flow."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.pipe_objects import declares_pipe
from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp, all_ops, erase, ops_in
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.asc.values import DeclareOp, StoreOp, VarOp


class DeadCode(ModulePass):
    name = "dead-code"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = ops_in(op.body.block)
        for function in functions:
            remove_dead_code(function)
        callees = [function for function in functions if function.kind.data != "kernel"]
        if callees and len(callees) < len(functions):
            called = {o.symbol.data for o in all_ops(op) if isinstance(o, control.InvokeOp)}
            for function in callees:
                if function.symbol.data not in called:
                    erase(function)


def remove_dead_code(function: AscOp) -> None:
    # A store that a removed load needed may come after it, in a loop.
    while _sweep(function.regions[0].block):
        pass


def _sweep(block: Block) -> bool:
    """Returns whether a variable went, which may free what fed it."""
    again = False
    for op in reversed(ops_in(block)):
        if op.parent is None:
            continue
        for region in op.regions:
            again |= _sweep(region.block)
        if type(op) is VarOp and op.result.first_use and _is_only_stored_to(op.result):
            for use in list(op.result.uses):
                erase(use.operation)
            again = True
        if not (op.results and op.results[0].first_use) and _has_no_effect(op):
            erase(op)
    return again


def _is_only_stored_to(variable: SSAValue) -> bool:
    return all(type(use.operation) is StoreOp for use in variable.uses)


def _has_no_effect(op: AscOp) -> bool:
    if not may_write(op):
        return True
    if type(op) is DeclareOp:
        return not declares_pipe(op)
    # A `while` may be there to never end.
    if op.regions and not isinstance(op, control.WhileOp):
        inner: Any = (inner for region in op.regions for inner in region.block.ops)
        return all(isinstance(o, control.YieldOp) or _has_no_effect(o) for o in inner)
    return False
