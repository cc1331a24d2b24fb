"""Expressions that evaluate only one of their operands, and results that come by several paths."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from xdsl.ir import Attribute, Block, SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.control import IfOp, YieldOp
from ascpy.dialects.asc.types import PlaceType
from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.frontend.flow import active_trace
from ascpy.frontend.merging import Path, Unmergeable, as_stored, common_type, merge, traced_like
from ascpy.frontend.mutation import Watch
from ascpy.frontend.names import label
from ascpy.frontend.variables import UNBOUND
from ascpy.frontend.walrus import Doubtful, Name
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.scalar import Scalar, is_number, kind_of, truth
from ascpy.language.traced import Traced, plain

Thunk = Callable[[], Any]
# The blocks that were open at the end of a path, the innermost last.
PathEnd = Sequence[Block]

# A longer short circuit goes on from the result so far; this many tests make one line of C++.
_MAX_NESTED_TESTS = 6


def operands_at(ends: Sequence[PathEnd], values: Sequence[Any], kind: Attribute) -> list[SSAValue]:
    """Each value as `kind`, converted at the end of its own path."""
    operands = []
    for blocks, value in zip(ends, values, strict=True):
        with current().appending_to(*blocks):
            operands.append(as_stored(value, kind, "this value"))
    return operands


def through_variables(
    ends: Sequence[PathEnd], values: Sequence[Any], name: str = "", is_partial: bool = False
) -> Thunk:
    """Stores values in variables, and gives what loads them once the paths' op has been added."""
    builder = current()
    variables: dict[Path, VarOp] = {}

    def store(path: Path, leaves: Sequence[Any]) -> None:
        kind = common_type(leaves)
        # The other paths copy it without looking at it.
        initial = [as_stored(False, kind, "")] if is_partial and is_number(leaves[0]) else []
        variables[path] = builder.add(VarOp, initial, PlaceType.of(kind))
        variables[path].label = "_".join([name, *map(str, path)]) if name else None
        for blocks, operand in zip(ends, operands_at(ends, leaves, kind), strict=True):
            with builder.appending_to(*blocks):
                builder.add(StoreOp, [variables[path].result, operand])

    def load(path: Path, leaves: Sequence[Any]) -> Any:
        place = variables[path].result
        return traced_like(leaves, builder.add(LoadOp, [place], place.type.content).result)

    merge(values, store)
    return lambda: merge(values, load)


def _refusal(failure: Unmergeable) -> CompileError:
    return refusal(f"this expression {failure}", failure.fix)


class _Choice:
    """One run-time test in an expression. Its arms are traced in either order."""

    def __init__(self, test: Scalar) -> None:
        self.trace = active_trace()
        self.condition = test.operand(self.trace)
        self.blocks = {True: Block(), False: Block()}
        self.values: dict[bool, Any] = {}
        # By identity, each name that `:=` assigns and its value before; then its value by arm.
        self.before: dict[int, tuple[Name, Any]] = {}
        self.after: dict[bool, dict[int, Any]] = {True: {}, False: {}}

    def begin(self, arm: bool) -> None:
        self.arm = arm
        self.trace.open(self.blocks[arm])
        self.trace.flows[-1].journals.append(self.before)

    def end(self, value: Any) -> None:
        self.trace.flows[-1].journals.pop()
        self.trace.close()
        self.values[self.arm] = value
        for key, (name, old) in self.before.items():
            if (new := name.get()) is not old:
                self.after[self.arm][key] = new
                name.set(old)

    def result(self) -> Any:
        names = [(name, self._merged(name, old)) for name, old in self.before.values()]
        try:
            result = self._add_op([self.values[True], self.values[False]])
        except Unmergeable as failure:
            raise _refusal(failure) from None
        for name, load in names:
            _rebind(name, load())
        return result

    def _add_op(self, values: list[Any]) -> Any:
        arms = list(self.blocks.values())
        ends = [[arm] for arm in arms]
        if not all(is_number(plain(value)) for value in values):
            load = through_variables(ends, values)
            self.trace.add(IfOp, [self.condition], None, arms)
            return load()
        kind = common_type(values)
        for arm, operand in zip(arms, operands_at(ends, values, kind), strict=True):
            with self.trace.appending_to(arm):
                self.trace.add(YieldOp, [operand])
        return traced_like(values, self.trace.add(IfOp, [self.condition], kind, arms).results[0])

    def _merged(self, name: Name, old: Any) -> Thunk:
        # What an earlier branch or iteration left in the name may be out of scope.
        old = old if _is_in_scope(old) else UNBOUND
        held = {arm: self.after[arm].get(name.identity, old) for arm in self.blocks}
        doubts = [value for value in held.values() if isinstance(value, Doubtful)]
        if lost := [doubt for doubt in doubts if doubt.value is UNBOUND]:
            return lambda: lost[0]
        held = {arm: v.value if isinstance(v, Doubtful) else v for arm, v in held.items()}
        held = {arm: value for arm, value in held.items() if value is not UNBOUND}
        ends, is_partial = [[self.blocks[arm]] for arm in held], bool(doubts) or len(held) < 2
        if not held:
            return lambda: UNBOUND
        try:
            load = through_variables(ends, [*held.values()], name.text, is_partial)
        except Unmergeable as failure:
            return partial(Doubtful, f"`{name.text}` {failure}", failure.fix)
        if not is_partial:
            return load
        reason = f"`{name.text}` has no value on some path"
        return lambda: Doubtful(reason, "give it one beforehand", load())


