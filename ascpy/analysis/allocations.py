"""The memory that a kernel takes by hand: from its TPipe and pools, and at given addresses."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ascpy.analysis.control_flow import Program
from ascpy.analysis.dataflow import Walk
from ascpy.analysis.intervals import Interval
from ascpy.analysis.value_ranges import Ranges
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import ObjectType, dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.traits import Allocates, Releases, Restart, Sets, State, Storage, has

PIPE = ObjectType.of("TPipe")

PLACES, STACKS = Allocates(Storage.PLACED), Allocates(Storage.STACKED)
AUTOMATIC = Allocates(Storage.AUTOMATIC)
GIVES_QUEUE, SHARES_POOL = Allocates(Storage.QUEUE), Allocates(Storage.SHARED_POOL)
# The first operand of each of these calls owns the bytes.
GIVING_BUFFERS = GIVES_QUEUE, Allocates(Storage.BUFFER)
GIVING_POOLS = Allocates(Storage.POOL), SHARES_POOL
GIVING = *GIVING_BUFFERS, *GIVING_POOLS
TAKING = *GIVING, STACKS


def declares_pipe(op: Operation) -> bool:
    return type(op) is values.DeclareOp and op.results[0].type is PIPE


def memory_of(allocation: Operation) -> target.Memory:
    """Only a tensor can be in any other than UB."""
    memories = (getattr(result.type, "memory", target.Memory.UB) for result in allocation.results)
    return next(memories, target.Memory.UB)


def stated_span(program: Program, tensor: IntrinsicOp) -> tuple[int, int] | None:
    """The positions between which an automatic tensor has its bytes, if a pass has said so."""
    ends = [
        use.operation for use in tensor.results[0].uses if has(use.operation, intrinsics.GIVEN_UP)
    ]
    return (program.position[tensor], program.position[ends[0]]) if ends else None


def is_in_ub(allocation: Operation) -> bool:
    return memory_of(allocation) is target.Memory.UB


def pipe_calls(program: Program, *traits: object) -> list[IntrinsicOp]:
    """The calls with one of these traits that are made on a TPipe, rather than on a pool."""
    return [op for op in program.calls(*traits) if op.inputs[0].type is PIPE]


def round_to_block(size: int) -> int:
    return -(-size // target.BLOCK_BYTES) * target.BLOCK_BYTES


def sizes_of(op: IntrinsicOp) -> list[SSAValue]:
    """The address or the number of buffers, if the call has one, and then its length."""
    names = ("addr", "num", "len", "tile_size")
    return [op.arg(name) for name in names if name in op.FORM.positions]


def buffer_count(init: IntrinsicOp, ranges: Ranges) -> Interval:
    return ranges(init.arg("num")) if has(init, GIVES_QUEUE) else (1, 1)


def placed_range(tensor: IntrinsicOp, ranges: Ranges) -> tuple[int, int]:
    """Where the whole blocks that a tensor at an address may touch begin and end."""
    low, high = ranges(tensor.arg("addr"))
    size = byte_size(dtype_of(tensor.results[0]), ranges(tensor.arg("tile_size"))[1])
    return low - low % target.BLOCK_BYTES, round_to_block(high + size)


def placed_tensors(program: Program) -> list[IntrinsicOp]:
    """Those in UB, without the ones that are only names, for a queue to point at its buffers."""
    names = {op.arg("tensor") for op in program.calls(Sets(State.ADDRESS)) if _is_on_queue(op)}
    return [
        op
        for op in program.calls(PLACES)
        if is_in_ub(op) and op.const("tile_size") != 0 and op.results[0] not in names
    ]


def _is_on_queue(op: IntrinsicOp) -> bool:
    return type(op.inputs[0].type) is ObjectType


class Path(NamedTuple):
    weight: int
    calls: tuple[IntrinsicOp, ...]


class _Heaviest(Walk[Path]):
    def __init__(
        self, program: Program, weights: Mapping[IntrinsicOp, int], restarts: Collection[AscOp]
    ) -> None:
        super().__init__(program)
        self.weights, self.restarts = weights, restarts
        self.ended: list[Path] = []

    def visit(self, op: AscOp, state: Path) -> Path | None:
        if isinstance(op, control.LoopOp):
            return self.repeat(op, state)
        is_loop_jump = isinstance(self.program.target.get(op), control.LoopOp)
        return state if is_loop_jump else super().visit(op, state)

    def step(self, op: AscOp, state: Path) -> Path:
        if isinstance(op, IntrinsicOp) and op in self.weights:
            return Path(state.weight + self.weights[op], (*state.calls, op))
        if op in self.restarts:
            self.ended.append(state)
            return Path(0, ())
        return state

    def merge(self, a: Path, b: Path) -> Path:
        return a if a.weight >= b.weight else b

    def repeat(self, loop: control.LoopOp, entry: Path) -> Path:
        return self.merge(self.iterate(loop, entry) or entry, entry)


def heaviest_path(
    program: Program, weights: Mapping[IntrinsicOp, int], restarts: Collection[AscOp]
) -> Path:
    """The way through a kernel, between restarts, on which the calls weigh most.

    A loop counts once, from its top to its bottom.
    """
    walk, nothing = _Heaviest(program, weights, restarts), Path(0, ())
    last = walk.run(nothing) if weights else nothing
    return max([*walk.ended, last or nothing], key=lambda path: path.weight)


def _most_from_pipe(program: Program, weight: Callable[[IntrinsicOp], int]) -> int:
    weights = {op: weight(op) for op in pipe_calls(program, *GIVING) if not has(op, SHARES_POOL)}
    return heaviest_path(program, weights, pipe_calls(program, Releases(Restart.RESET))).weight


def pipe_bytes(ranges: Ranges, end: Callable[[Interval], int] = max) -> int:
    """What the TPipe hands out if each size is at that end of its range."""

    def taken(op: IntrinsicOp) -> int:
        count, size = end(buffer_count(op, ranges)), end(ranges(op.arg("len")))
        return max(count, 1) * round_to_block(max(size, 1))

    return _most_from_pipe(ranges.program, taken)


def queue_mutexes(ranges: Ranges) -> int:
    """At most how many mutex ids the TPipe gives to queues and pools between two resets."""

    def taken(op: IntrinsicOp) -> int:
        if has(op, *GIVING_POOLS):
            return int(op.inputs[1].type.data[-1])  # type: ignore[attr-defined]
        return buffer_count(op, ranges)[1] if has(op, GIVES_QUEUE) else 0

    return _most_from_pipe(ranges.program, taken)
