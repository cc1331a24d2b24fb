"""The CPU time of `asc.profile(values=False)` on 1 GB of traffic.

With `--check`, each kernel also runs in full, which must give the same modelled time.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from timing_fit import stream_rows
from traffic import marked, print_header, print_row

import ascpy as asc
from ascpy import ops
from ascpy.runtime.profile.totals import Profile

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

from axpy import axpy
from rmsnorm import rmsnorm
from softmax import softmax

BYTES = 10**9
MAX_SECONDS = 2


def halves(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float16)


def matrix(cols: int, share: int = 2) -> np.ndarray:
    return halves(BYTES // 2 // share // cols, cols)


def by_rows(kernel: Any, cols: int, *weights: np.ndarray) -> None:
    x = matrix(cols)
    kernel[64](x, *weights, np.empty_like(x))


CASES: dict[str, Callable[[], object]] = {
    "Add on tensors": lambda: stream_rows.add(64, 8192, 2, BYTES // 6 // 2**19 * 2**19),
    "axpy": lambda: axpy[64](*(matrix(1, 3) for _ in range(3)), 1.5, BYTES // 6),
    "softmax, rows of 4,096": lambda: by_rows(softmax, 4096),
    "softmax, rows of 32": lambda: by_rows(softmax, 32),
    "RMSNorm, rows of 1,001": lambda: by_rows(rmsnorm, 1001, halves(1001)),
    "Scale": lambda: ops.scale(matrix(1001), halves(1001)),
    "Cast": lambda: ops.cast(matrix(1, 3), asc.float32),
    "TileWithAxis": lambda: ops.tile_with_axis(matrix(3, 4), 1, 3),
    "RepeatInterleave, 3 times": lambda: ops.repeat_interleave(matrix(1, 4), 3, 0),
    "RepeatInterleave, tensor counts": lambda: ops.repeat_interleave(
        matrix(64, 4), np.arange(BYTES // 512) % 7, 0
    ),
}


def timed(launch: Callable[[], object], values: bool) -> tuple[float, Profile]:
    start = time.process_time()
    with asc.profile(values=values) as profile:
        launch()
    return time.process_time() - start, profile


def main(*words: str) -> int:
    checks, missed = "--check" in words, False
    print_header("Kernel", "MB", f"CPU s (< {MAX_SECONDS})", "In full")
    for name, launch in CASES.items():
        if not all(word in name or word == "--check" for word in words):
            continue
        # The first launch also compiles.
        seconds, profile = min((timed(launch, False) for _ in range(2)), key=lambda run: run[0])
        full = "not run"
        if checks:
            full_seconds, expected = timed(launch, True)
            assert profile.time_us == expected.time_us, f"{name} takes another time in full"
            full = f"{full_seconds:.2f}"
        megabytes = f"{(profile.gm_read_bytes + profile.gm_write_bytes) / 1e6:,.0f}"
        print_row(name, megabytes, marked(f"{seconds:.2f}", seconds >= MAX_SECONDS), full)
        missed |= seconds >= MAX_SECONDS
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
