"""Follows every path through a kernel, tracking which accesses may not have finished."""

from collections.abc import Mapping
from typing import Any

from xdsl.ir import Operation

from ascpy.analysis.access_map import AccessMap, queue_pipes
from ascpy.analysis.dataflow import Walk
from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.traits import (
    MEETS_CORES,
    Awaits,
    Channel,
    Clears,
    Drains,
    Draws,
    Signals,
    State,
    Storage,
    has,
)
from ascpy.dialects.target import Event, Pipe
from ascpy.passes.sync.mutexes import Mutex

# Every access so far; the scalar accesses since the data cache was emptied; the copies that wrote
# behind that cache; the writes since NDDMA's cache was emptied.
ISSUED, CACHED, STALE, BEHIND_NDDMA = "issued", "cached", "stale", "behind nddma"
# The loads into double buffers that no other pipe has waited for: in this iteration, or an earlier.
UNCLAIMED, ABANDONED = "unclaimed", "abandoned"
_BOOKKEEPING = (CACHED, STALE, BEHIND_NDDMA, UNCLAIMED, ABANDONED)
# Beyond this many keys, the oldest signals are forgotten, which is safe and keeps the pass linear.
_MAX_KEYS = 64

# For each pipe, the accesses that it does not know to have finished. The same for each signal that
# is under way (a flag, a released mutex, an enqueued tensor), under a tuple.
Pending = dict[Any, int]


def _trim(state: Pending) -> None:
    if len(state) > _MAX_KEYS:
        for key in [key for key in state if type(key) is tuple][: len(state) - _MAX_KEYS]:
            del state[key]


def _cleans_all_of_gm(op: IntrinsicOp) -> bool:
    is_to_gm = op.optional_const("dcci_dst") in (None, "CACHELINE_ALL", "CACHELINE_OUT")
    return is_to_gm and op.const("entire_type") == "ENTIRE_DATA_CACHE"


