"""Follows every path through a kernel, tracking which accesses may not have finished."""

from collections.abc import Mapping
from typing import Any

from xdsl.ir import Block, Operation

from ascpy.analysis.regions import Memory, queue_pipes
from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.system import BETWEEN_CORES, CROSS_CORE_FLAGS
from ascpy.passes.sync.mutexes import Mutex

PIPES = ("S", "V", "MTE2", "MTE3")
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
State = dict[Any, int]


def joined(a: State | None, b: State | None) -> State | None:
    if a is None or b is None:
        return a or b
    return {key: a.get(key, a[ISSUED]) | b.get(key, b[ISSUED]) for key in {**a, **b}}


def _trim(state: State) -> None:
    if len(state) > _MAX_KEYS:
        for key in [key for key in state if type(key) is tuple][: len(state) - _MAX_KEYS]:
            del state[key]


class Paths:
    """Subclasses judge each statement, in `visit`, by what is pending when it starts."""

    def __init__(self, memory: Memory, locks: Mapping[Operation, Mutex]) -> None:
        self.memory, self.program, self.locks = memory, memory.program, locks
        self.heads: dict[AscOp, State | None] = {}
        # What reaches the next jump of each kind.
        self.exits: dict[type, State | None] = {}
        self.loads: dict[Mutex, int] = {}
        self.slots: dict[Any, list[Mutex]] = {}
        for mutex in dict.fromkeys(locks.values()):
            if mutex.slot is not None:
                self.slots.setdefault(mutex.slot.owner, []).append(mutex)
                self.loads[mutex] = sum(r.mask for r in mutex.regions) & memory.on_pipe["MTE2"]
        self.doubled_loads = sum(self.loads.values())
        self.in_gm = sum(1 << n for n, access in enumerate(memory.accesses) if access.is_global)

    def run(self) -> None:
        start = dict.fromkeys((*PIPES, ISSUED, *_BOOKKEEPING), 0)
        self.block(self.program.function.regions[0].block, start)

    def block(self, block: Block, state: State | None) -> State | None:
        for op in ops_in(block):
            if state is None:
                break
            state = self.visit(op, state)
        return state

    def visit(self, op: AscOp, state: State) -> State | None:
        """May change `state`. Returns what holds afterwards, or None if nothing follows."""
        if type(op) is control.IfOp:
            taken = self.block(op.then.block, dict(state))
            return joined(taken, self.block(op.otherwise.block, state))
        if isinstance(op, control.LoopOp | control.HelperOp):
            return self._scope(op, state)
        if isinstance(op, control.JumpOp | control.ConditionOp):
            kind = control.BreakOp if type(op) is control.ConditionOp else type(op)
            self.exits[kind] = joined(self.exits.get(kind), dict(state))
            return state if type(op) is control.ConditionOp else None
        if op in self.memory.of_op:
            self._issue(op, state)
        elif isinstance(op, IntrinsicOp):
            self._synchronise(op, state)
        for mutex in self.slots.get(op, ()):
            state[ABANDONED] |= state[UNCLAIMED] & self.loads[mutex]
            for pipe in PIPES:
                state.pop((mutex, pipe), None)
        return state

    def _scope(self, op: control.RegionOp, state: State) -> State | None:
        is_helper = type(op) is control.HelperOp
        kinds = (control.ReturnOp,) if is_helper else (control.BreakOp, control.ContinueOp)
        outer: Any = {kind: self.exits.pop(kind, None) for kind in kinds}
        try:
            if is_helper or type(op) is control.OnceOp:
                after = self.block(op.body, state)
                for kind in kinds:
                    after = joined(after, self.exits.get(kind))
                return after
            return self._loop(op, state)
        finally:
            self.exits.update(outer)

    def _loop(self, loop: control.RegionOp, entry: State) -> State | None:
        _trim(entry)
        # Starting from the last visit's result keeps nested loops from taking exponential time.
        head: Any = joined(entry, self.heads.get(loop))
        while True:
            end = joined(
                self.block(loop.body, dict(head)), self.exits.pop(control.ContinueOp, None)
            )
            if (wider := joined(head, end)) == head:
                break
            head = wider
        self.heads[loop] = dict(head)
        if not self.program.loops[loop]:
            self.heads.clear()
        left = self.exits.get(control.BreakOp)
        return joined(head, left) if type(loop) is control.ForOp else left

    def _issue(self, op: AscOp, state: State) -> None:
        memory, indices = self.memory, self.memory.of_op[op]
        issued = (2 << indices[-1]) - (1 << indices[0])
        for key in state:
            if key not in _BOOKKEEPING:
                state[key] |= issued
        state[UNCLAIMED] |= issued & self.doubled_loads
        state[BEHIND_NDDMA] |= issued & self.in_gm & memory.writes
        for index in indices:
            access = memory.accesses[index]
            if access.is_global and access.pipe == "S":
                state[CACHED] |= 1 << index
            elif (
                access.is_global and access.writes and state[CACHED] & memory.region_of[index].mask
            ):
                state[STALE] |= 1 << index

    def empty_data_cache(self, state: State) -> None:
        """The stores in it reach GM only now, so no earlier signal covers them."""
        stores = state[CACHED] & self.memory.writes
        state.update({key: state[key] | stores for key in state if key not in _BOOKKEEPING})
        state[CACHED] = state[STALE] = 0

    def signal(self, state: State, pipe: str) -> int:
        """What may still be pending once `pipe` has done all that it was given."""
        return state[pipe] & state["S"] & ~self.memory.on_pipe[pipe]

    def _send(self, state: State, key: tuple[Any, ...], pending: int) -> None:
        state.pop(key, None)
        state[key] = pending
        _trim(state)

    def _synchronise(self, op: IntrinsicOp, state: State) -> None:
        match op.INTRINSIC.name:
            case "set_flag" | "wait_flag" if op.const("event_id") is not None:
                key = op.const("event"), op.const("event_id")
                source, waiter = key[0].split("_")
                if op.INTRINSIC.name == "set_flag":
                    self._send(state, key, self.signal(state, source))
                else:
                    state[waiter] &= state.pop(key, -1)
            case "mutex_lock" | "mutex_unlock":
                self._mutex(op, state)
            case "pipe_barrier" if op.const("pipe") != "PIPE_ALL":
                pipe = op.const("pipe").removeprefix("PIPE_")
                state[pipe] &= self.signal(state, pipe)
            case "pipe_barrier":
                state.update(dict.fromkeys(PIPES, 0))
            case name if name in BETWEEN_CORES:
                if name not in CROSS_CORE_FLAGS:
                    state.update(dict.fromkeys(PIPES, 0))
                self._meet_other_cores(state)
            case "enque" if op.inputs[0].type.data[-1] == 1:  # type: ignore[attr-defined]
                self._send(state, (op.inputs[0],), self.signal(state, queue_pipes(op.inputs[0])[0]))
            case "deque" | "alloc_tensor":
                if op.INTRINSIC.name == "deque":
                    state[queue_pipes(op.inputs[0])[1]] &= state.pop((op.inputs[0],), -1)
                if region := self.memory.regions.get(op.results[0]):
                    state.update({key: pending & ~region.mask for key, pending in state.items()})
            case "nd_dma_dci":
                state[BEHIND_NDDMA] &= state["MTE2"] & state["S"]
            case "data_cache_clean_and_invalid" if op.const("entire_type") == "ENTIRE_DATA_CACHE":
                if op.FORM.level != "to" or op.const("dcci_dst") in (
                    "CACHELINE_ALL",
                    "CACHELINE_OUT",
                ):
                    self.empty_data_cache(state)

    def _mutex(self, op: IntrinsicOp, state: State) -> None:
        mutex = self.locks.get(op) or self.memory.ranges.constant(op.arg("mutex_id"))
        pipe = op.const("pipe").removeprefix("PIPE_")
        if mutex is None:
            return
        if op.INTRINSIC.name == "mutex_unlock":
            self._send(state, (mutex, pipe), self.signal(state, pipe))
            return
        for other in PIPES:
            if other != pipe:
                state[pipe] &= state.get((mutex, other), -1)
        if pipe != "MTE2" and isinstance(mutex, Mutex):
            state[UNCLAIMED] &= ~self.loads.get(mutex, 0)

    def _meet_other_cores(self, state: State) -> None:
        """They may have made any of the kernel's writes."""
        written = self.in_gm & self.memory.writes
        state[BEHIND_NDDMA] |= written
        for region in self.memory.regions.values() if state[CACHED] else ():
            if state[CACHED] & region.mask:
                state[STALE] |= written & region.mask
