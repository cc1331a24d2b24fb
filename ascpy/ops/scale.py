"""Scale: y = x * scale + bias, with `scale` and `bias` broadcast along the other axes of `x`.

`x` is a matrix of `width` columns. Along a row each channel of the scale covers `inner` elements.
Each core takes a rectangle of it, and keeps 64 columns' scale and bias in registers as it goes down
a tile.
"""

from enum import IntEnum
from typing import Any

import ascpy as asc
from ascpy import reg

LANES = reg.lanes(asc.float32)
REGISTER_BYTES = 256
BUFFERS = 2
# Shorter rows are joined end to end, so that they fill registers and bursts.
MIN_ROW_BYTES = 512
# Rows up to this long stay on one core; longer ones are shared out, and their scale with them.
CORE_ROW_BYTES = 2048
# Nothing overlaps a core's first load or its last store, so its work is cut into several tiles.
TILES_PER_CORE = 5
MIN_TILE_BYTES = 4096
# Keeps `channel_indices` exact.
MAX_TILE_ELEMENTS = 16384


class Fetch(IntEnum):
    """How a register of x finds its scale and bias."""

    BROADCAST = 0  # there is one channel
    CONTIGUOUS = 1  # each column has its own
    GATHER = 2


class ScaleTiling(asc.Struct):
    size = asc.Field(asc.int64)
    width = asc.Field(asc.int64)
    channels = asc.Field(asc.int64)
    inner = asc.Field(asc.int64)
    # Each core takes one rectangle of the matrix, a tile at a time.
    core_rows = asc.Field(asc.int64)
    core_cols = asc.Field(asc.int64)
    tile_rows = asc.Field(asc.uint16)
    tile_cols = asc.Field(asc.uint16)
    cores_across = asc.Field(asc.uint16)
    buffer_bytes = asc.Field(asc.uint32)


def scale_shape(
    x: Any, scale: Any, bias: Any, axis: int, num_axes: int, scale_from_blob: bool
) -> Any:
    assert -x.rank <= axis < x.rank, f"axis is {axis}, but x has rank {x.rank}"
    assert num_axes >= -1, f"num_axes is {num_axes}, but must be -1 or more"
    first = axis % x.rank
    if not scale_from_blob:
        is_scalar = scale.size == 1 and scale.rank <= 1
        expected = x.shape[first : first + scale.rank]
    else:
        assert num_axes <= x.rank - first, f"x has fewer than {num_axes} axes from axis {axis} on"
        is_scalar = scale.size == 1 and num_axes == 0
        expected = x.shape[first : x.rank if num_axes == -1 else first + num_axes]
    assert is_scalar or scale.shape == expected, (
        f"scale has shape {scale.shape}, but x of shape {x.shape} needs {expected} at axis {axis}"
    )
    if bias is not None:
        assert bias.shape == scale.shape, f"bias has shape {bias.shape}, but scale {scale.shape}"
    return x.shape


