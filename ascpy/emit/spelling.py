"""How C++ spells types and constants."""

import math
from collections.abc import Sequence
from typing import Any

from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.dtypes import COMPLEX_PARTS, ELEMENTS, FLOATS, INT_RANGES, to_float32
from ascpy.dialects.enums import ENUMS
from ascpy.emit.cpp import (
    Braces,
    Call,
    Cast,
    Expression,
    Infix,
    Literal,
    Name,
    Parenthesised,
    Pointer,
    Prefix,
    Struct,
    Template,
    Type,
    Variable,
)
from ascpy.emit.identifiers import Scope, string_literal

_TEMPLATES = {
    types.LocalType: "AscendC::LocalTensor",
    types.GlobalType: "AscendC::GlobalTensor",
    types.RegisterType: "AscendC::Reg::RegTensor",
}
_SPACES = {types.GmPointerType: "__gm__", types.UbPointerType: "__ubuf__"}
_OF_REGISTERS = ("CastTrait", "MaskReg", "AddrReg", "UnalignRegForLoad", "UnalignRegForStore")
ZERO = Literal("0")


def scalar_type(dtype: str, in_registers: bool = False) -> Name:
    return Name("int4x2_t" if in_registers and dtype == "int4" else ELEMENTS[dtype].cpp)


def element_type(kind: Any) -> Name:
    return scalar_type(kind.dtype, isinstance(kind, types.RegisterType | types.UbPointerType))


def _template_argument(argument: str | int) -> Name:
    if isinstance(argument, int):
        return Literal(str(argument))
    if argument in ELEMENTS:
        return scalar_type(argument)
    return member("CO2Layout" if argument in types.LAYOUTS else "TPosition", argument)


class TypeNames:
    """Spells types, and keeps the structs that were met, each after those that it holds.

    No name is one of `reserved`. `shared` is a struct that several files call `shared_as`.
    """

    def __init__(self, reserved: Sequence[str] = (), shared: Any = None, shared_as: str = ""):
        self.reserved, self.scope = reserved, Scope(taken=reserved)
        # Lists of tensors have a header of their own.
        self.has_lists = False
        self.structs: dict[types.StructType, Struct] = {}
        # The types of a Matmul's matrices, by their names.
        self.aliases: dict[str, Type] = {}
        self._matmuls: dict[Any, Type] = {}
        if shared is not None:
            self._add_struct(shared, shared_as)

    def of(self, kind: Any) -> Type:
        if type(kind) in _TEMPLATES:
            return Template(_TEMPLATES[type(kind)], element_type(kind))
        if type(kind) in _SPACES:
            return Pointer(element_type(kind), _SPACES[type(kind)])
        if isinstance(kind, types.ElementType):
            return element_type(kind)
        name, *arguments = kind.data
        if isinstance(kind, types.PlaceType | types.ArrayType):
            return self.of(name)
        if isinstance(kind, types.StructType):
            return Name((self.structs.get(kind) or self._add_struct(kind, name)).name)
        if name == "Matmul":
            return self._matmuls.get(kind) or self._matmuls.setdefault(kind, self._matmul(kind))
        self.has_lists |= name in ("TensorDesc", "ListTensorDesc")
        spelt = map(_template_argument, arguments)
        qualified = f"AscendC::{'Reg::' * (name in _OF_REGISTERS)}{name}"
        return Template(
            qualified, *["AscendC::Hardware::UB"] * (name == "LocalMemAllocator"), *spelt
        )

    def _matmul(self, kind: Any) -> Type:
        own, names = intrinsics.MatmulKind.of(kind), []
        for matrix in ("a", "b", "c", "bias"):
            position = member("TPosition", "VECIN" if matrix == "c" and own.is_c_in_ub else "GM")
            is_batched = own.is_batched and matrix != "bias"
            is_trans = getattr(own, f"transposes_{matrix}", False)
            more = [number(is_trans, "bool")] * bool(is_trans or is_batched)
            more += [member("LayoutMode", "NORMAL")] * is_batched
            parts = position, member("CubeFormat", "ND"), scalar_type(getattr(own, matrix)), *more
            names.append(self.scope.claim(f"{matrix.title()}Type", is_global=True))
            self.aliases[names[-1]] = Template("AscendC::MatmulType", *parts)
        return Template("AscendC::Matmul", *names, *["CFG_MDL"] * own.loads_many_steps)

    def _add_struct(self, kind: types.StructType, wanted: str) -> Struct:
        if wanted == "TCubeTiling" and kind is intrinsics.CUBE_TILING:
            own = {field: self.variable(t, field) for field, t in kind.fields.items()}
            return self.structs.setdefault(kind, Struct(wanted, kind.data[1], own, True))
        held = [str(self.of(field)) for field in kind.fields.values()]
        name = self.scope.claim(wanted, is_global=True)
        members = Scope(taken=[*held, name])
        fields = {field: self.variable(t, members.claim(field)) for field, t in kind.fields.items()}
        return self.structs.setdefault(kind, Struct(name, kind.data[1], fields))

    def variable(
        self, kind: Any, name: str, *specifiers: str, is_reference: bool = False
    ) -> Variable:
        content = kind.content if isinstance(kind, types.PlaceType) else kind
        length = content.data[1] if isinstance(content, types.ArrayType) else 0
        spelt = self.of(content)
        return Variable(spelt, name, *specifiers, is_reference=is_reference, length=length)


def member(enumeration: str, name: str) -> Name:
    return Name(f"{ENUMS[enumeration].scope}{name}")


def quoted(text: str) -> Literal:
    return Literal(string_literal(text))


def constant(value: Any, kind: Any) -> Expression:
    if isinstance(kind, types.EnumType):
        return member(kind.data[0], value)
    if isinstance(kind, types.DtypeType):
        return element_type(kind)
    return quoted(value) if kind is types.TEXT else number(value, kind.dtype)


def number(value: Any, dtype: str = "int32") -> Expression:
    """An integer is spelt bare, so its C++ type may be narrower or wider than `dtype`."""
    if dtype == "bool":
        return Literal("true" if value else "false")
    if dtype in ("int32", "int64") and value == INT_RANGES[dtype][0]:
        least = Parenthesised(Infix(number(value + 1, dtype), "-", Literal("1")))
        least.is_narrow = dtype != "int32"
        return least
    if dtype in COMPLEX_PARTS:
        return Call(scalar_type(dtype), *(number(part, COMPLEX_PARTS[dtype]) for part in value))
    if dtype not in INT_RANGES and dtype not in FLOATS:
        return Braces((), scalar_type(dtype))
    if dtype in ("float16", "bfloat16"):
        return Cast(scalar_type(dtype), number(value, "float32"))
    suffix = "f" * (dtype == "float32")
    if math.isnan(value):
        return Call(f"__builtin_nan{suffix}", quoted(""))
    if math.copysign(1, value) < 0:
        return Prefix("-", number(-value, dtype))
    if dtype in INT_RANGES:
        is_long = dtype == "uint64" and value >> 31
        return Literal(f"{value:#x}ULL" if is_long else str(int(value)), dtype != "int32")
    if math.isinf(value):
        return Call(f"__builtin_inf{suffix}")
    return Literal(_shortest_float32(value) + "f" if suffix else repr(float(value)))


def _shortest_float32(value: float) -> str:
    exact = to_float32(value)
    for digits in range(1, 9):
        candidate = float(f"{exact:.{digits}g}")
        if abs(candidate) < 3.4e38 and to_float32(candidate) == exact:
            return repr(candidate)
    return repr(float(f"{exact:.9g}"))
