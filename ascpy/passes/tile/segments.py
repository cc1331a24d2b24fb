"""Finds the runs of tile code that can be one group, and the values that must wait between them."""

from functools import cached_property
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.argument_uses import written_arguments
from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import has_cube_core
from ascpy.analysis.searches import closure
from ascpy.dialects.asc import values
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.tile import arrays
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.dialects.tile.types import dims_of, is_tile
from ascpy.passes.tile.base import Kernel, is_local, is_observable, tile_loops_around
from ascpy.passes.tile.dimensions import has_slices
from ascpy.passes.tile.overlap import Overlaps, Relation, view_of

# A group with more stores than this is ended, which keeps comparing them linear.
_MAX_STORES = 64


class Segment:
    def __init__(self, in_loop: bool) -> None:
        self.in_loop = in_loop
        # Stores, assignments to variables and prints, in program order.
        self.sinks: list[Any] = []
        # The values that later segments read from UB.
        self.kept: list[SSAValue] = []
        self.last: Any = None


def is_tile_code(op: AscOp) -> bool:
    return any(map(is_tile, (*op.results, *op.inputs)))


def assignment(op: Any) -> tuple[SSAValue, ...]:
    """The variable and the value, if it assigns a tile."""
    if type(op) is values.VarOp and op.inputs and is_tile(op.result):
        return op.result, op.inputs[0]
    return op.inputs if type(op) is values.StoreOp and is_tile(op.value) else ()


def _is_shared_work(sink: Any) -> bool:
    """Outside any loop, the cores share this. Each does the rest for itself."""
    is_store = type(sink) is arrays.TileStoreOp
    return type(sink) is arrays.PrintOp or (is_store and not is_local(view_of(sink).memory))


