"""The tensor examples beside their time targets, and how long each takes to compile.

Times on the device are modelled. Run it as `python benchmarks/tiles.py`; with words such as
`softmax 16MB`, it runs only the cases that have them all.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn
from traffic import LARGE_BYTES, SMALL_BYTES, marked, print_header, print_row

import ascpy as asc
from ascpy.runtime.profile.limit import memory_limit_us

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
import activations
import embedding
import layernorm_backward
import layouts
import quantise
import reductions
import rmsnorm
import rope
import routing
import softmax

CORES = 64
VOCABULARY = 151_936
MAX_OVER_EMPTY_LAUNCH = 1.5
MAX_COMPILE_SECONDS = 0.2


class Case(NamedTuple):
    """`arguments` takes a number of rows, each of which reads and writes `row_bytes`."""

    name: str
    kernel: Any
    target: float
    row_bytes: int
    arguments: Callable[[int], tuple[Any, ...]]


def half(*shape: int) -> Any:
    return np.zeros(shape, bfloat16)


def single(*shape: int) -> Any:
    return np.zeros(shape, np.float32)


def picks(count: int, among: int) -> Any:
    return np.random.default_rng(0).permutation(max(count, among))[:count] % among


def normalisations() -> Iterator[Case]:
    for d in (7168, 16384):
        both = lambda n, d=d: (half(n, d), half(n, d), half(d), half(n, d))  # noqa: E731
        yield Case(f"add_rmsnorm {d}", rmsnorm.add_rmsnorm, 1.10, 8 * d, both)
    for d in (3, 32, 128, 4096):
        alone = lambda n, d=d: (half(n, d), half(d), half(n, d))  # noqa: E731
        yield Case(f"rmsnorm {d}", rmsnorm.rmsnorm, 1.10, 4 * d, alone)
    for d in (1024, 4096):

        def gradients(n: int, d: int = d) -> tuple[Any, ...]:
            given = half(n, d), half(n, d), single(n), single(n), half(d)
            return *given, half(n, d), single(d), single(d)

        kernel = layernorm_backward.layernorm_backward
        yield Case(f"layernorm_backward {d}", kernel, 1.25, 6 * d + 8, gradients)


def logits() -> Iterator[Case]:
    v = VOCABULARY
    yield Case("softmax 151936", softmax.softmax, 1.4, 4 * v, lambda n: (half(n, v), half(n, v)))
    labelled = lambda n: (half(n, v), picks(n, v), single(n))  # noqa: E731
    yield Case("cross_entropy 151936", softmax.cross_entropy, 1.4, 2 * v + 12, labelled)
    yield Case("argmax 151936", softmax.argmax, 1.4, 2 * v + 8, lambda n: (half(n, v), picks(n, 1)))
    routes = lambda n: (single(n, 256), single(n, 8), np.zeros((n, 8), np.int32))  # noqa: E731
    yield Case("route top-8 of 256", routing.route, 4, 4 * 256 + 64, routes)


def indexed() -> Iterator[Case]:
    def rotated(n: int) -> tuple[Any, ...]:
        return half(n, 32, 128), picks(n, 2**16), half(2**16, 64), half(2**16, 64), half(n, 32, 128)

    for kernel in (rope.rope_halves, rope.rope_interleaved):
        yield Case(kernel.name, kernel, 1.15, 4 * 32 * 128 + 264, rotated)
    for d in (768, 4096):
        rows = lambda n, d=d: (half(2 * n, d), picks(n, 2 * n), half(n, d))  # noqa: E731
        yield Case(f"embedding {d}", embedding.embedding, 1.2, 4 * d + 8, rows)

    def paged(n: int) -> tuple[Any, ...]:
        slots = np.where(np.arange(n) % 64 == 63, -1, picks(n, 2 * n))
        return half(n, 8, 128), slots, half(n // 64 + 1, 128, 8, 128)

    yield Case("write_cache", embedding.write_cache, 1.2, 4096 * 63 // 64 + 8, paged)


def elementwise() -> Iterator[Case]:
    d = 7168
    yield Case("swiglu", activations.swiglu, 1.10, 6 * d, lambda n: (half(n, 2 * d), half(n, d)))
    for name, make, size in (("bfloat16", half, 2), ("float32", single, 4)):
        pair = lambda n, make=make: (make(n, d), make(n, d))  # noqa: E731
        one = lambda n, make=make: (make(n, d), single(1))  # noqa: E731
        yield Case(f"gelu {name}", activations.gelu, 1.25, 2 * size * d, pair)
        yield Case(f"total {name}", reductions.total, 1.15, size * d, one)
        yield Case(f"greatest {name}", reductions.greatest, 1.15, size * d, one)
        yield Case(f"cumsum {name}", reductions.cumsum, 1.25, 2 * size * d, pair)
        turned = lambda n, make=make: (make(n, 2003), make(2003, n))  # noqa: E731
        yield Case(f"transpose {name}", layouts.transpose, 1.25, 2 * size * 2003, turned)
    for name, dtype in (("int8", np.int8), ("fp8", float8_e4m3fn)):
        token = lambda n, dtype=dtype: (half(n, d), np.zeros((n, d), dtype), single(n))  # noqa: E731
        yield Case(f"per_token {name}", quantise.per_token, 1.15, 3 * d + 4, token)
    block = lambda n: (half(n, d), np.zeros((n, d), float8_e4m3fn), single(n, d // 128))  # noqa: E731
    yield Case("per_block fp8", quantise.per_block, 1.15, 3 * d + d // 32, block)
    for h, s in ((64, 1024), (1024, 3)):
        spread = lambda n, h=h, s=s: (single(n, 1, s), single(1, h, s), single(n, h, s))  # noqa: E731
        yield Case(f"broadcast H={h} S={s}", layouts.add, 1.25, 4 * (h + 1) * s, spread)
    views = lambda n: (single(2 * n, 4096)[::2, :3000], single(n, 4096)[:, 1096:], single(n, 3000))  # noqa: E731
    yield Case("strided rows", layouts.add, 1.25, 12 * 3000, views)


def modelled_us(kernel: Any, *arguments: Any) -> float:
    with asc.profile(values=False) as profile:
        kernel[CORES](*arguments)
    return profile.time_us


def compile_seconds(case: Case) -> float:
    arguments, times = case.arguments(1000), []
    for _ in range(3):
        start = time.perf_counter()
        assert case.kernel.compile(*arguments).source
        times.append(time.perf_counter() - start)
    return min(times)


@asc.jit
def empty(n: int):
    pass


def few_rows() -> bool:
    print()
    print_header("RMSNorm rows of 7,168", f"÷ an empty launch (≤ {MAX_OVER_EMPTY_LAUNCH})")
    floor, ratios = modelled_us(empty, 0), []
    for n in (1, 2, 4, 8):
        ratios.append(
            modelled_us(rmsnorm.rmsnorm, half(n, 7168), half(7168), half(n, 7168)) / floor
        )
        print_row(str(n), marked(f"{ratios[-1]:.2f}", ratios[-1] > MAX_OVER_EMPTY_LAUNCH))
    return max(ratios) > MAX_OVER_EMPTY_LAUNCH


def main(wanted: list[str]) -> int:
    sizes = {"16MB": SMALL_BYTES, "512MB": LARGE_BYTES}
    chosen = [name for name in sizes if name in wanted] or list(sizes)
    words, missed = [word for word in wanted if word not in sizes], False
    limit = f"Compile s (< {MAX_COMPILE_SECONDS})"
    print_header("Case", "Target", *[f"÷ limit, {name}" for name in chosen], limit)
    for case in (*normalisations(), *logits(), *indexed(), *elementwise()):
        if all(word in case.name for word in words):
            figures = []
            for name in chosen:
                rows = -(-sizes[name] // case.row_bytes)
                taken = modelled_us(case.kernel, *case.arguments(rows))
                figures.append((taken / memory_limit_us(rows * case.row_bytes), case.target))
            figures.append((compile_seconds(case), MAX_COMPILE_SECONDS))
            print_row(
                case.name, f"{case.target:.2f}", *[marked(f"{a:.2f}", a > b) for a, b in figures]
            )
            missed |= any(a > b for a, b in figures)
    return int(missed | (not words and few_rows()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
