"""Finds the accesses that nothing orders, and what to put before them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from xdsl.ir import Operation

from ascpy.analysis.access_map import AccessMap, Area, bits_in
from ascpy.analysis.mask_state import resets_state
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.intrinsics.traits import (
    MEETS_CORES,
    Awaits,
    Clears,
    Reads,
    Sets,
    State,
    Verbatim,
    has,
)
from ascpy.dialects.target import Event, Pipe
from ascpy.passes.sync import pending
from ascpy.passes.sync.mutexes import Mutex
from ascpy.passes.sync.pending import Pending, PendingAccesses

# With more pending accesses than this to tell apart, waiting for them is assumed to be needed.
_MAX_PROOFS = 24
# The bits of CTRL that hold the dtype and the operation of atomic stores.
_ATOMIC_BITS = range(6, 11)


# One pipe waits for all of another's work, or of its own; or a cache is emptied.
Fence = Event | State


def _stage(fence: Fence) -> int:
    """Before one statement, fences go in this order."""
    if isinstance(fence, Event):
        return 0 if fence.waiter is Pipe.S else 2
    return 1 if fence is State.DATA_CACHE else 3


class _Conflicts(PendingAccesses):
    def __init__(self, memory: AccessMap, locks: Mapping[Operation, Mutex]) -> None:
        super().__init__(memory, locks)
        self.atomic = self._atomic_stores()

    def _atomic_stores(self) -> dict[int, int]:
        """For each store that always has one atomic mode, the stores that commute with it."""
        program, memory = self.program, self.memory
        switches = program.calls(Sets(State.ATOMIC_OPERATION))
        if not switches:
            return {}
        modes: dict[tuple[type, str], set[Operation]] = {}
        for op in switches:
            modes.setdefault((type(op), op.const("dtype")), set()).add(op)
        changes: set[Operation] = {program.function, *filter(resets_state, program.ops)}
        changes.update(
            program.calls(Clears(State.ATOMIC_OPERATION), Sets(State.ATOMIC_DTYPE), Verbatim)
        )
        controls = program.calls(Sets(State.CONTROL_BITS))
        changes.update(op for op in controls if op.const("start_bit") in _ATOMIC_BITS)
        commuting: dict[int, int] = {}
        for mode in modes.values():
            otherwise = program.after(changes - mode, mode)
            stores = bits_in(memory.in_gm & memory.copies & memory.writes)
            mask = sum(1 << n for n in stores if memory.accesses[n].op not in otherwise)
            commuting |= dict.fromkeys(bits_in(mask), mask)
        return commuting

    def unordered(self, index: int, state: Pending) -> int:
        """The pending accesses that may conflict with one, judging by constants alone."""
        memory, access = self.memory, self.memory.accesses[index]
        found = state[access.pipe] & state[Pipe.S] & memory.near(index)
        if not access.writes:
            found &= memory.writes
        if access.pipe.keeps_order:
            found &= ~memory.on_pipe[access.pipe]
        return found & ~self.atomic.get(index, 0)

    def meeting(self, index: int, candidates: int) -> int | None:
        """The deepest `AccessMap.meeting` of an access with any candidate."""
        op = self.memory.accesses[index].op
        most, deepest = self.depth(op, candidates), None
        near = (other for other in bits_in(candidates) if self.memory.are_near(other, index))
        for count, other in enumerate(near):
            depth = most if count >= _MAX_PROOFS else self.memory.meeting(other, index)
            if depth == most:
                return most
            if depth is not None:
                deepest = max(depth, deepest or 0)
        return deepest

    def depth(self, op: AscOp, culprits: int, others: Sequence[AscOp] = ()) -> int:
        """How many of the loops around `op` hold one of those accesses, or of `others`."""
        return sum(
            bool(culprits & self.memory.inside(loop))
            or any(self.program.contains(loop, other) for other in others)
            for loop in self.program.loops[op]
        )


class _Contention(_Conflicts):
    def __init__(self, memory: AccessMap) -> None:
        super().__init__(memory, {})
        self.areas: set[Area] = set()

    def visit(self, op: AscOp, state: Pending) -> Pending | None:
        memory = self.memory
        for index in memory.of_op.get(op, ()):
            access, area = memory.accesses[index], memory.area_of[index]
            if not access.is_global and area not in self.areas:
                others = self.unordered(index, state) & area.mask & ~memory.on_pipe[access.pipe]
                if others and self.meeting(index, others) is not None:
                    self.areas.add(area)
        return super().visit(op, state)


def contended_areas(memory: AccessMap) -> list[Area]:
    """The buffers that two pipes share, unless the kernel's own synchronisation orders them."""
    shared = [
        area
        for area in memory.areas.values()
        if not memory.accesses[area.indices[0]].is_global
        and len({memory.accesses[index].pipe for index in area.indices}) > 1
    ]
    if memory.program.calls(Awaits, *MEETS_CORES):
        contention = _Contention(memory)
        contention.follow()
        return [area for area in shared if area in contention.areas]
    return shared


