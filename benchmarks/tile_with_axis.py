"""TileWithAxis on the CPU model: counted GM traffic and modelled time, beside their targets."""

import sys
from functools import partial

import numpy as np
from traffic import GROWTH, Table, measure

from ascpy import ops

# What the case shows, then the dtype, the shape, the axis and the tiles.
CASES = [
    ("rows of one byte, doubled", "uint8", (5_400_001, 1), 1, 2),
    ("rows of one byte, many copies", "int8", (16_001, 1), 1, 1001),
    ("rows of three elements", "float16", (700_001, 3), 1, 3),
    ("half a register of copies", "uint8", (94_001, 43), 1, 3),
    ("rows just over half a register", "uint8", (41_501, 129), 1, 2),
    ("channel in the middle", "float32", (33, 67, 29, 17), 1, 3),
    ("odd rows of 2 KB", "float16", (1_601, 1_001), 1, 4),
    ("rows of nearly 8 KiB", "float32", (491, 2_047), 1, 3),
    ("rows just over 8 KiB", "uint8", (653, 8_193), 1, 2),
    ("rows just over 16 KiB", "uint8", (245, 16_385), 1, 3),
    ("copies just over a tile", "float16", (327, 101), 1, 244),
    ("one row of 16 KiB", "float32", (4_096,), 0, 977),
    ("three rows of 13 KB", "float16", (3, 6_501), 1, 411),
    ("rows larger than UB", "float32", (3, 333_337), 1, 3),
    ("one row just over 8 KiB", "uint8", (1, 8_193), 1, 1_953),
    ("a scalar", "int32", (), 0, 4_000_001),
    ("a plain copy", "float16", (2_001, 2_001), 1, 1),
]


def grown(shape: tuple[int, ...], tiles: int) -> tuple[tuple[int, ...], int]:
    """The case at the large size: with more rows, or with more copies where rows are few."""
    if len(shape) < 2 or shape[0] < tiles:
        return shape, GROWTH * tiles
    return (GROWTH * shape[0] + 1, *shape[1:]), tiles


def main() -> int:
    rng, table = np.random.default_rng(0), Table(2 * len(CASES))
    for is_large in (False, True):
        for title, dtype, shape, axis, tiles in CASES:
            if is_large:
                shape, tiles = grown(shape, tiles)
                x, expected = np.zeros(shape, dtype), None
            else:
                x = rng.integers(0, 128, shape).astype(dtype)
                expected = np.tile(x, [tiles if n == axis else 1 for n in range(max(1, x.ndim))])
            measured = measure(partial(ops.tile_with_axis, x, axis, tiles), [x], expected)
            table.add(f"{title}: {dtype} {list(shape)}, axis {axis}, {tiles} tiles", measured)
    return table.finish()


if __name__ == "__main__":
    sys.exit(main())
