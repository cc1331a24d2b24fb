"""The vector functions: running sums of the counts, the table of sources, and the gather.

A table has one uint16 for each output row of a tile: where its source starts in the input tile.
"""

from typing import Any

import ascpy as asc
from ascpy import reg

LANES = reg.lanes(asc.uint16)


def filled(dtype: asc.DataType, value: Any) -> reg.RegTensor:
    register = reg.RegTensor(dtype)
    reg.duplicate(register, value)
    return register


def lane_numbers(dtype: asc.DataType, start: int = 0) -> reg.RegTensor:
    # Arange exists only for signed types, and indices must be unsigned.
    lane = reg.RegTensor(asc.int16 if dtype == asc.uint16 else asc.int32)
    reg.arange(lane, start)
    return reg.view(lane, dtype)


@asc.vf
def add_counts(sums: Any, counts: Any, count: int, stride: int, limit: int) -> None:
    """Continues the running sum at sums[0]. It stops at `limit`, whatever the counts hold.

    Each lane walks a run of its own, twice: for the run's total, then for its results.
    """
    dtype, lanes = asc.uint32, reg.lanes(asc.uint32)
    every, active = reg.create_mask(dtype), reg.MaskReg()
    lane, zero = lane_numbers(dtype), filled(dtype, 0)
    start, index, value, total, carried = (reg.RegTensor(dtype) for _ in range(5))
    reg.load_align(carried, sums, reg.LoadDist.DIST_BRC_B32)
    # An odd length spreads the lanes over UB's banks.
    run = asc.ceildiv(count, lanes) | 1
    reg.muls(start, lane, run * stride, every)

    def add_value() -> None:
        reg.add(total, total, value, every)
        reg.mins(total, total, limit, every)

    def take_next() -> None:
        reg.compares(active, index, count * stride, every, reg.CMPMODE.LT)
        reg.gather(value, counts, index, active)
        reg.adds(index, index, stride, every)
        reg.mins(value, value, limit, every)
        add_value()

    def look_back(distance: int, otherwise: reg.RegTensor) -> None:
        reg.compares(active, lane, distance, every, reg.CMPMODE.GE)
        reg.sub(index, lane, filled(dtype, distance), active)
        reg.permute(value, total, index)
        reg.select(value, value, otherwise, active)

    reg.move(index, start)
    reg.move(total, zero)
    for _ in range(run):
        take_next()

    look_back(1, carried)
    reg.move(total, value)
    for level in range(lanes.bit_length() - 1):
        look_back(1 << level, zero)
        add_value()

    target = reg.RegTensor(dtype)
    reg.muls(target, lane, run, every)
    reg.adds(target, target, 1, every)
    reg.move(index, start)
    for _ in range(run):
        take_next()
        reg.scatter(sums, total, target, active)
        reg.adds(target, target, 1, every)


@asc.vf
def store_units(y: Any, value: reg.RegTensor, mask: reg.MaskReg) -> None:
    # Bytes too are held in 16-bit lanes.
    if y.dtype == asc.uint16:
        reg.store_align(y, value, mask)
    else:
        reg.store_align(y, reg.view(value, y.dtype), mask, reg.StoreDist.DIST_PACK_B16)


class Tally:
    """Counts the chosen lanes of one register after another."""

    def __init__(self) -> None:
        self.every, self.earlier = reg.create_mask(asc.uint16), filled(asc.uint16, 0)

    def through(self, ones: reg.RegTensor, chosen: reg.MaskReg) -> reg.RegTensor:
        """How many are chosen up to each lane, itself included. `ones` is 1 in those, else 0."""
        count, total = reg.RegTensor(asc.uint16), reg.RegTensor(asc.uint16)
        reg.unsqueeze(count, chosen)
        reg.add(count, count, ones, self.every)
        reg.duplicate(total, count, self.every, reg.HighLowPart.HIGHEST)
        reg.add(count, count, self.earlier, self.every)
        reg.add(self.earlier, self.earlier, total, self.every)
        return count


