"""The attributes that the dialect's ops hold, and their Python values.

xDSL's `IntegerAttr` and `FloatAttr` wrap and round to their type. A constant has to stay as it was
written, so that a check can refuse it, and so numbers are held as Python holds them.
"""

import math
from enum import StrEnum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar

from xdsl.dialects.builtin import ArrayAttr, IntAttr, StringAttr
from xdsl.ir import Attribute, Data
from xdsl.irdl import irdl_attr_definition

from ascpy.dialects.target import CoreKind, KernelType

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

# What an attribute holds, as Python has it.
Literal: TypeAlias = "bool | int | float | str | tuple[Literal, ...]"
_Held = TypeVar("_Held", bound=bool | float | str)
_Member = TypeVar("_Member", bound=str)

_KEYWORDS = {"true": True, "false": False, "inf": math.inf, "nan": math.nan}


def print_literal(printer: "Printer", value: Literal) -> None:
    if isinstance(value, tuple):
        with printer.in_square_brackets():
            printer.print_list(value, lambda item: print_literal(printer, item))
    elif isinstance(value, str):
        printer.print_bytes_literal(value.encode(errors="surrogateescape"))
    elif isinstance(value, float) and math.isfinite(value) and "." not in repr(value):
        printer.print_string(repr(value).replace("e", ".0e"))
    else:
        printer.print_string(repr(value).lower())


def parse_literal(parser: "AttrParser") -> Literal:
    items = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parse_literal(parser)
    )
    if items is not None:
        return tuple(items)
    if (text := parser.parse_optional_str_literal()) is not None:
        return text
    if (encoded := parser.parse_optional_bytes_literal()) is not None:
        return encoded.decode(errors="surrogateescape")
    negative = parser.parse_optional_punctuation("-") is not None
    keyword = parser.parse_optional_keyword_in(_KEYWORDS)
    value = _KEYWORDS[keyword] if keyword else parser.parse_number()
    return -value if negative else value


class _Scalar(Data[_Held]):
    """Holds one value of the Python type `HOLDS`."""

    HOLDS: ClassVar[type]

    @classmethod
    def parse_parameter(cls, parser: "AttrParser") -> _Held:
        with parser.in_angle_brackets():
            held: _Held = cls.HOLDS(parse_literal(parser))
            return held

    def print_parameter(self, printer: "Printer") -> None:
        with printer.in_angle_brackets():
            print_literal(printer, self.data)


@irdl_attr_definition
class TruthAttr(_Scalar[bool]):
    name = "asc.truth"
    HOLDS = bool


@irdl_attr_definition
class RealAttr(_Scalar[float]):
    """Equal where the spelling is: 0.0 is not -0.0, and NaN is NaN."""

    name = "asc.real"
    HOLDS = float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RealAttr) and self.data.hex() == other.data.hex()

    def __hash__(self) -> int:
        return hash(self.data.hex())


class EnumAttr(_Scalar[_Member]):
    """As xDSL's `EnumAttribute`, whose package would add a tenth to a cold compile."""


class Operator(StrEnum):
    NEG = auto()
    INVERT = auto()
    NOT = auto()
    ABS = auto()
    FLOOR = auto()
    CEIL = auto()
    ROUND = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    SHR = auto()
    MIN = auto()
    MAX = auto()
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()
    GT = auto()
    GE = auto()
    # C++'s.
    DIV = auto()
    REM = auto()
    # Python's.
    FLOORDIV = auto()
    MOD = auto()
    # Takes an integer and a float, and gives a float with the sign of their exact difference.
    ORDER = auto()


class Conversion(StrEnum):
    # Keeps every value.
    EXACT = auto()
    # Must keep this value, and the CPU model asserts that.
    CHECKED = auto()
    # C++'s.
    CAST = auto()
    # Keeps the low bits, for arithmetic that is right if its own result fits.
    OPERAND = auto()
    # `CHECKED`, for the integers that a double holds without gaps.
    DOUBLE = auto()


class FunctionKind(StrEnum):
    KERNEL = auto()
    HELPER = auto()
    VF = auto()


@irdl_attr_definition
class OperatorAttr(EnumAttr[Operator]):
    name = "asc.operator"
    HOLDS = Operator


@irdl_attr_definition
class ConversionAttr(EnumAttr[Conversion]):
    name = "asc.conversion"
    HOLDS = Conversion


@irdl_attr_definition
class FunctionKindAttr(EnumAttr[FunctionKind]):
    name = "asc.function_kind"
    HOLDS = FunctionKind


@irdl_attr_definition
class CoreKindAttr(EnumAttr[CoreKind]):
    name = "asc.core_kind"
    HOLDS = CoreKind


@irdl_attr_definition
class KernelTypeAttr(EnumAttr[KernelType]):
    name = "asc.kernel_type"
    HOLDS = KernelType


ALL_ATTRIBUTES = (
    CoreKindAttr,
    KernelTypeAttr,
    TruthAttr,
    RealAttr,
    OperatorAttr,
    ConversionAttr,
    FunctionKindAttr,
)


_NO_ITEMS = ArrayAttr[Attribute](())


def attribute_of(value: Literal) -> Attribute:
    if isinstance(value, tuple):
        return ArrayAttr(map(attribute_of, value)) if value else _NO_ITEMS
    if isinstance(value, float):
        return RealAttr(float(value))
    return _exact_attribute(value)


@lru_cache(maxsize=4096, typed=True)
def _exact_attribute(value: int | str) -> Attribute:
    if isinstance(value, bool):
        return TruthAttr(value)
    return StringAttr(value) if isinstance(value, str) else IntAttr(value)


def literal_of(attribute: Any) -> Any:
    """The inverse of `attribute_of`."""
    held = attribute.data
    return tuple(map(literal_of, held)) if type(held) is tuple else held
