"""Writes the loops over K that leave one tile of a product in L0C."""

from functools import partial
from typing import Any

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import TPosition
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS
from ascpy.language import cube
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.copies import data_copy
from ascpy.language.copy_layouts import Nd2NzParams
from ascpy.language.dtypes import DataType
from ascpy.language.named_dtypes import uint16
from ascpy.language.params import DataCopyParams
from ascpy.language.scalar import ceildiv
from ascpy.language.scalar_unit import get_sub_block_idx
from ascpy.language.tensors import GlobalTensor, LocalTensor
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.cube.products import Product, Products, Stored
from ascpy.passes.tile.cube.tiling import COLUMNS, ROWS, TILE, Spans, positive
from ascpy.passes.tile.cube.vector_side import STEP_BYTES, Staging, narrowed, write_group
from ascpy.passes.tile.graph import Access, Node
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import branch, choose, loop, minimum, named, round_up, within

# The values of a unit flag: more products follow, or the sums pass to Fixpipe and back.
_KEEP, FLIP = 2, 3


def fractals(count: Any) -> Any:
    return ceildiv(count, FRACTAL_ROWS)


def half_of(lines: Span, name: str) -> Span:
    """This vector core's part, which may be empty."""
    half = named(ceildiv(lines.size, 2), f"half_{name}s")
    first = named(get_sub_block_idx() * half, f"first_{name}")
    size = within(minimum(half, lines.size - first), 0, TILE // 2)
    return Span(named(lines.start + first, f"own_{name}"), named(size, f"own_{name}s"))


def in_gm(kernel: Kernel, node: Node, spans: dict[Any, Span]) -> GlobalTensor:
    """From the first element of those spans on."""
    offset = narrowed(kernel, [node.changed(inputs=())], spans, {})[0].access.offset
    tensor: GlobalTensor = GlobalTensor.of(node.access.memory)
    return tensor[kernel.numbers.scalar(offset)] if offset.terms else tensor


class Sums:
    """One load into L1 serves `steps` products. `depth` is the part of K to sum."""

    def __init__(self, kernel: Kernel, products: Products, staging: Staging, spans: Spans) -> None:
        self.kernel, self.products, self.staging, self._spans = kernel, products, staging, spans
        self.batch = {axis: spans[axis] for axis in products.batch}
        self._rows, self._columns = spans[ROWS], spans[COLUMNS]
        self.padded_rows = named(round_up(self._rows.size, FRACTAL_ROWS), "padded_rows")

    def write(
        self,
        product: Product,
        stored: tuple[Stored | None, Stored | None],
        depth: Span,
        may_be_empty: bool,
        steps: int,
        most_columns: int,
        bias: Node | None = None,
    ) -> LocalTensor:
        step = STEP_BYTES // byte_size(product.left.dtype, 1)
        chunk = step * (steps if all(stored) else 1)
        sums = LocalTensorAuto(DataType(product.node.dtype), TILE * most_columns, TPosition.CO1)
        named(sums, product.node.name or "sums")
        table = None if bias is None else self._bias_table(bias, product.node.dtype)
        # An empty sum is a product of zeros.
        end = named(positive(depth.size), "depth") if may_be_empty else depth.size
        with loop("k", 0, end, chunk) as k:
            part = Span(depth.start + k, named(within(minimum(chunk, end - k), 1, chunk), "k_size"))
            sides = (
                _Operand(self, "left", product.left, stored[0], self.products.m, self._rows, TILE),
                _Operand(
                    self,
                    "right",
                    product.right,
                    stored[1],
                    self.products.n,
                    self._columns,
                    most_columns,
                ),
            )
            for side in sides:
                side.allocate(chunk)
                is_filled = depth.size > 0 if may_be_empty else True
                branch(is_filled, partial(side.fill, product.k, part), side.clear)
            with loop("k_step", 0, part.size, step) as at:
                size = named(within(minimum(step, part.size - at), 1, step), "step_size")
                left = sides[0].loaded(TPosition.A2, Span(at, size), step, part.size)
                right = sides[1].loaded(TPosition.B2, Span(at, size), step, part.size)
                flag = named(choose(k + at + size < end, _KEEP, FLIP), "unit_flag")
                is_first = named(k + at == 0, "is_first")
                params = partial(
                    cube.MmadParams,
                    self._rows.size,
                    self._columns.size,
                    size,
                    flag,
                    disable_gemv=True,
                )
                if table is None:
                    cube.mmad(sums, left, right, params(cmatrix_init_val=is_first))
                else:
                    shape = named(params(cmatrix_init_val=False), "shape")
                    branch(
                        is_first,
                        lambda: cube.mmad(sums, left, right, table, shape),
                        lambda: cube.mmad(sums, left, right, shape),
                    )
        return sums

    def _bias_table(self, bias: Node, dtype: str) -> LocalTensor:
        name, columns = bias.access.tensor, self._columns
        row = named(LocalTensorAuto(DataType(bias.dtype), TILE, TPosition.A1), f"{name}_l1")
        source = in_gm(self.kernel, bias, {**self.batch, self.products.n: columns})
        data_copy(row, source, Nd2NzParams(1, 1, columns.size, 0, TILE, 1, 1, 0))
        table = named(LocalTensorAuto(DataType(dtype), TILE, TPosition.C2), f"{name}_table")
        blocks = fractals(columns.size) * byte_size(bias.dtype, FRACTAL_ROWS) // BLOCK_BYTES
        data_copy(table, row, DataCopyParams(1, blocks))
        return table


class _Operand:
    """In L1 it is NZ of [lines, K]. One of 16 bits in [K, lines] stays so until L0."""

    def __init__(
        self,
        sums: Sums,
        side: str,
        node: Node,
        stored: Stored | None,
        axis: str | None,
        lines: Span,
        most: int,
    ) -> None:
        self._kernel, self._sums, self._side = sums.kernel, sums, side
        self._node, self._stored, self._axis, self._lines, self._most = (
            node,
            stored,
            axis,
            lines,
            most,
        )
        self._dtype, self._name = DataType(node.dtype), node.access.tensor if stored else side
        self._lanes = BLOCK_BYTES // byte_size(node.dtype, 1)
        self._is_transposed = bool(stored and stored.is_by_columns and self._dtype.bits == 16)
        self._height = named(fractals(lines.size), f"{self._name}_fractals")

    def allocate(self, chunk: int) -> None:
        if self._stored is None:
            self._ub, self._l1 = self._sums.staging.operand(self._side, self._node.dtype)
        else:
            tensor = LocalTensorAuto(self._dtype, self._most * chunk, TPosition.A1)
            self._l1 = named(tensor, f"{self._name}_l1")

    def clear(self) -> None:
        zeros = cube.InitConstValueParams(1, self._height * FRACTAL_ROWS)
        cube.init_const_value(self._l1.reinterpret_cast(uint16), zeros)

    def fill(self, k: str | None, part: Span) -> None:
        if self._stored is None:
            self._compute(k, part)
            return
        spans: Spans = {**self._sums.batch, self._axis: self._lines, k: part}
        source, (pitch, is_by_columns) = in_gm(self._kernel, self._node, spans), self._stored
        rows, columns = self._lines.size, part.size
        if self._is_transposed:
            rows, columns = columns, rows
        kind = cube.Dn2NzParams if is_by_columns and not self._is_transposed else Nd2NzParams
        padded = fractals(rows) if self._is_transposed else self._height
        stride = self._kernel.numbers.natural(pitch)
        data_copy(self._l1, source, kind(1, rows, columns, 0, stride, padded * FRACTAL_ROWS, 1, 0))

    def _compute(self, k: str | None, part: Span) -> None:
        """Each vector core makes half of the lines, and copies them to L1 a column at a time."""
        own, blocks = half_of(self._lines, "line"), STEP_BYTES // BLOCK_BYTES

        def write() -> None:
            spans: Any = {a: span for a, span in ((self._axis, own), (k, part)) if a is not None}
            strides = {self._axis: Polynomial.of(blocks * self._lanes), k: ONE}
            place = Access(self._ub.ssa, ZERO, {a: strides[a] for a in spans}, tensor=self._name)
            (value,) = narrowed(self._kernel, [self._node], {**self._sums.batch, **spans}, {})
            write_group(
                self._kernel, [graph.write(place, value)], self._sums.products.extents, spans
            )
            with loop("block", 0, ceildiv(part.size, self._lanes)) as block:
                line = block * self._height * FRACTAL_ROWS + (own.start - self._lines.start)
                column = DataCopyParams(own.size, 1, blocks - 1, 0)
                data_copy(self._l1[line * self._lanes], self._ub[block * self._lanes], column)

        branch(own.size > 0, write)

    def loaded(self, pos: TPosition, part: Span, step: int, chunk_size: Any) -> LocalTensor:
        tensor = named(LocalTensorAuto(self._dtype, self._most * step, pos), f"{self._name}_l0")
        first, count, height = (
            part.start // self._lanes,
            ceildiv(part.size, self._lanes),
            self._height,
        )
        if self._is_transposed:
            params = cube.LoadData2DParamsV2(
                first, 0, count, height, fractals(chunk_size), height, True
            )
        else:
            params = cube.LoadData2DParamsV2(0, first, height, count, height, height)
        cube.load_data(tensor, self._l1, params)
        return tensor
