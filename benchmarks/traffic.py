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

GM_BYTES_PER_US = 1.6e6
# Below this a launch's fixed cost outweighs its traffic, and the targets do not apply.
TARGETS_FROM_BYTES = 16_000_000
MAX_TRAFFIC = 1.05
MIN_TRANSFER_BYTES = 8 * 1024
MAX_TIME = 1.25

Array = NDArray[Any]


class Measurement(NamedTuple):
    needed_bytes: int
    gm_bytes: int
    transfers: int
    time_us: float

    @property
    def traffic(self) -> float:
        return self.gm_bytes / self.needed_bytes

    @property
    def transfer_bytes(self) -> float:
        return self.gm_bytes / self.transfers

    @property
    def time(self) -> float:
        return self.time_us / (self.needed_bytes / GM_BYTES_PER_US)


def measure(
    call: Callable[[], Array],
    inputs: Iterable[Array | None],
    expected: Array | Callable[[Array], object],
    needed_bytes: int | None = None,
) -> Measurement:
    """Profiles `call`, whose result must have the bits of `expected`, or pass it as an assertion.

    `needed_bytes` replaces the size of the inputs and the result, as for packed dtypes.
    """
    with asc.profile() as profile:
        result = call()
    if callable(expected):
        expected(result)
    else:
        np.testing.assert_equal((result.dtype, result.shape), (expected.dtype, expected.shape))
        if result.tobytes() != expected.tobytes():
            raise AssertionError("the result differs from the expected one")
    if needed_bytes is None:
        needed_bytes = result.nbytes + sum(array.nbytes for array in inputs if array is not None)
    gm_bytes = profile.gm_read_bytes + profile.gm_write_bytes
    return Measurement(needed_bytes, gm_bytes, profile.transfers, profile.time_us)


class Table:
    """Prints Markdown rows as they come, and progress on stderr if the rows go elsewhere."""

    def __init__(self, cases: int, extra_columns: Sequence[str] = ()) -> None:
        self._cases, self._done, self._missed = cases, 0, 0
        self._judged: list[Measurement] = []
        columns = [
            "Case",
            "MB",
            f"GM ÷ needed (≤ {MAX_TRAFFIC})",
            f"KiB a transfer (≥ {MIN_TRANSFER_BYTES // 1024})",
            "Modelled µs",
            f"÷ limit (≤ {MAX_TIME})",
            *extra_columns,
        ]
        _print_row(columns)
        _print_row(["---", *["---:"] * (len(columns) - 1)])

    def add(self, name: str, measured: Measurement, *extra: str, has_targets: bool = True) -> None:
        judged = has_targets and measured.needed_bytes >= TARGETS_FROM_BYTES
        misses = [
            judged and measured.traffic > MAX_TRAFFIC,
            judged and measured.transfer_bytes < MIN_TRANSFER_BYTES,
            judged and measured.time > MAX_TIME,
        ]
        figures = (
            f"{measured.traffic:.3f}",
            f"{measured.transfer_bytes / 1024:.1f}",
            f"{measured.time:.2f}",
        )
        traffic, transfer, time = map(marked, figures, misses)
        megabytes = f"{measured.needed_bytes / 1e6:.4g}"
        _print_row([name, megabytes, traffic, transfer, f"{measured.time_us:.2f}", time, *extra])
        self._done += 1
        self._missed += any(misses)
        if judged:
            self._judged.append(measured)
        if not sys.stdout.isatty():
            print(f"[{self._done}/{self._cases}] {name}", file=sys.stderr, flush=True)

    def finish(self) -> int:
        """Prints the worst figures, and returns the exit status: 1 if a target was missed."""
        if cases := self._judged:
            print(
                f"\n{len(cases) - self._missed} of the {len(cases)} cases that have targets and "
                f"move {TARGETS_FROM_BYTES / 1e6:g} MB or more meet all three. At worst: "
                f"traffic {max(case.traffic for case in cases):.3f}, "
                f"{min(case.transfer_bytes for case in cases) / 1024:.1f} KiB a transfer, "
                f"modelled time {max(case.time for case in cases):.2f} "
                f"(geometric mean {statistics.geometric_mean(case.time for case in cases):.2f})."
            )
        return int(self._missed > 0)


def marked(figure: str, missed: bool) -> str:
    return f"**{figure} MISS**" if missed else figure


def _print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
