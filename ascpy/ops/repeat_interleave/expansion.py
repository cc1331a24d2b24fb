"""Turns slices of x into rows of y, for short rows and for long ones."""

from typing import Any, NamedTuple

import ascpy as asc
from ascpy.ops.repeat_interleave import registers
from ascpy.ops.repeat_interleave.sums import COMPACT, COUNT_TILE_BYTES, Sums, load
from ascpy.ops.repeat_interleave.tiling import LONG_ROW_BYTES, TABLE_ROWS, TILE_BYTES

MAX_BURSTS = 4095
TINY_ROW_BYTES = 64


class Chunk(NamedTuple):
    """The `slices` whose counts are summed in UB, and where they start in x and in y."""

    first_slice: Any
    slices: Any
    first_row: Any


class LongRows:
    """Loads each piece of a row once, and stores it as often as its count says."""

    def __init__(self, pipe: asc.TPipe, x: Any, y: Any, sums: Sums, tiling: Any) -> None:
        self.x, self.y, self.sums, self.tiling = x, y, sums, tiling
        self.inputs = asc.TQue(asc.TPosition.VECIN)
        self.pieces = asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT)
        pipe.init_buffer(self.inputs, 2, COUNT_TILE_BYTES)
        pipe.init_buffer(self.pieces, 4, 2 * LONG_ROW_BYTES)

    @asc.jit
    def expand(self, chunk: Chunk, first_batch: Any, batches: Any, start: Any, stop: Any) -> None:
        tiling, dtype = self.tiling, self.y.dtype
        for batch_and_piece in range(first_batch, first_batch + batches):
            batch = batch_and_piece // tiling.pieces
            column = batch_and_piece % tiling.pieces * tiling.piece
            length = min(tiling.piece, tiling.row - column)
            shape = asc.DataCopyExtParams(1, length * dtype.sizeof())
            row = start
            while row < stop:
                index = self.sums.find(row, chunk.slices)
                end = min(stop, self.sums.at(index + 1))
                source = batch * tiling.slices + chunk.first_slice + index
                load(self.pieces, self.x[source * tiling.row + column :], shape)
                piece = self.pieces.deque(dtype)
                for copy in range(row, end):
                    target = batch * tiling.out_rows + chunk.first_row + copy
                    asc.data_copy_pad(self.y[target * tiling.row + column :], piece, shape)
                self.pieces.free_tensor(piece)
                row = end


