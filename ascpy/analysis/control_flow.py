"""A function's control flow: what encloses what, and what may or must run after what."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ascpy.analysis.searches import closure
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import PlaceType

Loops = tuple[AscOp, ...]
Edges = dict[Operation, list[Operation]]


def repeats(op: Operation) -> bool:
    return isinstance(op, control.LoopOp) and type(op) is not control.OnceOp


def common_loops(first: Loops, second: Loops) -> Loops:
    return tuple(a for a, b in zip(first, second, strict=False) if a is b)


def statement_of(op: Any) -> Any:
    """The op itself, or the outermost of the inlined helpers that are directly around it."""
    while type(op.parent_op()) is control.HelperOp:
        op = op.parent_op()
    return op


def results_of(op: AscOp) -> list[SSAValue]:
    """The values that the result of an `if` or a helper is one of."""
    ends: Any = [region.block.last_op for region in op.regions]
    return [end.inputs[0] for end in (ends if type(op) is control.IfOp else control.returns_of(op))]


class Program:
    """The ops of a function, or of a whole module, in program order.

    It is a snapshot: ops that are added later have no position.
    """

    def __init__(self, function: Operation) -> None:
        self.function, self.body = function, function.regions[0].block
        self.ops: list[AscOp] = []
        self.position: dict[Operation | Block, int] = {function: -1}
        # The position of the last op inside each op or block.
        self.end: dict[Operation | Block | None, int] = {}
        # The loops around each op or block, outermost first.
        self.loops: dict[Operation | Block, Loops] = {}
        # The loop, helper or function that each jump or loop's condition leaves, and the reverse.
        self.target: dict[Operation, Operation] = {}
        self.jumps: dict[Operation, list[AscOp]] = defaultdict(list)
        self.stores: dict[SSAValue, list[values.StoreOp]] = defaultdict(list)
        self._calls: dict[type[IntrinsicOp], list[IntrinsicOp]] = defaultdict(list)
        self._visit(self.body, (), function, function)
        self.end[function] = len(self.ops)

    def _visit(self, block: Block, loops: Loops, loop: Operation, scope: Operation) -> None:
        self.loops[block] = loops
        for op in ops_in(block):
            self.position[op], self.loops[op] = len(self.ops), loops
            self.ops.append(op)
            if isinstance(op, IntrinsicOp):
                self._calls[type(op)].append(op)
            elif type(op) is values.StoreOp:
                self.stores[values.root_of(op.inputs[0])].append(op)
            elif isinstance(op, (control.JumpOp, control.ConditionOp)):
                self.target[op] = scope if type(op) is control.ReturnOp else loop
                self.jumps[self.target[op]].append(op)
            for region in op.regions:
                self._visit(
                    region.block,
                    (*loops, op) if repeats(op) else loops,
                    op if isinstance(op, control.LoopOp) else loop,
                    op if isinstance(op, control.ScopeOp) else scope,
                )
            self.end[op] = len(self.ops) - 1
        self.end[block] = len(self.ops) - 1

    def calls(self, *traits: object) -> list[IntrinsicOp]:
        """Those that have one of these traits, or are of one of these rows, in program order."""
        kinds = [kind for kind in self._calls if not kind.KEYS.isdisjoint(traits)]
        found = [op for kind in kinds for op in self._calls[kind]]
        return sorted(found, key=self.position.__getitem__) if len(kinds) > 1 else found

    @cached_property
    def lent(self) -> set[SSAValue]:
        """The variables that a call is given, and so may change without a store."""
        given = {value for calls in self._calls.values() for op in calls for value in op.inputs}
        return {values.root_of(value) for value in given if type(value.type) is PlaceType}

    @cached_property
    def callees(self) -> dict[str, control.FuncOp]:
        """The functions that this one may invoke, by symbol. Each stands before its callers."""
        functions: Any = ops_in(self.function.parent) if self.function.parent else []
        return {f.symbol.data: f for f in takewhile(lambda f: f is not self.function, functions)}

    def doing(self, test: Callable[[AscOp], object]) -> Iterator[AscOp]:
        """The ops that pass a test, or that invoke a function in which one does."""
        symbols: set[str] = set()

        def does(op: AscOp) -> object:
            return op.symbol.data in symbols if type(op) is control.InvokeOp else test(op)

        for symbol, function in self.callees.items():
            if any(map(does, all_ops(function))):
                symbols.add(symbol)
        return filter(does, self.ops)

    def contains(self, outer: Operation, op: Operation) -> bool:
        return self.position[outer] <= self.position[op] <= self.end[outer]

    def inside(self, outer: Operation) -> list[AscOp]:
        return self.ops[self.position[outer] + 1 : self.end[outer] + 1]

    def outermost_without(self, op: Any, other: Operation) -> AscOp:
        """The outermost op around `op`, or `op` itself, that does not hold `other`."""
        while not self.contains(op.parent_op(), other):
            op = op.parent_op()
        found: AscOp = op
        return found

    def sees(self, op: Operation, definition: Operation) -> bool:
        """Whether what `definition` makes is in scope at `op`."""
        return self.end[definition] < self.position[op] <= self.end[definition.parent]

    def always_precedes(self, first: Operation, second: Operation) -> bool:
        while not self.sees(second, first):
            helper = first.parent_op()
            if type(helper) is not control.HelperOp or self.jumps[helper]:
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

    @cached_property
    def jumping(self) -> set[Operation]:
        """The jumps, and the statements that one of them leaves."""
        found: set[Operation] = set()
        statement: Any
        for statement, target in self.target.items():
            while statement is not target:
                found.add(statement)
                statement = statement.parent_op()
        return found

    def after(self, starts: Iterable[Operation], stops: Iterable[Operation] = ()) -> set[Operation]:
        """What may run after one of `starts` with none of `stops` between.

        A function stands for its entry.
        """
        return _reached(self._successors, starts, stops) if starts else set()

    def before(self, ends: Iterable[Operation], stops: Iterable[Operation] = ()) -> set[Operation]:
        """What may run before one of `ends` with none of `stops` between."""
        predecessors: Edges = {op: [] for op in self._successors}
        for op, successors in self._successors.items():
            for successor in successors:
                predecessors[successor].append(op)
        return _reached(predecessors, ends, stops)

    def returns_after(
        self, starts: Collection[Operation], stops: Collection[Operation] = ()
    ) -> list[AscOp]:
        """The function's own returns, of those that `after` finds."""
        returns = self.jumps[self.function]
        opening = takewhile(lambda op: not (op.regions or op in self.target), self.ops)
        if starts and not stops and any(op in starts for op in opening):
            # Every path passes through it, which spares the search.
            return returns
        reached = self.after(starts, stops)
        return [leaving for leaving in returns if leaving in reached]

    @cached_property
    def _successors(self) -> Edges:
        return {op: self._next_from(op) for op in (self.function, *self.ops)}

    def _next_from(self, op: Operation) -> list[Operation]:
        match op:
            case control.ContinueOp():
                return self._at_end(self.target[op])
            case control.JumpOp():
                return self._past(self.target[op])
            case control.ConditionOp():
                return self._past(op) + self._past(self.target[op])
        found = self._past(op) if type(op) is control.ForOp or not op.regions else []
        first = self.position[op] + 1
        for region in op.regions:
            found += [self.ops[first]] if first <= self.end[region.block] else self._at_end(op)
            first = self.end[region.block] + 1
        return found

    def _past(self, op: Any) -> list[Operation]:
        if op is self.function or type(op) is control.FuncOp:
            return []
        is_last = self.end[op] == self.end[op.parent]
        return self._at_end(op.parent_op()) if is_last else [self.ops[self.end[op] + 1]]

    def _at_end(self, outer: Operation) -> list[Operation]:
        return [outer] if repeats(outer) else self._past(outer)


def _reached(
    edges: Edges, starts: Iterable[Operation], stops: Iterable[Operation]
) -> set[Operation]:
    blocked = set(stops)
    firsts = (op for start in starts for op in edges[start])
    return set(closure(firsts, lambda op: () if op in blocked else edges[op]))
