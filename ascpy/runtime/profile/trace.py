"""A profile in the Chrome trace format, which Perfetto opens: a process a core, a thread a pipe."""

import json
from collections.abc import Iterator, Sequence

from ascpy.runtime.cpu.chip import PIPES
from ascpy.runtime.profile.launch import Launch

# Nanoseconds are all that viewers keep. Rounding both ends keeps neighbours from overlapping.
_DIGITS = 3


def chrome_trace(launches: Sequence[Launch]) -> str:
    events = ",\n".join(map(json.dumps, _events(launches)))
    return f'{{"displayTimeUnit": "ns", "traceEvents": [\n{events}\n]}}\n'


def _events(launches: Sequence[Launch]) -> Iterator[dict[str, object]]:
    kinds = {core.name: core.kind for launch in launches for core in launch.cores}
    processes = {name: process for process, name in enumerate(kinds)}
    for name, process in processes.items():
        yield _metadata("process_name", process, 0, name=name)
        yield _metadata("process_sort_index", process, 0, sort_index=process)
        for pipe in kinds[name].core.pipes:
            yield _metadata("thread_name", process, PIPES.index(pipe), name=pipe)
    origin = 0.0
    for number, launch in enumerate(launches):
        yield _marker(f"launch {number}", origin, 0, "g")
        for piece in launch.slices():
            start = round(origin + piece.start_us, _DIGITS)
            call = piece.call
            yield {
                "name": call.name,
                "cat": call.pipe,
                "ph": "X",
                "ts": start,
                "dur": round(round(origin + piece.end_us, _DIGITS) - start, _DIGITS),
                "pid": processes[launch.cores[piece.core].name],
                "tid": PIPES.index(call.pipe),
                **({"args": {"source": f"{call.file}:{call.line}"}} if call.line else {}),
            }
        if not launch.packed_slices and launch.calls:
            yield _marker("this launch's instructions were not kept", origin, 0, "g")
        for times in launch.cores if launch.packed_slices else ():
            if 0 < times.traced_until_us < times.end_us:
                cut = origin + times.traced_until_us
                yield _marker("later instructions were not kept", cut, processes[times.name], "p")
        origin += launch.time_us


def _metadata(kind: str, core: int, thread: int, **args: object) -> dict[str, object]:
    return {"name": kind, "ph": "M", "pid": core, "tid": thread, "args": args}


def _marker(name: str, time_us: float, core: int, scope: str) -> dict[str, object]:
    at = round(time_us, _DIGITS)
    return {"name": name, "ph": "i", "s": scope, "ts": at, "pid": core, "tid": 0}
