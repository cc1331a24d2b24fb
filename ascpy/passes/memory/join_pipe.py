"""Makes a kernel with a TPipe take its UB and its mutex ids from it, as the manual asks.

The tensors at addresses become parts of one TBuf, and mutex ids become allocated ones. The tensors
move together, so they share bytes with each other exactly as they did. Automatic ones above buffers
of run-time size get a TBuf of their own.
"""

from collections.abc import Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ascpy.analysis.aliases import element_bits
from ascpy.analysis.allocations import (
    GIVING,
    STACKS,
    declares_pipe,
    pipe_bytes,
    pipe_calls,
    placed_range,
    placed_tensors,
    queue_mutexes,
)
from ascpy.analysis.control_flow import Program
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import (
    AscOp,
    all_ops,
    erase,
    insert_after,
    insert_before,
    move_before,
    replace,
)
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.control import kernels_of
from ascpy.dialects.asc.traits import may_write
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.traits import (
    Awaits,
    Channel,
    Gives,
    Releases,
    Restart,
    Result,
    Signals,
    Verbatim,
    has,
)
from ascpy.passes.building import Inserter, Integer
from ascpy.passes.conditions import takes_beside_pipe
from ascpy.passes.lower.dead_code import remove_dead_code
from ascpy.passes.rewriting import labelled, make_before, rewrite
from ascpy.passes.sync.drain_pipes import full_barrier

_ID = types.ScalarType.of("uint8")
_LOCKING = Awaits(Channel.MUTEX), Signals(Channel.MUTEX)


class JoinPipe(ModulePass):
    name = "join-pipe"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in filter(takes_beside_pipe, kernels_of(op)):
            allocators: Any = [o.inputs[0].owner for o in all_ops(kernel) if has(o, STACKS)]
            rewrite(dict.fromkeys(allocators), _ReplaceAllocator(Inserter(kernel)))
            _join(kernel)


def _join(kernel: AscOp) -> None:
    program = Program(kernel)
    ranges, insert = Ranges(program), Inserter(kernel)
    tensors = placed_tensors(program)
    queued = queue_mutexes(ranges)
    locks = program.calls(*_LOCKING) if queued else []
    floors = program.calls(intrinsics.AUTOMATIC_FLOOR)
    if not (tensors or locks or floors):
        return
    givers = [*dict.fromkeys(_giver(lock) for lock in locks)]
    ids = _mutex_ids(givers, ranges, queued)
    pipe, starts = _lasting_pipe(program, [*tensors, *givers, *floors])
    anchors: list[Any] = [start.next_op for start in starts]
    if locks:
        _allocate_mutexes(givers, ids, ranges, insert, anchors)
    above = [op for op in tensors for mark in floors if _rests_on(op.arg("addr"), mark.inputs[0])]
    if fixed := [op for op in tensors if op not in above]:
        start, end = _span(fixed, ranges)
        size = max(end - start, target.BLOCK_BYTES)
        _carve(fixed, _buffer(insert, pipe, anchors, size, "tensors_buf"), start, insert)
    for mark in floors:
        if len(anchors) > 1:
            raise CompileError(
                "automatic tensors have no fixed place beside a TPipe that starts afresh and whose "
                "buffers have run-time sizes",
                "bound each size with min(size, constant)",
                starts[1].location,
            )
        left = insert.before(mark).arith("sub", target.UB_BYTES, mark.inputs[0])
        rest = insert.arith("max", left, target.BLOCK_BYTES)
        _carve(above, _buffer(insert, pipe, [mark], rest, "automatic_buf"), mark.inputs[0], insert)
        erase(mark)
    remove_dead_code(kernel)


