"""Writes the loops over K that leave one tile of a product in L0C."""

from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import TPosition
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS
from ascpy.language import cube
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.copies import data_copy
from ascpy.language.copy_layouts import Nd2NzParams
from ascpy.language.dtypes import DataType
from ascpy.language.params import DataCopyParams
from ascpy.language.tensors import LocalTensor
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.tile.cube.operands import STEP_BYTES, Lines, Operand, Site, fractals, in_gm, zeros
from ascpy.passes.tile.cube.tiling import TILE, Spans, parts, positive
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import branch, choose, named, round_up

# The values of a unit flag: more products follow, or the sums pass to Fixpipe and back.
_KEEP, FLIP = 2, 3
_IN_L0 = TPosition.A2, TPosition.B2


class Depth(NamedTuple):
    """The part of K to sum. One load into L1 serves `steps` products."""

    span: Span
    may_be_empty: bool
    steps: int
    most: int = MAX_EXTENT


class Sums:
    """For the tile of those `rows` and `columns`, of which there are at most `most`."""

    def __init__(
        self, site: Site, batch: Spans, rows: Span, columns: Span, most: tuple[int, int]
    ) -> None:
        self._site, self._batch, self._lines, self._most = site, batch, (rows, columns), most
        self.rows, self.columns = rows.size, columns.size
        self.padded_rows = named(round_up(rows.size, FRACTAL_ROWS), "padded_rows")

    def write(
        self, node: Node, operands: tuple[Operand, Operand], depth: Depth, bias: Node | None = None
    ) -> LocalTensor:
        dtype, (start, size) = DataType(operands[0].node.dtype), depth.span
        step = 8 * STEP_BYTES // dtype.bits
        is_made = not all(each.stored or each.held for each in operands)
        chunk = min(step * (1 if is_made else depth.steps), round_up(depth.most, step))
        sums = LocalTensorAuto(DataType(node.dtype), self._most[0] * self._most[1], TPosition.CO1)
        named(sums, node.name or "sums")
        table = None if bias is None else self._bias_table(bias, node.dtype, operands[1].axis)
        # An empty sum is a product of zeros.
        end = named(positive(size), "depth") if depth.may_be_empty else size
        is_filled = size > 0 if depth.may_be_empty else True
        sides = [
            Lines(span, named(fractals(span.size), f"{each.name}_fractals"), most)
            for each, span, most in zip(operands, self._lines, self._most, strict=True)
        ]
        with parts("k", end, chunk, depth.most) as (k, k_size), ExitStack() as stack:
            loaded_part = Span(start + k, k_size)
            held = [
                stack.enter_context(
                    each.in_l1(self._site, self._batch, lines, loaded_part, chunk, is_filled)
                )
                for each, lines in zip(operands, sides, strict=True)
            ]
            with parts("k_step", k_size, step, chunk) as part:
                loaded = []
                for each, lines, matrix, pos in zip(operands, sides, held, _IN_L0, strict=True):
                    own = LocalTensorAuto(DataType(each.node.dtype), lines.most * step, pos)
                    loaded.append(named(own, f"{each.name}_l0"))
                    load_zeros = partial(self._load_zeros, own, lines.fractals)
                    branch(is_filled, partial(matrix.load, own, lines.fractals, part), load_zeros)
                is_first = named(k + part.start == 0, "is_first")
                flag = named(choose(k + part.start + part.size < end, _KEEP, FLIP), "unit_flag")
                self._multiply(sums, loaded, part.size, flag, is_first, table)
        return sums

    def _load_zeros(self, into: LocalTensor, height: Any) -> None:
        zeros(self._site.staging, into.dtype.name).load(into, height, Span(0, 1))

    def _multiply(
        self, sums: Any, loaded: list[Any], size: Any, flag: Any, is_first: Any, table: Any
    ) -> None:
        params = partial(cube.MmadParams, self.rows, self.columns, size, flag, disable_gemv=True)
        left, right = loaded
        if table is None:
            cube.mmad(sums, left, right, params(cmatrix_init_val=is_first))
            return
        shape = named(params(cmatrix_init_val=False), "shape")
        branch(
            is_first,
            lambda: cube.mmad(sums, left, right, table, shape),
            lambda: cube.mmad(sums, left, right, shape),
        )

    def drain_to_ub(self, dst: LocalTensor, sums: LocalTensor, pitch: int) -> None:
        """With both vector cores, each gets half of the rows."""
        is_paired = self._site.staging.is_paired
        sizes = round_up(self.columns, 8), round_up(self.rows, 1 + is_paired), self.padded_rows
        params = cube.FixpipeParamsArch3510(
            *sizes, pitch, unit_flag=FLIP, dual_dst_ctl=int(is_paired)
        )
        cube.fixpipe(dst, sums, params)

    def _bias_table(self, bias: Node, dtype: str, axis: str | None) -> LocalTensor:
        name, columns = bias.access.tensor, self._lines[1]
        row = named(LocalTensorAuto(DataType(bias.dtype), TILE, TPosition.A1), f"{name}_l1")
        source = in_gm(self._site.kernel, bias, {**self._batch, axis: columns})
        data_copy(row, source, Nd2NzParams(1, 1, columns.size, 0, TILE, 1, 1, 0))
        table = named(LocalTensorAuto(DataType(dtype), TILE, TPosition.C2), f"{name}_table")
        blocks = fractals(columns.size) * byte_size(bias.dtype, FRACTAL_ROWS) // BLOCK_BYTES
        data_copy(table, row, DataCopyParams(1, blocks))
        return table
