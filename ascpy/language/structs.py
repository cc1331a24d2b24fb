"""Tiling data: one class that is a value on the host and a C++ struct in the kernel."""

import copy
import inspect
import struct as packing
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, overload

from typing_extensions import TypeVar
from xdsl.ir import SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import MemberOp, VarOp
from ascpy.dialects.dtypes import INT_RANGES, NUMBERS, fits, to_float32
from ascpy.dialects.enums import AscEnum
from ascpy.language.annotations import Scopes
from ascpy.language.builder import Builder, current, tracing
from ascpy.language.dtypes import DataType, as_dtype
from ascpy.language.location import refusal
from ascpy.language.places import Array, copied, is_held, read, shallow_copy_refusal, write
from ascpy.language.run_time_text import is_writing
from ascpy.language.scalar import Scalar
from ascpy.language.traced import Traced, plain

if TYPE_CHECKING:
    # Only the stub has these.
    from ascpy.language.named_dtypes import _Float, _Integer

# What reading a field gives.
Value = TypeVar("Value", default=Any)
Nested = TypeVar("Nested", bound="Struct")

PYTHON_DTYPES: dict[Any, str] = {int: "int64", float: "float32", bool: "bool"}
_MISSING: Any = object()
_FLOAT_CODES = {"float16": "<e", "float32": "<f", "float64": "<d"}


def checked_number(name: str, value: Any, dtype: str) -> Any:
    """A host value for a field or parameter of `dtype`, which must hold it."""
    value = int(value) if isinstance(value, AscEnum) else plain(value)
    if not isinstance(value, int if dtype in INT_RANGES else int | float):
        wanted = "an integer" if dtype in INT_RANGES else "a number"
        raise TypeError(f"{name} must be {wanted} ({dtype}), not {type(value).__name__}")
    if not fits(value, dtype):
        raise ValueError(f"{name} is {value}, which does not fit in {dtype}")
    return value


def pack_number(value: Any, dtype: str) -> bytes:
    if dtype in INT_RANGES:
        return int(value).to_bytes(DataType(dtype).sizeof(), "little", signed=dtype[0] == "i")
    if dtype == "bfloat16":
        bits = int.from_bytes(packing.pack("<f", to_float32(value)), "little")
        rounded = bits >> 16 if value != value else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        return rounded.to_bytes(2, "little")
    return packing.pack(_FLOAT_CODES[dtype], value)