class _ReplaceAllocator(RewritePattern):
    """An allocator is a running address."""

    def __init__(self, insert: Inserter) -> None:
        self.insert = insert

    def match_and_rewrite(self, made: Any, rewriter: PatternRewriter, /) -> None:
        insert, allocator = self.insert, made.results[0]
        users: list[Any] = [use.operation for use in allocator.uses]
        if text := next((op for op in users if has(op, Verbatim)), None):
            raise CompileError(
                "a kernel with a TPipe has no LocalMemAllocator to give to C++",
                "pass tensors instead",
                text.location,
            )
        top = insert.before(made).variable(insert.integer(0), f"{made.label or 'ub'}_top")
        for op in users:
            if has(op, STACKS):
                self._place(op, top)
            elif has(op, Gives(Result.NEXT_ADDRESS)):
                address = insert.before(op).integer(insert.load(top), types.dtype_of(op.results[0]))
                rewriter.replace(op, [], [address])
        rewriter.replace(made, [], [top])

    def _place(self, op: IntrinsicOp, top: SSAValue) -> None:
        insert = self.insert.before(op)
        address, size, bits = insert.load(top), op.arg("tile_size"), element_bits(op.results[0])
        taken = insert.arith("div", insert.arith("mul", size, max(bits // 8, 1)), 8 // min(bits, 8))
        arguments = op.arg("data_type"), op.const("pos"), address, size
        placed = insert.make_call(intrinsics.LOCAL_TENSOR, *arguments, result=op.results[0].type)
        end, after = insert.arith("add", address, taken), op.next_op
        replace(op, placed)
        insert.before(after or placed).store(top, end)


def _lasting_pipe(program: Program, users: Sequence[AscOp]) -> tuple[SSAValue, list[AscOp]]:
    """The TPipe, and the ops after which it has handed out nothing; the first creates it."""
    pipe = next(filter(declares_pipe, program.ops))
    starts = [pipe]
    if not all(program.sees(user, pipe) for user in users):
        _hoist(program, pipe)
    givers = pipe_calls(program, *GIVING)
    first_given = program.position[givers[0]] if givers else len(program.ops)
    for op in pipe_calls(program, Releases):
        if has(op, Releases(Restart.CLOSE)):
            replace(op, full_barrier(op))
        elif has(op, Releases(Restart.OPEN)):
            if program.loops[op] or program.position[op] > first_given:
                starts.append(
                    form_class(intrinsics.PIPE_RESET).make(pipe.results, None, op.location)
                )
                insert_before(op, starts[-1])
            erase(op)
        else:
            starts.append(op)
    return pipe.results[0], starts


def _hoist(program: Program, pipe: AscOp) -> None:
    """Moves it to the top, leaving what its constructor and destructor did."""
    top = next(op for op in program.ops if type(op) is not values.ConstantOp)
    earlier = program.ops[program.position[top] + 1 : program.position[pipe]]
    scope: Any = pipe.parent_op()
    if any(may_write(op) for op in earlier):
        insert_before(pipe, form_class(intrinsics.INIT_SOC_STATE).make(location=pipe.location))
    if scope is not program.function:
        insert_after(scope, full_barrier(scope))
    move_before(top, pipe)
    if has(top, intrinsics.INIT_SOC_STATE):
        erase(top)


def _span(tensors: list[IntrinsicOp], ranges: Ranges) -> tuple[int, int]:
    """The addresses that the TBuf stands for."""
    least, most = pipe_bytes(ranges, min), pipe_bytes(ranges, max)
    placed = [placed_range(tensor, ranges) for tensor in tensors]
    lows = [low for low, _ in placed]
    if most <= target.UB_BYTES:
        # No tensor starts below the TPipe's buffers, whatever its bounds fail to show.
        lows = [low if low >= least else most for low in lows]
    return min(lows), min(max(high for _, high in placed), target.UB_BYTES)


def _buffer(
    insert: Inserter, pipe: SSAValue, anchors: list[AscOp], size: Integer, label: str
) -> SSAValue:
    """A TBuf that is given its bytes before each anchor."""
    kind = types.ObjectType.of("TBuf", "VECCALC")
    buffer = labelled(make_before(anchors[0], values.DeclareOp, (), kind), label)
    for anchor in anchors:
        operands = [pipe, buffer, insert.before(anchor).integer(size, "uint32")]
        init = form_class(intrinsics.INIT_BUFFER, "plain").make(operands, None, anchor.location)
        insert_before(anchor, init)
    return buffer


def _carve(tensors: list[IntrinsicOp], buffer: SSAValue, start: Integer, insert: Inserter) -> None:
    for op in tensors:
        offset = _less(insert.before(op), op.arg("addr"), start)
        arguments = buffer, op.arg("tile_size"), offset, op.arg("dtype")
        replace(
            op,
            insert.make_call(
                intrinsics.BUFFER_GET_WITH_OFFSET, *arguments, result=op.results[0].type
            ),
        )


def _sum_of(value: SSAValue) -> Any:
    op: Any = unconverted(value).owner
    is_sum = type(op) is values.ArithOp and op.operator.data == "add"
    return op if is_sum and op.result.type is types.INT64 else None


def _rests_on(address: SSAValue, floor: SSAValue) -> bool:
    """The planner adds everything to the right of its floor."""
    while unconverted(address) is not floor and (op := _sum_of(address)):
        address = op.inputs[0]
    return unconverted(address) is floor


def _less(insert: Inserter, value: SSAValue, amount: Integer) -> Integer:
    """`value - amount`, taken from its first term where that is a constant or the amount itself."""
    if unconverted(value) is amount:
        return 0
    if isinstance(amount, int) and (constant := values.constant_of(unconverted(value))) is not None:
        return int(constant) - amount
    if amount == 0:
        return value
    if (op := _sum_of(value)) and op.label is None:
        return insert.arith("add", _less(insert, op.inputs[0], amount), op.inputs[1])
    return insert.arith("sub", unconverted(value), amount)


def _mutex_ids(givers: list[AscOp], ranges: Ranges, queued: int) -> list[int]:
    ids: set[int] = set()
    for op in givers:
        low, high = ranges(op.inputs[-1])
        ids.update(range(low, min(high, target.MAX_MUTEX_ID) + 1))
        if len(ids) + min(queued, target.MAX_MUTEX_ID) > target.MAX_MUTEX_ID + 1:
            raise CompileError(
                f"the kernel may use {len(ids)} mutex ids by here, and its queues take {queued} of "
                f"the core's {target.MAX_MUTEX_ID + 1}",
                "use fewer, and bound an id that is computed, as in `step % 2`",
                op.location,
            )
    return sorted(ids)


def _allocate_mutexes(
    givers: list[AscOp], ids: list[int], ranges: Ranges, insert: Inserter, anchors: Any
) -> None:
    def allocated(anchor: AscOp) -> list[SSAValue]:
        call = form_class(intrinsics.ALLOC_MUTEX_ID)
        return [labelled(make_before(anchor, call, (), _ID), f"mutex_{n}") for n in range(len(ids))]

    def item(index: Integer) -> SSAValue:
        operands = [table, insert.integer(index)]
        return make_before(insert.anchor, values.ItemOp, operands, types.PlaceType.of(_ID))

    kind = types.PlaceType.of(types.ArrayType.of(_ID, len(ids)))
    table = make_before(anchors[0], values.VarOp, allocated(anchors[0]), kind)
    labelled(table, "mutex_ids")
    for anchor in anchors[1:]:
        insert.before(anchor)
        for index, value in enumerate(allocated(anchor)):
            insert_before(anchor, values.StoreOp.make([item(index), value], None, anchor.location))
    for user in givers:
        *others, old = user.inputs
        low = ranges(old)[0]
        place = item(_less(insert.before(user), old, low - ids.index(low)))
        user.operands = [*others, insert.load(place)]


def _giver(lock: IntrinsicOp) -> AscOp:
    """The call, or the variable that only names its id; the id is that op's last operand."""
    load: Any = lock.arg("mutex_id").owner
    variable: Any = load.inputs[0].owner if type(load) is values.LoadOp else None
    if type(variable) is not values.VarOp or not variable.inputs:
        return lock
    readers: list[Any] = [use.operation for use in variable.result.uses]
    only_names = all(
        type(reader) is values.LoadOp
        and all(has(use.operation, *_LOCKING) for use in reader.result.uses)
        for reader in readers
    )
    return variable if only_names else lock
