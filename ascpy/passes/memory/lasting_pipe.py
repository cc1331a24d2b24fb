"""Keeps a kernel's TPipe alive wherever the kernel needs something of it."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.control_flow import Program
from ascpy.analysis.pipe_objects import FROM_PIPE, RESTARTS, declares_pipe
from ascpy.dialects.asc import values
from ascpy.dialects.asc.base import AscOp, erase, insert_before, move_before, replace
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.traits import may_write
from ascpy.passes.building import insert_after
from ascpy.passes.sync.drain_pipes import full_barrier


def lasting_pipe(program: Program, users: Sequence[AscOp]) -> tuple[SSAValue, list[AscOp]]:
    """The TPipe, and the ops after which it has handed out nothing; the first creates it."""
    pipe = next(filter(declares_pipe, program.ops))
    starts = [pipe]
    if not all(program.sees(user, pipe) for user in users):
        _hoist(program, pipe)
    givers = [op for op in program.ops if op.name in FROM_PIPE]
    first_given = min(map(program.position.__getitem__, givers), default=len(program.ops))
    for op in program.ops:
        if op.name == "asc.pipe_destroy":
            replace(op, full_barrier(op))
        elif op.name == "asc.pipe_init":
            if program.loops[op] or program.position[op] > first_given:
                starts.append(form_class("pipe_reset").make(pipe.results, None, op.location))
                insert_before(op, starts[-1])
            erase(op)
        elif op.name in RESTARTS:
            starts.append(op)
    return pipe.results[0], starts


def _hoist(program: Program, pipe: AscOp) -> None:
    """Moves it to the top, leaving what its constructor and destructor did."""
    top = next(op for op in program.ops if type(op) is not values.ConstantOp)
    earlier = program.ops[program.position[top] + 1 : program.position[pipe]]
    scope: Any = pipe.parent_op()
    if any(may_write(op) for op in earlier):
        insert_before(pipe, form_class("init_soc_state").make(location=pipe.location))
    if scope is not program.function:
        insert_after(scope, full_barrier(scope))
    move_before(top, pipe)
    if top.name == "asc.init_soc_state":
        erase(top)
