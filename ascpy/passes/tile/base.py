"""What the passes on the `tile` dialect share."""

from functools import cached_property
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.aliases import Aliases
from ascpy.analysis.control_flow import Program
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import CallOp, IntrinsicOp
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.asc.types import LocalType
from ascpy.dialects.tile.groups import BufferOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.passes.lower.dead_code import remove_dead_code
from ascpy.passes.lower.resolve_overloads import ResolveOverloads
from ascpy.passes.tile.facts import Facts
from ascpy.passes.tile.numbers import Numbers
from ascpy.passes.tile.writing import Writer, writing

# Stands for all of the author's LocalTensors, any of which may be a view of another.
AUTHORS_UB = "the author's UB"


class Kernel:
    """One kernel, and the means to change it."""

    def __init__(self, op: control.FuncOp, writer: Writer) -> None:
        self.op, self.writer = op, writer
        self.numbers, self.facts = Numbers(writer), Facts(op, writer)

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(Program(self.op))

    def roots(self, memory: SSAValue) -> frozenset[Any]:
        """Two accesses can meet only if they have one in common."""
        if type(memory.owner) is BufferOp:
            return frozenset({memory})
        return frozenset({AUTHORS_UB} if is_local(memory) else self.aliases.roots(memory))

    def outermost_loops(self) -> list[TileLoopOp]:
        loops = [op for op in all_ops(self.op) if type(op) is TileLoopOp]
        return [loop for loop in loops if not tile_loops_around(loop)]


class TilePass(ModulePass):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in synchronised_kernels(op):
            with writing(function) as writer:
                self.run(kernel := Kernel(function, writer))
                kernel.facts.commit()
            if writer.has_written:
                remove_dead_code(function)
                ResolveOverloads().apply(ctx, op)

    def run(self, kernel: Kernel) -> None:
        raise NotImplementedError


def is_local(memory: SSAValue) -> bool:
    return type(memory.type) is LocalType


def ancestors(op: Operation) -> list[AscOp]:
    """The ops around it within its function, outermost first."""
    found: list[Any] = []
    while (parent := op.parent_op()) is not None and type(parent) is not control.FuncOp:
        found.append(op := parent)
    return found[::-1]


def tile_loops_around(op: Operation) -> list[TileLoopOp]:
    return [each for each in ancestors(op) if type(each) is TileLoopOp]


def is_made_in(value: SSAValue, op: Operation) -> bool:
    owner = value.owner
    made_by = owner.parent_op() if isinstance(owner, Block) else owner
    return made_by is op or (made_by is not None and op in ancestors(made_by))


def is_observable(op: Operation) -> bool:
    """Whether it may touch memory or jump, so that tile code must stay on its own side of it."""
    if isinstance(op, IntrinsicOp | CallOp):
        return not is_pure(op)
    return isinstance(op, control.JumpOp | control.ConditionOp | control.InvokeOp)


def always_runs(op: Operation, within: Operation) -> bool:
    """Whether nothing but tile loops, and no jump, stands between the start of `within` and it."""
    while True:
        earlier = op.prev_op
        while earlier is not None:
            if earlier.regions and any(isinstance(o, control.JumpOp) for o in all_ops(earlier)):
                return False
            earlier = earlier.prev_op
        parent: Any = op.parent_op()
        if parent is within or type(parent) is not TileLoopOp:
            return parent is within
        op = parent
