"""Adds up the buffers whose sizes are constants."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import IfOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.buffers import Buffers, round_to_block


class CheckUbBudget(ModulePass):
    name = "check-ub-budget"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = all_ops(op)
        inits = Buffers(ops).inits
        _check_pipe(_heaviest_path(inits))
        _check_initialised(ops, {init.inputs[1] for init in inits})
        _check_placed(
            [o for o in ops if isinstance(o, IntrinsicOp) and o.name == "asc.local_tensor"]
        )


def _count(init: IntrinsicOp) -> int:
    return (init.const("num") or 1) if init.FORM.level == "queue" else 1


def _bytes(init: IntrinsicOp) -> int:
    return _count(init) * round_to_block(init.const("len") or 0)


def _heaviest_path(inits: list[IntrinsicOp]) -> list[IntrinsicOp]:
    """Of the two branches of an `if`, only the one that takes more counts."""
    branches: dict[Any, dict[Any, list[IntrinsicOp]]] = {}
    for init in inits:
        op: Any = init
        while (parent := op.parent_op()) is not None:
            if isinstance(parent, IfOp):
                branches.setdefault(parent, {}).setdefault(op.parent, []).append(init)
            op = parent
    lighter = {
        init
        for arms in branches.values()
        if len(arms) == 2
        for init in min(arms.values(), key=lambda arm: sum(map(_bytes, arm)))
    }
    return [init for init in inits if init not in lighter]


def _name(value: SSAValue) -> str:
    return getattr(value.owner, "label", None) or "(unnamed)"


def _table(rows: list[tuple[str, str, AscOp]]) -> str:
    width = max(len(name) for name, _, _ in rows)
    return "".join(
        f"\n  {name:<{width}}  {size}  (line {position_of(op.location).line})"
        for name, size, op in rows
    )


def _check_pipe(inits: list[IntrinsicOp]) -> None:
    def size(init: IntrinsicOp) -> str:
        if init.const("len") is None:
            return "sized at run time"
        each = f" = {_count(init)} x {round_to_block(init.const('len')):,}" * (_count(init) > 1)
        return f"{_bytes(init):,} bytes{each}"

    queues = [init for init in inits if init.FORM.level == "queue"]
    for counted, weight, limit, what, fix in [
        (inits, _bytes, target.UB_BYTES, "bytes of UB", "use smaller tiles or fewer buffers"),
        (inits, _count, target.MAX_BUFFERS, "buffers", "share one TBuf through get_with_offset"),
        (queues, _count, target.MAX_QUEUE_BUFFERS, "queue buffers", "use fewer queues or buffers"),
    ]:
        used = 0
        for init in counted:
            used += weight(init)
            if used > limit:
                total = sum(map(weight, counted))
                table = _table([(_name(op.inputs[1]), size(op), op) for op in counted])
                message = f"the kernel takes {total:,} {what}, and the limit is {limit:,}"
                raise CompileError(message + table, fix, init.location)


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
