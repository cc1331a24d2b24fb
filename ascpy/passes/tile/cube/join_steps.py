"""Gives an inner tile loop a single step, where the cube core does best to cut it as it needs.

Any cut is right for such a loop, so one over K becomes a product of whole rows and columns.
"""

from typing import Any

from ascpy.analysis.core_kinds import does_cube_work
from ascpy.analysis.searches import closure
from ascpy.dialects.asc import values
from ascpy.dialects.asc.base import all_ops, erase, move_before, ops_in, retype
from ascpy.dialects.asc.types import PlaceType
from ascpy.dialects.tile.arrays import ItemOp, ReduceOp
from ascpy.dialects.tile.loops import StartOp, StepOp, TileLoopOp
from ascpy.dialects.tile.types import SLICE, TileType, dims_of, is_tile
from ascpy.passes.tile.base import Kernel, TilePass, is_observable, tile_loops_around
from ascpy.passes.tile.writing import ssa


class JoinSteps(TilePass):
    name = "join-steps"

    def run(self, kernel: Kernel) -> None:
        for op in reversed(all_ops(kernel.op)):
            if type(op) is TileLoopOp and tile_loops_around(op) and _is_one_product(op):
                with kernel.writer.before(op):
                    _dissolve(op)
        for loop in filter(does_cube_work, kernel.outermost_loops()):
            for op in ops_in(loop.body):
                if type(op) is values.VarOp and is_tile(op.result):
                    _forward(op)


def _is_one_product(loop: TileLoopOp) -> bool:
    """Whether its steps only add up K, or else are tiles of a result that need no other."""
    inner = all_ops(loop)
    terms = [op for op in inner if getattr(op, "is_product", False)]
    is_straight = not any(op.regions or is_observable(op) or type(op) is ItemOp for op in inner)
    if not terms or not is_straight or any(loop.literal("sizes")) or loop.most:
        return False
    made_of = closure(
        [v for op in terms for v in op.inputs], lambda v: getattr(v.owner, "inputs", ())
    )
    changed = {op.place for op in inner if type(op) is values.StoreOp}
    if any(value.owner in terms or value in changed for value in made_of):
        return False
    sums = [op for op in inner if type(op) is ReduceOp and op.value.owner in terms]
    is_over_k = len(sums) == len(terms) and all(
        dims_of(op.value)[-1] in loop.axes and set(loop.axes).isdisjoint(dims_of(op.result))
        for op in sums
    )
    return is_over_k or (not changed and _is_alone(loop))


def _is_alone(loop: TileLoopOp) -> bool:
    """Whether the outermost loop then holds nothing but loads, arithmetic and stores."""
    outer, *_ = around = [*tile_loops_around(loop), loop]
    return not any(
        (op.regions and op not in around) or is_observable(op) or type(op) is ItemOp
        for op in all_ops(outer)
    )


def _dissolve(loop: TileLoopOp) -> None:
    inner = all_ops(loop)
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