def _is_in_scope(value: Any) -> bool:
    if isinstance(value, Doubtful | tuple):
        return all(map(_is_in_scope, value if isinstance(value, tuple) else [value.value]))
    ssa = vars(value).get("ssa") if isinstance(value, Traced) else None
    return ssa is None or current().sees(ssa)


def _rebind(name: Name, value: Any) -> None:
    journals = active_trace().flows[-1].journals
    # A global is Python's state, and the watch refuses a change to it.
    if journals and name.identity:
        journals[-1].setdefault(name.identity, (name, name.get()))
    name.set(value)


def assign(reader: Thunk, value: Any) -> Any:
    """`name := value`, for the name that `reader` reads."""
    name = Name.read_by(reader)
    _rebind(name, label(name.text, value))
    return value


def settle(reader: Thunk) -> None:
    """Says that this path comes through a `:=` of the name that `reader` reads."""
    name = Name.read_by(reader)
    if isinstance(held := name.get(), Doubtful) and held.value is not UNBOUND:
        _rebind(name, held.value)


class _Choices:
    """The open choices of one expression, each inside an arm of the one before."""

    def __init__(self, operands: Iterable[Any]) -> None:
        self.operands = operands
        self.open: list[_Choice] = []
        self.watch: Watch | None = None

    def fork(self, test: Scalar, arm: bool, operand: Thunk) -> None:
        """Traces one arm, and leaves the other open."""
        if self.watch is None:
            roots = [("this expression", each) for each in self.operands]
            self.watch = Watch(roots, None, active_trace().flows[-1].assigned_inside)
        self.open.append(choice := _Choice(test))
        choice.begin(arm)
        choice.end(operand())
        choice.begin(not arm)

    def close(self, value: Any) -> Any:
        """The expression's value, given that of the innermost open arm."""
        assigns = any(choice.before for choice in self.open)
        if len(self.open) > 1 and not is_number(plain(value)) and not assigns:
            return self._close_at_once(value)
        while self.open:
            self.open[-1].end(value)
            value = self.open.pop().result()
        return value

    def _close_at_once(self, value: Any) -> Any:
        """Every arm stores to the same variables, so that no choice copies the next one's."""
        trace, chain, self.open = active_trace(), self.open, []
        for choice in reversed(chain):
            choice.end(value)
        onward = [choice.blocks[choice.arm] for choice in chain]
        ends = [[*onward[:n], choice.blocks[not choice.arm]] for n, choice in enumerate(chain)]
        values = [choice.values[not choice.arm] for choice in chain]
        try:
            load = through_variables([*ends, onward], [*values, value])
        except Unmergeable as failure:
            raise _refusal(failure) from None
        for choice, block in reversed([*zip(chain, [trace.blocks[-1], *onward], strict=False)]):
            with trace.appending_to(block):
                trace.add(IfOp, [choice.condition], None, list(choice.blocks.values()))
        return load()

    def finish(self, value: Any) -> Any:
        if self.watch is not None:
            self.watch.check(None, "on a run-time condition")
        return self.close(value)


def choose(test: Any, *rest: Thunk) -> Any:
    """`a if test else b if next_test else c`; `rest` alternates arms and tests."""
    choices = _Choices(rest)
    for index in range(0, len(rest), 2):
        if isinstance(test, Scalar):
            choices.fork(test, True, rest[index])
        elif test:
            return choices.finish(rest[index]())
        # After the last arm, this is the value itself.
        test = rest[index + 1]()
    return choices.finish(test)


def select(test: Any, if_true: Any, if_false: Any) -> Any:
    """One of two values that are both made already."""
    return choose(test, lambda: if_true, lambda: if_false)


def short_circuit(
    value: Any, rest: Iterable[Thunk], stop_at: bool, operands: Iterable[Any], is_flat: bool = True
) -> Any:
    """The first value whose truth is `stop_at`, or the last. `operands` are watched for changes.

    Without `is_flat`, each operand stays inside the one before, and so can use what that made.
    """
    choices = _Choices(operands)
    for operand in rest:
        if is_flat and len(choices.open) == _MAX_NESTED_TESTS and isinstance(value, Scalar):
            value = choices.close(value)
        test = truth(value)
        if test is stop_at:
            break
        if isinstance(test, Scalar):
            outcome = stop_at if kind_of(value) == "bool" else value
            choices.fork(test, stop_at, partial(plain, outcome))
        value = operand()
    return choices.finish(value)


def both(first: Any, *rest: Thunk) -> Any:
    """`first and ...`"""
    return short_circuit(first, rest, False, rest)


def either(first: Any, *rest: Thunk) -> Any:
    """`first or ...`"""
    return short_circuit(first, rest, True, rest)
