"""Settles what can be known of shapes and strides before the kernel runs.

Arithmetic on them moves out of tile loops. Checks that the launch's example passes become guards,
and two lengths that must be equal become one value, so that later passes can compare by identity.
"""

from collections import ChainMap
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis.aliases import aliases_of
from ascpy.analysis.control_flow import Program
from ascpy.analysis.examples import computed, declared
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops, dissolve, erase, ops_in
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.tile import arrays, loops
from ascpy.dialects.tile.loops import RequireOp, TileOp
from ascpy.dialects.tile.types import SLICE, dims_of, is_axis, is_tile
from ascpy.language.scalar import Scalar
from ascpy.language.tensors import GlobalAddress, GlobalTensor
from ascpy.passes.tile.base import Kernel, TilePass, always_runs, tile_loops_around
from ascpy.passes.tile.dimensions import Shapes, first_value
from ascpy.passes.tile.moving import ARITHMETIC, MOVABLE, Mover
from ascpy.passes.tile.writing import name_of, named, number, ssa

# Up to this, a stride is worth code of its own: such elements are loaded with their neighbours.
_SMALL_STRIDE = 4


class SettleShapes(TilePass):
    name = "settle-shapes"

    def run(self, kernel: Kernel) -> None:
        _inline_helpers(kernel.op)
        _drop_stale_variables(kernel.op)
        _drop_empty_loops(kernel)
        _settle_arguments(kernel)
        _reach_by_tensors(kernel)
        _check_variables(kernel)
        # What the first round settles lets more move in the second.
        for _ in range(2):
            Mover(kernel.op).move_all()
            _Settler(kernel).settle(kernel.op.body, ChainMap(), ChainMap())


def _is_tile_code(op: AscOp) -> bool:
    return isinstance(op, TileOp) or any(map(is_tile, op.inputs))


def _inline_helpers(kernel: AscOp) -> None:
    for op in reversed(all_ops(kernel)):
        if type(op) is control.HelperOp:
            op.keep_operands(lambda value: not is_tile(value))
            if not control.returns_of(op) and any(map(_is_tile_code, all_ops(op))):
                dissolve(op)


def _drop_stale_variables(kernel: AscOp) -> None:
    """A closure keeps a name alive, but nothing can read a tile after its loop."""
    for op in all_ops(kernel):
        if type(op) is values.VarOp and is_tile(op.result):
            axes = {axis for loop in tile_loops_around(op) for axis in loop.axes}
            if not axes.issuperset(set(dims_of(op.result)) - {1, SLICE}):
                _erase_with_users(op)


def _erase_with_users(op: Operation) -> None:
    for user in [use.operation for result in op.results for use in result.uses]:
        if user.parent is not None:
            _erase_with_users(user)
    erase(op)


def _drop_empty_loops(kernel: Kernel) -> None:
    """Their checks would otherwise move out of them, and fail."""
    for loop in kernel.outermost_loops():
        for extent in loop.extents:
            if kernel.facts.value_of(extent) == 0:
                with kernel.writer.before(loop):
                    kernel.facts.decides(number(extent) == 0)
                erase(loop)
                break


def _settle_arguments(kernel: Kernel) -> None:
    """The layout of an alias is its leader's, and a small stride is a constant."""
    arguments, ranks = kernel.op.body.args, dict(declared(kernel.op, "tensors"))
    leaders = aliases_of(kernel.op)
    with kernel.writer.at_end(kernel.op.body):
        for position, rank in ranks.items():
            leader: Any
            leader, is_same = leaders.get(arguments[position], (None, False))
            for n in range(1, 1 + 2 * rank) if is_same and leader.index != position else ():
                arguments[position + n].replace_all_uses_with(arguments[leader.index + n])
        for position, rank in ranks.items():
            for own in arguments[position + 1 + rank : position + 1 + 2 * rank]:
                found = kernel.facts.value_of(own)
                if found is None or own.first_use is None:
                    continue
                uses = list(own.uses)
                if found > _SMALL_STRIDE:
                    kernel.facts.prefers(Scalar.of(own) > _SMALL_STRIDE)
                    continue
                kernel.facts.decides(Scalar.of(own) == found)
                for use in uses:
                    use.operation.operands[use.index] = ssa(found)


