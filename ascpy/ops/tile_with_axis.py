"""TileWithAxis: `tiles` copies of x, joined along an axis."""

import math
from typing import Any

import ascpy as asc


@asc.op(
    dtypes=[asc.float32, asc.float16, asc.bfloat16, asc.int32, asc.int8, asc.uint8],
    name="TileWithAxis",
    attrs=[
        asc.Attr("axis", int, 0, declare_default=False),
        asc.Attr("tiles", int, 1, declare_default=False),
    ],
    config={
        "DynamicCompileStaticFlag": True,
        "DynamicFormatFlag": False,
        "DynamicRankSupportFlag": True,
        "DynamicShapeSupportFlag": True,
        "NeedCheckSupportFlag": False,
        "PrecisionReduceFlag": True,
        "opFile.value": "tile_with_axis_apt",
    },
    frozen=True,
    stands_in=True,
)
def join_copies(x: asc.Tensor, axis: int = 0, tiles: int = 1) -> Any:
    assert tiles > 0, f"tiles must be positive, not {tiles}"
    assert x.ndim == 0 or -x.ndim <= axis < x.ndim, (
        f"axis must be from {-x.ndim} to {x.ndim - 1} for x of shape {x.shape}, not {axis}"
    )
    before, after = x.shape[:axis], x.shape[axis:]
    # A scalar counts as one element.
    length = math.prod(after[:1])
    assert length <= 2**59 // tiles, f"{tiles} copies of shape {x.shape} are too many"
    y = asc.empty((*before, length * tiles, *after[1:]), x.dtype)
    rows, row = math.prod(before), math.prod(after)
    y.reshape(rows, tiles, row)[...] = x.reshape(rows, 1, row)
    return y


TILE_WITH_AXIS = join_copies


def tile_with_axis(x: Any, axis: int = 1, tiles: int = 1) -> Any:
    """`tiles` copies of `x`, joined along `axis`. A scalar gives shape [tiles] for any axis."""
    return TILE_WITH_AXIS(x, axis, tiles)
