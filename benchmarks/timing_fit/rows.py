"""One of the vendor's measurements, and how far the timing model is from it."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import ascpy as asc
from ascpy.runtime.cpp_kernel import CppKernel

TOLERANCES = {"total": 0.10, "vector": 0.20, "cube": 0.10}
# Two variants whose times differ by this much on the device must be ranked the same.
CLEAR_RATIO = 1.15


class Row(NamedTuple):
    """`group` names the variants of one kernel. `run` launches the row's on 1/`part` of its data.

    With a `baseline`, the published figures are ratios to that row's.
    """

    group: str
    name: str
    run: Callable[[], object]
    total_us: float | None
    vector_us: float | None = None
    part: int = 1
    baseline: "Row | None" = None
    cube_us: float | None = None

    def __str__(self) -> str:
        return f"{self.group}, {self.name}"


class Comparison(NamedTuple):
    row: Row
    measure: str
    modelled: float
    published: float

    @property
    def error(self) -> float:
        return self.modelled / self.published - 1

    @property
    def fits(self) -> bool:
        return abs(self.error) <= TOLERANCES[self.measure]


@functools.cache
def kernel(file: str, entry: str) -> CppKernel:
    return asc.load_cpp(Path(__file__).with_name(file), entry)


@functools.cache
def modelled(row: Row) -> dict[str, float]:
    with asc.profile(values=False) as profile:
        row.run()
    own = {"total": profile.time_us, "vector": profile.busy_us["V"], "cube": profile.busy_us["M"]}
    times = {measure: time * row.part for measure, time in own.items() if time}
    if row.baseline is None:
        return times
    return {measure: time / modelled(row.baseline)[measure] for measure, time in times.items()}


def compare(row: Row) -> list[Comparison]:
    published = {"total": row.total_us, "vector": row.vector_us, "cube": row.cube_us}
    return [
        Comparison(row, measure, modelled(row)[measure], time)
        for measure, time in published.items()
        if time is not None
    ]


def clear_pairs(comparisons: Iterable[Comparison]) -> Iterator[tuple[Comparison, Comparison]]:
    """Variants of one kernel, of which the second is clearly slower on the device."""
    for fast, slow in itertools.permutations(comparisons, 2):
        alike = (fast.row.group, fast.measure) == (slow.row.group, slow.measure)
        if alike and slow.published >= CLEAR_RATIO * fast.published:
            yield fast, slow
