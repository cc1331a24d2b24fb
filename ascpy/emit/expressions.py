"""Spells values as C++ expressions."""

from string import Formatter
from typing import Any

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.dialects.intrinsics.schema import Form, Param
from ascpy.emit import spelling
from ascpy.emit.arithmetic import Arithmetic
from ascpy.emit.identifiers import string_literal
from ascpy.emit.precedence import (
    AND,
    COMPARISON,
    OR,
    PRIMARY,
    PRODUCT,
    SUM,
    TERNARY,
    UNARY,
    Expression,
)

# No array is so long, and the bytes of a longer offset could wrap around to a valid address.
_MAX_OFFSET = 2**59


def _fields(text: str) -> list[str]:
    return [field.partition(".")[0] for _, field, _, _ in Formatter().parse(text) if field]


class _Layout:
    """Where each parameter of a form goes in its C++ call."""

    def __init__(self, form: Form) -> None:
        self.in_callee, self.in_template = _fields(form.cpp), _fields(form.template)
        self.optional = [p for p in form.params if p.compile_time and p.name in self.in_template]
        spelt = {p.name for p in form.params if f"{{{p.name}}}" in form.cpp + form.template}
        self.arguments = [
            (index, param)
            for index, param in enumerate(form.params)
            if param.name not in spelt and param.name != form.ignored
        ]


_layouts: dict[Form, _Layout] = {}


class _Operand:
    """What `{name}` and `{name.T}` stand for in a form's spelling."""

    def __init__(self, text: str, kind: Any) -> None:
        self.text, self.kind = text, kind

    def __format__(self, spec: str) -> str:
        return self.text

    @property
    def T(self) -> str:
        return spelling.element_type(self.kind)


