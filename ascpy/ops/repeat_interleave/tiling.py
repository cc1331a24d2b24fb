"""What the host works out: the output's shape, and how the cores share the work."""

from enum import IntEnum
from typing import Any

import ascpy as asc

TILE_BYTES = 32 * 1024
TABLE_ROWS = 16 * 1024
SUMS_BYTES = 86 * 1024
MAX_CORES = 120
# Longer rows make efficient copies by themselves, in pieces of up to twice this.
LONG_ROW_BYTES = 8 * 1024
UB_BYTES = 4 * TILE_BYTES + 2 * TABLE_ROWS + SUMS_BYTES + 2048
MIN_CORE_BYTES = 4 * 1024
# A core sums this many counts in less time than it takes the cores to meet.
FEW_COUNTS = 2048


class Rows(IntEnum):
    SHORT = 0
    LONG = 1
    # Of any length, with one count for all.
    EVEN = 2


class RepeatInterleaveTiling(asc.Struct):
    """x is [batches, slices, row] and y is [batches, out_rows, row].

    With a single count every slice is a batch of its own, so that `slices` is 1.
    """

    batches: int
    slices: int
    out_rows: int
    row: int
    # Long rows are cut into `pieces` of `piece` elements, which are shared out like batches.
    pieces: int
    piece: int
    # The cores form teams. In each round, each member of a team sums `chunk` counts.
    members: int
    chunk: int
    # What it takes to read a chunk, in output rows.
    chunk_cost: int
    # The sums need more than 31 bits.
    wide: bool


def repeated_shape(x: Any, repeats: Any, axis: int) -> Any:
    if x is None:
        assert repeats.rank == 1, f"without x, repeats must be 1-D, not of shape {repeats.shape}"
        assert axis in (0, -1), f"without x there is one dimension, and no dimension {axis}"
        return (asc.Shape.UNKNOWN,)
    assert -x.rank <= axis < x.rank, f"x has shape {x.shape}, and so no dimension {axis}"
    assert repeats.rank <= 1, f"repeats must be a scalar or 1-D, not of shape {repeats.shape}"
    assert repeats.size == 1 or repeats.size == x.shape[axis], (
        f"repeats has {repeats.size} entries; it needs 1, or one for each of {x.shape[axis]} slices"
    )
    dim = axis % x.rank
    return x.shape[:dim] + (asc.Shape.UNKNOWN,) + x.shape[dim + 1 :]  # noqa: RUF005


def share_out(x: Any, repeats: Any, y: Any, axis: int, cores: int, ub_size: int) -> Any:
    assert ub_size >= UB_BYTES, f"the kernel needs {UB_BYTES} bytes of UB, not {ub_size}"
    dim = axis % y.rank
    batches, out_rows, row = y.shape[:dim].size, y.shape[dim], y.shape[dim + 1 :].size
    if x is None:
        assert y.dtype == repeats.dtype, "without x, y must have the dtype of repeats"
        slices = repeats.size
        assert y.itemsize == 8 or slices <= 2**31, f"int32 cannot number {slices} slices"
    else:
        slices = x.shape[dim]
    assert slices > 0, f"no slices cannot be repeated into {out_rows}"
    row_bytes, count_bytes = row * y.itemsize, repeats.size * repeats.itemsize
    moved = batches * (slices + out_rows) * row_bytes + count_bytes
    cores = min(cores, MAX_CORES, asc.ceildiv(moved, MIN_CORE_BYTES))
    if repeats.size == 1:
        # As in CANN, a single count is not read: it follows from the output's size.
        assert out_rows % slices == 0, f"one count cannot turn {slices} slices into {out_rows}"
        even = RepeatInterleaveTiling(batches=batches * slices, slices=1, row=row)
        even.out_rows = out_rows // slices
        return asc.Launch(even, blocks=cores, key=Rows.EVEN)

    # Every team reads all the counts. The more teams, the longer the runs that a core copies.
    teams = cores
    if count_bytes * cores > moved // 25:
        is_small = slices <= FEW_COUNTS and moved < 8 * 1024 * 1024
        teams = cores if is_small else 1
        while cores % (2 * teams) == 0 and count_bytes * 2 * teams <= moved // 100:
            teams *= 2
    members = cores // teams

    wide = out_rows >= 2**31
    longest_chunk = SUMS_BYTES // (8 if wide else 4) - 1
    chunk = asc.ceildiv(slices, members * asc.ceildiv(slices, members * longest_chunk))
    pieces = asc.ceildiv(row_bytes, 2 * LONG_ROW_BYTES)
    piece = asc.ceildiv(row, pieces)
    tiling = RepeatInterleaveTiling(
        batches=batches,
        slices=slices,
        out_rows=out_rows,
        row=row,
        pieces=asc.ceildiv(row, piece),
        piece=piece,
        members=members,
        chunk=chunk,
        chunk_cost=chunk + chunk * repeats.itemsize * teams // (batches * row_bytes),
        wide=wide,
    )
    key = Rows.LONG if row_bytes > LONG_ROW_BYTES else Rows.SHORT
    # Two banks of one sum a core, so that a round needs only one barrier.
    return asc.Launch(tiling, blocks=cores, key=key, workspace=2 * 8 * cores if members > 1 else 0)
