"""Spells scalar arithmetic and conversions, with their checks where the file has them."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.overflow import GROWING, true_operands
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import COMPARISONS, constant_of
from ascpy.dialects.dtypes import ELEMENTS, FLOATS, INT_RANGES
from ascpy.emit import cpp
from ascpy.emit.cpp import Call, Cast, Expression, Infix, Member, Name, Prefix, Template
from ascpy.emit.file_scope import FileScope
from ascpy.emit.spelling import number, quoted, scalar_type

SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "shl": "<<", "shr": ">>"},
    **{"and": "&", "or": "|", "xor": "^"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
_LOGICAL = {"and": "&&", "or": "||", "xor": "!="}
_PREFIX = {"neg": "-", "invert": "~"}
_DIVISIONS = ("div", "rem", "floordiv", "mod")
_FLOAT = Name("float")


class _Implicit(Cast):
    """Of an integer of the dtype `source`, which C++ would also convert by itself."""

    def __init__(self, target: str, operand: Expression, source: str) -> None:
        super().__init__(scalar_type(target), operand.bare)
        self.source: str = operand.source if isinstance(operand, _Implicit) else source

    @property
    def bare(self) -> Expression:
        return self.operand


class _Wrapped(Cast):
    """Signed arithmetic that wraps: its operand is the unsigned arithmetic that gives its bits."""


class _Kept(Expression):
    """A float that decides an integer, which is the value of the CPU model's `rounded`."""

    def __init__(self, value: Expression, rounded: Expression) -> None:
        self.parts, self.rounded = (value,), rounded


def bare_beside(operand: Expression, dtype: str) -> Expression:
    """Without its cast, unless C++ would then compute unsigned beside a `dtype`."""
    unsigned = {"int32": ("uint32", "uint64"), "int64": ("uint64",)}.get(dtype, ())
    return operand if _source_of(operand) in unsigned else operand.bare


def _source_of(operand: Expression) -> str:
    return operand.source if isinstance(operand, _Implicit) else ""


