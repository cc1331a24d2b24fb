"""Writes the stages of one group: the cube core's products, and the vector cores' work between."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.target import FRACTAL_ROWS
from ascpy.dialects.tile.loops import RequireOp
from ascpy.language.scalar import ceildiv, convert
from ascpy.language.scalar_unit import get_sub_block_idx
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.cube.cuts import SIDE, Cuts
from ascpy.passes.tile.cube.operands import Columns, Held, Operand, Site, fractals
from ascpy.passes.tile.cube.rings import TO_L1, TO_UB, Ring, Staging
from ascpy.passes.tile.cube.stage_room import Room, Rooms, name_of
from ascpy.passes.tile.cube.stages import Route, Side, Stages, Step
from ascpy.passes.tile.cube.sums import Depth, Sums
from ascpy.passes.tile.cube.tiling import TILE, half_of, is_single, parts
from ascpy.passes.tile.cube.usual_case import UsualCase
from ascpy.passes.tile.cube.vector_side import narrowed, write_group
from ascpy.passes.tile.graph import Access, Node, ancestry
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.numbers import ONE
from ascpy.passes.tile.plan import TOO_LONG
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import branch, located, loop, named, round_up, ssa, when, within

TOO_LONG_FIX = (
    "go through it with a nested asc.tiles loop, or store the product in a tensor and do the rest "
    "in a loop of its own"
)
# The products that one load from GM serves.
_STEPS = 4
_Sides = Sequence[tuple[Step, Side]]


class StageWriter:
    """`halved` says which memories hold only a vector core's own half of a tile.

    `apart` is as in `LoopPlan.loops_apart`.
    """

    def __init__(
        self,
        kernel: Kernel,
        staging: Staging,
        cuts: Cuts,
        stages: Stages,
        halved: Collection[Any],
        apart: Mapping[Node, int],
    ) -> None:
        self._kernel, self._staging, self._cuts, self.stages = kernel, staging, cuts, stages
        self._rooms, self._halved = Rooms(stages, cuts), set(halved)
        self._apart = apart
        rooms, self._tensors = self._rooms, dict[int, Any]()
        made = [room for (_, side), room in rooms.matrices.items() if side.stored is None]
        tiles = (*rooms.results.values(), *rooms.waiting.values())
        for room in (*tiles, *rooms.columns.values(), *made):
            tensor = staging.tensor(
                room.name, room.dtype, room.elements * room.slots, room.position
            )
            self._tensors[id(room)] = tensor
            if cuts.halved in (room.strides or ()):
                self._halved.add(tensor.ssa)
        self._held: dict[tuple[Step, Side], Held] = {}

    def enter(self, group: Any, spans: Mapping[str, Span], turn: Any = 0) -> None:
        """Takes the group, or a copy of it, for the step with those spans and that number."""
        numbers = self._kernel.numbers
        nodes = ancestry(graph.sinks_of(group, numbers))
        self._same = dict(zip(self.stages.nodes, nodes, strict=True))
        for sink, loops in self._apart.items():
            own = self._same[sink]
            self._same[sink] = own.changed(given_access=own.access.changed(apart=(loops,)))
        self._extents = {axis: numbers.of(extent) for axis, extent in group.extents.items()}
        self._whole, self._turn, self._spans = group.literal("whole", ()), turn, dict(spans)

    def _size(self, axis: str | None) -> Any:
        if axis is None or axis in self._spans:
            return self._spans.get(axis or "", Span(0, 1)).size
        cuts = self._cuts
        found = cuts.exact.get(axis) or self._kernel.numbers.natural(self._extents[axis])
        return within(found, 0, cuts.most(axis)) if axis in cuts.bounded else found

    def check_lengths(self, location: Any) -> None:
        """Of the slices that nothing bounds before the kernel runs."""
        for axis in sorted(self._cuts.unchecked.intersection(self._extents)):
            extent, most = self._kernel.numbers.natural(self._extents[axis]), self._cuts.most(axis)
            operands = [ssa(extent <= most, "bool"), ssa(extent), ssa(most)]
            self._kernel.writer.add(
                RequireOp, operands, location=location, problem=TOO_LONG, fix=TOO_LONG_FIX
            )

    def _all_spans(self, axes: Collection[str]) -> dict[str, Span]:
        slices = [a for a in self._extents if a in axes and a in self._cuts.bounded]
        return {axis: Span(0, self._size(axis)) for axis in slices} | self._spans

    def _own_spans(self, spans: dict[str, Span]) -> dict[str, Span]:
        """On one vector core."""
        axis = self._cuts.halved
        return spans | {axis: half_of(spans[axis], axis)} if axis and axis in spans else spans

    def _slot(self, room: Room, slot: Any) -> Access:
        tensor, of = self._tensors[id(room)], self._kernel.numbers.of
        strides = {axis: Polynomial.of(stride) for axis, stride in room.strides.items()}
        offset = of(self._kernel.numbers.whole(slot)) * room.elements
        return Access(
            tensor.ssa, offset, strides, tensor=room.name.removesuffix("_local"), head=(*strides,)
        )

    def _waiting(self, node: Node) -> Access:
        room = self._rooms.waiting[node]
        return self._slot(room, self._turn % room.slots if room.slots > 1 else 0)

    def _local(
        self, roots: Sequence[Node], stage: int, results: Mapping[Node, Access], spans: Any
    ) -> list[Node]:
        """With reads in place of what earlier stages made, and tiles in UB from their own start."""
        of, numbers = self.stages.of, self._kernel.numbers
        held = {node: self._waiting(node) for node in self.stages.waiting if of[node] < stage}
        reads = {
            self._same[node]: graph.read(access, node.location, node.name)
            for node, access in (held | dict(results)).items()
        }

        def rebased(node: Node) -> Node:
            if (access := node.given_access) is None:
                return node
            axes = {*access.head, *[self._cuts.halved] * (access.memory in self._halved)}
            offset = access.offset
            for axis in (axis for axis in access.strides if axis in axes and axis in spans):
                offset -= access.strides[axis] * numbers.of(numbers.whole(spans[axis].start))
            return node.changed(given_access=access.changed(offset=offset, head=()))

        return graph.rewritten(roots, rebased, {n: rebased(read) for n, read in reads.items()})

    def _ring(self, stage: int, route: Any, rooms: Sequence[Room]) -> Ring:
        tensors, name = (
            [self._tensors[id(room)] for room in rooms],
            rooms[0].name.rpartition("_")[0],
        )
        # Stages that run in order take turns with one ring each way.
        key = (stage, rooms[0].slots) if self.stages.is_skewed or stage < 0 else route
        return self._staging.ring(key, name, route, tensors, rooms[0].slots)

    def _results_ring(self, stage: int) -> Ring:
        return self._ring(
            stage, TO_UB, [self._rooms.results[s.node] for s in self.stages.at(stage)]
        )

    def _operands_ring(self, stage: int, sides: _Sides) -> Ring:
        return self._ring(stage, TO_L1, [self._rooms.matrices[each] for each in sides])

    def _matrix(self, step: Step, side: Side, slot: Any) -> Held:
        room = self._rooms.matrices[step, side]
        tensor = self._tensors[id(room)]
        tensor = named(tensor[slot * room.elements], room.name) if room.slots > 1 else tensor
        return Held(tensor, ceildiv(self._cuts.most(side.axis), FRACTAL_ROWS))

    @contextmanager
    def fixed_operands(self) -> Iterator[None]:
        """Keeps in L1, through a loop, the operands that each of its steps takes."""
        sides = self.stages.sides(Route.ONCE)
        made = [(step, side) for step, side in sides if side.stored is None]
        for step, side in (each for each in sides if each not in made):
            lines, depth = Span(0, self._size(side.axis)), Span(0, self._size(step.k))
            operand = self._operand(step, side, self._same[side.node], None)
            with located(side.node.location):
                held = operand.placed(
                    named(fractals(lines.size), f"{operand.name}_pitch"),
                    depth,
                    self._rooms.matrices[step, side].elements,
                )
                site = Site(self._kernel, self._staging, self._extents, self._spans)
                fill = partial(operand.load, site, held, {}, lines, depth)
                branch((lines.size > 0) & (depth.size > 0), fill)
            self._held[step, side] = held
        with ExitStack() as stack:
            if made:
                self._compute(-2, [], made)
                stack.enter_context(self._operands_ring(-2, made).reading())
                self._held |= {each: self._matrix(*each, 0) for each in made}
            yield

    def write(self, stage: int) -> None:
        if stage % 2:
            self._multiply(stage)
            return
        stages = self.stages
        sinks = [self._same[sink] for sink in stages.sinks if stages.of[sink] == stage]
        for node in (node for node in stages.waiting if stages.of[node] == stage):
            sinks.append(graph.write(self._waiting(node), self._same[node]))
        self._compute(stage, sinks, stages.sides(Route.AHEAD, stage + 1))

    def _compute(self, stage: int, sinks: list[Node], sides: _Sides) -> None:
        steps, cuts = self.stages.at(stage - 1), self._cuts
        if not (sinks or sides):
            return
        values = [self._same[side.node] for _, side in sides]
        whole = self._all_spans(graph.axes_in(ancestry([*sinks, *values])))
        spans = self._own_spans(whole)
        lanes = [step.sides[1].axis for step in steps] + [step.k for step, _ in sides]
        full = {
            axis: cuts.most(axis)
            for axis in lanes
            if axis and not isinstance(spans[axis].size, int) and axis != cuts.halved
            if cuts.most(axis) % LANES == 0 and cuts.is_usually_full(axis)
        }
        with ExitStack() as stack:
            slot = stack.enter_context(self._results_ring(stage - 1).reading()) if steps else 0
            results = {s.node: self._slot(self._rooms.results[s.node], slot) for s in steps}
            found = self._local([*sinks, *values], stage, results, spans)
            found = narrowed(self._kernel, found, spans, {})
            for at, (step, side) in enumerate(sides, len(sinks)):
                line, k = (
                    a if a and not is_single(spans[a]) else None for a in (side.axis, step.k)
                )
                found[at] = self._columns(step, side).write(found[at], line, k, name_of(side.node))
            UsualCase(self._kernel, spans, full).write(
                found,
                lambda own, sizes: write_group(
                    self._kernel, own, self._extents, sizes, self._whole
                ),
            )
        if sides:
            with self._operands_ring(stage, sides).filling() as slot:
                for step, side in sides:
                    self._copy(step, side, slot, whole, spans)

    def _columns(self, step: Step, side: Side) -> Columns:
        return Columns(
            self._tensors[id(self._rooms.columns[step, side])], self._cuts.own(side.axis)
        )

    def _copy(self, step: Step, side: Side, slot: Any, whole: Any, spans: Any) -> None:
        """What both vector cores have, the first copies."""
        lines, depth = Span(0, self._size(side.axis)), self._size(step.k)
        has_any = (lines.size > 0) & (depth > 0)
        if self._staging.is_paired and side.axis == self._cuts.halved:
            lines = half_of(lines, str(side.axis))
            has_any = (lines.size > 0) & (depth > 0)
        elif self._staging.is_paired:
            has_any = (get_sub_block_idx() == 0) & has_any
        copy = self._columns(step, side).copy
        with located(side.node.location):
            branch(has_any, lambda: copy(self._matrix(step, side, slot), lines, depth))

    def _operand(self, step: Step, side: Side, node: Node, held: Held | None) -> Operand:
        stored = side.stored
        if stored is not None:
            outer = step.k if stored.is_by_columns else side.axis
            stored = stored._replace(pitch=node.access.strides[outer] if outer else ONE)
        name = "left" if side is step.sides[0] else "right"
        return Operand(name, node, side.axis, step.k, stored, held)

    def _multiply(self, stage: int) -> None:
        sides = self.stages.sides(Route.AHEAD, stage)
        with ExitStack() as stack:
            held = dict(self._held)
            if sides:
                slot = stack.enter_context(self._operands_ring(stage - 1, sides).reading())
                held |= {each: self._matrix(*each, slot) for each in sides}
            slot = stack.enter_context(self._results_ring(stage).filling())
            for step in self.stages.at(stage):
                with located(step.node.location):
                    self._product(stage, step, held, slot)

    def _product(self, stage: int, step: Step, held: Mapping[Any, Held], slot: Any) -> None:
        cuts, room = self._cuts, self._rooms.results[step.node]
        nodes = [self._same[side.node] for side in step.sides]
        spans = self._all_spans(graph.axes_in(ancestry(nodes)))
        for at, side in enumerate(step.sides):
            if side.route is Route.IN_PARTS and side.stored is None:
                (nodes[at],) = self._local([nodes[at]], stage, {}, self._own_spans(spans))
        left, right = (
            self._operand(step, side, node, held.get((step, side)))
            for side, node in zip(step.sides, nodes, strict=True)
        )
        height = min(round_up(cuts.most(left.axis), FRACTAL_ROWS), TILE if cuts.halved else SIDE)
        width = min(round_up(cuts.most(right.axis), FRACTAL_ROWS), SIDE)
        size = self._size(step.k)
        is_filled = size > 0 if isinstance(size > 0, bool) else self._kernel.facts.holds(size > 0)
        most = cuts.most(step.k) if step.k is None or step.k in cuts.bounded else MAX_EXTENT
        depth = Depth(Span(0, size), not is_filled, _STEPS, most)
        with ExitStack() as stack:
            batch = {
                axis: Span(stack.enter_context(loop(axis, 0, self._size(axis))), 1)
                for axis in step.batch
            }
            sizes = [self._size(side.axis) for side in step.sides]
            has_any = (sizes[0] > 0) & (sizes[1] > 0)
            if has_any is not True:
                stack.enter_context(when(convert(has_any, "bool")))
            rows = stack.enter_context(parts("rows", sizes[0], height, cuts.most(left.axis)))
            columns = stack.enter_context(parts("columns", sizes[1], width, cuts.most(right.axis)))
            site = Site(self._kernel, self._staging, self._extents, spans)
            sums = Sums(site, batch, rows, columns, (height, width))
            found, pitch = (
                sums.write(step.node, (left, right), depth),
                round_up(cuts.most(right.axis), 8),
            )
            offset = slot * room.elements + rows.start * pitch + columns.start
            offset += sum(span.start * room.strides[axis] for axis, span in batch.items())
            tensor = self._tensors[id(room)]
            sums.drain_to_ub(tensor if isinstance(offset, int) else tensor[offset], found, pitch)
