"""Run-time numbers, with Python's operators."""

import math
import operator as operators
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from xdsl.ir import SSAValue

from ascpy.analysis.intervals import Interval, computed, fits_in
from ascpy.dialects.asc.types import ObjectType, PlaceType, RegisterType, ScalarType, dtype_of
from ascpy.dialects.asc.values import COMPARISONS, ArithOp, ConvertOp, OffsetOp
from ascpy.dialects.dtypes import ELEMENTS, FLOATS, INT_RANGES, NUMBERS, fits, holds, to_float32
from ascpy.dialects.enums import AscEnum
from ascpy.language.builder import current, tracing
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.quotients import Quotient, combined
from ascpy.language.stand_in import StandIn
from ascpy.language.traced import Traced, literal_dtype, plain
from ascpy.language.working_dtype import working_dtype

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
# Up to these, a float holds every integer.
_GAPLESS = {"float32": 2**24, "float64": 2**53}
# A power of two from here on is the modulus of a hash, whose products may outgrow 64 bits.
_LEAST_HASH_MODULUS = 2**24


def _operator(name: str, reflected: bool = False) -> Callable[["Scalar", Any], Any]:
    def method(self: "Scalar", other: Any) -> Any:
        other = plain(other)
        if isinstance(other, AscEnum):
            other = int(other)
        if not is_number(other):
            return NotImplemented
        return binary(name, other, self) if reflected else binary(name, self, other)

    return method


