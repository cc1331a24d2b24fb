"""Spells traced shape and tiling functions as C++11."""

import re
from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.values import constant_of
from ascpy.emit.expressions import Expressions
from ascpy.emit.identifiers import string_literal
from ascpy.emit.overflow import operator_of, true_operands
from ascpy.emit.precedence import COMPARISON, INFIX, PRIMARY, SUM, UNARY, Expression, negated
from ascpy.emit.spelling import TypeNames
from ascpy.emit.statements import Body, Statement
from ascpy.emit.unit import Unit
from ascpy.operator.host_values import LIMITS, RECORDS, SHAPE, SHAPE_MARK, HostOp

# What the templates define. Kernels avoid these too, so that a struct has one name on both sides.
FRAMEWORK_NAMES = (
    *("Tensor", "Shape", "Shapes", "DType", "Launch", "Arguments", "Combination", "Run", "Plan"),
    *("Reject", "Rejection", "Fit", "CeilDiv", "Bits", "Bytes", "Print", "Format", "InferShapes"),
    *("FindCombination", "Required", "ReadTensor", "ReadInputs", "ReadAttributes", "Refuse"),
    *("InferShape", "InferDataType", "SetTiling", "IsKnown", "ParseCompileInfo"),
    *("Platform", "Limits", "LimitsOf", "fe", "ge", "gert", "ops", "optiling", "platform_ascendc"),
    "checked",
)
_FIELD = re.compile(f"%%|{SHAPE_MARK}?%l?[duxf]")


class _HostTypeNames(TypeNames):
    def of(self, kind: Any) -> str:
        return str(kind.data[0]) if kind in RECORDS else super().of(kind)


class _HostExpressions(Expressions):
    def host_(self, op: HostOp) -> Expression:
        spelling: str = op.prop("spelling")
        level = COMPARISON if " == " in spelling else SUM if " + " in spelling else PRIMARY

        def operand(match: re.Match[str]) -> str:
            value = self.of(op.inputs[int(match[1])])
            if match.start() == 0:
                return value.within(min(level, SUM))
            # Braces refuse the narrowing that a call would do by itself.
            return (value if "{" in spelling else value.bare).text

        return Expression(re.sub(r"\$(\d+)", operand, spelling), level)

    def arith_(self, op: values.ArithOp) -> Expression:
        # `asc.ceildiv` is traced as -(-a // b), and a tiling function is full of it.
        quotient = op.prop("operator") == "neg" and self.nested(op.inputs[0], "floordiv")
        negative = quotient and self.nested(quotient.inputs[0], "neg")
        if negative and true_operands(negative) == list(negative.inputs):
            divisor = self.guarded(quotient, self.of(quotient.inputs[1]).bare)
            return Expression(f"CeilDiv({self.of(negative.inputs[0]).bare.text}, {divisor.text})")
        return super().arith_(op)

    def deciding(self, op: Any) -> Expression | None:
        """A float32 attribute makes the arithmetic float32, which must not round a count."""
        operator = op.prop("operator") if type(op) is values.ArithOp else "convert"
        if operator == "convert":
            return Expression(f"checked::Whole({self.of(op.source).bare.text})")
        if operator not in ("add", "sub", "mul", "div"):
            return None
        left, right = self.of(op.inputs[0]), self.guarded(op, self.of(op.inputs[1]))
        precise = f"double{{{left.text}}} {INFIX[operator][0]} {right.within(UNARY)}"
        return Expression(f"checked::Whole({precise})")

    def overflowing(self, op: values.ArithOp) -> Expression | None:
        return None if self.checks_itself(op) else super().overflowing(op)

    def guarded(self, op: values.ArithOp, right: Expression) -> Expression:
        return right if self.checks_itself(op) else super().guarded(op, right)

    def checks_itself(self, op: values.ArithOp) -> bool:
        """These functions do; a check at the call only adds the Python line."""
        return not self.unit.checked and operator_of(op.result) in ("floordiv", "mod")

    def nested(self, value: SSAValue, operator: str) -> Any:
        """The op, if it is that arithmetic on int64 and has no name of its own."""
        op = value.owner
        is_match = isinstance(op, values.ArithOp) and op.prop("operator") == operator
        return is_match and value.type is types.INT64 and value not in self.known and op

    def convert_(self, op: values.ConvertOp) -> Expression:
        if op.prop("mode") != "checked":
            return super().convert_(op)
        use = op.result.first_use
        user: Any = use and use.operation
        place: Any = user.place.owner if isinstance(user, values.StoreOp) else None
        while isinstance(place, values.ItemOp):
            place = place.place.owner
        what = place.prop("field") if isinstance(place, values.MemberOp) else "a value"
        kind, source = self.unit.types.of(op.result.type), self.of(op.source).bare.text
        return Expression(f"Fit<{kind}>({source}, {string_literal(what)})")


