"""Python objects that stand for run-time values, and calls to intrinsics on them."""

from functools import cache
from typing import Any, ClassVar, Self, SupportsIndex

from xdsl.ir import Attribute, SSAValue

from ascpy.diagnostics import misplaced
from ascpy.dialects.asc import types
from ascpy.dialects.asc.calls import CallOp
from ascpy.dialects.asc.values import DeclareOp, ListOp, LoadOp
from ascpy.dialects.dtypes import fits
from ascpy.dialects.enums import ENUMS, AscEnum
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.language.builder import Builder, current
from ascpy.language.constexpr import Constant
from ascpy.language.dtypes import as_dtype
from ascpy.language.location import here, refusal

_WHAT_CALLS_TAKE = (
    "pass tensors, numbers, dtypes and the enumerations and parameter structs of ascpy"
)
_WITHOUT_NONE = (
    "leave an optional argument out. A call that writes to dst returns None: use dst, "
    "or dst.get_value(0)"
)


class Traced:
    """A run-time value."""

    # Whether a variable can hold it, so that it may differ between the paths of a kernel.
    storable: ClassVar[bool] = False
    # Whether nothing can change it, so that it is its own copy.
    _is_value: ClassVar[bool] = False
    ssa: SSAValue

    @classmethod
    def of(cls, ssa: SSAValue) -> Self:
        made = cls.__new__(cls)
        made.__dict__["ssa"] = ssa
        return made

    def operand(self, builder: Builder) -> SSAValue:
        return builder.use(self.ssa)

    def stored(self, builder: Builder) -> SSAValue:
        """The operand, where a variable is about to take a copy of it."""
        return self.operand(builder)

    def __copy__(self) -> Self:
        """Python's own copy would stand for the same C++ object, and change with it."""
        if not self._is_value:
            raise refusal(
                f"a {type(self).__name__} cannot be copied while a kernel is compiled",
                "make a new one; `t[0:]` is another view of a tensor, and data_copy copies data",
            )
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        if "ssa" in vars(self):
            raise refusal(
                "a value that exists only at run time cannot be pickled",
                "keep the object itself, or use copy.deepcopy",
            )
        return super().__reduce_ex__(protocol)

    def is_none(self) -> Any:
        """What `self is None` gives; for an operator's optional input, a run-time value."""
        return False

    def __eq__(self, other: object) -> bool:
        if self is not other and _reads_as_comparing_data(self, plain(other)):
            raise refusal(
                f"== would compare a {type(self).__name__} as an object, not the data in it",
                "compare elements, such as t.get_value(i); `t[i]` is a view. `is` compares objects",
            )
        return self.is_same(other)

    __hash__ = object.__hash__

    def is_same(self, other: object) -> bool:
        """What `self is other` gives, unless that depends on the path taken."""
        if self is other or type(self) is not type(other):
            return self is other
        if any(isinstance(getattr(vars(v).get("ssa"), "op", None), LoadOp) for v in (self, other)):
            raise refusal(
                "which object this is depends on the path taken, so it cannot be compared",
                "keep a flag or an index beside it, and test that",
            )
        return False

    def __repr__(self) -> str:
        kind: Any = self.ssa.type
        return f"<{kind.describe()}, known at run time>"


class AnyTile(Traced):
    """What code that does not load tiles knows of a `Tile`, and so of a `Tensor`."""


class AnyShape(Traced):
    """What code that does not load operators knows of a `Shape`, whose rank is no constant."""


def _reads_as_comparing_data(value: Traced, other: object) -> bool:
    if not hasattr(type(value), "dtype"):
        return False
    return isinstance(other, int | float | list | tuple) or (
        isinstance(other, Traced) and hasattr(type(other), "dtype")
    )


def plain(value: Any) -> Any:
    """A NumPy scalar or a `ConstExpr(...)` as the Python value that it holds."""
    if isinstance(value, Constant):
        return plain(value.value)
    if isinstance(value, Traced):
        return value
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        return value.item()
    return value