class Expressions(Arithmetic):
    def computed(self, op: Any) -> Expression:
        kind = type(op)
        if kind is values.ConstantOp:
            return self.known.setdefault(op.results[0], self.constant(op))
        if isinstance(op, IntrinsicOp):
            return self.intrinsic(op)
        made: Expression = getattr(self, op.name.removeprefix("asc.") + "_")(op)
        return made

    def constant(self, op: values.ConstantOp) -> Expression:
        kind: Any = op.results[0].type
        text = spelling.constant(op.prop("value"), kind)
        is_integer = isinstance(kind, types.ScalarType) and kind.dtype in INT_RANGES
        is_narrow = is_integer and kind.dtype not in ("bool", "int32")
        return Expression(text, UNARY if text[0] == "-" else PRIMARY, None, is_narrow)

    def load_(self, op: values.LoadOp) -> Expression:
        return self.of(op.inputs[0])

    def member_(self, op: values.MemberOp) -> Expression:
        struct: Any = op.place.type
        self.unit.types.of(struct)
        field = self.unit.types.fields[struct.content][op.prop("field")]
        return Expression(f"{self.of(op.place).text}.{field}")

    def item_(self, op: values.ItemOp) -> Expression:
        array: Any = op.place.type
        name, index = self.of(op.place).text, self.of(op.index).bare.text
        length = array.content.data[1]
        if self.unit.checks and constant_of(op.index) is None:
            index = f"{self.unit.checks}Index({index}, {length}, {string_literal(name)})"
        return Expression(f"{name}[{index}]")

    def offset_(self, op: values.OffsetOp) -> Expression:
        base, offset = self.of(op.inputs[0]), self.of(op.inputs[1]).bare
        kind = type(op.results[0].type)
        if kind is types.GmPointerType or kind is types.UbPointerType:
            if self.unit.checks:
                offset = self.in_range(op.inputs[1], offset, -_MAX_OFFSET, _MAX_OFFSET, "an offset")
            return Expression(f"{base.within(SUM)} + {offset.within(PRODUCT)}", SUM)
        index = offset.text
        if self.unit.checked and kind is types.LocalType and constant_of(op.inputs[1]) is None:
            index = f'ascpy_check::Fit<uint32_t>({index}, "the offset of a view")'
        return Expression(f"{base.text}[{index}]")

    def address_of_(self, op: values.AddressOfOp) -> Expression:
        pointer = self.unit.types.of(op.result.type)
        return Expression(f"({pointer}){self.of(op.tensor).text}.GetPhyAddr()", UNARY)

    def list_(self, op: values.ListOp) -> Expression:
        return Expression("{" + ", ".join(self.of(item).text for item in op.inputs) + "}")

    def mask_placeholder_(self, op: values.MaskPlaceholderOp) -> Expression:
        return Expression("AscendC::MASK_PLACEHOLDER")

    def if_(self, op: control.IfOp) -> Expression:
        test = self.of(op.condition)
        results = [region.block.last_op.inputs[0] for region in op.regions]  # type: ignore[union-attr]
        yes, no = map(self.of, results)
        if op.results[0].type is types.BOOL and constant_of(results[1]) is False:
            if constant_of(results[0]) is True:
                return test
            return Expression(f"{test.within(AND)} && {yes.within(AND)}", AND)
        if op.results[0].type is types.BOOL and constant_of(results[0]) is True:
            sides = [e.text if e.level == OR else e.within(COMPARISON) for e in (test, no)]
            return Expression(" || ".join(sides), OR)
        text = f"{test.within(OR)} ? {yes.within(OR)} : {no.within(TERNARY)}"
        return Expression(text, TERNARY, None, yes.is_narrow and no.is_narrow)

    def invoke_(self, op: control.InvokeOp) -> Expression:
        name, is_vf = self.unit.callees[op.prop("symbol")]
        arguments = [self.of(value) if is_vf else self.of(value).bare for value in op.inputs]
        callee = f"asc_vf_call<{name}>" if is_vf else name
        return Expression(f"{callee}({', '.join(argument.text for argument in arguments)})")

    def intrinsic(self, op: IntrinsicOp) -> Expression:
        if op.FORM.on_model and self.unit.checked:
            operands = ", ".join(self.of(value).text for value in op.inputs)
            return Expression(f"{op.FORM.on_model}({operands})")
        callee, arguments = self.call_parts(op)
        if op.name == "asc.reg_cast_trait":
            return Expression(self.unit.cast_trait(list(map(constant_of, op.inputs)), arguments))
        if op.name == "asc.local_get_phy_addr" and self.unit.checked:
            return Expression(f"ascpy_check::UbAddress({callee}({arguments}))")
        # A form without a callee spells the whole expression in its `arguments`.
        return Expression(f"{callee}({arguments})" if callee else arguments)

    def call_parts(self, op: IntrinsicOp) -> tuple[str, str]:
        form, inputs = op.FORM, op.inputs
        layout = _layouts.get(form) or _layouts.setdefault(form, _Layout(form))
        callee, named = form.cpp, layout.in_callee
        if any(op.const(param.name) != param.default for param in layout.optional):
            callee, named = f"{callee}<{form.template}>", named + layout.in_template
        if named:
            callee = callee.format_map({name: self.operand(op, name) for name in named})
        texts = {param.name: self.argument(param, inputs[i:]) for i, param in layout.arguments}
        if form.arguments:
            return callee, form.arguments.format_map(texts)
        return callee, ", ".join(filter(None, texts.values()))

    def operand(self, op: IntrinsicOp, name: str) -> _Operand:
        if name == "result":
            return _Operand(self.unit.types.of(op.results[0].type), None)
        value = op.arg(name)
        if op.INTRINSIC.in_vector_function and value.type is types.DtypeType.of("int4"):
            return _Operand("int4x2_t", None)
        return _Operand(self.of(value).text, value.type)

    def argument(self, param: Param, rest: Any) -> str:
        if param.kind == "rest":
            return ", ".join(self.exact(value).text for value in rest)
        if param.kind == "element":
            return self.exact(rest[0]).text
        text = self.of(rest[0]).bare.text
        # A plain 0 would fit the bit-mask overload's pointer just as well.
        is_mask = param.name == "mask" and param.detail != "uint32"
        return "uint64_t{0}" if text == "0" and is_mask else text
