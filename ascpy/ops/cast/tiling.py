"""Cast's shape and tiling functions."""

from typing import Any

import ascpy as asc
from ascpy.ops.cast.policy import POLICIES

BUFFERS = 4
# A register may be loaded whole from the last bytes of a tile.
SPARE_BYTES = 256
# Cores and tiles start at multiples of this many elements: whole registers, and 32 bytes of uint1.
GRAIN = 256
# Nothing hides a core's first load and last store, so its block is cut into several tiles. Sizes
# are of input and output together; a block too short for two good tiles is still cut in half.
TILES_PER_CORE = 8
GOOD_TILE_BYTES = 8 * 1024
MIN_TILE_BYTES = 2 * 1024


def _field(name: str) -> Any:
    return asc.Field(asc.int64, name=name)


class CastTilingData(asc.Struct):
    """The last core is the tail block and the others are former blocks; likewise a core's tiles."""

    cores = _field("blockNum")
    tile = _field("ubFormer")
    per_core = _field("blockFormer")
    tiles = _field("ubLoopOfFormerBlock")
    last_core_tiles = _field("ubLoopOfTailBlock")
    tail = _field("ubTailOfFormerBlock")
    last_core_tail = _field("ubTailOfTailBlock")
    in_step = _field("regCopyInStep")
    out_step = _field("regCopyOutStep")
    tile_loops = _field("ubFormerRegLoop")
    tail_loops = _field("ubTailOfFormerRegLoop")
    last_core_tail_loops = _field("ubTailOfTailRegLoop")


class RegisterLoop(asc.Struct):
    """What one pass of the vector function's loop converts, and how far it moves each pointer."""

    elements = asc.Field(asc.int32)
    in_step = asc.Field(asc.int32)
    out_step = asc.Field(asc.int32)


def register_loop(x: asc.DataType, y: asc.DataType) -> RegisterLoop:
    if (policy := POLICIES.get((x, y))) is None:
        lanes = asc.reg.lanes(asc.float32)
        return RegisterLoop(elements=lanes, in_step=lanes, out_step=lanes)
    return RegisterLoop(
        elements=policy.elements, in_step=policy.load.stride, out_step=policy.store.stride
    )


def cast_shape(x: asc.TensorInfo, dst_type: Any) -> Any:
    if dst_type == asc.int4 and x.dtype != asc.int4:
        is_even = x.rank > 0 and x.shape[-1] % 2 == 0
        assert is_even, f"int4 needs an even last dimension, but x has shape {x.shape}"
    return x.shape


def cast_tiling(
    x: asc.TensorInfo, y: asc.TensorInfo, constants: Any, cores: Any, ub_size: Any
) -> asc.Launch:
    grain_bytes = (x.bits + y.bits) * (GRAIN // 8)
    room = (ub_size // BUFFERS - SPARE_BYTES) // grain_bytes
    assert room > 0, f"{ub_size} bytes of UB are too few for Cast's tiles"
    fewest = asc.ceildiv(MIN_TILE_BYTES, grain_bytes)
    grains = max(asc.ceildiv(asc.ceildiv(x.size, GRAIN), cores), fewest)
    good = min(asc.ceildiv(GOOD_TILE_BYTES, grain_bytes), asc.ceildiv(grains, 2))
    most = min(max(asc.ceildiv(grains, TILES_PER_CORE), good, fewest), room)
    # Equal tiles, so that none is a short transfer.
    tile = asc.ceildiv(grains, asc.ceildiv(grains, most)) * GRAIN

    per_core = grains * GRAIN
    blocks = asc.ceildiv(x.size, per_core)
    last_core = x.size - (blocks - 1) * per_core
    tiles, last_core_tiles = asc.ceildiv(per_core, tile), asc.ceildiv(last_core, tile)
    tail = per_core - (tiles - 1) * tile
    last_core_tail = last_core - (last_core_tiles - 1) * tile
    tiling = CastTilingData(
        cores=blocks,
        tile=tile,
        per_core=per_core,
        tiles=tiles,
        last_core_tiles=last_core_tiles,
        tail=tail,
        last_core_tail=last_core_tail,
        in_step=constants.in_step,
        out_step=constants.out_step,
        tile_loops=tile // constants.elements,
        tail_loops=tail // constants.elements,
        last_core_tail_loops=asc.ceildiv(last_core_tail, constants.elements),
    )
    return asc.Launch(tiling, blocks=blocks)
