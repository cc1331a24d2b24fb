"""TileWithAxis: `tiles` copies of x, joined along an axis.

Seen as bytes, x is [rows, row] and y is [rows, tiles, row], whatever the dtype. A row is read once
and written many times; short rows are replicated in UB first, so that every store is long.
"""

import enum
from typing import Any

import ascpy as asc
from ascpy import reg

REGISTER = reg.lanes(asc.uint8)
BUFFERS = 2
TILE_BYTES = 48 * 1024
# A row longer than this makes a good store by itself. It is cut into pieces of at most twice this.
LONG_ROW = 8 * 1024
MIN_CORE_BYTES = 4 * 1024
# Where two cores share a piece both read it; each core writes this many times that.
WRITES_PER_REREAD = 24


class Method(enum.IntEnum):
    SHUFFLE = 0  # a register holds several copies, of one row or more
    APPEND = 1  # a copy takes a register or more
    DIRECT = 2  # no replication in UB


class TileWithAxisTiling(asc.Struct):
    tiles: int
    row: int
    # A row is `pieces` pieces, the last perhaps shorter. A unit is one copy of one piece.
    pieces: int
    units: int
    units_per_core: int
    piece: int
    tile: int
    # For SHUFFLE, what one register holds.
    register_rows: int
    register_copies: int


def tiled_shape(x: asc.TensorInfo, axis: int, tiles: int) -> Any:
    assert tiles > 0, f"tiles must be positive, not {tiles}"
    if x.rank == 0:
        return (tiles,)
    assert -x.rank <= axis < x.rank, (
        f"axis must be from {-x.rank} to {x.rank - 1} for x of shape {x.shape}, not {axis}"
    )
    assert x.shape[axis] <= 2**59 // tiles, f"{tiles} copies of shape {x.shape} are too many"
    return x.shape[:axis] + (x.shape[axis] * tiles,) + x.shape[axis:][1:]  # noqa: RUF005


