"""Waits for the scalar stores that cleaning the cache sends to GM; cleaning only starts them."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ascpy.analysis.control_flow import Program
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.intrinsics.traits import Awaits, Channel, Clears, Sets, State, Verbatim, has
from ascpy.passes.rewriting import constant_before, rewrite

_CLEANS = Clears(State.DATA_CACHE)


class SettleStores(ModulePass):
    name = "settle-stores"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        program = Program(op)
        after_store = program.after(program.calls(Sets(State.DATA_CACHE), Verbatim))
        rewrite(filter(after_store.__contains__, program.calls(_CLEANS)), _AwaitStores())


class _AwaitStores(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not _is_settled_next(op):
            memory = constant_before(op, "DDR", types.EnumType.of("MemDsbT"))
            barrier = form_class(intrinsics.DATA_SYNC_BARRIER).make([memory], None, op.location)
            rewriter.insert(barrier, InsertPoint.after(op))


def _is_settled_next(op: Any) -> bool:
    """One barrier does for a run of cleanings."""
    while (op := op.next_op) is not None and not may_write(op):
        pass
    if has(op, Awaits(Channel.STORES)):
        return op.const("arg0") in ("ALL", "DDR")
    return has(op, _CLEANS)
