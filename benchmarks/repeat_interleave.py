"""RepeatInterleave's counted traffic and modelled time, beside the targets.

python benchmarks/repeat_interleave.py [TEXT]   # only the cases whose names hold TEXT

Skewed counts have no target: their figures are only printed.
"""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from traffic import Array, Table, measure

from ascpy import ops

Counts = Callable[[np.random.Generator, int], Array]


def up_to(largest: int, dtype: str = "int64") -> Counts:
    return lambda rng, n: rng.integers(0, largest + 1, n).astype(dtype)


def one_huge(rng: np.random.Generator, n: int) -> Array:
    counts = np.ones(n, np.int64)
    counts[n // 3] = 30 * n
    return counts


def zipf(rng: np.random.Generator, n: int) -> Array:
    return rng.permutation(2 * n // np.arange(1, n + 1))


def rising(rng: np.random.Generator, n: int) -> Array:
    return np.arange(n) * 32 // n


class Case(NamedTuple):
    dtype: str | None
    shape: tuple[int, ...]
    dim: int
    counts: int | Counts
    label: str = ""

    @property
    def name(self) -> str:
        x = f"{self.dtype or 'indices'} {list(self.shape)}"
        return f"{x}, dim {self.dim}, {self.label or f'{self.counts} times'}"


CASES = [
    Case("float16", (2_800_001,), 0, 2),
    Case("int8", (4_100_001,), 0, 3),
    Case("int8", (16_001,), 0, 1000),
    Case("int64", (260_003,), 0, 7),
    Case("float32", (41,), 0, 100_000),
    Case("int8", (900_001, 3), 0, 5),
    Case("float16", (64, 4001, 7), 1, 4),
    Case("float32", (1301, 1025), 0, 2),
    Case("float16", (331, 5001), 0, 4),
    Case("float32", (9, 120_001), 0, 3),
    Case("float16", (1_200_001,), 0, up_to(4), "int64 counts 0-4"),
    Case("float32", (1_100_001,), 0, up_to(4, "int32"), "int32 counts 0-4"),
    Case("float32", (4_000_001,), 0, up_to(4), "int64 counts 0-4"),
    Case("float16", (300_001,), 0, up_to(50), "int64 counts 0-50"),
    Case("int8", (600_001,), 0, up_to(50, "int32"), "int32 counts 0-50"),
    Case(None, (300_001,), 0, up_to(12), "int64 counts 0-12"),
    Case("float16", (110_001, 17), 1, up_to(8), "int64 counts 0-8"),
    Case("int8", (1700, 2001), 1, up_to(8, "int32"), "int32 counts 0-8"),
    Case("float32", (33, 30_001), 1, up_to(8), "int64 counts 0-8"),
    Case("int8", (1_000_001, 3), 0, up_to(8, "int32"), "int32 counts 0-8"),
    Case("float16", (32, 7001, 7), 1, up_to(10), "int64 counts 0-10"),
    Case("float16", (2001, 1024), 0, up_to(6), "int64 counts 0-6"),
    Case("float32", (9, 140_001), 0, up_to(8), "int64 counts 0-8"),
    Case("float32", (120_001,), 0, one_huge, "skewed: one count makes 97%"),
    Case("float32", (160_001,), 0, zipf, "skewed: Zipf"),
    Case("float32", (230_001,), 0, rising, "skewed: rising from 0 to 31"),
    Case("float16", (1001, 256), 0, one_huge, "skewed: one count makes 97%"),
]


def main(wanted: str = "") -> int:
    cases = [case for case in CASES if wanted in case.name]
    table = Table(len(cases))
    for case in cases:
        rng, slices = np.random.default_rng(0), case.shape[case.dim]
        counts = case.counts(rng, slices) if callable(case.counts) else case.counts
        inputs = [None if isinstance(counts, int) else counts]
        if case.dtype is None:
            arguments, expected = [counts], np.repeat(np.arange(slices), counts)
        else:
            x = rng.integers(0, 128, case.shape, np.int8).astype(case.dtype)
            arguments, expected = [x, counts, case.dim], np.repeat(x, counts, case.dim)
            inputs.append(x)
        call = functools.partial(ops.repeat_interleave, *arguments)
        is_skewed = case.counts in (one_huge, zipf, rising)
        table.add(case.name, measure(call, inputs, expected), has_targets=not is_skewed)
    return table.finish()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
