"""Verifies a module: each op's own rules, and the structure that xDSL's `verify` leaves out."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp, ops_in, require
from ascpy.dialects.asc.base import InvalidOpError as InvalidOpError
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.asc.traits import kind_has
from ascpy.dialects.asc.values import ConstantOp

_MAX_REMEMBERED = 100_000
_passed: set[tuple[Any, ...]] = set()


@headroom()
def verify(module: ModuleOp) -> None:
    if len(_passed) > _MAX_REMEMBERED:
        _passed.clear()
    _Verifier().visit(module.body.block, set(), None, None)


class _Verifier:
    def __init__(self) -> None:
        self.functions: dict[str, control.FuncOp] = {}

    def visit(
        self, block: Block, visible: set[SSAValue], scope: AscOp | None, loop: AscOp | None
    ) -> None:
        defined: list[SSAValue] = [*block.args]
        visible.update(defined)
        for op in ops_in(block):
            try:
                require(isinstance(op, AscOp), "only ops of the asc dialect may appear")
                require(visible.issuperset(op.inputs), "an operand is used before its definition")
                require((scope is None) == (type(op) is control.FuncOp), "it cannot stand here")
                if kind_has(type(op), IsTerminator):
                    require(op.next_op is None, "it must end its block")
                self.own_rules(op)
                if type(op).__module__ == control.__name__:
                    self.structure(op, scope, loop)
            except VerifyException as error:
                raise InvalidOpError(op, str(error)) from None
            for region in op.regions:
                if isinstance(op, control.FuncOp | control.HelperOp):
                    self.visit(region.block, visible, op, None)
                else:
                    inner = op if isinstance(op, control.LoopOp) else loop
                    self.visit(region.block, visible, scope, inner)
            if isinstance(op, control.FuncOp):
                self.functions[op.symbol.data] = op
            if op.results:
                visible.add(op.results[0])
                defined.append(op.results[0])
        visible.difference_update(defined)

    def own_rules(self, op: AscOp) -> None:
        # IRDL verification is the dearest step of a compile, and its verdict depends only on this.
        signature = (
            type(op),
            *[(value.type, type(value.owner) is ConstantOp) for value in op.inputs],
            *[result.type for result in op.results],
            *op.properties.items(),
        )
        if op.regions or signature not in _passed:
            op.verify_()
            _passed.add(signature)

    def structure(self, op: AscOp, scope: AscOp | None, loop: AscOp | None) -> None:
        parent = op.parent_op()
        given = [value.type for value in op.inputs]
        match op:
            case control.FuncOp():
                require(op.symbol.data not in self.functions, "the symbol is already defined")
            case control.InvokeOp():
                callee = self.functions.get(op.symbol.data)
                if callee is None:
                    raise VerifyException("the function must be defined above")
                require(given == list(callee.body.arg_types), "the argument types differ")
            case control.ForOp():
                counters = list(op.body.arg_types)
                require(counters * 3 == given, "the counter and the bounds must have one type")
            case control.IfOp() if op.results:
                ends = [region.block.last_op for region in op.regions]
                require(all(isinstance(e, control.YieldOp) for e in ends), "a branch lacks a yield")
            case control.YieldOp():
                is_branch = isinstance(parent, control.IfOp) and list(parent.result_types) == given
                require(is_branch, "it must give the result of an asc.if")
            case control.ConditionOp():
                require(isinstance(parent, control.WhileOp), "it belongs in an asc.while")
            case control.BreakOp() | control.ContinueOp():
                require(loop is not None, "it is outside any loop")
            case control.ReturnOp() if isinstance(scope, control.HelperOp):
                require(list(scope.result_types) == given, "it must give the helper's result")
