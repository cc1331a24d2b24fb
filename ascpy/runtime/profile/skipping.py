"""`asc.profile(values=False)`: timing a launch on as few values as it needs.

The first attempt is given none. If a branch, an address or a cost depends on one, the model faults,
as it does on any byte that holds no value. The next attempt is then given one more array, until an
attempt runs to its end. Its time is that of a full run.
"""

import ctypes
import dataclasses
import weakref
from collections.abc import Iterable, Iterator

from ascpy.runtime.arguments import HostBuffer
from ascpy.runtime.cpu.findings import Finding
from ascpy.runtime.cpu.model import Job, Profiled, ProfiledBuffer, Use
from ascpy.runtime.profile.placement import Places, allocation_of
from ascpy.runtime.profile.timing_model import Attempt, L2Cache

# Indices and counts are small beside the data, so the smallest array is tried first. After this
# many guesses, every array is given at once.
_GUESSES = 4


class Unwritten:
    """The memory that launches would have written. It holds old values, which must not be used."""

    def __init__(self) -> None:
        self._spans: dict[tuple[int, int], object] = {}

    def add(self, buffer: HostBuffer) -> None:
        span, spans = (buffer.address, buffer.address + buffer.nbytes), self._spans
        if (holder := allocation_of(buffer)[0]) is not None:
            spans[span] = weakref.ref(holder, lambda _: spans.pop(span, None))

    def overlaps(self, start: int, end: int) -> bool:
        return any(first < end and start < last for first, last in [*self._spans])


class _Region:
    """Arguments that overlap, and so are known, or copied, together."""

    def __init__(self, buffers: list[HostBuffer], unwritten: Unwritten) -> None:
        self.buffers = buffers
        self.start = buffers[0].address
        self.size = max(buffer.address + buffer.nbytes for buffer in buffers) - self.start
        self.is_stale = unwritten.overlaps(self.start, self.start + self.size)
        # Tiling data, and the tables of lists.
        self.is_known = all(isinstance(buffer.owner, bytes) for buffer in buffers)
        self.is_written = self.is_copied = False

    @property
    def can_rise(self) -> bool:
        return not (self.is_known or self.is_stale) or (self.is_written and not self.is_copied)

    def rise(self) -> None:
        self.is_known, self.is_copied = not self.is_stale, self.is_written

    def given(self, places: Places) -> Iterator[tuple[HostBuffer, ProfiledBuffer]]:
        """What the model sees of each buffer. It writes only to a copy, which is new each time."""
        copy, shift = None, 0
        if self.is_copied:
            copy = ctypes.create_string_buffer(self.size)
            ctypes.memmove(copy, self.start, self.size)
            shift = ctypes.addressof(copy) - self.start
        for buffer in self.buffers:
            profiled = Profiled(places[buffer], self.is_known, self.is_copied)
            yield buffer, ProfiledBuffer(buffer, profiled, buffer.address + shift, copy)


def _regions(buffers: Iterable[HostBuffer], unwritten: Unwritten) -> list[_Region]:
    groups: list[list[HostBuffer]] = []
    end = 0
    for buffer in sorted(buffers, key=lambda buffer: buffer.address):
        if not groups or buffer.address >= end:
            groups.append([])
        groups[-1].append(buffer)
        end = max(end, buffer.address + buffer.nbytes)
    return [_Region(group, unwritten) for group in groups]


def time_without_values(job: Job, l2: L2Cache, places: Places, unwritten: Unwritten) -> Attempt:
    regions = _regions(places, unwritten)

    def attempt(warn: bool) -> Attempt:
        given = dict(pair for region in regions for pair in region.given(places))
        return l2.time(job._replace(warn=warn), given, skips_values=True)

    # Any fault may come of a skipped value, so none is let pass as a warning until none can.
    result, guesses = attempt(warn=False), 0
    while result.launch is None:
        missed = []
        for region in regions:
            uses = [result.uses[buffer] for buffer in region.buffers]
            region.is_written |= any(Use.WRITTEN in use for use in uses)
            missed += [region] * any(Use.MISSED in use for use in uses)
        if not (rising := [region for region in missed if region.can_rise]):
            if missed and result.findings[-1].kind == "uninitialized":
                return result._replace(findings=[_refusal(result.findings[-1], missed)])
            if job.warn:
                result = attempt(warn=True)
            break
        guesses += 1
        for region in regions if guesses > _GUESSES else [min(rising, key=lambda r: r.size)]:
            region.rise()
        result = attempt(warn=False)
    for buffer, use in result.uses.items():
        if Use.WRITTEN in use:
            unwritten.add(buffer)
    return result


def _refusal(found: Finding, missed: list[_Region]) -> Finding:
    names = " or ".join(f"'{region.buffers[0].name}'" for region in missed if region.is_stale)
    if not names:
        return found
    message = (
        f"the time depends on a value from argument {names}, which an earlier launch under "
        "values=False did not write\nrun that launch before the profile, or leave out values=False"
    )
    return dataclasses.replace(found, message=message)
