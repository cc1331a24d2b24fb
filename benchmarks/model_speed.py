"""A checked add and a checked matmul on the CPU model beside NumPy, and the cost of a build.

python benchmarks/model_speed.py
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from runpy import run_path
from typing import Any

import numpy as np

from ascpy import load_cpp
from ascpy.runtime.build.toolchain import require_compiler

SOURCE = Path(__file__).with_name("vector_add.cpp")
CORES = 64
SIZE = 2**24
# The entry, and how many times NumPy's time it may take.
FORMS = {"Add": ("vector_add<false>", 5), "Registers": ("vector_add<true>", 7)}
MAX_FIRST_LAUNCH_SECONDS = 2
# Ten times the data may take this much longer per element and still count as linear.
MAX_GROWTH = 1.5
MIB = 2**20
MATMUL_SIZE, MAX_MATMUL_SLOWDOWN = 1024, 20


def best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=15))


def peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def first_launch_seconds(variant: int) -> float:
    x = np.ones(8, np.float32)
    start = time.perf_counter()
    load_cpp(SOURCE, "vector_add<false>", defines={"VARIANT": variant})[1](x, x, x.copy(), x.size)
    return time.perf_counter() - start


def measure(entry: str, size: int) -> tuple[float, float, int]:
    """Seconds on the model, seconds in NumPy, and the bytes by which a launch grows the process."""
    x, y, z = (np.random.default_rng(seed).random(size, np.float32) for seed in range(3))
    add = load_cpp(SOURCE, entry)
    add[1](x, y, z, 8)
    before = peak_bytes()
    model = best_seconds(lambda: add[CORES](x, y, z, size))
    memory = peak_bytes() - before
    np.testing.assert_array_equal(z, x + y)
    return model, best_seconds(lambda: np.add(x, y, out=z)), memory


def measure_matmul() -> tuple[float, float]:
    """Seconds for float16 on the model, and for float32 in NumPy."""
    matmul = run_path(str(Path(__file__).parents[1] / "examples" / "matmul.py"))["matmul"]
    a, b = (
        np.random.default_rng(0).integers(-3, 4, (2, MATMUL_SIZE, MATMUL_SIZE)).astype(np.float32)
    )
    halves, out = (a.astype(np.float16), b.astype(np.float16)), np.empty_like(a)
    model = best_seconds(lambda: matmul[CORES // 2](*halves, out))
    np.testing.assert_array_equal(out, a @ b)
    return model, best_seconds(lambda: np.matmul(a, b, out=out))


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> int:
    print(f"{require_compiler()}, {os.cpu_count()} CPUs")
    cold = in_new_process(first_launch_seconds, 0)
    new = min(in_new_process(first_launch_seconds, variant) for variant in (1, 2, 3))
    print(f"First launch: {cold:.1f} s with an empty cache, then {new:.2f} s for a new kernel\n")
    missed = ["first launch"] if new > MAX_FIRST_LAUNCH_SECONDS else []

    print("| Form | Elements | Model, ms | NumPy, ms | Ratio | Checker, MiB | Arguments, MiB |")
    print("|---|---|---|---|---|---|---|")
    for form, (entry, slowdown) in FORMS.items():
        times = []
        for size in (SIZE, 10 * SIZE):
            model, numpy, memory = in_new_process(measure, entry, size)
            arguments = 3 * size * 4
            times.append(model)
            print(
                f"| {form} | {size:,} | {model * 1e3:.0f} | {numpy * 1e3:.0f} "
                f"| {model / numpy:.1f} | {memory / MIB:.1f} | {arguments / MIB:.0f} |"
            )
            if size == SIZE and model > slowdown * numpy:
                missed.append(f"{form}: speed")
            if memory >= arguments:
                missed.append(f"{form}: memory")
        if times[1] > 10 * MAX_GROWTH * times[0]:
            missed.append(f"{form}: linear growth")
    model, numpy = in_new_process(measure_matmul)
    print(f"\nMatmul: {model * 1e3:.0f} ms, {model / numpy:.1f} times NumPy's {numpy * 1e3:.1f} ms")
    if model > MAX_MATMUL_SLOWDOWN * numpy:
        missed.append("matmul: speed")
    print(f"\nMissed: {', '.join(missed)}" if missed else "\nEvery target is met.")
    return bool(missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["ASCPY_CACHE_DIR"] = cache
        sys.exit(main())
