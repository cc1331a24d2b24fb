"""The kernel: each core finds its share of the output, then expands it.

The cores form teams, which split the batches. The members of a team each sum one chunk of the
counts, tell each other their totals, and split the rows that those chunks make.
"""

from typing import Any

import ascpy as asc
from ascpy.ops.repeat_interleave.expansion import Chunk, LongRows, ShortRows
from ascpy.ops.repeat_interleave.sums import Sums, tensor_at
from ascpy.ops.repeat_interleave.tiling import MAX_CORES, SUMS_BYTES, RepeatInterleaveTiling, Rows

# A share may be uneven by one part in this many, if it then ends where the data does.
SLACK = 8


@asc.jit
def member_start(totals: Sums, member: Any, members: Any, chunk_cost: Any) -> Any:
    """Where a member's share starts, if each chunk counts as its cost and then its rows.

    That is at its own chunk, which it has in UB already, unless the counts are skewed.
    """
    work = totals.at(members) + members * chunk_cost
    even, own = work * member // members, totals.at(member) + member * chunk_cost
    return own if abs(own - even) <= work // (members * SLACK) else even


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
def repeat_interleave_kernel(
    x: "asc.GlobalAddress | None",
    repeats: asc.GlobalAddress,
    y: asc.GlobalAddress,
    workspace: asc.GlobalAddress[asc.int64],  # type: ignore[type-arg, name-defined]
    tiling: RepeatInterleaveTiling,
    key: asc.ConstExpr[int],
) -> None:
    if x is None and (y.dtype != repeats.dtype or key == Rows.LONG):
        return  # The tiling never chooses these.
    x_gm = None if x is None else tensor_at(x)
    counts, y_gm, mailboxes = tensor_at(repeats), tensor_at(y), tensor_at(workspace)
    pipe, outbox = asc.TPipe(), asc.TBuf()
    pipe.init_buffer(outbox, 32)
    sums = Sums(pipe, SUMS_BYTES, tiling.wide, tiling.out_rows)
    totals = Sums(pipe, 8 * (MAX_CORES + 1), tiling.wide, tiling.out_rows)
    expansion = (LongRows if key == Rows.LONG else ShortRows)(pipe, x_gm, y_gm, sums, tiling)
    members, cost = tiling.members, tiling.chunk_cost
    member = asc.get_block_idx() % members

    def sum_chunk(first: Any, slices: Any) -> None:
        if tiling.slices == 1:
            sums.put(1, tiling.out_rows)
        elif slices > 0:
            sums.read(expansion.inputs, counts[first:], slices)

    def exchange(total: Any, bank: Any) -> None:
        if members == 1:
            totals.put(1, total)
        else:
            mine, message = bank * asc.get_block_num() + asc.get_block_idx(), outbox.get(asc.int64)
            message.set_value(0, total)
            asc.data_copy_pad(mailboxes[mine:], message, asc.DataCopyExtParams(1, 8))
            asc.sync_all()
            totals.read(expansion.inputs, mailboxes[mine - member :], members)

    def slices_from(first: Any) -> Any:
        return min(max(tiling.slices - first, 0), tiling.chunk)

    rows_done = 0
    for turn in range(asc.ceildiv(tiling.slices, members * tiling.chunk)):
        own = (turn * members + member) * tiling.chunk
        sum_chunk(own, slices_from(own))
        exchange(sums.at(slices_from(own)), turn % 2)

        start = member_start(totals, member, members, cost)
        stop = member_start(totals, member + 1, members, cost)
        first, last = totals.find(start, members, cost), totals.find(stop - 1, members, cost)
        for step in range(last + 1 - first):
            # A member's own chunk comes first, while its sums are still in UB.
            owner = first + (max(member - first, 0) + step) % (last + 1 - first)
            before, origin = totals.at(owner), totals.at(owner) + (owner + 1) * cost
            room = min(totals.at(owner + 1), tiling.out_rows - rows_done) - before
            row, end = max(start - origin, 0), min(stop - origin, room)
            if row < end:
                first_slice = (turn * members + owner) * tiling.chunk
                chunk = Chunk(first_slice, slices_from(first_slice), rows_done + before)
                if owner != member:
                    sum_chunk(first_slice, chunk.slices)
                expand_share(expansion, chunk, row, end - row, tiling)
        rows_done = min(rows_done + totals.at(members), tiling.out_rows)
