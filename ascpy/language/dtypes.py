"""Element types."""

from collections.abc import Mapping, Set
from typing import TYPE_CHECKING, Any

from ascpy.dialects.dtypes import ELEMENTS
from ascpy.language.location import refusal

if TYPE_CHECKING:
    # So that `asc.float32` is a type, as `GlobalAddress[asc.float32]` needs, and also a DataType.
    _Base = type
else:
    _Base = object


class DataType(_Base):
    """An element type. It equals NumPy's and torch's dtype of that name, and the name."""

    _known: dict[str, "DataType"] = {}  # noqa: RUF012
    name: str

    def __new__(cls, name: str) -> "DataType":
        if name not in cls._known:
            if name not in ELEMENTS and name != "void":
                raise ValueError(f"{name!r} is not a dtype; the dtypes are {', '.join(ELEMENTS)}")
            cls._known[name] = object.__new__(cls)
            cls._known[name].name = name
        return cls._known[name]

    @classmethod
    def of(cls, value: object) -> "DataType":
        """The dtype that an ascpy, NumPy or torch dtype, or a name, stands for."""
        dtype = as_dtype("bool" if value is bool else value)
        if dtype is None:
            raise TypeError(f"{value!r} is not a device dtype; those are {', '.join(ELEMENTS)}")
        return dtype

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DataType):
            return self is other
        if other is float or (isinstance(other, str) and other == "float"):
            if self.name in ("float32", "float64"):
                raise refusal(
                    "`float` is float64 to NumPy, but float32 in a kernel",
                    "compare with asc.float32, or ask `dtype.is_float()`",
                )
            return False
        name = _name_of(other)
        return NotImplemented if name is None else name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return DataType, (self.name,)

    def __repr__(self) -> str:
        return f"asc.{self.name}{'_' * (self.name == 'bool')}"

    def __str__(self) -> str:
        return self.name

    @property
    def bits(self) -> int:
        """The bits of one element."""
        if self.is_void():
            raise refusal("void has no size", "use a dtype such as asc.uint8")
        return ELEMENTS[self.name].bits

    bitwidth = bits

    def sizeof(self) -> int:
        """The bytes of one element."""
        if self.bits < 8:
            raise refusal(
                f"{self} takes less than a byte, so it has no size", "use `n * dtype.bits // 8`"
            )
        return self.bits // 8

    def is_int(self) -> bool:
        """Whether it is an integer, signed or not; bool is none."""
        return "int" in self.name

    def is_float(self) -> bool:
        """Whether it is a real float, of any width."""
        return "float" in self.name

    def is_numeric(self) -> bool:
        """Whether it is an integer or a real float."""
        return self.is_int() or self.is_float()

    def is_void(self) -> bool:
        """Whether it is `asc.void`."""
        return self.name == "void"

    def is_unsigned(self) -> bool:
        """Whether it is an unsigned integer."""
        return self.name.startswith("uint")

    def is_signed(self) -> bool:
        """Whether it is a signed integer; a float is not."""
        return self.name.startswith("int")


_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "bool_": "bool"}
# NumPy's codes, and its names that follow C.
_SPELLINGS = {
    spelling: name
    for name, spellings in {
        "bool": "? b1 bool_",
        "int8": "b i1 byte",
        "int16": "h i2 short",
        "int32": "i i4 intc",
        "int64": "l q i8 long longlong intp int",
        "uint8": "B u1 ubyte",
        "uint16": "H u2 ushort",
        "uint32": "I u4 uintc",
        "uint64": "L Q u8 ulong ulonglong uintp uint",
        "float16": "e f2",
        "float32": "f f4 single",
        "float64": "d f8",
        "complex64": "F c8 csingle",
    }.items()
    for spelling in spellings.split()
}


def as_dtype(value: object) -> DataType | None:
    """The dtype that an ascpy, NumPy or torch dtype, or a name, stands for."""
    if isinstance(value, DataType):
        return None if value.is_void() else value
    if isinstance(value, str):
        name = _ALIASES.get(value, value)
    elif isinstance(value, type):
        is_numpy = value.__module__.partition(".")[0] in ("numpy", "ml_dtypes")
        name = _SPELLINGS.get(value.__name__, value.__name__) if is_numpy else ""
    elif any(kind.__name__ == "dtype" for kind in type(value).__mro__):
        name = getattr(value, "name", None) or str(value).removeprefix("torch.")
    else:
        return None
    return DataType(name) if name in ELEMENTS else None


def _name_of(value: Any) -> str | None:
    """Of the dtype that it is to `==`, where NumPy takes more spellings than a call does."""
    if value is int or value is bool:
        value = value.__name__
    if isinstance(value, str):
        code = value.removeprefix("torch.").lstrip("<=|")
        value = _SPELLINGS.get(code, code)
    dtype = as_dtype(value)
    return dtype.name if dtype and getattr(value, "isnative", True) else None


def own_key(container: object, key: Any) -> Any:
    """The key of a dict or a set that is this dtype, since equal dtypes do not hash alike."""
    if isinstance(container, Mapping | Set) and _has_dtype(key) and key not in container:
        for each in container:
            if _is_same_key(each, key):
                return each
    return key


def _has_dtype(key: Any) -> bool:
    return any(map(_has_dtype, key)) if isinstance(key, tuple) else as_dtype(key) is not None


def _is_same_key(a: Any, b: Any) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_is_same_key, a, b))
    return bool((DataType in (type(a), type(b)) or hash(a) == hash(b)) and a == b)


def require_dtype(value: object) -> DataType:
    dtype = as_dtype(value)
    if dtype is None:
        raise refusal(f"{value!r} is not a dtype", "pass one such as asc.float32, or `x.dtype`")
    return dtype