def _reach_by_tensors(kernel: Kernel) -> None:
    """An address becomes a GlobalTensor, and an offset one a view of that."""
    tensors: dict[SSAValue, GlobalTensor] = {}
    writer = kernel.writer

    def tensor_at(address: SSAValue, user: AscOp) -> GlobalTensor:
        op: Any = address.owner
        if address not in tensors and type(op) is values.OffsetOp:
            base = tensor_at(op.base, user)
            with writer.before(op):
                tensors[address] = base[Scalar.of(op.offset)]
        elif address not in tensors:
            # Among tile code, the call would cut a group in two.
            first = next(
                o
                for o in kernel.op.body.ops
                if o.is_ancestor(user) or _uses(o, address) or any(map(is_tile, o.results))
            )
            with writer.before(first) if isinstance(op, Block) else writer.after(op):
                made = GlobalTensor(GlobalAddress.of(address))
                tensors[address] = named(made, f"{name_of(address, 'array')}_gm")
        return tensors[address]

    for op in all_ops(kernel.op):
        if type(op) is arrays.ViewOp and type(op.memory.type) is types.GmPointerType:
            op.operands[0] = tensor_at(op.memory, op).ssa


def _uses(op: Any, value: SSAValue) -> bool:
    return any(value in inner.inputs for inner in (op, *all_ops(op)))


def _check_variables(kernel: Kernel) -> None:
    """Each tile that goes into a variable must have the shape of the first."""
    shapes = Shapes()
    for op in all_ops(kernel.op):
        if type(op) is arrays.ExtentOp:
            op.result.replace_all_uses_with(shapes(op.value)[op.dim.data])
            shapes = Shapes()
    for op in all_ops(kernel.op):
        if type(op) is values.VarOp and is_tile(op.result):
            for dim in shapes(op.result):
                if dim is not None and not is_axis(dim) and not Mover(kernel.op).bring(dim, op):
                    raise CompileError(
                        f"the shape of `{op.label}` is worked out inside the branch or loop that "
                        "assigns it",
                        "work its lengths out beforehand",
                        first_value(op.result).owner.location,  # type: ignore[union-attr]
                    )
        elif type(op) is values.StoreOp and is_tile(op.value):
            name = getattr(op.place.owner, "label", None)
            for own, wanted in zip(shapes(op.value), shapes(op.place), strict=True):
                if own is not wanted:
                    with kernel.writer.before(op):
                        kernel.writer.add(
                            RequireOp,
                            [ssa(number(own) == number(wanted), "bool"), wanted, own],
                            problem=f"`{name}` has {{}} elements on one path and {{}} on another",
                            fix="give it one shape, or use another name",
                        )


