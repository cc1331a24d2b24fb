"""Adds up the buffers whose sizes are constants, for the TPipe and each pool and allocator."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import accumulate
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.allocations import (
    GIVES_QUEUE,
    GIVING,
    GIVING_POOLS,
    PLACES,
    SHARES_POOL,
    STACKS,
    TAKING,
    heaviest_path,
    memory_of,
    round_to_block,
)
from ascpy.analysis.buffers import allocated_bytes
from ascpy.analysis.control_flow import Program
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import functions_of
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.traits import Allocates, Draws, Releases, Verbatim, has
from ascpy.passes.check.shared_bytes import check_owners_keep_apart

Path = list[IntrinsicOp]
Weight = Callable[[IntrinsicOp], int]

_SMALLER = "use smaller tiles or fewer buffers"


class _Limit(NamedTuple):
    weight: Weight
    most: int
    # The words before and after a total, in the message.
    taker: str
    unit: str
    fix: str


class CheckUbBudget(ModulePass):
    name = "check-ub-budget"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        calls = [
            o
            for o in all_ops(op)
            if isinstance(o, IntrinsicOp) and has(o, Allocates, Draws, Releases)
        ]
        given: dict[SSAValue, Path] = defaultdict(list)
        taken: dict[SSAValue, Path] = defaultdict(list)
        restarts: dict[SSAValue, Path] = defaultdict(list)
        for call in calls:
            if has(call, *GIVING):
                given[call.inputs[1]].append(call)
            if has(call, Releases):
                restarts[call.inputs[0]].append(call)
            elif has(call, *TAKING) and not has(call, SHARES_POOL):
                taken[call.inputs[0]].append(call)
        for owner, takers in taken.items():
            _check_owner(op, takers, {*restarts[owner], *given[owner]}, _limits(owner, given))
        for call in calls:
            _check_initialised(call, given)
            if has(call, SHARES_POOL):
                _check_sharing(call, given)
        placed = [call for call in calls if has(call, PLACES)]
        for memory in dict.fromkeys(map(memory_of, placed)):
            _check_placed([call for call in placed if memory_of(call) is memory], memory)
        check_owners_keep_apart(op, calls)


def _kind(owner: Any) -> object:
    return owner.type.data[0]


def _pool_buffers(pool: SSAValue) -> int:
    count: int = pool.type.data[-1]  # type: ignore[attr-defined]
    return count


def _pool_bytes(
    pool: SSAValue, given: dict[SSAValue, Path], seen: Collection[SSAValue] = ()
) -> int:
    """The most that it is ever given. A pool gets all of one that it shares."""
    sizes = [
        _pool_bytes(op.arg("share_buf"), given, [*seen, pool])
        if has(op, SHARES_POOL)
        else _bytes(op) or target.UB_BYTES
        for op in given[pool]
        if pool not in seen
    ]
    return max(sizes, default=target.UB_BYTES)


def _count(op: IntrinsicOp) -> int:
    return (op.const("num") or 1) if has(op, GIVES_QUEUE) else 1


def _each(op: IntrinsicOp) -> int | None:
    if has(op, STACKS):
        return allocated_bytes(op)
    return None if op.const("len") is None else round_to_block(op.const("len"))


def _bytes(op: IntrinsicOp) -> int:
    return _count(op) * (_each(op) or 0)


def _records(op: IntrinsicOp) -> int:
    """A pool keeps its own."""
    return 0 if has(op, *GIVING_POOLS) else _count(op)


def _mutexes(op: IntrinsicOp) -> int:
    """A pool reserves one for each buffer that it may hold."""
    if has(op, *GIVING_POOLS):
        return _pool_buffers(op.inputs[1])
    return _count(op) if has(op, GIVES_QUEUE) else 0


def _limits(owner: SSAValue, given: dict[SSAValue, Path]) -> list[_Limit]:
    kind = _kind(owner)
    if kind == "TBufPool":
        pool, larger = f"{_name(owner)} hands out", f"{_SMALLER}, or a larger pool"
        return [
            _Limit(_bytes, _pool_bytes(owner, given), pool, "bytes", larger),
            _Limit(_records, _pool_buffers(owner), pool, "buffers", "raise its buf_id_size"),
        ]
    kernel = "the kernel takes"
    ub = _Limit(_bytes, target.UB_BYTES, kernel, "bytes of UB", _SMALLER)
    if kind != "TPipe":
        return [ub]
    shared, fewer = "share one TBuf through get_with_offset", "use fewer queues or buffers"
    return [
        ub,
        _Limit(_records, target.MAX_BUFFERS, kernel, "buffers", shared),
        _Limit(_mutexes, target.MAX_QUEUE_BUFFERS, kernel, "queue buffers", fewer),
    ]


def _name(value: SSAValue) -> str:
    return getattr(value.owner, "label", None) or "(unnamed)"


def _table(rows: list[tuple[str, str, AscOp]]) -> str:
    width = max(len(name) for name, _, _ in rows)
    return "".join(
        f"\n  {name:<{width}}  {size}  (line {position_of(op.location).line})"
        for name, size, op in rows
    )


def _row(op: IntrinsicOp) -> tuple[str, str, AscOp]:
    name, each = _name(op.results[0] if op.results else op.inputs[1]), _each(op)
    if each is None:
        return name, "sized at run time", op
    parts = f" = {_count(op)} x {each:,}" * (_count(op) > 1)
    if has(op, *GIVING_POOLS):
        parts = f" for {_pool_buffers(op.inputs[1])} buffers"
    return name, f"{_bytes(op):,} bytes{parts}", op


def _check_owner(
    module: ModuleOp, takers: Path, restarts: Collection[AscOp], limits: list[_Limit]
) -> None:
    for weight, limit, taker, unit, fix in limits:
        if sum(map(weight, takers)) <= limit:
            continue
        weights = {op: weight(op) for op in takers}
        paths = [heaviest_path(Program(f), weights, restarts) for f in functions_of(module)]
        path = max(paths, key=lambda path: path.weight).calls
        totals = list(accumulate(map(weight, path)))
        if totals and totals[-1] > limit:
            table = _table([_row(op) for op in path if weight is not _mutexes or _mutexes(op)])
            message = f"{taker} {totals[-1]:,} {unit}, and the limit is {limit:,}"
            raise CompileError(message + table, fix, path[bisect_right(totals, limit)].location)


def _check_initialised(op: IntrinsicOp, given: dict[SSAValue, Path]) -> None:
    if has(op, SHARES_POOL):
        owner = op.arg("share_buf")
    elif has(op, Draws) or (has(op, *GIVING) and _kind(op.inputs[0]) == "TBufPool"):
        owner = op.inputs[0]
    else:
        return
    is_given_to_cpp = any(has(use.operation, Verbatim) for use in owner.uses)
    if isinstance(owner.owner, AscOp) and not given[owner] and not is_given_to_cpp:
        giver = "pipe.init_buf_pool" if _kind(owner) == "TBufPool" else "pipe.init_buffer"
        raise CompileError(
            f"{_name(owner)} has no memory",
            f"give it some with {giver}(...) first",
            op.location,
        )


def _check_sharing(op: IntrinsicOp, given: dict[SSAValue, Path]) -> None:
    pool, shared = op.arg("buf_pool"), op.arg("share_buf")
    for wanted, limit, what in [
        (_bytes(op), _pool_bytes(shared, given), "bytes"),
        (_pool_buffers(pool), _pool_buffers(shared), "buffers"),
    ]:
        if wanted > limit:
            raise CompileError(
                f"{_name(pool)} asks for {wanted:,} {what}, and {_name(shared)}, which it shares, "
                f"has {limit:,}",
                "give the larger pool its memory first, and let the smaller one share it",
                op.location,
            )


def _check_placed(tensors: list[IntrinsicOp], memory: target.Memory) -> None:
    def span(op: IntrinsicOp) -> tuple[int, int]:
        return op.const("addr") or 0, byte_size(dtype_of(op.results[0]), op.const("tile_size") or 0)

    for tensor in tensors:
        if (end := sum(span(tensor))) > memory.size:
            rows: Any = [
                (_name(op.results[0]), "{1:,} bytes at {0:,}".format(*span(op)), op)
                for op in tensors
            ]
            raise CompileError(
                f"this tensor ends at byte {end:,} of {memory.label}, "
                f"and the limit is {memory.size:,}" + _table(rows),
                _SMALLER,
                tensor.location,
            )
