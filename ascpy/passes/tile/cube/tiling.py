"""Cuts a product's result into tiles, and shares them among the groups."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ascpy.dialects.target import FRACTAL_ROWS
from ascpy.language.scalar import ceildiv
from ascpy.language.scalar_unit import get_sub_block_idx
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.tile.cube.products import Products
from ascpy.passes.tile.numbers import Numbers
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import loop, maximum, minimum, named, round_up, within

# A square of this many sums fills L0C, and needs the least from L1 for each of them.
TILE = 256
# The groups go down so many tiles before they move right, so that L2 holds what they read.
_BAND = 4

# Keys of `Spans`, beside the axes of the batch. No axis has such a name.
ROWS, COLUMNS = 0, 1
Spans = dict[Any, Span]


def counted(number: Any) -> Any:
    return within(number, 0, MAX_EXTENT)


def positive(number: Any) -> Any:
    return within(maximum(number, 1), 1, MAX_EXTENT)


def span_at(name: str, index: Any, size: Any, extent: Any, most: int) -> Span:
    start = named(counted(index * size), name)
    return Span(start, named(within(minimum(size, extent - start), 1, most), f"{name}_size"))


def is_single(span: Span) -> bool:
    return isinstance(span.size, int) and span.size == 1


def half_of(lines: Span, name: str) -> Span:
    """This vector core's part, which may be empty."""
    half = named(ceildiv(lines.size, 2), f"half_{name}s")
    first = named(get_sub_block_idx() * half, f"first_{name}")
    is_even = isinstance(lines.size, int) and lines.size % 2 == 0
    size = half if is_even else within(minimum(half, lines.size - first), 0, TILE // 2)
    return Span(named(lines.start + first, f"own_{name}"), named(size, f"own_{name}s"))


@contextmanager
def parts(name: str, extent: Any, size: int, most: int) -> Iterator[Span]:
    """Goes through an extent that is not empty, in a loop unless its `most` fits one part."""
    if (extent if isinstance(extent, int) else most) <= size:
        yield Span(0, within(extent, 1, size))
        return
    with loop(name, 0, extent, size) as at:
        is_even = isinstance(extent, int) and extent % size == 0
        own = size if is_even else within(minimum(size, extent - at), 1, size)
        yield Span(at, named(own, f"{name}_size"))


@contextmanager
def steps(name: str, first: Any, count: Any, stride: Any) -> Iterator[Any]:
    """A loop, unless it has one step."""
    if isinstance(count, int) and count == 1 and isinstance(first, int):
        yield 0
        return
    with loop(name, first, count, stride) as step:
        yield counted(step)


def unravelled(step: Any, counts: Mapping[str, Any]) -> dict[str, Any]:
    indices = {}
    for axis in reversed(list(counts)):
        is_first, count = axis == next(iter(counts)), within(counts[axis], 1, MAX_EXTENT)
        indices[axis], step = (step, 0) if is_first else (step % count, step // count)
    return indices


def most_columns(products: Products) -> int:
    return TILE // len(products.all) // FRACTAL_ROWS * FRACTAL_ROWS


class Tiling:
    """The fewest rounds of full tiles; then they narrow as far as that adds no round."""

    def __init__(self, numbers: Numbers, products: Products, groups: Any) -> None:
        self._products = products
        self.most_columns = most_columns(products)
        self._m, self._n = (
            1 if axis is None else numbers.natural(products.extents[axis])
            for axis in (products.m, products.n)
        )
        self._batch = {axis: numbers.natural(products.extents[axis]) for axis in products.batch}
        self._down = named(ceildiv(self._m, TILE), "row_tiles")
        self._lines = self._down
        for count in self._batch.values():
            self._lines = counted(self._lines * count)
        self._rows = named(self._even(self._m, self._down, TILE), "tile_rows")
        if products.n in products.whole:
            self._columns, self._across = self.most_columns, 1
            return
        self._across = ceildiv(self._n, self.most_columns)
        if not isinstance(groups, int):
            rounds = named(ceildiv(counted(self._lines * self._across), groups), "rounds")
            self._across = counted(rounds * groups) // positive(self._lines)
        self._columns = named(self._even(self._n, self._across, self.most_columns), "tile_columns")
        self._across = named(counted(ceildiv(self._n, self._columns)), "column_tiles")

    def _even(self, extent: Any, parts: Any, most: int) -> Any:
        size = round_up(positive(ceildiv(extent, positive(parts))), FRACTAL_ROWS)
        return within(size, FRACTAL_ROWS, most)

    @property
    def count(self) -> Any:
        return named(counted(self._lines * self._across), "tiles")

    def spans(self, step: Any) -> Spans:
        products, found = self._products, Spans()
        down, across = (within(n, 1, MAX_EXTENT) for n in (self._down, self._across))
        if self._batch:
            each = named(within(down * across, 1, MAX_EXTENT), "matrix_tiles")
            for axis, index in unravelled(step // each, self._batch).items():
                found[axis] = Span(named(index, axis), 1)
            step = named(step % each, "matrix_tile")
        row, column = (0, step) if products.m is None else (step, 0)
        if products.m is not None and not (isinstance(across, int) and across == 1):
            band = named(within(_BAND * across, 1, MAX_EXTENT), "band_tiles")
            top = named(counted(step // band * _BAND), "band_top")
            height = named(within(minimum(down - top, _BAND), 1, _BAND), "band_height")
            at = named(step % band, "in_band")
            row, column = named(top + at % height, "tile_row"), named(at // height, "tile_column")
        found[ROWS] = span_at(products.m or "row", row, self._rows, self._m, TILE)
        found[COLUMNS] = (
            Span(0, within(self._n, 0, self.most_columns))
            if products.n in products.whole
            else span_at(products.n or "column", column, self._columns, self._n, self.most_columns)
        )
        return found
