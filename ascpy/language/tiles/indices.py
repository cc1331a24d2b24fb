"""`asc.tiles` and `asc.rows`, and the indices that their loops give."""

from collections.abc import Iterator, Sequence
from typing import Any, Generic, NoReturn, overload

from typing_extensions import TypeVar
from xdsl.ir import Block

from ascpy.dialects.asc.types import INT64
from ascpy.dialects.intrinsics import BY_COLUMN, BY_ROW, TILE_MULTIPLE
from ascpy.dialects.tile.loops import SizeOp, StartOp
from ascpy.dialects.tile.types import AxisType
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.ranges import Split
from ascpy.language.scalar import Integer, Number, Scalar
from ascpy.language.tensors import LocalTensor, Memory, Selection, UbAddress
from ascpy.language.tiles import arithmetic, recording, shapes
from ascpy.language.tiles.shapes import Axis, Dim
from ascpy.language.tiles.values import Operand, Tile, require_tile_dtype
from ascpy.language.tiles.views import Place, name_of, view_of
from ascpy.language.tiles.windows import Cut, Side, Window
from ascpy.language.traced import plain

Index = TypeVar("Index", default=Any)


class Tiles(Split, Generic[Index]):
    """What `asc.tiles` and `asc.rows` return. `length` is that of a row, or None."""

    def __init__(self, extents: Sequence[Integer], sizes: Sequence[int], split: bool) -> None:
        self.extents, self.sizes, self.split = extents, sizes, plain(split)
        self.length: Integer | None = None
        self.max_size: int | None = None
        self.gives_tuple = False
        if type(self.split) is not bool:
            raise refusal(
                f"split must be True or False, known at compile time, not {split!r}",
                "pass a constant, or write the loop in each branch of an `if`",
            )

    def __iter__(self) -> Iterator[Index]:
        raise refusal(
            "asc.tiles and asc.rows can only be the iterable of a `for` statement",
            "write `for t in asc.tiles(n)` in a function with @asc.jit; `t.start` is its position",
        )


def _extent(name: str, value: Any) -> Integer:
    return shapes.extent(shapes.natural(shapes.integer(name, value)))


def _sizes(size: Any, rank: int) -> list[int]:
    given = plain(size)
    found = [*map(plain, given)] if isinstance(given, tuple | list) else [given] * rank
    if len(found) != rank or not all(n is None or (type(n) is int and n > 0) for n in found):
        raise refusal(
            f"size must be a positive constant or None for each of {rank} axes, not {size!r}",
            "pass constants; asc.static makes one of a shape",
        )
    return [n or 0 for n in found]


# fmt: off
@overload
def tiles(n: Integer | Tile, max_size: int | None = None, *, size: int | None = None,
          split: bool = True) -> Tiles["TileIndex"]: ...
@overload
def tiles(n: Sequence[Integer], *, size: Sequence[int | None] | int | None = None,
          split: bool = True) -> Tiles[tuple["TileIndex", ...]]: ...
# fmt: on
def tiles(n: Any, max_size: int | None = None, *, size: Any = None, split: bool = True) -> Any:
    """Loops over `n` positions, or over a shape, a tile at a time: `out[i] = x[i] + 1`.

    The outermost loop is shared among the cores, unless `split=False` has each run all of it.
    `size` fixes the tile, with None for an axis that is left to the compiler. No tile is longer
    than `max_size`, which lets a LocalTensor of that size hold it.
    """
    max_size, is_shape = plain(max_size), isinstance(plain(n), tuple | list)
    if max_size is not None and (type(max_size) is not int or max_size < TILE_MULTIPLE or is_shape):
        raise refusal(
            f"max_size must be a constant of at least {TILE_MULTIPLE} for one axis, not "
            f"{max_size!r}",
            "to fix a smaller tile, or one of several axes, pass `size=`",
        )
    extents = [_extent("n", each) for each in (plain(n) if is_shape else [n])]
    shapes.require_rank(len(extents))
    made: Tiles = Tiles(extents, _sizes(size, len(extents)), split)
    made.max_size, made.gives_tuple = max_size, is_shape
    return made


def rows(count: Integer, length: Integer, *, split: bool = True) -> Tiles["RowsIndex"]:
    """Loops over `count` rows of `length` elements at a GlobalAddress, a batch at a time.

    With `split=False`, each core that reaches the loop runs all of it.
    """
    made: Tiles[RowsIndex] = Tiles([_extent("count", count)], [0], split)
    made.length = _extent("length", length)
    return made


