"""Launches, and kernels that stream through GM.

The examples are grid_dim_config, add_high_performance, data_copy and gelu_high_performance.
"""

from functools import partial

import numpy as np

from timing_fit.rows import Row, kernel

CORES = 64
SIZE = 8192 * 8192
MATRIX = (12288, 12288)
# The vendor's double-buffered tile of 21,760 needs the 8 KiB of UB that are normally reserved.
DOUBLE_TILE = 20992


def empty(blocks: int) -> None:
    kernel("streams.cpp", "empty")[blocks]()


def add(
    cores: int, tile: int, buffers: int, size: int = SIZE, scalars: bool = False, hint: bool = False
) -> None:
    x, y, z = (np.zeros(size, np.float16) for _ in range(3))
    kernel("streams.cpp", "add")[cores](x, y, z, size // cores, tile, buffers, scalars, hint)


def load(shape: tuple[int, int], tile: tuple[int, int], passes: int = 1, strips: int = 1) -> None:
    x = np.zeros(shape, np.float16)
    kernel("streams.cpp", "load")[CORES](x, len(x) // CORES, shape[1], *tile, passes, strips)


def gelu(form: int) -> None:
    x, y = (np.zeros(SIZE, np.float32) for _ in range(2))
    kernel("streams.cpp", "gelu")[CORES](x, y, SIZE // CORES, form)


_LAUNCHES = {1: 1.221, 32: 1.557, 64: 2.173, 128: 3.141, 1024: 16.422}
_by_scalars = partial(add, 1, 4096, 1, SIZE // 256, scalars=True)
_by_rows = partial(load, (MATRIX[0], MATRIX[1] // 8), (1, 64))
_wide_loads = partial(load, MATRIX, (64, 1024))

FITTED = (
    *(Row("Empty", f"{n:,} blocks", partial(empty, n), time) for n, time in _LAUNCHES.items()),
    Row("Add", "1 core, by scalars", _by_scalars, 1228475.4, part=256),
    Row("Add", "1 core, tile 4,096", partial(add, 1, 4096, 1), 8924.0, 943.4),
    Row("Add", "tile 4,096", partial(add, CORES, 4096, 1), 310.5, 15.47),
    Row("Add", "tile 21,760", partial(add, CORES, 21760, 1), 251.7, 11.12),
    Row("Add", "two buffers", partial(add, CORES, DOUBLE_TILE, 2), 247.7, 10.98),
    Row("Add", "with the L2 hint", partial(add, CORES, DOUBLE_TILE, 2, hint=True), 182.0, 11.0),
    Row("Loads", "1 x 128 B", _by_rows, 884.1, part=8),
    Row("Loads", "64 x 128 B", partial(load, MATRIX, (64, 64)), 208.6),
    Row("Loads", "64 x 2,048 B", _wide_loads, 188.5),
    Row("Four passes", "over all", partial(_wide_loads, passes=4), 741.6),
    Row("Four passes", "over each quarter", partial(_wide_loads, passes=4, strips=4), 355.0),
    Row("GELU", "eight calls", partial(gelu, 0), 351.5, 147.9),
    Row("GELU", "one vector function", partial(gelu, 1), 348.9, 66.3),
)
