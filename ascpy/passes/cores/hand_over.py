"""Puts flags around each call that writes the memory of the other kind of core.

Before it, the memory's owner says that it has done with the tensor. After it, the owner waits. All
cores of the group come to these flags in the same order, since they run one program.
"""

from collections.abc import Iterable
from typing import Any

from xdsl.ir import Block

from ascpy.analysis.accesses import Access, accesses_of
from ascpy.analysis.aliases import Aliases
from ascpy.analysis.allocations import declares_pipe
from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import home_of, owner_of, vectors_per_block
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import AscOp, insert_after, insert_before
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.rules import NeedsPipe
from ascpy.dialects.intrinsics.traits import MEETS_CORES
from ascpy.dialects.target import CoreKind, Pipe
from ascpy.passes.building import Inserter

# The modes of a flag that joins the cube core with its vector cores.
BOTH_VECTORS, ONE_VECTOR = 2, 4
# `sync_all` takes the ids above these.
FLAG_IDS = range(11)


def _owner(access: Access) -> CoreKind:
    memory: Any = access.tensor.type
    return owner_of(memory.memory)


def hand_over(kernel: control.FuncOp, is_automatic: bool) -> None:
    program = Program(kernel)
    aliases, marks = Aliases(program), program.calls(intrinsics.HANDED_OVER)
    everything = accesses_of(program, aliases)
    in_rings = {root for op in marks for root in aliases.roots(op.inputs[0])}
    ring_ids = {op.const("flag_id") for op in marks}
    local = [access for access in everything if type(access.tensor.type) is types.LocalType]
    crossing = [access for access in local if home_of(access.op) is not _owner(access)]
    if crossing:
        _check_addresses_agree(program, crossing[0].op)
    crossing = [access for access in crossing if access.root not in in_rings]
    flags = [op for op in program.calls(*MEETS_CORES) if "mode_id" in op.FORM.positions]
    by_hand = [op for op in flags if op.optional_const("flag_id") not in ring_ids]
    if (
        not crossing
        or not is_automatic
        or any(op.const("mode_id") >= BOTH_VECTORS for op in by_hand)
    ):
        return
    if vectors_per_block(kernel) != BOTH_VECTORS:
        problem = "the compiler hands tensors over only in a group with both vector cores"
        raise CompileError(problem, "drop the kernel_type option", crossing[0].op.location)
    used = {op.const("flag_id") for op in flags}
    writer = _Flags(kernel, [n for n in FLAG_IDS if n not in used])
    done = set()
    for access in crossing:
        owner = _owner(access)
        own = [a for a in everything if a.root is access.root and home_of(a.op) is owner]
        statement = _widest(program, access.op, [each.op for each in own])
        if own and (statement, access.root, access.pipe) not in done:
            done.add((statement, access.root, access.pipe))
            writer.bracket(statement, access, dict.fromkeys(each.pipe for each in own))


def _check_addresses_agree(program: Program, op: AscOp) -> None:
    def needs_pipe(call: Any) -> bool:
        return bool(call.FORM.one(NeedsPipe)(Call(call)))

    if any(map(declares_pipe, program.ops)) or any(map(needs_pipe, program.calls(NeedsPipe))):
        raise CompileError(
            "this writes another core's memory, whose addresses it cannot know beside a TPipe",
            "use asc.LocalTensorAuto or placed tensors throughout, or pass the data through GM",
            op.location,
        )


def _widest(program: Program, op: Any, owners: list[AscOp]) -> AscOp:
    """The outermost statement around a call that no jump leaves, and that holds none of those."""
    while (outer := op.parent_op()) is not program.function and outer not in program.jumping:
        if any(program.contains(outer, each) for each in owners):
            break
        op = outer
    found: AscOp = op
    return found


class _Flags:
    def __init__(self, kernel: control.FuncOp, free: list[int]) -> None:
        self._insert, self._free = Inserter(kernel), free
        # Two pipes may overtake each other, so each pair has an id of its own.
        self._ids: dict[tuple[CoreKind, Pipe, Pipe], int] = {}

    def bracket(self, statement: AscOp, access: Access, pipes: Iterable[Pipe]) -> None:
        owner, writer = _owner(access), home_of(access.op)
        assert writer is not None
        self._insert.before(statement)
        for pipe in pipes:
            # The scalar unit sets no flag, but what it did is done before any later instruction.
            free = self._signal(owner, Pipe.V if pipe is Pipe.S else pipe, access.pipe)
            for op in free:
                insert_before(statement, op)
            for op in reversed(self._signal(writer, access.pipe, pipe)):
                insert_after(statement, op)

    def _signal(self, sender: CoreKind, source: Pipe, waiter: Pipe) -> list[AscOp]:
        insert, key = self._insert, (sender, source, waiter)
        if key not in self._ids:
            if not self._free:
                problem = "no cross-core flag is left with which to hand this tensor over"
                raise CompileError(problem, "use fewer ids yourself", insert.anchor.location)
            self._ids[key] = self._free.pop(0)
        rows = (intrinsics.CROSS_CORE_SET_FLAG, source), (intrinsics.CROSS_CORE_WAIT_FLAG, waiter)
        arms = [
            Block([insert.make_call(r, self._ids[key], BOTH_VECTORS, p.pipe_id)]) for r, p in rows
        ]
        is_cube = insert.make_call(intrinsics.ASCEND_IS_AIC, result=types.BOOL)
        arms = arms if sender is CoreKind.CUBE else arms[::-1]
        return [is_cube, control.IfOp.make(is_cube.results, None, insert.anchor.location, arms)]