@asc.vf
def mark_starts(
    marks: Any,
    items: Any,
    x: Any,
    sums: Any,
    stride: int,
    first: int,
    last: int,
    origin: int,
    rows: int,
    source: int,
    step: int,
) -> None:
    """Lists the slices from `first` to `last` that make rows, and marks where later ones start.

    An item is the slice's source, or with `x` the unit that is there. The `rows` lie within a tile
    of `origin`, so the low 16 bits of `sums` place them.
    """
    dtype, zero = asc.uint16, filled(marks.dtype, 0)
    whole = reg.create_mask(marks.dtype)
    for at in range(0, rows, reg.lanes(marks.dtype)):
        reg.store_align(marks + at, zero, whole)
    reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_STORE)

    listed, lane = Tally(), lane_numbers(dtype)
    index, sources, start, end, ones = (reg.RegTensor(dtype) for _ in range(5))
    every, appears, is_edge, is_later = listed.every, *(reg.MaskReg() for _ in range(3))
    first_row, one, remaining = (
        filled(dtype, origin),
        filled(dtype, 1),
        reg.Counter(last + 1 - first),
    )
    reg.muls(index, lane, stride, every)
    reg.adds(index, index, first * stride, every)
    reg.muls(sources, lane, step, every)
    reg.adds(sources, sources, source, every)
    reg.duplicate(listed.earlier, 0xFFFF)  # The first item is number 0.
    for _ in range(0, last + 1 - first, LANES):
        mask = reg.update_mask(dtype, remaining)
        reg.gather(start, sums, index, mask)
        reg.adds(end, index, stride, mask)
        reg.gather(end, sums, end, mask)
        # Only the first and the last count can be a multiple of 65,536 and not be zero.
        reg.compare(appears, start, end, mask, reg.CMPMODE.NE)
        reg.compares(is_edge, index, last * stride, mask, reg.CMPMODE.EQ)
        reg.bitwise_or(appears, appears, is_edge, mask)
        reg.sub(start, start, first_row, mask)
        reg.compares(is_later, index, first * stride, appears, reg.CMPMODE.GT)
        reg.compares(is_later, start, rows, is_later, reg.CMPMODE.LT)
        reg.scatter(marks, reg.view(one, marks.dtype), start, is_later)

        reg.compares(is_edge, index, first * stride, mask, reg.CMPMODE.EQ)
        reg.bitwise_or(appears, is_later, is_edge, mask)
        reg.duplicate(ones, 1, appears)
        item = sources
        if x is not None:
            item = reg.RegTensor(dtype)
            reg.gather(item, x, sources, appears)
        reg.scatter(items, item, listed.through(ones, appears), appears)
        reg.adds(index, index, LANES * stride, every)
        reg.adds(sources, sources, (LANES * step) & 0xFFFF, every)


@asc.vf
def spread_items(marks: Any, items: Any, rows: int) -> None:
    """Overwrites each row's mark with the item of its slice."""
    passed, is_marked = Tally(), reg.MaskReg()
    ones, item = reg.RegTensor(marks.dtype), reg.RegTensor(asc.uint16)
    dist = reg.LoadDist.DIST_NORM if marks.dtype == asc.uint16 else reg.LoadDist.DIST_UNPACK_B8
    for at in range(0, rows, LANES):
        reg.load_align(ones, marks + at, dist)
        reg.compares(is_marked, reg.view(ones, asc.uint16), 0, passed.every, reg.CMPMODE.NE)
        numbers = passed.through(reg.view(ones, asc.uint16), is_marked)
        reg.gather(item, items, numbers, passed.every)
        store_units(marks + at, item, passed.every)


