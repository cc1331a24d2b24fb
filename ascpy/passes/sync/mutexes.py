"""Puts a mutex around the uses of each buffer that several pipes share.

A pipe locks and unlocks within one block, with no jump between, so every path is balanced.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis.access_map import AccessMap, Area
from ascpy.analysis.allocations import GIVES_QUEUE, pipe_calls, queue_mutexes
from ascpy.analysis.control_flow import Program, statement_of
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc.base import AscOp, insert_after, ops_in
from ascpy.dialects.intrinsics.traits import Awaits, Channel
from ascpy.dialects.target import Pipe
from ascpy.passes.building import Inserter

_MAX_NAMES = 3


class Mutex:
    """One id, or for double buffers two, chosen by `slot`."""

    def __init__(self, areas: Sequence[Area], first: AscOp, last: AscOp) -> None:
        self.areas, self.slot = list(areas), areas[0].slot
        # The statements within which it is ever held.
        self.first, self.last = first, last
        self.id = 0


def free_ids(memory: AccessMap) -> list[int]:
    """Beside queues they are only names, for which `join-pipe` allocates ids."""
    program, ranges = memory.program, memory.ranges
    if any(program.loops[op] for op in pipe_calls(program, GIVES_QUEUE)):
        return []
    used = {ranges(op.arg("mutex_id")) for op in program.calls(Awaits(Channel.MUTEX))}
    ids = range(target.MAX_MUTEX_ID + 1)
    free = [n for n in ids if not any(low <= n <= high for low, high in used)]
    return free[: max(len(free) - queue_mutexes(ranges), 0)]


def _alike(memory: AccessMap, areas: Iterable[Area]) -> Iterable[list[Area]]:
    """Groups the buffers that the pipes hand over together, such as the two inputs of a sum."""
    phases: list[int] = []
    previous: Any = None
    for access in memory.accesses:
        block = statement_of(access.op).parent
        phases.append((phases[-1] if phases else 0) + ((block, access.pipe) != previous))
        previous = block, access.pipe
    groups: dict[Any, list[Area]] = {}
    for area in areas:
        turns: list[Any] = [phases[index] for index in area.indices]
        last = memory.accesses[area.indices[-1]]
        # A single buffer is refilled as soon as its own last use is over.
        is_urgent = area.slot is None and memory.program.loops[last.op]
        key = area.slot, frozenset(turns), last.op if is_urgent else None
        groups.setdefault(key, []).append(area)
    return groups.values()


def _holder(program: Program, op: AscOp, other: AscOp) -> AscOp:
    """The widest statement that a lock for `op` may be put around.

    It is at least the outermost loop: an id that is reused within one chains its iterations.
    """
    op = (*program.loops[op], op)[0]
    return op if program.contains(op, other) else program.outermost_without(op, other)


def assign_mutexes(memory: AccessMap, areas: Iterable[Area]) -> list[Mutex]:
    """A buffer that gets none is left to flags."""
    program, wanted = memory.program, []
    for group in _alike(memory, areas):
        first = memory.accesses[min(area.indices[0] for area in group)].op
        last = memory.accesses[max(area.indices[-1] for area in group)].op
        wanted.append(Mutex(group, _holder(program, first, last), _holder(program, last, first)))
    wanted.sort(key=lambda mutex: (program.position[mutex.first], mutex.slot is None))
    # In the order in which they were last released.
    free = free_ids(memory)
    live: list[Mutex] = []
    assigned = []
    for mutex in wanted:
        for done in [m for m in live if program.end[m.last] < program.position[mutex.first]]:
            live.remove(done)
            free += range(done.id, done.id + 1 + (done.slot is not None))
        if _take_ids(mutex, free, live):
            live.append(mutex)
            assigned.append(mutex)
        elif hosts := [m for m in live if m.slot is mutex.slot] or [m for m in live if not m.slot]:
            host = min(hosts, key=lambda m: len(m.areas))
            host.areas += mutex.areas
            host.last = max(host.last, mutex.last, key=program.end.__getitem__)
    return assigned


def _take_ids(mutex: Mutex, free: list[int], live: Sequence[Mutex]) -> bool:
    if mutex.slot is not None:
        pairs = [n for n in free if n + 1 in free]
        # The last ids are kept for the buffers that cannot share this slot.
        has_host = any(other.slot is mutex.slot for other in live)
        if pairs and (len(free) > 4 or not has_host):
            mutex.id = pairs[0]
            free.remove(mutex.id)
            free.remove(mutex.id + 1)
            return True
        if has_host:
            return False
        mutex.slot = None
    if free:
        mutex.id = free.pop(0)
        return True
    return False


def _name(mutex: Mutex) -> str:
    names = dict.fromkeys((area.name or "ub").removesuffix("_local") for area in mutex.areas)
    return "_".join([*list(names)[:_MAX_NAMES], "mutex"])


class Locker:
    """Holds a mutex over each longest run of statements in which one pipe alone uses it."""

    def __init__(self, memory: AccessMap, mutexes: Sequence[Mutex], insert: Inserter) -> None:
        self.memory, self.insert = memory, insert
        self.mutex_of = {area: mutex for mutex in mutexes for area in mutex.areas}
        # The pipe on which each statement uses each mutex; `Pipe.ALL` if there are several.
        self.uses: dict[AscOp, dict[Mutex, Pipe]] = {}
        self.jumps = memory.program.jumping
        self.ids: dict[Mutex, SSAValue] = {}
        self.inserted: dict[Operation, Mutex] = {}

    def run(self) -> dict[Operation, Mutex]:
        """Returns the calls that it made."""
        body = self.memory.program.body
        self._survey(body)
        # Those of a double buffer each go straight after its slot.
        for mutex in sorted(
            dict.fromkeys(self.mutex_of.values()), key=lambda m: -m.id if m.slot else m.id
        ):
            self.ids[mutex] = self._declare(mutex)
        self._lock(body, set())
        return self.inserted

    def _declare(self, mutex: Mutex) -> SSAValue:
        insert, program = self.insert, self.memory.program
        if mutex.slot is not None:
            slot: Any = mutex.slot.owner
            value = insert.before(slot.next_op).arith("add", mutex.slot, mutex.id)
        else:
            first, value = mutex.first, mutex.id
            if not program.contains(first, mutex.last):
                first = program.outermost_without(first, mutex.last)
            if not program.contains(first, mutex.last) and not program.sees(mutex.last, first):
                first = first.parent_op()  # type: ignore[assignment]
            insert.before(first)
        return insert.load(insert.variable(insert.integer(value, "uint8"), _name(mutex)))

    def _survey(self, block: Block) -> dict[Mutex, Pipe]:
        memory = self.memory
        total: dict[Mutex, Pipe] = {}
        for op in ops_in(block):
            uses = {
                self.mutex_of[memory.area_of[index]]: memory.accesses[index].pipe
                for index in memory.of_op.get(op, ())
                if memory.area_of[index] in self.mutex_of
            }
            for region in op.regions:
                _combine(uses, self._survey(region.block))
            if uses:
                self.uses[op] = uses
                _combine(total, uses)
        return total

    def _lock(self, block: Block, held: set[Mutex]) -> None:
        # For each mutex that is locked here, the pipe and the latest statement that needs it.
        sections: dict[Mutex, tuple[Pipe, AscOp]] = {}

        def close(mutex: Mutex) -> None:
            pipe, last = sections.pop(mutex)
            unlock = self.insert.before(last).make_call(
                intrinsics.MUTEX_UNLOCK, pipe.pipe_id, self.ids[mutex]
            )
            insert_after(last, unlock)
            self.inserted[unlock] = mutex

        for op in ops_in(block):
            if op in self.jumps:
                for mutex in list(sections):
                    close(mutex)
            uses = self.uses.get(op, {})
            for mutex, pipe in uses.items():
                if mutex in sections and sections[mutex][0] != pipe:
                    close(mutex)
                if mutex in held or pipe is Pipe.ALL or op in self.jumps:
                    continue
                if mutex not in sections:
                    lock = self.insert.before(op).call(
                        intrinsics.MUTEX_LOCK, pipe.pipe_id, self.ids[mutex]
                    )
                    self.inserted[lock] = mutex
                sections[mutex] = pipe, op
            for region in op.regions if uses else ():
                self._lock(region.block, held | (sections.keys() & uses.keys()))
        for mutex in list(sections):
            close(mutex)


def _combine(total: dict[Mutex, Pipe], more: dict[Mutex, Pipe]) -> None:
    for mutex, pipe in more.items():
        total[mutex] = pipe if total.get(mutex, pipe) == pipe else Pipe.ALL
