"""Spells scalar arithmetic and conversions, with their checks where the unit has them."""

from typing import TYPE_CHECKING, Any

from xdsl.ir import SSAValue

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import COMPARISONS, constant_of
from ascpy.dialects.dtypes import ELEMENTS, FLOATS, INT_RANGES
from ascpy.emit import spelling
from ascpy.emit.identifiers import string_literal
from ascpy.emit.overflow import GROWING, true_operands
from ascpy.emit.precedence import (
    AND,
    BITWISE,
    COMPARISON,
    INFIX,
    OR,
    PRIMARY,
    SUM,
    UNARY,
    Expression,
    cast,
    negated,
)

if TYPE_CHECKING:
    from ascpy.emit.unit import Unit

_LOGICAL = {"and": ("&&", AND), "or": ("||", OR), "xor": ("!=", COMPARISON)}
_PREFIX = {"neg": "-", "invert": "~", "not": "!"}
_DIVISIONS = ("div", "rem", "floordiv", "mod")


class Arithmetic:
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
            cast(self.unit.types.of(value.type), expression) if expression.is_narrow else expression
        )

    def computed(self, op: Any) -> Expression:
        raise NotImplementedError

    def convert_(self, op: values.ConvertOp) -> Expression:
        source, target, mode = types.dtype_of(op.source), types.dtype_of(op.result), op.prop("mode")
        cpp, inner = ELEMENTS[target].cpp, self.of(op.source)
        if op.result in self.unit.deciding and (made := self.deciding(op)):
            return made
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
                inner = cast("float", inner)
            inner = Expression(f"AscendC::Cast({inner.text})")
            if target in ("bfloat16", "float32"):
                return inner
        elif source == "float16" and target in INT_RANGES:
            inner = cast("float", inner)
        if mode == "checked" and self.unit.checked and not self.unit.overflows.wraps(op):
            what = string_literal(_purpose(op))
            return Expression(f"ascpy_check::Fit<{cpp}>({inner.bare.text}, {what})")
        if mode in ("cast", "operand") or source not in INT_RANGES:
            return cast(cpp, inner)
        return cast(cpp, inner.bare)._replace(
            uncast=inner.bare, uncast_dtype=inner.uncast_dtype or source
        )

    def arith_(self, op: values.ArithOp) -> Expression:
        operator, dtype = op.prop("operator"), types.dtype_of(op.inputs[0])
        decides = not self.unit.deciding.isdisjoint((op.result, *op.inputs))
        if decides and (made := self.deciding(op)):
            return made
        if values.is_integer(op.result) and dtype in INT_RANGES and (made := self.overflowing(op)):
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
        return cast(ELEMENTS[dtype].cpp, made)._replace(unsigned=made)

    def unsigned(self, op: values.ArithOp, operands: list[SSAValue], dtype: str) -> Expression:
        operator, spelt = op.prop("operator"), [self.of(value) for value in operands]
        # Without its cast, a 64-bit operand would keep 32-bit arithmetic from wrapping.
        keeps_cast = ("int64", "uint64") if dtype == "uint32" else ()
        sides = [e.unsigned or (e if e.uncast_dtype in keeps_cast else e.bare) for e in spelt]
        is_unsigned = [
            bool(each.unsigned)
            or (types.dtype_of(value) == dtype and not each.is_narrow and not each.uncast)
            for value, each in zip(operands, spelt, strict=True)
        ]
        if not any(is_unsigned[: 1 if operator == "shl" else 2]):
            first = int(operator in ("add", "mul") and constant_of(operands[0]) is not None)
            sides[first] = cast(ELEMENTS[dtype].cpp, sides[first])
        if operator == "neg":
            return Expression("-" + sides[0].within(PRIMARY), UNARY)
        symbol, level = INFIX[operator]
        left, right = (UNARY, UNARY) if level == BITWISE else (level, level - 1)
        count = self.guarded(op, sides[1])
        return Expression(f"{sides[0].within(left)} {symbol} {count.within(right)}", level)

    def deciding(self, op: Any) -> Expression | None:
        """A float that decides an integer, or its comparison, with Python's double beside it."""

        def rounded(value: SSAValue) -> str:
            spelt, constant = self.of(value), constant_of(value)
            if constant is not None:
                precise = spelling.number(constant, "float64")
                return f"ascpy_check::FromConstant({spelt.text}, {precise})"
            return spelt.rounded or f"ascpy_check::FromData({spelt.text})"

        operator = op.prop("operator") if type(op) is values.ArithOp else "convert"
        if operator in ("floordiv", "mod"):
            return None
        if operator == "order":
            integer, number = self.of(op.inputs[0]).text, rounded(op.inputs[1])
            text = f"ascpy_check::Order({self.support(op)}, {integer}, {number})"
            return Expression(f"{text}.value", rounded=text)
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
