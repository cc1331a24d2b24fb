"""How C++ spells types and constants."""

import math
from typing import Any

from ascpy.dialects.asc import types
from ascpy.dialects.dtypes import COMPLEX_PARTS, ELEMENTS, FLOATS, INT_RANGES, to_float32
from ascpy.dialects.enums import ENUMS
from ascpy.emit.identifiers import Scope, string_literal

_WRAPPERS = {
    types.ScalarType: "{}",
    types.DtypeType: "{}",
    types.LocalType: "AscendC::LocalTensor<{}>",
    types.GlobalType: "AscendC::GlobalTensor<{}>",
    types.GmPointerType: "__gm__ {}*",
    types.UbPointerType: "__ubuf__ {}*",
    types.RegisterType: "AscendC::Reg::RegTensor<{}>",
}


def element_type(kind: Any) -> str:
    in_registers = isinstance(kind, types.RegisterType | types.UbPointerType)
    return "int4x2_t" if in_registers and kind.dtype == "int4" else ELEMENTS[kind.dtype].cpp


class TypeNames:
    """Spells types, and keeps the structs that were met, each after those that it holds."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # Lists of tensors have a header of their own.
        self.has_lists = False
        self.structs: dict[types.StructType, str] = {}
        self.fields: dict[types.StructType, dict[str, str]] = {}
        self.renamed: dict[types.StructType, str] = {}

    def of(self, kind: Any) -> str:
        if type(kind) in _WRAPPERS:
            return _WRAPPERS[type(kind)].format(element_type(kind))
        name, *arguments = kind.data
        if isinstance(kind, types.PlaceType | types.ArrayType):
            return self.of(name)
        spelt = [ELEMENTS[a].cpp if a in ELEMENTS else str(a) for a in arguments]
        if isinstance(kind, types.ObjectType):
            self.has_lists |= name.endswith("TensorDesc")
            return types.OBJECTS[name].format(*spelt)
        if isinstance(kind, types.RecordType):
            template = f"<{', '.join(spelt)}>" if spelt else ""
            return f"AscendC::{'Reg::' * (name == 'CastTrait')}{name}{template}"
        if kind not in self.structs:
            members = Scope()
            members.taken = {self.of(field) for field in kind.fields.values()}
            self.structs[kind] = self.scope.claim(self.renamed.get(kind, name), is_global=True)
            members.taken.add(self.structs[kind])
            self.fields[kind] = {field: members.claim(field) for field in kind.fields}
        return self.structs[kind]

    def declaration(self, kind: Any, name: str) -> str:
        content = kind.content if isinstance(kind, types.PlaceType) else kind
        length = f"[{content.data[1]}]" if isinstance(content, types.ArrayType) else ""
        return f"{self.of(content)} {name}{length}"


def constant(value: Any, kind: Any) -> str:
    if isinstance(kind, types.EnumType):
        return f"{ENUMS[kind.data[0]].scope}{value}"
    if isinstance(kind, types.DtypeType):
        return element_type(kind)
    return string_literal(value) if kind is types.TEXT else number(value, kind.dtype)


def number(value: Any, dtype: str) -> str:
    """An integer is spelt bare, so its C++ type may be narrower or wider than `dtype`."""
    cpp = ELEMENTS[dtype].cpp
    if dtype == "bool":
        return "true" if value else "false"
    if dtype in INT_RANGES:
        if dtype in ("int32", "int64") and value == INT_RANGES[dtype][0]:
            return f"({value + 1} - 1)"
        return f"{value:#x}ULL" if dtype == "uint64" and value >> 31 else str(int(value))
    if dtype in COMPLEX_PARTS:
        return f"{cpp}({', '.join(number(part, COMPLEX_PARTS[dtype]) for part in value)})"
    if dtype not in FLOATS:
        return f"{cpp}{{}}"
    if dtype in ("float16", "bfloat16"):
        return f"static_cast<{cpp}>({number(value, 'float32')})"
    suffix = "f" * (dtype == "float32")
    if math.isnan(value):
        return f'__builtin_nan{suffix}("")'
    if math.isinf(value):
        return f"{'-' * (value < 0)}__builtin_inf{suffix}()"
    return _shortest_float32(value) + "f" if suffix else repr(float(value))


def _shortest_float32(value: float) -> str:
    exact = to_float32(value)
    for digits in range(1, 9):
        candidate = float(f"{exact:.{digits}g}")
        if abs(candidate) < 3.4e38 and to_float32(candidate) == exact:
            return repr(candidate)
    return repr(float(f"{exact:.9g}"))
