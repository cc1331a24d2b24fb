"""Spells traced shape and tiling functions as C++11."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.analysis.overflow import operator_of, true_operands
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.attributes import literal_of
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.traits import has
from ascpy.emit import cpp
from ascpy.emit.cpp import Braces, Call, Expression, Infix, Member, Name
from ascpy.emit.identifiers import identifier
from ascpy.emit.scalar_operators import SYMBOLS
from ascpy.emit.spelling import TypeNames, quoted
from ascpy.emit.statements import Body
from ascpy.emit.unit import Unit
from ascpy.operator.host_values import (
    ASSERTS,
    FIELD,
    LIMITS,
    PRINTS_TEXT,
    RECORDS,
    SHAPE_MARK,
    HostOp,
    is_evaluation,
)

# What the templates define. Kernels avoid these too, so that a struct has one name on both sides.
FRAMEWORK_NAMES = (
    *("Tensor", "Shape", "Shapes", "DType", "Launch", "Arguments", "Combination", "Run", "Plan"),
    *("Reject", "Rejection", "Fit", "CeilDiv", "Bits", "Bytes", "Print", "Format", "InferShapes"),
    *("FindCombination", "Required", "ReadTensor", "ReadInputs", "ReadAttributes", "Refuse"),
    *("InferShape", "InferDataType", "SetTiling", "IsKnown", "ParseCompileInfo"),
    *("Platform", "Limits", "LimitsOf", "fe", "ge", "gert", "ops", "optiling", "platform_ascendc"),
    *("checked", "WriteShape"),
)
# The forms of a HostOp. Braces refuse the narrowing that a call would do by itself.
_FORMS: dict[str, Callable[..., Expression]] = {
    "member": lambda name, base: Member(base, name),
    "method": lambda name, base, *rest: Call(Member(base, name), *[each.bare for each in rest]),
    "function": Call,
    "item": lambda _, base, index: cpp.Item(base, index.bare),
    "infix": lambda symbol, left, right: Infix(left, symbol, right),
    "has_dtype": lambda dtype, given: Infix(given, "==", dtype_member(dtype)),
    "same": lambda _, value: value,
    # A test that always passes, unless working out its operand rejects the call.
    "evaluated": lambda _, value: Call(cpp.Template("static_cast", Name("void")), value.bare),
    "braces": lambda kind, *items: Braces(items, kind),
    "array": lambda kind, *items: Braces([Braces(items)] if items else [], kind),
}


def dtype_member(name: str, namespace: str = "") -> Name:
    return Name(f"{namespace}DType::{identifier(name)}")


class HostTypeNames(TypeNames):
    def of(self, kind: Any) -> cpp.Type:
        return Name(kind.data[0]) if kind in RECORDS else super().of(kind)


class _HostBody(Body):
    def computed(self, op: Any) -> Expression:
        if type(op) is HostOp:
            return _FORMS[op.form.data](op.symbol.data, *map(self.of, op.inputs))
        return super().computed(op)

    def arithmetic(self, op: values.ArithOp) -> Expression:
        # `asc.ceildiv` is traced as -(-a // b), and a tiling function is full of it.
        quotient: Any = op.operator.data == "neg" and self.nested(op.inputs[0], "floordiv")
        negative = quotient and self.nested(quotient.inputs[0], "neg")
        if negative and true_operands(negative) == list(negative.inputs):
            divisor = self.guarded(quotient, self.bare(quotient.inputs[1]))
            return Call("CeilDiv", self.bare(negative.inputs[0]), divisor)
        return super().arithmetic(op)

    def deciding(self, op: Any) -> Expression | None:
        """A float32 attribute makes the arithmetic float32, which must not round a count."""
        if type(op) is values.ConvertOp:
            return self.check("Whole", self.bare(op.source))
        if (operator := op.operator.data) not in ("add", "sub", "mul", "div"):
            return None
        left, right = self.of(op.inputs[0]), self.guarded(op, self.of(op.inputs[1]))
        precise = Infix(Braces([left], "double"), SYMBOLS[operator], right.within(cpp.UNARY))
        return self.check("Whole", precise)

    def overflowing(self, op: values.ArithOp) -> Expression | None:
        return None if self.checks_itself(op) else super().overflowing(op)

    def guarded(self, op: values.ArithOp, right: Expression) -> Expression:
        return right if self.checks_itself(op) else super().guarded(op, right)

    def checks_itself(self, op: values.ArithOp) -> bool:
        """These functions do; a check at the call only adds the Python line."""
        return not self.file.checked and operator_of(op.result) in ("floordiv", "mod")

    def nested(self, value: SSAValue, operator: str) -> Any:
        """The op, if it is that arithmetic on int64 and has no name of its own."""
        op = value.owner
        is_match = isinstance(op, values.ArithOp) and op.operator.data == operator
        return is_match and value.type is types.INT64 and value not in self.known and op

    def conversion(self, op: values.ConvertOp) -> Expression:
        if op.mode.data != "checked":
            return super().conversion(op)
        use = op.result.first_use
        user: Any = use and use.operation
        place: Any = user.place.owner if isinstance(user, values.StoreOp) else None
        while isinstance(place, values.ItemOp):
            place = place.place.owner
        what = place.field.data if isinstance(place, values.MemberOp) else "a value"
        fit = cpp.Template("Fit", self.file.types.of(op.result.type))
        return Call(fit, self.bare(op.source), quoted(what))

    def statements_of(self, op: AscOp) -> list[cpp.Statement]:
        if has(op, PRINTS_TEXT):
            return [cpp.Evaluation(Call("Print", *self.message(op.inputs)), op.location)]
        if not has(op, ASSERTS):
            return super().statements_of(op)
        test, *message = op.inputs
        if is_evaluation(test):
            return [cpp.Evaluation(self.of(test), op.location)]
        rejection = cpp.Evaluation(Call("Reject", *self.message(message, strip=True)), op.location)
        if constant_of(test) is False:
            return [rejection]
        return [cpp.If(cpp.negated(self.of(test)), [rejection], op.location)]

    def message(self, operands: Sequence[SSAValue], strip: bool = False) -> list[Expression]:
        """The arguments of the support header's `Format`, in which `{}` is any value."""
        remaining, arguments = list(operands[1:]), []

        def field(match: re.Match[str]) -> str:
            if match[0] == "%%":
                return "%"
            value: Any = remaining.pop(0)
            if match[0][0] == SHAPE_MARK:
                value = value.owner.inputs[0]
            arguments.append(self.of(value))
            return "{x}" if match[0][-1] == "x" else "{}"

        text = constant_of(operands[0]).replace("{", "{{")
        text = FIELD.sub(field, text.removesuffix("\n") if strip else text)
        return [quoted(text), *arguments]


