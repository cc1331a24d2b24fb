"""NumPy's indexing, for tensors and for tiles: which elements of a source an index names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ascpy.dialects.tile.arrays import Lookup, Selection, Term
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar, bounds_of, ceildiv
from ascpy.language.tiles import shapes
from ascpy.language.tiles.shapes import Axis, Dim, described, integer, is_one, natural
from ascpy.language.traced import plain


class Cut:
    """The index that a tile loop gives for one of its axes."""

    name: str
    # Of the whole loop, and of the step under way.
    extent: Integer
    start: Scalar
    dim: Dim


class Side(NamedTuple):
    """One dimension of a window: each position moves `step` along a dimension of the source."""

    dim: Dim
    source: int | None = None
    step: Integer = 1


class Picked(NamedTuple):
    """An integer tile that picks along a side. Its dimensions are the window's from `at` on."""

    tile: Any
    side: Side
    at: int


class Window(NamedTuple):
    starts: tuple[Integer, ...]
    sides: tuple[Side, ...]
    # The tile indices that went into it.
    cuts: frozenset[Cut] = frozenset()
    picked: tuple[Picked, ...] = ()

    @classmethod
    def over(cls, dims: Sequence[Dim]) -> "Window":
        return cls((0,) * len(dims), tuple(Side(dim, n) for n, dim in enumerate(dims)))

    @property
    def dims(self) -> tuple[Dim, ...]:
        return tuple(side.dim for side in self.sides)

    def selection(self, lookups: Sequence[Lookup] = (), mask: Any = None) -> Selection:
        terms = [
            Term(side.source, along, shapes.number(side.step))
            for along, side in enumerate(self.sides)
            if side.source is not None and not is_one(side.dim) and not shapes.is_same(side.step, 0)
        ]
        shape, starts = [*map(shapes.operand_of, self.dims)], [*map(shapes.number, self.starts)]
        return Selection(shape, starts, terms, lookups, mask)

    def transposed(self, order: Sequence[int]) -> "Window":
        return self._replace(sides=tuple(self.sides[n] for n in order))


def indexed(window: Window, key: Any, name: str) -> tuple[Window, list[tuple[Any, Side]], int]:
    """Also gives each tile in the key with the side that it picks along, and where theirs go."""
    items = _padded([plain(item) for item in (key if isinstance(key, tuple) else (key,))], window)
    starts, cuts, remaining = list(window.starts), set(window.cuts), iter(window.sides)
    sides: list[Side] = []
    tiles: list[tuple[Any, Side]] = []
    # As in NumPy, an integer counts as an array in deciding where the arrays' dimensions go.
    places: list[int] = []
    for item in items:
        if item is None:
            sides.append(Side(1))
            continue
        side = next(remaining)
        if isinstance(item, slice) and item.start is item.stop is item.step is None:
            sides.append(side)
            continue
        length = _length_to_index(side.dim)
        if isinstance(item, Cut):
            first = _first_of_cut(item, length, cuts, name)
            sides.append(side._replace(dim=item.dim))
        elif isinstance(item, slice):
            first, count, step = _sliced(item, length)
            sides.append(Side(count, side.source, side.step * step))
        elif hasattr(item, "tile"):
            first = 0
            tiles.append((item.tile(), side))
            places.append(len(sides))
        else:
            first = _position(item, length, name)
            places.append(len(sides))
        if side.source is not None and not shapes.is_same(first, 0):
            starts[side.source] += first * side.step
    at = places[0] if len(set(places)) == 1 else 0
    shapes.require_rank(len(sides))
    return Window(tuple(starts), tuple(sides), frozenset(cuts)), tiles, at


def _padded(items: list[Any], window: Window) -> list[Any]:
    """With a full slice for each dimension that the key leaves out."""
    spare = len(window.sides) - sum(item is not None and item is not ... for item in items)
    dots = [n for n, item in enumerate(items) if item is ...] or [len(items)]
    if spare < 0 or len(dots) > 1:
        raise refusal(
            f"this index has too many parts for shape {described(window.dims)}",
            "give one for each dimension, with at most one `...`",
        )
    return [*items[: dots[0]], *[slice(None)] * spare, *items[dots[0] + 1 :]]


def _length_to_index(dim: Dim) -> Integer:
    if isinstance(dim, Axis):
        raise refusal(
            f"this indexes within a tile of `{dim.name}`, so it depends on where tiles are cut",
            "index the tensor itself, or fix the tile with `size=` in asc.tiles",
        )
    return dim


def _first_of_cut(cut: Cut, length: Integer, used: set[Cut], name: str) -> Integer:
    if cut in used and isinstance(cut.dim, Axis):
        raise refusal(
            f"`{cut.name}` indexes two dimensions, so this depends on where tiles are cut",
            f"for the diagonal, write `asc.arange({cut.name})` in both places",
        )
    used.add(cut)
    if not shapes.is_same(cut.extent, length):
        shapes.require(
            cut.extent <= length,
            f"`{cut.name}` runs up to {{}}, but this dimension of {name} has {{}} elements",
            "loop over the shape that you index, or pass a larger array",
            cut.extent,
            length,
        )
    # The positions of an axis count from the start of the loop.
    return 0 if isinstance(cut.dim, Axis) else cut.start


