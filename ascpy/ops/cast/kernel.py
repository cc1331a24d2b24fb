"""Cast's kernel: each core streams its block through UB, loads and stores overlapping."""

from typing import Any

import ascpy as asc
from ascpy.ops.cast.convert import convert, convert_tile
from ascpy.ops.cast.policy import POLICIES, is_copy
from ascpy.ops.cast.tiling import BUFFERS, SPARE_BYTES, CastTilingData

# Clearing this bit of the CTRL register lets each cast's trait say whether it saturates.
OVERRIDE = 60


def byte_count(count: Any, dtype: asc.DataType) -> Any:
    return count * dtype.sizeof() if dtype.bits >= 8 else asc.ceildiv(count, 8 // dtype.bits)


def from_element(address: asc.GlobalAddress, start: Any, dtype: asc.DataType) -> asc.GlobalTensor:
    """`address` is of unsigned integers, each holding one `dtype` or several."""
    packed = address.dtype.bits // dtype.bits
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + (start // packed if packed > 1 else start))
    return tensor


@asc.jit
def cast_kernel(
    x: asc.GlobalAddress,
    y: asc.GlobalAddress,
    tiling: CastTilingData,
    x_dtype: asc.ConstExpr[Any],
    y_dtype: asc.ConstExpr[Any],
) -> None:
    policy, converts = POLICIES.get((x_dtype, y_dtype)), not is_copy(x_dtype, y_dtype)
    is_last_core = asc.get_block_idx() == tiling.cores - 1
    tiles = tiling.last_core_tiles if is_last_core else tiling.tiles
    tail = tiling.last_core_tail if is_last_core else tiling.tail
    tail_loops = tiling.last_core_tail_loops if is_last_core else tiling.tail_loops

    pipe = asc.TPipe()
    if not converts:
        x_queue = y_queue = asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT)
        pipe.init_buffer(x_queue, BUFFERS, byte_count(tiling.tile, x_dtype))
    else:
        x_queue, y_queue = asc.TQue(asc.TPosition.VECIN), asc.TQue(asc.TPosition.VECOUT)
        pipe.init_buffer(x_queue, BUFFERS, byte_count(tiling.tile, x_dtype) + SPARE_BYTES)
        pipe.init_buffer(y_queue, BUFFERS, byte_count(tiling.tile, y_dtype))
    if policy is not None:
        asc.set_ctrl_spr(OVERRIDE, OVERRIDE, 0)

    for tile in range(tiles):
        start = asc.get_block_idx() * tiling.per_core + tile * tiling.tile
        is_tail = tile == tiles - 1
        count = tail if is_tail else tiling.tile
        padding = asc.DataCopyPadExtParams(x.dtype)
        if y_dtype.bits == 4 < x_dtype.bits:
            # A zero completes the last byte of an odd count.
            padding = asc.DataCopyPadExtParams(x.dtype, True, 0, count & 1, 0)
        x_local = x_queue.alloc_tensor(x.dtype)
        x_shape = asc.DataCopyExtParams(1, byte_count(count, x_dtype))
        x_gm = from_element(x, start, x_dtype)
        x_gm.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
        asc.data_copy_pad(x_local, x_gm, x_shape, padding)
        x_queue.enque(x_local)

        if converts:
            x_tile, y_tile = x_queue.deque(x.dtype), y_queue.alloc_tensor(y.dtype)
            if policy is None:
                convert_tile(y_tile, x_tile, count, x_dtype, y_dtype)
            else:
                loops = (tail_loops if is_tail else tiling.tile_loops).cast(asc.uint16)
                convert(y_tile, x_tile, loops, tiling.in_step, tiling.out_step, policy)
            x_queue.free_tensor(x_tile)
            y_queue.enque(y_tile)

        y_local = y_queue.deque(y.dtype)
        y_shape = asc.DataCopyExtParams(1, byte_count(count, y_dtype))
        y_gm = from_element(y, start, y_dtype)
        asc.data_copy_pad(y_gm, y_local, y_shape)
        y_queue.free_tensor(y_local)
