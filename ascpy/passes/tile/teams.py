"""Shares a loop among the cores that conditions on their index let through to it."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.control_flow import Program, repeats
from ascpy.analysis.dependence import Dependence, Node, Runs, node_of
from ascpy.analysis.searches import closure
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops, erase, insert_before
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.traits import Gives, Result, has
from ascpy.passes.building import Inserter
from ascpy.passes.copying import copy_of

# A core stays away from the loop if each of these conditions has the value beside it.
Detour = list[tuple[SSAValue, bool]]

_CORE_INDEX = Gives(Result.CORE_INDEX)


def is_core_index(node: Node) -> bool:
    return has(node, _CORE_INDEX)


def _side(inner: Any) -> tuple[SSAValue, bool]:
    branch = inner.parent_op()
    return branch.condition, inner.parent is branch.then.block


def detours(dependence: Dependence, head: AscOp, own: Collection[Node]) -> list[Detour | None]:
    """Each way by which only some cores miss `head`, in program order; None if it is no `if`."""
    program = dependence.program
    found: list[tuple[int, Detour | None]] = []
    inner: Any = head
    while inner is not program.function:
        outer = inner.parent_op()
        if type(outer) is control.IfOp:
            condition, side = _side(inner)
            if node_of(condition) in own:
                found.append((program.position[outer], [(condition, not side)]))
        elif type(outer) is control.ForOp and outer in own:
            return [None]
        for jump in dependence.jumps_past(head, outer):
            if Runs(jump, outer.body) in own or jump in own:
                found.append((program.position[jump], _way_to(program, jump, outer, head)))
        inner = outer
    return [detour for _, detour in sorted(found, key=lambda each: each[0])]


def _way_to(program: Program, jump: Any, scope: AscOp, head: AscOp) -> Detour | None:
    # A core that left a loop is also missing from its later iterations.
    ends_loop = any(repeats(loop) and program.contains(scope, loop) for loop in program.loops[jump])
    if ends_loop and type(jump) is not control.ContinueOp:
        return None
    way: Detour = []
    while not jump.parent.is_ancestor(head):
        if type(jump.parent_op()) is not control.IfOp:
            return None
        way.insert(0, _side(jump))
        jump = jump.parent_op()
    return way or None


def admits_one_core(detour: Detour, own: Collection[Node]) -> bool:
    """Whether it is `core != k`."""
    (condition, side), *others = detour
    test = node_of(condition)
    if others or type(test) is not values.ArithOp or test.operator.data != ("eq", "ne")[side]:
        return False
    differing = [node_of(unconverted(v)) for v in test.inputs if node_of(v) in own]
    return len(differing) == 1 and is_core_index(differing[0])


class Team:
    """Each core works the conditions out for every core, and so counts those that come."""

    def __init__(
        self, program: Program, core: SSAValue, own: Collection[Node], ways: Sequence[Detour]
    ) -> None:
        self.program, self.core, self.own, self.ways = program, core, own, ways
        self.steps = self._steps([condition for way in ways for condition, _ in way], set())

    def _is_at_hand(self, value: SSAValue) -> bool:
        op = node_of(value)
        if op in self.own:
            return False
        return isinstance(value.owner, Block) or self.program.sees(node_of(self.core), op)

    def _steps(self, wanted: Sequence[SSAValue], done: Collection[Any]) -> list[AscOp]:
        """The ops to do again, in program order."""

        def makers(needed: Iterable[SSAValue]) -> list[AscOp]:
            return [node_of(v) for v in needed if v not in done and not self._is_at_hand(v)]

        def earlier(op: AscOp) -> list[AscOp]:
            operands = (v for inner in (op, *all_ops(op)) for v in inner.inputs)
            return makers(v for v in operands if not op.is_ancestor(node_of(v)))

        return sorted(closure(makers(wanted), earlier), key=self.program.position.__getitem__)

    def can_count(self) -> bool:
        return all(self._is_repeatable(o) for op in self.steps for o in (op, *all_ops(op)))

    def _is_repeatable(self, op: AscOp) -> bool:
        if type(op) is values.LoadOp:
            place = values.root_of(op.place)
            return isinstance(place.owner, Block) and not self.program.stores.get(place)
        is_choice = isinstance(op, control.IfOp | control.HelperOp | control.YieldOp)
        return is_choice or is_pure(op) or type(op) is control.ReturnOp

    def count(self, cores: SSAValue, insert: Inserter) -> None:
        """Has the loop's shares go by a core's rank among those that come, and their number."""
        uses = [list(value.uses) for value in (self.core, cores)]
        anchor = node_of(cores).next_op
        insert.before(anchor)
        rank, size = (insert.variable(insert.integer(0), n) for n in ("rank", "team_size"))
        body = Block(arg_types=[types.INT64])
        other = body.args[0]
        bounds = [insert.integer(0), insert.integer(cores), insert.integer(1)]
        loop = control.ForOp.make(bounds, None, anchor.location, [body], direction=1)
        loop.label = "other_core"
        insert_before(anchor, loop)
        end = self._skip(body)
        copies: dict[SSAValue, SSAValue] = {}
        for way in self.ways:
            self._leave_by(way, end, other, copies)
        insert.before(end).store(size, insert.arith("add", insert.load(size), 1))
        is_before: Any = insert.arith("lt", other, self.core)
        counted = self._skip(self._branch(end, is_before, True))
        insert.before(counted).store(rank, insert.arith("add", insert.load(rank), 1))
        erase(counted)
        erase(end)
        for variable, users in zip((rank, size), uses, strict=True):
            value = insert.before(anchor).load(variable)
            for use in users:
                use.operation.operands[use.index] = value

    def _leave_by(
        self, way: Detour, anchor: AscOp, other: SSAValue, copies: dict[SSAValue, SSAValue]
    ) -> None:
        """Adds nested branches with a `continue` in the innermost."""
        for depth, (condition, side) in enumerate(way):
            for op in self._steps([condition], copies):
                if is_core_index(op):
                    copies[op.results[0]] = other
                    continue
                insert_before(anchor, made := copy_of(op, copies))
                for inner in all_ops(made):
                    if is_core_index(inner):
                        inner.results[0].replace_all_uses_with(other)
            jump = self._skip(self._branch(anchor, copies.get(condition, condition), side))
            if depth:
                erase(anchor)
            # What a branch computes is gone after it.
            anchor, copies = jump, dict(copies)

    def _branch(self, anchor: AscOp, condition: SSAValue, side: bool) -> Block:
        arms = [Block(), Block()]
        insert_before(anchor, control.IfOp.make([condition], None, anchor.location, arms))
        return arms[not side]

    def _skip(self, block: Block) -> AscOp:
        block.add_op(jump := control.ContinueOp.make((), None, node_of(self.core).location))
        return jump
