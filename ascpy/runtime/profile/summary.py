"""A profile as text."""

import os
from collections.abc import Sequence

from ascpy.runtime.profile.diagnosis import diagnose
from ascpy.runtime.profile.launch import PIPES, Launch

_LISTED_CALLS = 5
_BAR_LENGTH = 20


def format_bytes(count: float) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.4g} {unit}"
    return f"{count:.4g} B"


def format_place(file: str, line: int) -> str:
    """Safe to print whatever the file's name holds."""
    return f"{printable(os.path.basename(file))}:{line}" if line else ""


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def count_of(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def gm_limit(launches: Sequence[Launch]) -> str:
    """How far the launches are from the time that their bytes need."""
    moved = sum(launch.gm_bytes for launch in launches)
    time_us = sum(launch.time_us for launch in launches)
    limit = launches[0].gm_bytes_per_us
    if moved == 0:
        return "no traffic"
    return (
        f"{moved / time_us / 1e3:,.1f} GB/s, {moved / limit / time_us:.0%} of {limit / 1e6:g} TB/s;"
        f" {time_us * limit / moved:,.2f} times the {moved / limit:,.2f} us that these bytes need"
    )


def report(launches: Sequence[Launch]) -> str:
    if not launches:
        return "No kernel was launched."
    longest = max(launches, key=lambda launch: launch.time_us)
    time_us = sum(launch.time_us for launch in launches)
    bound = diagnose(longest)
    whose = " (longest launch)" if len(launches) > 1 else ""
    cores = count_of(max(launch.blocks for launch in launches), "core")
    if longest.blocks > len(longest.cores):
        cores += f", {len(longest.cores)} at a time"
    rows = [
        ("Time", f"{time_us:,.2f} us modelled; {count_of(len(launches), 'launch', 'es')}, {cores}"),
        ("Bound by", f"{bound.name}{whose}: {bound.advice}"),
        ("GM limit", gm_limit(launches)),
        ("Counted", _traffic(launches)),
        *_labelled("Busy", _busy_pipes(launches, time_us)),
        *_labelled("Costliest", _costliest_calls(launches)),
    ]
    return "\n".join(f"{label:<11}{text}" for label, text in rows)


def _labelled(label: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if index else label, line) for index, line in enumerate(lines)]


def _traffic(launches: Sequence[Launch]) -> str:
    read = sum(launch.gm_read_bytes for launch in launches)
    written = sum(launch.gm_write_bytes for launch in launches)
    transfers = sum(launch.transfers for launch in launches)
    mean = f" of {format_bytes((read + written) / transfers)} on average" if transfers else ""
    return (
        f"{format_bytes(read)} read, {format_bytes(written)} written, "
        f"{count_of(transfers, 'transfer')}{mean}"
    )


def _busy_pipes(launches: Sequence[Launch], time_us: float) -> list[str]:
    lines = []
    for pipe in PIPES:
        busy = sum(launch.busy_us(pipe) for launch in launches)
        bar = "#" * round(_BAR_LENGTH * busy / time_us)
        lines.append(f"{pipe:<4} {busy:>10,.2f} us {busy / time_us:>4.0%}  {bar}".rstrip())
    return lines


def _costliest_calls(launches: Sequence[Launch]) -> list[str]:
    busy: dict[tuple[str, str, str, int], float] = {}
    for launch in launches:
        for call in launch.calls:
            key = (call.pipe, call.name, call.file, call.line)
            busy[key] = busy.get(key, 0) + call.busy_us / len(launch.cores)
    ranked = sorted(busy.items(), key=lambda item: -item[1])[:_LISTED_CALLS]
    return [
        f"{pipe:<4} {time_us:>10,.2f} us  {name}  {format_place(file, line)}".rstrip()
        for (pipe, name, file, line), time_us in ranked
    ]
