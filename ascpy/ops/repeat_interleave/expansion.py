"""Turns slices of x into rows of y, for short rows and for long ones."""

from typing import Any, NamedTuple

import ascpy as asc
from ascpy.ops.repeat_interleave import registers
from ascpy.ops.repeat_interleave.registers import LANES
from ascpy.ops.repeat_interleave.sums import COMPACT, Sums, load
from ascpy.ops.repeat_interleave.tiling import TABLE_ROWS, TILE_BYTES

MAX_BURSTS = 4095
TINY_ROW_BYTES = 64
# About what loads while the last counts are summed. The barrier would wait for more.
PRELOAD_BYTES = 10 * 1024


class Chunk(NamedTuple):
    """The `slices` whose counts are summed in UB, and where they start in x and in y."""

    first_slice: Any
    slices: Any
    first_row: Any
    # This many of the first slices are in the input queue already.
    preloaded: Any


class LongRows(NamedTuple):
    """Loads each piece of a row once, and stores it as often as its count says."""

    x: Any
    y: Any
    sums: Sums
    tiling: Any
    pieces: asc.TQueBind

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
                end = min(stop, self.sums.item(index + 1))
                source = batch * tiling.slices + chunk.first_slice + index
                load(self.pieces, self.x[source * tiling.row + column :], shape)
                piece = self.pieces.deque(dtype)
                for copy in range(row, end):
                    target = batch * tiling.out_rows + chunk.first_row + copy
                    asc.data_copy_pad(self.y[target * tiling.row + column :], piece, shape)
                self.pieces.free_tensor(piece)
                row = end


