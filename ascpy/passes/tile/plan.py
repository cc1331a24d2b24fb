"""Decides, for an outermost tile loop, which axes stay whole in UB and how large each slot is."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from ascpy.analysis.polynomials import Polynomial
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics import TILE_MULTIPLE
from ascpy.dialects.tile.groups import BufferOp, GroupOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.language.scalar import convert
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, ancestors
from ascpy.passes.tile.blocks import Axis, Blocks, Mode
from ascpy.passes.tile.budget import Budget, bytes_needed, live_sets
from ascpy.passes.tile.graph import Access, ancestry
from ascpy.passes.tile.hoisting import Invariants
from ascpy.passes.tile.lanes import choose_lane
from ascpy.passes.tile.layouts import LANES, Arranger, Layout, Slot
from ascpy.passes.tile.lengths import Lengths
from ascpy.passes.tile.schedule import Schedule, Uncuttable
from ascpy.passes.tile.short_rows import ShortRows
from ascpy.passes.tile.sweeps import Compute, flattened, slots_in

# A step that copies this much hides the latency of GM. A longer one only delays the first result.
_STEP_BYTES = 48 * 1024
# A gather of narrow elements has 16-bit indices, and a copy has at most 4,095 rows of a block.
MAX_ELEMENTS, _MAX_COPY_BYTES = 61_440, 4095 * target.BLOCK_BYTES
_SMALL_SLOT = 1024
# A tile that rows share is loaded for this many of them at least.
_REUSE = 8

TOO_LONG = "this needs all of a dimension of {} elements in UB at once, and there is room for {}"
TOO_LONG_FIX = (
    "work on it in parts with asc.tiles; a tile must fit UB only if it is kept across a branch, a "
    "loop or a call, is printed, is regrouped after it is computed, or is shifted in place"
)


class Plan:
    def __init__(
        self,
        kernel: Kernel,
        loop: TileLoopOp,
        lengths: Lengths,
        budget: Budget,
        is_written: Callable[[Access], bool],
    ) -> None:
        self.kernel, self.loop, self.lengths, self._budget = kernel, loop, lengths, budget
        ops, of = all_ops(loop), kernel.numbers.of
        self.sinks = {op: graph.sinks_of(op, kernel.numbers) for op in ops if type(op) is GroupOp}
        self.nodes = {group: ancestry(sinks) for group, sinks in self.sinks.items()}
        self._buffers = [op for op in ops if type(op) is BufferOp]
        self.extents: dict[str, Polynomial] = {}
        # For each axis of a loop whose tiles are not fixed, the most that they may be.
        self.stepped: dict[str, int | None] = {}
        for each in (loop, *[op for op in ops if type(op) is TileLoopOp]):
            for axis, extent, size in zip(
                each.axes, each.extents, each.literal("sizes"), strict=True
            ):
                if not size:
                    self.extents[axis] = of(extent)
                    limits = filter(None, (each.literal("most"), budget.longest_tile))
                    self.stepped[axis] = min(limits, default=None)
        for op in (*self.sinks, *self._buffers):
            self.extents |= dict(zip(op.literal("axes"), map(of, op.inputs), strict=True))
        self._all = [node for nodes in self.nodes.values() for node in nodes]
        self.is_dense = any(node.is_transfer and node.access.dense for node in self._all)
        self._whole = self._whole_axes()
        self._invariants, self._is_written = Invariants(kernel, loop, self.nodes), is_written
        self._cut: set[str] = set()
        self._clamped: set[str] = set()
        self._may_pack = True
        # The axis along which a core's consecutive steps share what they load.
        self.fastest: str | None = None
        self._is_elementwise = not (self.is_dense or self._buffers) and all(
            node.is_transfer and not node.pickers if node.given_access else not node.over
            for node in self._all
        )
        self._short = ShortRows(
            self._all, self.extents, lengths, self.is_dense, self._is_elementwise
        )
        while not self._attempt():
            lengths.forget()

    def _whole_axes(self) -> dict[str, Any]:
        """The slices that cannot be streamed, each with the line that is the reason."""
        found = {a: op.location for op in self._buffers for a in op.literal("axes")}
        for group, nodes in self.nodes.items():
            found |= dict.fromkeys(group.literal("whole", ()), group.location)
            for node in nodes:
                own = (
                    node.axes
                    if node.kind is graph.PRINT
                    else node.over[1:] * (node.kind is graph.BEST)
                )
                found |= dict.fromkeys(own, node.location)
        return {axis: location for axis, location in found.items() if axis not in self.stepped}

    def _is_short(self, axis: str, inner: Sequence[str] = ()) -> bool:
        """Whether it is packed, with the `inner` axes. A yes makes it resident."""
        extent, lengths = self.extents[axis], self.lengths
        is_plain = axis not in self.stepped or not (self.is_dense or self.loop.row_length)
        if not (self._may_pack and is_plain and lengths.is_at_hand(extent)) or axis in self._cut:
            return False
        return self._short.admit(axis, inner)

    def _attempt(self) -> bool:
        self._short.axes.clear()
        try:
            self._schedule()
        except Uncuttable as error:
            self._cut.remove(error.axis)
            self._whole[error.axis] = self.loop.location
            return False
        self._make_axes()
        if self.fastest is None and (fastest := self._fastest()) is not None:
            self._cut.add(fastest)
            self.fastest = fastest
            return False
        self._choose_lanes()
        doubled, lean, single = map(self._largest, (2, 1.5, 1))
        if self._clamped:
            return self._fits(single, forks=False)
        tiers = [min(self.wanted, doubled), doubled, *[lean] * (not self._cut)]
        fitting = (elements for elements in tiers if self._could_fit(elements))
        elements = next(fitting, None)
        # Where only a run can tell, the kernel does better with all its second buffers.
        is_known = all(self.lengths.example(self.extents[a]) is not None for a in self._resident())
        return self._fits(elements or (tiers[-1] if is_known else doubled), forks=True)

    def _schedule(self) -> None:
        self.arrangers, self.schedules = {}, {}
        for group, sinks in self.sinks.items():
            arranger = self.arrangers[group] = Arranger(
                self.nodes[group], self.extents, self.lengths, self._is_short, self._is_written
            )
            fixed, totals = self._invariants.fixed, self._invariants.totals
            constant = lambda value, dtype: convert(value, dtype).ssa  # noqa: E731
            self.schedules[group] = Schedule(sinks, arranger, self._cut, fixed, totals, constant)
        self.kept: dict[BufferOp, Slot] = {}
        for op in self._buffers:
            axes, dtype = op.literal("axes"), dtype_of(op.result)
            packed = int(len(axes) > 1 and self._is_short(axes[-1]))
            layout = Layout(axes, target.BLOCK_BYTES // byte_size(dtype, 1), packed=packed)
            self.kept[op] = Slot(op.label or "kept", dtype, layout, op.location)
        schedules = self.schedules.values()
        items = [item for each in schedules for item in (*each.before, *each.inside, *each.after)]
        self.slots = [
            *dict.fromkeys(s for item in items for s in slots_in(item)),
            *self.kept.values(),
        ]
        around = [item for each in schedules for item in (*each.before, *each.after)]
        self._hoisted = {slot for item in around for slot in slots_in(item)}
        self._live = [
            live
            for group, schedule in self.schedules.items()
            for live in live_sets(schedule.inside, {*self._hoisted, *self._kept_at(group)})
        ]

    def _kept_at(self, group: GroupOp) -> list[Slot]:
        def is_live(op: BufferOp) -> bool:
            own = next(
                (each for each in (*ancestors(group), group) if each.parent is op.parent), None
            )
            users = [
                u for use in op.result.uses for u in (*ancestors(use.operation), use.operation)
            ]
            ends = (user for user in users if user.parent is op.parent)
            is_begun = own is not None and op.is_before_in_block(own)
            return is_begun and any(not end.is_before_in_block(own) for end in ends)  # type: ignore[arg-type]

        return [slot for op, slot in self.kept.items() if is_live(op)]

    def _resident(self) -> list[str]:
        return [name for name, axis in self.axes.items() if axis.mode is Mode.RESIDENT]

    def _make_axes(self) -> None:
        """From the innermost out, which is the order in which they take room."""
        layouts = sorted((slot.layout for slot in self.slots), key=lambda each: -len(each.order))
        order = [axis for layout in layouts for axis in reversed(layout.order)]
        self.axes: dict[str, Axis] = {}
        for name in dict.fromkeys([*order, *reversed(self.extents)]):
            is_cut = name in self._cut or (name in self.stepped and name not in self._short.axes)
            mode = Mode.CUT if is_cut else Mode.CLAMPED if name in self._clamped else Mode.RESIDENT
            self.axes[name] = Axis(self.extents[name], mode, most=self.stepped.get(name))
        sets = [set(layout.order) for layout in layouts]
        main = [s for s in self.slots if not any(set(s.layout.order) < other for other in sets)]
        moved = {
            s.name: s.element_bytes
            for s in main
            if s.is_copied and len(s.layout.order) == len(sets[0])
        }
        self.wanted = min(_STEP_BYTES // (sum(moved.values()) or 12), MAX_ELEMENTS)
        self.wanted = max(self.wanted // TILE_MULTIPLE, 1) * TILE_MULTIPLE
        self.inner_axes = set()
        for slot in main if not self._clamped else ():
            layout = slot.layout
            is_outer = layout.packed and any(
                not other.layout.packed
                and layout.order[-1 - layout.packed] in other.layout.order[:-1]
                for other in main
            )
            if (
                layout.order
                and layout.spread * slot.element_bytes != target.BLOCK_BYTES
                and not is_outer
            ):
                self.inner_axes.add(name := layout.order[-1 - layout.packed])
                run = max(LANES, target.VECTOR_BYTES // slot.element_bytes)
                run = run if not layout.packed else 1 if self._is_elementwise else LANES
                self._reserve(name, run, run)
        # The axes along which steps would load a tile again.
        self._repeating: list[str] = []
        for slot in (slot for slot in self.slots if slot.is_copied and slot not in main):
            own = set(slot.layout.order)
            if any(self.axes[name].mode is Mode.CUT for name in own & self.inner_axes):
                self._repeating += [name for name in layouts[0].order if name not in own]
        for name in self._repeating:
            self._reserve(name, _REUSE, 1)
        is_flat = len(self.loop.axes) == 1 and self.loop.row_length is None
        if is_flat and not self._clamped and (self.is_dense or not self.slots):
            self._reserve(self.loop.axes[0], TILE_MULTIPLE, TILE_MULTIPLE)

    def _reserve(self, name: str, least: int, grain: int) -> None:
        axis = self.axes.get(name)
        if axis is None or axis.mode is not Mode.CUT or least <= axis.least:
            return
        axis.least, axis.grain = least, grain
        axis.is_for_reuse = grain == 1 and self.lengths.is_at_hand(axis.extent)

    def _fastest(self) -> str | None:
        """Only in a loop that is one group, and whose steps nothing counts."""
        loop = self.loop
        is_alone = [*loop.body.ops] == [*self.sinks] and len(self.sinks) == 1
        is_free = all(axis.first_use is None for axis in loop.body.args) and loop.most is None
        if not (self._is_elementwise and is_alone and is_free and loop.split.data):
            return None
        cut = [a for a in loop.axes if a in self.stepped and self.axes[a].mode is Mode.CUT]
        reads = [node for node in self._all if node.kind is graph.READ]
        for axis in (axis for axis in self._repeating if axis in cut and len(cut) > 1):
            is_stable = not any(self._is_written(n.access) for n in reads if axis not in n.axes)
            if is_stable and all(
                axis in sink.axes for (*own,) in self.sinks.values() for sink in own
            ):
                return axis
        return None

    def _choose_lanes(self) -> None:
        """Tries the plan on typical lengths, which also shows the slots that can be small."""

        def typical(name: str) -> int:
            found = self.lengths.estimate(self.extents[name])
            is_free = self.axes[name].mode is Mode.CUT
            if self._short.are_joined(name):
                return 2
            return 2**20 if is_free else max(found, 1) if found <= MAX_ELEMENTS else 1024

        for slot in self.slots:
            slot.capacity = self.wanted
        self.typical = blocks = Blocks(self.axes, self.slots, self.wanted, typical)
        self._large = set()
        for slot in self.slots:
            is_open = any(
                self.axes[axis].mode is not Mode.CUT
                and self.lengths.estimate(self.extents[axis]) > _SMALL_SLOT
                for axis in slot.layout.order
            )
            is_shared = (
                slot.is_copied and self._repeating and self.inner_axes & {*slot.layout.order}
            )
            if is_open or is_shared or blocks.footprint(slot.layout) > _SMALL_SLOT:
                self._large.add(slot)
        for group, schedule in self.schedules.items():
            for item in flattened((*schedule.before, *schedule.inside)):
                for sweep in item.sweeps if isinstance(item, Compute) else ():
                    choose_lane(sweep, self.arrangers[group].order, blocks.of, self.lengths.example)

    def _capacity(self, slot: Slot, elements: int) -> int:
        most = min(elements, _MAX_COPY_BYTES // slot.element_bytes if slot.is_copied else elements)
        return most if slot in self._large else min(most, _SMALL_SLOT)

    def elements(self, slot: Slot, capacity: int) -> int:
        """What is allocated. The second register of 64-bit elements may start past their end."""
        axes = [(name, self.axes[name]) for name in slot.layout.order]
        bounds = [
            slot.layout.room(n, min(a.most or 2**20, self.lengths.bound(a.extent))) for n, a in axes
        ]
        return max(min(capacity, prod(bounds)), 1) + LANES * (slot.element_bytes == 8)

    def _largest(self, buffers: float) -> int:
        """The most elements in a large slot."""
        copied = [slot for slot in self.slots if slot.is_copied and slot not in self._hoisted]
        sizes = range(LANES, MAX_ELEMENTS + 1, LANES)

        def largest(buffers: float) -> int:
            def overflows(elements: int) -> bool:
                taken = {
                    s: self.elements(s, self._capacity(s, elements)) * s.element_bytes
                    for s in self.slots
                }
                needed = bytes_needed(
                    self._live, copied, lambda s: taken[s] + target.BLOCK_BYTES, buffers
                )
                return needed > self._budget.bytes

            return sizes[max(bisect_left(sizes, True, key=overflows) - 1, 0)]

        found = largest(buffers)
        found = found if found >= _SMALL_SLOT and buffers > 1 else max(found, largest(0))
        return found - found % TILE_MULTIPLE or found

    def _limits(self, elements: int, relies: bool) -> dict[str, tuple[int, Layout]]:
        """The most that resident axes may be. Of those in one slot, the longest takes the rest."""
        found: dict[str, tuple[int, Layout]] = {}
        estimates = {name: self.lengths.estimate(n) for name, n in self.extents.items()}
        for layout, room in dict.fromkeys(
            (s.layout, self._capacity(s, elements)) for s in self.slots
        ):
            resident = [a for a in layout.order if self.axes[a].mode is Mode.RESIDENT]
            if self._short.fit(layout, resident, self.axes, room):
                continue
            longest = max(resident, key=estimates.__getitem__, default=None)
            for axis in layout.order:
                positions = self.axes[axis].least
                if axis in resident and axis != longest:
                    ceiling = 1 << max(estimates[axis] - 1, 0).bit_length()
                    positions = max(min(ceiling, self.lengths.bound(self.extents[axis])), 1)
                    if relies:
                        self.lengths.at_most(self.extents[axis], positions)
                room //= 1 if axis == longest else layout.room(axis, positions)
            if longest is not None:
                limit = layout.most(longest, room)
                found[longest] = min(found.get(longest, (limit, layout)), (limit, layout))
        return found

    def _make_room(self, elements: int) -> None:
        """Gives up on long runs where the slots are too small for them."""
        for slot in self.slots:
            layout, capacity = slot.layout, self._capacity(slot, elements)
            axes = [self.axes[name] for name in layout.order]
            while prod(layout.room(n, self.axes[n].least) for n in layout.order) > capacity:
                axis = max(axes, key=lambda each: each.least)
                if axis.least == 1:
                    break
                axis.least //= 2
                axis.grain = min(axis.grain, axis.least)

    def _could_fit(self, elements: int) -> bool:
        limits = self._limits(elements, relies=False).items()
        return all(self.lengths.could_be_at_most(self.extents[a], most) for a, (most, _) in limits)

    def _fits(self, elements: int, forks: bool) -> bool:
        self._make_room(elements)
        for axis, (limit, layout) in self._limits(elements, relies=True).items():
            others = [a for a in layout.order if a != axis and self.axes[a].mode is Mode.RESIDENT]
            is_alone = forks and axis not in self._whole and limit >= LANES
            if not self.lengths.at_most(self.extents[axis], limit, forks=is_alone):
                self._give_way([a for a in layout.order if a in (axis, *others)], axis, limit)
                return False
        for slot in self.slots:
            slot.capacity = self._capacity(slot, elements)
        return True

    def _give_way(self, resident: list[str], longest: str, limit: int) -> None:
        free = [
            axis for axis in resident if axis not in self._whole and axis not in self._short.axes
        ]
        free = [axis for axis in free if self.lengths.bound(self.extents[axis]) > 1]
        reduced = {axis for node in self._all for axis in node.over}
        if free:
            self._cut.add(min(free, key=reduced.__contains__))
        elif longest in self._whole and longest not in self._short.axes:
            self._clamped.add(longest)
        elif self._may_pack:
            self._may_pack = False
        else:
            problem = "the tiles of this loop do not fit in what is left of UB"
            raise CompileError(problem, "use fewer or smaller LocalTensors", self.loop.location)

    def location_of(self, axis: str) -> Any:
        """Of what keeps it whole."""
        return self._whole[axis]
