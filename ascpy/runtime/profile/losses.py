"""Where a launch spends time that a better kernel would not, line by line."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ascpy.dialects.target import Pipe
from ascpy.runtime.profile.launch import Call, Launch

MEMORY, CORES = "memory", "cores"


class Cause(Enum):
    SHORT_CALLS = "short vector calls"
    BANK_CONFLICTS = "bank conflicts"
    DEPENDENT_CHAINS = "dependent chains"
    MEMORY_BARRIERS = "memory barriers"
    SPILLS = "register spills"
    SOFTWARE = "operations in software"
    SHORT_TRANSFERS = "short transfers"
    MISSES = "L2 misses"
    REREADS = "repeated reads"
    SAME_ADDRESS = "same-address waits"
    SCALAR_ACCESSES = "scalar accesses"
    CORE_BARRIERS = "barriers between cores"
    IDLE_CORES = "idle cores"


# In the order of `Cause` in the model's timing/vector/cost.h. The first is the work itself.
_VECTOR_CAUSES = (
    None,
    Cause.SHORT_CALLS,
    Cause.BANK_CONFLICTS,
    Cause.DEPENDENT_CHAINS,
    Cause.MEMORY_BARRIERS,
    Cause.SPILLS,
    Cause.SOFTWARE,
)


class Loss(NamedTuple):
    """`resource` is a pipe, whose time is a mean over the cores; or MEMORY; or CORES."""

    cause: Cause
    resource: str
    file: str
    line: int
    time_us: float


def losses(launch: Launch) -> list[Loss]:
    """Largest first. One on a resource that has time to spare does not lengthen the launch."""
    found = [
        Loss(cause, Pipe.V, each.file, each.line, each.time_us / launch.cores_with(Pipe.V))
        for each in launch.vector_lines
        if (cause := _VECTOR_CAUSES[each.cause])
    ]
    for call in launch.calls:
        found += (
            Loss(why, where, call.file, call.line, us)
            for why, where, us in _losses_of(call, launch.cores_with(call.pipe))
        )
    loop = launch.tile_loop
    place = (loop.file, loop.line) if loop else ("", 0)
    idle_share = 1 - balance(launch) * min(1, launch.resident_blocks / launch.chip_blocks)
    found.append(
        Loss(Cause.IDLE_CORES, CORES, *place, idle_share * (launch.time_us - launch.empty_us))
    )
    return summed(found)


def summed(found: list[Loss]) -> list[Loss]:
    """One for each cause, resource and line, largest first."""
    totals: dict[Loss, float] = {}
    for loss in found:
        key = loss._replace(time_us=0)
        totals[key] = totals.get(key, 0) + loss.time_us
    merged = (loss._replace(time_us=total) for loss, total in totals.items() if total > 0)
    return sorted(merged, key=lambda loss: -loss.time_us)


def balance(launch: Launch) -> float:
    """The mean core's work, as a share of the busiest one's. Only that one's kind counts."""
    busiest = launch.busiest_core
    work_us = [core.work_us for core in launch.cores if core.kind is busiest.kind]
    return sum(work_us) / len(work_us) / busiest.work_us if busiest.work_us else 1


def _losses_of(call: Call, cores: int) -> Iterator[tuple[Cause, str, float]]:
    memory = call.memory
    if call.name == "scalar accesses":
        yield Cause.SCALAR_ACCESSES, Pipe.S, call.busy_us / cores
        return
    if call.name == "SyncAll":
        yield Cause.CORE_BARRIERS, Pipe.S, call.busy_us / cores
        return
    yield Cause.SHORT_TRANSFERS, call.pipe, call.setup_us / cores
    yield Cause.SAME_ADDRESS, call.pipe, memory.turn_us / cores
    yield Cause.SHORT_TRANSFERS, MEMORY, memory.unwanted_us
    yield Cause.MISSES, MEMORY, memory.refetch_us
    yield Cause.REREADS, MEMORY, memory.reread_us
