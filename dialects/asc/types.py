"""The types of the dialect. Each is interned, so `is` and `==` agree and hashing is cheap."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from xdsl.ir import Data, TypeAttribute
from xdsl.utils.exceptions import VerifyException

from ascpy.dialects.asc.attributes import parse_literal, print_literal
from ascpy.dialects.asc.nominal import Nominal
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.enums import ENUMS, UB_POSITIONS
from ascpy.dialects.target import Memory

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer

LAYOUTS = ENUMS["CO2Layout"].members

_interned: dict[tuple[type, tuple[Any, ...]], Any] = {}


class AscType(Data[tuple[Any, ...]], TypeAttribute, metaclass=Nominal):
    """A type whose parameters are words, integers and other types."""

    noun: ClassVar[str]

    @classmethod
    def of(cls, *parameters: Any) -> Self:
        known: Self | None = _interned.get((cls, parameters))
        return known or cls(parameters)

    def __new__(cls, data: tuple[Any, ...]) -> Self:
        known: Self | None = _interned.get((cls, data))
        if known is None:
            if not cls.accepts(data):
                raise VerifyException(f"!{cls.name} does not take these parameters")
            known = _interned[cls, data] = object.__new__(cls)
        return known

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        raise NotImplementedError

    def describe(self) -> str:
        """The type in a user's words, for messages."""
        return self.noun.format(*self.data)

    @classmethod
    def parse_parameter(cls, parser: "AttrParser") -> tuple[Any, ...]:
        return cls.checked(parser, parse_parameters(parser))

    @classmethod
    def checked(cls, parser: "AttrParser", data: tuple[Any, ...]) -> tuple[Any, ...]:
        if not cls.accepts(data):
            parser.raise_error(f"!{cls.name} does not take these parameters")
        return data

    def print_parameter(self, printer: "Printer") -> None:
        def parameter(value: Any) -> None:
            if isinstance(value, AscType):
                printer.print_attribute(value)
            elif isinstance(value, str) and value.isascii() and value.isidentifier():
                printer.print_string(value)
            else:
                print_literal(printer, value)

        with printer.in_angle_brackets():
            printer.print_list(self.data, parameter)


def parse_parameters(parser: "AttrParser") -> tuple[Any, ...]:
    def parameter() -> Any:
        word = parser.parse_optional_identifier()
        return word or parser.parse_optional_type() or parse_literal(parser)

    return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parameter))


def _shaped(data: tuple[Any, ...], *kinds: type) -> bool:
    return len(data) == len(kinds) and all(map(isinstance, data, kinds))


class ElementType(AscType):
    """A type that has a dtype."""

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return len(data) == 1 and data[0] in ELEMENTS

    @property
    def dtype(self) -> str:
        name: str = self.data[0]
        return name


class ScalarType(ElementType):
    name = "asc.scalar"
    noun = "a number ({})"


class LocalType(ElementType):
    """Parameters: the dtype, and the memory of the core that holds it."""

    name = "asc.local"
    noun = "a LocalTensor of {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return super().accepts(data[:1]) and data[1:] in [(memory,) for memory in Memory]

    @property
    def memory(self) -> Memory:
        return Memory(self.data[1])

    def describe(self) -> str:
        return super().describe() + f" in {self.memory.label}" * (self.memory is not Memory.UB)


class GlobalType(ElementType):
    name = "asc.global"
    noun = "a GlobalTensor of {}"


class GmPointerType(ElementType):
    name = "asc.gm_ptr"
    noun = "a GlobalAddress of {}"


class UbPointerType(ElementType):
    name = "asc.ub_ptr"
    noun = "a UB address of {}"


class RegisterType(ElementType):
    name = "asc.reg"
    noun = "a RegTensor of {}"


class DtypeType(ElementType):
    """The type of a dtype passed as an argument."""

    name = "asc.dtype"
    noun = "the dtype {}"


class EnumType(AscType):
    name = "asc.enum"
    noun = "a {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return len(data) == 1 and data[0] in ENUMS


class PlainType(AscType):
    """What exists only as an argument: `str` and `list`."""

    name = "asc.plain"
    noun = "a {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return data in (("str",), ("list",))


# How many parameters each has.
OBJECTS = {
    **dict.fromkeys(["TPipe", "LocalMemAllocator", "ListTensorDesc"], 0),
    **dict.fromkeys(["MaskReg", "AddrReg", "UnalignRegForLoad", "UnalignRegForStore"], 0),
    **{"TBuf": 1, "TensorDesc": 1, "TQue": 2, "TBufPool": 2, "TQueBind": 3, "Matmul": 9},
}


class ObjectType(AscType):
    """A stateful Ascend C object: its name in `OBJECTS`, and then its own parameters."""

    name = "asc.object"
    noun = "a {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return (
            bool(data)
            and data[0] in OBJECTS
            and len(data) == 1 + OBJECTS[data[0]]
            and all(
                item in (*UB_POSITIONS, *ELEMENTS) or isinstance(item, int) for item in data[1:]
            )
        )


class RecordType(AscType):
    """An immutable parameter struct of Ascend C, with its template arguments."""

    name = "asc.record"
    noun = "a {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return (
            bool(data)
            and str(data[0]).isidentifier()
            and all(item in (*ELEMENTS, *LAYOUTS) or isinstance(item, int) for item in data[1:])
        )


class ArrayType(AscType):
    """Parameters: the item type and the length."""

    name = "asc.array"
    noun = "an array"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return _shaped(data, AscType, int) and data[1] > 0


class StructType(AscType):
    """Parameters: the name, the packing in bytes, then each field's name and type."""

    name = "asc.struct"
    noun = "a {}"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return len(data) > 2 and _shaped(data, str, int, *(str, AscType) * (len(data) // 2 - 1))

    @property
    def fields(self) -> dict[str, AscType]:
        return dict(zip(self.data[2::2], self.data[3::2], strict=True))


class PlaceType(AscType):
    """Something assignable: a variable, or a field or item of one."""

    name = "asc.place"

    @classmethod
    def accepts(cls, data: tuple[Any, ...]) -> bool:
        return _shaped(data, AscType)

    @property
    def content(self) -> AscType:
        content: AscType = self.data[0]
        return content

    def describe(self) -> str:
        return self.content.describe()


ALL_TYPES = (
    *(ScalarType, LocalType, GlobalType, GmPointerType, UbPointerType, RegisterType, DtypeType),
    *(EnumType, PlainType, ObjectType, RecordType, ArrayType, StructType, PlaceType),
)

BOOL = ScalarType.of("bool")
INT64 = ScalarType.of("int64")
UINT64 = ScalarType.of("uint64")
FLOAT64 = ScalarType.of("float64")
PIPE = ObjectType.of("TPipe")
TEXT = PlainType.of("str")
LIST = PlainType.of("list")
MASK_WORDS = PlaceType.of(ArrayType.of(UINT64, 2))


def dtype_of(value: Any) -> str:
    """The dtype of an SSA value; for a record, that of its template argument."""
    name: str = value.type.data[isinstance(value.type, RecordType)]
    return name