class ShortRows:
    """Gathers whole tiles of output through a table, which is built once for all batches.

    Elements of any width move as 16-bit units; only single bytes are units of their own.
    """

    def __init__(self, pipe: asc.TPipe, x: Any, y: Any, sums: Sums, tiling: Any) -> None:
        self.x, self.y, self.sums, self.tiling = x, y, sums, tiling
        self.inputs, self.outputs = asc.TQue(asc.TPosition.VECIN), asc.TQue(asc.TPosition.VECOUT)
        table = asc.TBuf()
        pipe.init_buffer(self.inputs, 2, TILE_BYTES)
        pipe.init_buffer(self.outputs, 2, TILE_BYTES)
        pipe.init_buffer(table, 2 * TABLE_ROWS)
        self.table = table.get(asc.uint16)
        self.unit = asc.uint8 if y.dtype == asc.uint8 else asc.uint16
        row_bytes = tiling.row * y.dtype.sizeof()
        self.row_bytes, self.row_units = row_bytes, row_bytes // self.unit.sizeof()

    @asc.jit
    def expand(self, chunk: Chunk, first_batch: Any, batches: Any, start: Any, stop: Any) -> None:
        # Nothing else runs during a search here, and the ends of a chunk need none.
        first = 0 if start == 0 else self.sums.find(start, chunk.slices)
        last = chunk.slices - 1
        if stop < self.sums.at(chunk.slices):
            last = self.sums.find(stop - 1, chunk.slices)
        while start < stop:
            slices = min(TILE_BYTES // self.row_bytes, last + 1 - first)
            end = min(stop, self.sums.at(first + slices))
            if start < end:
                self.expand_tile(chunk, first_batch, batches, first, slices, start, end)
            start, first = end, self.sums.find(end, chunk.slices)

    @asc.jit
    def expand_tile(
        self,
        chunk: Chunk,
        first_batch: Any,
        batches: Any,
        first: Any,
        slices: Any,
        start: Any,
        stop: Any,
    ) -> None:
        """Rows `start` to `stop` of some batches, which come from `slices` that fit a tile."""
        tiling, dtype, rows = self.tiling, self.y.dtype, stop - start
        tile_rows = min(TILE_BYTES // self.row_bytes, TABLE_ROWS)
        if rows > tile_rows and self.row_bytes <= TINY_ROW_BYTES:
            # Each window needs a table, and nothing is stored until the first is built.
            tile_rows = TILE_BYTES // 2 // self.row_bytes
        window = asc.ceildiv(rows, asc.ceildiv(rows, tile_rows))
        per_load = min(TILE_BYTES // (slices * self.row_bytes), batches)
        if slices < tiling.slices or rows < tiling.out_rows:
            per_load = min(per_load, MAX_BURSTS)
        per_store = min(max(tile_rows // rows, 1), per_load)
        if per_load < batches:
            per_load -= per_load % per_store

        for batch in range(first_batch, first_batch + batches, per_load):
            loaded = min(per_load, first_batch + batches - batch)
            self.fetch(batch * tiling.slices + chunk.first_slice + first, loaded, slices)
            if batch == first_batch or window < rows:
                self.build_table(chunk, first, slices, start, window, per_store)
            x = self.inputs.deque(dtype)
            for done in range(0, loaded, per_store):
                stored = min(per_store, loaded - done)
                for row in range(start, stop, window):
                    length = min(window, stop - row)
                    if window < rows and (done > 0 or row > start):
                        self.build_table(chunk, first, slices, row, length, 1)
                    target = (batch + done) * tiling.out_rows + chunk.first_row + row
                    self.emit(target, stored, length, x, done * slices * self.row_units)
            self.inputs.free_tensor(x)

    @asc.jit
    def fetch(self, source: Any, batches: Any, slices: Any) -> None:
        if self.x is None:
            dtype = asc.int32 if self.y.dtype == asc.uint32 else asc.int64
            indices = self.inputs.alloc_tensor(self.y.dtype)
            registers.count_up(indices.reinterpret_cast(dtype), source, slices)
            self.inputs.enque(indices)
        else:
            gap = (self.tiling.slices - slices) * self.row_bytes
            bursts = batches if gap > 0 else 1
            length = batches // bursts * slices * self.row_bytes
            shape = asc.DataCopyExtParams(bursts, length, src_stride=gap if bursts > 1 else 0)
            load(self.inputs, self.x[source * self.tiling.row :], shape)

    @asc.jit
    def build_table(
        self, chunk: Chunk, loaded_from: Any, slices: Any, start: Any, rows: Any, batches: Any
    ) -> None:
        if batches == 1:
            self.find_sources(self.table, chunk, loaded_from, start, rows)
        else:
            scratch = self.outputs.alloc_tensor(asc.uint16)
            self.find_sources(scratch, chunk, loaded_from, start, rows)
            registers.extend_table(self.table, scratch, rows, batches, slices * self.row_units)
            self.outputs.free_tensor(scratch)

    @asc.jit
    def find_sources(
        self, table: Any, chunk: Chunk, loaded_from: Any, start: Any, rows: Any
    ) -> None:
        first = self.sums.find(start, chunk.slices)
        last = self.sums.find(start + rows - 1, chunk.slices)
        source = (first - loaded_from) * self.row_units
        registers.fill_table(table, rows, source)
        if last > first:
            sums, stride = self.sums.narrow.reinterpret_cast(asc.uint16), 4 if self.sums.wide else 2
            origin, step = start & 0xFFFF, self.row_units
            registers.mark_starts(table, sums, stride, first, last, origin, source, step)
            registers.spread_marks(table, rows)

    @asc.jit
    def emit(self, target: Any, batches: Any, rows: Any, x: Any, base: Any) -> None:
        y = self.outputs.alloc_tensor(self.y.dtype)
        operands = y.reinterpret_cast(self.unit), x.reinterpret_cast(self.unit), self.table
        if self.y.dtype == self.unit and self.row_units == 1:
            registers.gather_units(*operands, batches * rows, base)
        else:
            registers.gather_rows(*operands, batches * rows, base, self.row_units)
        self.outputs.enque(y)

        y = self.outputs.deque(self.y.dtype)
        gap = (self.tiling.out_rows - rows) * self.row_bytes
        bursts = batches if gap > 0 else 1
        length = batches // bursts * rows * self.row_bytes
        shape = asc.DataCopyExtParams(bursts, length, dst_stride=gap if bursts > 1 else 0)
        asc.data_copy_pad(self.y[target * self.tiling.row :], y, shape, COMPACT)
        self.outputs.free_tensor(y)
