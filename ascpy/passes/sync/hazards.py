"""Finds the accesses that nothing orders, and what to put before them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ascpy.analysis.mask_state import resets_state
from ascpy.analysis.regions import Memory, Region, bits_in
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.system import BETWEEN_CORES
from ascpy.passes.sync import pending
from ascpy.passes.sync.mutexes import Mutex
from ascpy.passes.sync.pending import PIPES, Paths, State

# With more pending accesses than this to tell apart, waiting for them is assumed to be needed.
_MAX_PROOFS = 24
# The bits of CTRL that hold the dtype and the operation of atomic stores.
_ATOMIC_BITS = range(6, 11)


class Fence(NamedTuple):
    """`waiter` waits for all of `source`. Before one statement, they go in order of `stage`."""

    stage: int
    source: str = ""
    waiter: str = ""


EMPTY_DATA_CACHE, EMPTY_NDDMA_CACHE = Fence(1), Fence(3)


def _order(source: str, waiter: str) -> Fence:
    return Fence(0 if waiter == "S" else 2, source, waiter)


class _Conflicts(Paths):
    def __init__(self, memory: Memory, locks: Mapping[Operation, Mutex]) -> None:
        super().__init__(memory, locks)
        self.atomic = self._atomic_stores()

    def _atomic_stores(self) -> dict[int, int]:
        """For each store that always has one atomic mode, the stores that commute with it."""
        program = self.program
        modes: dict[tuple[str, str], set[Operation]] = {}
        for op in program.calls("set_atomic_add", "set_atomic_max", "set_atomic_min"):
            modes.setdefault((op.name, op.const("dtype")), set()).add(op)
        masks = [self._stores_under(switches, modes.values()) for switches in modes.values()]
        return {index: mask for mask in masks for index in bits_in(mask)}

    def _stores_under(self, switches: set[Operation], modes: Iterable[set[Operation]]) -> int:
        program = self.program
        resets: list[Operation] = [*filter(resets_state, program.ops)]
        resets += program.calls("set_atomic_none", "set_atomic_type", "inline")
        resets += [
            op for op in program.calls("set_ctrl_spr") if op.const("start_bit") in _ATOMIC_BITS
        ]
        others = [op for mode in modes if mode is not switches for op in mode]
        starts = [program.function, *resets, *others]
        plain = program.after(starts, switches)
        stores = bits_in(self.in_gm & self.memory.on_pipe["MTE3"])
        return sum(1 << n for n in stores if self.memory.accesses[n].op not in plain)

    def unordered(self, index: int, state: State) -> int:
        """The pending accesses that may conflict with one, judging by constants alone."""
        memory, access = self.memory, self.memory.accesses[index]
        found = state[access.pipe] & state["S"] & memory.near(index)
        if not access.writes:
            found &= memory.writes
        if access.pipe in ("S", "V"):
            found &= ~memory.on_pipe[access.pipe]
        return found & ~self.atomic.get(index, 0)

    def meeting(self, index: int, candidates: int) -> int | None:
        """The deepest `Memory.meeting` of an access with any candidate."""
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
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory, {})
        self.regions: set[Region] = set()

    def visit(self, op: AscOp, state: State) -> State | None:
        memory = self.memory
        for index in memory.of_op.get(op, ()):
            access, region = memory.accesses[index], memory.region_of[index]
            if not access.is_global and region not in self.regions:
                others = self.unordered(index, state) & region.mask & ~memory.on_pipe[access.pipe]
                if others and self.meeting(index, others) is not None:
                    self.regions.add(region)
        return super().visit(op, state)


def contended_regions(memory: Memory) -> list[Region]:
    """The buffers that two pipes share, unless the kernel's own synchronisation orders them."""
    shared = [
        region
        for region in memory.regions.values()
        if not memory.accesses[region.indices[0]].is_global
        and len({memory.accesses[index].pipe for index in region.indices}) > 1
    ]
    if memory.program.calls("wait_flag", "mutex_lock", "pipe_barrier", "deque", *BETWEEN_CORES):
        contention = _Contention(memory)
        contention.run()
        return [region for region in shared if region in contention.regions]
    return shared


class _Revisit(Exception):
    """A fence was put before a statement that is being visited."""


