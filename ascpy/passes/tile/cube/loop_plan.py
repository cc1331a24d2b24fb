"""Plans a loop that does more than multiply and store: its stages, and tiles that let them fit."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any

from ascpy.analysis.examples import CORES
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.target import FRACTAL_ROWS, Pipe
from ascpy.dialects.tile.groups import BufferOp, GroupOp, StrideOp
from ascpy.dialects.tile.loops import RequireOp, StartOp, TileLoopOp
from ascpy.dialects.tile.types import axis_name
from ascpy.language.scalar import ceildiv
from ascpy.language.system import get_block_num
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, ancestors, is_made_in, is_observable
from ascpy.passes.tile.cube.cuts import Cuts
from ascpy.passes.tile.cube.products import Stored, Strides, products_in
from ascpy.passes.tile.cube.stage_room import Rooms
from ascpy.passes.tile.cube.stage_writer import TOO_LONG_FIX
from ascpy.passes.tile.cube.stages import Stages, lines_of
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.numbers import ONE, Numbers
from ascpy.passes.tile.writing import number

# What the vector cores keep for their loads, stores and intermediate values.
_SPARE_BYTES = 40 * 1024
# Half of L1 is left to the operands that go through it in parts.
_L1_BYTES = target.Memory.L1.size // 2
# Whether stages may overlap, whether operands may stay whole in L1, and the least tile.
_ATTEMPTS = (True, True, 32), (False, True, 16), (False, False, 2)


def _reads_one_number(op: AscOp, memory: Any) -> bool:
    is_scalar = isinstance(op, IntrinsicOp) and op.FORM.pipe is Pipe.S and bool(op.results)
    return is_scalar and type(op.inputs[0].type) is memory


def only_group(loop: Any) -> GroupOp | None:
    """The body of a loop, if all else in it can be worked out again for any step, in any order."""
    is_counted = type(loop) is control.ForOp and loop.direction.data == 1
    if not (type(loop) is TileLoopOp or (is_counted and loop.start.type is types.INT64)):
        return None
    groups = [op for op in ops_in(loop.body) if type(op) is GroupOp]
    rest = [each for op in ops_in(loop.body) if op not in groups[:1] for each in (op, *all_ops(op))]
    plain = RequireOp, values.LoadOp, control.IfOp, control.YieldOp
    is_plain = all(
        is_pure(op) or type(op) in plain or _reads_one_number(op, types.GlobalType) for op in rest
    )
    is_plain &= not any(type(value.type) is types.LocalType for op in rest for value in op.results)
    return groups[0] if is_plain and groups else None


class LoopPlan:
    """`halved` has the buffers that hold only a vector core's own half of a tile.

    It is right only if its `hopes` come true, as in `Strides`.
    """

    def __init__(self, kernel: Kernel, loop: TileLoopOp, ub_bytes: int, is_hopeful: bool) -> None:
        self._kernel, self.loop, self._ops = kernel, loop, all_ops(loop)
        # Its own, since the steps and strides that it sees are about to become numbers.
        self._numbers = numbers = Numbers(kernel.writer)
        self.cuts, self.buffers = Cuts(kernel, loop, numbers), self._of(BufferOp)
        self._sinks = {op: graph.sinks_of(op, numbers) for op in self._of(GroupOp)}
        self._nodes = [node for sinks in self._sinks.values() for node in ancestry(sinks)]
        self._products = products_in(self._nodes)
        self._uses: dict[Any, list[Node]] = defaultdict(list)
        for node in (node for node in self._nodes if node.is_transfer):
            for root in kernel.roots(node.access.memory):
                self._uses[root].append(node)
        extents = {axis: numbers.of(extent) for axis, extent in self.cuts.extents.items()}
        self._strides = Strides(kernel, numbers, extents, is_hopeful)
        self._stored, self.hopes = cache(self._find_stored), self._strides.hopes
        self._take_batches_singly()
        lines = lines_of(self._products[0], self.cuts)
        self.cuts.halved = next((axis for axis in lines if axis and self._can_halve(axis)), None)
        self.halved = [op for op in self.buffers if self.cuts.halved in op.literal("axes")]
        self._fit(ub_bytes - min(_SPARE_BYTES, ub_bytes // 4))
        self._spread()
        self.cuts.rely_on(self._bounded())

    def _of(self, kind: Any) -> list[Any]:
        return [op for op in self._ops if type(op) is kind]

    def loops_apart(self, group: GroupOp) -> dict[Node, int]:
        """For each store, how many of the loops around it go to other elements in each step."""
        loops = [op for op in reversed(ancestors(group)) if isinstance(op, control.LoopOp)]

        def count(sink: Node) -> int:
            given = [value.owner for value in self._numbers.values_in(sink.access.offset)]
            started = {axis_name(op.axis) for op in given if type(op) is StartOp}
            for found, op in enumerate(loops):
                own = {*sink.access.strides, *(started if op is self.loop else ())}
                if type(op) is not TileLoopOp or not own.issuperset(op.axes):
                    return found
            return len(loops)

        return {s: count(s) for s in self._sinks[group] if s.is_transfer and not s.pickers}

    def _take_batches_singly(self) -> None:
        cuts = self.cuts
        for product in self._products:
            lines = {*lines_of(product, cuts)}
            cuts.sizes |= {axis: 1 for axis in cuts.free if axis in product.node.axes - lines}

    def _is_written(self, node: Node) -> bool:
        """Whether anything else in the loop may write what it reads or writes in GM."""
        uses = [use for root in self._kernel.roots(node.access.memory) for use in self._uses[root]]
        calls = any(is_observable(op) and not _is_harmless(op) for op in self._ops)
        return calls or any(use.kind is graph.WRITE and use is not node for use in uses)

    def _can_halve(self, axis: str) -> bool:
        """Whether each half of it is work of its own, as the steps of a loop are."""
        cuts = self.cuts
        if any(is_observable(op) and not _is_harmless(op) for op in self._ops):
            return False
        if (axis in cuts.sizes and axis not in self.loop.axes) or not cuts.is_short(axis):
            return False
        if any(axis not in lines_of(product, cuts) for product in self._products):
            return False
        for node in self._nodes:
            if axis in node.over or node.kind is graph.PRINT:
                return False
            if node.is_transfer:
                is_stored = node.kind is graph.READ or axis in node.access.strides
                if not is_stored or (axis not in cuts.sizes and self._is_written(node)):
                    return False
            elif node.given_access and node.access.memory and not self._keeps_halves(node, axis):
                return False
        return True

    def _keeps_halves(self, node: Node, axis: str) -> bool:
        """Whether an access of UB stays within the half that its core has."""
        access, buffer = node.access, node.access.memory.owner
        if type(buffer) is not BufferOp:
            return False
        axes = buffer.literal("axes")
        if axis not in axes or buffer not in self.buffers:
            return node.kind is graph.READ or axis not in access.strides
        users = [use.operation for use in buffer.result.uses]
        strides = [op.result for op in users if type(op) is StrideOp and op.axis.data == axis]
        stride = ONE if axis == axes[-1] or not strides else self._numbers.of(strides[0])
        return axis in access.strides and access.strides[axis].key == stride.key

    def _stages(
        self, group: Any, sinks: Sequence[Node], may_overlap: bool, may_hold: bool
    ) -> Stages:
        loop, nodes = group.parent_op(), ancestry(sinks)
        is_alone = only_group(loop) is group
        changed = {sink.access.memory for sink in sinks if sink.given_access}

        def is_fixed(node: Node) -> bool:
            return is_alone and all(
                self._is_fixed(each, loop, changed) for each in ancestry([node])
            )

        accesses = [node for node in nodes if node.given_access and node.access.memory]
        is_orderly = all(
            not self._is_written(node)
            if node.is_transfer
            else type(node.access.memory.owner) is BufferOp
            for node in accesses
        )
        is_orderly &= all(sink.kind is graph.WRITE for sink in sinks)
        return Stages(
            sinks,
            self.cuts,
            self._stored,
            is_fixed,
            may_overlap and is_alone and is_orderly,
            may_hold,
        )

    def _find_stored(self, node: Node, line: str | None, k: str | None) -> Stored | None:
        is_read = node.kind is graph.READ and node.is_transfer and not self._is_written(node)
        return self._strides.stored(node, line, k) if is_read and self._is_at_hand(node) else None

    def _is_at_hand(self, node: Node) -> bool:
        given = [
            v for stride in node.access.strides.values() for v in self._numbers.values_in(stride)
        ]
        return not any(is_made_in(value, self.loop) for value in given)

    def _is_fixed(self, node: Node, loop: Any, changed: set[Any]) -> bool:
        axes = {*node.axes, *node.over}
        if node.detail == "dot" or not axes.isdisjoint(getattr(loop, "axes", ())):
            return False
        numbers = [self._numbers.of(self.cuts.extents[a]) for a in axes - self.cuts.sizes.keys()]
        given = [node.detail] if node.kind is graph.SPLAT else []
        if (access := node.given_access) is not None:
            numbers += access.numbers
            if access.memory is not None:
                is_own = type(access.memory.owner) is BufferOp and access.memory not in changed
                if self._is_written(node) if node.is_transfer else not is_own:
                    return False
                given.append(access.memory)
        given += [value for each in numbers for value in self._numbers.values_in(each)]
        return not any(is_made_in(value, loop) for value in given)

    def _bounded(self) -> set[str]:
        found = {axis for op in self.buffers for axis in op.literal("axes")}
        return found.union(*[Rooms(stages, self.cuts).axes for stages in self.stages.values()])

    def _fit(self, ub_bytes: int) -> None:
        """Halves the longest tile until all fits. Before tiles get tiny, it gives up on speed."""
        cuts, first = self.cuts, dict(self.cuts.sizes)
        for may_overlap, may_hold, least in _ATTEMPTS:
            cuts.sizes |= first
            self.stages = {
                group: self._stages(group, sinks, may_overlap, may_hold)
                for group, sinks in self._sinks.items()
            }
            bounded = self._bounded()
            while not (fits := self._fits(ub_bytes)):
                axes = [axis for axis in cuts.free if axis in bounded and cuts.sizes[axis] > least]
                if axes:
                    cuts.sizes[max(axes, key=cuts.sizes.__getitem__)] //= 2
                elif may_hold or not self._assume_less(bounded):
                    break
            if fits:
                return
        raise self._refusal(bounded)

    def _assume_less(self, bounded: set[str]) -> bool:
        """Rows give way first. A longer slice is then refused when the kernel runs."""
        cuts = self.cuts
        rows = {step.sides[0].axis for own in self.stages.values() for step in own.steps.values()}
        unknown = [a for a in sorted(bounded - cuts.sizes.keys()) if cuts.typical(a) is None]
        axis = max(unknown, key=lambda a: cuts.most(a) * (8 if a in rows else 1), default=None)
        if axis is None or cuts.most(axis) == 1:
            return False
        cuts.assumed[axis] = cuts.most(axis) // 2
        return True

    def _fits(self, ub_bytes: int) -> bool:
        rooms = [Rooms(stages, self.cuts) for stages in self.stages.values()]
        for op in self.buffers:
            dtype = dtype_of(op.result)
            ub_bytes -= byte_size(dtype, self.cuts.strides(op.literal("axes"), dtype)[1])
        in_ub, in_l1 = sum(own.ub_bytes for own in rooms), sum(own.l1_bytes for own in rooms)
        return in_ub <= ub_bytes and in_l1 <= _L1_BYTES

    def _refusal(self, bounded: set[str]) -> CompileError:
        longest = max(sorted(bounded), key=self.cuts.most)
        length = self._kernel.facts.value_of(self.cuts.extents[longest]) or self.cuts.most(longest)
        return CompileError(
            f"the tiles of this loop do not fit UB and L1 with all of a dimension of {length:,} "
            "elements",
            f"make the tiles that `size=` fixes smaller; or {TOO_LONG_FIX}",
            self._products[0].node.location,
        )

    def _spread(self) -> None:
        """Shorter tiles, while half of the groups would have none."""
        cuts, axis, facts = self.cuts, self.cuts.halved, self._kernel.facts
        if axis not in cuts.free or CORES not in facts.example:
            return
        while cuts.sizes[axis] > FRACTAL_ROWS:
            counts = [
                ceildiv(number(cuts.extents[a], (0, 2**31)), cuts.sizes[a]) for a in self.loop.axes
            ]
            is_long = number(cuts.extents[axis]) > cuts.sizes[axis] // 2
            if not facts.prefers(is_long & (2 * prod(counts) <= get_block_num())):
                return
            cuts.sizes[axis] //= 2


def _is_harmless(op: AscOp) -> bool:
    """Whether both vector cores may run it, and it writes nothing."""
    is_jump = isinstance(op, control.JumpOp | control.ConditionOp)
    return is_jump or any(
        _reads_one_number(op, kind) for kind in (types.GlobalType, types.LocalType)
    )
