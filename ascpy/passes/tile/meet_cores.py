"""Puts a barrier between two shared loops where one may touch what the other writes of a Tensor.

At a GlobalAddress the author does that, since loops over one `n` give each core the same share.
"""

from typing import Any, NamedTuple

from xdsl.ir import Block

from ascpy.analysis.control_flow import repeats
from ascpy.analysis.core_kinds import has_cube_core, home_of
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.types import GlobalType
from ascpy.dialects.intrinsics.traits import MEETS_CORES, Drains, Gives, Result, Verbatim, has
from ascpy.dialects.tile.groups import ReadOp, WriteOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.language.system import sync_all
from ascpy.passes.tile.base import Kernel, TilePass, always_runs


class _Use(NamedTuple):
    root: Any
    # "reads", "writes" or "adds"
    how: str
    # A shared loop without axes is one step, which the first core takes.
    is_first_cores: bool


def knows_its_core(kernel: AscOp) -> bool:
    return any(has(op, Gives(Result.CORE_INDEX), Verbatim) for op in all_ops(kernel))


class MeetCores(TilePass):
    name = "meet-cores"

    def run(self, kernel: Kernel) -> None:
        loops = kernel.outermost_loops()
        if len(loops) > 1 or any(loop.parent is not kernel.op.body for loop in loops):
            _Meetings(kernel).follow(kernel.op.body, set())


class _Meetings:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.may_part = kernel, knows_its_core(kernel.op)
        self.has_cube = has_cube_core(kernel.op)

    def follow(self, block: Block, pending: set[_Use]) -> set[_Use]:
        """Takes and gives the uses since the last barrier."""
        for op in ops_in(block):
            if type(op) is TileLoopOp:
                own = self._uses(op)
                if self._can_meet(op) and any(_conflict(a, b) for a in pending for b in own):
                    with self.kernel.writer.before(op):
                        sync_all(not self.has_cube)
                    pending = set()
                pending = pending | own
            elif has(op, *MEETS_CORES) and has(op, Drains()):
                pending = pending if self.has_cube and home_of(op) else set()
            elif op.regions:
                loops = [inner for inner in all_ops(op) if type(inner) is TileLoopOp]
                again = (
                    {use for loop in loops for use in self._uses(loop)} if repeats(op) else set()
                )
                ends = [self.follow(region.block, pending | again) for region in op.regions]
                # A jump may leave a region before its barriers.
                pending = pending.union(*ends, *map(self._uses, loops))
        return pending

    def _can_meet(self, loop: TileLoopOp) -> bool:
        """A barrier that some core never reaches would hang the others."""
        is_sure = loop.parent is self.kernel.op.body and always_runs(loop, self.kernel.op)
        return is_sure or not self.may_part

    def _uses(self, loop: TileLoopOp) -> set[_Use]:
        if loop.axes and not loop.split.data:
            return set()
        found = set()
        for op in all_ops(loop):
            if type(op) in (ReadOp, WriteOp) and "dense" not in op.properties:
                memory = next((v for v in op.inputs if type(v.type) is GlobalType), None)
                how = (
                    "reads" if op.results else "adds" if "accumulate" in op.properties else "writes"
                )
                is_first_cores = loop.split.data and not loop.axes and not self.has_cube
                for root in () if memory is None else self.kernel.roots(memory):
                    found.add(_Use(root, how, is_first_cores))
        return found


def _conflict(a: _Use, b: _Use) -> bool:
    commute = a.how == b.how != "writes"
    return a.root is b.root and not commute and not (a.is_first_cores and b.is_first_cores)
