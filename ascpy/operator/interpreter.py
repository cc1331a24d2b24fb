"""Runs host IR in Python: with no C++ compiler, and on sizes that may be torch's symbols."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import ops_in
from ascpy.dialects.dtypes import INT_RANGES, to_float32
from ascpy.dialects.intrinsics.traits import has
from ascpy.operator.cann_types import DTYPES
from ascpy.operator.host_values import ASSERTS, FIELD, MAX_RANK, MAX_SIZE, SHAPE_MARK, HostOp

_PLAIN = values.ConstantOp, values.ArithOp, values.ConvertOp, control.IfOp, HostOp


class Described(NamedTuple):
    """A tensor as host code sees it. An absent one has no elements."""

    shape: tuple[Any, ...] = (0,)
    dtype: str = "float32"
    present: bool = False


class Rejection(ValueError):
    """What the C++ would reject a call with."""


class _Jump(Exception):
    def __init__(self, op: Any, value: Any = None) -> None:
        self.kind, self.value = type(op), value


def _truncated(a: Any, b: Any) -> Any:
    is_negative = isinstance(a, int) and isinstance(b, int) and (a < 0) != (b < 0)
    return -(-a // b) if is_negative else a // b


_OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("neg", "invert", "abs", "add", "sub", "mul")},
    **{name: getattr(operator, name) for name in ("xor", "floordiv", "mod")},
    **{"and": operator.and_, "or": operator.or_, "not": operator.not_},
    **{"shl": operator.lshift, "shr": operator.rshift, "min": min, "max": max},
    **{"floor": math.floor, "ceil": math.ceil, "round": round},
    **{"div": _truncated, "rem": lambda a, b: a - _truncated(a, b) * b},
    "order": lambda a, b: (a > b) - (a < b),
}


def _shown(value: Any, letter: str) -> str:
    if isinstance(value, tuple):
        return str(list(value))
    return format(value, {"x": "x", "f": "g"}.get(letter, "")) if letter != "d" else str(+value)


def _shape(dims: Sequence[Any]) -> tuple[Any, ...]:
    if len(dims) > MAX_RANK:
        raise Rejection(f"a shape has at most {MAX_RANK} dimensions")
    return tuple(dims)


def size_of(shape: Sequence[Any]) -> Any:
    known = [n for n in shape if isinstance(n, int)]
    if min(known, default=0) < 0:
        raise Rejection(f"shape {list(shape)} has a negative dimension")
    if math.prod(filter(None, known)) > MAX_SIZE:
        raise Rejection(f"shape {list(shape)} is too large: the limit is 2^59 elements")
    return math.prod(shape)


def _dimension(_: str, shape: tuple[Any, ...], index: int) -> Any:
    if not -len(shape) <= index < len(shape):
        raise Rejection(f"shape {list(shape)} has no dimension {index}")
    return shape[index]


def _width(name: str, dtype: str) -> int:
    if name == "Bytes" and DTYPES[dtype].bits < 8:
        raise Rejection(f"an element of {dtype} is smaller than a byte")
    return DTYPES[dtype].bits // (8 if name == "Bytes" else 1)


def _method(name: str, shape: tuple[Any, ...], start: int = 0, stop: int | None = None) -> Any:
    return size_of(shape) if name == "Size" else shape[start:stop]


# As `host_emit.py` spells them.
_FORMS: dict[str, Callable[..., Any]] = {
    "member": lambda name, base: len(base) if name == "rank" else getattr(base, name),
    "method": _method,
    "function": _width,
    "item": _dimension,
    "infix": lambda symbol, left, right: _shape(left + right) if symbol == "+" else left == right,
    "has_dtype": operator.eq,
    "evaluated": lambda _, value: True,
    "same": lambda _, value: value,
    "braces": lambda _, *items: items,
    "array": lambda _, *items: list(items),
}


def _blank(kind: Any) -> Any:
    if isinstance(kind, types.ArrayType):
        return [_blank(kind.data[0]) for _ in range(kind.data[1])]
    if isinstance(kind, types.StructType):
        return {name: _blank(field) for name, field in kind.fields.items()}
    return 0 if isinstance(kind, types.ScalarType) else ()


class Interpreter:
    """A place is a container and a key. `extremes` replace `min` and `max`, which would compare."""

    def __init__(self, module: ModuleOp | None = None, **extremes: Callable[..., Any]) -> None:
        functions = control.functions_of(module) if module else []
        self._functions = {function.symbol.data: function for function in functions}
        self._operators = _OPERATORS | extremes
        self.values: dict[SSAValue, Any] = {}

    def __getitem__(self, value: SSAValue) -> Any:
        """Works it out now if it is plain arithmetic. Raises KeyError otherwise."""
        if value not in self.values:
            op = value.owner
            if not isinstance(op, _PLAIN):
                raise KeyError(value)
            self._execute(op)
        return self.values[value]

    def call(self, function: control.ScopeOp, arguments: Sequence[Any] = ()) -> Any:
        self.values.update(zip(function.body.args, arguments, strict=True))
        try:
            return self._run(function.body)
        except _Jump as jump:
            return jump.value

    def _run(self, block: Block) -> Any:
        for op in ops_in(block):
            if type(op) is control.YieldOp:
                return self[op.value]
            self._execute(op)
        return None

    def _execute(self, op: Any) -> None:
        given = [] if type(op) is control.HelperOp else [self[value] for value in op.inputs]
        try:
            found = self._result(op, given)
        except ZeroDivisionError:
            raise Rejection("division by zero") from None
        if op.results:
            self.values[op.results[0]] = found

    def _result(self, op: Any, given: list[Any]) -> Any:
        match op:
            case values.ConstantOp():
                return values.constant_of(op.result)
            case HostOp():
                return _FORMS[op.form.data](op.symbol.data, *given)
            case values.ArithOp():
                return self._computed(op, given)
            case values.ConvertOp():
                return _converted(given[0], types.dtype_of(op.result), op.mode.data)
            case values.VarOp():
                held = _blank(op.result.type.content)
                if isinstance(held, list):
                    return [[*given, *held[len(given) :]]], 0
                return [given[0] if given else held], 0
            case values.LoadOp():
                return operator.getitem(*given[0])
            case values.StoreOp():
                return operator.setitem(given[0][0], given[0][1], given[1])
            case values.MemberOp():
                return operator.getitem(*given[0]), op.field.data
            case values.ItemOp():
                items = operator.getitem(*given[0])
                if not 0 <= given[1] < len(items):
                    raise Rejection(f"an index is {given[1]}, but must be below {len(items)}")
                return items, given[1]
        return self._followed(op, given)

    def _followed(self, op: Any, given: list[Any]) -> Any:
        match op:
            case control.IfOp():
                return self._run(op.regions[not given[0]].block)
            case control.LoopOp():
                return self._repeat(op, given)
            case control.HelperOp():
                return self.call(op)
            case control.InvokeOp():
                return self.call(self._functions[op.symbol.data], given)
            case control.ConditionOp() if not given[0]:
                raise _Jump(control.BreakOp.make())
            case control.JumpOp():
                raise _Jump(op, *given)
        if has(op, ASSERTS) and not given[0]:
            raise Rejection(self._message(op.inputs[1:]))
        return None

    def _repeat(self, op: Any, bounds: list[Any]) -> None:
        is_endless = type(op) is control.WhileOp
        for step in iter(int, 1) if is_endless else range(*bounds or [1]):
            self.values.update(zip(op.body.args, [step], strict=False))
            try:
                self._run(op.body)
            except _Jump as jump:
                if jump.kind is control.BreakOp:
                    return
                if jump.kind is not control.ContinueOp:
                    raise

    def _computed(self, op: values.ArithOp, given: list[Any]) -> Any:
        name, dtype = str(op.operator.data), types.dtype_of(op.result)
        if name in values.COMPARISONS:
            return bool(getattr(operator, name)(*given))
        if dtype not in INT_RANGES:
            compute = operator.truediv if name == "div" else self._operators[name]
            return _converted(compute(*given), dtype, "cast")
        found = self._operators[name](*given)
        # The C++ rejects an overflow, unless only the low bits count.
        return _converted(found, dtype, "cast" if dtype == "uint64" else "checked")

    def _message(self, operands: Sequence[SSAValue]) -> str:
        remaining: list[Any] = list(operands[1:])

        def field(match: Any) -> str:
            if match[0] == "%%":
                return "%"
            if match[0][0] == SHAPE_MARK:
                return _shown(self[remaining.pop(0).owner.inputs[0]], "")
            return _shown(self[remaining.pop(0)], match[0][-1])

        return FIELD.sub(field, self[operands[0]].removesuffix("\n"))


def _converted(value: Any, dtype: str, mode: str) -> Any:
    if dtype == "bool":
        return bool(value)
    if dtype not in INT_RANGES:
        return to_float32(float(value)) if dtype == "float32" else float(value)
    if not isinstance(value, int | float):
        return value
    low, high = INT_RANGES[dtype]
    if mode in ("cast", "operand") and isinstance(value, int):
        return (value - low) % (high - low + 1) + low
    if not low <= value <= high:
        raise Rejection(f"a value is {value}, but must be from {low} to {high}")
    return int(value)
