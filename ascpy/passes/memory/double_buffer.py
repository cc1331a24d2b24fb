"""Marks the automatic tensors that may have a second buffer; `plan-ub` gives it if UB allows.

They are those that carry nothing from one iteration of a loop to the next.
"""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.accesses import Access, accesses_of, by_root
from ascpy.analysis.aliases import Aliases
from ascpy.analysis.allocations import AUTOMATIC
from ascpy.analysis.control_flow import Program, common_loops
from ascpy.analysis.footprints import Extent, Footprints
from ascpy.analysis.polynomials import Prover
from ascpy.analysis.symbols import Symbols
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.base import AscOp, insert_after, move_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import LocalType
from ascpy.dialects.intrinsics.traits import has
from ascpy.passes.building import Inserter

# How many of a tensor's writes are tried against each read.
_MAX_WRITES = 4


class DoubleBuffer(ModulePass):
    name = "double-buffer"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            _mark_streams(kernel)


def _mark_streams(kernel: AscOp) -> None:
    symbols = Symbols(program := Program(kernel))
    footprints, accesses = Footprints(symbols), by_root(accesses_of(program, symbols.aliases))
    held = _held_in_variables(program, symbols.aliases)
    moves, streamed = [], []
    for tensor in program.calls(AUTOMATIC):
        root = tensor.results[0]
        if any(access.by_address for access in accesses[root]):
            continue
        loops = program.loops[tensor]
        if root not in held and (anchor := _renewal(program, footprints, root, accesses[root])):
            loops = program.loops[anchor]
            moves.append((anchor, tensor))
        pipes = {access.pipe for access in accesses[root]}
        is_handed_over = len(pipes) > 1 and any(pipe.copies for pipe in pipes)
        if is_handed_over and any(_may_repeat(symbols, o) for o in loops):
            streamed.append(tensor)
    for anchor, tensor in moves:
        move_before(anchor, tensor)
    inserter = Inserter(kernel)
    for tensor in streamed:
        insert_after(
            tensor, inserter.before(tensor).make_call(intrinsics.STREAMED, tensor.results[0])
        )


def _may_repeat(symbols: Symbols, loop: AscOp) -> bool:
    bounds: Any = [symbols.ranges.constant(bound) for bound in loop.inputs]
    return type(loop) is not control.ForOp or None in bounds or bool(range(*bounds)[1:])


def _held_in_variables(program: Program, aliases: Aliases) -> set[SSAValue]:
    """Refuses a tensor that outlives the iteration that made it: the next would take its place."""
    held = set()
    for variable in program.ops:
        if type(variable) is not values.VarOp or not isinstance(
            variable.result.type.content, LocalType
        ):
            continue
        for root in aliases.roots(variable.result):
            held.add(root)
            tensor: Any = root.owner
            loops = program.loops[tensor]
            if has(tensor, AUTOMATIC) and loops and not program.contains(loops[-1], variable):
                raise CompileError(
                    f"this tensor lasts for one iteration, but {variable.label or 'a variable'} "
                    "keeps it beyond that",
                    "create it before the loop; to keep the last tile, create two and swap them",
                    tensor.location,
                )
    return held


def _renewal(
    program: Program, footprints: Footprints, root: SSAValue, accesses: list[Access]
) -> AscOp | None:
    """Where, in a loop, a tensor from before that loop may just as well be created."""
    users: list[Any] = [use.operation for use in root.uses] + [access.op for access in accesses]
    # What a setter gives the tensor object must last into the next iteration.
    if not accesses or any(isinstance(op, IntrinsicOp) and root in op.changed() for op in users):
        return None
    first, last = (pick(users, key=program.position.__getitem__) for pick in (min, max))
    loops = common_loops(program.loops[first], program.loops[last])
    if len(loops) == len(program.loops[root.owner]):
        return None
    if not _is_written_before_read(program, footprints, accesses):
        return None
    while first.parent_op() is not loops[-1]:
        first = first.parent_op()
    anchor: AscOp = first
    return anchor


def _is_written_before_read(
    program: Program, footprints: Footprints, accesses: list[Access]
) -> bool:
    written: list[tuple[AscOp, Extent]] = []
    for access in accesses:
        footprint = footprints(access)
        if access.reads and not any(
            program.always_precedes(op, access.op) and _covers(earlier, footprint)
            for op, earlier in written
        ):
            return False
        if access.writes and footprint.is_dense and len(written) < _MAX_WRITES:
            written.append((access.op, footprint))
    return True


def _covers(outer: Extent, inner: Extent) -> bool:
    if outer.start is None or outer.length is None or inner.start is None or inner.length is None:
        return False
    proves = Prover(outer.lengths + inner.lengths)
    ahead = inner.start - outer.start
    return proves(ahead) and proves(outer.length - ahead - inner.length)
