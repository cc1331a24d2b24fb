"""The tile examples beside the traffic and time targets, and GELU beside a hand-written one.

Bytes and transfers are counted, and times are modelled. Run it as `python benchmarks/tiles.py`;
with words such as `softmax float16`, it runs only the cases that have them.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from traffic import Array, Measurement, Table, marked, measure

import ascpy as asc
from ascpy import reg

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import axpy
import gelu
import rmsnorm
import softmax

CORES = 64
MOVED_BYTES = 16_800_000
MAX_VECTOR_TIME = 1.10
ROW_LENGTHS = (3, 32, 129, 193, 1001, 4096)
TOLERANCES = {"float32": 2e-5, "float16": 1e-3}


def random(dtype: str, *shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(dtype)


def measured(
    kernel: asc.JitFunction,
    cores: int,
    inputs: list[Array],
    scalars: tuple[float, ...],
    expected: Array,
) -> Measurement:
    out = np.empty_like(inputs[0])

    def launch() -> Array:
        kernel[cores](*inputs, out, *scalars)
        return out

    tolerance = TOLERANCES[out.dtype.name]
    close = partial(np.testing.assert_allclose, desired=expected, rtol=tolerance, atol=1e-7)
    return measure(launch, inputs, close)


def run_axpy(dtype: str, n: int) -> Measurement:
    x, y = random(dtype, 2, n)
    return measured(axpy.axpy, CORES, [x, y], (1.5, n), x * 1.5 + y)


def run_gelu(dtype: str, n: int) -> Measurement:
    x = random(dtype, n)
    return measured(gelu.gelu, CORES, [x], (n,), gelu.reference(x))


def run_softmax(dtype: str, rows: int, cols: int) -> Measurement:
    x = random(dtype, rows, cols)
    return measured(softmax.softmax, CORES, [x], (rows, cols), softmax.reference(x))


def run_rmsnorm(dtype: str, rows: int, cols: int) -> Measurement:
    x, weight = random(dtype, rows, cols), random(dtype, cols)
    # Every core reads the weights, so each needs some rows to spread that over.
    cores = min(CORES, rows // 11)
    return measured(rmsnorm.rmsnorm, cores, [x, weight], (rows, cols), rmsnorm.reference(x, weight))


def cases() -> Iterator[tuple[str, Callable[[], Measurement]]]:
    for dtype in TOLERANCES:
        elements = MOVED_BYTES // np.dtype(dtype).itemsize
        for name, run, arrays in [("axpy", run_axpy, 3), ("gelu", run_gelu, 2)]:
            n = elements // arrays + 1
            yield f"{name} {dtype} [{n}]", partial(run, dtype, n)
        for name, run_rows in [("softmax", run_softmax), ("rmsnorm", run_rmsnorm)]:
            for cols in ROW_LENGTHS:
                rows = elements // 2 // cols
                yield f"{name} {dtype} [{rows}, {cols}]", partial(run_rows, dtype, rows, cols)
    # Near the longest row that fits, where a core has only two or three.
    yield "softmax float16 [140, 30000]", partial(run_softmax, "float16", 140, 30000)


@asc.vf
def gelu_by_hand(out, x, count: int):
    remaining = reg.Counter(count)
    value, inner = reg.RegTensor(asc.float32), reg.RegTensor(asc.float32)
    for offset in range(0, count, reg.lanes(asc.float32)):
        mask = reg.update_mask(asc.float32, remaining)
        reg.load_align(value, x + offset)
        reg.mul(inner, value, value, mask)
        reg.mul(inner, inner, value, mask)
        reg.muls(inner, inner, 0.044715, mask)
        reg.add(inner, inner, value, mask)
        reg.muls(inner, inner, gelu.SLOPE, mask)
        reg.exp(inner, inner, mask)
        reg.adds(inner, inner, 1.0, mask)
        reg.div(inner, value, inner, mask)
        reg.store_align(out + offset, inner, mask)


@asc.jit
def hand_written(
    x: asc.GlobalAddress, out: asc.GlobalAddress, n: int, tile: asc.ConstExpr[int] = 8192
):
    """The vendor's shape of kernel: tiles of 8,192 and one vector function. Tiles divide `n`."""
    x_gm, out_gm = asc.GlobalTensor(x), asc.GlobalTensor(out)
    for start in range(asc.get_block_idx() * tile, n, asc.get_block_num() * tile):
        x_local, out_local = (asc.LocalTensorAuto(asc.float32, tile) for _ in range(2))
        asc.data_copy(x_local, x_gm[start:], tile)
        gelu_by_hand(out_local, x_local, tile)
        asc.data_copy(out_gm[start:], out_local, tile)


def compare_gelu() -> bool:
    x = random("float32", CORES * 8192 * 4)
    times = []
    for kernel in (gelu.gelu, hand_written):
        out = np.empty_like(x)
        with asc.profile() as profile:
            kernel[CORES](x, out, x.size)
        np.testing.assert_allclose(out, gelu.reference(x), rtol=TOLERANCES["float32"], atol=1e-7)
        times.append(profile.busy_us["V"])
    ratio = times[0] / times[1]
    print(
        f"\nGELU of {x.size:,} float32, modelled vector time: {times[0]:.2f} µs from tiles, "
        f"{times[1]:.2f} µs by hand, ratio {marked(f'{ratio:.3f}', ratio > MAX_VECTOR_TIME)} "
        f"(≤ {MAX_VECTOR_TIME})."
    )
    return ratio <= MAX_VECTOR_TIME


def main(wanted: list[str]) -> int:
    chosen = [(name, run) for name, run in cases() if all(word in name for word in wanted)]
    table = Table(len(chosen))
    for name, run in chosen:
        table.add(name, run())
    status = table.finish()
    return status | (not compare_gelu())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