class Part(Selection):
    """Selects from memory that has no shape: the elements of a tile, its rows or its columns."""

    def __init__(self, index: "TileIndex", extent: int, in_gm: bool, in_ub: bool) -> None:
        self._index, self._extent, self._in_gm, self._in_ub = index, extent, in_gm, in_ub

    def __repr__(self) -> str:
        return "the index of a tile"

    def _window(self) -> Window:
        index = self._index
        first = 0 if isinstance(index.dim, Axis) or not self._in_gm else index.start
        if index.length is None:
            return Window((first,), (Side(index.dim, 0),), frozenset({index}))
        by_row, by_column = self._extent & BY_ROW, self._extent & BY_COLUMN
        sides = Side(index.dim if by_row else 1, 0), Side(index.length if by_column else 1, 1)
        return Window((0, 0), sides, frozenset({index}))

    def _place(self, memory: Memory) -> Place:
        index, is_local = self._index, isinstance(memory, LocalTensor | UbAddress)
        index.require_in_loop()
        if is_local and not self._in_ub:
            raise refusal(
                "this index counts from the start of global memory, not of a LocalTensor",
                "use `local[t.head]` for a tile, or `local[r.columns]` for a shared row; "
                "`asc.tensor(local, shape)` takes any index",
            )
        if not is_local and not self._in_gm:
            raise refusal("`t.head` indexes a LocalTensor", "index global memory with `t`")
        shape, strides = [index.extent], [1]
        if index.length is not None:
            shape = [index.extent, index.length]
            strides = [index.length if self._extent & BY_COLUMN else 1, 1]  # type: ignore[list-item]
        ssa, dense = memory.operand(current()), None
        if not is_local and index.is_plain:
            dense = self._extent
        base = view_of(ssa, name_of(ssa), shape, strides, dense=dense, head=not self._in_gm or None)
        return Place(base, self._window())

    def read(self, memory: Memory) -> Tile:
        return self._place(memory).load()

    def write(self, memory: Memory, value: Operand) -> None:
        if self._extent == BY_COLUMN:
            raise refusal(
                "every row on every core would write these same elements",
                "write `out[r]`, or one value for each row with `out[r.index]`",
            )
        if self._extent == BY_ROW and isinstance(value, Tile) and value.ndim:
            last: Dim = value._dims[-1]
            if not shapes.is_one(last):
                raise refusal(
                    "`r.index` takes one value for each row, but this has one for each column",
                    "reduce it with sum, mean, max or min, or write it to `out[r]`",
                )
        self._place(memory).store(value)

    def full(self, value: Number, dtype: DataType) -> Tile:
        """`value` in each element that this selects, as the start of a sum over a run-time loop."""
        self._index.require_in_loop()
        if isinstance(value, Tile):
            raise refusal("full() takes a number, not a tile", "add the tile to `full(0, dtype)`")
        filled = arithmetic.as_value(value, require_tile_dtype(dtype))
        return Tile.holding(recording.stretched(filled, self._window().dims))

    def __add__(self, *_: Any) -> NoReturn:
        raise refusal(
            "a tile's index is not a number",
            "use `t.start` and `t.size`, or `asc.arange(t)` for its positions; to shift it, write "
            "`x[offset:][t]` or `(x + offset)[t]`",
        )

    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __lt__ = __gt__ = __le__ = __ge__ = __add__
    # Python's own `t == 0` and `if t` would give one answer for every element.
    __eq__ = __ne__ = __bool__ = __neg__ = __mod__ = __floordiv__ = __and__ = __add__
    __hash__ = Selection.__hash__


class TileIndex(Part, Cut):
    """One step of a tile loop along one axis: the slice from `start` to `stop`."""

    def __init__(self, body: Block, tiles: Tiles, axis: int, name: str) -> None:
        """Adds to `body`, which is open."""
        super().__init__(self, BY_ROW | BY_COLUMN, in_gm=True, in_ub=False)
        builder, trace, fixed = current(), shapes.tile_trace(), tiles.sizes[axis]
        numbered = (f"{name}{n + 1 if n else ''}" for n in range(len(trace.names) + 1))
        unique = next(each for each in numbered if each not in trace.names)
        trace.names.add(unique)
        self._body, self.name = body, name
        self.extent, self.length = tiles.extents[axis], tiles.length
        # Whether the model and `check-overlaps` can follow it at a GlobalAddress.
        self.is_plain = not (trace.loops or fixed or len(tiles.extents) > 1)
        ssa = body.insert_arg(AxisType.of(unique), axis)
        start, size = (builder.add(kind, [ssa], INT64).results[0] for kind in (StartOp, SizeOp))
        self._start = Scalar.bounded(start, (0, shapes.MAX_EXTENT))
        self._size = Scalar.bounded(size, (1, fixed or 2**31 - 1))
        # A tile whose size is fixed is a slice like any other.
        self.dim = 1 if fixed == 1 else self._size
        if not fixed:
            self.dim = trace.axes[unique] = Axis(unique, ssa, self.extent, self._size)

    def require_in_loop(self) -> None:
        if self._body not in current().blocks:
            raise refusal(
                "a tile's index exists only in its loop, and outside vector functions",
                "move this into the body of the loop",
            )

    @property
    def start(self) -> Scalar:  # type: ignore[override]
        """The first position of this step."""
        self.require_in_loop()
        return self._start

    @property
    def size(self) -> Scalar:
        """How many positions this step has."""
        self.require_in_loop()
        return self._size

    @property
    def stop(self) -> Scalar:
        """The position after this step's last."""
        stop: Scalar = self.start + self.size
        return stop

    @property
    def head(self) -> Part:
        """The first `size` elements of a LocalTensor."""
        return Part(self, BY_ROW | BY_COLUMN, in_gm=False, in_ub=True)


class RowsIndex(TileIndex):
    @property
    def index(self) -> Part:
        """One element for each row, of an array as long as the number of rows."""
        return Part(self, BY_ROW, in_gm=True, in_ub=False)

    @property
    def columns(self) -> Part:
        """One element for each column, of an array that all rows share."""
        return Part(self, BY_COLUMN, in_gm=True, in_ub=True)
