"""Turns the tensors at addresses into parts of one TBuf, and mutex ids into allocated ones.

The tensors move together, so they share bytes with each other exactly as they did. Automatic ones
above buffers of run-time size get a TBuf of their own.
"""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.control_flow import Program
from ascpy.analysis.footprints import bits_of
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, erase, insert_before, replace
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.passes.building import Inserter, Integer, labelled, unconverted
from ascpy.passes.lower.dead_code import remove_dead_code
from ascpy.passes.memory import reserved
from ascpy.passes.memory.lasting_pipe import lasting_pipe
from ascpy.passes.rewriting import make_before

_ID = types.ScalarType.of("uint8")


def join_pipe(kernel: AscOp) -> None:
    _place_allocations(Program(kernel))
    program = Program(kernel)
    ranges, insert = Ranges(program), Inserter(kernel)
    tensors = reserved.placed_tensors(program)
    queued = reserved.queue_mutexes(ranges)
    locks = program.calls("mutex_lock", "mutex_unlock") if queued else []
    floors = program.calls("automatic_floor")
    if not (tensors or locks or floors):
        return
    givers = [*dict.fromkeys(_giver(lock) for lock in locks)]
    ids = _mutex_ids(givers, ranges, queued)
    pipe, starts = lasting_pipe(program, [*tensors, *givers, *floors])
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


def _place_allocations(program: Program) -> None:
    """An allocator is a running address."""
    insert = Inserter(program.function)
    for allocator in dict.fromkeys(op.inputs[0] for op in program.calls("allocator_alloc")):
        made: Any = allocator.owner
        users: list[Any] = [use.operation for use in allocator.uses]
        if text := next((op for op in users if op.name == "asc.inline"), None):
            raise CompileError(
                "a kernel with a TPipe has no LocalMemAllocator to give to C++",
                "pass tensors instead",
                text.location,
            )
        head = insert.before(made).variable(insert.integer(0), f"{made.label or 'ub'}_top")
        for op in users:
            if op.name == "asc.allocator_alloc":
                address, size = insert.before(op).load(head), op.arg("tile_size")
                bits = bits_of(op.results[0])
                taken = insert.arith(
                    "div", insert.arith("mul", size, max(bits // 8, 1)), 8 // min(bits, 8)
                )
                arguments = op.arg("data_type"), op.const("pos"), address, size
                placed = insert.make_call("local_tensor", *arguments, result=op.results[0].type)
                top = insert.arith("add", address, taken)
                after = op.next_op
                replace(op, placed)
                insert.before(after or placed).store(head, top)
            elif op.name == "asc.allocator_get_cur_addr":
                top = insert.before(op).integer(insert.load(head), types.dtype_of(op.results[0]))
                op.results[0].replace_all_uses_with(top)
                erase(op)
            else:
                op.operands = [head if value is allocator else value for value in op.inputs]


def _span(tensors: list[IntrinsicOp], ranges: Ranges) -> tuple[int, int]:
    """The addresses that the TBuf stands for."""
    body = ranges.program.function.regions[0].block
    least, most = (reserved.pipe_bytes(body, ranges, side) for side in (0, 1))
    placed = [reserved.placed_range(tensor, ranges) for tensor in tensors]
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
        init = form_class("init_buffer", "plain").make(operands, None, anchor.location)
        insert_before(anchor, init)
    return buffer


def _carve(tensors: list[IntrinsicOp], buffer: SSAValue, start: Integer, insert: Inserter) -> None:
    for op in tensors:
        offset = _less(insert.before(op), op.arg("addr"), start)
        arguments = buffer, op.arg("tile_size"), offset, op.arg("dtype")
        replace(
            op, insert.make_call("buffer_get_with_offset", *arguments, result=op.results[0].type)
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
        call = form_class("alloc_mutex_id")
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
        and all(use.operation.name.startswith("asc.mutex_") for use in reader.result.uses)
        for reader in readers
    )
    return variable if only_names else lock
