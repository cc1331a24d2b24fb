"""Writes a tile loop as a `for`: each core's share of it, and what each step covers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from ascpy.analysis.core_kinds import vectors_per_block
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import ops_in
from ascpy.dialects.asc.control import ForOp
from ascpy.dialects.asc.types import INT64
from ascpy.dialects.asc.values import ArithOp, constant_of
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.language.scalar import Scalar, ceildiv
from ascpy.language.system import get_block_idx, get_block_num
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.language.traced import call
from ascpy.passes.tile.writing import Writer, maximum, minimum, named, number, ssa, within


class Span(NamedTuple):
    start: Any
    size: Any


def _as_given(extent: SSAValue) -> Any:
    """Without the `max(n, 0)` that tracing put around it, since addresses are made of `n`."""
    op = extent.owner
    is_clamped = (
        type(op) is ArithOp and op.operator.data == "max" and constant_of(op.inputs[1]) == 0
    )
    return number(op.inputs[0] if is_clamped else extent)  # type: ignore[union-attr]


class Steps:
    """Making one adds the code that asks for the cores, if the loop is an outermost one."""

    def __init__(self, writer: Writer, loop: TileLoopOp, is_outermost: bool = True) -> None:
        self._writer, self._loop, self._is_outermost = writer, loop, is_outermost
        self.extents = {
            a: number(n, (0, MAX_EXTENT)) for a, n in zip(loop.axes, loop.extents, strict=True)
        }
        self.fixed = {
            a: size for a, size in zip(loop.axes, loop.literal("sizes"), strict=True) if size
        }
        self.is_shared = self._is_outermost and bool(loop.split.data)
        self.core: Any = named(get_block_idx(), "core") if self.is_shared else 0
        self.cores: Any = 1
        if self.is_shared:
            self.cores = named(get_block_num() * vectors_per_block(writer.kernel), "cores")

    def share(
        self, blocks: Mapping[str, Any], whole: set[str], unit: int, fastest: str | None = None
    ) -> None:
        """One axis is shared in multiples of `unit`; with more axes, the steps are.

        The `whole` axes have a single tile. An iteration takes all of a core's steps that differ
        only along `fastest`, and `line` then has their first position and their end.
        """
        self._fastest = fastest
        self._blocks = {axis: self.fixed.get(axis) or blocks[axis] for axis in self.extents}
        self._whole = whole & self.extents.keys()
        cut = [axis for axis in self.extents if axis not in self._whole]
        self._only = cut[0] if len(cut) == len(self.extents) == 1 else None
        self._counts: dict[str, Any] = {}
        if self._only is not None:
            self._count, self._step = self.extents[self._only], self._blocks[self._only]
            unit = self.fixed.get(self._only, unit)
        else:
            self._count, self._step, unit = 1, 1, 1
            for axis, extent in self.extents.items():
                count = minimum(extent, 1) if axis in whole else ceildiv(extent, self._blocks[axis])
                self._counts[axis] = named(count, f"{axis}_tiles")
                self._count = within(self._count * count, 0, MAX_EXTENT)
            named(self._count, "steps")
        self.first: Any
        self.first, self.end = self._bounds(unit) if self.is_shared else (0, self._count)

    def _bounds(self, unit: int) -> tuple[Any, Any]:
        """The first cores, which also start first, take what is left over."""
        core, count = self.core, self._count
        if not self.extents:
            return named(minimum(core, 1), "first"), named(minimum(core + 1, 1), "end")
        units = count if unit == 1 else named(ceildiv(count, unit), "blocks")
        each, extra = named(units // self.cores, "share"), named(units % self.cores, "extra")
        first = named((core * each + minimum(core, extra)) * unit, "first")
        end = ((core + 1) * each + minimum(core + 1, extra)) * unit
        return first, named(end if unit == 1 else minimum(end, count), "end")

    def write(self) -> dict[str, Span]:
        """Moves the body into the `for`. What the step covers is worked out at its top."""
        writer, loop = self._writer, self._loop
        bounds = [ssa(self.first), ssa(self.end), ssa(self._step)]
        if self._fastest is not None:
            tiles = named(
                within(maximum(self._counts[self._fastest], 1), 1, MAX_EXTENT), "line_steps"
            )
            bounds = [ssa(self.first // tiles), ssa(ceildiv(self.end, tiles)), ssa(1)]
        body = Block(arg_types=[INT64])
        with writer.at_end(body):
            at = Scalar.bounded(body.args[0], (0, MAX_EXTENT))
            spans = self._spans(at)
            if self._fastest is not None:
                self._note_line(self._fastest, named(at * tiles, "line_start"), tiles)
            if self._is_outermost:
                call(intrinsics.ENTER_TILE.name, at, spans[self._only].size if self._only else 1)
        for op in ops_in(loop.body):
            body.add_op(loop.body.detach_op(op))
        if self._is_outermost:
            length = 1 if loop.row_length is None else named(_as_given(loop.row_length), "length")
            shares = self.core, self.cores, self.first, self.end
            count = _as_given(loop.extents[0]) if self._only else self._count
            call(intrinsics.TILE_LOOP.name, self.is_shared, named(count, "count"), length, *shares)
        self.op = writer.add(ForOp, bounds, None, [body], direction=1)
        self.op.label = self._only or ("line" if self._fastest else "step")
        return spans

    def _note_line(self, axis: str, start: Any, tiles: Any) -> None:
        block = self._blocks[axis]
        first = within(maximum(self.first - start, 0) * block, 0, MAX_EXTENT)
        end = minimum(minimum(self.end - start, tiles) * block, self.extents[axis])
        self.line = named(first, f"{axis}_first"), named(within(end, 0, MAX_EXTENT), f"{axis}_end")

    def _spans(self, at: Any) -> dict[str, Span]:
        if self._only is not None:
            return {self._only: self._span(self._only, at, self.end)}
        spans = {axis: Span(0, self.extents[axis]) for axis in self._whole}
        cut = [axis for axis in self.extents if axis not in {*self._whole, self._fastest}]
        for axis in reversed(cut):
            count = within(self._counts[axis], 1, MAX_EXTENT)
            index, at = (at, 0) if axis == cut[0] else (at % count, at // count)
            start = named(within(index * self._blocks[axis], 0, MAX_EXTENT), axis)
            spans[axis] = self._span(axis, start, self.extents[axis])
        return spans

    def _span(self, axis: str, start: Any, end: Any) -> Span:
        block = self._blocks[axis]
        if isinstance(block, int) and block == 1:
            return Span(start, 1)
        return Span(start, named(within(minimum(block, end - start), 1, 2**31 - 1), f"{axis}_size"))
