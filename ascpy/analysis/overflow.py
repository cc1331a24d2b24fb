"""Which integer operations may outgrow their type, and whether that would change a result.

An overflow is harmless where only the low bits are ever used, as under `& mask` or `.cast`. Such
an operation wraps; any other that may overflow is checked.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.aliases import element_bits
from ascpy.analysis.intervals import Interval, computed, within
from ascpy.analysis.reaching_definitions import Definitions
from ascpy.analysis.searches import closure, operands_first
from ascpy.analysis.value_ranges import Ranges
from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import constant_of, is_integer
from ascpy.dialects.dtypes import INT_RANGES

# The low bits of their results depend only on the low bits of their operands.
GROWING = ("add", "sub", "mul", "neg", "shl")
_BITWISE = ("and", "or", "xor", "invert")

# Bounds are cut off here, so that those of a long product stay short.
_HUGE = 2**130
# A bitwise operator with a uint64 is unsigned, and takes a negative operand's 64 bits.
_AS_UNSIGNED = (-(2**64), 2**64 - 1)
# No launch runs so many steps of a loop.
_ENDLESS = 2**40


def operator_of(value: SSAValue) -> str:
    """The integer arithmetic that computes it, or ""."""
    op = value.owner
    return op.operator.data if type(op) is values.ArithOp and is_integer(op.inputs[0]) else ""


def _is_converted(value: SSAValue, mode: str) -> bool:
    op = value.owner
    return type(op) is values.ConvertOp and op.mode.data == mode and is_integer(op.source)


def _changes_sign(value: SSAValue) -> bool:
    """Whether it is an int64 that must fit a uint64, or the reverse."""
    op: Any = value.owner
    return _is_converted(value, "checked") and element_bits(value) == element_bits(op.source) == 64


def true_operands(op: Any) -> list[SSAValue]:
    """As they were before they were given one type."""
    return [v.owner.source if _is_converted(v, "operand") else v for v in op.inputs]


def _grown_from(value: SSAValue) -> list[SSAValue]:
    name = operator_of(value)
    return true_operands(value.owner)[: 1 if name == "shl" else 2] if name in GROWING else []


class Overflows:
    def __init__(self, definitions: Definitions, given: Mapping[SSAValue, Interval]) -> None:
        self._definitions = definitions
        self._ranges: dict[Any, Ranges] = {}
        for program in definitions.programs:
            ranges = Ranges(program, given, trusts_checks=False)
            self._ranges.update(dict.fromkeys(program.loops, ranges))
        self._unlimited: dict[SSAValue, Interval] = {}
        # The masks that are trusted not to be negative, by their `&`.
        self.masks: dict[Any, SSAValue] = {}
        self._must_fit: set[Any] = set()
        used = dict.fromkeys(chain.from_iterable(map(self._used_whole, definitions.users)))
        self._follow(filter(is_integer, used))

    def bounds(self, value: SSAValue) -> Interval:
        return self._ranges[value.owner](value)

    def may_overflow(self, op: Any) -> bool:
        name, whole = operator_of(op.result), INT_RANGES[dtype_of(op.result)]
        if name in GROWING:
            return not within(self._grown(op, map(self.bounds, _grown_from(op.result))), whole)
        if (
            name not in ("abs", "div", "floordiv")
            or not 0 > self.bounds(op.inputs[0])[0] == whole[0]
        ):
            return False
        return name == "abs" or self.may_be(op.inputs[1], -1)

    def may_be(self, value: SSAValue, number: int) -> bool:
        return within((number, number), self.bounds(value))

    def wraps(self, op: Any) -> bool:
        """For an operation that may overflow: whether only its low bits matter."""
        may_wrap = operator_of(op.result) in GROWING or _changes_sign(op.result)
        return may_wrap and op not in self._must_fit

    def may_step_past_end(self, loop: control.ForOp) -> bool:
        """Whether the step after the last iteration may overflow the counter."""
        (low, high), step = self.bounds(loop.body.args[0]), self.bounds(loop.step)
        whole = INT_RANGES[dtype_of(loop.start)]
        if step in ((1, 1), (-1, -1)):
            return False
        return not within((low + min(step[0], 0), high + max(step[1], 0)), whole)

    def is_far_from_end(self, loop: control.ForOp) -> bool:
        """Whether the counter stays small: it takes short steps from near 0, or is an offset."""
        start, step = (max(map(abs, self.bounds(value))) for value in (loop.start, loop.step))
        return start + step * _ENDLESS < 2**63 or loop.body.args[0] in self._in_offsets

    @cached_property
    def _in_offsets(self) -> Collection[SSAValue]:
        """The terms of the offsets into tensors."""

        def terms(value: SSAValue) -> Sequence[SSAValue]:
            is_sum = operator_of(value) in ("add", "mul")
            return _grown_from(value) if is_sum else self._definitions.of(value)

        users = self._definitions.users
        return closure([op.inputs[1] for op in users if type(op) is values.OffsetOp], terms)

    def _grown(self, op: Any, operands: Iterable[Interval]) -> Interval:
        name, counts = op.operator.data, []
        if name == "shl":
            (least, most), top = self.bounds(op.inputs[1]), element_bits(op.result) - 1
            counts.append((min(max(least, 0), top), min(max(most, 0), top)))
        low, high = computed(name, *operands, *counts) or (-_HUGE, _HUGE)
        return (-_HUGE, _HUGE) if low <= -_HUGE or high >= _HUGE else (low, high)

    def _python_bounds(self, value: SSAValue) -> Interval:
        """Of the value that Python would give it, where no operation is limited."""
        known = self._unlimited
        for each in operands_first(value, known, _grown_from):
            operands = [known[operand] for operand in _grown_from(each)]
            known[each] = self._grown(each.owner, operands) if operands else self.bounds(each)
        return known[value]

    def _used_whole(self, op: Any) -> Sequence[SSAValue]:
        """The operands that must be right whatever becomes of the result."""
        if type(op) is values.ArithOp:
            name = operator_of(op.result)
            return (
                op.inputs[1:] if name == "shl" else () if name in GROWING + _BITWISE else op.inputs
            )
        if type(op) is values.ConvertOp and is_integer(op.result):
            keeps_low_bits = op.mode.data in ("cast", "operand") or _changes_sign(op.result)
            if keeps_low_bits and 8 <= element_bits(op.result) <= element_bits(op.source):
                return op.inputs if dtype_of(op.result) == "bool" else ()
        return op.inputs  # type: ignore[no-any-return]

    def _follow(self, roots: Iterable[SSAValue]) -> None:
        """Finds the operations that must fit, going back from the values that must be right."""
        pending: list[tuple[SSAValue, Interval | None]] = [(value, None) for value in roots]
        seen = set()
        while pending:
            if (item := pending.pop()) in seen:
                continue
            seen.add(item)
            value, allowed = item
            op: Any = value.owner
            name = operator_of(value)
            if name in GROWING:
                # A result that is sure to fit, as `(1 << n) - 1` is, is right whatever wrapped.
                if allowed is None and "shl" in map(operator_of, _grown_from(value)):
                    allowed = INT_RANGES[dtype_of(value)]
                fits = allowed is not None and within(self._python_bounds(value), allowed)
                if not fits:
                    self._must_fit.add(op)
                pending += [(v, (-_HUGE, _HUGE) if fits else None) for v in _grown_from(value)]
            elif name in _BITWISE:
                mask = self._mask_of(op) if name == "and" else None
                pending += [(v, None) for v in (op.inputs if mask is None else [mask])]
            elif _is_converted(value, "operand"):
                pending.append((op.source, _AS_UNSIGNED))
            elif _changes_sign(value):
                self._must_fit.add(op)
                pending.append((op.source, None))
            else:
                keeps = allowed if allowed == _AS_UNSIGNED else None
                pending += [(origin, keeps) for origin in self._definitions.of(value)]

    def _mask_of(self, op: values.ArithOp) -> SSAValue | None:
        """The operand of `&` that is not negative, and so drops the other's high bits."""
        a, b = op.inputs

        def unlikeliness(mask: SSAValue) -> tuple[Any, ...]:
            is_converted = _is_converted(mask, "operand")
            return constant_of(mask) is None, self._python_bounds(mask)[1], is_converted

        if masks := [value for value in (b, a) if self._python_bounds(value)[0] >= 0]:
            return min(masks, key=unlikeliness)
        for product, mask in ((a, b), (b, a)):
            if constant_of(mask) is None and _is_hash(product):
                self.masks[op] = mask
                return self.masks[op]
        return None


def _is_hash(value: SSAValue, depth: int = 4) -> bool:
    """Whether it multiplies by a large odd constant, which is meant to overflow."""
    name = operator_of(value)
    operands = true_operands(value.owner) if depth and name in GROWING + _BITWISE else []
    factors = [constant_of(operand) or 0 for operand in operands if name == "mul"]
    return any(abs(n) >= 2**31 and n % 2 for n in factors) or any(
        _is_hash(operand, depth - 1) for operand in operands
    )
