"""One launch as a picture: the timeline of its slowest block's pipes, and maps of its memories."""

import itertools
import linecache
import math
from typing import NamedTuple

from ascpy.dialects.target import CoreKind, Memory, Pipe
from ascpy.runtime.profile.diagnosis import diagnose
from ascpy.runtime.profile.launch import DISPATCH, Buffer, Core, Launch, Slice
from ascpy.runtime.profile.summary import gm_limit
from ascpy.runtime.profile.wording import count_of, format_bytes, format_place, printable
from ascpy.templates import template_environment

# Both charts span this many pixels.
WIDTH = 760
# More bars than this would be too thin to tell apart.
MAX_BARS = 400
MAX_LEGEND_ROWS = 12
MAX_MAP_ROWS = 4

_CHARACTER_WIDTH = 6.4
_MAX_CODE_LENGTH = 90
_MAX_PLACE_LENGTH = 28
_LANES = {
    CoreKind.CUBE: {
        Pipe.S: "scalar",
        Pipe.MTE2: "load",
        Pipe.MTE1: "to L0",
        Pipe.M: "cube",
        Pipe.FIX: "drain",
    },
    CoreKind.VECTOR: {Pipe.S: "scalar", Pipe.MTE2: "load", Pipe.V: "vector", Pipe.MTE3: "store"},
}
_MAP_TICKS = 8
_MAP_COLOURS = 6


class Bar(NamedTuple):
    x: float
    width: float
    label: str
    tooltip: str
    row: int = 0
    colour: int = 0


class Lane(NamedTuple):
    pipe: Pipe
    role: str
    busy: str
    bars: list[Bar]


class Tick(NamedTuple):
    x: float
    label: str


class Timeline(NamedTuple):
    caption: str
    lanes: list[Lane]


class MemoryMap(NamedTuple):
    name: str
    used: str
    bars: list[Bar]
    rows: int
    ticks: list[Tick]


class Allocation(NamedTuple):
    """The buffers that one source line makes."""

    colour: int
    size: str
    position: str
    place: str
    source: str


def plot(launch: Launch, launch_count: int) -> str:
    shown = _shown_cores(launch)
    slices = {index: _first_slices(launch, index) for index in shown}
    cuts = [
        own[:MAX_BARS][-1].end_us for index, own in slices.items() if _is_cut(launch, index, own)
    ]
    span_us = min(cuts, default=launch.time_us)
    window = f": the first {span_us:,.2f} µs" if cuts else ""
    timelines = []
    for index in shown:
        core = launch.cores[index]
        last = ", the last to finish" if index == launch.slowest_core else ""
        lanes = [_lane(launch, core, pipe, slices[index], span_us) for pipe in _LANES[core.kind]]
        timelines.append(Timeline(core.name + last + window, lanes))
    lines = _by_line(launch.buffers)
    used = {buffer.memory for buffer in launch.buffers} or {launch.type.members[0].core.memories[0]}
    blocks = count_of(launch.blocks, launch.block_noun)
    which = f", the longest of {launch_count:,} launches" if launch_count > 1 else ""
    environment = template_environment(autoescape=True)
    return environment.get_template("profile.svg.j2").render(
        width=WIDTH,
        title=f"{launch.time_us:,.2f} µs modelled on {blocks}{which}",
        bound=diagnose(launch),
        gm_limit=gm_limit([launch]).replace(" us ", " µs "),
        overhead=round(launch.cores[shown[0]].start_us / span_us * WIDTH, 1),
        timelines=timelines,
        time_ticks=_time_ticks(span_us),
        maps=[_memory_map(memory, lines) for memory in Memory if memory in used],
        allocations=[_allocation(*each) for each in enumerate(lines[:MAX_LEGEND_ROWS])],
        unlisted=max(0, len(lines) - MAX_LEGEND_ROWS),
    )


def _shown_cores(launch: Launch) -> list[int]:
    """The slowest of each kind, in the block of the slowest of all."""
    size = len(launch.type.members)
    first = launch.slowest_core // size * size
    by_end = sorted(
        range(first, first + size), key=lambda i: (round(launch.cores[i].end_us, 6), -i)
    )
    return sorted({launch.cores[index].kind: index for index in by_end}.values())


def _first_slices(launch: Launch, core: int) -> list[Slice]:
    own = (piece for piece in launch.slices() if piece.core == core)
    return list(itertools.islice(own, 2 * MAX_BARS))


def _is_cut(launch: Launch, index: int, slices: list[Slice]) -> bool:
    core = launch.cores[index]
    return len(slices) > MAX_BARS or (bool(slices) and core.traced_until_us < core.end_us)


