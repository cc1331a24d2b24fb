"""Spells values as C++ expressions."""

from string import Formatter
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import COMPARISONS, constant_of
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.dialects.intrinsics.schema import Form, Param
from ascpy.emit import spelling
from ascpy.emit.identifiers import string_literal

if TYPE_CHECKING:
    from ascpy.emit.unit import Unit

# Looser binds later. Shifts and bitwise operators share one level, and always get parentheses.
PRIMARY, UNARY, PRODUCT, SUM, BITWISE, COMPARISON, AND, OR, TERNARY = range(9)

INFIX = {
    **{"add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "div": ("/", PRODUCT)},
    **{"rem": ("%", PRODUCT), "and": ("&", BITWISE), "or": ("|", BITWISE), "xor": ("^", BITWISE)},
    **{"shl": ("<<", BITWISE), "shr": (">>", BITWISE), "eq": ("==", COMPARISON)},
    **{"ne": ("!=", COMPARISON), "lt": ("<", COMPARISON), "le": ("<=", COMPARISON)},
    **{"gt": (">", COMPARISON), "ge": (">=", COMPARISON)},
}
_LOGICAL = {"and": ("&&", AND), "or": ("||", OR), "xor": ("!=", COMPARISON)}
_PREFIX = {"neg": "-", "invert": "~", "not": "!"}
_DIVISIONS = ("div", "rem", "floordiv", "mod")


class Expression(NamedTuple):
    text: str
    level: int = PRIMARY
    # The same value without its cast, for where C++ converts by itself.
    uncast: "Expression | None" = None
    # Whether C++ may give it a narrower type than the IR does, as it does a small literal.
    is_narrow: bool = False
    uncast_dtype: str = ""

    def turns_unsigned(self, dtype: str) -> bool:
        """Whether without its cast it would make C++ compute unsigned, beside a `dtype`."""
        unsigned = {"int32": ("uint32", "uint64"), "int64": ("uint64",)}
        return self.uncast_dtype in unsigned.get(dtype, ())

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"

    @property
    def bare(self) -> "Expression":
        return self.uncast or self


def _cast(cpp: str, inner: Expression) -> Expression:
    return Expression(f"static_cast<{cpp}>({inner.text})")


def negated(test: Expression) -> Expression:
    if test.level == UNARY and test.text[0] == "!" and test.text[1] != "(":
        return Expression(test.text[1:])
    return Expression("!" + test.within(PRIMARY), UNARY)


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


class Expressions:
    def __init__(self, unit: "Unit", in_vf: bool) -> None:
        self.unit, self.in_vf = unit, in_vf
        # The values that have a C++ name, and the constants, once spelt.
        self.known: dict[SSAValue, Expression] = {}

    def of(self, value: SSAValue) -> Expression:
        return self.known.get(value) or self.computed(value.owner)

    def exact(self, value: SSAValue) -> Expression:
        """With the very type that the IR says, for templates and `printf` to see."""
        expression = self.of(value)
        return (
            _cast(self.unit.types.of(value.type), expression)
            if expression.is_narrow
            else expression
        )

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
        if self.unit.checked and constant_of(op.index) is None:
            index = f"ascpy_check::Index({index}, {array.content.data[1]}, {string_literal(name)})"
        return Expression(f"{name}[{index}]")

    def offset_(self, op: values.OffsetOp) -> Expression:
        base, offset = self.of(op.inputs[0]), self.of(op.inputs[1]).bare
        kind = type(op.results[0].type)
        if kind is types.GmPointerType or kind is types.UbPointerType:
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

    def convert_(self, op: values.ConvertOp) -> Expression:
        source, target = types.dtype_of(op.source), types.dtype_of(op.result)
        cpp, inner = ELEMENTS[target].cpp, self.of(op.source)
        if "bfloat16" in (source, target):
            # The scalar unit converts bfloat16 only to and from float, by a call.
            if source not in ("bfloat16", "float32"):
                inner = _cast("float", inner)
            inner = Expression(f"AscendC::Cast({inner.text})")
            if target in ("bfloat16", "float32"):
                return inner
        elif source == "float16" and target in INT_RANGES:
            inner = _cast("float", inner)
        if op.prop("mode") == "checked" and self.unit.checked:
            what = string_literal(_purpose(op))
            return Expression(f"ascpy_check::Fit<{cpp}>({inner.bare.text}, {what})")
        if op.prop("mode") == "cast" or source not in INT_RANGES:
            return _cast(cpp, inner)
        return _cast(cpp, inner.bare)._replace(
            uncast=inner.bare, uncast_dtype=inner.uncast_dtype or source
        )

    def arith_(self, op: values.ArithOp) -> Expression:
        operator, dtype = op.prop("operator"), types.dtype_of(op.inputs[0])
        if operator == "not":
            return negated(self.of(op.inputs[0]))
        if operator in _PREFIX:
            return Expression(_PREFIX[operator] + self.exact(op.inputs[0]).within(PRIMARY), UNARY)
        if operator not in INFIX:
            operands = [self.of(value).bare for value in op.inputs]
            operands[-1] = self.guarded(op, operands[-1])
            function = self.unit.support(operator, dtype, self.in_vf)
            return Expression(f"{function}({', '.join(operand.text for operand in operands)})")
        symbol, level = (dtype == "bool" and _LOGICAL.get(operator)) or INFIX[operator]
        left, right = self.operands(op, operator, dtype)
        right = self.guarded(op, right)
        if level in (AND, OR, COMPARISON, BITWISE):
            inside = COMPARISON if level > COMPARISON else SUM if level == COMPARISON else UNARY
            return Expression(f"{left.within(inside)} {symbol} {right.within(inside)}", level)
        return Expression(f"{left.within(level)} {symbol} {right.within(level - 1)}", level)

    def operands(
        self, op: values.ArithOp, operator: str, dtype: str
    ) -> tuple[Expression, Expression]:
        """Drops the casts that C++ makes by itself, keeping one operand as wide as the result."""

        def loose(value: SSAValue) -> tuple[Expression, bool]:
            full, owner = self.of(value), value.owner
            if full.uncast is None or getattr(owner, "prop", str)("mode") != "exact":
                return full, full.is_narrow
            return (full, False) if full.turns_unsigned(dtype) else (full.uncast, dtype != "int32")

        a, b = op.inputs
        (left, left_narrow), (right, right_narrow) = loose(a), loose(b)
        if operator in ("shl", "shr"):
            return (self.exact(a) if left_narrow else left), right
        if left_narrow and right_narrow:
            literal = constant_of(b)
            if operator in COMPARISONS and literal is not None and literal >= 0:
                return left, right
            if constant_of(a) is not None and literal is None:
                return left, self.exact(b)
            return self.exact(a), right
        return left, right

    def guarded(self, op: values.ArithOp, right: Expression) -> Expression:
        """Adds the CPU model's assertion on a divisor or a shift count."""
        if not self.unit.checked or constant_of(op.inputs[-1]) is not None:
            return right
        if op.prop("operator") in _DIVISIONS:
            return Expression(f"ascpy_check::Divisor({right.text})")
        if op.prop("operator") in ("shl", "shr"):
            top = ELEMENTS[types.dtype_of(op.result)].bits - 1
            return Expression(f'ascpy_check::InRange({right.text}, 0, {top}, "a shift count")')
        return right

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


def _purpose(op: values.ConvertOp | values.ListOp) -> str:
    """What a checked conversion is for, in the words of a fault."""
    use = op.result.first_use
    user = use.operation if use else None
    if use and isinstance(user, IntrinsicOp) and use.index < len(user.FORM.params):
        return f"{user.FORM.params[use.index].name} of {user.INTRINSIC.title}"
    if isinstance(user, values.ListOp):
        return f"an item of {_purpose(user)}"
    if op.label:
        return op.label
    if isinstance(user, values.VarOp) and user.result.type is types.MASK_WORDS:
        return "a word of a bit mask"
    if isinstance(user, control.ForOp):
        return "the trip count of a loop"
    return "an argument of a vector function" if isinstance(user, control.InvokeOp) else "a value"