class Position:
    """Each lane's `i // length * scale` and `i % length + bias`, stepped with no division.

    Lanes start at i = `start`, and move on by `step`.
    """

    def __init__(
        self, length: Any, scale: Any = 1, bias: Any = 0, start: int = 0, step: int = LANES
    ) -> None:
        dtype = asc.uint16
        self.every, lane = reg.create_mask(dtype), lane_numbers(dtype, start)
        row, column = reg.RegTensor(dtype), reg.RegTensor(dtype)
        reg.div(row, lane, filled(dtype, length), self.every)
        reg.muls(column, row, length, self.every)
        reg.sub(column, lane, column, self.every)
        reg.adds(column, column, bias, self.every)
        reg.muls(row, row, scale, self.every)
        rows, columns = step // length, step % length
        self.row, self.column, self.wraps_from = row, column, length - columns + bias
        self.row_steps = [filled(dtype, (n * scale) & 0xFFFF) for n in (rows + 1, rows)]
        self.column_steps = [filled(dtype, n & 0xFFFF) for n in (columns - length, columns)]

    def advance(self) -> None:
        wraps, step = reg.MaskReg(), reg.RegTensor(asc.uint16)
        reg.compares(wraps, self.column, self.wraps_from, self.every, reg.CMPMODE.GE)
        for value, (wrapped, plain) in (self.row, self.row_steps), (self.column, self.column_steps):
            reg.select(step, wrapped, plain, wraps)
            reg.add(value, value, step, self.every)


@asc.vf
def extend_table(table: Any, first_batch: Any, rows: int, batches: int, batch_units: int) -> None:
    """The table of several batches, whose sources lie `batch_units` apart."""
    at, source = Position(rows, scale=batch_units), reg.RegTensor(asc.uint16)
    remaining = reg.Counter(batches * rows)
    for offset in range(0, batches * rows, LANES):
        mask = reg.update_mask(asc.uint16, remaining)
        reg.gather(source, first_batch, at.column, mask)
        reg.add(source, source, at.row, mask)
        reg.store_align(table + offset, source, mask)
        at.advance()


@asc.vf
def move_units(y: Any, x: Any, source: reg.RegTensor, mask: reg.MaskReg) -> None:
    value = reg.RegTensor(asc.uint16)
    reg.gather(value, x, source, mask)
    store_units(y, value, mask)


@asc.vf
def gather_units(y: Any, x: Any, table: Any, rows: int, base: int) -> None:
    """y[i] = x[base + table[i]]"""
    source, remaining = reg.RegTensor(asc.uint16), reg.Counter(rows)
    for offset in range(0, rows, LANES):
        mask = reg.update_mask(asc.uint16, remaining)
        reg.load_align(source, table + offset)
        reg.adds(source, source, base, mask)
        move_units(y + offset, x, source, mask)


@asc.vf
def gather_rows(y: Any, x: Any, table: Any, rows: int, base: int, row_units: int) -> None:
    """y[i * row_units + j] = x[base + table[i] + j]"""
    # Each step of a position waits for the one before, so two take turns.
    positions = [Position(row_units, bias=base, start=at, step=2 * LANES) for at in (0, LANES)]
    source, remaining = reg.RegTensor(asc.uint16), reg.Counter(rows * row_units)
    for offset in range(0, rows * row_units, 2 * LANES):
        for turn, at in enumerate(positions):
            mask = reg.update_mask(asc.uint16, remaining)
            reg.gather(source, table, at.row, mask)
            reg.add(source, source, at.column, mask)
            move_units(y + offset + turn * LANES, x, source, mask)
            at.advance()


@asc.vf
def gather_even_rows(y: Any, x: Any, table: Any, rows: int, base: int, shift: int) -> None:
    """The same for rows of `1 << shift` units, which fill a register exactly."""
    dtype = asc.uint16
    every, lane = reg.create_mask(dtype), lane_numbers(dtype)
    row, column, source = (reg.RegTensor(dtype) for _ in range(3))
    reg.shift_rights(row, lane, shift, every)
    reg.bitwise_and(column, lane, filled(dtype, (1 << shift) - 1), every)
    reg.adds(column, column, base, every)
    remaining = reg.Counter(rows << shift)
    for offset in range(0, rows << shift, LANES):
        mask = reg.update_mask(dtype, remaining)
        reg.gather(source, table, row, mask)
        reg.add(source, source, column, mask)
        move_units(y + offset, x, source, mask)
        reg.adds(row, row, LANES >> shift, every)


@asc.vf
def count_up(x: Any, first: asc.int64, count: int) -> None:
    """x[i] = first + i"""
    lanes, value = reg.lanes(x.dtype), reg.RegTensor(x.dtype)
    every = reg.create_mask(x.dtype)
    reg.arange(value, first)
    for offset in range(0, count, lanes):
        reg.store_align(x + offset, value, every)
        reg.adds(value, value, lanes, every)