class PendingAccesses(Walk[Pending]):
    """Subclasses judge each statement, in `visit`, by what is pending when it starts."""

    def __init__(self, memory: AccessMap, locks: Mapping[Operation, Mutex]) -> None:
        super().__init__(memory.program)
        self.memory, self.locks, self.pipes = memory, locks, memory.core.pipes
        self.tops: dict[AscOp, Pending] = {}
        self.loads: dict[Mutex, int] = {}
        self.slots: dict[Any, list[Mutex]] = {}
        for mutex in dict.fromkeys(locks.values()):
            if mutex.slot is not None:
                self.slots.setdefault(mutex.slot.owner, []).append(mutex)
                self.loads[mutex] = sum(a.mask for a in mutex.areas) & memory.copies & memory.writes
        self.doubled_loads = sum(self.loads.values())

    def follow(self) -> None:
        self.run(dict.fromkeys((*self.pipes, ISSUED, *_BOOKKEEPING), 0))

    def merge(self, a: Pending, b: Pending) -> Pending:
        return {key: a.get(key, a[ISSUED]) | b.get(key, b[ISSUED]) for key in {**a, **b}}

    def repeat(self, loop: control.LoopOp, entry: Pending) -> Pending:
        _trim(entry)
        # Starting from the last visit's result keeps nested loops from taking exponential time.
        top = self.merge(entry, self.tops[loop]) if loop in self.tops else entry
        while (end := self.iterate(loop, top)) and (wider := self.merge(top, end)) != top:
            top = wider
        self.tops[loop] = dict(top)
        if not self.program.loops[loop]:
            self.tops.clear()
        return top

    def step(self, op: AscOp, state: Pending) -> Pending:
        if op in self.memory.of_op:
            self._issue(op, state)
        elif isinstance(op, IntrinsicOp) and has(op, Signals, Awaits, Clears, Draws):
            self._synchronise(op, state)
        for mutex in self.slots.get(op, ()):
            state[ABANDONED] |= state[UNCLAIMED] & self.loads[mutex]
            for pipe in self.pipes:
                state.pop((mutex, pipe), None)
        return state

    def _issue(self, op: AscOp, state: Pending) -> None:
        memory, indices = self.memory, self.memory.of_op[op]
        issued = (2 << indices[-1]) - (1 << indices[0])
        for key in state:
            if key not in _BOOKKEEPING:
                state[key] |= issued
        state[UNCLAIMED] |= issued & self.doubled_loads
        state[BEHIND_NDDMA] |= issued & memory.in_gm & memory.writes
        for index in indices:
            access = memory.accesses[index]
            if access.is_global and access.pipe is Pipe.S:
                state[CACHED] |= 1 << index
            elif access.is_global and access.writes and state[CACHED] & memory.area_of[index].mask:
                state[STALE] |= 1 << index

    def empty_data_cache(self, state: Pending) -> None:
        """The stores in it reach GM only now, so no earlier signal covers them."""
        stores = state[CACHED] & self.memory.writes
        state.update({key: state[key] | stores for key in state if key not in _BOOKKEEPING})
        state[CACHED] = state[STALE] = 0

    def empty_nddma_cache(self, state: Pending) -> None:
        """A write that its pipe does not know to have finished may still land behind the cache."""
        state[BEHIND_NDDMA] &= state[Pipe.MTE2] & state[Pipe.S]

    def signal(self, state: Pending, pipe: Pipe) -> int:
        """What may still be pending once `pipe` has done all that it was given."""
        return state[pipe] & state[Pipe.S] & ~self.memory.on_pipe[pipe]

    def _send(self, state: Pending, key: tuple[Any, ...], pending: int) -> None:
        state.pop(key, None)
        state[key] = pending
        _trim(state)

    def _synchronise(self, op: IntrinsicOp, state: Pending) -> None:
        if has(op, *MEETS_CORES):
            if has(op, Drains):
                state.update(dict.fromkeys(self.pipes, 0))
            self._meet_other_cores(state)
        elif has(op, Signals(Channel.FLAG), Awaits(Channel.FLAG)):
            self._flag(op, state)
        elif has(op, Signals(Channel.MUTEX), Awaits(Channel.MUTEX)):
            self._mutex(op, state)
        elif has(op, Signals(Channel.QUEUE), Awaits(Channel.QUEUE), Draws(Storage.QUEUE)):
            self._queue(op, state)
        elif has(op, Awaits(Channel.PIPE)):
            if (pipe := Pipe.of_id(op.const("pipe"))) is Pipe.ALL:
                state.update(dict.fromkeys(self.pipes, 0))
            else:
                state[pipe] &= self.signal(state, pipe)
        elif has(op, Clears(State.NDDMA_CACHE)):
            self.empty_nddma_cache(state)
        elif has(op, Clears(State.DATA_CACHE)) and _cleans_all_of_gm(op):
            self.empty_data_cache(state)

    def _flag(self, op: IntrinsicOp, state: Pending) -> None:
        event, event_id = Event.named(op.const("event")), op.const("event_id")
        if event_id is None:
            return
        if has(op, Signals):
            self._send(state, (event, event_id), self.signal(state, event.source))
        else:
            state[event.waiter] &= state.pop((event, event_id), -1)

    def _queue(self, op: IntrinsicOp, state: Pending) -> None:
        queue: Any = op.inputs[0]
        producer, consumer = queue_pipes(queue)
        # Only at a depth of 1 is it known which tensor comes out next.
        if has(op, Signals) and queue.type.data[-1] == 1:
            self._send(state, (queue,), self.signal(state, producer))
        elif has(op, Awaits):
            state[consumer] &= state.pop((queue,), -1)
        if op.results and (area := self.memory.areas.get(op.results[0])):
            state.update({key: pending & ~area.mask for key, pending in state.items()})

    def _mutex(self, op: IntrinsicOp, state: Pending) -> None:
        mutex = self.locks.get(op) or self.memory.ranges.constant(op.arg("mutex_id"))
        pipe = Pipe.of_id(op.const("pipe"))
        if mutex is None:
            return
        if has(op, Signals):
            self._send(state, (mutex, pipe), self.signal(state, pipe))
            return
        for other in self.pipes:
            if other is not pipe:
                state[pipe] &= state.get((mutex, other), -1)
        if isinstance(mutex, Mutex):
            state[UNCLAIMED] &= ~self.loads.get(mutex, 0) | self.memory.on_pipe[pipe]

    def _meet_other_cores(self, state: Pending) -> None:
        """They may have made any of the kernel's writes."""
        written = self.memory.in_gm & self.memory.writes
        state[BEHIND_NDDMA] |= written
        for area in self.memory.areas.values() if state[CACHED] else ():
            if state[CACHED] & area.mask:
                state[STALE] |= written & area.mask