class _HostBody(Body):
    speller = _HostExpressions

    def evaluation(self, op: AscOp) -> Statement:
        if op.name == "asc.printf":
            return Statement(f"Print({self.message(op.inputs)});", op.location)
        if op.name != "asc.assert":
            return super().evaluation(op)
        test, *message = op.inputs
        rejection = Statement(f"Reject({self.message(message, strip=True)});", op.location)
        if constant_of(test) is False:
            return rejection
        return Statement(f"if ({negated(self.spell(test)).text})", op.location, [rejection])

    def message(self, operands: Sequence[SSAValue], strip: bool = False) -> str:
        """The arguments of the support header's `Format`, in which `{}` is any value."""
        remaining, arguments = list(operands[1:]), []

        def field(match: re.Match[str]) -> str:
            if match[0] == "%%":
                return "%"
            value: Any = remaining.pop(0)
            if match[0][0] == SHAPE_MARK:
                value = value.owner.inputs[0]
            arguments.append(self.spell(value).text)
            return "{x}" if match[0][-1] == "x" else "{}"

        text = constant_of(operands[0]).replace("{", "{{")
        text = _FIELD.sub(field, text.removesuffix("\n") if strip else text)
        return ", ".join([string_literal(text), *arguments])

    def declaration(self, op: AscOp) -> str:
        if op.label is None and op.results[0].type is SHAPE:
            op.label = "shape"
        return super().declaration(op)


class HostUnit(Unit):
    """`entries` has the name and the parameters of the shape function, if any, then the tiling."""

    qualifier, is_host = "inline", True
    body_class, types_class = _HostBody, _HostTypeNames

    @property
    def checks(self) -> str:
        """The host can afford the checks that a kernel has only on the CPU model."""
        return "checked::"

    def _given_bounds(self, functions: Sequence[control.FuncOp]) -> dict[SSAValue, Any]:
        given: dict[SSAValue, Any] = {}
        for function in functions:
            if function.prop("symbol").endswith(".tiling"):
                named = zip(function.body.args, function.prop("arg_names"), strict=True)
                given |= {argument: LIMITS[name] for argument, name in named if name in LIMITS}
            counts = (op for op in all_ops(function) if type(op) is HostOp and op.prop("bounds"))
            given |= {op.results[0]: op.prop("bounds") for op in counts}
        return given

    def _spell(self, functions: Sequence[control.FuncOp]) -> None:
        self.entries: list[tuple[str, tuple[str, ...]]] = []
        self.functions = [self._callee(f) for f in functions if f.prop("kind") != "kernel"]
        self.definitions = []
        for function in functions:
            if function.prop("kind") == "kernel":
                name = self.scope.claim(function.prop("symbol").rpartition(".")[0])
                result = self.types.of(control.returns_of(function)[0].inputs[0].type)
                self.entries.append((name, function.prop("arg_names")))
                self.definitions.append(self._function(function, f"inline {result} {name}"))

    def _parameter(self, argument: SSAValue, name: str, is_helper: bool) -> str:
        by_reference = is_helper or isinstance(argument.type, types.RecordType)
        return super()._parameter(argument, name, by_reference)
