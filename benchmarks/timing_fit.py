"""The timing model beside the vendor's measurements on an Ascend 950.

python benchmarks/timing_fit.py

The figures are from the best-practice READMEs of asc-devkit 9.1.0: add_high_performance,
data_copy, gelu_high_performance and gelu_eltwise_high_performance.
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ascpy.runtime.cpp_kernel import CppKernel, load_cpp
from ascpy.runtime.profile.totals import Profile, profile

TOLERANCE = 0.2
CORES = 64
SIZE = 8192 * 8192
# The vendor's double-buffered tile of 21,760 needs the 8 KiB of UB that are normally reserved.
LARGEST_DOUBLE_TILE = 20992

Run = Callable[[int], None]
"""Launches a row's kernel on a fraction of its data: one part in the argument."""


class Row(NamedTuple):
    name: str
    run: Run
    total_us: float
    vector_us: float | None = None


@functools.cache
def kernel(entry: str) -> CppKernel:
    return load_cpp(Path(__file__).with_suffix(".cpp"), entry)


def add(cores: int, tile: int, buffers: int, by_scalars: bool = False) -> Run:
    def run(shrink: int) -> None:
        x = np.ones(SIZE // shrink, np.float16)
        z = np.empty_like(x)
        kernel("add")[cores](x, x, z, x.size // cores, tile, buffers, by_scalars)

    return run


def load(
    shape: tuple[int, int], tile: tuple[int, int], passes: int = 1, shared: bool = False
) -> Run:
    def run(shrink: int) -> None:
        x = np.zeros((shape[0], shape[1] // shrink), np.float16)
        rows = len(x) if shared else len(x) // CORES
        kernel("load")[CORES](x, rows, x.shape[1], *tile, passes, shared)

    return run


def gelu(form: int) -> Run:
    def run(shrink: int) -> None:
        x = np.ones(SIZE // shrink, np.float32)
        kernel("gelu")[CORES](x, np.empty_like(x), x.size // CORES, form)

    return run


FITTED = (
    Row("Add, 1 core, tile 4,096", add(1, 4096, 1), 8924.0, 943.4),
    Row("Add, tile 4,096", add(CORES, 4096, 1), 310.5, 15.5),
    Row("Add, tile 21,760", add(CORES, 21760, 1), 251.7, 11.1),
    Row("Add, two buffers", add(CORES, LARGEST_DOUBLE_TILE, 2), 247.7, 11.0),
    Row("Loads of 1 x 128 B", load((12288, 12288), (1, 64)), 884.1),
    Row("Loads of 64 x 128 B", load((12288, 12288), (64, 64)), 208.6),
    Row("GELU, eight calls", gelu(0), 351.5, 147.9),
    Row("GELU, one vector function", gelu(1), 348.9, 66.3),
    Row("Add by scalars, 1 core", add(1, 4096, 1, by_scalars=True), 1228475.4),
)
FURTHER = (
    Row("Loads of 64 x 2,048 B", load((12288, 12288), (64, 1024)), 188.5),
    Row("The same, odd row length", load((12288, 12287), (64, 1024)), 192.1),
    Row("The same, even, four passes", load((12288, 12288), (64, 1024), passes=4), 741.6),
    Row("All cores load one matrix", load((8192, 512), (128, 64), shared=True), 342.3),
    Row("GELU + 5 ops", gelu(2), 324.9, 125.2),
    Row("GELU + 5 ops, half the lanes", gelu(3), 334.4, 244.3),
    Row("GELU + 5 ops, two loops", gelu(4), 324.0, 97.2),
)


def model(row: Row, shrink: int = 1) -> Profile:
    with profile() as measured:
        row.run(shrink)
    return measured


def main() -> int:
    errors = []

    def compare(modelled: float, published: float | None) -> str:
        if published is None:
            return ""
        errors.append(modelled / published - 1)
        return f"{modelled:12,.1f} {published:12,.1f} {errors[-1]:+7.1%}"

    columns = f"{'modelled':>12} {'published':>12} {'error':>7}"
    print(f"{'':30} {'total, us':>33} {'vector pipe busy, us':>33}")
    for title, rows in (("Fitted rows", FITTED), ("Further rows", FURTHER)):
        print(f"{title:30} {columns} {columns}")
        for row in rows:
            measured = model(row)
            total = compare(measured.time_us, row.total_us)
            vector = compare(measured.busy_us["V"], row.vector_us)
            print(f"{row.name:30} {total} {vector}".rstrip(), flush=True)
    worst = max(map(abs, errors))
    print(f"Largest error {worst:.1%}; the target is {TOLERANCE:.0%}.")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
