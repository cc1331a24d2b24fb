"""The dimensions of the tile values that tracing records."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.dialects.tile import arrays
from ascpy.dialects.tile.types import SLICE, dims_of, is_tile

# For each dimension its axis, its extent, or None where it is 1.
Shape = list[Any]


def first_value(variable: SSAValue) -> SSAValue:
    """The first tile that tracing put in a variable. All others have its shape."""
    op: Any = variable.owner
    if op.inputs:
        return op.inputs[0]  # type: ignore[no-any-return]
    stores = [use.operation for use in variable.uses if type(use.operation) is StoreOp]
    return next(inner for inner in op.parent.walk() if inner in stores).operands[1]  # type: ignore[no-any-return]


def _shaped_by(value: SSAValue) -> list[SSAValue]:
    op: Any = value.owner
    if type(op) is VarOp:
        return [first_value(value)]
    if type(op) in (arrays.MapOp, LoadOp) or isinstance(op, arrays.AlongOp):
        return [operand for operand in op.inputs if is_tile(operand)]
    return []


class Shapes:
    def __init__(self) -> None:
        self._known: dict[SSAValue, Shape] = {}

    def __call__(self, value: SSAValue) -> Shape:
        """Of a tile, or of a variable that holds one."""
        pending = [value]
        while pending:
            missing = [each for each in _shaped_by(pending[-1]) if each not in self._known]
            if pending[-1] in self._known:
                pending.pop()
            elif missing:
                pending += missing
            else:
                done = pending.pop()
                kinds = dims_of(done)
                self._known[done] = [
                    None if k == 1 else d for k, d in zip(kinds, self._own(done), strict=True)
                ]
        return self._known[value]

    def _own(self, value: SSAValue) -> Shape:
        op: Any = value.owner
        if isinstance(op, arrays.SelectingOp):
            return list(op.selection.shape)
        if type(op) is arrays.PositionsOp:
            return [op.dimension]
        given = [shape for operand in _shaped_by(value) if (shape := self._known[operand])]
        shape = [
            next((d for d in dims if d is not None), None) for dims in zip(*given, strict=True)
        ]
        if type(op) is arrays.TopOp:
            shape[op.literal("dims")[0]] = op.inputs[1]
        elif type(op) is arrays.FlattenOp:
            (at,) = op.literal("dims")
            shape[at : at + 2] = [op.inputs[1]]
        return shape


def has_slices(value: SSAValue) -> bool:
    return SLICE in dims_of(value)