class _Revisit(Exception):
    """A fence was put before a statement that is being visited."""


class Fences(_Conflicts):
    """After `follow`, `before` holds what the mutexes and the kernel's own calls leave undone."""

    def __init__(self, memory: AccessMap, locks: Mapping[Operation, Mutex]) -> None:
        super().__init__(memory, locks)
        self.before: dict[AscOp, list[Fence]] = defaultdict(list)
        self.mutex_of = {area: m for m in set(locks.values()) for area in m.areas}
        self.retried: set[tuple[AscOp, Fence]] = set()
        self.meets = self.program.calls(*MEETS_CORES)

    def visit(self, op: AscOp, state: Pending) -> Pending | None:
        if not (op.regions or op in self.memory.of_op or op in self.meets):
            return super().visit(op, state)
        while True:
            fenced = dict(state)
            for fence in self.before.get(op, ()):
                self._apply(fence, fenced)
            try:
                self._check(op, fenced)
                return super().visit(op, fenced)
            except _Revisit as revisit:
                if revisit.args[0] is not op:
                    raise
                program = self.program
                for inner in program.ops[program.position[op] : program.end[op] + 1]:
                    self.tops.pop(inner, None)

    def _apply(self, fence: Fence, state: Pending) -> None:
        if isinstance(fence, Event):
            state[fence.waiter] &= self.signal(state, fence.source)
        elif fence is State.DATA_CACHE:
            self.empty_data_cache(state)
        else:
            self.empty_nddma_cache(state)

    def _require(self, op: AscOp, depth: int, *fences: Fence) -> None:
        """Puts fences before `op`, or before those of its loops that are deeper than `depth`."""
        anchor = (*self.program.loops[op], op)[depth]
        present = self.before[anchor]
        if missing := [fence for fence in fences if fence not in present]:
            # Order is transitive, so a new wait may make an old one needless. If not, it returns.
            waiters = {fence.waiter for fence in missing if isinstance(fence, Event)}
            waits = [f for f in present if isinstance(f, Event) and f not in fences]
            for old in [wait for wait in waits if wait.waiter in waiters]:
                if (anchor, old) not in self.retried and State.DATA_CACHE not in present:
                    self.retried.add((anchor, old))
                    present.remove(old)
            present += missing
            present.sort(key=_stage)
            raise _Revisit(anchor)

    def _check(self, op: AscOp, state: Pending) -> None:
        memory = self.memory
        dirty = state[pending.CACHED] & memory.writes
        if op in self.meets and dirty:
            self._require(op, self.depth(op, dirty), State.DATA_CACHE)
        for index in memory.of_op.get(op, ()):
            if memory.accesses[index].is_global:
                self._check_caches(index, state, dirty)
            self._check_order(index, state)

    def _check_order(self, index: int, state: Pending) -> None:
        memory = self.memory
        access, area = memory.accesses[index], memory.area_of[index]
        candidates = self.unordered(index, state)
        if candidates and (mutex := self.mutex_of.get(area)):
            # The mutex leaves only loads that follow each other.
            loads = memory.on_pipe[access.pipe] & memory.copies
            if mutex.slot is not None:
                loads &= state[pending.UNCLAIMED] | state[pending.ABANDONED]
            candidates &= ~area.mask | loads
        if not candidates:
            return
        found = [
            (source, depth)
            for source in self.pipes
            if (own := candidates & memory.on_pipe[source])
            and (depth := self.meeting(index, own)) is not None
        ]
        # Waiting for the pipe that has itself waited for most may settle the others too.
        found.sort(key=lambda f: (-f[1], (candidates & self.signal(state, f[0])).bit_count()))
        for source, depth in found:
            self._require(access.op, depth, Event(source, access.pipe))

    def _check_caches(self, index: int, state: Pending, dirty: int) -> None:
        """Caches hold whole lines, so any two accesses to one argument count."""
        memory = self.memory
        op, pipe = memory.accesses[index][:2]
        argument = memory.area_of[index].mask
        stores = argument & memory.writes & memory.copies & state[Pipe.S]
        if pipe is Pipe.S:
            if stores:
                self._require(op, self.depth(op, stores), *self._waits(stores, pipe))
            if stale := argument & state[pending.STALE]:
                self._require(op, self.depth(op, stale, self.meets), State.DATA_CACHE)
            return
        if dirty & argument:
            depth = self.depth(op, dirty & argument)
            self._require(op, depth, State.DATA_CACHE, Event(Pipe.S, pipe))
        if has(op, Reads(State.NDDMA_CACHE)) and (
            written := argument & state[pending.BEHIND_NDDMA]
        ):
            waits = self._waits(stores & state[pipe], pipe)
            self._require(op, self.depth(op, written, self.meets), *waits, State.NDDMA_CACHE)

    def _waits(self, accesses: int, waiter: Pipe) -> list[Event]:
        return [Event(pipe, waiter) for pipe, own in self.memory.on_pipe.items() if accesses & own]
