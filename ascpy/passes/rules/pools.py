"""What may stand beside a pool, an allocator or a TPipe that starts afresh."""

from typing import Any

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.control_flow import reachable, successors
from ascpy.analysis.pipe_objects import FROM_PIPE
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import ForOp, WhileOp
from ascpy.passes.rules import Rules
from ascpy.passes.sync.synchronised import refuse_if_synchronised

_REUSE = "LocalTensorAuto reuses UB by itself, so use that"


def _check_pool(op: IntrinsicOp, buffers: Buffers) -> None:
    refuse_if_synchronised(op, "the buffers of a TBufPool", _REUSE)


def _check_inner_pool(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.FORM.level == "shared":
        return
    module: Any = op.get_toplevel_object()
    users = [use.operation for use in op.arg("pool").uses]
    later = reachable(successors(module), [op], lambda o: o in users and o.name == "asc.pool_reset")
    for user in users:
        if user in later and user.name.startswith("asc.pool_init_buffer"):
            raise CompileError(
                f"the inner pool of line {position_of(op.location).line} counts for all of this "
                "pool's buffers, so the device library records this one past the end of its array",
                "give a pool its buffers before any pool inside it",
                user.location,
            )


def _check_reset(op: IntrinsicOp, buffers: Buffers) -> None:
    refuse_if_synchronised(op, "buffers across TPipe.reset", _REUSE)


def _check_restart(op: IntrinsicOp, buffers: Buffers) -> None:
    """Before the first buffer, or after the last, it hands no byte out twice."""
    module: Any = op.get_toplevel_object()
    edges = successors(module)
    inits = [other for other in edges if other.name in FROM_PIPE]
    after, before = (reachable(edges, starts, lambda _: False) for starts in ([op], inits))
    if op in before and not after.isdisjoint(inits):
        refuse_if_synchronised(op, f"buffers across {op.INTRINSIC.title}", _REUSE)


def _is_in_loop(op: Any) -> bool:
    return op is not None and (isinstance(op, ForOp | WhileOp) or _is_in_loop(op.parent_op()))


def _check_allocator(op: IntrinsicOp, buffers: Buffers) -> None:
    """The TPipe, each allocator and the planner all start from the first byte of UB."""
    allocator = op.arg("allocator")
    if buffers.allocations[allocator][0] is not op or not isinstance(allocator.owner, AscOp):
        return
    module: Any = op.get_toplevel_object()
    ops = all_ops(module)
    piped = [other for other in ops if other.name in FROM_PIPE]
    is_alone = len(buffers.allocations) == 1 and not _is_in_loop(allocator.owner)
    if piped or not is_alone or any(other.name == "asc.local_tensor" for other in ops):
        refuse_if_synchronised(
            op,
            "an allocator whose bytes something else hands out too",
            "take every tensor from one allocator, made outside any loop, or none",
        )
    if piped:
        raise CompileError(
            "a LocalMemAllocator starts at the first byte of UB, and so do the TPipe's buffers, "
            f"such as that of line {position_of(piped[0].location).line}",
            "take this tensor from a TBuf, or do without the TPipe's buffers",
            op.location,
        )


RULES = {
    "init_buf_pool": Rules(_check_pool),
    "pool_init_buf_pool": Rules(_check_inner_pool),
    "pipe_reset": Rules(_check_reset),
    **dict.fromkeys(("pipe_init", "pipe_destroy"), Rules(_check_restart)),
    "allocator_alloc": Rules(_check_allocator),
}
