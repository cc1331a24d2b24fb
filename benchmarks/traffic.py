"""The table that every operator's benchmark prints: GM traffic and modelled time beside targets.

table = Table(len(cases))
for case in cases:
    table.add(case.name, measure(lambda: ops.cast(x, "float16"), [x], expected))
sys.exit(table.finish())
"""

import statistics
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import ascpy as asc
from ascpy.runtime.profile.limit import memory_limit_us

# Inputs plus outputs. At the first size, where the targets begin, the whole output is still in L2
# when the kernel ends. At the second, L2 cannot hide the stores.
SMALL_BYTES = 16_000_000
LARGE_BYTES = 512_000_000
GROWTH = LARGE_BYTES // SMALL_BYTES

MAX_TRAFFIC = 1.05
MIN_TRANSFER_BYTES = 8 * 1024
MAX_TIME = 1.10

Array = NDArray[Any]


class Measurement(NamedTuple):
    needed_bytes: int
    gm_bytes: int
    transfers: int
    time_us: float
    time_range_us: tuple[float, float]

    @property
    def traffic(self) -> float:
        return self.gm_bytes / self.needed_bytes

    @property
    def transfer_bytes(self) -> float:
        return self.gm_bytes / self.transfers

    @property
    def time(self) -> float:
        return self.time_us / memory_limit_us(self.needed_bytes)

    @property
    def size(self) -> str:
        """The nearer of the two sizes, unless it is far beyond both."""
        if self.needed_bytes > 2 * LARGE_BYTES:
            return "over 1 GB"
        is_large = self.needed_bytes**2 > SMALL_BYTES * LARGE_BYTES
        return f"{(LARGE_BYTES if is_large else SMALL_BYTES) // 10**6} MB"


def measure(
    call: Callable[[], Array],
    inputs: Iterable[Array | None],
    expected: Array | Callable[[Array], object] | None,
    needed_bytes: int | None = None,
) -> Measurement:
    """Profiles `call`, whose result must have the bits of `expected`, or pass it as an assertion.

    With None for `expected` it is only timed, which is quick at any size. `needed_bytes` replaces
    the size of the inputs and the result, as for packed dtypes.
    """
    with asc.profile(values=expected is not None) as profile:
        result = call()
    if callable(expected):
        expected(result)
    elif expected is not None:
        np.testing.assert_equal((result.dtype, result.shape), (expected.dtype, expected.shape))
        if result.tobytes() != expected.tobytes():
            raise AssertionError("the result differs from the expected one")
    if needed_bytes is None:
        needed_bytes = result.nbytes + sum(array.nbytes for array in inputs if array is not None)
    gm_bytes = profile.gm_read_bytes + profile.gm_write_bytes
    return Measurement(
        needed_bytes, gm_bytes, profile.transfers, profile.time_us, profile.time_range_us
    )


class _Judged(NamedTuple):
    name: str
    measured: Measurement
    missed: bool


class Table:
    """Prints Markdown rows as they come, and progress on stderr if the rows go elsewhere."""

    def __init__(self, cases: int, extra_columns: Sequence[str] = ()) -> None:
        self._cases, self._done = cases, 0
        self._judged: dict[str, list[_Judged]] = {}
        print_header(
            "Case",
            "MB",
            f"GM ÷ needed (≤ {MAX_TRAFFIC})",
            f"KiB a transfer (≥ {MIN_TRANSFER_BYTES // 1024})",
            "Modelled µs",
            f"÷ limit (≤ {MAX_TIME:.2f})",
            *extra_columns,
        )

    def add(
        self,
        name: str,
        measured: Measurement,
        *extra: str,
        kind: str = "",
        max_time: float = MAX_TIME,
    ) -> None:
        """The summary has a row for each `kind` of case at each size."""
        judged = measured.needed_bytes >= SMALL_BYTES
        misses = [
            judged and measured.traffic > MAX_TRAFFIC,
            judged and measured.transfer_bytes < MIN_TRANSFER_BYTES,
            judged and measured.time > max_time,
        ]
        figures = (
            f"{measured.traffic:.3f}",
            f"{measured.transfer_bytes / 1024:.1f}",
            f"{measured.time:.2f}",
        )
        traffic, transfer, time = map(marked, figures, misses)
        megabytes = f"{measured.needed_bytes / 1e6:.4g}"
        print_row(name, megabytes, traffic, transfer, f"{measured.time_us:.2f}", time, *extra)
        self._done += 1
        if judged:
            group = self._judged.setdefault(f"{kind} {measured.size}".strip(), [])
            group.append(_Judged(name, measured, any(misses)))
        if not sys.stdout.isatty():
            print(f"[{self._done}/{self._cases}] {name}", file=sys.stderr, flush=True)

    def finish(self) -> int:
        """Prints the worst figures, and returns the exit status: 1 if a target was missed."""
        print()
        print_header(
            "Cases",
            "Worst ÷ limit",
            "Geometric mean",
            "Worst GM ÷ needed",
            "Least KiB a transfer",
            "Miss a target",
            "Slowest case",
        )
        worst = {title: max(cases, key=_time) for title, cases in self._judged.items()}
        for title in sorted(worst, key=lambda title: -_time(worst[title])):
            cases = self._judged[title]
            print_row(
                title,
                f"{_time(worst[title]):.2f}",
                f"{statistics.geometric_mean(map(_time, cases)):.2f}",
                f"{max(case.measured.traffic for case in cases):.3f}",
                f"{min(case.measured.transfer_bytes for case in cases) / 1024:.1f}",
                f"{sum(case.missed for case in cases)} of {len(cases)}",
                worst[title].name,
            )
        return int(any(case.missed for cases in self._judged.values() for case in cases))


def _time(case: _Judged) -> float:
    return case.measured.time


def marked(figure: str, missed: bool) -> str:
    return f"**{figure} MISS**" if missed else figure


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
