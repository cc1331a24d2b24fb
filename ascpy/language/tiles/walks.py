"""The loops of a vector function over a tile, and how each kind reaches memory.

All values of one function have as many lanes as its widest dtype. A narrower element sits in the
low bytes of its lane, so that one mask serves them all.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from xdsl.ir import Block

from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.control import ForOp
from ascpy.dialects.asc.types import ScalarType
from ascpy.dialects.asc.values import ConstantOp, LoadOp
from ascpy.language import reg
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.named_dtypes import int32, uint16, uint32
from ascpy.language.scalar import Integer, Scalar, ceildiv, convert
from ascpy.language.tensors import UbAddress
from ascpy.language.tiles.steps import Extent
from ascpy.language.traced import Traced

Value = TypeVar("Value")

# By the bits of an element and of its lane.
_UNPACK = {(8, 16): "UNPACK_B8", (16, 32): "UNPACK_B16", (32, 64): "UNPACK_B32"}
_PACK = {(8, 16): "PACK_B16", (16, 32): "PACK_B32", (32, 64): "PACK_B64"}
_UNPACK[8, 32], _PACK[8, 32] = "UNPACK4_B8", "PACK4_B32"


def named(value: Value, name: str) -> Value:
    """Gives a value its name in the C++, unless it has one or is a literal or an argument."""
    owner = value.ssa.owner if isinstance(value, Traced) else None
    if isinstance(owner, AscOp) and not isinstance(owner, ConstantOp | LoadOp):
        owner.label = owner.label or name
    return value


@contextmanager
def _hardware_loop(name: str, trips: Integer) -> Iterator[Scalar]:
    builder = current()
    bounds = [convert(bound, "uint16").ssa for bound in (0, trips, 1)]
    body = builder.open(Block(arg_types=[ScalarType.of("uint16")]), loop=True)
    yield Scalar.bounded(body.args[0], (0, target.MAX_VF_TRIPS - 1))
    builder.close()
    builder.add(ForOp, bounds, None, [body], direction=1).label = name


class Walk:
    """An outer loop over rows, in which each pass is an inner loop over columns."""

    # Whether a row lies along the lanes, so that its reduction ends across them.
    is_along = True

    def __init__(self, lane: DataType, **sizes: Integer) -> None:
        self.lane, self.lanes, self.sizes = lane, reg.lanes(lane), sizes
        self.all_lanes = self.row_mask = self.mask = named(reg.create_mask(lane), "all")

    def _trips(self, name: str, count: Integer) -> Scalar:
        return named(convert(ceildiv(count, self.lanes), "uint16"), name)

    def _mask(self, remaining: reg.Counter) -> reg.MaskReg:
        return named(reg.update_mask(self.lane, remaining), "mask")

    @contextmanager
    def rows(self) -> Iterator[None]:
        yield

    def columns(self) -> Any:
        raise NotImplementedError

    def load(self, dst: reg.RegTensor, src: UbAddress, extent: Extent) -> None:
        raise NotImplementedError

    def store(self, dst: UbAddress, src: reg.RegTensor, extent: Extent) -> None:
        raise NotImplementedError

    def _load_lanes(self, dst: reg.RegTensor, src: UbAddress) -> None:
        dist = _UNPACK.get((dst.dtype.bits, self.lane.bits), "NORM")
        reg.load_align(dst, src, reg.LoadDist[f"DIST_{dist}"])

    def _store_lanes(self, dst: UbAddress, src: reg.RegTensor, mask: reg.MaskReg) -> None:
        dist = _PACK.get((src.dtype.bits, self.lane.bits), "NORM")
        reg.store_align(dst, src, mask, reg.StoreDist[f"DIST_{dist}"])

    def _load_one(self, dst: reg.RegTensor, src: UbAddress) -> None:
        reg.load_align(dst, src, reg.LoadDist[f"DIST_BRC_B{dst.dtype.bits}"])


class Flat(Walk):
    """A register at a time through `count` elements."""

    @contextmanager
    def columns(self) -> Iterator[None]:
        count = self.sizes["count"]
        remaining = reg.Counter(count)
        with _hardware_loop("i", self._trips("repeats", count)) as step:
            self.offset = named(step * self.lanes, "offset")
            self.mask = self._mask(remaining)
            yield

    def load(self, dst: reg.RegTensor, src: UbAddress, extent: Extent) -> None:
        self._load_lanes(dst, src + self.offset)

    def store(self, dst: UbAddress, src: reg.RegTensor, extent: Extent) -> None:
        self._store_lanes(dst + self.offset, src, self.mask)


class AlongRows(Walk):
    """One row at a time, and a register at a time along it. Rows are `pitch` elements apart."""

    @contextmanager
    def rows(self) -> Iterator[None]:
        self.repeats = self._trips("repeats", self.sizes["cols"])
        with _hardware_loop("row", self.sizes["rows"]) as self.row:
            yield

    @contextmanager
    def columns(self) -> Iterator[None]:
        remaining = reg.Counter(self.sizes["cols"])
        with _hardware_loop("i", self.repeats) as step:
            self.column = named(step * self.lanes, "col")
            self.offset = named(self.row * self.sizes["pitch"] + self.column, "offset")
            self.mask = self._mask(remaining)
            yield

    def load(self, dst: reg.RegTensor, src: UbAddress, extent: Extent) -> None:
        if extent is Extent.PER_ROW:
            self._load_one(dst, src + self.row)
        else:
            self._load_lanes(dst, src + (self.offset if extent is Extent.FULL else self.column))

    def store(self, dst: UbAddress, src: reg.RegTensor, extent: Extent) -> None:
        if extent is Extent.PER_ROW:
            first = reg.StoreDist[f"DIST_FIRST_ELEMENT_B{src.dtype.bits}"]
            reg.store_align(dst + self.row, src, self.all_lanes, first)
        else:
            self._store_lanes(dst + self.offset, src, self.mask)


class AcrossRows(Walk):
    """A row in each lane, and one column at a time, which keeps the lanes full for short rows.

    The rows are packed, so a column is gathered.
    """

    is_along = False

    @contextmanager
    def rows(self) -> Iterator[None]:
        rows, cols = self.sizes["rows"], self.sizes["cols"]
        self.width = named(convert(cols, "uint16"), "width")
        self.starts = named(reg.RegTensor(int32), "row_starts")
        reg.arange(self.starts)
        reg.muls(self.starts, self.starts, cols, self.all_lanes)
        remaining = reg.Counter(rows)
        with _hardware_loop("i", self._trips("groups", rows)) as group:
            self.row = named(group * self.lanes, "row")
            self.offset = named(self.row * cols, "offset")
            self.mask = self.row_mask = self._mask(remaining)
            yield

    @contextmanager
    def columns(self) -> Iterator[None]:
        with _hardware_loop("col", self.width) as self.column:
            self.indices: reg.RegTensor | None = None
            yield

    def _indices_for(self, dtype: DataType) -> reg.RegTensor:
        if self.indices is None:
            self.indices = named(reg.RegTensor(int32), "indices")
            reg.adds(self.indices, self.starts, self.column, self.mask)
        return reg.view(self.indices, uint32 if dtype.bits == 32 else uint16)

    def load(self, dst: reg.RegTensor, src: UbAddress, extent: Extent) -> None:
        if extent is Extent.PER_ROW:
            self._load_lanes(dst, src + self.row)
        elif extent is Extent.PER_COLUMN:
            self._load_one(dst, src + self.column)
        else:
            # Bytes are gathered into 16-bit lanes.
            into = reg.view(dst, DataType(dst.dtype.name.replace("int8", "int16")))
            reg.gather(into, src + self.offset, self._indices_for(dst.dtype), self.mask)

    def store(self, dst: UbAddress, src: reg.RegTensor, extent: Extent) -> None:
        if extent is Extent.PER_ROW:
            self._store_lanes(dst + self.row, src, self.mask)
        else:
            reg.scatter(dst + self.offset, src, self._indices_for(src.dtype), self.mask)
