"""One launch as the timing model saw it, read through ascpy/model/timing/exports.cpp."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

PIPES = ("S", "V", "MTE2", "MTE3")

MAX_SLICES = 200_000
"""How many instructions a launch keeps for traces and plots, shared between its cores."""

_POSITIONS = {9: "VECIN", 10: "VECOUT", 11: "VECCALC"}

_CORE = struct.Struct("6d")
_CALL = struct.Struct("PPidQB7x")
_BUFFER = struct.Struct("QQPi4xB7x")
_SLICE = struct.Struct("ddii")


class Call(NamedTuple):
    """A call in the kernel's source. `busy_us` and `runs` are over all cores."""

    name: str
    pipe: str
    file: str
    line: int
    busy_us: float
    runs: int


class Buffer(NamedTuple):
    begin: int
    end: int
    position: str
    file: str
    line: int


class Core(NamedTuple):
    busy_us: dict[str, float]
    end_us: float
    traced_until_us: float


class Slice(NamedTuple):
    """One pipe's work on one instruction."""

    start_us: float
    end_us: float
    call: Call
    core: int


DISPATCH = Call("dispatch", "S", "", 0, 0.0, 0)
"""The scalar pipe preparing an instruction for another pipe."""


@dataclass(frozen=True)
class Launch:
    blocks: int
    gm_read_bytes: int
    gm_write_bytes: int
    transfers: int
    # What GM's time is spent on: short bursts are rounded up, and repeated ones count again.
    charged_bytes: int
    time_us: float
    overhead_us: float
    gm_bytes_per_us: float
    pipe_bytes_per_us: float
    cores: tuple[Core, ...]
    calls: tuple[Call, ...]
    buffers: tuple[Buffer, ...]
    packed_slices: bytes

    @property
    def gm_bytes(self) -> int:
        return self.gm_read_bytes + self.gm_write_bytes

    @property
    def slowest_core(self) -> int:
        return max(range(len(self.cores)), key=lambda index: round(self.cores[index].end_us, 6))

    @property
    def slice_count(self) -> int:
        return len(self.packed_slices) // _SLICE.size

    def busy_us(self, pipe: str) -> float:
        """The mean over the cores."""
        return sum(core.busy_us[pipe] for core in self.cores) / len(self.cores)

    def slices(self) -> Iterator[Slice]:
        """In the order in which they end."""
        calls = (*self.calls, DISPATCH)
        for start, end, call, core in _SLICE.iter_unpack(self.packed_slices):
            yield Slice(start, end, calls[call], core)


class _ArrayView(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_uint64))

    def read(self, item: struct.Struct) -> bytes:
        return ctypes.string_at(self.data, self.size * item.size)

    def items(self, item: struct.Struct) -> Iterator[tuple[Any, ...]]:
        return item.iter_unpack(self.read(item))


_COUNTS = ("gm_read_bytes", "gm_write_bytes", "transfers", "charged_bytes")
_FIGURES = ("time_us", "overhead_us", "gm_bytes_per_us", "pipe_bytes_per_us")


class _LaunchView(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint64) for name in _COUNTS),
        *((name, ctypes.c_double) for name in _FIGURES),
        *((name, _ArrayView) for name in ("cores", "calls", "buffers", "slices")),
    )


@contextlib.contextmanager
def watch(model: ctypes.CDLL, blocks: int, keep: Callable[[Launch], None]) -> Iterator[int]:
    """Spans one launch, and hands it to `keep` unless it stopped early."""
    try:
        model.ascpy_profile_begin.restype = ctypes.c_void_p
        yield model.ascpy_profile_begin(blocks)
        view = _LaunchView()
        model.ascpy_profile_play.restype = ctypes.c_bool
        if model.ascpy_profile_play(ctypes.c_uint64(MAX_SLICES), ctypes.byref(view)):
            keep(_read(view, blocks))
    finally:
        model.ascpy_profile_end()


def _read(view: _LaunchView, blocks: int) -> Launch:
    return Launch(
        blocks=blocks,
        **{name: getattr(view, name) for name in (*_COUNTS, *_FIGURES)},
        cores=tuple(
            Core(dict(zip(PIPES, busy, strict=True)), end, traced)
            for *busy, end, traced in view.cores.items(_CORE)
        ),
        calls=tuple(
            Call(_text(name), PIPES[pipe], _text(file), line, busy, runs)
            for name, file, line, busy, runs, pipe in view.calls.items(_CALL)
        ),
        buffers=tuple(
            Buffer(begin, end, _POSITIONS.get(position, "UB"), _text(file), line)
            for begin, end, file, line, position in view.buffers.items(_BUFFER)
        ),
        packed_slices=view.slices.read(_SLICE),
    )


def _text(address: int) -> str:
    return os.fsdecode(ctypes.string_at(address))
