"""`asc.profile()`: counted traffic and modelled time for launches on the CPU model."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from ascpy.output import replace_generated
from ascpy.runtime.cpu.chip import PIPES
from ascpy.runtime.cpu.findings import Finding
from ascpy.runtime.cpu.model import Job, Model, Profiled, ProfiledBuffer, watchers
from ascpy.runtime.profile.launch import MAX_SLICES, Launch
from ascpy.runtime.profile.limit import memory_limit_us
from ascpy.runtime.profile.losses import Cause, losses
from ascpy.runtime.profile.placement import Placement
from ascpy.runtime.profile.plot import plot
from ascpy.runtime.profile.skipping import Unwritten, time_without_values
from ascpy.runtime.profile.summary import report
from ascpy.runtime.profile.timing_model import L2Cache
from ascpy.runtime.profile.trace import chrome_trace


class Profile:
    """The sum of the launches so far. Bytes, transfers and cores are exact; times are modelled."""

    def __init__(self) -> None:
        self._launches: list[Launch] = []
        self._longest: Launch | None = None
        self._slices = 0

    @property
    def gm_read_bytes(self) -> int:
        """A byte counts once for each instruction that reads it."""
        return sum(launch.gm_read_bytes for launch in self._launches)

    @property
    def gm_write_bytes(self) -> int:
        """A byte counts once for each instruction that writes it."""
        return sum(launch.gm_write_bytes for launch in self._launches)

    @property
    def transfers(self) -> int:
        """Copy instructions to or from GM."""
        return sum(launch.transfers for launch in self._launches)

    @property
    def cores(self) -> int:
        """The most cores, or groups of cores, that any one launch asked for."""
        return max((launch.blocks for launch in self._launches), default=0)

    @property
    def time_us(self) -> float:
        """The launches run one after another."""
        return sum((launch.time_us for launch in self._launches), 0.0)

    @property
    def time_range_us(self) -> tuple[float, float]:
        """The time if every cost that the model assumes were nothing, and if it were double."""
        least, most = (
            sum((launch.time_range_us[end] for launch in self._launches), 0.0) for end in (0, 1)
        )
        return least, most

    @property
    def memory_limit_us(self) -> float:
        """To start each launch, and to move once what it reads and writes, at GM's rate."""
        needed = sum(launch.needed_bytes for launch in self._launches)
        return memory_limit_us(needed, len(self._launches))

    @property
    def busy_us(self) -> dict[str, float]:
        """How long each pipe works, as a mean over the cores that have it."""
        return {
            pipe.value: sum((launch.busy_us(pipe) for launch in self._launches), 0.0)
            for pipe in PIPES
        }

    @property
    def l2_hit_bytes(self) -> int:
        """Those of `gm_read_bytes` that the modelled L2 already held."""
        return sum(launch.memory.hit_bytes for launch in self._launches)

    @property
    def bank_conflict_us(self) -> float:
        """The part of `busy_us["V"]` that goes on conflicts between the banks of UB."""
        found = (loss for launch in self._launches for loss in losses(launch))
        return sum((loss.time_us for loss in found if loss.cause is Cause.BANK_CONFLICTS), 0.0)

    def __str__(self) -> str:
        return report(self._launches)

    __repr__ = __str__

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes every core's pipes as Chrome trace JSON, which Perfetto opens."""
        _save(Path(path), chrome_trace(self._launches))

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """Draws the longest launch as SVG: its slowest block's pipes, and its local memories."""
        if self._longest is None:
            raise ValueError("there is nothing to plot: launch a kernel inside the `with` block")
        _save(Path(path), plot(self._longest, len(self._launches)))

    def _add(self, launch: Launch) -> None:
        if self._longest is None or launch.time_us > self._longest.time_us:
            self._longest = launch
        # A loop of launches must not fill memory with their timelines.
        if self._slices >= MAX_SLICES:
            launch = dataclasses.replace(launch, packed_slices=b"")
        self._slices += launch.slice_count
        self._launches.append(launch)


def _save(path: Path, text: str) -> None:
    replace_generated(path.parent, {path.name: text})


class _Memory:
    """The modelled L2 and GM. A profile within another starts them anew for both."""

    def __init__(self) -> None:
        self.l2: L2Cache | None = None
        self.placement = Placement()

    def clear(self) -> None:
        self.l2, self.placement = None, Placement()


class _Watcher:
    """Runs the launches inside a `with` block, and adds them to its profile and those around it."""

    def __init__(self, profile: Profile, values: bool, outer: "_Watcher | None") -> None:
        self._profiles: tuple[Profile, ...] = (*(outer._profiles if outer else ()), profile)
        self._memory: _Memory = outer._memory if outer else _Memory()
        self._memory.clear()
        # None while values are computed.
        self._unwritten: Unwritten | None = outer._unwritten if outer else None
        if not values and self._unwritten is None:
            self._unwritten = Unwritten()

    def __call__(self, model: Model, job: Job) -> list[Finding]:
        places = self._memory.placement.places(job.values)
        l2 = self._memory.l2 = self._memory.l2 or L2Cache(model)
        if self._unwritten is None:
            given = {
                buffer: ProfiledBuffer(buffer, Profiled(place), buffer.address, buffer.owner)
                for buffer, place in places.items()
            }
            attempt = l2.time(job, given, skips_values=False)
        else:
            attempt = time_without_values(job, l2, places, self._unwritten)
        if attempt.launch:
            for each in self._profiles:
                each._add(attempt.launch)
        return attempt.findings


@contextlib.contextmanager
def profile(*, values: bool = True) -> Iterator[Profile]:
    """Sums the launches that this thread makes inside the `with` block. Profiles may nest.

    L2 is empty at the start. With `values=False` the launches are only timed: they write and print
    nothing, and compute only what their time depends on.
    """
    if not isinstance(values, bool):
        raise TypeError(f"values must be True or False, not {values!r}")
    result, around = Profile(), watchers.get()
    outer = next((each for each in reversed(around) if isinstance(each, _Watcher)), None)
    watching = watchers.set((*around, _Watcher(result, values, outer)))
    try:
        yield result
    finally:
        watchers.reset(watching)
