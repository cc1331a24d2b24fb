"""What may stand beside a pool, an allocator or a TPipe that starts afresh."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from ascpy.analysis.allocations import GIVING, GIVING_BUFFERS, PIPE, PLACES, STACKS, pipe_calls
from ascpy.analysis.control_flow import Program
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.rules import unfollowed
from ascpy.dialects.intrinsics.traits import Allocates, Releases, Restart, Storage, has

_GIVES_POOL, _RESETS = Allocates(Storage.POOL), Releases(Restart.RESET)


def check_owners_keep_apart(module: ModuleOp, calls: Sequence[IntrinsicOp]) -> None:
    if not any(has(op, _GIVES_POOL, Releases, STACKS) for op in calls):
        return
    program = Program(module)
    automatic = {op for kernel in synchronised_kernels(module) for op in program.inside(kernel)}
    for op in program.calls(_GIVES_POOL):
        if op.inputs[0].type is not PIPE:
            _check_inner_pool(program, op)
    for op in program.calls(Releases):
        if op in automatic and not has(op, _RESETS):
            _check_restart(program, op)
    firsts = {op.arg("allocator"): op for op in program.calls(STACKS)[::-1]}
    for op in sorted(firsts.values(), key=program.position.__getitem__):
        _check_allocator(program, op, len(firsts), op in automatic)


def _check_inner_pool(program: Program, op: IntrinsicOp) -> None:
    def on_pool(*traits: object) -> list[IntrinsicOp]:
        return [call for call in program.calls(*traits) if call.inputs[0] is op.arg("pool")]

    later = program.after([op], on_pool(_RESETS))
    if late := [call for call in on_pool(*GIVING_BUFFERS) if call in later]:
        raise CompileError(
            f"the inner pool of line {position_of(op.location).line} counts for all of this "
            "pool's buffers, so the device library records this one past the end of its array",
            "give a pool its buffers before any pool inside it",
            late[0].location,
        )


def _check_restart(program: Program, op: IntrinsicOp) -> None:
    """Before the first buffer, or after the last, it hands no byte out twice."""
    inits = pipe_calls(program, *GIVING)
    if op in program.after(inits) and not program.after([op]).isdisjoint(inits):
        what = f"buffers across {op.INTRINSIC.title}"
        raise CompileError(*unfollowed(what, intrinsics.REUSE), op.location)


def _check_allocator(program: Program, op: IntrinsicOp, count: int, is_automatic: bool) -> None:
    """The TPipe, each allocator and the planner all start from the first byte of UB."""
    declared, piped = op.arg("allocator").owner, pipe_calls(program, *GIVING)
    if not isinstance(declared, AscOp):
        return
    if is_automatic and (piped or count > 1 or program.loops[declared] or program.calls(PLACES)):
        message, fix = unfollowed(
            "an allocator whose bytes something else hands out too",
            "take every tensor from one allocator, made outside any loop, or none",
        )
        raise CompileError(message, fix, op.location)
    if piped:
        raise CompileError(
            "a LocalMemAllocator starts at the first byte of UB, and so do the TPipe's buffers, "
            f"such as that of line {position_of(piped[0].location).line}",
            "take this tensor from a TBuf, or do without the TPipe's buffers",
            op.location,
        )
