"""RepeatInterleave's counted traffic and modelled time, beside the targets.

python benchmarks/repeat_interleave.py [WORD...]

It runs the cases whose names hold every word, which may also be a size: 16MB, 512MB or 2GB. Results
are checked at the first.
"""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from traffic import GROWTH, Array, Measurement, Table, measure

from ascpy import ops

MAX_SKEWED_TIME = 1.3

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

    def grown(self) -> "Case":
        """At the large size: with more rows, or with more copies where rows are few."""
        if isinstance(self.counts, int) and self.shape[0] < self.counts:
            return self._replace(counts=GROWTH * self.counts)
        return self._replace(shape=(GROWTH * self.shape[0] + 1, *self.shape[1:]))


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
    Case("uint8", (1, 8193), 0, 1953),
    Case("float16", (1_200_001,), 0, up_to(4), "int64 counts 0-4"),
    Case("float32", (1_100_001,), 0, up_to(4, "int32"), "int32 counts 0-4"),
    Case("float32", (810_001,), 0, up_to(4), "int64 counts 0-4"),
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
# Its sums need 64 bits, which no case of the two sizes does.
HUGE = Case("int8", (4_400_001,), 0, up_to(1000), "int64 counts 0-1000, over 2³¹ in all")


def run(case: Case, checked: bool) -> Measurement:
    rng, slices = np.random.default_rng(0), case.shape[case.dim]
    counts = case.counts(rng, slices) if callable(case.counts) else case.counts
    inputs = [None if isinstance(counts, int) else counts]
    if case.dtype is None:
        arguments = [counts]
        expected = np.repeat(np.arange(slices), counts) if checked else None
    else:
        x, expected = np.zeros(case.shape, case.dtype), None
        if checked:
            x[...] = rng.integers(0, 128, case.shape, np.int8)
            expected = np.repeat(x, counts, case.dim)
        arguments = [x, counts, case.dim]
        inputs.append(x)
    return measure(functools.partial(ops.repeat_interleave, *arguments), inputs, expected)


def main(*words: str) -> int:
    sized = [
        *((case, "16MB") for case in CASES),
        *((case.grown(), "512MB") for case in CASES),
        (HUGE, "2GB"),
    ]
    chosen = [pair for pair in sized if all(w in f"{pair[0].name} {pair[1]}" for w in words)]
    table = Table(len(chosen))
    for case, size in chosen:
        measured = run(case, checked=size == "16MB")
        if case.counts in (one_huge, zipf, rising):
            table.add(case.name, measured, kind="skewed", max_time=MAX_SKEWED_TIME)
        else:
            table.add(case.name, measured)
    return table.finish()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