class Scalar(StandIn):
    """A number that is known only at run time."""

    storable = _is_value = True
    # Makes a NumPy scalar on the left defer to the reflected operator.
    __array_ufunc__ = None
    _bounds: Interval | None = None
    _quotient: Quotient | None = None

    @classmethod
    def bounded(cls, ssa: SSAValue, bounds: Interval | None) -> "Scalar":
        made = cls.of(ssa)
        made._bounds = bounds
        return made

    @property
    def dtype(self) -> DataType:
        """The dtype that it is stored as."""
        return DataType(dtype_of(self.ssa))

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", True)
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")

    def __pos__(self) -> "Scalar":
        return self if kind_of(self) != "bool" else convert(self, "int64")

    def __neg__(self) -> "Scalar":
        made = _unary("neg", self)
        made._quotient = self._quotient and self._quotient.mapped(operators.neg)
        return made

    def __abs__(self) -> "Scalar":
        low, high = bounds_of(self) or (-1, 0)
        if kind_of(self) == "uint64":
            # This uses the whole number, so it cannot be a negative one that has wrapped.
            return _apply("max", "uint64", (low, high), self, 0)
        return +self if low >= 0 else _unary("abs", self)

    def __invert__(self) -> "Scalar":
        return _unary("invert", self) if bounds_of(self) else _needs_integers("~")

    def __pow__(self, exponent: Any) -> Any:
        exponent = plain(exponent)
        if type(exponent) is not int or not 0 <= exponent <= 64:
            raise refusal(
                "a run-time number can be raised only to a constant integer from 0 to 64",
                "multiply in a loop, or use asc.sqrt, asc.exp and asc.ln on a tensor",
            )
        if exponent < 2:
            return +self if exponent else (1 if bounds_of(self) else 1.0)
        root = self ** (exponent // 2)
        return root * root * self if exponent % 2 else root * root

    def __rpow__(self, base: Any) -> Any:
        low, _ = bounds_of(self) or (-1, 0)
        if type(base) is not int or base != 2 or low < 0:
            raise refusal("an exponent must be a constant", "write a power of two as `1 << n`")
        return 1 << self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __trunc__(self) -> Any:
        return _whole("trunc", self)

    def __floor__(self) -> Any:
        return _whole("floor", self)

    def __ceil__(self) -> Any:
        return _whole("ceil", self)

    def __round__(self) -> Any:
        return _whole("round", self)

    def cast(self, dtype: DataType) -> "Scalar":
        """Converts as C++ does: an integer keeps its low bits, a float is truncated first."""
        name, own = _number_dtype(dtype), kind_of(self)
        if name in INT_RANGES and name != "bool" and own in FLOATS:
            wide = "int32" if _in_vf() and holds("int32", name) else "int64"
            wide = name if name == "uint64" else wide
            whole = self.__trunc__() if self._quotient else convert(self, wide)
            return convert(whole, name, wrap=True)
        if name == own and bounds_of(self) == INT_RANGES.get(own, ()):
            # This is what says that the arithmetic before it may wrap.
            return _converted(self, name, "cast", None)
        return _on_purpose(convert(self, name, wrap=True))

    def ceildiv(self, other: "Integer") -> Any:
        """`self / other` rounded up."""
        return ceildiv(self, other)

    def logical_and(self, other: "Number") -> Any:
        """Whether both are true. Unlike `and`, it evaluates both."""
        return truth(self) & truth(other)

    def logical_or(self, other: "Number") -> Any:
        """Whether either is true. Unlike `or`, it evaluates both."""
        return truth(self) | truth(other)

    __hash__ = StandIn.__hash__


Number: TypeAlias = int | float | Scalar
Integer: TypeAlias = int | Scalar


def is_number(value: object) -> bool:
    if isinstance(value, Scalar):
        return dtype_of(value.ssa) in NUMBERS
    return isinstance(value, int | float)


def kind_of(value: Number) -> str:
    """The name of a number's dtype; a Python float counts as float32."""
    if isinstance(value, Scalar):
        return dtype_of(value.ssa)
    return "float32" if isinstance(value, float) else literal_dtype(value)


def bounds_of(value: Number) -> Interval | None:
    """The least and greatest value of an integer; None for a float."""
    if isinstance(value, Scalar):
        return value._bounds or INT_RANGES.get(dtype_of(value.ssa))
    return None if isinstance(value, float) else (int(value), int(value))


def convert(value: Number, dtype: str, wrap: bool = False) -> Scalar:
    """Without `wrap`, a value that does not fit an integer dtype is a mistake."""
    builder, target = current(), ScalarType.of(dtype)
    bounds = bounds_of(value)
    if bounds is None or dtype not in INT_RANGES or not fits_in(bounds, dtype):
        bounds = None
    if not isinstance(value, Scalar):
        if wrap and isinstance(value, int) and dtype in ("int64", "uint64"):
            literal_dtype(value)
            low = INT_RANGES[dtype][0]
            value = (value - low) % 2**64 + low
        if not fits(value, dtype):
            raise refusal(
                f"{value} does not fit in {dtype}", "use a value that does, or a wider dtype"
            )
        cast = bool if dtype == "bool" else int if dtype in INT_RANGES else float
        return Scalar.bounded(builder.constant(cast(value), target), bounds)
    source = dtype_of(value.ssa)
    if source == dtype:
        builder.use(value.ssa)
        return value
    if source not in NUMBERS:
        raise refusal(f"the scalar unit cannot compute with {source}", "convert it with asc.cast")
    if dtype in INT_RANGES:
        mode = "exact" if bounds else "cast" if wrap or dtype == "bool" else "checked"
    else:
        mode = "exact" if source not in INT_RANGES and holds(dtype, source) else "cast"
    made = _converted(value, dtype, mode, bounds)
    if dtype == "float32":
        made._quotient = _quotient_of(value)
    return made


def _converted(value: Scalar, dtype: str, mode: str, bounds: Interval | None) -> Scalar:
    builder = current()
    op = builder.add(ConvertOp, [value.operand(builder)], ScalarType.of(dtype), mode=mode)
    return Scalar.bounded(op.result, bounds)


def _on_purpose(value: Scalar) -> Scalar:
    """A float32 that was asked for is meant to be rounded, and no longer stands for a count."""
    return _converted(value, "float32", "cast", None) if kind_of(value) == "float32" else value


def _operand(operator: str, value: Number, dtype: str) -> Scalar:
    is_bitwise = operator in ("and", "or", "xor", "invert")
    bounds = bounds_of(value)
    if bounds is None or dtype in FLOATS or fits_in(bounds, dtype):
        return convert(value, dtype)
    if not is_bitwise and operator not in ("add", "sub", "mul", "neg"):
        return convert(value, dtype)
    # These give the right low bits even where an operand does not fit.
    if is_bitwise and not isinstance(value, Scalar):
        return convert(value, dtype, wrap=True)
    return _converted(convert(value, kind_of(value)), dtype, "operand", None)


def _apply(operator: str, dtype: str, bounds: Interval | None, *operands: Number) -> Scalar:
    converted = [_operand(operator, value, dtype).ssa for value in operands]
    result = ScalarType.of("bool" if operator in COMPARISONS else dtype)
    return Scalar.bounded(
        current().add(ArithOp, converted, result, operator=operator).result, bounds
    )


def _unary(operator: str, value: Scalar) -> Scalar:
    given = bounds_of(value)
    if given is None:
        return _apply(operator, float_dtype(value), None, value)
    # `~mask` keeps a uint64 unsigned.
    dtype = working_dtype("xor" if operator == "invert" else "sub", given, given, _in_vf())
    return _apply(operator, dtype, _kept(computed(operator, given), dtype), value)


def _kept(bounds: Interval | None, dtype: str) -> Interval | None:
    """Bounds let the output drop sign fix-ups and range checks, unless the result may not fit."""
    return bounds if bounds is not None and fits_in(bounds, dtype) else None


def _in_vf() -> bool:
    return current().kind == "vf"


def float_dtype(*values: Number) -> str:
    """The host has doubles, and computes with them wherever no float32 takes part."""
    floats = {kind_of(value) for value in values if isinstance(value, Scalar)} & FLOATS
    is_double = "float64" in floats or (not floats and current().kind == "host")
    return "float64" if is_double else "float32"


def _gapless(integer: Any) -> Any:
    """An integer that Python would make a double of, which must not change it."""
    low, high = bounds_of(integer) or (0, 0)
    limit = _GAPLESS["float64"]
    if not isinstance(integer, Scalar) or max(-low, high) <= limit:
        return integer
    return _converted(integer, "int64", "double", (max(low, -limit), min(high, limit)))


def _quotient_of(value: Number) -> Quotient | None:
    if not isinstance(value, Scalar):
        return Quotient.of_constant(value)
    return Quotient.scaled(lambda: _gapless(+value)) if bounds_of(value) else value._quotient


def _power_of_two(value: Number) -> float | None:
    return value if not isinstance(value, Scalar) and math.frexp(value)[0] == 0.5 else None


def _float_binary(operator: str, a: Number, b: Number) -> Scalar:
    dtype = float_dtype(a, b)
    if dtype == "float64" and bounds_of(a) and bounds_of(b) and not _power_of_two(b):
        # Python divides integers before it rounds.
        a, b = _gapless(a), _gapless(b)
    made = _apply("div" if operator == "truediv" else operator, dtype, None, a, b)
    if operator == "mul" and not isinstance(a, Scalar):
        a, b = b, a
    if dtype == "float32" and (left := _quotient_of(a)) and (right := _quotient_of(b)):
        fraction = combined(operator, left, right, _power_of_two(b))
        made._quotient = fraction and fraction.mapped(_gapless)
    return made


def _whole(rounding: str, value: Scalar) -> Any:
    """`int`, `math.floor`, `math.ceil` or `round` of a number."""
    if bounds_of(value):
        return +value
    if value._quotient is None:
        return convert(value if rounding == "trunc" else _unary(rounding, value), "int64")
    current().use(value.ssa)
    return _divided(rounding, value._quotient.numerator(), value._quotient.denominator())


def _divided(rounding: str, a: Any, b: Any) -> Any:
    left, right = bounds_of(a) or (0, 0), bounds_of(b) or (0, 0)
    if rounding == "floor" or right == (1, 1) or (rounding == "trunc" and min(*left, *right) >= 0):
        return a // b
    if rounding == "ceil":
        return ceildiv(a, b)
    if rounding == "trunc":
        dtype = working_dtype("floordiv", left, right, _in_vf())
        return _apply("div", dtype, None, a, b)
    nearest, rest = divmod(_gapless(2 * a) + b, 2 * b)
    return nearest - ((rest == 0) & (nearest % 2 == 1))


def _needs_integers(operator: str) -> NoReturn:
    raise refusal(f"{operator} takes integers, not floats", "convert the float with int()")


def binary(operator: str, a: Number, b: Number) -> Any:
    """Python's meaning of a binary operator, with at least one operand known only at run time."""
    if operator in COMPARISONS:
        return _compare(operator, a, b)
    if operator in ("truediv", "floordiv", "mod") and not isinstance(b, Scalar) and b == 0:
        raise refusal("division by zero", "divide by something else")
    left, right = bounds_of(a), bounds_of(b)
    is_modulus = isinstance(b, int) and b >= _LEAST_HASH_MODULUS and b.bit_count() == 1
    if operator == "mod" and left and is_modulus:
        return binary("and", a, b - 1)
    if left is None or right is None or operator == "truediv":
        if operator in ("and", "or", "xor", "shl", "shr"):
            _needs_integers("a bitwise operator")
        return _float_binary(operator, a, b)
    if kind_of(a) == kind_of(b) == "bool" and operator in ("and", "or", "xor"):
        return _apply(operator, "bool", None, a, b)
    if (kept := _identity(operator, a, b)) is not None:
        return +kept
    dtype = working_dtype(operator, left, right, _in_vf())
    bounds = _kept(computed(operator, left, right), dtype)
    if operator in ("shl", "shr"):
        b = _shift_count(operator, b, right, ELEMENTS[dtype].bits)
        if operator == "shr" and dtype == "uint64" and right[1] > 63:
            raise refusal("a uint64 can be shifted by at most 63", "mask the count with `& 63`")
    if operator in ("floordiv", "mod") and left[0] >= 0 and right[0] >= 0:
        operator = "div" if operator == "floordiv" else "rem"
    return _apply(operator, dtype, bounds, a, b)


def quotient(a: Any, b: Any) -> Any:
    """`a // b` for a positive `b`, where a negative result need not be exact."""
    if not isinstance(a, Scalar) or (isinstance(b, int) and b == 1):
        return a // b
    left, right = bounds_of(a) or (0, 0), bounds_of(b) or (0, 0)
    dtype = working_dtype("floordiv", left, right, _in_vf())
    return _apply("div", dtype, (min(left[0], 0), max(left[1], 0) // right[0]), a, b)


def _identity(operator: str, a: Number, b: Number) -> Any:
    """The other operand of `x + 0`, `x * 1` and the like."""
    neutral = {"add": 0, "sub": 0, "shl": 0, "shr": 0, "mul": 1, "floordiv": 1}.get(operator)
    if not isinstance(b, Scalar) and b == neutral:
        return a
    if not isinstance(a, Scalar) and a == neutral and operator in ("add", "mul"):
        return b
    return None


def _shift_count(operator: str, count: Number, bounds: Interval, bits: int) -> Any:
    if bounds[1] < 0 or (operator == "shl" and bounds[0] >= bits):
        raise refusal(f"a shift count must be from 0 to {bits - 1}", "shift by less")
    # Python shifts everything out, where C++ is undefined.
    if operator == "shr" and bounds[1] >= bits:
        return binary("min", count, bits - 1) if isinstance(count, Scalar) else bits - 1
    return count


def _compare(operator: str, a: Number, b: Number) -> Any:
    if not isinstance(a, Scalar):
        return _compare(_MIRRORED[operator], b, a)
    left = bounds_of(a)
    if left is not None and not isinstance(b, Scalar):
        if isinstance(b, float) and math.isfinite(b) and operator not in ("eq", "ne"):
            # Comparing as integers loses nothing.
            b = math.ceil(b) if operator in ("lt", "ge") else math.floor(b)
        low, high = INT_RANGES[working_dtype("max", left, left, narrow=False)]
        if not low <= b <= high or b != int(b):
            # No value of `a` equals it, so 0 gives the answer for all of them.
            return getattr(operators, operator)(0, b)
        b = int(b)
    right = bounds_of(b)
    if left is None or right is None:
        return _compare_floats(operator, a, b)
    dtype = working_dtype("max", left, right, _in_vf())
    if fits_in(left, dtype) and fits_in(right, dtype):
        return _apply(operator, dtype, None, a, b)
    # A uint64 beside a value that may be negative.
    if left[0] >= 0:
        return _compare(_MIRRORED[operator], b, a)
    unsigned = _apply(operator, "uint64", None, convert(a, "uint64", wrap=True), b)
    return (a < 0) | unsigned if operator in ("lt", "le", "ne") else (a >= 0) & unsigned


def _compare_floats(operator: str, a: Scalar, b: Number) -> Any:
    """Python compares an integer with a float exactly."""
    if bounds_of(a):
        assert isinstance(b, Scalar)
        operator, a, b = _MIRRORED[operator], b, a
    left, right, bounds = a._quotient, _quotient_of(b), bounds_of(b)
    if left and right and (left.scale or right.scale):
        if not right.scale:
            operator, left, right = _MIRRORED[operator], right, left
        current().use(a.ssa)
        whole = b if bounds else right.numerator()
        over, under = left.numerator() * right.scale, left.denominator()
        if operator in ("eq", "ne"):
            is_equal = (over % under == 0) & (over // under == whole)
            return is_equal if operator == "eq" else logical_not(is_equal)
        rounded = _divided("floor" if operator in ("lt", "ge") else "ceil", over, under)
        return getattr(operators, operator)(rounded, whole)
    dtype = float_dtype(a, b)
    if bounds is None or max(-bounds[0], bounds[1]) <= _GAPLESS[dtype]:
        return _apply(operator, dtype, None, a, b)
    if not isinstance(b, Scalar) and fits(b, "float32") and to_float32(b) == b:
        return _apply(operator, dtype, None, a, b)
    whole = convert(b, working_dtype("max", bounds, bounds, _in_vf()))
    operands = [whole.ssa, convert(a, dtype).ssa]
    order = current().add(ArithOp, operands, ScalarType.of(dtype), operator="order")
    return _apply(_MIRRORED[operator], dtype, None, Scalar.of(order.result), 0)


def truth(value: Any) -> "bool | Scalar":
    if not isinstance(value, Scalar):
        if isinstance(value, Traced) and "ssa" in vars(value):
            _refuse_truth_of_data(value)
        return bool(value)
    return value if kind_of(value) == "bool" else _compare("ne", value, 0)


def _refuse_truth_of_data(value: Traced) -> None:
    """`if t[i]:` and `if mask:` read as tests of data, but any Python object is true."""
    kind = value.ssa.type
    if isinstance(value.ssa.owner, OffsetOp):
        raise refusal(
            "`t[i]` is a view, not an element, so it cannot be tested",
            "test t.get_value(i); or write `is not None` for an optional tensor",
        )
    is_counter = isinstance(kind, PlaceType) and isinstance(kind.content, ScalarType)
    if is_counter or isinstance(kind, RegisterType) or kind == ObjectType.of("MaskReg"):
        raise refusal(
            f"a {type(value).__name__} has no truth for a branch to test",
            "choose by lane with a mask or reg.select; or write `is not None` for an optional one",
        )


def logical_not(value: Any) -> "bool | Scalar":
    if not isinstance(value, Scalar):
        return not truth(value)
    if kind_of(value) == "bool":
        return _apply("not", "bool", None, value)
    return _compare("eq", value, 0)  # type: ignore[no-any-return]


def _number_dtype(dtype: DataType) -> str:
    name = require_dtype(dtype).name
    if name not in NUMBERS:
        raise refusal(f"the scalar unit cannot compute with {name}", "use asc.cast on a tensor")
    return name


def number(value: Number, dtype: DataType) -> Scalar:
    """A run-time number of the given dtype."""
    value = plain(value)
    if not hasattr(value, "__float__") and not isinstance(value, AscEnum):
        raise refusal(
            f"asc.number takes a number, not {value!r}",
            "pass an int or a float; asc.cast converts a tensor",
        )
    made = convert(value, _number_dtype(dtype))
    return _on_purpose(made) if isinstance(value, Scalar) else made


def ceildiv(x: Any, y: Any) -> Any:
    """`x / y` rounded up."""
    for operand in (plain(x), plain(y)):
        # Tiles and arrays divide too. On the host, a TypeError is the right answer.
        if not hasattr(operand, "__floordiv__") and tracing():
            raise refusal(f"asc.ceildiv takes numbers, not {operand!r}", "pass two integers")
    divisor = bounds_of(plain(y)) if is_number(plain(y)) else None
    if isinstance(x, Scalar) and divisor is not None and divisor[0] >= 0:
        return (x + (y - 1)) // y
    return -(-x // y)