class ShortRows(NamedTuple):
    """Gathers whole tiles of output through a table, which is built once for all batches.

    Elements of any width move as 16-bit units; only single bytes are units of their own.
    """

    x: Any
    y: Any
    sums: Sums
    tiling: Any
    inputs: asc.TQue
    outputs: asc.TQue
    table: asc.LocalTensor
    unit: asc.DataType
    row_bytes: Any
    row_units: Any

    @asc.jit
    def expand(self, chunk: Chunk, first_batch: Any, batches: Any, start: Any, stop: Any) -> None:
        # Nothing else runs during a search here, and the ends of a chunk need none.
        first = 0 if start == 0 else self.sums.find(start, chunk.slices)
        last = chunk.slices - 1
        if stop < self.sums.item(chunk.slices):
            last = self.sums.find(stop - 1, chunk.slices)
        if chunk.preloaded > 0:
            self.stream(chunk, last, stop)
            return
        # With one batch, every tile needs tables; half tiles let the first store start sooner.
        is_slow = batches == 1 and self.row_bytes <= TINY_ROW_BYTES
        tile_slices = (TILE_BYTES // 2 if is_slow else TILE_BYTES) // self.row_bytes
        while start < stop:
            slices = min(tile_slices, last + 1 - first)
            end = min(stop, self.sums.item(first + slices))
            if start < end:
                self.expand_tile(chunk, first_batch, batches, first, slices, start, end)
            start, first = end, self.sums.find(end, chunk.slices)

    @asc.jit
    def preload(self, first_slice: Any, slices: Any) -> Any:
        """Starts to load a chunk's first slices, for tiny rows of one batch. Returns how many."""
        is_streamed = self.tiling.batches == 1 and self.row_bytes <= TINY_ROW_BYTES
        slices = min(slices, PRELOAD_BYTES // self.row_bytes) if is_streamed else 0
        if slices > 0:
            self.fetch(first_slice, 1, slices)
        return slices

    @asc.jit
    def stream(self, chunk: Chunk, last: Any, stop: Any) -> None:
        """A preloaded chunk, up to slice `last` and row `stop`. The loads stay a tile ahead."""
        tile_slices = TILE_BYTES // 2 // self.row_bytes
        start, first, slices = 0, 0, chunk.preloaded
        # Nothing is stored until the first window is ready, so they start small and grow.
        most_rows, limit = tile_slices // 3, min(2 * tile_slices, TABLE_ROWS)
        while start < stop:
            x, source, beyond = self.inputs.deque(self.y.dtype), first, first + slices
            end, slices = min(stop, self.sums.item(beyond)), min(tile_slices, last + 1 - beyond)
            if self.x is not None and end < stop:
                self.fetch(chunk.first_slice + beyond, 1, slices)
            while start < end:
                wanted = asc.ceildiv(end - start, asc.ceildiv(end - start, most_rows))
                # With even counts, a guess at the window's last slice saves a search.
                final = source + (beyond - 1 - source) * wanted // (end - start)
                rows = self.sums.item(final + 1) - start
                if abs(rows - wanted) > wanted // 8 or rows > min(limit, end - start):
                    final, rows = self.sums.find(start + wanted - 1, chunk.slices), wanted
                self.expand_window(chunk, x, first, source, final, start, rows)
                start, source, most_rows = start + rows, final, min(most_rows * 3 // 2, limit)
            self.inputs.free_tensor(x)
            # Indices are made by the vector pipe, where making them early would delay a store.
            if self.x is None and end < stop:
                self.fetch(chunk.first_slice + beyond, 1, slices)
            first = beyond

    @asc.jit
    def expand_window(
        self, chunk: Chunk, x: Any, loaded_from: Any, first: Any, last: Any, start: Any, rows: Any
    ) -> None:
        """Stores the `rows` of slices `first` to `last`. Rows of one unit need no table."""
        target = chunk.first_row + start
        if self.has_single_units():
            y = self.outputs.alloc_tensor(self.y.dtype)
            self.spread(y, self.table, x, loaded_from, first, last, start, rows)
            self.store(y, target, 1, rows)
        else:
            self.build_table(loaded_from, first, last, start, rows)
            self.emit(target, 1, rows, x, 0)

    @asc.jit
    def has_single_units(self) -> Any:
        return self.y.dtype == self.unit and self.row_units == 1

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
                self.build_first_table(chunk, first, slices, start, window, per_store)
            x = self.inputs.deque(dtype)
            for done in range(0, loaded, per_store):
                stored = min(per_store, loaded - done)
                for row in range(start, stop, window):
                    length = min(window, stop - row)
                    if window < rows and (done > 0 or row > start):
                        source = self.sums.find(row, chunk.slices)
                        last = self.sums.find(row + length - 1, chunk.slices)
                        self.build_table(first, source, last, row, length)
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
    def build_first_table(
        self, chunk: Chunk, first: Any, slices: Any, start: Any, rows: Any, batches: Any
    ) -> None:
        last = self.sums.find(start + rows - 1, chunk.slices)
        if batches == 1:
            self.build_table(first, first, last, start, rows)
        else:
            scratch = self.outputs.alloc_tensor(asc.uint16)
            self.spread(scratch, self.table, None, first, first, last, start, rows)
            registers.extend_table(self.table, scratch, rows, batches, slices * self.row_units)
            self.outputs.free_tensor(scratch)

    @asc.jit
    def build_table(self, loaded_from: Any, first: Any, last: Any, start: Any, rows: Any) -> None:
        scratch = self.outputs.alloc_tensor(asc.uint16)
        self.spread(self.table, scratch, None, loaded_from, first, last, start, rows)
        self.outputs.free_tensor(scratch)

    @asc.jit
    def spread(
        self,
        result: Any,
        scratch: Any,
        x: Any,
        loaded_from: Any,
        first: Any,
        last: Any,
        start: Any,
        rows: Any,
    ) -> None:
        """Gives each of the `rows` from `start` on its source, or with `x` the unit there."""
        sums, stride = self.sums.words.reinterpret_cast(asc.uint16), 4 if self.tiling.wide else 2
        window = sums, stride, first, last, start & 0xFFFF, rows
        source = (first - loaded_from) * self.row_units
        registers.mark_starts(result, scratch, x, *window, source, self.row_units)
        registers.spread_items(result, scratch, rows)

    @asc.jit
    def emit(self, target: Any, batches: Any, rows: Any, x: Any, base: Any) -> None:
        y = self.outputs.alloc_tensor(self.y.dtype)
        y_units, x_units = y.reinterpret_cast(self.unit), x.reinterpret_cast(self.unit)
        gathered = y_units, x_units, self.table, batches * rows, base
        if self.has_single_units():
            registers.gather_units(*gathered)
        elif LANES % self.row_units == 0:
            registers.gather_even_rows(*gathered, asc.scalar_get_sff_value(self.row_units, 1))
        else:
            registers.gather_rows(*gathered, self.row_units)
        self.store(y, target, batches, rows)

    @asc.jit
    def store(self, y: Any, target: Any, batches: Any, rows: Any) -> None:
        self.outputs.enque(y)
        y = self.outputs.deque(self.y.dtype)
        gap = (self.tiling.out_rows - rows) * self.row_bytes
        bursts = batches if gap > 0 else 1
        length = batches // bursts * rows * self.row_bytes
        shape = asc.DataCopyExtParams(bursts, length, dst_stride=gap if bursts > 1 else 0)
        asc.data_copy_pad(self.y[target * self.tiling.row :], y, shape, COMPACT)
        self.outputs.free_tensor(y)
