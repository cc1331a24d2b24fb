"""The tile examples beside the traffic and time targets, and GELU beside a hand-written one.

Bytes and transfers are counted, and times are modelled. Run it as `python benchmarks/tiles.py`;
with words such as `softmax float16`, it runs only the cases that have them.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from traffic import GROWTH, SMALL_BYTES, Array, Measurement, Table, marked, measure

import ascpy as asc
from ascpy import reg

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import axpy
import gelu
import rmsnorm
import softmax

CORES = 64
MAX_VECTOR_TIME = 1.10
ROW_LENGTHS = (3, 32, 129, 193, 1001, 4096)
TOLERANCES = {"float32": 2e-5, "float16": 1e-3}


def random(dtype: str, *shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(dtype)


class Case(NamedTuple):
    """`shape` is that of the output. The inputs have it too, or are one row."""

    kernel: str
    dtype: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.kernel} {self.dtype} {list(self.shape)}"


def run(case: Case, checked: bool) -> Measurement:
    def array(*shape: int) -> Array:
        return random(case.dtype, *shape) if checked else np.zeros(shape, case.dtype)

    x, out = array(*case.shape), np.empty(case.shape, case.dtype)
    inputs, scalars = [x], list[float](case.shape)
    if case.kernel == "axpy":
        kernel, reference = axpy.axpy, lambda x, y: x * 1.5 + y
        inputs, scalars = list(array(2, *case.shape)), [1.5, *scalars]
    elif case.kernel == "rmsnorm":
        kernel, reference = rmsnorm.rmsnorm, rmsnorm.reference
        inputs.append(array(case.shape[1]))
    elif case.kernel == "softmax":
        kernel, reference = softmax.softmax, softmax.reference
    else:
        kernel, reference = gelu.gelu, gelu.reference

    def launch() -> Array:
        kernel[CORES](*inputs, out, *scalars)
        return out

    def check(result: Array) -> None:
        tolerance = TOLERANCES[case.dtype]
        np.testing.assert_allclose(result, reference(*inputs), rtol=tolerance, atol=1e-7)

    return measure(launch, inputs, check if checked else None)


def cases(growth: int) -> Iterator[Case]:
    for dtype in TOLERANCES:
        elements = growth * SMALL_BYTES // np.dtype(dtype).itemsize
        yield Case("axpy", dtype, (elements // 3 + 1,))
        yield Case("gelu", dtype, (elements // 2 + 1,))
        for kernel in ("softmax", "rmsnorm"):
            for cols in ROW_LENGTHS:
                yield Case(kernel, dtype, (elements // 2 // cols + 1, cols))
    # Near the longest row that fits, where at the small size a core has only two or three.
    yield Case("softmax", "float16", (growth * 134, 30000))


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
    sized = [(case, growth == 1) for growth in (1, GROWTH) for case in cases(growth)]
    chosen = [pair for pair in sized if all(word in str(pair[0]) for word in wanted)]
    table = Table(len(chosen))
    for case, checked in chosen:
        table.add(str(case), run(case, checked), kind=case.kernel)
    status = table.finish()
    return status | (not compare_gelu())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
