"""Moves the arithmetic, views and checks of tile code to earlier places that give the same."""

from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, all_ops, move_before, ops_in
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.tile import arrays, loops
from ascpy.dialects.tile.loops import TileOp
from ascpy.dialects.tile.types import is_tile
from ascpy.passes.tile.base import always_runs, is_made_in, tile_loops_around

ARITHMETIC = values.ArithOp, values.ConvertOp, values.OffsetOp, values.MemberOp
MOVABLE = *ARITHMETIC, arrays.ViewOp, loops.StretchOp
_CHECKS = loops.RequireOp, loops.BroadcastOp


class Mover:
    def __init__(self, kernel: AscOp) -> None:
        self.kernel, self.program = kernel, Program(kernel)

    def move_all(self) -> None:
        self._move_out_of_loops()
        for block in (self.kernel.regions[0].block, *self._blocks()):
            first = None
            for op in ops_in(block):
                if isinstance(op, _CHECKS) and first is not None:
                    self._move(op, first)
                elif op.results and is_tile(op.results[0]):
                    first = first or op
                elif op.regions or not isinstance(op, (*MOVABLE, *_CHECKS, values.LoadOp)):
                    first = first if isinstance(op, loops.StepOp | arrays.ExtentOp) else None

    def _blocks(self) -> list[Block]:
        return [region.block for op in all_ops(self.kernel) for region in op.regions]

    def _move_out_of_loops(self) -> None:
        for op in all_ops(self.kernel):
            if isinstance(op, TileOp) and op.parent is not None:
                for loop in tile_loops_around(op):
                    if isinstance(op, _CHECKS) and always_runs(op, loop) and self._move(op, loop):
                        break
                    for operand in op.inputs:
                        self.bring(operand, loop)

    def _move(self, op: AscOp, anchor: AscOp) -> bool:
        if not all([self.bring(operand, anchor) for operand in op.inputs]):
            return False
        move_before(anchor, op)
        return True

    def bring(self, value: SSAValue, anchor: AscOp) -> bool:
        """Has a value exist before `anchor`, if that can be done."""
        op: Any = value.owner
        if isinstance(op, Block):
            return not is_made_in(value, anchor) and op.is_ancestor(anchor)
        if type(op) is values.ConstantOp or not _follows(op, anchor):
            return True
        return self._can_move(op, anchor) and self._move(op, anchor)

    def _can_move(self, op: Any, anchor: AscOp) -> bool:
        if type(op) is values.LoadOp:
            root = values.root_of(op.place)
            if is_tile(root) or root in self.program.lent:
                return False
            stores = self.program.stores.get(root, ())
            return not stores or (
                anchor.is_ancestor(op) and not any(map(anchor.is_ancestor, stores))
            )
        if type(op) is values.OffsetOp and type(op.result.type) is not types.GmPointerType:
            # A view keeps what its tensor pointed to when it was made.
            users = [use.operation for use in op.base.uses]
            if any(hasattr(u, "changed") and u.changed() and _follows(u, anchor) for u in users):
                return False
        may_fault = type(op) is values.ConvertOp and op.mode.data != "exact"
        if type(op) is values.ArithOp and op.operator.data in ("div", "rem", "floordiv", "mod"):
            may_fault = not constant_of(op.inputs[1]) and not _is_at_least_one(op.inputs[1])
        is_sure = op.parent is anchor.parent or (anchor.is_ancestor(op) and always_runs(op, anchor))
        return isinstance(op, MOVABLE) and (is_sure or not may_fault)


def _is_at_least_one(value: SSAValue) -> bool:
    op = value.owner
    return (
        type(op) is values.ArithOp
        and op.operator.data == "max"
        and 1 in map(constant_of, op.inputs)
    )


def _follows(op: Any, anchor: Operation) -> bool:
    """Whether it is `anchor`, is inside it, or comes after it."""
    while op is not None and op.parent is not anchor.parent:
        op = op.parent_op()
    return op is not None and not op.is_before_in_block(anchor)
