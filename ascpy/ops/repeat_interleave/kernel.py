"""The kernel: each core finds its share of the output, then expands it.

The cores form teams, which split the batches. The members of a team each sum one chunk of the
counts, tell each other their totals, and split the rows that those chunks make.
"""

from typing import Any

import ascpy as asc
from ascpy.ops.repeat_interleave.expansion import Chunk, LongRows, ShortRows
from ascpy.ops.repeat_interleave.sums import Sums, tensor_at
from ascpy.ops.repeat_interleave.tiling import (
    LONG_ROW_BYTES,
    MAX_CORES,
    SUMS_BYTES,
    TABLE_ROWS,
    TILE_BYTES,
    RepeatInterleaveTiling,
    Rows,
)

# A share may be uneven by one part in this many, if it then ends where the data does.
SLACK = 8
# Few bytes of an input this large are read twice, and in L2 it would push the output out.
UNCACHED_BYTES = 16 << 20


def reserve(pipe: asc.TPipe, size: int, dtype: asc.DataType) -> asc.LocalTensor:
    buffer = asc.TBuf()
    pipe.init_buffer(buffer, size)
    return buffer.get(dtype)


@asc.jit
def member_start(totals: Sums, member: Any, members: Any, cost: Any, work: Any) -> tuple[Any, Any]:
    """Where a member's share starts, if each chunk counts as its `cost` and then its rows.

    That is at its own chunk, which it has in UB already, unless the counts are skewed. Returns
    the chunk too.
    """
    start, owner = totals.item(member) + member * cost, member
    even = work * member // members
    # The less it costs to read other counts, the less unevenness is worth it.
    share, count_cost = work // members, cost - totals.tiling.chunk
    if abs(start - even) > min(share // SLACK, share // (4 * SLACK) + count_cost):
        start, owner = even, totals.find(even, members, cost)
    return start, owner


@asc.jit
def team_start(team: Any, teams: Any, batches: Any, rows: Any) -> Any:
    if batches >= teams * SLACK:
        return batches * team // teams * rows
    return batches * rows * team // teams


@asc.jit
def expand_share(expansion: Any, chunk: Chunk, first_row: Any, rows: Any, tiling: Any) -> None:
    """This team's part of those rows of every batch: a batch's end, whole ones, and a start."""
    team, teams = asc.get_block_idx() // tiling.members, asc.get_block_num() // tiling.members
    batches = tiling.batches * tiling.pieces
    at, end = team_start(team, teams, batches, rows), team_start(team + 1, teams, batches, rows)
    while at < end:
        start = at % rows
        stop = min(rows, start + end - at)
        count = max((end - at) // rows, 1) if start == 0 else 1
        expansion.expand(chunk, at // rows, count, first_row + start, first_row + stop)
        at += count * (stop - start)


@asc.jit
def repeat_evenly(x: Any, y: Any, rows: int, count: int, row: int) -> None:
    if x is None:
        asc.tensor(y, (count,))[:] = 0
    elif row == 1:
        asc.tensor(y, (rows, count))[...] = asc.tensor(x, (rows, 1))
    else:
        asc.tensor(y, (rows, count, row))[...] = asc.tensor(x, (rows, 1, row))


@asc.jit
def repeat_interleave_kernel(
    x: "asc.GlobalAddress | None",
    repeats: asc.GlobalAddress,
    y: asc.GlobalAddress,
    workspace: asc.GlobalAddress[asc.int64],
    tiling: RepeatInterleaveTiling,
    key: asc.ConstExpr[int],
) -> None:
    if x is None and (y.dtype != repeats.dtype or key == Rows.LONG):
        return  # The tiling never chooses these.
    x_gm = None if x is None else tensor_at(x)
    counts, y_gm, mailboxes = tensor_at(repeats), tensor_at(y), tensor_at(workspace)
    for tensor, length in (x_gm, tiling.batches * tiling.row), (counts, 1):
        if tensor is not None and length * tiling.slices * tensor.dtype.sizeof() > UNCACHED_BYTES:
            tensor.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
    if key == Rows.EVEN:
        repeat_evenly(x_gm, y_gm, tiling.batches, tiling.out_rows, tiling.row)
        return
    pipe, inputs = asc.TPipe(), asc.TQue(asc.TPosition.VECIN)
    # The totals have a queue of their own, to overtake the slices that wait in `inputs`.
    mail = asc.TQue(asc.TPosition.VECIN)
    pipe.init_buffer(mail, 1, 8 * MAX_CORES)
    pipe.init_buffer(inputs, 2, TILE_BYTES)
    message = reserve(pipe, 32, asc.int64)
    count_sums = reserve(pipe, SUMS_BYTES, asc.uint32)
    chunk_sums = reserve(pipe, 8 * (MAX_CORES + 1), asc.uint32)
    sums, totals = Sums(count_sums, tiling), Sums(chunk_sums, tiling)
    sums.set_item(0, 0)
    totals.set_item(0, 0)
    expansion: LongRows | ShortRows
    if key == Rows.LONG:
        pieces = asc.TQueBind(asc.TPosition.VECIN, asc.TPosition.VECOUT)
        pipe.init_buffer(pieces, 4, 2 * LONG_ROW_BYTES)
        expansion = LongRows(x_gm, y_gm, sums, tiling, pieces)
    else:
        outputs, table = asc.TQue(asc.TPosition.VECOUT), reserve(pipe, 2 * TABLE_ROWS, asc.uint16)
        pipe.init_buffer(outputs, 2, TILE_BYTES)
        unit = asc.uint8 if y.dtype == asc.uint8 else asc.uint16
        row_bytes = tiling.row * y.dtype.sizeof()
        row_units = tiling.row * (y.dtype.sizeof() // unit.sizeof())
        expansion = ShortRows(
            x_gm, y_gm, sums, tiling, inputs, outputs, table, unit, row_bytes, row_units
        )
    members, cost = tiling.members, tiling.chunk_cost
    member = asc.get_block_idx() % members

    def sum_chunk(first: Any, slices: Any) -> None:
        if slices > 0:
            sums.add_up(inputs, counts[first:], slices)

    def exchange(total: Any, bank: Any) -> None:
        if members == 1:
            totals.set_item(1, total)
        else:
            mine = bank * asc.get_block_num() + asc.get_block_idx()
            message.set_value(0, total)
            asc.data_copy_pad(mailboxes[mine:], message, asc.DataCopyExtParams(1, 8))
            asc.sync_all()
            totals.add_up(mail, mailboxes[mine - member :], members)

    def discard(preloaded: Any) -> Any:
        if preloaded > 0:
            inputs.free_tensor(inputs.deque(y.dtype))
        return 0

    def slices_from(first: Any) -> Any:
        return min(max(tiling.slices - first, 0), tiling.chunk)

    rows_done = 0
    rounds = asc.ceildiv(tiling.slices, members * tiling.chunk)
    for turn in range(rounds):
        own = (turn * members + member) * tiling.chunk
        own_slices = slices_from(own)
        sum_chunk(own, own_slices)
        preloaded = 0
        if isinstance(expansion, ShortRows) and members == asc.get_block_num():
            # GM would idle at the barrier, and most cores go on to expand their own chunk.
            preloaded = expansion.preload(own, own_slices)
        exchange(sums.item(own_slices), turn % 2)

        round_rows = totals.item(members)
        work = round_rows + members * cost
        start, first = member_start(totals, member, members, cost, work)
        stop, last = member_start(totals, member + 1, members, cost, work)
        owners = min(last + 1, members) - first
        for step in range(owners):
            # A member's own chunk comes first, while its sums are still in UB.
            owner = first + (max(member - first, 0) + step) % owners
            before = totals.item(owner)
            origin, first_row = before + (owner + 1) * cost, rows_done + before
            room = min(totals.item(owner + 1) - before, tiling.out_rows - first_row)
            row, end = max(start - origin, 0), min(stop - origin, room)
            if row < end:
                first_slice = (turn * members + owner) * tiling.chunk
                slices = slices_from(first_slice)
                if owner != member or row > 0:
                    preloaded = discard(preloaded)
                if owner != member:
                    sum_chunk(first_slice, slices)
                chunk = Chunk(first_slice, slices, first_row, preloaded)
                expand_share(expansion, chunk, row, end - row, tiling)
                preloaded = 0
        discard(preloaded)
        rows_done = min(rows_done + round_rows, tiling.out_rows)