class Segments:
    def __init__(self, kernel: Kernel, overlaps: Overlaps, pinned: set[SSAValue]) -> None:
        """`pinned` values are kept, whatever else holds."""
        self.kernel, self.overlaps, self.pinned = kernel, overlaps, pinned
        self.program = Program(kernel.op)
        self.all: list[Segment] = []
        self.of: dict[Any, Segment] = {}
        # A load of what the same segment has stored, and that value.
        self.forwarded: dict[SSAValue, SSAValue] = {}
        self.kept: set[SSAValue] = set()
        self._cut(kernel.op.body)
        self._writers = [op for op in self.program.ops if self._may_write(op)]
        self._pending = [(segment, sink) for segment in self.all for sink in segment.sinks]
        items = [op.value for op in self.program.ops if type(op) is arrays.ItemOp]
        for value in (*items, *sorted(pinned, key=lambda v: self.program.position[v.owner])):
            self._keep(value)
        self._seen: set[tuple[Segment, SSAValue]] = set()
        while self._pending:
            self._follow(*self._pending.pop())

    def _cut(self, block: Block) -> None:
        segment: Segment | None = None
        for op in ops_in(block):
            if not is_tile_code(op):
                inside = all_ops(op) if op.regions else ()
                if any(
                    is_observable(o) or is_tile_code(o) or type(o) is TileLoopOp
                    for o in (op, *inside)
                ):
                    segment = None
                for region in op.regions:
                    self._cut(region.block)
                continue
            if type(op) is arrays.ItemOp:
                segment = None
                continue
            with self.kernel.writer.before(op):
                if segment is None or not self._joins(segment, op):
                    self.all.append(segment := Segment(bool(tile_loops_around(op))))
            self.of[op], segment.last = segment, op
            if not op.results or assignment(op):
                segment.sinks.append(op)
            is_pinned = not self.pinned.isdisjoint(op.results)
            if type(op) is arrays.PrintOp or (is_pinned and type(op.next_op) is not arrays.TopOp):
                segment = None

    def _joins(self, segment: Segment, op: Any) -> bool:
        sinks = segment.sinks
        # A product takes its operands from memory, and cuts its result in a way of its own.
        if sinks and not segment.in_loop and has_cube_core(self.kernel.op):
            return False
        if type(op) is values.LoadOp or assignment(op):
            variable = op.inputs[0] if type(op) is values.LoadOp else assignment(op)[0]
            earlier = next((s for s in sinks if assignment(s)[:1] == (variable,)), None)
            if earlier is not None and type(op) is values.LoadOp:
                self.forwarded[op.result] = assignment(earlier)[1]
            elif earlier is not None:
                sinks.remove(earlier)
        is_sink = not op.results or assignment(op)
        if sinks and is_sink and len(sinks) >= _MAX_STORES:
            return False
        if sinks and is_sink and not (segment.in_loop or self._are_alike(sinks[0], op)):
            return False
        if type(op) not in (arrays.TileLoadOp, arrays.TileStoreOp):
            return type(op) is not arrays.PrintOp or not sinks
        for store in [sink for sink in reversed(sinks) if type(sink) is arrays.TileStoreOp]:
            relation = self.overlaps.relation(store, op)
            is_added = [getattr(each, "accumulate", None) is not None for each in (store, op)]
            if relation is Relation.APART or all(is_added):
                continue
            if relation is Relation.SAME and not any(is_added) and not op.results:
                sinks.remove(store)
            elif relation is Relation.SAME and not any(is_added) and _can_forward(store, op):
                self.forwarded[op.result] = store.selected
                return True
            # At a GlobalAddress, `check-overlaps` sees that two stores are the same or apart.
            elif op.results or not (view_of(store).dense and view_of(op).dense):
                return False
        return True

    def _are_alike(self, first: Any, second: Any) -> bool:
        """Outside any loop, whether the cores can share both in the same way."""
        if _is_shared_work(first) != _is_shared_work(second):
            return False
        if type(first) is not arrays.TileStoreOp or type(second) is not arrays.TileStoreOp:
            return not _is_shared_work(first)
        return list(first.selection.shape) == list(second.selection.shape)

    def _keep(self, value: SSAValue) -> None:
        if value not in self.kept:
            self.kept.add(value)
            segment = self.of[value.owner]
            segment.kept.append(value)
            self._pending.append((segment, value))

    def operands(self, value: SSAValue) -> list[SSAValue]:
        op: Any = value.owner
        if value in self.forwarded:
            return [self.forwarded[value]]
        return [] if type(op) is values.LoadOp else [v for v in op.inputs if is_tile(v)]

    def _follow(self, segment: Segment, sink: Any) -> None:
        """Decides which of the values that a sink needs wait in UB, and which are made again."""
        is_value = isinstance(sink, SSAValue)
        pending = self.operands(sink) if is_value else [*assignment(sink)[1:]]
        pending = pending or ([] if is_value else [v for v in sink.inputs if is_tile(v)])
        is_spread = (
            not is_value
            and not segment.in_loop
            and _is_shared_work(sink)
            and has_slices(sink.inputs[0])
        )
        while pending:
            value = pending.pop()
            if (segment, value) in self._seen:
                continue
            self._seen.add((segment, value))
            if self.of[value.owner] is not segment:
                waits = value in self.kept or self._should_wait(value, segment)
            else:
                # All the cores work out one number together, before they share the rest.
                waits = is_spread and type(value.owner) is arrays.ReduceOp and not has_slices(value)
            if waits:
                self._keep(value)
            else:
                pending += self.operands(value)

    def _should_wait(self, value: SSAValue, segment: Segment) -> bool:
        made: list[Any] = [each.owner for each in closure([value], self._unkept_operands)]
        loads = [op for op in made if type(op) in (arrays.TileLoadOp, values.LoadOp)]
        loads = [
            op
            for op in loads
            if op.results[0] not in self.forwarded and op.results[0] not in self.kept
        ]
        if any(self._is_overwritten(load, segment) for load in loads):
            return True
        is_at_hand = all(type(op) in (values.LoadOp, arrays.PickOp) for op in made)
        is_free = not any(
            isinstance(op, arrays.TileLoadOp | values.LoadOp | arrays.AlongOp) for op in made
        )
        # A slice may be longer than UB.
        return not (has_slices(value) or is_at_hand or is_free)

    def _unkept_operands(self, value: SSAValue) -> list[SSAValue]:
        return [] if value in self.kept else self.operands(value)

    def _may_write(self, op: AscOp) -> bool:
        return type(op) is arrays.TileStoreOp or bool(assignment(op)) or is_observable(op)

    def _is_overwritten(self, load: Any, segment: Segment) -> bool:
        """Whether what it read may have changed by the time that a later segment reads it again."""
        program = self.program
        repeated = program.loops[segment.last][len(program.loops[load]) :]
        first, last = program.position[load], program.end[repeated[0] if repeated else segment.last]
        return any(
            first < program.position[op] <= last
            and (repeated or self.of.get(op) is not segment)
            and self._changes(op, load)
            for op in self._writers
        )

    def _changes(self, op: Any, load: Any) -> bool:
        if type(load) is values.LoadOp:
            return assignment(op)[:1] == (load.place,)
        if type(op) is arrays.TileStoreOp:
            with self.kernel.writer.before(op):
                return self.overlaps.relation(load, op) is not Relation.APART
        if assignment(op) or (not op.inputs and not isinstance(op, IntrinsicOp)):
            return False
        memory = view_of(load).memory
        # After a barrier, another core's stores show.
        return (
            is_local(memory) or memory in getattr(op, "changed", tuple)() or self._is_written(load)
        )

    def _is_written(self, load: Any) -> bool:
        """Anywhere in the kernel."""
        stores = [op for op in self._writers if type(op) is arrays.TileStoreOp]
        roots = self.overlaps.roots(load)
        is_stored = any(self.overlaps.may_meet(load, store) for store in stores)
        return is_stored or any(getattr(root, "index", -1) in self._written for root in roots)

    @cached_property
    def _written(self) -> set[int]:
        """The arguments that other calls than tile stores may write."""
        module: Any = self.kernel.op.parent_op()
        return written_arguments(module)


def _can_forward(store: Any, load: Any) -> bool:
    """A mask is not held as the bytes that memory has for it."""
    dtypes = {dtype_of(store.selected), dtype_of(load.selected)}
    return dims_of(store.selected) == dims_of(load.selected) and (
        len(dtypes) == 1 or "bool" not in dtypes
    )
