"""Verifies a module: each op's own rules, and the structure that xDSL's `verify` leaves out."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.traits import IsTerminator
from xdsl.utils.exceptions import VerifyException

from ascpy.dialects.asc.base import AscOp, InvalidOpError, Place, ops_in, require
from ascpy.dialects.asc.control import FuncOp, LoopOp, ScopeOp
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.asc.traits import kind_has
from ascpy.dialects.asc.values import ConstantOp

_MAX_REMEMBERED = 100_000
_passed: set[tuple[object, ...]] = set()


@headroom()
def verify(module: ModuleOp) -> None:
    if len(_passed) > _MAX_REMEMBERED:
        _passed.clear()
    _verify_block(module.body.block, set(), Place({}))


def _verify_block(block: Block, visible: set[SSAValue], place: Place) -> None:
    defined: list[SSAValue] = [*block.args]
    visible.update(defined)
    is_top = place.scope is None
    for op in ops_in(block):
        try:
            require(isinstance(op, AscOp), "only ops of ascpy's dialects may appear")
            require(visible.issuperset(op.inputs), "an operand is used before its definition")
            require(is_top == (type(op) is FuncOp), "it cannot stand here")
            if kind_has(type(op), IsTerminator):
                require(op.next_op is None, "it must end its block")
            _verify_own_rules(op)
            op.verify_place(place)
        except VerifyException as error:
            raise InvalidOpError(op, str(error)) from None
        for region in op.regions:
            _verify_block(region.block, visible, _inside(op, place))
        if type(op) is FuncOp:
            place.functions[op.symbol.data] = op
        if op.results:
            visible.update(op.results)
            defined += op.results
    visible.difference_update(defined)


def _inside(op: AscOp, place: Place) -> Place:
    if isinstance(op, ScopeOp):
        return Place(place.functions, op)
    return Place(place.functions, place.scope, op) if isinstance(op, LoopOp) else place


def _verify_own_rules(op: AscOp) -> None:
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