class Field(Generic[Value]):
    """A number or a nested Struct, or with `length` a fixed array of those.

    `name` is its name in C++, if that should differ. pyasc's `enum` changes nothing: the field
    stays a number, to which a member of an enumeration may be assigned.
    """

    # fmt: off
    @overload
    def __init__(self: "Field[int]", dtype: "type[_Integer]", default: Any = ...,
                 name: str | None = None, enum: str | None = None) -> None: ...
    @overload
    def __init__(self: "Field[float]", dtype: "type[_Float]", default: Any = ...,
                 name: str | None = None, enum: str | None = None) -> None: ...
    @overload
    def __init__(self: "Field[Nested]", dtype: type[Nested], default: Any = ...,
                 name: str | None = None, enum: str | None = None) -> None: ...
    @overload
    def __init__(self: "Field[list[Any]]", dtype: DataType | type, default: Any = ...,
                 name: str | None = None, enum: str | None = None, *, length: int) -> None: ...
    @overload
    def __init__(self: "Field[Any]", dtype: DataType | type, default: Any = ...,
                 name: str | None = None, enum: str | None = None, *,
                 length: int | None = None) -> None: ...
    # fmt: on
    def __init__(
        self,
        dtype: DataType | type,
        default: Any = _MISSING,
        name: str | None = None,
        enum: str | None = None,
        *,
        length: int | None = None,
    ) -> None:
        is_struct = isinstance(dtype, type) and issubclass(dtype, Struct)
        self.struct: Any = dtype if is_struct else None
        element = as_dtype(PYTHON_DTYPES.get(dtype, dtype))
        if not is_struct and (element is None or element.name not in NUMBERS):
            raise TypeError(f"a Field holds a number or a Struct, not {dtype!r}")
        if length is not None and (type(length) is not int or length < 1):
            raise ValueError(f"a Field's length must be a positive integer, not {length!r}")
        self.dtype = str(element)
        self.default, self.name, self.length = default, name or "", length
        item = vars(dtype)["_type"] if is_struct else types.ScalarType.of(self.dtype)
        self.type = item if length is None else types.ArrayType.of(item, length)

    def __set_name__(self, owner: type, name: str) -> None:
        self.attribute, self.title = name, f"{owner.__name__}.{name}"
        self.name = self.name or name

    def initial(self) -> Any:
        if self.default is not _MISSING:
            repeat = self.length and not hasattr(self.default, "__len__")
            return [self.default] * (self.length or 1) if repeat else self.default
        if self.length:
            return []
        if self.struct:
            return self.struct()
        raise TypeError(f"{self.title} needs a value, since it has no default")

    def checked(self, value: Any) -> Any:
        """A copy of a host value; an array shorter than its field is filled up."""
        if self.length is None:
            return self._checked_item(value)
        items = [self._checked_item(item) for item in value]
        if len(items) > self.length:
            raise ValueError(f"{self.title} holds {self.length} items, not {len(items)}")
        return items + [
            self.struct() if self.struct else 0 for _ in range(self.length - len(items))
        ]

    def _checked_item(self, value: Any) -> Any:
        if self.struct is None:
            return checked_number(self.title, value, self.dtype)
        if not isinstance(value, self.struct):
            raise TypeError(f"{self.title} must be a {self.struct.__name__}, not {value!r}")
        return value._copy()

    def _place(self, owner: "Struct") -> SSAValue:
        builder, kind = current(), types.PlaceType.of(self.type)
        return builder.add(MemberOp, [owner.operand(builder)], kind, field=self.name).result

    @overload
    def __get__(self, owner: None, kind: type) -> Self: ...
    @overload
    def __get__(self, owner: "Struct", kind: type) -> Value: ...
    def __get__(self, owner: "Struct | None", kind: type) -> Any:
        if owner is None:
            return self
        if owner._on_device:
            return read(self._place(owner), self.struct)
        return owner.__dict__[self.attribute]

    def __set__(self, owner: "Struct", value: Value | Scalar | AscEnum | tuple[Any, ...]) -> None:
        if not owner._on_device:
            owner.__dict__[self.attribute] = self.checked(value)
            return
        place = self._place(owner)
        if (self.struct or self.length) and is_held(place):
            raise refusal(
                f"{self.title} is replaced while its old value is still held, which would "
                "change too",
                "read the numbers that you need out of the old value first",
            )
        _assign(place, self.struct, value, is_zero=owner._is_new and not self.struct)


class StructField(Field[Value]):
    """A nested Struct, which starts with its own defaults unless `default` is given."""

    def __init__(
        self,
        struct_cls: type[Value] | None = None,
        default: Any = None,
        name: str | None = None,
        **others: Any,
    ) -> None:
        kind = others.pop("dtype", struct_cls)
        super().__init__(kind, _MISSING if default is None else default, name, **others)


def _assign(place: SSAValue, struct: Any, value: Any, is_zero: bool = False) -> None:
    """Copies a number, array or struct into a place, as C++ would."""
    kind: Any = place.type
    if isinstance(kind.content, types.ScalarType):
        write(place, value)
        return
    target = read(place, struct)
    if isinstance(target, Array):
        items = list(value)
        if not is_zero:
            items += [struct() if struct else 0 for _ in range(len(target) - len(items))]
        for index, item in enumerate(items):
            _assign(target._item(index), struct, item)
    else:
        for name in struct._fields:
            setattr(target, name, getattr(value, name))