def split_copies(
    x: asc.TensorInfo, y: asc.TensorInfo, axis: int, tiles: int, cores: int, ub_size: int
) -> asc.Launch:
    # Each buffer has a spare register, since loads and the last store may run past the data.
    room = (ub_size - 2 * REGISTER) // (2 * BUFFERS) - REGISTER
    tile = min(TILE_BYTES, room // REGISTER * REGISTER)
    assert tile > 0, f"{ub_size} bytes of UB are too few"
    row = (x.size if tiles == 1 else x.shape[axis:].size) * x.itemsize
    rows = x.size * x.itemsize // row

    method, piece = Method.APPEND.value, row
    if row > min(LONG_ROW, tile) or tiles == 1:
        method = Method.DIRECT.value
        piece = asc.ceildiv(row, asc.ceildiv(row, min(2 * LONG_ROW, tile)))
        piece = min(row, asc.ceildiv(piece, 32) * 32)
    elif 2 * row <= REGISTER:
        method = Method.SHUFFLE.value
    pieces = asc.ceildiv(row, piece)

    # Well under all of the cores fill GM's bandwidth, so long pieces go to fewer.
    written = y.size * y.itemsize
    worthwhile = max(cores * 5 // 8, written // (WRITES_PER_REREAD * piece), 1)
    used = min(cores, worthwhile, asc.ceildiv(written, MIN_CORE_BYTES))
    units = rows * pieces * tiles
    units_per_core = asc.ceildiv(units, used)
    if units_per_core >= 8 * tiles:
        units_per_core = asc.ceildiv(units_per_core, tiles) * tiles

    tiling = TileWithAxisTiling(
        tiles=tiles,
        row=row,
        pieces=pieces,
        piece=piece,
        units=units,
        units_per_core=units_per_core,
        tile=tile,
        register_rows=max(1, REGISTER // (row * tiles)),
        register_copies=min(tiles, REGISTER // row),
    )
    return asc.Launch(tiling, blocks=asc.ceildiv(units, units_per_core), key=method)


@asc.vf
def write_ramps(dst: Any) -> None:
    """Two registers of the bytes 0 to 255."""
    ramp, everything = reg.RegTensor(asc.uint8), reg.create_mask(asc.uint8)
    reg.arange(reg.view(ramp, asc.int8))
    reg.store_align(dst, ramp, everything)
    reg.store_align(dst + REGISTER, ramp, everything)


@asc.vf
def append_rows(dst: Any, src: Any, rows: int, row: int, copies: int) -> None:
    out, held, data = reg.Cursor(dst), reg.UnalignRegForStore(), reg.RegTensor(asc.uint8)
    whole, rest = row // REGISTER, row % REGISTER
    for index in range(rows):
        for _ in range(copies):
            for part in range(whole):
                reg.load(data, src + (index * row + part * REGISTER))
                reg.store_unalign(out, data, held, REGISTER)
            reg.load(data, src + (index * row + whole * REGISTER))
            reg.store_unalign(out, data, held, rest)
    reg.store_unalign_post(out, held)


@asc.vf
def shuffle_rows(
    dst: Any, src: Any, pattern: Any, steps: int, stride: int, whole: int, span: int, rest: int
) -> None:
    """Each step spreads `stride` bytes over `span`, and appends that `whole` times and a part."""
    out, held = reg.Cursor(dst), reg.UnalignRegForStore()
    index, data, spread = (reg.RegTensor(asc.uint8) for _ in range(3))
    reg.load_align(index, pattern)
    for step in range(steps):
        reg.load(data, src + step * stride)
        reg.permute(spread, data, index)
        for _ in range(whole):
            reg.store_unalign(out, spread, held, span)
        reg.store_unalign(out, spread, held, rest)
    reg.store_unalign_post(out, held)


@asc.jit
def shuffle(dst: Any, src: Any, pattern: Any, rows: int, copies: int, tiling: Any) -> None:
    stride = tiling.register_rows * tiling.row
    span, length = stride * tiling.register_copies, stride * copies
    steps = asc.ceildiv(rows, tiling.register_rows)
    shuffle_rows(dst, src, pattern, steps, stride, length // span, span, length % span)


@asc.jit
def tile_with_axis_kernel(
    x: asc.GlobalAddress, y: asc.GlobalAddress, tiling: TileWithAxisTiling, key: asc.ConstExpr[int]
) -> None:
    x_gm, y_gm, pipe = asc.GlobalTensor(), asc.GlobalTensor(), asc.TPipe()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(y)
    # Without replication, what was loaded is stored from the same buffer.
    loaded = asc.TQueBind() if key == Method.DIRECT else asc.TQue(asc.TPosition.VECIN)
    pipe.init_buffer(loaded, BUFFERS, tiling.tile + REGISTER)
    ready = loaded
    if key != Method.DIRECT:
        ready = asc.TQue(asc.TPosition.VECOUT)
        pipe.init_buffer(ready, BUFFERS, tiling.tile + REGISTER)
    pattern = None
    if key == Method.SHUFFLE:
        # Tiling the bytes 0 to 255 gives the indices that tile any register.
        indices = asc.TBuf()
        pipe.init_buffer(indices, 2 * REGISTER)
        ramp = indices.get(asc.uint8)
        pattern = ramp[REGISTER:]
        write_ramps(ramp)
        asc.pipe_barrier(asc.PipeID.PIPE_V)
        append_rows(pattern, ramp, tiling.register_rows, tiling.row, tiling.register_copies)
        asc.pipe_barrier(asc.PipeID.PIPE_V)

    unit = asc.get_block_idx() * tiling.units_per_core
    end = min(unit + tiling.units_per_core, tiling.units)
    while unit < end:
        # This step takes `copies` copies of one piece, or all the copies of several rows.
        piece, first_copy = divmod(unit, tiling.tiles)
        row, column = piece // tiling.pieces, piece % tiling.pieces * tiling.piece
        length = min(tiling.piece, tiling.row - column)
        copies = min(tiling.tiles - first_copy, end - unit)
        rows, copies_in_ub = 1, 1
        if key != Method.DIRECT:
            copies_in_ub = min(copies, tiling.tile // length)
            if copies_in_ub == tiling.tiles:
                rows = min(end - unit, tiling.tile // length) // tiling.tiles

        source = loaded.alloc_tensor(asc.uint8)
        shape, no_padding = (
            asc.DataCopyExtParams(1, rows * length),
            asc.DataCopyPadExtParams(x.dtype),
        )
        asc.data_copy_pad(source, x_gm[row * tiling.row + column :], shape, no_padding)
        loaded.enque(source)

        if key != Method.DIRECT:
            originals, replicas = loaded.deque(asc.uint8), ready.alloc_tensor(asc.uint8)
            if key == Method.SHUFFLE:
                shuffle(replicas, originals, pattern, rows, copies_in_ub, tiling)
            else:
                append_rows(replicas, originals, rows, length, copies_in_ub)
            loaded.free_tensor(originals)
            ready.enque(replicas)

        result = ready.deque(asc.uint8)
        start = (row * tiling.tiles + first_copy) * tiling.row + column
        for done in range(0, copies, copies_in_ub):
            stored = asc.DataCopyExtParams(1, rows * min(copies_in_ub, copies - done) * length)
            asc.data_copy_pad(y_gm[start + done * tiling.row :], result, stored)
        ready.free_tensor(result)
        unit += rows * copies


TILE_WITH_AXIS = asc.Operator(
    "TileWithAxis",
    inputs=[asc.Input("x", raw=asc.uint8)],
    outputs=[asc.Output("y", raw=asc.uint8)],
    dtypes=[asc.float32, asc.float16, asc.bfloat16, asc.int32, asc.int8, asc.uint8],
    attrs=[
        asc.Attr("axis", int, 0, declare_default=False),
        asc.Attr("tiles", int, 1, declare_default=False),
    ],
    shape=tiled_shape,
    tiling=split_copies,
    kernel=tile_with_axis_kernel,
    keys=Method,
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


def tile_with_axis(x: Any, axis: int = 1, tiles: int = 1) -> Any:
    """`tiles` copies of `x`, joined along `axis`. A scalar gives shape [tiles] for any axis."""
    return TILE_WITH_AXIS(x, axis, tiles)
