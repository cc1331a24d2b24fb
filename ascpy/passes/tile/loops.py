"""A tile loop in the IR: a `for`, and the calls that say what it is."""

from enum import IntEnum
from typing import Any, NamedTuple

from ascpy.analysis.control_flow import Program
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import control
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.schema import Intrinsic


class Sharing(IntEnum):
    """Who does a loop's work. Mirrored by ascpy/model/checks/tile_loops.cpp."""

    ALL_CORES = 0
    # Those that a condition on the core's index lets through.
    SOME_CORES = 1
    # Each core that reaches the loop runs all of it.
    WHOLE = 2


class TileLoop(NamedTuple):
    # `tile_loop` as traced, and `begin_tiles` once it is settled who does the work.
    head: IntrinsicOp
    loop: control.ForOp
    accesses: list[IntrinsicOp]


def tile_loops(program: Program, head: Intrinsic) -> list[TileLoop]:
    found: dict[Any, TileLoop] = {}
    for call in program.calls(head):
        op: Any = call
        while op is not None and type(op) is not control.ForOp:
            op = op.next_op
        if op is not None:
            found[op] = TileLoop(call, op, [])
    for access in program.calls(intrinsics.TILE_ACCESS):
        for loop in program.loops[access]:
            if loop in found:
                found[loop].accesses.append(access)
    return list(found.values())
