"""Gathers tile code into groups, each of which reads, computes and writes with no value in between.

A value that a later group needs waits in a `tile.buffer`, unless it can be made again from memory
that has not changed. A group outside any tile loop gets a loop of its own, with no axes yet.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.tile import arrays, groups
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.dialects.tile.types import axis_name, is_axis
from ascpy.language.dtypes import DataType
from ascpy.language.tensors import LocalTensor, local_type
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, TilePass
from ascpy.passes.tile.dimensions import Shapes
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.naming import Axes, Namer, Unmovable, Variable
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.overlap import Overlaps, Relation
from ascpy.passes.tile.segments import Segment, Segments, assignment, is_tile_code


class FuseTiles(TilePass):
    name = "fuse-tiles"

    def run(self, kernel: Kernel) -> None:
        traced = [op for op in all_ops(kernel.op) if is_tile_code(op)]
        pinned: set[SSAValue] = set()
        while True:
            try:
                fuser = _Fuser(kernel, pinned)
                planned = [
                    group for segment in fuser.segments.all for group in fuser.groups(segment)
                ]
                break
            except Unmovable as error:
                op: Any = error.value.owner
                # The greatest few and their positions are found together.
                pair = [o for o in (op.prev_op, op.next_op) if type(o) is type(op) is arrays.TopOp]
                pinned.update([error.value, *[other.result for other in pair]])
        for segment, sinks, whole in reversed(planned):
            fuser.write(segment, sinks, whole)
        for op in reversed(traced):
            if type(op) is arrays.ItemOp:
                with kernel.writer.before(op):
                    number = LocalTensor.of(fuser.variable(op.value).memory).get_value(0)
                op.result.replace_all_uses_with(number.ssa)
                number.ssa.owner.label = op.label  # type: ignore[union-attr]
            erase(op)


class _Fuser:
    def __init__(self, kernel: Kernel, pinned: set[SSAValue]) -> None:
        self.kernel, self.shapes, self.overlaps = kernel, Shapes(), Overlaps(kernel)
        self.segments = Segments(kernel, self.overlaps, pinned)
        loops = [op for op in self.segments.program.ops if type(op) is TileLoopOp]
        self.axes = Axes(axis for loop in loops for axis in loop.axes)
        self._variables: dict[SSAValue, Variable] = {}

    def variable(self, value: SSAValue) -> Variable:
        """Of a kept tile, or of one of the kernel's variables."""
        if value not in self._variables:
            with self.kernel.writer.before(value.owner):  # type: ignore[arg-type]
                self._variables[value] = self._new_variable(value)
        return self._variables[value]

    def _new_variable(self, value: SSAValue) -> Variable:
        writer, numbers, shape = self.kernel.writer, self.kernel.numbers, self.shapes(value)
        in_use: set[str] = set()
        named = {}
        for at, dim in reversed(list(enumerate(shape))):
            if dim is not None and is_axis(dim):
                named[at] = axis_name(dim), dim.owner.parent_op().extents[dim.index]
            elif dim is not None:
                named[at] = self.axes.fresh(numbers.of(dim), in_use, at == len(shape) - 1), dim
        order = sorted(named)
        kind: Any = getattr(value.type, "content", value.type)
        axes, extents = tuple(named[at][0] for at in order), [named[at][1] for at in order]
        buffer = writer.add(groups.BufferOp, extents, local_type(DataType(kind.dtype)), axes=axes)
        name = getattr(value.owner, "label", None) or "kept"
        buffer.label = f"{name}_local"
        strides = [ZERO] * len(shape)
        for at in order:
            stride = writer.add(groups.StrideOp, [buffer.result], types.INT64, axis=named[at][0])
            strides[at] = ONE if at == order[-1] else numbers.of(stride.result)
        return Variable(buffer.result, name, strides)

    def groups(self, segment: Segment) -> list[tuple[Segment, list[Node], set[str]]]:
        """Outside any loop, every core works out the kept values before the stores are shared."""
        found = []
        parts = [(segment.kept, segment.sinks)]
        if not segment.in_loop and any(
            type(s) is not values.StoreOp and not s.results for s in segment.sinks
        ):
            parts = [(segment.kept, []), ([], segment.sinks)]
        for kept, sinks in parts:
            namer = self._namer(kept)
            made = [namer.assigned(self.variable(v), v, v.owner.location) for v in kept]  # type: ignore[union-attr]
            made += [self._sink(namer, op) for op in sinks]
            if made:
                _join_exp_sub(made)
                found.append((segment, made, self._whole(segment, made, namer.origins)))
        return found

    def _namer(self, own: Sequence[SSAValue]) -> Namer:
        segments = self.segments

        def held(value: SSAValue) -> Variable | None:
            if value in segments.kept and value not in own:
                return self.variable(value)
            op = value.owner
            is_read = type(op) is values.LoadOp and value not in segments.forwarded
            return self.variable(op.place) if is_read else None  # type: ignore[union-attr]

        return Namer(self.kernel.numbers, self.shapes, self.axes, held, segments.forwarded)

    def _sink(self, namer: Namer, op: Any) -> Node:
        if type(op) is arrays.TileStoreOp:
            return namer.stored(op)
        if type(op) is arrays.PrintOp:
            return namer.printed(op)
        variable, value = assignment(op)
        return namer.assigned(self.variable(variable), value, op.location)

    def _whole(self, segment: Segment, sinks: list[Node], origins: dict[Node, Any]) -> set[str]:
        """All its slices, if a store of one block could reach what a later block must read."""
        nodes = ancestry(sinks)
        slices = graph.axes_in(nodes) & self.axes.extents.keys()
        writes = [sink for sink in sinks if sink in origins]
        reads = [
            node
            for node in nodes
            if node.kind is graph.READ and node in origins and node.axes & slices
        ]
        is_orderly = len({node.over for node in nodes if node.over and node.axes & slices}) <= 1
        for write in writes:
            for read in reads:
                with self.kernel.writer.after(segment.last):
                    if self.overlaps.relation(origins[read], origins[write]) is Relation.APART:
                        continue
                is_in_step = read.access.key[1:] == write.access.key[1:] and not read.inputs
                is_in_step &= self.overlaps.layout(origins[read]) == self.overlaps.layout(
                    origins[write]
                )
                is_in_step |= bool(
                    read.access.dense
                    and read.access.dense == write.access.dense
                    and read.axes == write.axes
                )
                readers = [s for s in sinks if s.axes & slices and read in ancestry([s])]
                if not (is_in_step and is_orderly and all(s.axes == write.axes for s in readers)):
                    return slices
        return set()

    def write(self, segment: Segment, sinks: list[Node], whole: set[str]) -> None:
        writer, used = self.kernel.writer, graph.axes_in(ancestry(sinks))
        extents = {axis: extent for axis, extent in self.axes.extents.items() if axis in used}
        with writer.after(segment.last):
            group: Any = graph.region_of(
                groups.GroupOp,
                extents,
                sinks,
                self.kernel.numbers,
                whole=tuple(sorted(whole)) or None,
            )
            if not segment.in_loop:
                is_shared = any(sink.is_transfer or sink.kind is graph.PRINT for sink in sinks)
                group = TileLoopOp.make(
                    (), None, group.location, [Block([group])], sizes=(), split=is_shared
                )
            writer.insert(group)


def _join_exp_sub(sinks: list[Node]) -> None:
    """One instruction does `exp(a - b)`."""
    nodes = ancestry(sinks)
    users = Counter(each for node in nodes for each in node.inputs)
    for node in nodes:
        if node.kind is graph.MAP and node.detail == "exp":
            (difference,) = node.inputs
            if difference.detail == "sub" and users[difference] == 1 and difference.name is None:
                node.detail, node.inputs = "exp_sub", difference.inputs
