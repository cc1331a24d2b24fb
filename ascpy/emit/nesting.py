"""Decides which values nest into the expression that uses them, and which get a name.

A nested value is computed where it is printed, later than where it was traced. That is safe only
if nothing in between writes what it reads.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis.aliases import viewed
from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.traits import is_pure, may_write
from ascpy.dialects.intrinsics.traits import has
from ascpy.emit.file_scope import FILE_CONSTANT, Callee

MAX_NESTED_OPS = 14

_MEMORY, _REFERENCES = "memory", "references"
_TENSORS = (types.LocalType, types.GlobalType)
# These are spelt anew at every use.
_ALWAYS_NESTED = (
    *(values.ConstantOp, values.MemberOp, values.ItemOp, values.ListOp),
    *(values.MaskPlaceholderOp, values.AddressOfOp),
)


def _root(value: SSAValue) -> Any:
    """What a write to this value changes. A function's reference parameters may alias."""
    root = values.root_of(value)
    return _REFERENCES if isinstance(root.owner, Block) else root


def _is_variable_read(op: AscOp) -> bool:
    """Such a read is as short as any name that it could be given."""
    if type(op) is not values.LoadOp:
        return False
    source = op.place.owner
    return type(source) is not values.ItemOp and (
        op.label is None or type(source) is not values.MemberOp
    )


def changed_by(op: Operation, callees: Mapping[str, Callee]) -> Sequence[SSAValue]:
    """The tensor objects among its operands that a call changes."""
    if type(op) is control.InvokeOp:
        return [op.inputs[index] for index in callees[op.symbol.data].changed]
    changed = op.changed() if isinstance(op, IntrinsicOp) else ()
    return changed and [value for value in changed if type(value.type) in _TENSORS]


def _is_loop_test(op: AscOp) -> bool:
    """Whether a call starts a `while` and is its condition, where it runs just as often."""
    use = op.results[0].get_unique_use() if op.results and op.label is None else None
    is_test = use and use.operation is op.next_op and type(op.next_op) is control.ConditionOp
    return bool(is_test) and op.prev_op is None


class Nesting:
    def __init__(self, program: Program, callees: Mapping[str, Callee], is_vf: bool) -> None:
        self.program, self.position = program, program.position
        self.callees, self.is_vf = callees, is_vf
        self.nested: set[Operation] = set()
        # The `if`s with a result whose branches need no statement.
        self.expressions: set[Operation] = set()
        # Reads of a variable to save just before a statement that overwrites it.
        self.saved_before: dict[Operation, list[AscOp]] = defaultdict(list)
        self.writes: dict[Any, list[int]] = defaultdict(list)
        # The last position at which each op's text, or each operand of a statement, is evaluated.
        self.evaluated: dict[Operation, int] = {}
        self.sizes: dict[Any, int] = {}
        self._survey(program.body)
        for positions in self.writes.values():
            positions.sort()
        self._decide(program.body)

    def _survey(self, block: Block) -> None:
        """Notes the writes, and the ops that could nest, with the size of their expressions."""
        sizes = self.sizes
        for op in ops_in(block):
            for region in op.regions:
                self._survey(region.block)
            if isinstance(op, _ALWAYS_NESTED) or _is_variable_read(op):
                sizes[op] = 0
            elif op.results and self._can_nest(op):
                parts = [*op.inputs, *[r.block.last_op.inputs[0] for r in op.regions]]  # type: ignore[union-attr]
                size = 1 + sum([sizes.get(value.owner, 0) for value in parts])
                if size <= MAX_NESTED_OPS:
                    sizes[op] = size
            elif may_write(op) and not op.regions:
                self._note_writes(op)
                if _is_loop_test(op):
                    self.nested.add(op)

    def _can_nest(self, op: AscOp) -> bool:
        if isinstance(op, IntrinsicOp) and op.assigned():
            return False
        if type(op) is control.IfOp:
            inner = [o for region in op.regions for o in ops_in(region.block)[:-1]]
            if not all(o in self.sizes for o in inner):
                return False
            self.expressions.add(op)
        elif type(op) is control.InvokeOp:
            if not self.callees[op.symbol.data].is_pure:
                return False
        elif may_write(op) or type(op) is values.VarOp:
            return False
        if has(op, FILE_CONSTANT):
            return True
        use = op.results[0].get_unique_use()
        if op.label is not None or use is None:
            return False
        user = use.operation
        if isinstance(user, IntrinsicOp) and user.FORM.param_at(use.index).by_reference:
            return False
        if op.results[0] in changed_by(user, self.callees):
            return False
        # A hardware loop takes a fixed bound.
        return not (self.is_vf and type(user) is control.ForOp)

    def _note_writes(self, op: AscOp) -> None:
        position = self.position[op]
        if type(op) is values.StoreOp:
            self.writes[_root(op.place)].append(position)
            return
        self.writes[_MEMORY].append(position)
        lent = [value for value in op.inputs if type(value.type) is types.PlaceType]
        for value in (*lent, *changed_by(op, self.callees)):
            self.writes[_root(value)].append(position)

    def _reads(self, op: AscOp) -> list[Any]:
        if op.regions:
            return [root for inner in self.program.inside(op) for root in self._reads(inner)]
        if type(op) is values.LoadOp:
            return [_root(op.place)]
        if op.results and type(op.results[0].type) in _TENSORS and (base := viewed(op.results[0])):
            return [_root(base)]
        is_call = isinstance(op, IntrinsicOp | control.InvokeOp)
        return [_MEMORY] if is_call and not is_pure(op) else []

    def _last_use(self, op: AscOp) -> tuple[int, bool]:
        """Where its text is last evaluated, and whether that would be inside a further loop."""
        last, in_loop = 0, False
        for use in op.results[0].uses:
            user: Any = use.operation
            last = max(last, self.evaluated[user])
            while True:
                if type(user) is control.ForOp or type(user) is control.WhileOp:
                    last = max(last, self.program.end[user] + 1)
                    in_loop |= user is not use.operation or not is_pure(op)
                if user.parent is op.parent:
                    break
                user = user.parent_op()
        return last, in_loop

    def _first_write(self, op: AscOp, before: int) -> int | None:
        found = []
        for root in self._reads(op):
            positions = self.writes.get(root, ())
            index = bisect_right(positions, self.position[op])
            if index < len(positions) and positions[index] < before:
                found.append(positions[index])
        return min(found, default=None)

    def _decide(self, block: Block) -> None:
        for op in reversed(ops_in(block)):
            self.evaluated[op] = self.position[op]
            if type(op) is values.ConstantOp:
                self.nested.add(op)
            elif op in self.sizes:
                self._decide_value(op, block)
            if op in self.expressions:
                for inner in self.program.inside(op):
                    self.nested.add(inner)
                    self.evaluated[inner] = self.evaluated[op]
            else:
                for region in op.regions:
                    self._decide(region.block)

    def _decide_value(self, op: AscOp, block: Block) -> None:
        last, in_loop = self._last_use(op)
        write = self._first_write(op, last)
        is_free = self.sizes[op] == 0 or has(op, FILE_CONSTANT)
        if write is not None and _is_variable_read(op):
            statement: Any = self.program.ops[write]
            while statement.parent is not block:
                statement = statement.parent_op()
            self.saved_before[statement].insert(0, op)
        elif write is not None or (in_loop and not is_free):
            return
        self.nested.add(op)
        self.evaluated[op] = last