@asc.jit
def equal_part(length: int, most: int, unit: int) -> Any:
    """The length, in whole units, of the fewest equal parts that are no longer than `most`."""
    units = asc.ceildiv(length, unit)
    return asc.ceildiv(units, asc.ceildiv(units, most // unit)) * unit


def scale_tiling(x: Any, scale: Any, axis: int, cores: int, ub_size: int) -> Any:
    inner = 1 if scale.size == 1 else x.shape[axis % x.rank + scale.rank :].size
    period = scale.size * inner
    width = period
    while width * x.itemsize < MIN_ROW_BYTES:
        width *= 2
    width = min(width, x.size)
    rows = asc.ceildiv(x.size, width)

    cores_down = cores // min(cores, asc.ceildiv(width * x.itemsize, CORE_ROW_BYTES))
    core_rows = asc.ceildiv(rows, cores_down)
    core_cols = asc.ceildiv(width, cores // cores_down * LANES) * LANES

    # A register is loaded whole even at a tail, so each buffer keeps one spare.
    buffer_bytes = ub_size // (4 * BUFFERS * REGISTER_BYTES) * REGISTER_BYTES
    capacity = min((buffer_bytes - REGISTER_BYTES) // x.itemsize, MAX_TILE_ELEMENTS)
    assert capacity * x.itemsize >= 2 * MIN_ROW_BYTES, f"a UB of {ub_size} bytes is too small"
    wanted = max(asc.ceildiv(core_rows * core_cols, TILES_PER_CORE), MIN_TILE_BYTES // x.itemsize)
    tile_cols = equal_part(core_cols, min(wanted, capacity), LANES)
    most_rows = min(asc.ceildiv(wanted, tile_cols), capacity // tile_cols)

    tiling = ScaleTiling(size=x.size, width=width, channels=scale.size, inner=inner)
    tiling.cores_across, tiling.buffer_bytes = asc.ceildiv(width, core_cols), buffer_bytes
    tiling.core_rows, tiling.core_cols = core_rows, core_cols
    tiling.tile_rows, tiling.tile_cols = equal_part(core_rows, most_rows, 1), tile_cols
    is_contiguous = inner == 1 and width == period
    key = Fetch.BROADCAST if period == 1 else Fetch.CONTIGUOUS if is_contiguous else Fetch.GATHER
    return asc.Launch(tiling, blocks=asc.ceildiv(rows, core_rows) * tiling.cores_across, key=key)


@asc.vf
def channel_indices(position: Any, step: Any, channels: Any, mask: Any) -> Any:
    """Each lane's channel, without a division: its phase in the scale's cycle, times `channels`.

    `step` is one element's share of the cycle, in 2**-32; overflow starts the next cycle.
    """
    phase, count, low, index = (reg.RegTensor(asc.uint32) for _ in range(4))
    reg.arange(reg.view(phase, asc.int32), position)
    reg.muls(phase, phase, step, mask)
    reg.duplicate(count, channels)
    reg.mull(low, index, phase, count, mask)
    return index


@asc.vf
def scale_tile(
    y: Any,
    x: Any,
    scale: Any,
    bias: Any,
    rows: int,
    cols: int,
    pitch: int,
    fetch: Fetch,
    skipped: int,
    step: Any,
    channels: Any,
) -> None:
    """Goes down each strip of columns, so that its scale and bias stay in registers."""
    remaining = reg.Counter(cols)
    for col in range(0, cols, LANES):
        mask = reg.update_mask(asc.float32, remaining)
        start, index = col if fetch == Fetch.CONTIGUOUS else 0, None
        if fetch == Fetch.GATHER:
            index = channel_indices(skipped + col, step, channels, mask)
        is_broadcast = fetch == Fetch.BROADCAST
        factor = reg.load_wide(scale + start, mask, index, is_broadcast)
        addend = None if bias is None else reg.load_wide(bias + start, mask, index, is_broadcast)
        for row in range(rows):
            offset = row * pitch + col
            value = reg.load_wide(x + offset, mask)
            if addend is not None:
                reg.mul_dst_add(value, factor, addend, mask)
            else:
                reg.mul(value, value, factor, mask)
            reg.store_narrow(y + offset, value, mask)


@asc.jit
def copy_in(queue: Any, src: Any, shape: Any) -> Any:
    local = queue.alloc_tensor(src.dtype)
    asc.data_copy_pad(local, src, shape, asc.DataCopyPadExtParams(src.dtype))
    queue.enque(local)
    return queue.deque(src.dtype)


@asc.jit
def scale_kernel(
    x: asc.GlobalAddress,
    scale: asc.GlobalAddress,
    bias: asc.GlobalAddress | None,
    y: asc.GlobalAddress,
    tiling: ScaleTiling,
    key: asc.ConstExpr[Fetch],
) -> None:
    size, width, inner = x.dtype.sizeof(), tiling.width, tiling.inner
    x_gm, scale_gm, y_gm = asc.GlobalTensor(x), asc.GlobalTensor(scale), asc.GlobalTensor(y)
    x_gm.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
    pipe, y_queue = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT)
    x_queue, scale_queue, bias_queue = (asc.TQue(asc.TPosition.VECIN) for _ in range(3))
    for queue in (x_queue, y_queue, scale_queue):
        pipe.init_buffer(queue, BUFFERS, tiling.buffer_bytes)
    bias_gm = None if bias is None else asc.GlobalTensor(bias)
    if bias_gm is not None:
        pipe.init_buffer(bias_queue, BUFFERS, tiling.buffer_bytes)
    overflow_mode = asc.get_ctrl_spr(48, 48)
    asc.set_ctrl_spr(48, 48, 1)  # Narrowing keeps infinity and NaN.

    core = asc.get_block_idx()
    down, across = core // tiling.cores_across, core % tiling.cores_across
    end_row = min((down + 1) * tiling.core_rows, asc.ceildiv(tiling.size, width))
    end_col = min((across + 1) * tiling.core_cols, width)
    for col in range(across * tiling.core_cols, end_col, tiling.tile_cols):
        cols = min(tiling.tile_cols, end_col - col)
        channel = col // inner
        channels = min((col + cols - 1) // inner - channel + 1, tiling.channels)
        shape = asc.DataCopyExtParams(1, channels * size)
        factors = copy_in(scale_queue, scale_gm[channel:], shape)
        addends = None if bias_gm is None else copy_in(bias_queue, bias_gm[channel:], shape)
        # A channel longer than the tile looks the same in it as one of the tile's length.
        run = min(inner, cols)
        skipped = max(col % inner - (inner - run), 0)
        step = asc.ceildiv(2**32, run * channels).cast(asc.uint32)

        row, cycle = down * tiling.core_rows, (skipped, step, channels)
        while row < end_row:
            # Joined rows may leave a short last one, which is a tile of its own.
            rows = min(tiling.tile_rows, end_row - row, max(tiling.size // width - row, 1))
            start = row * width + col
            length = min(cols, tiling.size - start)
            gap, pitch = (width - length) * size, asc.ceildiv(length, 32 // size) * (32 // size)
            shape = asc.DataCopyExtParams(rows, length * size, src_stride=gap)
            x_local, y_local = copy_in(x_queue, x_gm[start:], shape), y_queue.alloc_tensor(y.dtype)
            scale_tile(y_local, x_local, factors, addends, rows, length, pitch, key, *cycle)
            x_queue.free_tensor(x_local)
            y_queue.enque(y_local)
            result = y_queue.deque(y.dtype)
            shape = asc.DataCopyExtParams(rows, length * size, dst_stride=gap)
            asc.data_copy_pad(y_gm[start:], result, shape)
            y_queue.free_tensor(result)
            row += rows
        scale_queue.free_tensor(factors)
        if addends is not None:
            bias_queue.free_tensor(addends)
    asc.set_ctrl_spr(48, 48, overflow_mode)


SCALE = asc.Operator(
    "Scale",
    inputs=["x", "scale", asc.Input("bias", optional=True)],
    outputs=["y"],
    dtypes=[asc.float16, asc.float32, asc.bfloat16],
    attrs=[
        asc.Attr("axis", int, 1),
        asc.Attr("num_axes", int, 1),
        asc.Attr("scale_from_blob", bool, True),
    ],
    shape=scale_shape,
    tiling=scale_tiling,
    kernel=scale_kernel,
    keys=Fetch,
    frozen=True,
    stands_in=True,
)


def scale(
    x: Any,
    scale: Any,
    bias: Any = None,
    axis: int = 1,
    num_axes: int = 1,
    scale_from_blob: bool = True,
) -> Any:
    """x * scale + bias, where `scale` and `bias` have the shape of `num_axes` axes from `axis`."""
    return SCALE(x, scale, bias, axis, num_axes, scale_from_blob)
