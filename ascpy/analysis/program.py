"""A kernel's ops in program order: what encloses, precedes and is visible to what."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import PlaceType

Loops = tuple[AscOp, ...]


def repeats(op: Operation) -> bool:
    return type(op) is control.ForOp or type(op) is control.WhileOp


class Program:
    """A snapshot: ops that are added later have no position."""

    def __init__(self, function: AscOp) -> None:
        self.function = function
        self.ops: list[AscOp] = []
        self.position: dict[Any, int] = {function: -1}
        # The position of the last op inside each op or block.
        self.end: dict[Any, int] = {}
        # The loops around each op or block, outermost first.
        self.loops: dict[Any, Loops] = {}
        self.stores: dict[SSAValue, list[AscOp]] = defaultdict(list)
        # The variables that a call is given, and so may change without a store.
        self.lent: set[SSAValue] = set()
        self._calls: dict[str, list[IntrinsicOp]] = defaultdict(list)
        self._always_ends: dict[Operation, bool] = {}
        self._visit(function.regions[0].block, ())
        self.end[function] = len(self.ops)

    def _visit(self, block: Block, loops: Loops) -> None:
        self.loops[block] = loops
        for op in ops_in(block):
            self.position[op], self.loops[op] = len(self.ops), loops
            self.ops.append(op)
            if isinstance(op, IntrinsicOp):
                self._calls[op.INTRINSIC.name].append(op)
                self.lent.update(values.root_of(v) for v in op.inputs if type(v.type) is PlaceType)
            elif type(op) is values.StoreOp:
                self.stores[values.root_of(op.inputs[0])].append(op)
            for region in op.regions:
                self._visit(region.block, (*loops, op) if repeats(op) else loops)
            self.end[op] = len(self.ops) - 1
        self.end[block] = len(self.ops) - 1

    def calls(self, *names: str) -> list[IntrinsicOp]:
        return [op for name in names for op in self._calls.get(name, ())]

    def contains(self, outer: Operation, op: Operation) -> bool:
        return self.position[outer] <= self.position[op] <= self.end[outer]

    def sees(self, op: Operation, definition: Operation) -> bool:
        """Whether what `definition` makes is in scope at `op`."""
        return self.end[definition] < self.position[op] <= self.end[definition.parent]

    def always_precedes(self, first: Operation, second: Operation) -> bool:
        while not self.sees(second, first):
            helper = first.parent_op()
            if type(helper) is not control.HelperOp:
                return False
            if helper not in self._always_ends:
                self._always_ends[helper] = not control.returns_of(helper)
            if not self._always_ends[helper]:
                return False
            first = helper
        return True

    def may_follow(self, first: AscOp, second: AscOp) -> bool:
        """Whether `second` can run after `first` within one iteration of the loops around both."""
        if self.position[first] >= self.position[second]:
            return False
        statement = self.outermost_without(first, second)
        if not self.sees(second, statement):
            return False
        if type(statement) is not control.IfOp:
            return True
        is_then = self.position[first] <= self.end[statement.then.block]
        return not isinstance(statement.regions[not is_then].block.last_op, control.JumpOp)

    def outermost_without(self, op: Any, other: Operation) -> AscOp:
        """The outermost op around `op`, or `op` itself, that does not hold `other`."""
        while not self.contains(op.parent_op(), other):
            op = op.parent_op()
        found: AscOp = op
        return found


def common_loops(first: Loops, second: Loops) -> Loops:
    return tuple(a for a, b in zip(first, second, strict=False) if a is b)


def operands_first(
    value: SSAValue, done: Container[SSAValue], operands: Callable[[SSAValue], Iterable[SSAValue]]
) -> Iterator[SSAValue]:
    """What `value` is computed from, then `value`; the caller adds each to `done`.

    An unrolled loop makes chains too long for recursion.
    """
    pending = [value]
    while pending:
        if pending[-1] in done:
            pending.pop()
        elif missing := [operand for operand in operands(pending[-1]) if operand not in done]:
            pending += missing
        else:
            yield pending.pop()


def integer_operands(value: SSAValue) -> Iterable[SSAValue]:
    """What integer arithmetic, or a loop's counter, is computed from."""
    owner: Any = value.owner
    if type(owner) is Block:
        owner = owner.parent_op()
    if type(owner) in (values.ArithOp, values.ConvertOp, control.ForOp):
        return filter(values.is_integer, owner.inputs)
    return ()
