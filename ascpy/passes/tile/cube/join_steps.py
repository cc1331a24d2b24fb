"""Gives an inner tile loop that multiplies a single step, for the cube core to cut as it needs.

Any cut is right for such a loop, so one over K becomes a product of whole rows and columns.
"""

from typing import Any

from ascpy.analysis.core_kinds import does_cube_work
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.base import all_ops, erase, move_before, ops_in, retype
from ascpy.dialects.asc.types import PlaceType
from ascpy.dialects.tile.loops import StartOp, StepOp, TileLoopOp
from ascpy.dialects.tile.types import SLICE, TileType, is_tile
from ascpy.passes.tile.base import Kernel, TilePass, tile_loops_around
from ascpy.passes.tile.writing import ssa


class JoinSteps(TilePass):
    name = "join-steps"

    def run(self, kernel: Kernel) -> None:
        for op in reversed(all_ops(kernel.op)):
            if type(op) is TileLoopOp and tile_loops_around(op) and does_cube_work(op):
                with kernel.writer.before(op):
                    _dissolve(op)
        for loop in filter(does_cube_work, kernel.outermost_loops()):
            for op in ops_in(loop.body):
                if type(op) is values.VarOp and is_tile(op.result):
                    _forward(op)


def _dissolve(loop: TileLoopOp) -> None:
    inner = all_ops(loop)
    if any(loop.literal("sizes")) or loop.most or any(isinstance(o, control.JumpOp) for o in inner):
        raise CompileError(
            "an inner loop with `@` is cut by the cube core, so it cannot fix its tiles or jump",
            "leave out size=, max_size= and the jump",
            loop.location,
        )
    for axis, extent in zip(loop.body.args, loop.extents, strict=True):
        for step in [use.operation for use in axis.uses if isinstance(use.operation, StepOp)]:
            step.results[0].replace_all_uses_with(ssa(0) if type(step) is StartOp else extent)
            erase(step)
        axis.replace_all_uses_with(extent)
    for result in (result for op in inner for result in op.results if is_tile(result)):
        kind: Any = getattr(result.type, "content", result.type)
        whole = TileType.of(kind.dtype, *[SLICE if d in loop.axes else d for d in kind.dims])
        retype(result, whole if kind is result.type else PlaceType.of(whole))
    for op in ops_in(loop.body):
        move_before(loop, op)
    erase(loop)


def _forward(variable: values.VarOp) -> None:
    """A variable that only its own block uses is just its latest value."""
    users = {use.operation for use in variable.result.uses}
    stored = [*variable.inputs, *[op.value for op in users if type(op) is values.StoreOp]]
    is_plain = all(value.type is variable.result.type.content for value in stored)
    if not is_plain or any(op.parent is not variable.parent for op in users):
        return
    latest: Any = next(iter(variable.inputs), None)
    for op in (op for op in ops_in(variable.parent) if op in users):  # type: ignore[arg-type]
        if type(op) is values.StoreOp:
            latest = op.value
        else:
            op.results[0].replace_all_uses_with(latest)
        erase(op)
    erase(variable)
