"""Stops a kernel whose buffers of run-time size do not fit, which the device would not notice.

A test follows each run of allocations, ahead of their first use. So the CPU model can report the
overflow at the allocation itself, with a list of the buffers.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.aliases import element_bits
from ascpy.analysis.allocations import (
    GIVES_QUEUE,
    GIVING_POOLS,
    PIPE,
    PLACES,
    SHARES_POOL,
    TAKING,
    memory_of,
    round_to_block,
    sizes_of,
)
from ascpy.analysis.control_flow import Program
from ascpy.analysis.symbols import Symbols
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, erase, insert_after, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.traits import Releases, Sets, State, has
from ascpy.passes.building import Inserter, Integer
from ascpy.passes.rewriting import labelled

# Where a planned tensor ends: a run-time number, and a constant above it.
End = tuple[Integer, int]
_ByOwner = dict[Any, list[IntrinsicOp]]

_BOOKKEEPING = values.DeclareOp, values.VarOp, values.StoreOp


def guard_allocations(kernel: AscOp, planned: Mapping[AscOp, End | None]) -> None:
    """`planned` has the tensors that the planner placed; None is for those that surely fit."""
    guards = _Guards(kernel, planned)
    for run in guards.runs():
        guards.guard(run)


def _owner(op: IntrinsicOp) -> Any:
    """What hands out the bytes. One TPipe is alive at a time."""
    return PIPE if op.inputs[0].type is PIPE else op.inputs[0]


def _may_touch_ub(op: AscOp) -> bool:
    if type(op) in _BOOKKEEPING or has(op, intrinsics.DOUBLE_BUFFERED, Sets(State.SIZE)):
        return False
    if not isinstance(op, IntrinsicOp):
        return may_write(op)
    return bool(op.FORM.pipe) or any(type(value.type) is types.LocalType for value in op.inputs)


class _Tally:
    """A number of bytes: a plain value if only one block changes it, and otherwise a variable."""

    def __init__(self, insert: Inserter, label: str, users: Sequence[AscOp]) -> None:
        self.insert, self.label = insert, label
        self.value: Integer = 0
        self.place: SSAValue | None = None
        blocks = {op.parent for op in users}
        if blocks != {insert.entry}:
            zero = insert.integer(0)
            statements = (op for op in insert.entry.ops if type(op) is not values.ConstantOp)
            first = next(op for op in statements if not has(op, intrinsics.INSERT_SYNC))
            self.place = insert.before(first).variable(zero, label)

    def get(self) -> Integer:
        return self.value if self.place is None else self.insert.load(self.place)

    def set(self, value: Integer) -> None:
        self.value = value
        if self.place is not None:
            self.insert.store(self.place, value)
        elif not isinstance(value, int) and getattr(value.owner, "label", "") is None:
            labelled(value, self.label)


class _Guards:
    def __init__(self, kernel: AscOp, planned: Mapping[AscOp, End | None]) -> None:
        self.program, self.planned = (program := Program(kernel)), planned
        self.symbols, self.insert = Symbols(program), Inserter(kernel)
        self.ops = {op for op in program.calls(PLACES) if self._may_overrun(op)}
        takers: _ByOwner = defaultdict(list)
        givers: _ByOwner = defaultdict(list)
        restarts: _ByOwner = defaultdict(list)
        for op in program.calls(*TAKING):
            takers[_owner(op)] += [op] * (not has(op, SHARES_POOL))
        for op in program.calls(*GIVING_POOLS):
            givers[op.inputs[1]].append(op)
        for op in program.calls(Releases):
            restarts[_owner(op)].append(op)
        self.used: dict[Any, _Tally] = {}
        self.limits: dict[Any, _Tally] = {}
        self.givers = givers
        for owner, taking in takers.items():
            if self._may_exceed(taking, givers[owner], restarts[owner]):
                users = [*taking, *givers[owner], *restarts[owner]]
                self.ops.update(users)
                name = "ub" if owner is PIPE else getattr(owner.owner, "label", None) or "pool"
                self.used[owner] = _Tally(self.insert, f"{name}_used", users)
                if givers[owner]:
                    self._track_limit(owner)

    def _track_limit(self, pool: Any) -> None:
        if pool in self.limits:
            return
        givers = self.givers[pool]
        self.ops.update(givers)
        users = [use.operation for use in pool.uses]
        self.limits[pool] = _Tally(self.insert, f"{pool.owner.label or 'pool'}_bytes", users)
        for op in givers:
            if has(op, SHARES_POOL):
                self._track_limit(op.arg("share_buf"))

    def _bounds(self, value: SSAValue) -> tuple[int, int]:
        return self.symbols.ranges(unconverted(value))

    def _may_be_negative(self, op: IntrinsicOp) -> list[SSAValue]:
        sizes = sizes_of(op)[op in self.planned :]
        return [unconverted(size) for size in sizes if self._bounds(size)[0] < 0]

    def _most_bytes(self, op: IntrinsicOp) -> int:
        most = self._bounds(sizes_of(op)[-1])[1]
        if op.results:
            return -(-most * element_bits(op.results[0]) // 8)
        count = self._bounds(op.arg("num"))[1] if has(op, GIVES_QUEUE) else 1
        return count * round_to_block(most)

    def _may_overrun(self, op: IntrinsicOp) -> bool:
        if op in self.planned:
            return self.planned[op] is not None
        if None not in map(values.constant_of, sizes_of(op)):
            return False
        end = self._bounds(op.arg("addr"))[1] + self._most_bytes(op)
        return end > memory_of(op).size or bool(self._may_be_negative(op))

    def _may_exceed(
        self, takers: list[IntrinsicOp], givers: list[IntrinsicOp], restarts: list[IntrinsicOp]
    ) -> bool:
        program = self.program
        for op in takers:
            starts = [*restarts, *givers, op.inputs[0].owner]
            if program.loops[op] and not any(
                getattr(start, "parent", None) is op.parent for start in starts
            ):
                return True
        shared = [op.arg("share_buf") for op in givers if has(op, SHARES_POOL)]
        givers = [*givers, *(op for pool in shared for op in self.givers[pool])]
        sizes = [size for op in (*takers, *givers) for size in sizes_of(op)]
        if None not in map(values.constant_of, sizes):
            # `check-ub-budget` adds these up.
            return False
        least = min((self._bounds(op.arg("len"))[0] for op in givers), default=target.UB_BYTES)
        return sum(map(self._most_bytes, takers)) > least or any(map(self._may_be_negative, takers))

    def runs(self) -> Iterator[list[IntrinsicOp]]:
        """The guarded ops, grouped where nothing between them can touch UB."""
        run: list[IntrinsicOp] = []
        for op in sorted(self.ops, key=self.program.position.__getitem__):
            if run and not self._continues(run[-1], op):
                yield run
                run = []
            run.append(op)
        if run:
            yield run

    def _continues(self, earlier: Any, op: IntrinsicOp) -> bool:
        if earlier.parent is not op.parent or has(op, Releases, *GIVING_POOLS):
            return False
        while (earlier := earlier.next_op) is not op:
            if _may_touch_ub(earlier):
                return False
        return True

    def guard(self, run: Sequence[IntrinsicOp]) -> None:
        mark = values.ConstantOp.make((), types.INT64, run[-1].location, value=0)
        insert_after(run[-1], mark)
        insert = self.insert.before(mark)
        # Each is a number and its limit.
        tests: dict[Any, tuple[Integer, Integer]] = {}
        negatives: dict[Any, SSAValue] = {}
        added: _ByOwner = defaultdict(list)
        for op in run:
            if has(op, PLACES):
                self._test_tensor(op, tests)
            elif has(op, Releases):
                self.used[_owner(op)].set(0)
                continue
            else:
                self._note_pool(op)
                if _owner(op) not in self.used or has(op, SHARES_POOL):
                    continue
                added[_owner(op)].append(op)
            for size in self._may_be_negative(op):
                negatives.setdefault(self.symbols(size).key, size)
        for owner, takers in added.items():
            self.used[owner].set(self._total(self.used[owner].get(), takers))
            limit = self.limits[owner].get() if owner in self.limits else target.UB_BYTES
            tests[owner] = self.used[owner].get(), limit
        failures = [insert.arith("lt", size, 0) for size in negatives.values()]
        for number, limit in tests.values():
            if not (isinstance(number, int) and isinstance(limit, int) and number <= limit):
                failures.append(insert.arith("gt", number, limit))
        if failures:
            failed = reduce(insert.either, failures)
            arms = [Block([insert.make_call(intrinsics.TRAP_FOR_UB)]), Block()]
            insert_before(mark, control.IfOp.make([failed], None, mark.location, arms))  # type: ignore[list-item]
        erase(mark)

    def _total(self, total: Integer, takers: Sequence[IntrinsicOp]) -> Integer:
        """Buffers of one size make one term."""
        insert, alike = self.insert, defaultdict(list)
        for op in takers:
            alike[op if op.results else self.symbols(sizes_of(op)[-1]).key].append(op)
        for ops in alike.values():
            count: Integer = 0
            for op in ops:
                count = insert.arith(
                    "add", count, unconverted(op.arg("num")) if has(op, GIVES_QUEUE) else 1
                )
            total = insert.arith("add", total, insert.arith("mul", self._bytes(ops[0]), count))
        return total

    def _test_tensor(self, op: IntrinsicOp, tests: dict[Any, tuple[Integer, Integer]]) -> None:
        if (end := self.planned.get(op)) is None:
            address = unconverted(op.arg("addr"))
            tests[op] = self.insert.arith("add", address, self._bytes(op)), memory_of(op).size
            return
        # Each tensor of run-time size lies above those before it.
        base, above = end
        key = base if above else "stack"
        earlier: Any = tests.get(key, (base, target.UB_BYTES))[1]
        tests[key] = base, min(earlier, target.UB_BYTES - above)

    def _note_pool(self, op: IntrinsicOp) -> None:
        if not has(op, *GIVING_POOLS):
            return
        pool = op.inputs[1]
        if pool in self.used:
            self.used[pool].set(0)
        if pool in self.limits:
            # A pool gets all of one that it shares.
            is_shared = has(op, SHARES_POOL)
            self.limits[pool].set(
                self.limits[op.arg("share_buf")].get() if is_shared else self._bytes(op)
            )

    def _bytes(self, op: IntrinsicOp) -> Integer:
        """Of one buffer."""
        insert, size = self.insert, unconverted(sizes_of(op)[-1])
        if not op.results:
            if type(size.owner) is values.ArithOp and size.owner.label is None:
                labelled(size, f"{getattr(op.inputs[1].owner, 'label', None) or 'buffer'}_bytes")
            return insert.rounded_to_block(size)
        if (bits := element_bits(op.results[0])) < 8:
            return insert.arith("div", insert.arith("add", size, 8 // bits - 1), 8 // bits)
        return insert.arith("mul", size, bits // 8)
