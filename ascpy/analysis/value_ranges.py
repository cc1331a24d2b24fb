"""The least and the greatest value that each integer of a function can have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.control_flow import Program, results_of
from ascpy.analysis.intervals import Interval, computed, hull, within
from ascpy.analysis.searches import operands_first
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.attributes import literal_of
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.dialects.intrinsics.traits import Gives, Matmul, OnMatmul, Result, has

# The integers that a double holds without gaps.
_GAPLESS = -(2**53), 2**53
# A variable that still grows after so many rounds may reach the end of its type.
_ROUNDS = 3


def integer_operands(value: SSAValue) -> Iterable[SSAValue]:
    """What integer arithmetic, or a loop's counter, is computed from."""
    owner: Any = value.owner
    if type(owner) is Block:
        owner = owner.parent_op()
    if type(owner) in (values.ArithOp, values.ConvertOp, control.ForOp):
        return filter(values.is_integer, owner.inputs)
    return ()


class Ranges:
    """`given` has what is known from outside, such as a launch's arguments.

    A run in which an int64 overflows or a checked conversion fails is at fault, and is left out.
    Whoever places those checks cannot rely on them, and passes `trusts_checks=False`.
    """

    def __init__(
        self,
        program: Program,
        given: Mapping[SSAValue, Interval] | None = None,
        *,
        trusts_checks: bool = True,
    ) -> None:
        self.program, self._given, self._trusts_checks = program, given or {}, trusts_checks
        self._known = dict(self._given)
        # Whether it only tries out a guess for one variable, and follows no other.
        self._is_trial = False

    def __call__(self, value: SSAValue) -> Interval:
        if value not in self._known:
            for needed in operands_first(value, self._known, integer_operands):
                self._known[needed] = self._fitted(needed)
        return self._known[value]

    def constant(self, value: SSAValue) -> int | None:
        low, high = self(value)
        return low if low == high else None

    def _fitted(self, value: SSAValue) -> Interval:
        op: Any = value.owner
        whole, found = INT_RANGES[dtype_of(value)], self._unlimited(op)
        if found is None:
            return whole
        if type(op) is values.ConvertOp and op.mode.data == "double":
            whole = max(whole[0], _GAPLESS[0]), _GAPLESS[1]
        elif within(found, whole):
            return found
        elif not (self._trusts_checks and _is_checked(op)):
            return whole
        low, high = max(found[0], whole[0]), min(found[1], whole[1])
        return whole if low > high else (low, high)

    def _unlimited(self, op: Any) -> Interval | None:
        if type(op) is Block:
            loop = op.parent_op()
            return self._counter(loop) if type(loop) is control.ForOp else None
        if type(op) is values.ConstantOp:
            return (int(literal_of(op.value)),) * 2
        if type(op) in (values.ArithOp, values.ConvertOp):
            if not all(map(values.is_integer, op.inputs)):
                return None
            operands = [self._known[operand] for operand in op.inputs]
            if type(op) is values.ConvertOp:
                return operands[0]
            return self._arithmetic(op.operator.data, operands)
        if type(op) is control.IfOp:
            return hull(*map(self, results_of(op)))
        if type(op) is values.LoadOp:
            return self._variable(op.place)
        return self._returned(op) if isinstance(op, IntrinsicOp) else None

    def _arithmetic(self, operator: str, operands: Sequence[Interval]) -> Interval | None:
        # A trial has lost the other variables' signs, so it leaves such a quotient to the checks.
        is_unsure = self._is_trial and operator in ("div", "floordiv") and operands[1][0] < 0
        return None if is_unsure else computed(operator, *operands)

    def _returned(self, op: IntrinsicOp) -> Interval | None:
        if has(op, Gives(Result.CORE_INDEX)):
            return 0, target.MAX_CORES - 1
        if has(op, Gives(Result.CORE_COUNT)):
            return 1, target.MAX_CORES
        if has(op, Gives(Result.EVENT_ID), Gives(Result.RESERVED_EVENT_ID)):
            taken = self.program.calls(Gives(Result.RESERVED_EVENT_ID), OnMatmul(Matmul.REGISTERS))
            repeated = any(self.program.loops[call] for call in taken)
            return 0, target.MAX_EVENT_ID if repeated else min(len(taken), target.MAX_EVENT_ID)
        is_tile = has(op, intrinsics.LARGEST_TILE)
        return (op.const("multiple"), op.const("limit")) if is_tile else None

    def _counter(self, loop: control.ForOp) -> Interval:
        start, stop = self._known[loop.start], self._known[loop.stop]
        rising = start[0], max(start[0], stop[1] - 1)
        falling = min(start[1], stop[0] + 1), start[1]
        return {1: rising, -1: falling, 0: hull(rising, falling)}[loop.direction.data]

    def _variable(self, place: SSAValue) -> Interval | None:
        variable = place.owner
        if place not in self._known and not self._is_trial and type(variable) is values.VarOp:
            self._known[place] = whole = INT_RANGES[variable.result.type.content.data[0]]
            self._known[place] = self._settled(variable, whole)
        return self._known.get(place)

    def _settled(self, variable: values.VarOp, whole: Interval) -> Interval:
        """Widens a guess until no store leaves it."""
        stored = [store.value for store in self.program.stores.get(variable.result, ())]

        def after(guess: Interval, sources: Sequence[SSAValue]) -> Interval:
            trial = Ranges(self.program, {**self._given, variable.result: guess})
            trial._is_trial = True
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


def _is_checked(op: Any) -> bool:
    """Whether a result that does not fit is a fault, where others wrap."""
    if type(op) is values.ConvertOp:
        return bool(op.mode.data != "cast")
    is_wide = type(op) is values.ArithOp and dtype_of(op.result) == "int64"
    return is_wide and op.operator.data != "shl"
