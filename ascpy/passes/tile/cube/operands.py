"""Brings the operands of a product to L1, from GM or from the vector cores, and on to L0."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import TPosition
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS
from ascpy.language import cube
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.copies import data_copy
from ascpy.language.copy_layouts import Nd2NzParams
from ascpy.language.dtypes import DataType
from ascpy.language.params import DataCopyParams
from ascpy.language.scalar import ceildiv
from ascpy.language.tensors import GlobalTensor, LocalTensor
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.cube.products import Stored
from ascpy.passes.tile.cube.rings import TO_L1, Staging
from ascpy.passes.tile.cube.tiling import TILE, Spans, half_of, is_single
from ascpy.passes.tile.cube.vector_side import narrowed, write_group
from ascpy.passes.tile.graph import Access, Node
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.numbers import ZERO
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import branch, named, round_up

# Of K in each line of an operand that one product takes, so that L0A and L0B hold two of them.
STEP_BYTES = 4 * BLOCK_BYTES
# What a vector core needs for its half of one step of a computed operand.
MADE_BYTES = (TILE // 2 + 1) * STEP_BYTES


def fractals(count: Any) -> Any:
    return ceildiv(count, FRACTAL_ROWS)


def in_gm(kernel: Kernel, node: Node, spans: Mapping[Any, Span]) -> GlobalTensor:
    """From the first element of those spans on."""
    offset = narrowed(kernel, [node.changed(inputs=())], spans, {})[0].access.offset
    tensor: GlobalTensor = GlobalTensor.of(node.access.memory)
    return tensor[kernel.numbers.scalar(offset)] if offset.terms else tensor


class Lines(NamedTuple):
    """The rows or the columns of one tile of a product."""

    span: Span
    fractals: Any
    most: int


class Held(NamedTuple):
    """A matrix in L1, in NZ of [lines, K] with `pitch` fractals in a column, or of [K, lines].

    `line` and `k` are where the part at hand starts.
    """

    tensor: LocalTensor
    pitch: Any
    is_transposed: bool = False
    line: Any = 0
    k: Any = 0

    def load(self, into: LocalTensor, height: Any, part: Span) -> None:
        """So many fractals of lines, and a part of K."""
        lanes = 8 * BLOCK_BYTES // self.tensor.dtype.bits
        lines = self.line // FRACTAL_ROWS, height
        columns = (self.k + part.start) // lanes, ceildiv(part.size, lanes)
        (first, count), (second, across) = (
            (columns, lines) if self.is_transposed else (lines, columns)
        )
        params = cube.LoadData2DParamsV2(
            first, second, count, across, self.pitch, height, *[True] * self.is_transposed
        )
        cube.load_data(into, self.tensor, params)


def zeros(staging: Staging, dtype: str) -> Held:
    """What stands for an operand where K is empty."""
    size, pitch = TILE * BLOCK_BYTES, TILE // FRACTAL_ROWS
    if "zeros_l1" not in staging.names:
        cleared = staging.shared("zeros_l1", "uint16", size, TPosition.A1)
        with staging.before_loop():
            cube.init_const_value(cleared, cube.InitConstValueParams(1, TILE))
    return Held(staging.shared("zeros_l1", dtype, size, TPosition.A1), pitch)


class Columns(NamedTuple):
    """Lines of an operand in UB, already in NZ, so that one copy of long runs takes them to L1."""

    tensor: LocalTensor
    most_lines: int

    @staticmethod
    def elements(dtype: str, lines: int, depth: int) -> int:
        """A register of narrow elements is stored whole."""
        size = byte_size(dtype, 1)
        return (lines | 1) * int(round_up(depth, LANES if size < 4 else BLOCK_BYTES // size))

    @property
    def _pitch(self) -> int:
        """It is odd, which puts the blocks of one register in different banks."""
        return self.most_lines | 1

    def write(self, value: Node, line: str | None, k: str | None, name: str) -> Node:
        lanes = BLOCK_BYTES // byte_size(value.dtype, 1)
        strides = {a: Polynomial.of(n) for a, n in ((line, lanes), (k, self._pitch)) if a}
        return graph.write(Access(self.tensor.ssa, ZERO, strides, tensor=name, blocked=k), value)

    def copy(self, held: Held, lines: Span, depth: Any) -> None:
        lanes = 8 * BLOCK_BYTES // self.tensor.dtype.bits
        gaps = self._pitch - lines.size, held.pitch * FRACTAL_ROWS - lines.size
        shape = DataCopyParams(ceildiv(depth, lanes), lines.size, *gaps)
        is_first = isinstance(lines.start, int) and lines.start == 0
        data_copy(held.tensor if is_first else held.tensor[lines.start * lanes], self.tensor, shape)


class Site(NamedTuple):
    """Where a product is written. Other spans count from these."""

    kernel: Kernel
    staging: Staging
    extents: Mapping[str, Polynomial]
    spans: Mapping[str, Span]

    def within(self, parts: Spans) -> Spans:
        found: Spans = dict(self.spans)
        for axis, part in parts.items():
            if axis is not None:
                found[axis] = Span(self.spans.get(axis, Span(0, 0)).start + part.start, part.size)
        return found


class Operand(NamedTuple):
    """`axis` is that of its lines. It is `held` in L1, or `stored` in GM, or else computed."""

    side: str
    node: Node
    axis: str | None
    k: str | None
    stored: Stored | None
    held: Held | None = None

    @property
    def name(self) -> str:
        return self.node.access.tensor if self.stored else self.side

    @contextmanager
    def in_l1(
        self, site: Site, batch: Spans, side: Lines, part: Span, chunk: int, is_filled: Any
    ) -> Iterator[Held]:
        """Unless it `is_filled`, K is empty and nothing is read. `chunk` bounds `part`."""
        lines = side.span
        if self.held is not None:
            yield self.held._replace(line=lines.start, k=part.start)
        elif self.stored is not None:
            held = self.placed(side.fractals, part, side.most * chunk)
            branch(is_filled, lambda: self.load(site, held, batch, lines, part))
            yield held
        else:
            l1 = site.staging.shared(
                f"{self.side}_made_l1", self.node.dtype, TILE * STEP_BYTES, TPosition.A1
            )
            ring, held = (
                site.staging.ring(self.side, self.side, TO_L1, [l1]),
                Held(l1, side.fractals),
            )
            columns, own = self._compute(site, batch, lines, part, is_filled)
            with ring.filling():
                branch((own.size > 0) & is_filled, lambda: columns.copy(held, own, part.size))
            with ring.reading():
                yield held

    def placed(self, height: Any, part: Span, room: int) -> Held:
        """One of 16 bits that is stored [K, lines] stays so until L0."""
        dtype = DataType(self.node.dtype)
        is_transposed = bool(self.stored and self.stored.is_by_columns and dtype.bits == 16)
        tensor = named(LocalTensorAuto(dtype, room, TPosition.A1), f"{self.name}_l1")
        pitch = named(fractals(part.size), "k_fractals") if is_transposed else height
        return Held(tensor, pitch, is_transposed)

    def load(self, site: Site, held: Held, batch: Spans, lines: Span, part: Span) -> None:
        assert self.stored is not None
        spans = site.within({**batch, self.axis: lines, self.k: part})
        source, (pitch, is_by_columns) = in_gm(site.kernel, self.node, spans), self.stored
        rows, columns = (part.size, lines.size) if held.is_transposed else (lines.size, part.size)
        kind = cube.Dn2NzParams if is_by_columns and not held.is_transposed else Nd2NzParams
        stride = site.kernel.numbers.natural(pitch)
        shape = kind(1, rows, columns, 0, stride, held.pitch * FRACTAL_ROWS, 1, 0)
        data_copy(held.tensor, source, shape)

    def _compute(
        self, site: Site, batch: Spans, lines: Span, part: Span, is_filled: Any
    ) -> tuple[Columns, Span]:
        """Each vector core makes half of the lines."""
        whole, staging = Span(0, lines.size), site.staging
        own = half_of(whole, "line") if staging.is_paired else whole
        ub = staging.shared(f"{self.side}_local", self.node.dtype, MADE_BYTES)
        columns = Columns(ub, TILE // 2)

        def write() -> None:
            mine = Span(lines.start + own.start, own.size)
            spans = site.within({**batch, self.axis: mine, self.k: part})
            (value,) = narrowed(site.kernel, [self.node], spans, {})
            line, k = (a if a and not is_single(spans[a]) else None for a in (self.axis, self.k))
            sink = columns.write(value, line, k, self.name)
            write_group(site.kernel, [sink], site.extents, spans)

        branch((own.size > 0) & is_filled, write)
        return columns, own