def _bar(begin: float, end: float, span: float, label: str, tooltip: str) -> Bar:
    width = (min(end, span) - begin) / span * WIDTH
    fits = width >= (len(label) + 1) * _CHARACTER_WIDTH
    x = round(begin / span * WIDTH, 1)
    return Bar(x, round(max(width, 0.5), 1), label if fits else "", tooltip)


def _lane(launch: Launch, core: Core, pipe: Pipe, slices: list[Slice], span_us: float) -> Lane:
    bars = []
    for start, end, call, _ in slices:
        if call.pipe is pipe and start < span_us:
            label = "" if call is DISPATCH else call.name.removeprefix("a ")
            tooltip = f"{call.name} {format_place(call.file, call.line)}".rstrip()
            bars.append(_bar(start, end, span_us, label, f"{tooltip}, {end - start:.3f} µs"))
    busy = core.busy_us[pipe] / launch.time_us
    return Lane(pipe, _LANES[core.kind][pipe], f"{busy:.0%}", bars)


def _time_ticks(span_us: float) -> list[Tick]:
    decade = 10 ** math.floor(math.log10(span_us / 8))
    step = next(decade * factor for factor in (1, 2, 5, 10) if span_us / (decade * factor) <= 9)
    return [
        Tick(round(index * step / span_us * WIDTH, 1), f"{index * step:,.10g} µs")
        for index in range(int(span_us / step) + 1)
    ]


def _by_line(buffers: tuple[Buffer, ...]) -> list[list[Buffer]]:
    lines: dict[tuple[str, int], list[Buffer]] = {}
    for buffer in buffers:
        lines.setdefault((buffer.file, buffer.line), []).append(buffer)
    return list(lines.values())


def _used_bytes(buffers: list[Buffer]) -> int:
    used = covered = 0
    for buffer in sorted(buffers):
        used += max(0, buffer.end - max(covered, buffer.begin))
        covered = max(covered, buffer.end)
    return used


def _memory_map(memory: Memory, lines: list[list[Buffer]]) -> MemoryMap:
    own = [[buffer for buffer in buffers if buffer.memory is memory] for buffers in lines]
    buffers = [*itertools.chain(*own)]
    span = max([memory.size, *(buffer.end for buffer in buffers)])
    bars, step = _map_bars(own, span), (memory.size + memory.reserved) // _MAP_TICKS
    ticks = [
        Tick(round(at / span * WIDTH, 1), f"{at / 1024:g} KiB")
        for at in (*range(0, memory.size, step), memory.size)
    ]
    used = f"{format_bytes(_used_bytes(buffers))} of {format_bytes(memory.size)}"
    return MemoryMap(memory.name, used, bars, 1 + max((bar.row for bar in bars), default=0), ticks)


def _map_bars(lines: list[list[Buffer]], span: int) -> list[Bar]:
    """Buffers that share addresses go on different rows."""
    bars = []
    row_ends = [0] * MAX_MAP_ROWS
    numbered = ((buffer, number) for number, buffers in enumerate(lines) for buffer in buffers)
    for buffer, number in sorted(numbered):
        row = next((row for row, end in enumerate(row_ends) if end <= buffer.begin), -1)
        row_ends[row] = buffer.end
        place = format_place(buffer.file, buffer.line)
        tooltip = f"{place}, bytes [{buffer.begin}, {buffer.end})"
        bar = _bar(buffer.begin, buffer.end, span, format_bytes(buffer.end - buffer.begin), tooltip)
        bars.append(bar._replace(row=row % MAX_MAP_ROWS, colour=number % _MAP_COLOURS))
    return bars


def _allocation(number: int, buffers: list[Buffer]) -> Allocation:
    first = buffers[0]
    sizes = [buffer.end - buffer.begin for buffer in buffers]
    alike = len(sizes) > 1 and len(set(sizes)) == 1
    size = (
        f"{len(sizes)} \N{MULTIPLICATION SIGN} {format_bytes(sizes[0])}"
        if alike
        else format_bytes(sum(sizes))
    )
    linecache.checkcache(first.file)
    source = printable(linecache.getline(first.file, first.line).strip())
    place = format_place(first.file, first.line)
    if len(place) > _MAX_PLACE_LENGTH:
        place = "…" + place[1 - _MAX_PLACE_LENGTH :]
    room = _MAX_CODE_LENGTH - len(place)
    if len(source) > room:
        source = source[: room - 1] + "…"
    return Allocation(number % _MAP_COLOURS, size, first.position, place, source)