class Struct(Traced):
    """Subclass it with `Field`s, or with annotations such as `n: int`."""

    _fields: ClassVar[dict[str, Field]] = {}
    _pack: ClassVar[int]
    _type: ClassVar[types.StructType]
    # While `__init__` fills a variable, which starts as zeros.
    _is_new = False

    def __init_subclass__(cls, pack: int = 8) -> None:
        if pack not in (1, 2, 4, 8):
            raise ValueError(f"pack must be 1, 2, 4 or 8, not {pack!r}")
        annotations = inspect.get_annotations(cls)
        explicit = {name: value for name, value in vars(cls).items() if isinstance(value, Field)}
        cls._fields = dict(cls._fields)
        for name in _declaration_order(cls, [*annotations, *explicit]):
            field = explicit.get(name) or Field(
                _annotated(cls, name, annotations[name]), vars(cls).get(name, _MISSING)
            )
            field.__set_name__(cls, name)
            setattr(cls, name, field)
            cls._fields[name] = field
        names = [field.name for field in cls._fields.values()]
        for name in cls._fields.keys() & {"ssa", *dir(Struct)} - {"pack", "create_local"}:
            raise TypeError(
                f"{cls.__name__} cannot have a field called {name}; "
                f"write `{name}_ = asc.Field(..., name={name!r})`"
            )
        if not names or len(set(names)) < len(names):
            raise TypeError(f"{cls.__name__} needs at least one field, each with a name of its own")
        members = [part for field in cls._fields.values() for part in (field.name, field.type)]
        cls._pack, cls._type = pack, types.StructType.of(cls.__name__, pack, *members)

    def __init__(self, /, *positional: Any, **values: Any) -> None:
        if positional:
            fields = ", ".join(f"{name}=..." for name in self._fields)
            raise TypeError(f"name each field: {type(self).__name__}({fields})")
        if tracing():
            self.ssa = current().add(VarOp, (), types.PlaceType.of(self._type)).result
        for name in values:
            self._require_field(name)
        self._is_new = True
        for name, field in self._fields.items():
            if name in values:
                setattr(self, name, values[name])
            elif not (self._on_device and field.default is _MISSING and not field.struct):
                setattr(self, name, field.initial())
        del self._is_new

    @property
    def _on_device(self) -> bool:
        return "ssa" in self.__dict__

    def _require_field(self, name: str) -> None:
        if name not in self._fields:
            kind = type(self).__name__
            raise TypeError(f"{kind} has no field {name!r}; it has {', '.join(self._fields)}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "ssa" and not hasattr(type(self), name):
            self._require_field(name)
        super().__setattr__(name, value)

    def _copy(self) -> "Struct":
        made = object.__new__(type(self))
        made.__dict__.update({n: f.checked(getattr(self, n)) for n, f in self._fields.items()})
        return made

    def __copy__(self) -> Self:
        if not self._on_device:
            made = object.__new__(type(self))
            vars(made).update(vars(self))
            return made
        if any(field.struct or field.length for field in self._fields.values()):
            raise shallow_copy_refusal(f"a {type(self).__name__}")
        return copy.deepcopy(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if not self._on_device:
            made = object.__new__(type(self))
            vars(made).update(copy.deepcopy(vars(self), memo))
            return made
        return self.of(copied(self.operand(current())))

    def operand(self, builder: Builder) -> SSAValue:
        if not self._on_device:
            raise refusal(f"a {type(self).__name__} cannot be passed here", "pass its fields")
        return super().operand(builder)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            getattr(self, name) == getattr(other, name) for name in self._fields
        )

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        if self._on_device and not is_writing():
            return super().__repr__()
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({fields})"

    def __bytes__(self) -> bytes:
        data = bytearray()
        for alignment, item in self._items():
            data += bytes(-len(data) % alignment) + item
        return bytes(data + bytes(-len(data) % self._alignment()))

    def pack(self) -> bytes:
        """The bytes of the C++ struct."""
        return bytes(self)

    def create_local(self) -> Self:
        """A copy, which changes apart from this one."""
        return type(self)(**{name: getattr(self, name) for name in self._fields})

    def _items(self) -> Iterator[tuple[int, bytes]]:
        for name, field in self._fields.items():
            # A list may have been changed in place since it was checked.
            value = field.checked(getattr(self, name))
            for item in value if field.length else [value]:
                data = bytes(item) if field.struct else pack_number(item, field.dtype)
                yield min(self._pack, item._alignment() if field.struct else len(data)), data

    def _alignment(self) -> int:
        return max(alignment for alignment, _ in self._items())


def _annotated(cls: type, name: str, annotation: Any) -> Any:
    try:
        return Scopes(cls).value_of(annotation) if isinstance(annotation, str) else annotation
    except NameError as error:
        raise TypeError(
            f"the annotation of {cls.__name__}.{name} cannot be resolved: {error}; "
            f"write `{name} = asc.Field({annotation})`, and the other fields likewise"
        ) from None


def _declaration_order(cls: type, names: list[str]) -> list[str]:
    """Python keeps the order of annotations and of assignments, but not of a mix of both."""
    unique = list(dict.fromkeys(names))
    annotated = list(inspect.get_annotations(cls))
    if annotated and len(annotated) < len(unique):
        raise TypeError(
            f"{cls.__name__} must annotate all of its fields or none, to fix their order"
        )
    return unique
