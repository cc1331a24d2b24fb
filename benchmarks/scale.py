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
from traffic import TARGETS_FROM_BYTES, Measurement, Table, marked, measure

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


def run(case: Case) -> tuple[Measurement, Measurement | None]:
    """Ours, and the hand-written kernel if it is at hand. Both must equal NumPy."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(math.prod(case.shape), np.float32).astype(case.dtype)
    x = x.reshape(case.shape)
    scale, addend = rng.standard_normal((2, case.shape[1])).astype(case.dtype)
    bias = addend if case.has_bias else None
    exact = x.astype(np.float64) * scale.astype(np.float64)[:, None]
    if bias is not None:
        exact += bias.astype(np.float64)[:, None]
    expected, inputs = exact.astype(np.float32).astype(case.dtype), (x, scale, bias)
    ours = measure(lambda: ops.scale(*inputs), inputs, expected)
    if not KERNEL.exists():
        return ours, None
    return ours, measure(lambda: reference_scale(*inputs), inputs, expected)


def size_class(measured: Measurement) -> str:
    if measured.needed_bytes >= TARGETS_FROM_BYTES:
        return "large"
    return "middle" if measured.needed_bytes >= MIDDLE_FROM_BYTES else "small"


def main() -> int:
    table = Table(len(CASES), ["÷ hand-written (≤ 1)"])
    ratios: dict[str, list[float]] = defaultdict(list)
    for case in CASES:
        ours, theirs = run(case)
        if theirs is None:
            table.add(str(case), ours, "not run")
            continue
        ratio = ours.time_us / theirs.time_us
        ratios["all"].append(ratio)
        ratios[size_class(ours)].append(ratio)
        table.add(str(case), ours, marked(f"{ratio:.3f}", ratio > 1))
    missed = table.finish()
    if not ratios:
        print(f"\nThe hand-written kernel was not run: {KERNEL} is absent.")
        return missed
    print("\n| Sizes | Cases | Modelled time ÷ hand-written: geometric mean | Worst (≤ 1) |")
    print("|---|---:|---:|---:|")
    for sizes, found in ratios.items():
        worst = marked(f"{max(found):.3f}", max(found) > 1)
        print(f"| {sizes} | {len(found)} | {statistics.geometric_mean(found):.3f} | {worst} |")
    return missed or int(max(ratios["all"]) > 1)


if __name__ == "__main__":
    sys.exit(main())
