"""Tile loops, and the conditions that a tile program puts on its numbers."""

from typing import Any

from xdsl.dialects.builtin import ArrayAttr, IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryWriteEffect, Pure, RecursiveMemoryEffect

from ascpy.dialects.asc.attributes import TruthAttr, literal_of
from ascpy.dialects.asc.base import AscOp, require
from ascpy.dialects.asc.control import LoopOp
from ascpy.dialects.asc.types import BOOL, INT64
from ascpy.dialects.tile.types import AxisType, axis_name, is_axis


class TileOp(AscOp):
    """Any op of this dialect."""

    def literal(self, key: str, default: Any = None) -> Any:
        """The Python value of a property."""
        return literal_of(self.properties[key]) if key in self.properties else default


@irdl_op_definition
class TileLoopOp(TileOp, LoopOp):
    """Cuts each extent into tiles, and runs its body for each combination of them.

    `sizes` fixes an axis's tiles, where it is not 0, and `most` limits them. The loop of
    `asc.rows` has one more operand, the length of a row.
    """

    name = "tile.loop"
    traits = traits_def(RecursiveMemoryEffect())
    sizes = prop_def(ArrayAttr[IntAttr])
    most = opt_prop_def(IntAttr)
    split = prop_def(TruthAttr)
    args = var_operand_def(INT64)
    region = region_def("single_block")

    @property
    def axes(self) -> tuple[str, ...]:
        return tuple(map(axis_name, self.body.args))

    @property
    def extents(self) -> tuple[SSAValue, ...]:
        return self.inputs[: len(self.body.args)]

    @property
    def row_length(self) -> SSAValue | None:
        return self.inputs[-1] if len(self.inputs) > len(self.body.args) else None

    def verify_(self) -> None:
        rank = len(self.body.args)
        require(all(map(is_axis, self.body.args)), "its body takes axes")
        require(len(self.sizes) == rank, "each axis needs a size, or 0")
        require(len(self.inputs) in (rank, 2 if rank == 1 else rank), "each axis needs an extent")
        require(min((*self.literal("sizes"), self.literal("most", 0))) >= 0, "a size is negative")


class StepOp(TileOp):
    """A number that describes the step under way."""

    traits = traits_def(Pure())
    axis = operand_def(AxisType)
    result = result_def(INT64)


@irdl_op_definition
class StartOp(StepOp):
    name = "tile.start"


@irdl_op_definition
class SizeOp(StepOp):
    name = "tile.size"


@irdl_op_definition
class RequireOp(TileOp):
    """Stops the kernel unless the condition holds. The numbers go into the `{}` of `problem`.

    Without a `problem`, it is something that the compiler took from a launch's shapes.
    """

    name = "tile.require"
    traits = traits_def(MemoryWriteEffect())
    problem = opt_prop_def(StringAttr)
    fix = opt_prop_def(StringAttr)
    condition = operand_def(BOOL)
    numbers = var_operand_def(INT64)

    def verify_(self) -> None:
        fields = self.literal("problem", "").count("{}")
        require(fields == len(self.numbers), "each number needs a field")


@irdl_op_definition
class BroadcastOp(TileOp):
    """The length that two dimensions broadcast to. With `onto`, only the first may stretch."""

    name = "tile.broadcast"
    traits = traits_def(MemoryWriteEffect())
    onto = opt_prop_def(TruthAttr)
    first = operand_def(INT64)
    second = operand_def(INT64)
    result = result_def(INT64)


@irdl_op_definition
class StretchOp(TileOp):
    """The step along a dimension that was broadcast: 0 if it stretched, and otherwise 1."""

    name = "tile.stretch"
    traits = traits_def(Pure())
    own = operand_def(INT64)
    broadcast = operand_def(INT64)
    result = result_def(INT64)
