"""The attention of examples/attention.py and the grouped matmul, modelled on 32 groups.

Run it as `python benchmarks/attention.py`; with words, it runs only the cases that have them all.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from runpy import run_path

import numpy as np
from ml_dtypes import bfloat16
from products import GROUPS, KERNELS, PEAK, Case, main, modelled_us

from ascpy.runtime.profile.limit import memory_limit_us

ATTENTION = run_path(str(Path(__file__).parents[1] / "examples" / "attention.py"))
PAGE = ATTENTION["PAGE"]


def attend(name: str, heads: int, kv_heads: int, length: int, size: int) -> Callable[[], None]:
    def launch() -> None:
        q, out = np.zeros((2, 1, heads, length, size), bfloat16)
        k, v = np.zeros((2, 1, kv_heads, length, size), bfloat16)
        ATTENTION[name][GROUPS](q, k, v, out, 0.1)

    return launch


def unmasked(heads: int, length: int, size: int, target: float | None) -> Case:
    launch, peak = (
        attend("attention", heads, heads, length, size),
        2 * heads * length**2 * size / PEAK,
    )
    return Case(f"attention {heads} x {length:,} x {size}", launch, "peak", peak, target)


def decoding(name: str, lengths: list[int], heads: int) -> Case:
    """Four queries share each head, of size 128. The pages are shuffled."""
    counts = [-(-length // PAGE) for length in lengths]
    pages = iter(np.random.default_rng(0).permutation(sum(counts)))
    table = np.zeros((len(lengths), max(counts)), np.int32)
    for row, count in zip(table, counts, strict=True):
        row[:count] = [next(pages) for _ in range(count)]

    def launch() -> None:
        q = np.zeros((len(lengths), heads, 4, 128), bfloat16)
        k, v = np.zeros((2, sum(counts), heads, PAGE, 128), bfloat16)
        ATTENTION["paged_decode"](q, k, v, table, np.array(lengths, np.int32), 0.1)

    limit = memory_limit_us(2 * heads * 128 * (2 * sum(lengths) + 2 * 4 * len(lengths)))
    return Case(f"decoding, {name}", launch, "memory limit", limit, 1.25)


def grouped(name: str, sizes: list[int], k: int, n: int, target: float | None) -> Case:
    def launch() -> None:
        x, out = np.zeros((sum(sizes), k), bfloat16), np.zeros((sum(sizes), n), bfloat16)
        weights = np.zeros((len(sizes), k, n), bfloat16)
        KERNELS["grouped_matmul"][GROUPS](x, weights, np.array(sizes, np.int32), out)

    return Case(f"grouped, {name}", launch, "peak", sum(sizes) * k * n / PEAK, target)


def cases() -> Iterator[Case]:
    yield unmasked(1, 131_072, 128, 1 / 0.75)
    yield unmasked(8, 4096, 128, 1 / 0.6)
    for length, size in [(4000, 128), (4096, 64), (4096, 80), (4096, 256)]:
        yield unmasked(8, length, size, None)
    for heads, length in [(8, 4096), (32, 4096), (8, 4000), (8, 1024)]:
        whole = partial(modelled_us, attend("attention", heads, heads, length, 128))
        launch = attend("causal_attention", heads, heads // 4, length, 128)
        yield Case(f"causal {heads} x {length:,} x 128", launch, "unmasked", whole, 0.6)
    rng = np.random.default_rng(0)
    yield decoding("32 of 100 to 8,000", rng.integers(100, 8000, 32).tolist(), 8)
    yield decoding("64 of 1 to 2,000", rng.integers(1, 2000, 64).tolist(), 8)
    yield decoding("one of 131,072", [131_072], 8)
    yield decoding("one of 100,000 and 7 of 500", [100_000, *[500] * 7], 2)
    yield grouped(
        "8 of 1,100 to 4,100", [2500, 0, 4100, 1100, 0, 3000, 1777, 2048], 4096, 4096, 1 / 0.75
    )
    yield grouped(
        "8 of about 1,000", [1000, 1100, 0, 900, 1024, 1200, 0, 950], 7168, 2048, 1 / 0.75
    )
    yield grouped("16 of 0 to 256", rng.integers(0, 257, 16).tolist(), 7168, 2048, None)


if __name__ == "__main__":
    sys.exit(main(cases(), sys.argv[1:]))
