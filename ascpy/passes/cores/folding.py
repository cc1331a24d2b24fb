"""Answers `asc.ascend_is_aic()`, and drops the branches that a kind of core never takes."""

from typing import Any

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascpy.analysis.examples import computed
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.intrinsics.traits import Gives, Result, has
from ascpy.dialects.target import CoreKind
from ascpy.passes.rewriting import constant_before


def settle_kind(kernel: Operation, kind: CoreKind) -> None:
    settled: set[SSAValue] = set()

    def settle(op: Any, value: bool) -> None:
        settled.add(constant := constant_before(op, value, types.BOOL))
        op.results[0].replace_all_uses_with(constant)
        erase(op)

    for op in all_ops(kernel):
        if not kernel.is_ancestor(op):
            continue
        if has(op, Gives(Result.IS_CUBE)):
            settle(op, kind is CoreKind.CUBE)
        elif settled.isdisjoint(op.inputs):
            continue
        elif type(op) is control.IfOp:
            _take_branch(op)
        elif type(op) is values.ArithOp and op.result.type is types.BOOL:
            given = [*map(values.constant_of, op.inputs)]
            if op.operator.data == "not":
                settle(op, not given[0])
            elif None not in given and (found := computed(op.operator.data, *given)) is not None:
                settle(op, bool(found))


def _take_branch(op: control.IfOp) -> None:
    block = op.regions[not values.constant_of(op.condition)].block
    last: Any = block.last_op
    if type(last) is control.YieldOp:
        op.results[0].replace_all_uses_with(last.value)
        erase(last)
    elif isinstance(last, control.JumpOp):
        while op.next_op is not None:
            erase(op.parent.last_op)  # type: ignore[union-attr,arg-type]
    Rewriter.inline_block(block, InsertPoint.before(op))
    erase(op)
