"""Scale's traffic and modelled time, beside the targets and the vendor's hand-written kernel.

python benchmarks/scale.py
"""

import math
import statistics
import sys
from collections import defaultdict
from typing import NamedTuple

import ml_dtypes  # noqa: F401 (gives NumPy the name bfloat16)
import numpy as np
from reference_scale import KERNEL, reference_scale
from traffic import (
    LARGE_BYTES,
    SMALL_BYTES,
    Measurement,
    Table,
    marked,
    measure,
    print_header,
    print_row,
)

from ascpy import ops

MIDDLE_FROM_BYTES = 100_000


class Case(NamedTuple):
    """x has shape [outer, channels, inner], and the scale [channels]."""

    layout: str
    dtype: str
    shape: tuple[int, int, int]
    has_bias: bool

    def __str__(self) -> str:
        shape = "×".join(map(str, self.shape))  # noqa: RUF001
        return f"{self.layout}: {shape} {self.dtype}{', bias' * self.has_bias}"

    @property
    def needed_bytes(self) -> int:
        elements = 2 * math.prod(self.shape) + (1 + self.has_bias) * self.shape[1]
        return elements * np.dtype(self.dtype).itemsize

    def grown(self) -> "Case":
        """At the large size, by more of its first dimension that is not 1."""
        axis = next(at for at, size in enumerate(self.shape) if size > 1)
        shape = list(self.shape)
        shape[axis] = -(-shape[axis] * LARGE_BYTES // self.needed_bytes) | 1
        return self._replace(shape=(shape[0], shape[1], shape[2]))


CASES = [
    Case("one element", "float32", (1, 1, 1), False),
    Case("scalar", "float32", (9, 1, 1), False),
    Case("last axis", "float32", (2, 3, 1), False),
    Case("first axis", "float32", (1, 2, 3), False),
    Case("as large as x", "float32", (1, 255, 1), False),
    Case("as large as x", "float32", (1, 512, 1), True),
    Case("middle", "float16", (7, 9, 19), True),
    Case("last axis", "bfloat16", (256, 21, 1), False),
    Case("last axis", "float16", (128, 768, 1), True),
    Case("middle", "float32", (2, 64, 784), True),
    Case("scalar", "bfloat16", (500_001, 1, 1), False),
    Case("short rows", "float32", (100_003, 3, 1), False),
    Case("as large as x", "float32", (1, 507_904, 1), False),
    Case("as large as x", "float32", (1, 1_015_808, 1), False),
    Case("last axis", "float32", (1024, 992, 1), False),
    Case("last axis", "float16", (1024, 4096, 1), True),
    Case("last axis", "float32", (2001, 1001, 1), True),
    Case("last axis", "bfloat16", (121, 33_001, 1), True),
    Case("long rows", "float32", (2, 666_667, 1), True),
    Case("long rows", "float16", (17, 222_223, 1), True),
    Case("short rows", "float16", (1_333_337, 3, 1), True),
    Case("short rows", "float32", (285_719, 7, 1), False),
    Case("short rows", "bfloat16", (190_477, 7, 3), True),
    Case("middle", "float16", (20, 64, 3136), True),
    Case("middle", "float32", (14, 3, 50_176), True),
    Case("middle", "bfloat16", (40, 2048, 49), False),
    Case("middle", "float16", (3, 181_829, 7), True),
    Case("middle", "float32", (7, 90_911, 3), True),
    Case("first axis", "float16", (1, 1_000_003, 3), True),
    Case("first axis", "bfloat16", (1, 4001, 1001), True),
    Case("first axis", "float16", (1, 3, 1_333_337), False),
    Case("scalar", "float16", (4_000_037, 1, 1), True),
    Case("scalar", "float32", (2_000_003, 1, 1), False),
    Case("as large as x", "float16", (1, 2_000_003, 1), True),
    Case("as large as x", "float32", (1, 1_333_337, 1), False),
    Case("as large as x", "float32", (1, 8_126_464, 1), False),
    Case("last axis", "bfloat16", (4096, 4096, 1), False),
]
LARGE_CASES = [case.grown() for case in CASES if SMALL_BYTES <= case.needed_bytes < 2 * SMALL_BYTES]


def run(case: Case, checked: bool) -> tuple[Measurement, Measurement | None]:
    """Ours, and the hand-written kernel if it is at hand. If `checked`, both must equal NumPy."""
    x, expected = np.zeros(case.shape, case.dtype), None
    scale, addend = np.zeros((2, case.shape[1]), case.dtype)
    if checked:
        rng = np.random.default_rng(0)
        for array in (x, scale, addend):
            array[...] = rng.standard_normal(array.shape, np.float32)
        exact = x.astype(np.float64) * scale.astype(np.float64)[:, None]
        if case.has_bias:
            exact += addend.astype(np.float64)[:, None]
        expected = exact.astype(np.float32).astype(case.dtype)
    inputs = (x, scale, addend if case.has_bias else None)
    ours = measure(lambda: ops.scale(*inputs), inputs, expected)
    if not KERNEL.exists():
        return ours, None
    return ours, measure(lambda: reference_scale(*inputs), inputs, expected)


class Ratio(NamedTuple):
    """Our time over theirs: as modelled, with assumed costs at nothing, and with them doubled."""

    modelled: float
    without_assumed: float
    assumed_doubled: float


def ratio_of(ours: Measurement, theirs: Measurement) -> Ratio:
    times = [(each.time_us, *each.time_range_us) for each in (ours, theirs)]
    return Ratio(*(our / their for our, their in zip(*times, strict=True)))


def size_class(measured: Measurement) -> str:
    if measured.needed_bytes >= SMALL_BYTES:
        return measured.size
    return "under 16 MB" if measured.needed_bytes >= MIDDLE_FROM_BYTES else "under 100 kB"


def print_ratios(ratios: dict[str, list[Ratio]]) -> None:
    print(
        "\nModelled time ÷ hand-written. A range takes each assumed cost from nothing to double.\n"
    )
    print_header("Sizes", "Cases", "Worst (≤ 1)", "Its range", "Geometric mean", "Its range")
    for sizes, found in sorted(ratios.items(), key=lambda item: -max(item[1]).modelled):
        columns = list(zip(*found, strict=True))
        worst, means = [*map(max, columns)], [*map(statistics.geometric_mean, columns)]
        print_row(
            sizes,
            str(len(found)),
            marked(f"{worst[0]:.3f}", worst[0] > 1),
            f"{min(worst):.2f} to {max(worst):.2f}",
            f"{means[0]:.3f}",
            f"{min(means):.2f} to {max(means):.2f}",
        )


def main() -> int:
    table = Table(len(CASES) + len(LARGE_CASES), ["÷ hand-written (≤ 1)"])
    ratios: dict[str, list[Ratio]] = defaultdict(list)
    for case in (*CASES, *LARGE_CASES):
        ours, theirs = run(case, checked=case in CASES)
        if theirs is None:
            table.add(str(case), ours, "not run")
            continue
        ratio = ratio_of(ours, theirs)
        ratios["all"].append(ratio)
        ratios[size_class(ours)].append(ratio)
        table.add(str(case), ours, marked(f"{ratio.modelled:.3f}", ratio.modelled > 1))
    missed = table.finish()
    if not ratios:
        print(f"\nThe hand-written kernel was not run: {KERNEL} is absent.")
        return missed
    print_ratios(ratios)
    return missed or int(max(ratios["all"]).modelled > 1)


if __name__ == "__main__":
    sys.exit(main())
