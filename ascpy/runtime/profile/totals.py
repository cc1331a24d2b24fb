"""`asc.profile()`: counted traffic and modelled time for launches on the CPU model."""

import contextlib
import ctypes
import dataclasses
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from ascpy.output import replace_generated
from ascpy.runtime.cpu.model import watchers
from ascpy.runtime.profile.launch import MAX_SLICES, PIPES, Launch, watch
from ascpy.runtime.profile.summary import report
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
        """The most cores that any one launch asked for."""
        return max((launch.blocks for launch in self._launches), default=0)

    @property
    def time_us(self) -> float:
        """The launches run one after another."""
        return sum((launch.time_us for launch in self._launches), 0.0)

    @property
    def busy_us(self) -> dict[str, float]:
        """How long each of the pipes S, V, MTE2 and MTE3 works, as a mean over the cores."""
        return {
            pipe: sum((launch.busy_us(pipe) for launch in self._launches), 0.0) for pipe in PIPES
        }

    def __str__(self) -> str:
        return report(self._launches)

    __repr__ = __str__

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes every core's pipes as Chrome trace JSON, which Perfetto opens."""
        _save(Path(path), chrome_trace(self._launches))

    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """Draws the longest launch as SVG: its slowest core's pipes, and its map of UB."""
        # Jinja is slow to import, and most profiles are never drawn.
        from ascpy.runtime.profile.plot import plot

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


_open: ContextVar[tuple[Profile, ...]] = ContextVar("open_profiles", default=())


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Sums the launches that this thread makes inside the `with` block. Profiles may nest."""
    result = Profile()
    # The model has room for one observer, so nested profiles share the outermost's.
    watching = watchers.set(tuple(dict.fromkeys([*watchers.get(), _watch])))
    opened = _open.set((*_open.get(), result))
    try:
        yield result
    finally:
        _open.reset(opened)
        watchers.reset(watching)


def _watch(model: ctypes.CDLL, blocks: int) -> contextlib.AbstractContextManager[int]:
    return watch(model, blocks, _keep)


def _keep(launch: Launch) -> None:
    for each in _open.get():
        each._add(launch)
