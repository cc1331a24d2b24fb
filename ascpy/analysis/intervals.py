"""The least and the greatest value that an integer can have."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.program import Program, integer_operands, operands_first
from ascpy.dialects import target
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.types import BOOL, dtype_of
from ascpy.dialects.dtypes import INT_RANGES

Interval = tuple[int, int]

_OF_CALLS = {
    "asc.get_block_idx": (0, target.MAX_CORES - 1),
    "asc.get_block_num": (1, target.MAX_CORES),
}
_ROUNDS = 3


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each is monotonic in either operand, so its extremes are at the corners.
_MONOTONIC: dict[str, Callable[[int, int], int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv")},
    **{"div": _truncated, "min": min, "max": max, "shl": operator.lshift, "shr": operator.rshift},
}
_EXACT: dict[str, Callable[[int, int], int]] = {
    **{name: getattr(operator, name) for name in (*values.COMPARISONS, "mod", "xor")},
    **{"and": operator.and_, "or": operator.or_, "rem": lambda a, b: a - b * _truncated(a, b)},
}


def hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def _binary(name: str, a: Interval, b: Interval) -> Interval | None:
    if name in ("div", "floordiv", "rem", "mod"):
        if b[0] < 0 or b[1] == 0:
            return None
        b = max(b[0], 1), b[1]
    elif name in ("shl", "shr") and not 0 <= b[0] <= b[1] < 64:
        return None
    if name in _MONOTONIC:
        corners = [_MONOTONIC[name](x, y) for x in a for y in b]
        return min(corners), max(corners)
    if a[0] == a[1] and b[0] == b[1]:
        return (int(_EXACT[name](a[0], b[0])),) * 2
    if name in ("mod", "rem"):
        return 0 if name == "mod" or a[0] >= 0 else 1 - b[1], b[1] - 1
    if name == "and" and max(a[0], b[0]) >= 0:
        return 0, min(high for low, high in (a, b) if low >= 0)
    if name in ("or", "xor") and min(a[0], b[0]) >= 0:
        return 0, (1 << max(a[1], b[1]).bit_length()) - 1
    return None


class Intervals:
    def __init__(self, program: Program, given: Mapping[SSAValue, Interval] | None = None) -> None:
        self.program, self.given = program, given or {}
        self.known = dict(self.given)
        self.follows_variables = True

    def __call__(self, value: SSAValue) -> Interval:
        if value not in self.known:
            for needed in operands_first(value, self.known, integer_operands):
                self.known[needed] = self._fitted(needed)
        return self.known[value]

    def constant(self, value: SSAValue) -> int | None:
        low, high = self(value)
        return low if low == high else None

    def _fitted(self, value: SSAValue) -> Interval:
        dtype = dtype_of(value)
        whole, found = INT_RANGES[dtype], self._computed(value)
        if found is None:
            return whole
        if whole[0] <= found[0] and found[1] <= whole[1]:
            return found
        owner: Any = value.owner
        if type(owner) is values.ConvertOp:
            wraps = owner.prop("mode") == "cast"
        else:
            wraps = dtype != "int64" or owner.prop("operator") == "shl"
        low, high = max(found[0], whole[0]), min(found[1], whole[1])
        return whole if wraps or low > high else (low, high)

    def _computed(self, value: SSAValue) -> Interval | None:
        op: Any = value.owner
        if type(op) is Block:
            loop: Any = op.parent_op()
            return self._counter(loop) if type(loop) is control.ForOp else None
        if type(op) is values.ConstantOp:
            return (int(op.prop("value")),) * 2
        if type(op) in (values.ArithOp, values.ConvertOp):
            if type(op) is values.ConvertOp and op.inputs[0].type is BOOL:
                return 0, 1
            if not all(map(values.is_integer, op.inputs)):
                return None
            operands = [self.known[operand] for operand in op.inputs]
            if type(op) is values.ConvertOp:
                return operands[0]
            if op.prop("operator") == "neg":
                return -operands[0][1], -operands[0][0]
            return _binary(op.prop("operator"), *operands) if len(operands) == 2 else None
        if type(op) is control.IfOp:
            return hull(*[self(region.block.last_op.inputs[0]) for region in op.regions])  # type: ignore[union-attr]
        if type(op) is values.LoadOp:
            return self._variable(op.inputs[0])
        if op.name == "asc.largest_tile":
            return op.const("multiple"), op.const("limit")
        if op.name in ("asc.fetch_event_id", "asc.alloc_event_id"):
            taken = self.program.calls("alloc_event_id")
            repeated = any(self.program.loops[call] for call in taken)
            return 0, target.MAX_EVENT_ID if repeated else min(len(taken), target.MAX_EVENT_ID)
        return _OF_CALLS.get(op.name)

    def _counter(self, loop: control.ForOp) -> Interval:
        start, stop = self.known[loop.start], self.known[loop.stop]
        rising = start[0], max(start[0], stop[1] - 1)
        falling = min(start[1], stop[0] + 1), start[1]
        return {1: rising, -1: falling, 0: hull(rising, falling)}[loop.prop("direction")]

    def _variable(self, place: SSAValue) -> Interval | None:
        if place not in self.known and self.follows_variables and type(place.owner) is values.VarOp:
            self.known[place] = whole = INT_RANGES[place.owner.result.type.content.data[0]]
            self.known[place] = self._settled(place.owner, whole)
        return self.known.get(place)

    def _settled(self, variable: values.VarOp, whole: Interval) -> Interval:
        """Widens a guess until no store leaves it."""
        stored = [store.inputs[1] for store in self.program.stores.get(variable.result, ())]

        def after(guess: Interval, sources: Any) -> Interval:
            trial = Intervals(self.program, {**self.given, variable.result: guess})
            trial.follows_variables = False
            return hull(*map(trial, sources))

        if variable.result in self.program.lent or not (variable.inputs or stored):
            return whole
        guess = after(whole, variable.inputs or stored[:1])
        for attempt in range(_ROUNDS + 1):
            wider = hull(guess, after(guess, stored)) if stored else guess
            if wider == guess:
                return guess
            guess = wider if attempt < _ROUNDS - 1 else (wider[0], whole[1])
        return whole
