"""Sizes tiles, and gives each automatic tensor an address, or two to alternate between.

`planner` makes the plan, and this writes it into the kernel. Where only a run can tell whether the
buffers fit, the kernel tests that.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascpy.analysis.aliases import element_bits
from ascpy.analysis.allocations import AUTOMATIC, GIVES_QUEUE, PLACES, memory_of
from ascpy.analysis.control_flow import Program
from ascpy.analysis.searches import operands_first
from ascpy.analysis.symbols import Symbols
from ascpy.analysis.synchronised import is_synchronised
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops, erase, insert_after, move_before, replace
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import functions_of
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.traits import Allocates, Reads, Sets, State, Storage, Verbatim, has
from ascpy.dialects.target.pipes import QUEUE_PIPES
from ascpy.passes.building import Inserter, Integer
from ascpy.passes.conditions import takes_at_run_time
from ascpy.passes.memory.planner import LAST_USE, OUTER_LOOP, Planner, Tensor
from ascpy.passes.memory.size_guards import End, guard_allocations
from ascpy.passes.memory.temporaries import provide_temporaries
from ascpy.passes.rewriting import labelled

_DIVISIONS = ("div", "floordiv", "rem", "mod", "shl", "shr")
_MEASURING = Sets(State.SIZE), Reads(State.SIZE), Reads(State.LENGTH), Verbatim


class PlanUb(ModulePass):
    name = "plan-ub"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            ops = all_ops(function)
            wanting = [call for call in ops if has(call, Allocates(Storage.TEMPORARY))]
            has_temporaries = wanting and provide_temporaries(function, wanting)
            if has_temporaries or is_synchronised(function) or any(map(takes_at_run_time, ops)):
                _plan(function)


def _plan(kernel: AscOp) -> None:
    planner = Planner(Program(kernel))
    if planner.tiles:
        planner.choose_tile_sizes()
    placer = _Placer(planner, Inserter(kernel))
    placer.place_all()
    placer.fold_tile_sizes()
    # A cube core's tensors that one block creates all change halves together.
    slots: dict[Any, SSAValue] = {}
    for memory in dict.fromkeys(map(memory_of, planner.program.calls(AUTOMATIC))):
        if memory is not target.Memory.UB:
            own = _Placer(Planner(Program(kernel), memory), Inserter(kernel))
            own.slots, own.openers = slots, {block: block.first_op for block in own.openers}
            own.place_all()
            placer.ends |= own.ends
    guard_allocations(kernel, placer.ends)


class _Placer:
    def __init__(self, planner: Planner, insert: Inserter) -> None:
        self.planner, self.program, self.insert = planner, planner.program, insert
        self.places = places = planner.place()
        # Which half is in use, for the tensors that one block creates.
        self.slots: dict[Any, SSAValue] = {}
        self.openers: dict[Any, Any] = {
            t.statement.parent: t.statement for t in reversed(planner.tensors)
        }
        # The tensors of run-time size that may still be in use, and where each ends.
        self.stack: list[tuple[Tensor, Integer]] = []
        self.lowered: list[tuple[Tensor, AscOp]] = []
        self.ends: dict[AscOp, End | None] = {}
        self.symbols = Symbols(self.program)
        self.measured: dict[Any, tuple[Integer, Integer]] = {}
        self.floor: Integer = 0
        self.top = max(
            (p.address + p.size * (1 + p.is_doubled) for p in places.values()), default=0
        )

    def place_all(self) -> None:
        planner = self.planner
        taken = max(end for _, end in planner.taken(planner.ranges))
        if planner.unbounded and planner.tensors:
            self.floor = self._above(planner.unbounded, taken)
            if any(not has(op, PLACES) for op in planner.unbounded):
                self.insert.call(intrinsics.AUTOMATIC_FLOOR, self.floor)
        else:
            self.top = max(self.top, taken)
        by_loop: dict[Any, list[Tensor]] = defaultdict(list)
        for tensor in planner.tensors:
            if tensor not in self.places:
                by_loop[(*self.program.loops[tensor.op], tensor.op)[0]].append(tensor)
        for outermost, tensors in by_loop.items():
            if not self._stream(outermost, tensors):
                for tensor in tensors:
                    self._push(tensor)
        for tensor, (address, size, is_doubled) in self.places.items():
            start = self.insert.before(tensor.op).arith("add", self.floor, address)
            is_fixed = planner.ranges.constant(tensor.op.arg("size")) is not None
            elements = size * 8 // element_bits(tensor.op.results[0]) if is_fixed else None
            end = (self.floor, address + size) if planner.unbounded else None
            doubling = (size, address + 2 * size) if is_doubled else None
            self._lower(tensor, start, end, elements, doubling)
        measured = self._measured_at_run_time()
        for tensor, placed in self.lowered:
            result, asked = tensor.op.results[0], tensor.op.arg("size")
            users = [use.operation for use in result.uses]
            # It is placed in whole blocks, but must tell the size that it was asked for.
            keeps_size = result in measured
            if keeps_size:
                setter = self.insert.before(tensor.op).make_call(
                    intrinsics.LOCAL_SET_SIZE, result, asked
                )
                insert_after(tensor.op, setter)
            for user in users:
                if has(user, Reads(State.SIZE)) and not keeps_size:
                    Rewriter.replace_op(user, [], [asked])
                elif has(user, intrinsics.STREAMED, intrinsics.GIVEN_UP):
                    erase(user)
            replace(tensor.op, placed)

    def _measured_at_run_time(self) -> set[SSAValue]:
        """The tensors whose size the C++ reads or changes, perhaps through a view or a variable."""
        return {
            root
            for call in self.program.calls(*_MEASURING)
            for tensor in call.inputs
            if type(tensor.type) is types.LocalType
            for root in self.symbols.aliases.roots(tensor)
            if root is not tensor or not has(call, Reads(State.SIZE))
        }

    def _lower(
        self,
        tensor: Tensor,
        start: Integer,
        end: End | None,
        elements: Integer | None,
        doubling: tuple[Integer, Integer] | None = None,
    ) -> None:
        """`doubling` is the size of one half, and the end of both."""
        op, address = tensor.op, start
        slot = self._slot(tensor) if doubling else None
        insert = self.insert.before(op)
        if slot and doubling:
            address = insert.arith("add", start, insert.arith("mul", slot, doubling[0]))
        if elements is None:
            elements = self._whole_blocks(tensor)[0]
        # It is named as a queue that its copies would serve.
        copies = {pipe for pipe in tensor.pipes if pipe.copies}
        position = next((at for at, ends in QUEUE_PIPES.items() if copies & {*ends}), "VECCALC")
        if self.planner.memory is not target.Memory.UB:
            position = self.planner.memory.positions[0]
        arguments = op.arg("dtype"), position, address, elements
        result = op.results[0]
        placed = insert.make_call(intrinsics.LOCAL_TENSOR, *arguments, result=result.type)
        self.lowered.append((tensor, placed))
        self.ends[placed] = end
        if slot and doubling:
            insert_after(
                op, insert.make_call(intrinsics.DOUBLE_BUFFERED, result, slot, start, doubling[1])
            )

    def _slot(self, tensor: Tensor, toggle: Integer = 1) -> SSAValue:
        block = tensor.statement.parent
        if block in self.slots:
            return self.slots[block]
        loops: Any = self.program.loops[block]
        loop, anchor = loops[0], self.openers[block]
        step = self.planner.ranges.constant(loop.step) if type(loop) is control.ForOp else None
        if toggle == 1 and block is loop.body and (step or 0) % 2:
            slot: Any = self.insert.before(anchor).arith("and", block.args[0], 1, "slot")
        else:
            # It runs on across outer iterations, so that even a short inner loop alternates.
            place = self.insert.before(loop).variable(self.insert.integer(0), "slot")
            insert = self.insert.before(anchor)
            insert.store(place, insert.arith("xor", insert.load(place), toggle))
            slot = insert.load(place)
        self.slots[block] = slot
        return self.slots[block]

    def _whole_blocks(self, tensor: Tensor, label: str | None = None) -> tuple[Integer, int]:
        """Its elements rounded up to whole blocks, and how many a block holds."""
        insert, per_block = (
            self.insert,
            8 * target.BLOCK_BYTES // element_bits(tensor.op.results[0]),
        )
        size = insert.arith("add", unconverted(tensor.op.arg("size")), per_block - 1)
        return insert.arith(
            "mul", insert.arith("div", size, per_block), per_block, label
        ), per_block

    def _measure(self, tensor: Tensor) -> tuple[Integer, Integer]:
        """Its size in elements and in bytes, computed at the anchor."""
        insert, name = self.insert, tensor.op.label or "tensor"
        key = self.symbols(tensor.op.arg("size")).key, tensor.op.results[0].type
        scope = insert.anchor.parent
        if (scope, key) not in self.measured:
            elements, per_block = self._whole_blocks(tensor, f"{name}_size")
            if per_block > target.BLOCK_BYTES:
                size = insert.arith("div", elements, per_block // target.BLOCK_BYTES)
            else:
                size = insert.arith(
                    "mul", elements, target.BLOCK_BYTES // per_block, f"{name}_bytes"
                )
            self.measured[scope, key] = elements, size
        return self.measured[scope, key]

    def _free_from(self, op: AscOp) -> Integer:
        """Where the tensors of run-time size that are in use at `op` end."""
        program, now = self.program, self.program.position[op]
        self.stack = [entry for entry in self.stack if entry[0].spans[OUTER_LOOP][1] >= now]
        for tensor, end in reversed(self.stack):
            if program.sees(op, tensor.op):
                return end
            branch = program.outermost_without(tensor.op, op)
            is_alternative = type(branch.parent_op()) is control.IfOp and not program.sees(
                op, branch
            )
            if tensor.spans[LAST_USE][1] >= now and not is_alternative:
                raise CompileError(
                    f"{tensor.name} has a run-time size and outlives the branch that creates it, "
                    f"so the tensor at line {position_of(op.location).line} cannot be placed",
                    "create it before the `if`",
                    tensor.op.location,
                )
        return self.insert.arith("add", self.floor, self.top)

    def _push(self, tensor: Tensor) -> None:
        self.insert.before(tensor.op)
        start = self._free_from(tensor.op)
        elements, size = self._measure(tensor)
        end = self._end(tensor, start, size)
        self.stack.append((tensor, end))
        self._lower(tensor, start, (end, 0), elements)

    def _end(self, tensor: Tensor, start: Integer, size: Integer) -> Integer:
        end = self.insert.arith("add", start, size)
        if not isinstance(end, int) and getattr(end.owner, "label", "") is None:
            labelled(end, f"{tensor.op.label or 'tensor'}_end")
        return end

    def _stream(self, loop: AscOp, tensors: Sequence[Tensor]) -> bool:
        """Places a loop's tensors before it, twice if a run finds room, where their sizes allow."""
        streamed = [tensor for tensor in tensors if tensor.is_streamed]
        blocks = {tensor.statement.parent for tensor in tensors}
        if not streamed or len(blocks) > 1:
            return False
        if not all(self._hoist(unconverted(tensor.op.arg("size")), loop) for tensor in tensors):
            return False
        insert = self.insert.before(loop)
        total = start = self._free_from(loop)
        sizes = [self._measure(tensor) for tensor in tensors]
        for tensor, (_, size) in zip(tensors, sizes, strict=True):
            total = insert.arith("add", total, insert.arith("mul", size, 1 + tensor.is_streamed))
        is_doubled = labelled(insert.integer(insert.arith("le", total, target.UB_BYTES)), "doubled")
        copies = insert.arith("add", is_doubled, 1, "copies")
        self._slot(streamed[0], is_doubled)
        for tensor, (elements, size) in zip(tensors, sizes, strict=True):
            span = insert.before(loop).arith("mul", size, copies if tensor.is_streamed else 1)
            end = self._end(tensor, start, span)
            self._lower(
                tensor, start, (end, 0), elements, (size, end) if tensor.is_streamed else None
            )
            start = end
        return True

    def _hoist(self, value: SSAValue, loop: AscOp) -> bool:
        """Moves a computation before the loop, if it cannot change in it and cannot trap."""

        def operands(inner: SSAValue) -> Sequence[SSAValue]:
            return getattr(inner.owner, "inputs", ()) if loop.is_ancestor(inner.owner) else ()

        done: set[SSAValue] = set()
        for needed in operands_first(value, done, operands):
            done.add(needed)
            op: Any = needed.owner
            if not loop.is_ancestor(op):
                continue
            if type(op) is values.LoadOp:
                variable = values.root_of(op.place)
                stores = self.program.stores.get(variable, ())
                is_movable = not any(self.program.contains(loop, store) for store in stores)
                is_movable &= variable not in self.program.lent
            elif type(op) is values.ArithOp and op.operator.data in _DIVISIONS:
                is_movable = values.constant_of(op.inputs[1]) is not None
            else:
                is_movable = isinstance(op, AscOp) and is_pure(op)
                is_movable &= type(op) is not values.ItemOp and not has(op, AUTOMATIC)
            if not is_movable:
                return False
            move_before(loop, op)
        return True

    def _above(self, buffers: Sequence[IntrinsicOp], taken: int) -> Integer:
        """The end of what is taken by hand, computed where the first automatic tensor needs it."""
        program, first = self.program, self.planner.tensors[0].op
        anchor: Any = first
        while anchor.parent_op() is not program.function:
            anchor = anchor.parent_op()
        insert = self.insert.before(anchor)
        pipe: Integer = 0
        floor: Integer = taken
        for op in buffers:
            sizes = [unconverted(value) for value in op.inputs[2:]]
            run_time = [size for size in sizes if values.constant_of(size) is None]
            owners = [size.owner for size in run_time if size.owner in program.position]
            if not all(program.sees(anchor, owner) for owner in owners) or program.loops[op]:  # type: ignore[arg-type]
                raise CompileError(
                    "this buffer's size or address is computed too late to place "
                    f"{self.planner.tensors[0].name} above it",
                    "compute it at the top of the kernel, before any LocalTensorAuto, or bound it "
                    "with min(value, constant)",
                    op.location,
                )
            if has(op, PLACES):
                size = insert.arith("mul", sizes[1], max(element_bits(op.results[0]) // 8, 1))
                floor = insert.arith(
                    "max", floor, insert.rounded_to_block(insert.arith("add", sizes[0], size))
                )
            else:
                count = sizes[0] if has(op, GIVES_QUEUE) else 1
                pipe = insert.arith(
                    "add", pipe, insert.arith("mul", insert.rounded_to_block(sizes[-1]), count)
                )
        top = pipe if floor == 0 else floor if pipe == 0 else insert.arith("max", floor, pipe)
        if not isinstance(top, int):
            top.owner.label = "ub_taken"  # type: ignore[union-attr]
        return top

    def fold_tile_sizes(self) -> None:
        ranges, pending = self.planner.ranges, list(self.planner.tiles)
        while pending:
            op: Any = pending.pop()
            result = op.results[0]
            if op.parent is None or (constant := ranges.constant(result)) is None:
                continue
            value = bool(constant) if result.type is types.BOOL else constant
            users: list[Any] = [use.operation for use in result.uses]
            Rewriter.replace_op(op, [], [self.insert.constant(value, result.type)])
            pending += [
                user
                for user in users
                if type(user) in (values.ArithOp, values.ConvertOp)
                and values.is_integer(user.results[0])
            ]
