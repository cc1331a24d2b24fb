"""How a tile loop divides its work between the cores, and a core's share into tiles."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Block

from ascpy.dialects import target
from ascpy.dialects.asc.control import IfOp, YieldOp
from ascpy.dialects.asc.types import INT64
from ascpy.dialects.intrinsics import TILE_MULTIPLE
from ascpy.language.automatic import largest_tile
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.params import DataCopyExtParams
from ascpy.language.printing import run_time_assert
from ascpy.language.scalar import Integer, Scalar, binary, bounds_of, ceildiv, convert
from ascpy.language.system import get_block_idx, get_block_num
from ascpy.language.tiles.indices import Tiles
from ascpy.language.tiles.steps import Extent
from ascpy.language.tiles.walks import AcrossRows, AlongRows, Flat, Walk, named
from ascpy.language.traced import call

# Copies this long reach the bandwidth of GM. Longer ones only delay the first result.
TRANSFER_BYTES = 16 * 1024
# A core's share starts at a multiple of this, whatever the dtypes, so that two loops over the same
# `n` give each core the same elements.
SHARE_MULTIPLE = 128
# Rows up to this length are packed in UB, and each gets a lane of its own.
SHORT_ROW = 192
ROWS_IN_LANES = 64
# The length of a buffer that has one element for each row.
MAX_BATCH_WITH_ROW_VALUES = 2048


def _extreme(which: str, a: Any, b: Any) -> Any:
    if isinstance(a, Scalar) or isinstance(b, Scalar):
        return binary(which, a, b)
    return min(a, b) if which == "min" else max(a, b)


def _natural(value: Integer) -> Any:
    low, _ = bounds_of(value) or (0, 0)
    return value if low >= 0 else _extreme("max", value, 0)


def _at_most(value: Scalar, limit: int) -> Scalar:
    """States a range that bounds cannot follow, so that the C++ divides without sign fix-ups."""
    return Scalar.bounded(value.ssa, (0, limit))


def _round_up(value: Any, multiple: int) -> Any:
    return ceildiv(value, multiple) * multiple


def branch(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any] = lambda: None) -> None:
    if not isinstance(test, Scalar):
        (then if test else otherwise)()
        return
    builder, arms = current(), []
    for fill in (then, otherwise):
        builder.open(Block())
        fill()
        arms.append(builder.close())
    builder.add(IfOp, [test.ssa], None, arms)


class Splitting:
    """Making one adds the code before the loop. `moved` lists the dtypes that each step copies."""

    core: Scalar
    cores: Scalar
    first: Scalar
    end: Scalar
    step: Scalar
    # The elements of a buffer that holds a whole tile.
    capacity: Scalar

    def __init__(self, moved: Sequence[DataType]) -> None:
        sizes = [dtype.sizeof() for dtype in moved] or [4]
        self.wanted = _round_up(TRANSFER_BYTES * len(sizes) // sum(sizes), TILE_MULTIPLE)

    def _share(self, units: Any) -> tuple[Scalar, Scalar]:
        # No memory holds more, and the products below then stay within 64 bits.
        units = _at_most(units, 2**46) if isinstance(units, Scalar) else units
        core, cores = named(get_block_idx(), "core"), named(get_block_num(), "cores")
        self.core, self.cores = core, cores
        return units * core // cores, units * (core + 1) // cores

    def enter(self, start: Scalar, name: str) -> None:
        """Adds the code that begins each step."""
        self.start = start
        self.size = named(
            _at_most(binary("min", self.step, self.end - start), 2**20), f"{name}_size"
        )
        call("enter_tile", start, self.size)

    def elements(self, extent: Extent) -> Integer:
        return self.capacity

    def offset(self, extent: Extent) -> Integer:
        return self.start

    def for_each_walk(self, add: Callable[[type[Walk]], None]) -> None:
        add(Flat)

    def sizes(self, walk: type[Walk]) -> dict[str, Integer]:
        return {"count": self.size}

    def copy_shape(self, extent: Extent, dtype: DataType, walk: type[Walk], gap: str) -> Any:
        return DataCopyExtParams(1, self.size * dtype.sizeof())


class ElementSplitting(Splitting):
    def __init__(self, tiles: Tiles, moved: Sequence[DataType]) -> None:
        super().__init__(moved)
        limit = min(self.wanted, tiles.max_size or self.wanted)
        self.step = self.capacity = named(largest_tile(TILE_MULTIPLE, limit), "tile_size")
        count = _natural(tiles.count)
        if isinstance(count, Scalar):
            count = _at_most(count, 2**53)
        first, end = self._share(named(ceildiv(count, SHARE_MULTIPLE), "blocks"))
        self.first = named(first * SHARE_MULTIPLE, "first")
        self.end = named(binary("min", end * SHARE_MULTIPLE, tiles.count), "end")


class RowSplitting(Splitting):
    def __init__(
        self, tiles: Tiles, moved: Sequence[DataType], narrowest: int, has_row_values: bool
    ) -> None:
        """`narrowest` is the size of the smallest element that a buffer of rows may hold."""
        super().__init__(moved)
        assert tiles.length is not None
        self.length = named(_natural(tiles.length), "row_length")
        self.per_block = target.BLOCK_BYTES // narrowest
        if isinstance(self.length, Scalar):
            self.capacity = named(largest_tile(TILE_MULTIPLE), "tile_size")
            self._require_room()
        else:
            # Planning refuses the kernel unless a multiple fits.
            least = _round_up(max(self.length, 1), TILE_MULTIPLE)
            limit = max(least, 2 * self.wanted)
            self.capacity = named(largest_tile(least, limit), "tile_size")
        self.is_short = named(self.length <= SHORT_ROW, "has_short_rows")
        packed = named(_extreme("max", self.length, 1), "packed_pitch")
        self.pitch = named(self._choose(packed, _round_up(packed, self.per_block)), "pitch")
        # Enough rows for the bytes wanted; short ones in whole registers.
        batch = named((self.wanted - 1) // packed + 1, "wanted_rows")
        groups = _extreme("max", (batch + ROWS_IN_LANES // 2) // ROWS_IN_LANES, 1)
        batch = self._choose(groups * ROWS_IN_LANES, batch)
        batch = binary("min", self.capacity // self.pitch, batch)
        if has_row_values:
            batch = binary("min", batch, MAX_BATCH_WITH_ROW_VALUES)
        self.step = named(Scalar.bounded(batch.ssa, (1, 2**20)), "batch")
        first, end = self._share(named(_natural(tiles.count), "row_count"))
        self.first, self.end = named(first, "first"), named(end, "end")

    def _choose(self, if_short: Any, otherwise: Any) -> Any:
        if not isinstance(self.is_short, Scalar):
            return if_short if self.is_short else otherwise
        builder, arms = current(), []
        for value in (if_short, otherwise):
            builder.open(Block())
            builder.add(YieldOp, [convert(value, "int64").ssa])
            arms.append(builder.close())
        chosen = builder.add(IfOp, [self.is_short.ssa], INT64, arms).results[0]
        return Scalar.bounded(chosen, (1, 2**31))

    def _require_room(self) -> None:
        def stop() -> None:
            run_time_assert(
                False,
                f"a row of {self.length} elements does not fit in UB, which holds {self.capacity} "
                "for this loop; split it into shorter rows",
            )
            call("trap")

        branch(self.length > self.capacity, stop)
        self.length = _at_most(self.length, 2**20)

    def elements(self, extent: Extent) -> Integer:
        return MAX_BATCH_WITH_ROW_VALUES if extent is Extent.PER_ROW else self.capacity

    def offset(self, extent: Extent) -> Integer:
        if extent is Extent.FULL:
            offset: Integer = self.start * self.length
            return offset
        return self.start if extent is Extent.PER_ROW else 0

    def for_each_walk(self, add: Callable[[type[Walk]], None]) -> None:
        branch(self.is_short, lambda: add(AcrossRows), lambda: add(AlongRows))

    def sizes(self, walk: type[Walk]) -> dict[str, Integer]:
        padded = {"pitch": self.pitch} if walk is AlongRows else {}
        return {"rows": self.size, "cols": self.length, **padded}

    def copy_shape(self, extent: Extent, dtype: DataType, walk: type[Walk], gap: str) -> Any:
        """`gap` names the stride that is on the side of UB."""
        size = dtype.sizeof()
        if extent is not Extent.FULL:
            count = self.size if extent is Extent.PER_ROW else self.length
            return DataCopyExtParams(1, count * size)
        if walk is AcrossRows:
            return DataCopyExtParams(1, self.size * self.length * size)
        per_block = target.BLOCK_BYTES // size
        spare = (
            0 if per_block == self.per_block else _natural(self.pitch - self.length) // per_block
        )
        return DataCopyExtParams(self.size, self.length * size, **{gap: spare})
