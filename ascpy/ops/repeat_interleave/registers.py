"""The vector functions: running sums of the counts, the table of sources, and the gather.

A table has one uint16 for each output row of a tile: where its source starts in the input tile.
"""

from collections.abc import Callable
from typing import Any

import ascpy as asc
from ascpy import reg

LANES = reg.lanes(asc.uint16)


def filled(dtype: asc.DataType, value: Any) -> reg.RegTensor:
    register = reg.RegTensor(dtype)
    reg.duplicate(register, value)
    return register


def lane_numbers(dtype: asc.DataType) -> reg.RegTensor:
    # Arange exists only for signed types, and indices must be unsigned.
    lane = reg.RegTensor(asc.int16 if dtype == asc.uint16 else asc.int32)
    reg.arange(lane, 0)
    return reg.view(lane, dtype)


@asc.vf
def scan(
    dst: Any, src: Any, count: int, seed: Any, combine: Callable[..., None], stride: int, shift: int
) -> None:
    """dst[shift + i] = seed, src[0], src[stride] ... src[i * stride], all combined.

    Each lane walks a run of its own, twice: for the run's total, then for its results.
    """
    dtype, lanes = dst.dtype, reg.lanes(dst.dtype)
    every, active = reg.create_mask(dtype), reg.MaskReg()
    lane, zero = lane_numbers(dtype), filled(dtype, 0)
    start, index, value, total = (reg.RegTensor(dtype) for _ in range(4))
    # An odd length spreads the lanes over UB's banks.
    run = asc.ceildiv(count, lanes) | 1
    reg.muls(start, lane, run * stride, every)

    def take_next() -> None:
        reg.compares(active, index, count * stride, every, reg.CMPMODE.LT)
        reg.gather(value, src, index, active)
        reg.adds(index, index, stride, every)
        combine(total, value, every)

    def look_back(distance: int, otherwise: reg.RegTensor) -> None:
        reg.compares(active, lane, distance, every, reg.CMPMODE.GE)
        reg.sub(index, lane, filled(dtype, distance), active)
        reg.permute(value, total, index)
        reg.select(value, value, otherwise, active)

    reg.move(index, start)
    reg.move(total, zero)
    for _ in range(run):
        take_next()

    look_back(1, seed)
    reg.move(total, value)
    for level in range(lanes.bit_length() - 1):
        look_back(1 << level, zero)
        combine(total, value, every)

    reg.local_mem_bar(reg.MemType.VEC_LOAD, reg.MemType.VEC_STORE)
    target = reg.RegTensor(dtype)
    reg.muls(target, lane, run, every)
    reg.adds(target, target, shift, every)
    reg.move(index, start)
    for _ in range(run):
        take_next()
        reg.scatter(dst, total, target, active)
        reg.adds(target, target, 1, every)


@asc.vf
def add_counts(sums: Any, counts: Any, count: int, stride: int, limit: int) -> None:
    """Continues the running sum at sums[0]. It stops at `limit`, whatever the counts hold."""

    def add_up_to_limit(total: reg.RegTensor, value: reg.RegTensor, mask: reg.MaskReg) -> None:
        reg.mins(value, value, limit, mask)
        reg.add(total, total, value, mask)
        reg.mins(total, total, limit, mask)

    carried = reg.RegTensor(asc.uint32)
    reg.load_align(carried, sums, reg.LoadDist.DIST_BRC_B32)
    scan(sums, counts, count, carried, add_up_to_limit, stride, 1)


@asc.vf
def fill_table(table: Any, rows: int, source: int) -> None:
    every, value = reg.create_mask(asc.uint16), filled(asc.uint16, source)
    for at in range(0, rows, LANES):
        reg.store_align(table + at, value, every)


@asc.vf
def mark_starts(
    table: Any, sums: Any, stride: int, first: int, last: int, origin: int, source: int, step: int
) -> None:
    """Writes the source of each slice after `first`, up to `last`, at the row where it starts.

    Those rows lie within a tile of `origin`, so the low 16 bits of `sums` place them.
    """
    dtype = asc.uint16
    every, lane = reg.create_mask(dtype), lane_numbers(dtype)
    index, value, start, end = (reg.RegTensor(dtype) for _ in range(4))
    appears, is_last = reg.MaskReg(), reg.MaskReg()
    first_row, remaining = filled(dtype, origin), reg.Counter(last - first)
    reg.muls(index, lane, stride, every)
    reg.adds(index, index, (first + 1) * stride, every)
    reg.muls(value, lane, step, every)
    reg.adds(value, value, source + step, every)
    for _ in range(0, last - first, LANES):
        mask = reg.update_mask(dtype, remaining)
        reg.gather(start, sums, index, mask)
        reg.adds(end, index, stride, mask)
        reg.gather(end, sums, end, mask)
        # Only the last count can be a multiple of 65,536 and not be zero.
        reg.compare(appears, start, end, mask, reg.CMPMODE.NE)
        reg.compares(is_last, index, last * stride, mask, reg.CMPMODE.EQ)
        reg.bitwise_or(appears, appears, is_last, mask)
        reg.sub(start, start, first_row, mask)
        reg.scatter(table, value, start, appears)
        reg.adds(index, index, LANES * stride, every)
        reg.adds(value, value, (LANES * step) & 0xFFFF, every)


@asc.vf
def spread_marks(table: Any, rows: int) -> None:
    """Gives each row the latest mark, which is also the greatest."""

    def keep_greater(total: reg.RegTensor, value: reg.RegTensor, mask: reg.MaskReg) -> None:
        reg.max(total, total, value, mask)

    scan(table, table, rows, filled(asc.uint16, 0), keep_greater, 1, 0)


class Position:
    """Each lane's `i // length * scale` and `i % length + bias`, stepped with no division."""

    def __init__(self, length: Any, scale: Any = 1, bias: Any = 0) -> None:
        dtype = asc.uint16
        self.every, lane = reg.create_mask(dtype), lane_numbers(dtype)
        row, column = reg.RegTensor(dtype), reg.RegTensor(dtype)
        reg.div(row, lane, filled(dtype, length), self.every)
        reg.muls(column, row, length, self.every)
        reg.sub(column, lane, column, self.every)
        reg.adds(column, column, bias, self.every)
        reg.muls(row, row, scale, self.every)
        rows, columns = LANES // length, LANES % length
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
    # Bytes too are gathered into 16-bit lanes.
    value = reg.RegTensor(asc.uint16)
    reg.gather(value, x, source, mask)
    if y.dtype == asc.uint16:
        reg.store_align(y, value, mask)
    else:
        reg.store_align(y, reg.view(value, y.dtype), mask, reg.StoreDist.DIST_PACK_B16)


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
    at, source = Position(row_units, bias=base), reg.RegTensor(asc.uint16)
    remaining = reg.Counter(rows * row_units)
    for offset in range(0, rows * row_units, LANES):
        mask = reg.update_mask(asc.uint16, remaining)
        reg.gather(source, table, at.row, mask)
        reg.add(source, source, at.column, mask)
        move_units(y + offset, x, source, mask)
        at.advance()


@asc.vf
def count_up(x: Any, first: asc.int64, count: int) -> None:
    """x[i] = first + i"""
    lanes, value = reg.lanes(x.dtype), reg.RegTensor(x.dtype)
    every = reg.create_mask(x.dtype)
    reg.arange(value, first)
    for offset in range(0, count, lanes):
        reg.store_align(x + offset, value, every)
        reg.adds(value, value, lanes, every)