def _position(item: Any, length: Integer, name: str) -> Integer:
    if isinstance(item, bool | list) or hasattr(item, "shape"):
        raise refusal(
            f"{name} cannot be indexed with {item!r}",
            "use integers, slices, None, tile indices or integer tiles",
        )
    given = integer("an index", item)
    at = length + given if type(given) is int and given < 0 else given
    is_inside = at < length if (bounds_of(at) or (0, 0))[0] >= 0 else (at >= 0) & (at < length)
    shapes.require(
        is_inside,
        f"index {{}} is out of range for a dimension of {name} with {{}} elements",
        "keep it from 0 up to that length; only a constant index may be negative",
        given,
        length,
    )
    return shapes.extent(at)


def _sliced(item: slice, length: Integer) -> tuple[Integer, Integer, Integer]:
    """The first position, the count and the step."""
    step = 1 if item.step is None else integer("a slice's step", item.step)
    shapes.require(
        step > 0 if isinstance(step, Scalar) else step != 0,
        "a slice's step is {}",
        "use a positive step, or a negative constant",
        step,
    )
    if isinstance(step, Scalar):
        step = Scalar.bounded(step.ssa, (1, shapes.MAX_EXTENT))
    # Backwards, both ends are counted one higher, which keeps them from 0 to the length.
    back = int(type(step) is int and step < 0)

    def end(given: Any, default: Integer) -> Integer:
        if given is None:
            return default
        at = integer("a slice's bound", given)
        low, high = bounds_of(at) or (0, 0)
        if low < 0:
            at = at + length if high < 0 else at + (at < 0) * length
        return shapes.extent(shapes.minimum(natural(at + back), length))

    start, stop = end(item.start, length if back else 0), end(item.stop, 0 if back else length)
    low, high = (stop, start) if back else (start, stop)
    span = high - low
    is_ordered = shapes.is_same(low, 0) or shapes.is_same(high, length)
    count = shapes.extent(span if is_ordered else natural(span))
    size = -step if back else step
    count = count if shapes.is_same(size, 1) else shapes.extent(ceildiv(count, size))
    if type(item.start) is int and item.start >= 0 and not back:
        # Past the end there is no element, and a constant shows where slices are apart.
        start = item.start
    return natural(start - 1) if back else start, count, step


def reshaped(old: Sequence[Dim], given: Sequence[Any]) -> tuple[int, list[Dim], int]:
    """How many leading dimensions stay, what replaces the rest, and how many trailing stay."""
    if len(given) == 1 and isinstance(given[0], tuple | list):
        given = given[0]
    new: list[Any] = [as_dim(item, may_be_unknown=True) for item in given]
    shapes.require_rank(len(new))
    if sum(dim is None for dim in new) > 1:
        raise refusal("a shape can have only one -1", "work the other out with //")
    axes = [dim for dim in old if isinstance(dim, Axis)]
    missing = [axis for axis in axes if not any(axis is dim for dim in new)]
    if len(missing) == 1 and any(dim is None for dim in new):
        new = [missing[0] if dim is None else dim for dim in new]

    def common(first: Sequence[Dim], second: Sequence[Dim]) -> int:
        pairs = zip(first, second, strict=False)
        unlike = (n for n, pair in enumerate(pairs) if not shapes.is_same(*pair))
        return next(unlike, min(len(first), len(second)))

    lead = common(old, new)
    trail = common(old[lead:][::-1], new[lead:][::-1])
    gone, made = old[lead : len(old) - trail], new[lead : len(new) - trail]
    if any(isinstance(dim, Axis) for dim in (*gone, *made)):
        raise refusal(
            f"this would reshape across a tile index in {described(old)}, whose tiles the compiler "
            "cuts",
            "keep that dimension in its place, as in `v.reshape(i.size, -1, 128)`; or reshape the "
            "tensor before you index it",
        )
    total, known = product(gone), product([dim for dim in made if dim is not None])
    if any(dim is None for dim in made):
        rest = shapes.extent(total // shapes.maximum(known, 1))
        made = [rest if dim is None else dim for dim in made]
        known = known if shapes.is_same(known, 1) else known * rest
        if shapes.is_same(known, 1):
            return lead, made, trail
    shapes.require(
        total == known,
        "this reshapes {} elements into {}",
        "give a shape with the same number of elements",
        total,
        known,
    )
    return lead, made, trail


def product(dims: Sequence[Any]) -> Integer:
    total: Integer = 1
    for dim in dims:
        total = shapes.extent(total * dim)
    return total


def as_dim(item: Any, may_be_unknown: bool = False) -> Any:
    """One part of a shape. A tile index, or its size, stands for that dimension."""
    item = plain(item)
    if isinstance(item, Cut):
        return item.dim
    length = integer("a dimension", item)
    if may_be_unknown and shapes.is_same(length, -1):
        return None
    for axis in shapes.tile_trace().axes.values():
        if shapes.is_same(axis.size, length):
            return axis
    if (bounds_of(length) or (0, 0))[0] < 0:
        shapes.require(length >= 0, "a dimension is {}", "give a length of 0 or more", length)
    return shapes.extent(length)