class HostUnit(Unit):
    """`definitions` are the functions that the framework calls, and `takes` their Python names."""

    specifiers, is_host, body_class = "inline", True, _HostBody
    entry_specifiers = "inline"

    def __init__(self, module: ModuleOp, names: HostTypeNames, checked: bool = False) -> None:
        entries = control.kernels_of(module)
        counts = [op for op in all_ops(module) if type(op) is HostOp and op.bounds.data]
        bounds: dict[SSAValue, Any] = {op.results[0]: literal_of(op.bounds) for op in counts}
        for entry in entries:
            named = zip(entry.body.args, entry.names, strict=True)
            if entry.symbol.data.endswith(".tiling"):
                bounds |= {argument: LIMITS[name] for argument, name in named if name in LIMITS}
        super().__init__(module, names, checked, bounds)
        self.functions = self._callees()
        self.takes = [entry.names for entry in entries]
        self.definitions = []
        for entry in entries:
            name = self.scope.claim(entry.symbol.data.rsplit(".", 1)[0])
            self.definitions.append(self._function(entry, self.entry_specifiers, name))

    def _parameter(
        self, argument: SSAValue, name: str, is_helper: bool, *marks: str
    ) -> cpp.Variable:
        is_record = isinstance(argument.type, types.RecordType)
        return super()._parameter(argument, name, is_helper or is_record, *marks)
