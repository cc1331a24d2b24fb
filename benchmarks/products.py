"""The products of examples/matmul.py beside their targets, modelled on 32 groups.

Run it as `python benchmarks/products.py`; with words, it runs only the cases that have them all.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from runpy import run_path
from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn
from traffic import marked, print_header, print_row

import ascpy as asc
from ascpy.runtime.profile.limit import memory_limit_us

KERNELS = run_path(str(Path(__file__).parents[1] / "examples" / "matmul.py"))
GROUPS = 32
# Multiply-adds of 16 bits in a microsecond. Those of 8 bits go twice as fast.
PEAK = GROUPS * 16**3 * 1650
SIZE = 8192


class Case(NamedTuple):
    """Its time may be `target` times `reference_us`, which `against` names."""

    name: str
    launch: Callable[[], None]
    against: str
    reference_us: float | Callable[[], float]
    target: float | None


def plain(m: int, k: int, n: int, dtype: Any = np.float16, order: Any = "F") -> Callable[[], None]:
    """By default the right operand is stored [N, K], as the vendor's is."""
    out = np.float16 if dtype is float8_e4m3fn else dtype
    return lambda: KERNELS["matmul"][GROUPS](
        np.zeros((m, k), dtype), np.zeros((k, n), dtype, order), np.zeros((m, n), out)
    )


def with_gelu() -> None:
    x, weight = np.zeros((2, SIZE, SIZE), np.float16)
    out = np.zeros((SIZE, SIZE), np.float32)
    KERNELS["linear_gelu"][GROUPS](x, weight, np.zeros(SIZE, np.float32), out)


def with_scales() -> None:
    (a, b), scales = np.zeros((2, SIZE, SIZE), np.int8), np.zeros((2, SIZE), np.float32)
    KERNELS["scaled_matmul"][GROUPS](a, b.T, *scales, np.zeros((SIZE, SIZE), bfloat16))


def cases() -> Iterator[Case]:
    cubed, narrow_us = (SIZE,) * 3, SIZE**3 / PEAK / 2
    yield Case("float16 8192³", plain(*cubed), "vendor", 2558, 1.05)
    yield Case("float16 8192³, bias and GELU", with_gelu, "vendor", 2574, 1.05)
    yield Case(
        "bfloat16 1024 x 2048 x 4096", plain(1024, 2048, 4096, bfloat16), "vendor", 49.7, 1.15
    )
    for m, k, n in [(3000,) * 3, (3001, 3003, 3005), (3333,) * 3, (4100,) * 3, (5000, 3100, 7001)]:
        for order in "FC":
            name = f"uneven {m} x {k} x {n}, {'[N, K]' if order == 'F' else '[K, N]'}"
            yield Case(name, plain(m, k, n, order=order), "peak", m * k * n / PEAK, 1 / 0.8)
    yield Case("int8 8192³, two scales", with_scales, "peak", narrow_us, 1 / 0.85)
    yield Case("fp8 8192³", plain(*cubed, float8_e4m3fn), "peak", narrow_us, 1 / 0.85)
    for rows, order in [(1, "F"), (4, "F"), (16, "F"), (1, "C"), (16, "C")]:
        name = f"decoding {rows} rows, {'[N, K]' if order == 'F' else '[K, N]'}"
        limit = memory_limit_us(2 * 7168 * (7168 + 2 * rows))
        yield Case(name, plain(rows, 7168, 7168, bfloat16, order), "memory limit", limit, 1.15)
    limit = memory_limit_us(2 * 256 * (2 * 65536 + 256))
    yield Case("split K, 256 x 65536 x 256", plain(256, 65536, 256), "memory limit", limit, None)


def modelled_us(launch: Callable[[], None]) -> float:
    with asc.profile(values=False) as profile:
        launch()
    return float(profile.time_us)


def main(every: Iterator[Case], words: list[str]) -> int:
    print_header("Case", "Modelled µs", "Against", "Ratio", "Target")
    missed = False
    for case in (case for case in every if all(word in case.name for word in words)):
        time_us, reference = modelled_us(case.launch), case.reference_us
        ratio = time_us / (reference() if callable(reference) else reference)
        misses = case.target is not None and ratio > case.target
        target = "None" if case.target is None else f"{case.target:.2f}"
        time = f"{time_us:,.1f}"
        print_row(case.name, time, case.against, marked(f"{ratio:.3f}", misses), target)
        missed |= misses
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(cases(), sys.argv[1:]))
