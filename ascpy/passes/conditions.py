"""Quick tests of whether a pass has anything to do, so that a plain kernel need not load it."""

from itertools import takewhile

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascpy.analysis.aliases import aliases_of
from ascpy.analysis.allocations import GIVING, PLACES, STACKS, TAKING, declares_pipe, sizes_of
from ascpy.analysis.core_kinds import does_cube_work, has_cube_core, matmuls_of
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp, kernels_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.traits import (
    ON_CUBE,
    Allocates,
    Awaits,
    Channel,
    Clears,
    Gives,
    Releases,
    Result,
    Sets,
    State,
    Storage,
    has,
)


def _calls(root: Operation, *traits: object) -> bool:
    return any(has(kind, *traits) for kind in _resolved_kinds(root))


def _resolved_kinds(root: Operation) -> list[type]:
    return [kind for kind in set(map(type, all_ops(root))) if issubclass(kind, IntrinsicOp)]


def is_synchronised(module: ModuleOp) -> bool:
    return bool(synchronised_kernels(module))


def has_matmul(module: ModuleOp) -> bool:
    return bool(matmuls_of(module))


def has_cube(module: ModuleOp) -> bool:
    """Whether there is a cube core whose work is the compiler's to arrange."""
    return any(has_cube_core(kernel) and not matmuls_of(kernel) for kernel in kernels_of(module))


def may_need_cube(module: ModuleOp) -> bool:
    if has_cube(module) or _calls(module, ON_CUBE, Gives(Result.IS_CUBE)):
        return True
    return any(map(does_cube_work, synchronised_kernels(module)))


def has_tiles(module: ModuleOp) -> bool:
    kinds = {type(op) for kernel in synchronised_kernels(module) for op in all_ops(kernel)}
    return any(kind.name.startswith("tile.") for kind in kinds)


def has_tile_loop(module: ModuleOp) -> bool:
    return any(_calls(kernel, intrinsics.TILE_LOOP) for kernel in synchronised_kernels(module))


def may_overlap(module: ModuleOp) -> bool:
    kernels = synchronised_kernels(module)
    return any(aliases_of(kernel) or _calls(kernel, intrinsics.TILE_ACCESS) for kernel in kernels)


def places_beside_buffers(module: ModuleOp) -> bool:
    return _calls(module, PLACES) and _calls(module, *GIVING)


def takes_at_run_time(op: AscOp) -> bool:
    """Whether only a run can tell how much UB a call takes, or how often."""
    if not isinstance(op, IntrinsicOp) or not has(op, *TAKING, PLACES):
        return False
    is_nested = has(op, *TAKING) and type(op.parent_op()) is not FuncOp
    return is_nested or None in map(constant_of, sizes_of(op))


def needs_plan(module: ModuleOp) -> bool:
    allocations = [op for op in all_ops(module) if has(op, Allocates)]
    return is_synchronised(module) or any(
        has(op, Allocates(Storage.TEMPORARY)) or takes_at_run_time(op) for op in allocations
    )


def cleans_cache(module: ModuleOp) -> bool:
    return _calls(module, Clears(State.DATA_CACHE))


def may_leave_work(module: ModuleOp) -> bool:
    """A TPipe that every path creates, and that is never reset, drains the pipes by itself."""

    def opens_with_pipe(kernel: FuncOp) -> bool:
        return any(map(declares_pipe, takewhile(lambda op: not op.regions, kernel.body.ops)))

    return not all(map(opens_with_pipe, kernels_of(module))) or _calls(module, Releases)


def takes_beside_pipe(root: Operation) -> bool:
    """Whether it has a TPipe, and UB or mutex ids that do not come from that."""
    by_hand = PLACES, STACKS, Awaits(Channel.MUTEX), Sets(State.FLOOR)
    return _calls(root, *by_hand) and any(map(declares_pipe, all_ops(root)))
