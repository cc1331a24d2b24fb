"""The vector functions for even counts, which need no table: each lane writes one slice's run."""

from typing import Any

import ascpy as asc
from ascpy import reg
from ascpy.ops.repeat_interleave.registers import LANES, filled, lane_numbers


class Runs:
    """Where each lane's slice starts in a window, and how many of the window's rows it makes.

    The window is the `rows` from `origin` on, which slices `first` to `last` make. It fits a tile,
    so the low 16 bits of the `sums`, which lie `stride` apart, place them.
    """

    def __init__(
        self, sums: Any, stride: Any, first: Any, last: Any, origin: Any, rows: Any
    ) -> None:
        dtype = asc.uint16
        self.sums, self.stride, self.first, self.last = sums, stride, first * stride, last * stride
        self.every, self.index = reg.create_mask(dtype), reg.RegTensor(dtype)
        self.origin, self.rows = filled(dtype, origin), filled(dtype, rows)
        reg.muls(self.index, lane_numbers(dtype), stride, self.every)
        reg.adds(self.index, self.index, self.first, self.every)

    def take(self, mask: reg.MaskReg) -> tuple[reg.RegTensor, reg.RegTensor]:
        index, inner = self.index, reg.MaskReg()
        start, end, length = (reg.RegTensor(asc.uint16) for _ in range(3))
        # The first and the last slice may reach beyond the window.
        reg.compares(inner, index, self.first, mask, reg.CMPMODE.GT)
        reg.gather(start, self.sums, index, inner)
        reg.sub(start, start, self.origin, inner)
        reg.compares(inner, index, self.last, mask, reg.CMPMODE.LT)
        reg.adds(end, index, self.stride, inner)
        reg.gather(end, self.sums, end, inner)
        reg.sub(end, end, self.origin, inner)
        reg.select(end, end, self.rows, inner)
        reg.sub(length, end, start, mask)
        reg.adds(index, index, LANES * self.stride, self.every)
        return start, length


@asc.vf
def find_longest(
    result: Any, sums: Any, stride: int, first: int, last: int, origin: int, rows: int
) -> None:
    """result[0] = the most rows that one slice makes"""
    runs, slices = Runs(sums, stride, first, last, origin, rows), last + 1 - first
    longest = filled(asc.uint16, 0)
    remaining = reg.Counter(slices)
    for _ in range(0, slices, LANES):
        _start, length = runs.take(reg.update_mask(asc.uint16, remaining))
        reg.max(longest, longest, length, runs.every)
    reg.reduce_max(longest, longest, runs.every)
    reg.store_align(result, longest, runs.every)


@asc.vf
def scatter_runs(
    y: Any,
    x: Any,
    sums: Any,
    stride: int,
    first: int,
    last: int,
    origin: int,
    rows: int,
    base: int,
    row_units: int,
    longest: int,
) -> None:
    """Writes the window's rows. Its first slice is at x[base]."""
    dtype, runs, slices = (
        asc.uint16,
        Runs(sums, stride, first, last, origin, rows),
        last + 1 - first,
    )
    source, index, value, target = (reg.RegTensor(dtype) for _ in range(4))
    every, active, remaining = runs.every, reg.MaskReg(), reg.Counter(slices)
    reg.muls(source, lane_numbers(dtype), row_units, every)
    reg.adds(source, source, base, every)
    for _ in range(0, slices, LANES):
        mask = reg.update_mask(dtype, remaining)
        start, length = runs.take(mask)
        reg.muls(start, start, row_units, mask)
        for unit in range(row_units):
            reg.adds(index, source, unit, mask)
            reg.gather(value, x, index, mask)
            reg.adds(target, start, unit, mask)
            for copy in range(longest):
                reg.compares(active, length, copy, mask, reg.CMPMODE.GT)
                reg.scatter(y, reg.view(value, y.dtype), target, active)
                reg.adds(target, target, row_units, mask)
        reg.adds(source, source, LANES * row_units, every)
