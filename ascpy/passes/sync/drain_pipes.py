"""Waits for every pipe where a kernel ends, unless its TPipe does, and where UB changes hands.

The vendor's resets hand a buffer's bytes out again without ordering the pipes that used them.
"""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.allocations import declares_pipe
from ascpy.analysis.control_flow import Program
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.control import InvokeOp
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.intrinsics.traits import Awaits, Channel, Releases, Restart, Verbatim, has
from ascpy.dialects.target import Pipe
from ascpy.passes.exits import closed_kernels
from ascpy.passes.rewriting import constant_before


class DrainPipes(ModulePass):
    name = "drain-pipes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in closed_kernels(op):
            for anchor in (*_busy_resets(program), *_open_exits(program)):
                if not _follows_barrier(anchor):
                    insert_before(anchor, full_barrier(anchor))


def full_barrier(anchor: AscOp) -> AscOp:
    """For the caller to insert, at or after `anchor`."""
    every_pipe = constant_before(anchor, Pipe.ALL.pipe_id, types.EnumType.of("PipeID"))
    return form_class(intrinsics.PIPE_BARRIER).make([every_pipe], None, anchor.location)


def _is_barrier(op: Any) -> bool:
    return bool(has(op, Awaits(Channel.PIPE)) and op.const("pipe") == Pipe.ALL.pipe_id)


def _follows_barrier(op: Any) -> bool:
    while (op := op.prev_op) is not None and not may_write(op):
        pass
    return op is not None and _is_barrier(op)


def _is_work(op: AscOp) -> bool:
    has_pipe = isinstance(op, IntrinsicOp) and bool(op.FORM.pipe)
    return has_pipe or type(op) is InvokeOp or has(op, Verbatim)


def _busy_resets(program: Program) -> list[AscOp]:
    """Those with work on both sides."""
    resets = program.calls(Releases(Restart.RESET), Releases(Restart.OPEN))
    work = [*filter(_is_work, program.ops)] if resets else []
    busy = program.after(work, filter(_is_barrier, program.ops))
    return [op for op in resets if op in busy and not program.after([op]).isdisjoint(work)]


def _open_exits(program: Program) -> list[Any]:
    pipes = [*filter(declares_pipe, program.ops)]
    if not pipes:
        exits = program.jumps[program.function]
        return exits if len(exits) == 1 else program.returns_after([program.function])
    # A destructor drains the pipes, unless `Destroy` has already been called.
    closes, opens = (program.calls(Releases(how)) for how in (Restart.CLOSE, Restart.OPEN))
    guarded: set[Any] = set()
    for pipe in pipes:
        guarded.update(program.ops[program.position[pipe] + 1 : program.end[pipe.parent] + 1])
    guarded -= program.after(closes, opens)
    work = [op for op in program.ops if op not in guarded and _is_work(op)]
    return [leaving for leaving in program.returns_after(work) if leaving not in guarded]
