"""A profile as text."""

from collections.abc import Sequence

from ascpy.dialects.target import CoreKind
from ascpy.runtime.profile.diagnosis import diagnose
from ascpy.runtime.profile.launch import Launch
from ascpy.runtime.profile.limit import GM_BYTES_PER_US, memory_limit_us
from ascpy.runtime.profile.losses import summed
from ascpy.runtime.profile.wording import count_of, format_bytes, format_place

_LISTED_LINES = 5
# A loss of less of the time than this is not worth a line.
_LISTED_SHARE = 0.02
_BAR_LENGTH = 20


def gm_limit(launches: Sequence[Launch]) -> str:
    """How far the launches are from the time that their bytes need."""
    needed = sum(launch.needed_bytes for launch in launches)
    if needed == 0:
        return "no traffic"
    time_us = sum(launch.time_us for launch in launches)
    limit_us = memory_limit_us(needed, len(launches))
    return (
        f"{time_us / limit_us:,.2f} times the {limit_us:,.2f} us to launch and to move "
        f"{format_bytes(needed)} once at {GM_BYTES_PER_US / 1e6:g} TB/s"
    )


def report(launches: Sequence[Launch]) -> str:
    if not launches:
        return "No kernel was launched."
    longest = max(launches, key=lambda launch: launch.time_us)
    time_us = sum(launch.time_us for launch in launches)
    bound = diagnose(longest)
    whose = " (longest launch)" if len(launches) > 1 else ""
    widest = max(launches, key=lambda launch: launch.blocks)
    cores = count_of(widest.blocks, widest.block_noun)
    if longest.blocks > longest.resident_blocks:
        cores += f", {longest.resident_blocks} at a time"
    kinds = [kind for kind in CoreKind if any(kind in each.type.members for each in launches)]
    rows = [
        ("Time", f"{time_us:,.2f} us modelled; {count_of(len(launches), 'launch', 'es')}, {cores}"),
        ("Bound by", f"{bound.name}{whose}: {bound.advice}"),
        ("GM limit", gm_limit(launches)),
        ("Assumed", _assumed(launches, time_us)),
        ("Counted", _traffic(launches)),
        ("L2", _l2(launches)),
        *(row for kind in kinds for row in _busy_pipes(launches, kind, len(kinds) > 1, time_us)),
        *_labelled("Costliest", _costliest_calls(launches)),
        *_labelled("Lost to", _losses(launches, time_us)),
    ]
    return "\n".join(f"{label:<11}{text}" for label, text in rows)


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if index else label, line) for index, line in enumerate(lines)]


def _assumed(launches: Sequence[Launch], time_us: float) -> str:
    least, most = (sum(launch.time_range_us[end] for launch in launches) for end in (0, 1))
    return (
        f"{1 - least / time_us:.0%} of the time rests on assumed costs: {least:,.2f} us without "
        f"them, {most:,.2f} us with them doubled"
    )


def _l2(launches: Sequence[Launch]) -> str:
    uses = [launch.memory for launch in launches]
    return (
        f"{format_bytes(sum(use.hit_bytes for use in uses))} of the reads hit; GM gave "
        f"{format_bytes(sum(use.fetched_bytes for use in uses))} and took "
        f"{format_bytes(sum(use.written_back_bytes for use in uses))}"
    )


def _losses(launches: Sequence[Launch], time_us: float) -> list[str]:
    found = summed([loss for launch in launches for loss in diagnose(launch).losses])
    return [
        f"{lost_us:>15,.2f} us  {cause.value}  {format_place(file, line)}".rstrip()
        for cause, _, file, line, lost_us in found[:_LISTED_LINES]
        if lost_us >= _LISTED_SHARE * time_us
    ]


def _traffic(launches: Sequence[Launch]) -> str:
    read = sum(launch.gm_read_bytes for launch in launches)
    written = sum(launch.gm_write_bytes for launch in launches)
    transfers = sum(launch.transfers for launch in launches)
    mean = f" of {format_bytes((read + written) / transfers)} on average" if transfers else ""
    return (
        f"{format_bytes(read)} read, {format_bytes(written)} written, "
        f"{count_of(transfers, 'transfer')}{mean}"
    )


def _busy_pipes(
    launches: Sequence[Launch], kind: CoreKind, names_kind: bool, time_us: float
) -> list[tuple[str, str]]:
    lines = []
    for pipe in kind.core.pipes:
        busy = sum(launch.busy_us(pipe, kind) for launch in launches)
        bar = "#" * round(_BAR_LENGTH * busy / time_us)
        lines.append(f"{pipe:<4} {busy:>10,.2f} us {busy / time_us:>4.0%}  {bar}".rstrip())
    return _labelled(kind.capitalize() if names_kind else "Busy", lines)


def _costliest_calls(launches: Sequence[Launch]) -> list[str]:
    busy: dict[tuple[str, str, str, int], float] = {}
    for launch in launches:
        for call in launch.calls:
            key = (call.pipe, call.name, call.file, call.line)
            busy[key] = busy.get(key, 0) + call.busy_us / launch.cores_with(call.pipe)
    ranked = sorted(busy.items(), key=lambda item: -item[1])[:_LISTED_LINES]
    return [
        f"{pipe:<4} {time_us:>10,.2f} us  {name}  {format_place(file, line)}".rstrip()
        for (pipe, name, file, line), time_us in ranked
    ]
