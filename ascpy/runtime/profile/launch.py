"""One launch as the timing model saw it."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ascpy.dialects.target import GROUPS, CoreKind, KernelType, Memory, Pipe

MAX_SLICES = 200_000
"""How many instructions a launch keeps for traces and plots, shared between its cores."""

SLICE = struct.Struct("ddii")


class MemoryUse(NamedTuple):
    """What one call's transfers ask of L2 and GM. The times are of paths that all cores share."""

    hit_bytes: int = 0
    fetched_bytes: int = 0
    written_back_bytes: int = 0
    # The read path. A refetch or a reread is of bytes that the launch has used before.
    first_fetch_us: float = 0
    first_hit_us: float = 0
    refetch_us: float = 0
    reread_us: float = 0
    write_back_us: float = 0
    unwanted_us: float = 0
    store_path_us: float = 0
    # Over all cores, behind others that use the same lines.
    turn_us: float = 0

    @property
    def hit_us(self) -> float:
        return self.first_hit_us + self.reread_us

    @property
    def read_path_us(self) -> float:
        fetch_us = self.first_fetch_us + self.refetch_us
        return fetch_us + self.hit_us + self.write_back_us + self.unwanted_us


class Call(NamedTuple):
    """A call in the kernel's source. Its times and `runs` are over all cores."""

    name: str
    pipe: Pipe
    file: str = ""
    line: int = 0
    busy_us: float = 0
    runs: int = 0
    # Of a copy: its time if memory kept up, and the part that longer transfers would not take.
    own_us: float = 0
    setup_us: float = 0
    bypasses_l2: bool = False
    memory: MemoryUse = MemoryUse()


class VectorLine(NamedTuple):
    """The time that a line takes on pipe V for one cause, over all cores."""

    file: str
    line: int
    cause: int
    time_us: float


class TileLoop(NamedTuple):
    file: str
    line: int
    steps: int
    is_shared: bool


class Buffer(NamedTuple):
    begin: int
    end: int
    position: str
    file: str
    line: int

    @property
    def memory(self) -> Memory:
        return Memory.at(self.position)


class Core(NamedTuple):
    kind: CoreKind
    name: str
    # Of the pipes that its kind has.
    busy_us: dict[Pipe, float]
    start_us: float
    end_us: float
    traced_until_us: float

    @property
    def work_us(self) -> float:
        return max(self.busy_us.values())


class Slice(NamedTuple):
    """One pipe's work on one instruction."""

    start_us: float
    end_us: float
    call: Call
    core: int


DISPATCH = Call("dispatch", Pipe.S)
"""The scalar pipe preparing an instruction for another pipe."""


@dataclass(frozen=True)
class Launch:
    type: KernelType
    blocks: int
    gm_read_bytes: int
    gm_write_bytes: int
    transfers: int
    # Each byte that is read, and each that is written, once.
    needed_bytes: int
    time_us: float
    # With every assumed cost at nothing, and doubled.
    time_range_us: tuple[float, float]
    # If its cores did nothing.
    empty_us: float
    tile_loop: TileLoop | None
    cores: tuple[Core, ...]
    calls: tuple[Call, ...]
    vector_lines: tuple[VectorLine, ...]
    buffers: tuple[Buffer, ...]
    packed_slices: bytes
    cycles_per_us: float

    @property
    def gm_bytes(self) -> int:
        return self.gm_read_bytes + self.gm_write_bytes

    @property
    def memory(self) -> MemoryUse:
        return MemoryUse(*map(sum, zip(*(call.memory for call in self.calls), strict=True)))

    @property
    def block_noun(self) -> str:
        return "group" if self.type.cubes else "core"

    @property
    def chip_blocks(self) -> int:
        """How many of its blocks fill the chip."""
        return GROUPS * self.type.members[0].core.per_group

    @property
    def resident_blocks(self) -> int:
        return len(self.cores) // len(self.type.members)

    @property
    def starting_us(self) -> float:
        """The time to start all its blocks, which start one after another."""
        first, last = self.cores[0].start_us, self.cores[-1].start_us
        return first + (last - first) * (self.blocks - 1) / max(1, self.resident_blocks - 1)

    @property
    def slowest_core(self) -> int:
        return max(range(len(self.cores)), key=lambda index: round(self.cores[index].end_us, 6))

    @property
    def busiest_core(self) -> Core:
        return max(self.cores, key=lambda core: round(core.work_us, 6))

    @property
    def slice_count(self) -> int:
        return len(self.packed_slices) // SLICE.size

    def cores_with(self, pipe: Pipe) -> int:
        return sum(pipe in core.busy_us for core in self.cores)

    def busy_us(self, pipe: Pipe, kind: CoreKind | None = None) -> float:
        """The mean over the cores that have the pipe, and are of that kind; 0 if there are none."""
        cores = [core for core in self.cores if pipe in core.busy_us and kind in (None, core.kind)]
        return sum(core.busy_us[pipe] for core in cores) / max(1, len(cores))

    def slices(self) -> Iterator[Slice]:
        """In the order in which they end."""
        calls, rate = (*self.calls, DISPATCH), self.cycles_per_us
        for start, end, call, core in SLICE.iter_unpack(self.packed_slices):
            yield Slice(start / rate, end / rate, calls[call], core)
