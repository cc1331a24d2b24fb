"""Spells values as C++ expressions."""

from string import Formatter
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import COMPARISONS, constant_of
from ascpy.dialects.dtypes import ELEMENTS, FLOATS, INT_RANGES
from ascpy.dialects.intrinsics.schema import Form, Param
from ascpy.emit import spelling
from ascpy.emit.identifiers import string_literal
from ascpy.emit.overflow import GROWING, true_operands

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
# No array is so long, and the bytes of a longer offset could wrap around to a valid address.
_MAX_OFFSET = 2**59


class Expression(NamedTuple):
    text: str
    level: int = PRIMARY
    # The same value without its cast, for where C++ converts by itself.
    uncast: "Expression | None" = None
    # Whether C++ may give it a narrower type than the IR does, as it does a small literal.
    is_narrow: bool = False
    uncast_dtype: str = ""
    # For signed arithmetic that wraps: the unsigned arithmetic that gives its bits.
    unsigned: "Expression | None" = None
    # For a float that decides an integer: the CPU model's `Rounded`, of which it is the value.
    rounded: str = ""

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

    def convert_(self, op: values.ConvertOp) -> Expression:
        source, target, mode = types.dtype_of(op.source), types.dtype_of(op.result), op.prop("mode")
        cpp, inner = ELEMENTS[target].cpp, self.of(op.source)
        if op.result in self.unit.deciding:
            return self.deciding(op)
        if inner.rounded and target in INT_RANGES:
            inner = Expression(f"ascpy_check::Truncated({inner.rounded})")
        if mode == "double" and self.unit.checks:
            return Expression(f"{self.unit.checks}Gapless({inner.bare.text})")
        if source == target:
            return inner
        if inner.unsigned and mode in ("cast", "operand") and target == f"u{source}":
            return inner.unsigned
        if inner.unsigned and mode == "cast" and target in INT_RANGES:
            is_narrower = ELEMENTS[target].bits < ELEMENTS[source].bits
            inner = inner.unsigned if is_narrower else inner
        if "bfloat16" in (source, target):
            # The scalar unit converts bfloat16 only to and from float, by a call.
            if source not in ("bfloat16", "float32"):
                inner = _cast("float", inner)
            inner = Expression(f"AscendC::Cast({inner.text})")
            if target in ("bfloat16", "float32"):
                return inner
        elif source == "float16" and target in INT_RANGES:
            inner = _cast("float", inner)
        if mode == "checked" and self.unit.checked:
            what = string_literal(_purpose(op))
            return Expression(f"ascpy_check::Fit<{cpp}>({inner.bare.text}, {what})")
        if mode in ("cast", "operand") or source not in INT_RANGES:
            return _cast(cpp, inner)
        return _cast(cpp, inner.bare)._replace(
            uncast=inner.bare, uncast_dtype=inner.uncast_dtype or source
        )

    def arith_(self, op: values.ArithOp) -> Expression:
        operator, dtype = op.prop("operator"), types.dtype_of(op.inputs[0])
        decides = not self.unit.deciding.isdisjoint((op.result, *op.inputs))
        if decides and (made := self.deciding(op)) is not None:
            return made
        if (
            values.is_integer(op.result)
            and dtype in INT_RANGES
            and (made := self.overflowing(op)) is not None
        ):
            return made
        if operator == "not":
            return negated(self.of(op.inputs[0]))
        if operator in _PREFIX:
            return Expression(_PREFIX[operator] + self.exact(op.inputs[0]).within(PRIMARY), UNARY)
        if operator not in INFIX:
            return Expression(f"{self.support(op)}({self.arguments(op)})")
        symbol, level = (dtype == "bool" and _LOGICAL.get(operator)) or INFIX[operator]
        left, right = self.operands(op, operator, dtype)
        right = self.guarded(op, right)
        if self.unit.checks and (mask := self.unit.overflows.masks.get(op)):
            sides = zip(op.inputs, (left, right), strict=True)
            what = "the mask of a hash"
            left, right = (
                self.in_range(v, e, 0, 2**63 - 1, what) if v is mask else e for v, e in sides
            )
        if level in (AND, OR, COMPARISON, BITWISE):
            inside = COMPARISON if level > COMPARISON else SUM if level == COMPARISON else UNARY
            return Expression(f"{left.within(inside)} {symbol} {right.within(inside)}", level)
        return Expression(f"{left.within(level)} {symbol} {right.within(level - 1)}", level)

    def support(self, op: values.ArithOp) -> str:
        dtypes = dict.fromkeys(map(types.dtype_of, op.inputs))
        return self.unit.support(op.prop("operator"), *dtypes, in_vf=self.in_vf)

    def arguments(self, op: values.ArithOp) -> str:
        *others, last = (self.of(value).bare for value in op.inputs)
        return ", ".join(operand.text for operand in (*others, self.guarded(op, last)))

    def overflowing(self, op: values.ArithOp) -> Expression | None:
        """Integer arithmetic that has a check, or must be unsigned so as to wrap."""
        operator, dtype = op.prop("operator"), types.dtype_of(op.result)
        overflows, checks, operands = self.unit.overflows, self.unit.checks, true_operands(op)
        wraps = overflows.wraps(op)
        if checks and not wraps and overflows.may_overflow(op):
            if operator in ("div", "floordiv"):
                function = self.unit.support("floordiv", dtype, in_vf=self.in_vf)
                function = function if operator == "floordiv" else f"{checks}Truncating"
                return Expression(
                    f"{checks}Divide<{ELEMENTS[dtype].cpp}>({function}, {self.arguments(op)})"
                )
            *others, last = (self.of(value).bare for value in operands)
            texts = ", ".join(operand.text for operand in (*others, self.guarded(op, last)))
            kind = f"<{ELEMENTS[dtype].cpp}>" * (dtype != "int64")
            return Expression(f"{checks}{operator.title()}{kind}({texts})")
        if operator not in GROWING or dtype not in ("int32", "int64"):
            return None
        if operands == list(op.inputs) and not (wraps and overflows.may_overflow(op)):
            return None
        made = self.unsigned(op, operands, f"u{dtype}")
        return _cast(ELEMENTS[dtype].cpp, made)._replace(unsigned=made)

    def unsigned(self, op: values.ArithOp, operands: list[SSAValue], dtype: str) -> Expression:
        operator, spelt = op.prop("operator"), [self.of(value) for value in operands]
        sides = [each.unsigned or each.bare for each in spelt]
        is_unsigned = [
            bool(each.unsigned)
            or (types.dtype_of(value) == dtype and not each.is_narrow and not each.uncast)
            for value, each in zip(operands, spelt, strict=True)
        ]
        if not any(is_unsigned[: 1 if operator == "shl" else 2]):
            first = int(operator in ("add", "mul") and constant_of(operands[0]) is not None)
            sides[first] = _cast(ELEMENTS[dtype].cpp, sides[first])
        if operator == "neg":
            return Expression("-" + sides[0].within(PRIMARY), UNARY)
        symbol, level = INFIX[operator]
        left, right = (UNARY, UNARY) if level == BITWISE else (level, level - 1)
        count = self.guarded(op, sides[1])
        return Expression(f"{sides[0].within(left)} {symbol} {count.within(right)}", level)

    def deciding(self, op: Any) -> Any:
        """A float that decides an integer, or its comparison, with Python's double beside it."""

        def rounded(value: SSAValue) -> str:
            spelt, constant = self.of(value), constant_of(value)
            if constant is not None:
                precise = spelling.number(constant, "float64")
                return f"ascpy_check::FromConstant({spelt.text}, {precise})"
            return spelt.rounded or f"ascpy_check::FromData({spelt.text})"

        operator = op.prop("operator") if type(op) is values.ArithOp else "convert"
        if operator in ("floordiv", "mod", "order"):
            return None
        if operator == "convert":
            text = f"ascpy_check::FromInteger({self.of(op.source).text})"
        elif operator in COMPARISONS:
            test = f"[](auto a, auto b) {{ return a {INFIX[operator][0]} b; }}"
            return Expression(
                f"ascpy_check::Compared({', '.join(map(rounded, op.inputs))}, {test})"
            )
        elif operator in INFIX:
            left, right = map(rounded, op.inputs)
            right = f"ascpy_check::Divisor({right})" if operator == "div" else right
            text = f"({left} {INFIX[operator][0]} {right})"
        elif operator == "neg":
            text = f"(-{rounded(op.inputs[0])})"
        elif operator in ("min", "max"):
            text = f"ascpy_check::{operator.title()}({', '.join(map(rounded, op.inputs))})"
        else:
            functions = f"{self.support(op)}, ascpy_check::{operator.title()}"
            text = f"{rounded(op.inputs[0])}.Through({functions})"
        return Expression(f"ascpy_check::Kept({text})", rounded=text)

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
        """Adds the assertion on a divisor or a shift count."""
        operator, value, checks = op.prop("operator"), op.inputs[-1], self.unit.checks
        if not checks or constant_of(value) is not None:
            return right
        if operator in _DIVISIONS:
            may_be_zero = types.dtype_of(value) in FLOATS or self.unit.overflows.may_be(value, 0)
            return Expression(f"{checks}Divisor({right.text})") if may_be_zero else right
        if operator in ("shl", "shr"):
            top = ELEMENTS[types.dtype_of(op.result)].bits - 1
            return self.in_range(value, right, 0, top, "a shift count")
        return right

    def in_range(
        self, value: SSAValue, spelt: Expression, low: int, high: int, what: str
    ) -> Expression:
        least, greatest = self.unit.overflows.bounds(value)
        if low <= least and greatest <= high:
            return spelt
        return Expression(f'{self.unit.checks}InRange({spelt.text}, {low}, {high}, "{what}")')

    def advance(self, loop: control.ForOp) -> str:
        """The step of a loop's counter."""
        name, step = self.of(loop.body.args[0]).text, self.of(loop.step).bare.text
        overflows, known = self.unit.overflows, constant_of(loop.step)
        if overflows.may_step_past_end(loop):
            if not overflows.is_far_from_end(loop):
                advance = self.unit.support("advance", types.dtype_of(loop.start), in_vf=self.in_vf)
                return f"{name} = {advance}({name}, {step})"
            if self.unit.checks:
                return f"{name} = {self.unit.checks}Add({name}, {step})"
        if known is not None and -(2**63) < known < -1:
            return f"{name} -= {-known}"
        return {1: f"++{name}", -1: f"--{name}"}.get(known, f"{name} += {step}")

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