class Fences(_Conflicts):
    """After `run`, `before` holds what the mutexes and the kernel's own calls leave to be done."""

    def __init__(self, memory: Memory, locks: Mapping[Operation, Mutex]) -> None:
        super().__init__(memory, locks)
        self.before: dict[AscOp, list[Fence]] = defaultdict(list)
        self.mutex_of = {region: m for m in set(locks.values()) for region in m.regions}
        self.retried: set[tuple[AscOp, Fence]] = set()
        self.meets = self.program.calls(*BETWEEN_CORES)

    def visit(self, op: AscOp, state: State) -> State | None:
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
                    self.heads.pop(inner, None)

    def _apply(self, fence: Fence, state: State) -> None:
        if fence is EMPTY_DATA_CACHE:
            self.empty_data_cache(state)
        elif fence is EMPTY_NDDMA_CACHE:
            state[pending.BEHIND_NDDMA] &= state["MTE2"] & state["S"]
        else:
            state[fence.waiter] &= self.signal(state, fence.source)

    def _require(self, op: AscOp, depth: int, *fences: Fence) -> None:
        """Puts fences before `op`, or before those of its loops that are deeper than `depth`."""
        anchor = (*self.program.loops[op], op)[depth]
        present = self.before[anchor]
        if missing := [fence for fence in fences if fence not in present]:
            # Order is transitive, so a new wait may make an old one needless. If not, it returns.
            waiters = {fence.waiter for fence in missing if fence.waiter}
            for old in [f for f in present if f.waiter in waiters and f not in fences]:
                if (anchor, old) not in self.retried and EMPTY_DATA_CACHE not in present:
                    self.retried.add((anchor, old))
                    present.remove(old)
            present += missing
            present.sort(key=lambda fence: fence.stage)
            raise _Revisit(anchor)

    def _check(self, op: AscOp, state: State) -> None:
        memory = self.memory
        dirty = state[pending.CACHED] & memory.writes
        if op in self.meets and dirty:
            self._require(op, self.depth(op, dirty), EMPTY_DATA_CACHE)
        for index in memory.of_op.get(op, ()):
            if memory.accesses[index].is_global:
                self._check_caches(index, state, dirty)
            self._check_order(index, state)

    def _check_order(self, index: int, state: State) -> None:
        memory = self.memory
        access, region = memory.accesses[index], memory.region_of[index]
        candidates = self.unordered(index, state)
        if candidates and (mutex := self.mutex_of.get(region)):
            # The mutex leaves only loads that follow each other.
            loads = memory.on_pipe["MTE2"] if access.pipe == "MTE2" else 0
            if mutex.slot is not None:
                loads &= state[pending.UNCLAIMED] | state[pending.ABANDONED]
            candidates &= ~region.mask | loads
        if not candidates:
            return
        found = [
            (source, depth)
            for source in PIPES
            if (own := candidates & memory.on_pipe[source])
            and (depth := self.meeting(index, own)) is not None
        ]
        # Waiting for the pipe that has itself waited for most may settle the others too.
        found.sort(key=lambda f: (-f[1], (candidates & self.signal(state, f[0])).bit_count()))
        for source, depth in found:
            self._require(access.op, depth, _order(source, access.pipe))

    def _check_caches(self, index: int, state: State, dirty: int) -> None:
        """Caches hold whole lines, so any two accesses to one argument count."""
        memory = self.memory
        op, pipe = memory.accesses[index][:2]
        argument = memory.region_of[index].mask
        stores = argument & memory.writes & memory.on_pipe["MTE3"]
        if pipe == "S":
            if running := stores & state["S"]:
                self._require(op, self.depth(op, running), _order("MTE3", "S"))
            if stale := argument & state[pending.STALE]:
                self._require(op, self.depth(op, stale, self.meets), EMPTY_DATA_CACHE)
            return
        if dirty & argument:
            depth = self.depth(op, dirty & argument)
            self._require(op, depth, EMPTY_DATA_CACHE, _order("S", pipe))
        is_nddma = isinstance(op, IntrinsicOp) and op.FORM.level == "load_nddma"
        if is_nddma and (written := argument & state[pending.BEHIND_NDDMA]):
            waits = [_order("MTE3", pipe)] if stores & state[pipe] & state["S"] else []
            self._require(op, self.depth(op, written, self.meets), *waits, EMPTY_NDDMA_CACHE)