class _Settler:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.facts, self.writer = kernel, kernel.facts, kernel.writer
        self.program = Program(kernel.op)
        self.order: dict[Any, int] = self.program.position
        # The author's other arithmetic is left as it was written.
        self.relevant: set[Operation] = set()
        for op in reversed(self.program.ops):
            if isinstance(op, TileOp) or (op in self.relevant and isinstance(op, ARITHMETIC)):
                self.relevant.update([op, *[value.owner for value in op.inputs]])  # type: ignore[list-item]

    def settle(self, block: Block, seen: ChainMap[Any, Any], equal: ChainMap[Any, Any]) -> None:
        for op in ops_in(block):
            if op in self.relevant and not (type(op) is RequireOp and op.problem is None):
                for at, value in enumerate(op.inputs):
                    while value in equal:
                        value = op.operands[at] = equal[value]
            if op in self.relevant:
                with self.writer.before(op):
                    found = self._settled(op, seen, equal)
                if found is not None:
                    op.results[0].replace_all_uses_with(found)
                    erase(op)
            for region in op.regions if op.parent else ():
                self.settle(region.block, seen.new_child(), equal.new_child())

    def _settled(self, op: Any, seen: ChainMap[Any, Any], equal: ChainMap[Any, Any]) -> Any:
        """What stands for its result from now on, if anything else does."""
        if type(op) is RequireOp:
            return self._require(op, seen, equal)
        if type(op) is loops.BroadcastOp:
            return self._broadcast(op, seen, equal)
        if type(op) is loops.StretchOp:
            is_settled = type(op.broadcast.owner) is not loops.BroadcastOp
            own, wanted = map(self.facts.value_of, op.inputs)
            return ssa(int(own != 1 or wanted == 1)) if is_settled else None
        if type(op) is values.ArithOp and (simpler := self._simplified(op)) is not None:
            return simpler
        is_fixed = type(op) is values.LoadOp and isinstance(values.root_of(op.place).owner, Block)
        if (is_fixed and self._is_never_stored(op)) or isinstance(op, MOVABLE):
            if type(op) is values.OffsetOp and not self._is_tile_memory(op):
                return None
            key = type(op), op.result.type, *op.inputs, *op.properties.items()
            first = seen.setdefault(key, op.result)
            return None if first is op.result else first
        return None

    def _is_never_stored(self, op: values.LoadOp) -> bool:
        root = values.root_of(op.place)
        return not self.program.stores.get(root) and root not in self.program.lent

    def _is_tile_memory(self, op: values.OffsetOp) -> bool:
        """Another call may change a view, or the tensor that it is made of."""
        changes = [u.operation for u in op.base.uses if getattr(u.operation, "changed", tuple)()]
        users = (use.operation for use in op.result.uses)
        return len(changes) <= 1 and all(type(u) in (arrays.ViewOp, values.OffsetOp) for u in users)

    def _simplified(self, op: values.ArithOp) -> SSAValue | None:
        if len(op.inputs) != 2 or not values.is_integer(op.inputs[0]):
            return None
        name, (a, b), kind = str(op.operator.data), op.inputs, op.result.type
        left, right = constant_of(a), constant_of(b)
        found = None
        if (
            left is not None
            and right is not None
            and 0 <= min(left, right) <= max(left, right) < 2**31
        ):
            found = computed(name, left, right)
            found = found if kind in (types.BOOL, types.INT64) else None
        elif a is b and name in ("min", "max"):
            return a
        elif name in ("min", "max") and None not in map(self.facts.value_of, (a, b)):
            is_less = self.facts.value_of(number(a) <= number(b))
            self.facts.decides(number(a) <= number(b) if is_less else number(a) > number(b))
            return a if bool(is_less) == (name == "min") else b
        elif a is b and (name in values.COMPARISONS or name == "sub"):
            found = computed(name, 0, 0)
        for constant, other in (left, b), (right, a):
            is_right = other is a
            if kind is types.BOOL and name in ("and", "or") and constant is not None:
                return other if bool(constant) == (name == "and") else ssa(bool(constant), "bool")
            if constant == 1 and (name == "mul" or (is_right and name in ("div", "floordiv"))):
                return other
            if constant == 0 and (name == "add" or (is_right and name == "sub")):
                return other
            found = 0 if constant == 0 and name == "mul" else found
        if found is None:
            return None
        return self.writer.constant(bool(found) if kind is types.BOOL else found, kind)

    def _broadcast(self, op: loops.BroadcastOp, seen: Any, equal: Any) -> SSAValue:
        a, b = number(op.first), number(op.second)
        if op.first is op.second or self._stretches(a, b):
            return op.second
        if op.onto is None and self._stretches(b, a):
            return op.first
        check = self.writer.add(
            RequireOp,
            [ssa(a == b, "bool"), op.first, op.second],
            problem="dimensions of {} and {} elements do not broadcast",
            fix="pass arrays whose shapes match; a length of 1 stretches only where it is that of "
            "a Tensor at a launch, or a None in the index",
        )
        self._require(check, seen, equal)
        return op.first if op.second in equal else op.second

    def _stretches(self, own: Any, other: Any) -> bool:
        is_one, is_other_one = self.facts.value_of(own) == 1, self.facts.value_of(other) == 1
        return is_one and not is_other_one and self.facts.holds(own == 1)

    def _require(self, op: RequireOp, seen: Any, equal: Any) -> None:
        condition: Any = op.condition.owner
        is_repeated = seen.setdefault(("required", op.condition), op) is not op
        answer = self.facts.value_of(op.condition)
        if answer == 0 and op.problem is not None and self._is_sure_to_run(op):
            shown = [self.facts.value_of(n) for n in op.numbers]
            problem = op.problem.data.format(*("any" if n is None else f"{n:,}" for n in shown))
            raise CompileError(problem, op.literal("fix"), op.location)
        if type(condition) is values.ArithOp and condition.operator.data == "eq" and answer != 0:
            first, second = sorted(condition.inputs, key=self._age)
            if first is not second and first.type is types.INT64 and constant_of(second) is None:
                equal[second] = first
        if answer is not None:
            self.facts.decides(op.condition)
        if is_repeated or answer:
            erase(op)

    def _is_sure_to_run(self, op: AscOp) -> bool:
        extents = [extent for loop in tile_loops_around(op) for extent in loop.extents]
        return always_runs(op, self.kernel.op) and all(map(self.facts.value_of, extents))

    def _age(self, value: Any) -> tuple[int, int]:
        if constant_of(value) is not None:
            return -2, 0
        if isinstance(value.owner, Block):
            return -1, value.index
        return self.order.get(value.owner, 2**31), 0
