"""Timing a launch, through ascpy/model/timing/exports.cpp."""

import ctypes
import os
import struct
import weakref
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ascpy.dialects.target import CoreKind, KernelType
from ascpy.runtime.arguments import HostBuffer
from ascpy.runtime.cpu.chip import PIPES
from ascpy.runtime.cpu.findings import Finding
from ascpy.runtime.cpu.model import Job, Model, ProfiledBuffer, Use, packed
from ascpy.runtime.profile.launch import (
    MAX_SLICES,
    SLICE,
    Buffer,
    Call,
    Core,
    Launch,
    MemoryUse,
    TileLoop,
    VectorLine,
)

# In the order of `TPosition`.
_POSITIONS = (
    *("GM", "A1", "A2", "B1", "B2", "C1", "C2", "CO1", "CO2"),
    *("VECIN", "VECOUT", "VECCALC", "SPM", "TSCM", "C2PIPE2GM"),
)

# A Site is "Pi4x". Times are in cycles.
_CORE = struct.Struct(f"{len(PIPES)}d 3d")
_CALL = struct.Struct("P Pi4x B? dd")
_CALL_TIMES = struct.Struct("dQ 3Q 8d")
_VECTOR_LINE = struct.Struct("Pi4x B d")
_BUFFER = struct.Struct("QQ Pi4x B7x")
# Traffic, the tile loop, the times, the clock, and where each array is and its length.
_VIEW = struct.Struct("3Q Pi4xQ? 4d2Q d 12Q")


class Attempt(NamedTuple):
    findings: list[Finding]
    # None if it stopped early.
    launch: Launch | None
    # By the caller's buffers.
    uses: dict[HostBuffer, Use]


class L2Cache:
    """Empty at first. Each launch that is timed on it leaves its bytes there."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._handle = model.library.ascpy_l2_create()
        weakref.finalize(self, model.library.ascpy_l2_destroy, self._handle).atexit = False

    def time(self, job: Job, given: Mapping[Any, ProfiledBuffer], skips_values: bool) -> Attempt:
        """Runs `job` with what is `given` in the place of each buffer."""
        library = self._model.library
        for buffer, each in given.items():
            each.members = tuple(given[member] for member in buffer.members)
        values = [given.get(value, value) for value in job.values]
        timing = library.ascpy_timing_create(packed(job.program), job.cores)
        try:
            observer = library.ascpy_timing_observer(timing)
            with self._model.launch(job, observer) as running:
                findings = running.run(values, skips_values)
                view = ctypes.create_string_buffer(_VIEW.size)
                is_whole = not any(found.fatal for found in findings) and library.ascpy_timing_play(
                    timing, self._handle, MAX_SLICES, view
                )
                uses = {buffer: running.use_of(each) for buffer, each in given.items()}
            launch = _read(view.raw, job.program.type, job.cores) if is_whole else None
            return Attempt(findings, launch, uses)
        finally:
            library.ascpy_timing_destroy(timing)


def _read(view: bytes, kernel_type: KernelType, blocks: int) -> Launch:
    fields = iter(_VIEW.unpack(view))

    def take(count: int) -> list[Any]:
        return [next(fields) for _ in range(count)]

    def array(item: struct.Struct) -> bytes:
        address, length = take(2)
        return ctypes.string_at(address, length * item.size)

    def items(item: struct.Struct) -> Iterator[tuple[Any, ...]]:
        return item.iter_unpack(array(item))

    def us(*cycles: float) -> list[float]:
        return [each / rate for each in cycles]

    def core(index: int, cycles: tuple[float, ...]) -> Core:
        *busy, start, end, traced_until = us(*cycles)
        kind, name = _identity(kernel_type, index)
        own = {pipe: busy[PIPES.index(pipe)] for pipe in kind.core.pipes}
        return Core(kind, name, own, start, end, traced_until)

    def call(described: tuple[Any, ...], times: tuple[Any, ...]) -> Call:
        name, file, line, pipe, bypasses_l2, own, setup = described
        busy, runs, hit, fetched, written_back, *paths = times
        memory = MemoryUse(hit, fetched, written_back, *us(*paths))
        place = (_text(name), PIPES[pipe], _text(file), line)
        return Call(*place, busy / rate, runs, own / rate, setup / rate, bypasses_l2, memory)

    read, written, transfers = take(3)
    loop_file, loop_line, steps, is_shared = take(4)
    total, least, most, empty, distinct_read, distinct_written, rate = take(7)
    return Launch(
        type=kernel_type,
        blocks=blocks,
        gm_read_bytes=read,
        gm_write_bytes=written,
        transfers=transfers,
        needed_bytes=min(read, distinct_read) + min(written, distinct_written),
        time_us=total / rate,
        time_range_us=(least / rate, most / rate),
        empty_us=empty / rate,
        tile_loop=TileLoop(_text(loop_file), loop_line, steps, is_shared) if steps else None,
        cores=tuple(core(*each) for each in enumerate(items(_CORE))),
        calls=tuple(map(call, items(_CALL), items(_CALL_TIMES))),
        vector_lines=tuple(
            VectorLine(_text(file), line, cause, cycles / rate)
            for file, line, cause, cycles in items(_VECTOR_LINE)
        ),
        buffers=tuple(
            Buffer(begin, end, _POSITIONS[position], _text(file), line)
            for begin, end, file, line, position in items(_BUFFER)
        ),
        packed_slices=array(SLICE),
        cycles_per_us=rate,
    )


def _identity(kernel_type: KernelType, index: int) -> tuple[CoreKind, str]:
    """A core's kind, and its name in the model's messages."""
    block, member = divmod(index, len(kernel_type.members))
    kind = kernel_type.members[member]
    if not kernel_type.cubes:
        return kind, f"core {block}"
    number = block if kind is CoreKind.CUBE else block * kernel_type.vectors + member - 1
    return kind, f"{kind} core {number}"


def _text(address: int) -> str:
    return os.fsdecode(ctypes.string_at(address))
