"""Tile values over named axes, and the regions that hold them. No tile leaves its region.

`tile.splat`, `tile.map` and `tile.print` appear here too.
"""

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
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure, RecursiveMemoryEffect

from ascpy.dialects.asc.attributes import TruthAttr
from ascpy.dialects.asc.base import Place, require
from ascpy.dialects.asc.control import RegionOp
from ascpy.dialects.asc.traits import AllocatesResult
from ascpy.dialects.asc.types import INT64, LocalType
from ascpy.dialects.tile.arrays import REDUCTIONS, ValueOp
from ascpy.dialects.tile.loops import TileOp
from ascpy.dialects.tile.types import TileType, is_tile

Names = ArrayAttr[StringAttr]


class OverAxesOp(TileOp, RegionOp):
    """Brings in axes, each with one operand: its extent."""

    traits = traits_def(RecursiveMemoryEffect())
    axes = prop_def(Names)
    args = var_operand_def(INT64)
    region = region_def("single_block")

    @property
    def extents(self) -> dict[str, SSAValue]:
        return dict(zip(self.literal("axes"), self.inputs, strict=True))

    def verify_(self) -> None:
        require(len(self.axes) == len(self.args), "each axis needs an extent")


@irdl_op_definition
class GroupOp(OverAxesOp):
    """Reads all that it reads, then writes all that it writes. It has its loops' axes too.

    That holds however its axes are cut, except for those that must stay `whole`.
    """

    name = "tile.group"
    whole = opt_prop_def(Names)


@irdl_op_definition
class CopyOp(OverAxesOp):
    """One read and one write, between GM and UB. Its axes go from the outermost in."""

    name = "tile.copy"


@irdl_op_definition
class SweepOp(OverAxesOp):
    """One nest of loops over UB, with the axis `lane` along the registers.

    Its axes go from the outermost in. With `is_single`, one register holds all of `lane`. The
    `joined` axes end with `lane`, and go along the registers together.
    """

    name = "tile.sweep"
    lane = opt_prop_def(StringAttr)
    is_single = opt_prop_def(TruthAttr)
    joined = opt_prop_def(Names)


@irdl_op_definition
class ComputeOp(TileOp, RegionOp):
    """Sweeps that become one vector function."""

    name = "tile.compute"
    traits = traits_def(RecursiveMemoryEffect())
    region = region_def("single_block")

    def verify_place(self, place: Place) -> None:
        require(all(isinstance(op, SweepOp) for op in self.body.ops), "it holds only sweeps")


@irdl_op_definition
class BufferOp(TileOp):
    """UB for a tile that outlives its group. An axis of a loop takes one step's worth."""

    name = "tile.buffer"
    traits = traits_def(AllocatesResult())
    axes = prop_def(Names)
    args = var_operand_def(INT64)
    result = result_def(LocalType)

    def verify_(self) -> None:
        require(len(self.axes) == len(self.args), "each axis needs an extent")


@irdl_op_definition
class StrideOp(TileOp):
    """Of an axis of a `tile.buffer`, which is not yet laid out. That of its last is 1."""

    name = "tile.stride"
    traits = traits_def(Pure())
    axis = prop_def(StringAttr)
    buffer = operand_def(LocalType)
    result = result_def(INT64)


class StridedOp(TileOp):
    """Names `offset + sum(stride * position)` for each combination of its axes' positions.

    The operands are its tiles, then the memory, the offset and the strides. Each tile but a stored
    value and a mask is an index, and adds a stride and a bound at the end.
    """

    axes = prop_def(Names)
    tensor = opt_prop_def(StringAttr)
    # The axes whose positions count from the start of their step, and those with negative strides.
    head = opt_prop_def(Names)
    backwards = opt_prop_def(Names)
    is_masked = opt_prop_def(TruthAttr)
    # Along this axis, runs of 32 bytes lie apart: by as many blocks as its stride says.
    blocked = opt_prop_def(StringAttr)
    # As in `tile.view`.
    dense = opt_prop_def(IntAttr)
    # The compiler's own tensors suit 16-bit indices, and have room to spare after 64-bit elements.
    is_own = opt_prop_def(TruthAttr)
    # For `tile_copy`: its family and depth, whether steps are apart, and whether it is surely used.
    # In a group, how many of the plain loops around it go to other elements each time.
    apart = opt_prop_def(ArrayAttr[IntAttr])
    args = var_operand_def()

    def verify_(self) -> None:
        tiles = sum(map(is_tile, self.inputs))
        indices = tiles - isinstance(self, WriteOp) - self.literal("is_masked", False)
        numbers = self.inputs[tiles + (not isinstance(self, PlacesOp)) :]
        require(indices >= 0 and len(numbers) == 1 + len(self.axes) + 2 * indices, "bad operands")
        require(all(number.type is INT64 for number in numbers), "the numbers must be int64")


@irdl_op_definition
class ReadOp(StridedOp):
    name = "tile.read"
    traits = traits_def(MemoryReadEffect())
    result = result_def(TileType)


@irdl_op_definition
class WriteOp(StridedOp):
    name = "tile.write"
    traits = traits_def(MemoryWriteEffect())
    accumulate = opt_prop_def(TruthAttr)


@irdl_op_definition
class PlacesOp(StridedOp):
    """Those numbers themselves. It has no memory."""

    name = "tile.places"
    traits = traits_def(Pure())
    result = result_def(TileType)


class OverOp(ValueOp):
    """It goes over some axes of its first operand."""

    over = prop_def(Names)
    args = var_operand_def(TileType)

    def verify_(self) -> None:
        require(self.over.data and self.args, "it needs an axis and an operand")


@irdl_op_definition
class FoldOp(OverOp):
    name = "tile.fold"
    function = prop_def(StringAttr)

    def verify_(self) -> None:
        super().verify_()
        require(self.function.data in REDUCTIONS, "no such function")


@irdl_op_definition
class PrefixOp(OverOp):
    """The running sum, which starts from a second operand if there is one."""

    name = "tile.prefix"


@irdl_op_definition
class BestOp(OverOp):
    """The greatest keys over its first axis, or their indices, in order along its second."""

    name = "tile.best"
    function = prop_def(StringAttr)
