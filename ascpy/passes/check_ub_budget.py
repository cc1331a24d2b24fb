"""Adds up the buffers whose sizes are constants."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp, HelperOp, IfOp, ReturnOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.buffers import Buffers, round_to_block

Path = list[IntrinsicOp]


class CheckUbBudget(ModulePass):
    name = "check-ub-budget"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = all_ops(op)
        inits = Buffers(ops).inits
        _check_pipe(op, inits)
        _check_initialised(ops, {init.inputs[1] for init in inits})
        _check_placed(
            [o for o in ops if isinstance(o, IntrinsicOp) and o.name == "asc.local_tensor"]
        )


def _count(init: IntrinsicOp) -> int:
    return (init.const("num") or 1) if init.FORM.level == "queue" else 1


def _bytes(init: IntrinsicOp) -> int:
    return _count(init) * round_to_block(init.const("len") or 0)


def _queued(init: IntrinsicOp) -> int:
    return _count(init) if init.FORM.level == "queue" else 0


def _heaviest_path(module: ModuleOp, weight: Callable[[IntrinsicOp], int]) -> Path:
    """The init_buffer calls of the way through the kernel that takes the most."""

    def heaviest(paths: list[Path]) -> list[Path]:
        return [max(paths, key=lambda path: sum(map(weight, path)))] if paths else []

    def follow(block: Block, paths: list[Path], returned: list[Path]) -> list[Path]:
        """Takes and gives at most one path: none once every way has returned."""
        for op in ops_in(block):
            if isinstance(op, IntrinsicOp) and op.INTRINSIC.name == "init_buffer":
                paths = [[*path, op] for path in paths]
            elif isinstance(op, ReturnOp):
                returned += paths
                return []
            elif isinstance(op, FuncOp | HelperOp):
                left: list[Path] = []
                paths = heaviest(follow(op.body, paths, left) + left)
            elif op.regions:
                ways = [way for arm in op.regions for way in follow(arm.block, paths, returned)]
                paths = heaviest(ways if isinstance(op, IfOp) else ways + paths)
        return paths

    return follow(module.body.block, [[]], [])[0]


def _name(value: SSAValue) -> str:
    return getattr(value.owner, "label", None) or "(unnamed)"


def _table(rows: list[tuple[str, str, AscOp]]) -> str:
    width = max(len(name) for name, _, _ in rows)
    return "".join(
        f"\n  {name:<{width}}  {size}  (line {position_of(op.location).line})"
        for name, size, op in rows
    )


def _check_pipe(module: ModuleOp, inits: list[IntrinsicOp]) -> None:
    def size(init: IntrinsicOp) -> str:
        if init.const("len") is None:
            return "sized at run time"
        each = f" = {_count(init)} x {round_to_block(init.const('len')):,}" * (_count(init) > 1)
        return f"{_bytes(init):,} bytes{each}"

    for weight, limit, what, fix in [
        (_bytes, target.UB_BYTES, "bytes of UB", "use smaller tiles or fewer buffers"),
        (_count, target.MAX_BUFFERS, "buffers", "share one TBuf through get_with_offset"),
        (_queued, target.MAX_QUEUE_BUFFERS, "queue buffers", "use fewer queues or buffers"),
    ]:
        if sum(map(weight, inits)) <= limit:
            continue
        path = _heaviest_path(module, weight)
        totals = list(accumulate(map(weight, path)))
        if totals and totals[-1] > limit:
            listed = [init for init in path if weight is not _queued or _queued(init)]
            table = _table([(_name(op.inputs[1]), size(op), op) for op in listed])
            message = f"the kernel takes {totals[-1]:,} {what}, and the limit is {limit:,}"
            raise CompileError(message + table, fix, path[bisect_right(totals, limit)].location)


def _check_initialised(ops: list[AscOp], initialised: set[SSAValue]) -> None:
    for op in ops:
        if op.name.startswith(("asc.alloc_tensor", "asc.buffer_get")):
            owner = op.inputs[0]
            if isinstance(owner.owner, AscOp) and owner not in initialised:
                raise CompileError(
                    f"{_name(owner)} has no memory",
                    "give it some with pipe.init_buffer(...) first",
                    op.location,
                )


def _check_placed(tensors: list[IntrinsicOp]) -> None:
    def span(op: IntrinsicOp) -> tuple[int, int]:
        return op.const("addr") or 0, byte_size(dtype_of(op.results[0]), op.const("tile_size") or 0)

    for tensor in tensors:
        if (end := sum(span(tensor))) > target.UB_BYTES:
            rows: Any = [
                (_name(op.results[0]), "{1:,} bytes at {0:,}".format(*span(op)), op)
                for op in tensors
            ]
            raise CompileError(
                f"this tensor ends at byte {end:,} of UB, and the limit is {target.UB_BYTES:,}"
                + _table(rows),
                "use smaller tiles or fewer buffers",
                tensor.location,
            )