class ScalarOperators:
    def __init__(self, file: FileScope, in_vf: bool) -> None:
        self.file, self.in_vf = file, in_vf
        # The values that have a C++ name, and the constants, once spelt.
        self.known: dict[SSAValue, Expression] = {}

    def of(self, value: SSAValue) -> Expression:
        return self.known.get(value) or self.computed(value.owner)

    def bare(self, value: SSAValue) -> Expression:
        return self.of(value).bare

    def exact(self, value: SSAValue) -> Expression:
        """With the very type that the IR says, for templates and `printf` to see."""
        spelt = self.of(value)
        return Cast(self.file.types.of(value.type), spelt) if spelt.is_narrow else spelt

    def computed(self, op: Any) -> Expression:
        raise NotImplementedError

    def check(self, name: str, *operands: Expression, kind: cpp.Type | None = None) -> Call:
        """A call of one of the file's assertions."""
        name = self.file.checks + name
        return Call(Template(name, kind) if kind else name, *operands)

    def conversion(self, op: values.ConvertOp) -> Expression:
        source, target, mode = types.dtype_of(op.source), types.dtype_of(op.result), op.mode.data
        inner = self.of(op.source)
        if op.result in self.file.deciding and (made := self.deciding(op)):
            return made
        if isinstance(inner, _Kept) and target in INT_RANGES:
            inner = self.check("Truncated", inner.rounded)
        if mode == "double" and self.file.checks:
            return self.check("Gapless", inner.bare)
        if source == target:
            return inner
        if isinstance(inner, _Wrapped) and target in INT_RANGES:
            if mode in ("cast", "operand") and target == f"u{source}":
                return inner.operand
            if mode == "cast" and ELEMENTS[target].bits < ELEMENTS[source].bits:
                inner = inner.operand
        if "bfloat16" in (source, target):
            # The scalar unit converts bfloat16 only to and from float, by a call.
            is_direct = source in ("bfloat16", "float32")
            inner = Call("AscendC::Cast", inner if is_direct else Cast(_FLOAT, inner))
            if target in ("bfloat16", "float32"):
                return inner
        elif source == "float16" and target in INT_RANGES:
            inner = Cast(_FLOAT, inner)
        if mode == "checked" and self.file.checked and not self.file.overflows.wraps(op):
            return self.check("Fit", inner.bare, quoted(_purpose(op)), kind=scalar_type(target))
        if mode in ("cast", "operand") or source not in INT_RANGES:
            return Cast(scalar_type(target), inner)
        return _Implicit(target, inner, source)

    def arithmetic(self, op: values.ArithOp) -> Expression:
        operator, dtype = op.operator.data, types.dtype_of(op.inputs[0])
        decides = not self.file.deciding.isdisjoint((op.result, *op.inputs))
        if decides and (made := self.deciding(op)):
            return made
        if values.is_integer(op.result) and dtype in INT_RANGES and (made := self.overflowing(op)):
            return made
        if operator == "not":
            return cpp.negated(self.of(op.inputs[0]))
        if operator in _PREFIX:
            return Prefix(_PREFIX[operator], self.exact(op.inputs[0]))
        if operator not in SYMBOLS:
            return Call(self.support(op), *self.guarded_operands(op, op.inputs))
        left, right = self.operands(op, operator, dtype)
        right = self.guarded(op, right)
        if self.file.checks and (mask := self.file.overflows.masks.get(op)):
            left, right = (
                self.in_range(v, e, 0, 2**63 - 1, "the mask of a hash") if v is mask else e
                for v, e in zip(op.inputs, (left, right), strict=True)
            )
        if dtype == "bool" and operator in _LOGICAL:
            left, right = left.within(cpp.COMPARISON), right.within(cpp.COMPARISON)
            return Infix(left, _LOGICAL[operator], right)
        return Infix(left, SYMBOLS[operator], right)

    def support(self, op: values.ArithOp) -> Name:
        dtypes = dict.fromkeys(map(types.dtype_of, op.inputs))
        return self.file.support(op.operator.data, *dtypes, in_vf=self.in_vf)

    def guarded_operands(self, op: values.ArithOp, operands: Any) -> list[Expression]:
        *others, last = map(self.bare, operands)
        return [*others, self.guarded(op, last)]

    def overflowing(self, op: values.ArithOp) -> Expression | None:
        """Integer arithmetic that has a check, or must be unsigned so as to wrap."""
        operator, dtype = op.operator.data, types.dtype_of(op.result)
        overflows, checks, operands = self.file.overflows, self.file.checks, true_operands(op)
        wraps = overflows.wraps(op)
        if checks and not wraps and overflows.may_overflow(op):
            if operator in ("div", "floordiv"):
                divide = self.file.support("floordiv", dtype, in_vf=self.in_vf)
                divide = divide if operator == "floordiv" else Name(f"{checks}Truncating")
                spelt = self.guarded_operands(op, op.inputs)
                return self.check("Divide", divide, *spelt, kind=scalar_type(dtype))
            kind = None if dtype == "int64" else scalar_type(dtype)
            return self.check(operator.title(), *self.guarded_operands(op, operands), kind=kind)
        if operator not in GROWING or dtype not in ("int32", "int64"):
            return None
        if operands == list(op.inputs) and not (wraps and overflows.may_overflow(op)):
            return None
        return _Wrapped(scalar_type(dtype), self.unsigned(op, operands, f"u{dtype}"))

    def unsigned(self, op: values.ArithOp, operands: list[SSAValue], dtype: str) -> Expression:
        def side(value: SSAValue) -> tuple[Expression, bool]:
            """The operand, and whether it is unsigned."""
            spelt = self.of(value)
            if isinstance(spelt, _Wrapped):
                return spelt.operand, True
            # Without its cast, a 64-bit operand would keep 32-bit arithmetic from wrapping.
            if dtype == "uint32" and _source_of(spelt) in ("int64", "uint64"):
                return spelt, False
            is_plain = not spelt.is_narrow and spelt.bare is spelt
            return spelt.bare, is_plain and types.dtype_of(value) == dtype

        operator = op.operator.data
        sides, is_unsigned = map(list, zip(*map(side, operands), strict=True))
        if not any(is_unsigned[: 1 if operator == "shl" else 2]):
            first = int(operator in ("add", "mul") and constant_of(operands[0]) is not None)
            sides[first] = Cast(scalar_type(dtype), sides[first])
        if operator == "neg":
            return Prefix("-", sides[0])
        return Infix(sides[0], SYMBOLS[operator], self.guarded(op, sides[1]))

    def rounded(self, value: SSAValue) -> Expression:
        """A float as the CPU model's `Rounded`."""
        spelt, constant = self.of(value), constant_of(value)
        if constant is not None:
            return self.check("FromConstant", spelt, number(constant, "float64"))
        return spelt.rounded if isinstance(spelt, _Kept) else self.check("FromData", spelt)

    def deciding(self, op: Any) -> Expression | None:
        """A float that decides an integer, or its comparison, with Python's double beside it."""
        operator = op.operator.data if type(op) is values.ArithOp else "convert"
        made: Expression
        if operator in ("floordiv", "mod"):
            return None
        if operator == "order":
            integer, rounded = self.of(op.inputs[0]), self.rounded(op.inputs[1])
            made = self.check("Order", self.support(op), integer, rounded)
            return _Kept(Member(made, "value"), made)
        if operator == "convert":
            made = self.check("FromInteger", self.of(op.source))
        elif operator in COMPARISONS:
            test = cpp.Literal(f"[](auto a, auto b) {{ return a {SYMBOLS[operator]} b; }}")
            return self.check("Compared", *map(self.rounded, op.inputs), test)
        elif operator in SYMBOLS:
            left, right = map(self.rounded, op.inputs)
            right = self.check("Divisor", right) if operator == "div" else right
            made = cpp.Parenthesised(Infix(left, SYMBOLS[operator], right))
        elif operator == "neg":
            made = cpp.Parenthesised(Prefix("-", self.rounded(op.inputs[0])))
        elif operator in ("min", "max"):
            made = self.check(operator.title(), *map(self.rounded, op.inputs))
        else:
            functions = self.support(op), Name(self.file.checks + operator.title())
            made = Call(Member(self.rounded(op.inputs[0]), "Through"), *functions)
        return _Kept(self.check("Kept", made), made)

    def operands(
        self, op: values.ArithOp, operator: str, dtype: str
    ) -> tuple[Expression, Expression]:
        """Drops the casts that C++ makes by itself, keeping one operand as wide as the result."""

        def loose(value: SSAValue) -> tuple[Expression, bool]:
            full, owner = self.of(value), value.owner
            if type(owner) is not values.ConvertOp or owner.mode.data != "exact":
                return full, full.is_narrow
            bare = bare_beside(full, dtype)
            return bare, full.is_narrow if bare is full else dtype != "int32"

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
        operator, value = op.operator.data, op.inputs[-1]
        if not self.file.checks or constant_of(value) is not None:
            return right
        if operator in _DIVISIONS:
            may_be_zero = types.dtype_of(value) in FLOATS or self.file.overflows.may_be(value, 0)
            return self.check("Divisor", right) if may_be_zero else right
        if operator in ("shl", "shr"):
            top = ELEMENTS[types.dtype_of(op.result)].bits - 1
            return self.in_range(value, right, 0, top, "a shift count")
        return right

    def in_range(
        self, value: SSAValue, spelt: Expression, low: int, high: int, what: str
    ) -> Expression:
        least, greatest = self.file.overflows.bounds(value)
        if low <= least and greatest <= high:
            return spelt
        return self.check("InRange", spelt, number(low), number(high), quoted(what))

    def advance(self, loop: control.ForOp) -> Expression:
        """The step of a loop's counter."""
        counter, step = self.of(loop.body.args[0]), self.bare(loop.step)
        overflows, known = self.file.overflows, constant_of(loop.step)
        if overflows.may_step_past_end(loop):
            if not overflows.is_far_from_end(loop):
                advance = self.file.support("advance", types.dtype_of(loop.start), in_vf=self.in_vf)
                return Infix(counter, "=", Call(advance, counter, step))
            if self.file.checks:
                return Infix(counter, "=", self.check("Add", counter, step))
        if known in (1, -1):
            return Prefix("++" if known == 1 else "--", counter)
        if known is not None and -(2**63) < known < 0:
            return Infix(counter, "-=", number(-known))
        return Infix(counter, "+=", step)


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
