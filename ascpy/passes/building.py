"""Adds calls and 64-bit arithmetic to a kernel whose overloads are already resolved."""

from operator import add, floordiv, mul
from typing import Any

from xdsl.ir import Operation, SSAValue

from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.schema import Intrinsic
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rewriting import constant_before, converted_before, labelled, make_before

Integer = SSAValue | int

_FOLDS: dict[str, Any] = {"add": add, "mul": mul, "div": floordiv, "max": max}
_IDENTITIES = {"add": 0, "mul": 1, "div": 1}


class Inserter:
    """Inserts before `anchor`. Constants go to the top of the kernel, once each."""

    def __init__(self, kernel: AscOp) -> None:
        self.entry = kernel.regions[0].block
        self.anchor: Operation = kernel
        self.constants: dict[tuple[Any, Any], SSAValue] = {}

    def before(self, anchor: Operation) -> "Inserter":
        self.anchor = anchor
        return self

    def constant(self, value: Any, kind: Any = types.INT64) -> SSAValue:
        if (value, kind) not in self.constants:
            assert self.entry.first_op is not None
            self.constants[value, kind] = constant_before(self.entry.first_op, value, kind)
        return self.constants[value, kind]

    def integer(self, value: Integer, dtype: str = "int64") -> SSAValue:
        if isinstance(value, int):
            return self.constant(value, types.ScalarType.of(dtype))
        return converted_before(self.anchor, value, dtype)

    def arith(self, operator: str, a: Integer, b: Integer, label: str | None = None) -> Integer:
        a, b = (
            v if isinstance(v, int) or constant_of(v) is None else constant_of(v) for v in (a, b)
        )
        if isinstance(a, int) and isinstance(b, int) and operator in _FOLDS:
            return int(_FOLDS[operator](a, b))
        if operator in _IDENTITIES and b == _IDENTITIES[operator]:
            return a
        if operator == "add" and a == 0:
            return b
        kind = types.BOOL if operator in values.COMPARISONS else types.INT64
        operands = [self.integer(a), self.integer(b)]
        result = make_before(self.anchor, values.ArithOp, operands, kind, operator=operator)
        return labelled(result, label)

    def either(self, a: Integer, b: Integer) -> SSAValue:
        """Of two comparisons."""
        return make_before(self.anchor, values.ArithOp, [a, b], types.BOOL, operator="or")

    def rounded_to_block(self, size: Integer) -> Integer:
        blocks = self.arith("div", self.arith("add", size, BLOCK_BYTES - 1), BLOCK_BYTES)
        return self.arith("mul", blocks, BLOCK_BYTES)

    def variable(self, initial: SSAValue, label: str) -> SSAValue:
        place = make_before(self.anchor, values.VarOp, [initial], types.PlaceType.of(initial.type))
        return labelled(place, label)

    def load(self, place: Any) -> SSAValue:
        return make_before(self.anchor, values.LoadOp, [place], place.type.content)

    def store(self, place: SSAValue, value: Integer) -> None:
        store = values.StoreOp.make([place, self.integer(value)], None, self.anchor.location)
        insert_before(self.anchor, store)

    def make_call(self, row: Intrinsic, *arguments: Any, result: Any = None) -> AscOp:
        """Integers are converted, and strings are the members of enumerations."""
        kind, operands = form_class(row), []
        for param, argument in zip(kind.FORM.params, arguments, strict=True):
            if param.kind == "enum":
                argument = self.constant(argument, types.EnumType.of(param.detail))
            elif param.kind == "int":
                argument = self.integer(argument, param.detail)
            operands.append(argument)
        return kind.make(operands, result, self.anchor.location)

    def call(self, row: Intrinsic, *arguments: Any) -> AscOp:
        op = self.make_call(row, *arguments)
        insert_before(self.anchor, op)
        return op
