"""Writes one planned tile loop."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.polynomials import Polynomial
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import all_ops, erase, move_before, ops_in
from ascpy.dialects.asc.control import LoopOp
from ascpy.dialects.tile import groups
from ascpy.dialects.tile.loops import RequireOp, StartOp, StepOp, TileLoopOp
from ascpy.dialects.tile.types import axis_name
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import ceildiv
from ascpy.language.tensors import GlobalTensor
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.language.traced import call
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import ancestors
from ascpy.passes.tile.blocks import Blocks, Mode
from ascpy.passes.tile.graph import Access, Node
from ascpy.passes.tile.layouts import LANES, Slot, slot_of, walked_axes
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.plan import TOO_LONG, TOO_LONG_FIX, Plan
from ascpy.passes.tile.rows_as_text import print_rows
from ascpy.passes.tile.schedule import AT_END, AT_ROUND
from ascpy.passes.tile.steps import Span, Steps
from ascpy.passes.tile.sweeps import Compute, Item, Pass, Print, Sweep, Transfer, slots_in
from ascpy.passes.tile.writing import (
    branch,
    located,
    loop,
    maximum,
    minimum,
    named,
    round_up,
    ssa,
    within,
)

# A core's share of a GlobalAddress starts at a multiple of this, whatever the dtypes, so that two
# loops over the same `n` give each core the same elements.
_SHARE_MULTIPLE = 128
# Among so many steps, what a core loads once for all of them costs little.
_MANY_STEPS = 32


def _surely_reads(item: Item) -> bool:
    is_store = isinstance(item, Transfer) and item.node.kind is graph.WRITE and not item.pickers
    return is_store or isinstance(item, Compute)


class LoopWriter:
    """`settled` gains what stands for each `tile.start`, `size`, `buffer` and `stride`."""

    def __init__(
        self, plan: Plan, settled: dict[SSAValue, SSAValue], families: Iterator[int]
    ) -> None:
        self._plan, self._settled, self._families = plan, settled, families
        self._writer, self._numbers = plan.kernel.writer, plan.kernel.numbers
        self._memory: dict[Slot, SSAValue] = {}
        self._spans: dict[str, Span] = {}
        self._rounds: dict[str, Any] = {}
        # The group that is being written, its loops, and the family of each of its copies.
        self._group: Any = None
        self._loops: list[Any] = []
        self._kin: dict[Any, int] = {}

    def write(self) -> list[TileLoopOp]:
        """It gives the loops that are left empty."""
        plan, writer = self._plan, self._writer
        ops = all_ops(plan.loop)
        around = {
            group: [op for op in ancestors(group) if isinstance(op, LoopOp)] for group in plan.sinks
        }
        self._steps = {
            op: [use.operation for axis in op.body.args for use in axis.uses]
            for op in (plan.loop, *ops)
            if type(op) is TileLoopOp
        }
        self._single = self._single_registers()
        plan.lengths.commit()
        self._outer = steps = Steps(writer, plan.loop)
        self._blocks = Blocks(
            plan.axes, plan.slots, plan.wanted, self._length, self._fair, self._reuse()
        )
        self._strides = {slot: self._blocks.strides(slot.layout) for slot in plan.slots}
        is_inline = not plan.loop.axes and not steps.is_shared
        steps.share(self._blocks.of, self._resident(), self._share_unit(), plan.fastest)
        self._around_loop("before", steps)
        if is_inline:
            for op in ops_in(plan.loop.body):
                move_before(plan.loop, op)
        else:
            self._enter(plan.loop, steps)
        self._around_loop("after", steps)
        for op in ops:
            if type(op) is TileLoopOp:
                with writer.before(op):
                    (inner := Steps(writer, op, is_outermost=False)).share(
                        self._blocks.of, self._resident(), 1
                    )
                    self._enter(op, inner)
            elif type(op) is groups.BufferOp:
                with writer.before(op):
                    self._keep(op)
            elif type(op) is groups.GroupOp:
                with writer.before(op):
                    self._group, self._loops, self._kin = op, around[op], {}
                    self._write_group(op)
                erase(op)
        return list(self._steps)[::-1]

    def _resident(self) -> set[str]:
        return {name for name, axis in self._plan.axes.items() if axis.mode is Mode.RESIDENT}

    def _single_registers(self) -> set[str]:
        """The resident axes that are never empty, and fit one register."""
        plan = self._plan
        lanes = {axis for axis in self._resident() if axis in plan.inner_axes}
        extents = {axis: plan.extents[axis] for axis in sorted(lanes)}
        lengths = plan.lengths
        return {
            a
            for a, n in extents.items()
            if lengths.at_most(n, LANES) and lengths.is_at_least(n, ONE)
        }

    def _length(self, axis: str) -> Any:
        extent, lengths = self._plan.extents[axis], self._plan.lengths
        if not lengths.is_at_hand(extent):
            return lengths.bound(extent)
        return within(self._numbers.natural(extent), 0, lengths.bound(extent))

    def _reuse(self) -> dict[str, Any]:
        """A core with many steps shares a load among those, and long runs suit GM better."""
        plan, steps = self._plan, self._outer
        if plan.fastest is None:
            return {}
        size: Any = 1
        for axis in filter(self._is_at_hand, plan.extents):
            size = within(size * self._length(axis), 0, MAX_EXTENT)
        return {plan.fastest: _MANY_STEPS * plan.wanted * steps.cores // maximum(size, 1)}

    def _fair(self, axis: str, block: Any, chosen: Mapping[str, Any]) -> Any:
        """A block that gives every core a step, and leaves no sliver at the end of a row."""
        plan, steps = self._plan, self._outer
        is_last = len(chosen) + 1 == len(plan.axes)
        if axis not in steps.extents or (
            len(steps.extents) == 1 and (is_last or not steps.is_shared)
        ):
            return block
        extent, grain = (
            named(maximum(steps.extents[axis], 1), f"{axis}_extent"),
            plan.axes[axis].grain,
        )
        block = named(block, f"{axis}_most")
        others: Any = 1
        for other, own in steps.extents.items():
            if other != axis and other not in self._resident():
                size = steps.fixed.get(other) or chosen.get(other, plan.axes[other].least)
                others = within(others * ceildiv(own, size), 0, 2**40)
        wanted = ceildiv(steps.cores, named(maximum(others, 1), f"tiles_beside_{axis}"))
        parts = named(maximum(ceildiv(extent, block), wanted), f"{axis}_parts")
        return round_up(within(ceildiv(extent, within(parts, 1, 2**40)), 1, 2**20), grain)

    def _share_unit(self) -> int:
        plan = self._plan
        if plan.loop.row_length is not None:
            return 1
        is_inner = not plan.inner_axes.isdisjoint(plan.loop.axes)
        is_flat = all(len(slot.layout.order) < 2 for slot in plan.slots)
        return _SHARE_MULTIPLE if plan.is_dense or is_flat else LANES if is_inner else 1

    def _enter(self, op: TileLoopOp, steps: Steps) -> None:
        spans = steps.write()
        self._spans |= spans
        for step in self._steps[op]:
            assert isinstance(step, StepOp)
            span = spans[axis_name(step.axis)]
            self._settled[step.result] = ssa(span.start if type(step) is StartOp else span.size)

    def _around_loop(self, when: str, steps: Steps) -> None:
        parts = {group: getattr(each, when) for group, each in self._plan.schedules.items()}
        for item in (
            item for items in parts.values() for item in items if not isinstance(item, Pass)
        ):
            self._allocate(list(slots_in(item)))

        def write() -> None:
            for self._group, items in parts.items():
                if items and when == "before":
                    self._require_room(
                        [a for a in self._group.literal("axes") if self._is_at_hand(a)]
                    )
                self._items(items, is_marked=False)

        if any(parts.values()):
            used = [
                slot
                for each in self._plan.schedules.values()
                for item in each.inside
                for slot in slots_in(item)
            ]
            self._allocate(
                [
                    s
                    for items in parts.values()
                    for item in items
                    for s in slots_in(item)
                    if s in used
                ]
            )
            branch(steps.first < steps.end, write)

    def _is_at_hand(self, axis: str) -> bool:
        return self._plan.lengths.is_at_hand(self._plan.extents[axis])

    def _allocate(self, slots: Sequence[Slot]) -> None:
        for slot in slots:
            if slot not in self._memory:
                with located(slot.location):
                    tensor = LocalTensorAuto(
                        DataType(slot.dtype), self._plan.elements(slot, slot.capacity)
                    )
                self._memory[slot] = named(tensor, f"{slot.name.removesuffix('_local')}_local").ssa

    def _keep(self, op: groups.BufferOp) -> None:
        slot = self._plan.kept[op]
        self._require_room(slot.layout.order)
        self._allocate([slot])
        self._settled[op.result] = self._memory[slot]
        for user in (use.operation for use in op.result.uses):
            if type(user) is groups.StrideOp:
                self._settled[user.result] = ssa(self._strides[slot][user.axis.data])

    def _require_room(self, axes: Sequence[str]) -> None:
        plan = self._plan
        for axis in (axis for axis in axes if plan.axes[axis].mode is Mode.CLAMPED):
            extent, block = self._numbers.natural(plan.extents[axis]), self._blocks.of[axis]
            test, location = extent <= block, plan.location_of(axis)
            answer = plan.kernel.facts.decides(test)
            if answer is False:
                shown = (f"{plan.kernel.facts.value_of(n):,}" for n in (extent, block))
                raise CompileError(TOO_LONG.format(*shown), TOO_LONG_FIX, location)
            if answer is None:
                operands = [test.ssa, ssa(extent), ssa(block)]
                self._writer.add(
                    RequireOp, operands, location=location, problem=TOO_LONG, fix=TOO_LONG_FIX
                )

    def _write_group(self, op: groups.GroupOp) -> None:
        self._require_room(op.literal("axes"))
        for node in self._plan.nodes[op]:
            if node.is_transfer and node.access.dense:
                with located(node.location):
                    tensor = named(
                        GlobalTensor.of(node.access.memory), f"{node.access.tensor}_part"
                    )
                    call(
                        intrinsics.TILE_ACCESS.name,
                        tensor,
                        node.access.dense,
                        node.kind is graph.WRITE,
                    )
        self._items(self._plan.schedules[op].inside, is_marked=True)

    def _items(self, items: Sequence[Item], is_marked: bool) -> None:
        used = [list(slots_in(item)) for item in items]
        for at, item in enumerate(items):
            later = (
                {slot for own in used[at + 1 :] for slot in own} if isinstance(item, Pass) else None
            )
            self._allocate([slot for slot in used[at] if later is None or slot in later])
            match item:
                case Pass():
                    self._pass(item, is_marked)
                case Transfer():
                    with located(item.node.location):
                        rest = zip(items[at:], used[at:], strict=True)
                        is_used = any(item.slot in own and _surely_reads(i) for i, own in rest)
                        self._copy(
                            item, (*self._apart(item.node), int(is_used)) if is_marked else ()
                        )
                case Compute():
                    sweeps = [self._sweep(sweep) for sweep in item.sweeps]
                    self._writer.add(
                        groups.ComputeOp, blocks=[Block(sweeps)], location=sweeps[0].location
                    )
                case Print():
                    with located(item.value.location):
                        sizes = {axis: self._span(axis).size for axis in item.order}
                        print_rows(self._numbers, self._placed(item.value), sizes)

    def _span(self, axis: str) -> Span:
        return self._spans.get(axis) or Span(0, self._numbers.natural(self._plan.extents[axis]))

    def _pass(self, item: Pass, is_marked: bool) -> None:
        axis, outer = item.axis, dict(self._spans)
        first, extent = 0, self._numbers.natural(self._plan.extents[axis])
        if axis == self._plan.fastest:
            first, extent = self._outer.line
        block = 1 if item.is_round else self._blocks.of[axis]
        with loop("rank" if item.is_round else axis, first, extent, block) as start:
            if item.is_round:
                self._rounds[axis] = start
            else:
                size = within(minimum(block, extent - start), 1, 2**20)
                self._spans[axis] = Span(start, named(size, f"{axis}_size"))
            self._items(item.items, is_marked)
        self._spans = outer

    def _size(self, axis: str) -> Polynomial:
        span = self._spans.get(axis)
        return self._plan.extents[axis] if span is None else self._numbers.of(span.size)

    def _moved(self, access: Access) -> Access:
        """From the start of the block at hand."""
        offset = access.offset
        for axis, stride in access.strides.items():
            if axis in self._spans and axis not in access.head:
                offset += stride * self._numbers.of(self._spans[axis].start)
        return access.changed(offset=offset, head=())

    def _placed(self, node: Node) -> Node:
        slot, of = slot_of(node), self._numbers.of
        if slot is None and node.given_access is not None:
            is_own = type(getattr(node.access.memory, "owner", None)) is groups.BufferOp
            return node.changed(given_access=self._moved(node.access).changed(is_own=is_own))
        if slot is None:
            return node
        offset, strides = node.access.offset, {}
        for axis in slot.layout.order:
            stride, last = of(self._strides[slot][axis]), self._size(axis) - 1
            if axis in slot.backwards:
                offset, stride = offset + stride * last, -stride
            if axis in node.access.strides:
                strides[axis] = stride
            else:
                offset += (
                    stride * {AT_END: last, AT_ROUND: of(self._rounds.get(axis, 0))}[node.detail]
                )
        access = Access(
            self._memory[slot],
            offset,
            strides,
            tensor=slot.name,
            backwards=slot.backwards,
            is_own=True,
        )
        return node.changed(given_access=access, detail=None)

    def _sweep(self, sweep: Sweep) -> groups.SweepOp:
        over = sweep.ordered[1] if sweep.ordered else ()
        axes = [axis for axis in self._plan.arrangers[self._group].order if axis in sweep.domain]
        axes.sort(key=lambda axis: (axis in over, axis == sweep.lane))
        return graph.region_of(
            groups.SweepOp,
            {axis: self._size(axis) for axis in axes},
            graph.rewritten(sweep.sinks, self._placed),
            self._numbers,
            lane=sweep.lane,
            is_single=sweep.lane in self._single or None,
            joined=sweep.joined or None,
        )

    def _copy(self, item: Transfer, apart: tuple[int, ...]) -> None:
        (node, part, slot, pickers), of = item, self._numbers.of
        remote, order = self._moved(part.access), slot.layout.order
        sizes = {axis: self._size(axis) for axis in order}
        offset, strides = remote.offset, {axis: remote.strides.get(axis, ZERO) for axis in order}
        local = {axis: of(self._strides[slot][axis]) for axis in order}
        walked = walked_axes(node)
        for axis in (axis for axis in slot.backwards if axis not in walked):
            offset, strides[axis] = offset + strides[axis] * (sizes[axis] - 1), -strides[axis]
        if order and order[-1] not in walked and (spread := slot.layout.spread) > 1:
            length = sizes[order[-1]] * spread - (spread - part.span)
            length = length if spread == part.span else of(maximum(self._numbers.scalar(length), 0))
            sizes[order[-1]], strides[order[-1]], local[order[-1]] = length, ONE, ONE
        remote = remote.changed(offset=offset, strides=strides, backwards=(), apart=apart)
        in_ub = Access(self._memory[slot], ZERO, local, tensor=slot.name)
        placed = tuple(map(self._placed, pickers))
        if node.kind is graph.READ:
            sink = graph.write(in_ub, node.changed(inputs=placed, given_access=remote))
        else:
            sink = node.changed(
                inputs=(graph.read(in_ub, node.location), *placed), given_access=remote
            )
        self._writer.insert(graph.region_of(groups.CopyOp, sizes, [sink], self._numbers))

    def _apart(self, node: Node) -> tuple[int, ...]:
        """Its family, the loops whose iterations may meet in GM, and if the model checks it."""
        access, depth = node.access, len(self._loops)
        for each in reversed(self._loops):
            if type(each) is not TileLoopOp or not self._goes_with_steps(node, each):
                break
            depth -= 1
        # `multiply-tiles` has already made a plain loop of its tiles.
        depth -= sum(access.apart)
        # At a GlobalAddress, two stores of one step may be to the same elements.
        key = access.key if access.dense else None
        if key not in self._kin:
            self._kin[key] = next(self._families)
        is_checked = self._outer.is_shared and not access.dense
        return (
            self._kin[key],
            depth,
            int(is_checked and self._goes_with_steps(node, self._plan.loop)),
        )

    def _goes_with_steps(self, node: Node, op: TileLoopOp) -> bool:
        """Only where the compiler cuts the tiles or shares them out can no step rely on another."""
        numbers = [n.access.offset for n in graph.ancestry([*node.pickers]) if n.given_access]
        given = {
            v.owner for n in (node.access.offset, *numbers) for v in self._numbers.values_in(n)
        }
        started = {axis_name(step.axis) for step in given if type(step) is StartOp}
        is_shared = op is self._plan.loop and self._outer.is_shared
        own = {*node.access.strides, *walked_axes(node)}
        return own.union(started if is_shared else ()).issuperset(op.axes)
