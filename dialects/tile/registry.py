"""Every op and type of the dialect."""

from xdsl.ir import Dialect

from ascpy.dialects.tile import arrays, groups, loops
from ascpy.dialects.tile.types import ALL_TYPES

OPS = (
    *(loops.TileLoopOp, loops.StartOp, loops.SizeOp, loops.RequireOp),
    *(loops.BroadcastOp, loops.StretchOp),
    *(arrays.ViewOp, arrays.TileLoadOp, arrays.TileStoreOp, arrays.PickOp, arrays.SplatOp),
    *(arrays.PositionsOp, arrays.MapOp, arrays.ReduceOp, arrays.ScanOp, arrays.TopOp),
    *(arrays.FlattenOp, arrays.ExtentOp, arrays.ItemOp, arrays.PrintOp),
    *(groups.GroupOp, groups.CopyOp, groups.SweepOp, groups.ComputeOp, groups.BufferOp),
    *(groups.StrideOp, groups.ReadOp, groups.WriteOp, groups.PlacesOp, groups.FoldOp),
    *(groups.PrefixOp, groups.BestOp),
)


def dialect() -> Dialect:
    return Dialect("tile", list(OPS), list(ALL_TYPES))
