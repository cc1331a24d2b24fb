"""`asc.tiles` and `asc.rows`, and the indices that their loops give."""

from collections.abc import Iterator
from typing import Any, Generic, NoReturn

from typing_extensions import TypeVar
from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.intrinsics import TILE_MULTIPLE
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.ranges import Split
from ascpy.language.scalar import Integer, Number, Scalar, bounds_of, convert, is_number
from ascpy.language.tensors import LocalTensor, Memory, Selection, UbAddress
from ascpy.language.tiles.steps import Extent, TileType, add_step
from ascpy.language.tiles.values import Operand, Tile, as_tile, require_tile_dtype, spread
from ascpy.language.traced import plain

Index = TypeVar("Index", bound="TileIndex", default=Any)


class Tiles(Split, Generic[Index]):
    """What `asc.tiles` and `asc.rows` return. `length` is that of a row, or None."""

    def __init__(
        self, count: Integer, length: Integer | None, max_size: int | None, split: bool
    ) -> None:
        self.count, self.length, self.max_size, self.split = count, length, max_size, plain(split)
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


def _size(name: str, value: Any) -> Integer:
    value = plain(value)
    if not is_number(value) or bounds_of(value) is None:
        raise refusal(f"{name} must be an integer, not {value!r}", "divide with // instead of /")
    checked = convert(value, "int64")
    return checked if isinstance(value, Scalar) else max(int(value), 0)


def tiles(n: Integer, max_size: int | None = None, *, split: bool = True) -> Tiles["ElementsIndex"]:
    """Loops over this core's share of `n` elements, a tile at a time: `out[t] = x[t] + 1`.

    No tile is longer than `max_size`, which lets a LocalTensor of that size hold it.
    With `split=False`, each core that reaches the loop runs all of it.
    """
    max_size = plain(max_size)
    if max_size is not None and (type(max_size) is not int or max_size < TILE_MULTIPLE):
        raise refusal(
            f"max_size must be a constant of at least {TILE_MULTIPLE}, not {max_size!r}",
            "for the rows of a matrix, use asc.rows(count, length)",
        )
    return Tiles(_size("n", n), None, max_size, split)


def rows(count: Integer, length: Integer, *, split: bool = True) -> Tiles["RowsIndex"]:
    """Loops over this core's share of `count` rows of `length` elements, a batch at a time.

    With `split=False`, each core that reaches the loop runs all of it.
    """
    return Tiles(_size("count", count), _size("length", length), None, split)


class Part(Selection):
    """Selects from memory the elements that go with a tile, its rows or its columns."""

    def __init__(self, body: Block, extent: Extent, in_gm: bool, in_ub: bool) -> None:
        self._body, self._extent, self._in_gm, self._in_ub = body, extent, in_gm, in_ub

    def __repr__(self) -> str:
        return "the index of a tile"

    def _require_in_loop(self) -> None:
        if self._body not in current().blocks:
            raise refusal(
                "a tile's index exists only in its loop, and outside vector functions",
                "move this into the body of the loop",
            )

    def _operand(self, memory: Memory) -> SSAValue:
        self._require_in_loop()
        if isinstance(memory, LocalTensor | UbAddress):
            if not self._in_ub:
                raise refusal(
                    "this index counts from the start of global memory, not of a LocalTensor",
                    "use `local[t.head]` for a tile, or `local[r.columns]` for a shared row",
                )
        elif not self._in_gm:
            raise refusal("`t.head` indexes a LocalTensor", "index global memory with `t`")
        return memory.operand(current())

    def read(self, memory: Memory) -> Tile:
        result = TileType.of(require_tile_dtype(memory.dtype), self._extent.value)
        op = add_step("load", [self._operand(memory)], result, self._extent.value)
        return Tile.of(op.results[0])

    def write(self, memory: Memory, value: Operand) -> None:
        destination = self._operand(memory)
        tile = as_tile(value, require_tile_dtype(memory.dtype))
        if self._extent is Extent.PER_COLUMN:
            raise refusal(
                "every row on every core would write these same elements",
                "write `out[r]`, or one value for each row with `out[r.index]`",
            )
        if tile.type.extent & ~self._extent:
            raise refusal(
                "`r.index` takes one value for each row, but this has one for each column",
                "reduce it with sum, mean, max or min, or write it to `out[r]`",
            )
        add_step("store", [destination, tile.operand(current())], None, self._extent.value)

    def full(self, value: Number, dtype: DataType) -> Tile:
        """`value` in each element that this selects, as the start of a sum over a run-time loop."""
        self._require_in_loop()
        if isinstance(value, Tile):
            raise refusal("full() takes a number, not a tile", "add the tile to `full(0, dtype)`")
        return spread(as_tile(value, require_tile_dtype(require_dtype(dtype))), self._extent)

    def __add__(self, *_: Any) -> NoReturn:
        raise refusal(
            "a tile's index is not a number",
            "offset the address, as in `(x + offset)[t]`, or use `t.start` and `t.size`",
        )

    __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __lt__ = __gt__ = __le__ = __ge__ = __add__
    # Python's own `t == 0` and `if t` would give one answer for every element.
    __eq__ = __ne__ = __bool__ = __neg__ = __mod__ = __floordiv__ = __and__ = __add__
    __hash__ = Selection.__hash__


class TileIndex(Part):
    """One step of a tile loop, which covers `size` elements or rows from `start` on."""

    def __init__(self, body: Block) -> None:
        super().__init__(body, Extent.FULL, in_gm=True, in_ub=False)

    @property
    def start(self) -> Scalar:
        self._require_in_loop()
        return Scalar.bounded(self._body.args[0], (0, 2**63 - 1))

    @property
    def size(self) -> Scalar:
        self._require_in_loop()
        return Scalar.bounded(add_step("size", [], types.INT64).results[0], (1, 2**31 - 1))


class ElementsIndex(TileIndex):
    @property
    def head(self) -> Part:
        """The first `size` elements of a LocalTensor."""
        return Part(self._body, Extent.FULL, in_gm=False, in_ub=True)


class RowsIndex(TileIndex):
    @property
    def index(self) -> Part:
        """One element for each row, of an array as long as the number of rows."""
        return Part(self._body, Extent.PER_ROW, in_gm=True, in_ub=False)

    @property
    def columns(self) -> Part:
        """One element for each column, of an array that all rows share."""
        return Part(self._body, Extent.PER_COLUMN, in_gm=True, in_ub=True)
