"""y = x * scale + bias along the rows of a matrix: multi-core, double-buffered, in registers.

`ascpy compile examples/scale.py` writes the kernel and its tiling header, and
`python examples/scale.py` runs that same C++ on the CPU model.
"""

import ascpy as asc
from ascpy import reg

BUFFERS = 2
LANES = reg.lanes(asc.float32)
TILE_BYTES = 40 * 1024
ROW_BYTES = 16 * 1024


class ScaleTiling(asc.Struct):
    rows = asc.Field(asc.int64)
    cols = asc.Field(asc.int64)
    # A tile is `tile_rows` rows of `tile_cols` columns; the last each way may be smaller.
    tile_rows = asc.Field(asc.uint16)
    tile_cols = asc.Field(asc.uint16)


@asc.vf
def scale_rows(y, x, scale, bias, rows: int, cols: int, pitch: int):
    """Goes down each strip of columns, so that its scale and bias stay in registers."""
    remaining = reg.Counter(cols)
    for col in range(0, cols, LANES):
        mask = reg.update_mask(asc.float32, remaining)
        factor = reg.load_wide(scale + col, mask)
        addend = reg.load_wide(bias + col, mask)
        for row in range(rows):
            offset = row * pitch + col
            value = reg.load_wide(x + offset, mask)
            reg.mul_dst_add(value, factor, addend, mask)
            reg.store_narrow(y + offset, value, mask)


@asc.jit
def copy_in(queue, src, shape):
    local = queue.alloc_tensor(src.dtype)
    asc.data_copy_pad(local, src, shape, asc.DataCopyPadExtParams(src.dtype))
    queue.enque(local)


@asc.jit(default_dtype=asc.float16)
def scale(
    x: asc.GlobalAddress,
    scale: asc.GlobalAddress,
    bias: asc.GlobalAddress,
    y: asc.GlobalAddress,
    tiling: ScaleTiling,
):
    dtype, size = x.dtype, x.dtype.sizeof()
    x_gm, scale_gm, bias_gm, y_gm = map(asc.GlobalTensor, (x, scale, bias, y))
    x_gm.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)

    pipe = asc.TPipe()
    scale_queue, bias_queue = asc.TQue(asc.TPosition.VECIN), asc.TQue(asc.TPosition.VECIN)
    x_queue, y_queue = asc.TQue(asc.TPosition.VECIN), asc.TQue(asc.TPosition.VECOUT)
    pipe.init_buffer(scale_queue, BUFFERS, ROW_BYTES)
    pipe.init_buffer(bias_queue, BUFFERS, ROW_BYTES)
    pipe.init_buffer(x_queue, BUFFERS, TILE_BYTES)
    pipe.init_buffer(y_queue, BUFFERS, TILE_BYTES)

    # Each core takes a run of tiles, numbered down the columns, so it rarely needs a new scale.
    tiles_down = asc.ceildiv(tiling.rows, tiling.tile_rows)
    tiles = tiles_down * asc.ceildiv(tiling.cols, tiling.tile_cols)
    tile = tiles * asc.get_block_idx() // asc.get_block_num()
    end = tiles * (asc.get_block_idx() + 1) // asc.get_block_num()
    while tile < end:
        strip = tile // tiles_down
        col = strip * tiling.tile_cols
        cols = min(tiling.tile_cols, tiling.cols - col)
        gap = (tiling.cols - cols) * size
        # In UB each row starts on a 32-byte block.
        pitch = asc.ceildiv(cols, 32 // size) * (32 // size)
        one_row = asc.DataCopyExtParams(1, cols * size)
        copy_in(scale_queue, scale_gm[col:], one_row)
        copy_in(bias_queue, bias_gm[col:], one_row)
        scale_local, bias_local = scale_queue.deque(dtype), bias_queue.deque(dtype)

        while tile < min(end, (strip + 1) * tiles_down):
            row = (tile - strip * tiles_down) * tiling.tile_rows
            rows = min(tiling.tile_rows, tiling.rows - row)
            start = row * tiling.cols + col
            copy_in(x_queue, x_gm[start:], asc.DataCopyExtParams(rows, cols * size, src_stride=gap))

            x_local, y_local = x_queue.deque(dtype), y_queue.alloc_tensor(dtype)
            scale_rows(y_local, x_local, scale_local, bias_local, rows, cols, pitch)
            x_queue.free_tensor(x_local)
            y_queue.enque(y_local)

            result = y_queue.deque(dtype)
            shape = asc.DataCopyExtParams(rows, cols * size, dst_stride=gap)
            asc.data_copy_pad(y_gm[start:], result, shape)
            y_queue.free_tensor(result)
            tile += 1

        scale_queue.free_tensor(scale_local)
        bias_queue.free_tensor(bias_local)


def make_tiling(rows: int, cols: int, itemsize: int) -> ScaleTiling:
    # A register is loaded whole even at a tail, so each buffer keeps one register spare.
    tile_cols = max(1, min(cols, (ROW_BYTES - 256) // itemsize))
    pitch_bytes = asc.ceildiv(tile_cols * itemsize, 32) * 32
    tile_rows = (TILE_BYTES - 256) // pitch_bytes
    return ScaleTiling(rows=rows, cols=cols, tile_rows=tile_rows, tile_cols=tile_cols)


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    rows, cols = 1000, 1001
    x = rng.standard_normal((rows, cols)).astype(np.float16)
    factor, bias = rng.standard_normal((2, cols)).astype(np.float16)
    y = np.empty_like(x)
    scale[8](x, factor, bias, y, make_tiling(rows, cols, x.itemsize))
    # The product of two float16 is exact in float32, so NumPy rounds as the fused kernel does.
    expected = (x.astype(np.float32) * factor + bias).astype(np.float16)
    np.testing.assert_array_equal(y, expected)
    print("scale matches NumPy")