def literal_dtype(value: float) -> str:
    if isinstance(value, bool):
        return "bool"
    if isinstance(value, float):
        return "float64"
    if fits(value, "int64"):
        return "int64"
    if fits(value, "uint64"):
        return "uint64"
    raise refusal(f"{value} does not fit in 64 bits", "run-time integers are 64 bits wide")


def operand(builder: Builder, value: Any) -> SSAValue | None:
    """The SSA value of an argument, or None for something that no intrinsic takes."""
    if isinstance(value, Traced):
        return value.operand(builder)
    if type(value) is int and -(2**63) <= value < 2**63:
        return builder.constant(value, types.INT64)
    value = plain(value)
    if isinstance(value, int | float):
        number = int(value) if type(value) not in (bool, float) else value
        return builder.constant(number, types.ScalarType.of(literal_dtype(number)))
    if isinstance(value, complex) and fits(value.real, "float32") and fits(value.imag, "float32"):
        return builder.constant((value.real, value.imag), types.ScalarType.of("complex64"))
    if isinstance(value, AscEnum):
        return builder.constant(value.name, types.EnumType.of(type(value).__name__))
    if isinstance(value, str):
        return builder.constant(str(value), types.TEXT)
    if isinstance(value, list | tuple):
        items: Any = [operand(builder, item) for item in value]
        if all(item is not None and isinstance(item.type, types.ScalarType) for item in items):
            return builder.add(ListOp, items, types.LIST).result
        return None
    dtype = as_dtype(value)
    return builder.constant(dtype.name, types.DtypeType.of(dtype.name)) if dtype else None


def member_of(kind: type[AscEnum], value: Any) -> Any:
    """As in pyasc, a member may be given by its number. Anything else stays as it is."""
    return next((m for m in kind if m == value), value) if type(value) is int else value


@cache
def _enumerated_parameters(row: str) -> dict[int | str, type[AscEnum]]:
    """The positions and keywords at which every form of an intrinsic takes one enumeration."""
    kinds: dict[int | str, set[str]] = {}
    for form in INTRINSICS[row].forms:
        for position, param in enumerate(form.params):
            for key in (position, param.name):
                kinds.setdefault(key, set()).add(param.detail if param.kind == "enum" else "")
    agreed = {key: min(kind) for key, kind in kinds.items() if len(kind) == 1}
    return {key: ENUMS[name].python_class for key, name in agreed.items() if name}


def refuse_in_vector_function(what: str) -> None:
    """For a call that looks at its arguments first, and would blame those instead."""
    if current().kind == "vf":
        raise misplaced(what, here())


def record_call(
    name: str, args: tuple[Any, ...], keywords: dict[str, Any], result: Attribute | None = None
) -> Any:
    """Records a call as written; `resolve-overloads` picks its form. Returns its SSA result."""
    builder = current()
    operands = []
    values = (*args, *keywords.values())
    if enumerated := _enumerated_parameters(name):
        keyed = zip((*range(len(args)), *keywords), values, strict=True)
        values = tuple(
            member_of(enumerated[key], value) if key in enumerated else value
            for key, value in keyed
        )
    for value in values:
        ssa = operand(builder, value)
        if ssa is None:
            raise refusal(
                f"{INTRINSICS[name].title} cannot take {value!r}",
                _WITHOUT_NONE if value is None else _WHAT_CALLS_TAKE,
            )
        operands.append(ssa)
    op = builder.add(CallOp, operands, result, callee=name, keywords=tuple(keywords))
    return op.results[0] if op.results else None


def call(name: str, /, *args: Any, result: Attribute | None = None) -> Any:
    return record_call(name, args, {}, result)


def declare(*parameters: Any) -> SSAValue:
    return current().add(DeclareOp, (), types.ObjectType.of(*parameters)).result
