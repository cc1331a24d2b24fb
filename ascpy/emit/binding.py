"""A kernel's launcher for C++ callers, and its torch operator."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ascpy.dialects.asc import types
from ascpy.dialects.dtypes import ELEMENTS, FLOATS
from ascpy.emit.files import render
from ascpy.emit.identifiers import Scope, identifier
from ascpy.emit.launchable import LaunchableUnit
from ascpy.emit.spelling import TypeNames
from ascpy.emit.unit import structs_of

# Plain C++ has no such types, so their bits travel in uint16_t.
_HALVES = {"float16": "at::Half", "bfloat16": "at::BFloat16"}
# Any other dtype travels as bytes.
_SCALAR_TYPES = {
    "bool": "Bool",
    "int8": "Char",
    "int16": "Short",
    "int32": "Int",
    "int64": "Long",
    "uint16": "UInt16",
    "uint32": "UInt32",
    "uint64": "UInt64",
    "float16": "Half",
    "bfloat16": "BFloat16",
    "float32": "Float",
    "float64": "Double",
    "complex32": "ComplexHalf",
    "complex64": "ComplexFloat",
    "float8_e4m3fn": "Float8_e4m3fn",
    "float8_e5m2": "Float8_e5m2",
}
_CPP_OF_SCHEMA = {
    "Tensor": "const at::Tensor&",
    "Tensor[]": "at::TensorList",
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "int[]": "at::IntArrayRef",
    "float[]": "at::ArrayRef<double>",
}
# What the templates name, and two words that torch's schemas reserve.
_RESERVED = (
    *("at", "std", "ascpy", "call", "i", "status", "AscpyRead", "AscpyCheckCores"),
    *("aclError", "aclrtGetLastError", "Ellipsis", "NoneType"),
)
# Pointers to these can be spelt in any host code.
_PLAIN_POINTER = re.compile(r"(bool|u?int\d+_t|float|double|half)\*")


class _HostTypes(TypeNames):
    def of(self, kind: Any) -> str:
        is_half = isinstance(kind, types.ScalarType) and kind.dtype in _HALVES
        return "uint16_t" if is_half else super().of(kind)


class _Argument(NamedTuple):
    """Of the torch operator."""

    schema: str
    label: str
    name: str


class Binding:
    """`names` are the kernel's run-time parameters.

    `written` and `lists` are the positions of its outputs, and of its lists of tensors. If the
    kernel takes its arrays to be apart, `in_place` has the pairs that may still be one array.
    """

    def __init__(
        self,
        unit: LaunchableUnit,
        names: Sequence[str],
        written: Collection[int],
        lists: Collection[int],
        defaults: Mapping[str, Any],
        in_place: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        self.unit, self._defaults = unit, defaults
        self._types, self._scope = _HostTypes(Scope()), Scope(unit.scope)
        self._scope.taken.update([unit.entry, *_RESERVED])
        self.op = unit.name if unit.name.isascii() else unit.entry
        self.launcher = self._scope.claim(f"launch_{unit.name}")
        self.namespace = self._scope.claim(f"{unit.name}_host")
        cpp_names = [self._scope.claim(name) for name in names]
        self.cores, self.stream = map(self._scope.claim, ("cores", "stream"))
        # Of the launcher: its parameters, and what it passes to the kernel.
        self.parameters: list[str] = []
        self.passed: list[str] = []
        # Of the operator: its arguments, what checks them, and what it passes to the launcher.
        self.arguments: list[_Argument] = []
        # Each with the count of the loop around it, or 0.
        self.statements: list[tuple[str, int]] = []
        self.values: list[str] = []
        self.notes: list[str] = []
        shown: dict[int, str] = {}
        listed = zip(names, cpp_names, unit.parameter_types, unit.host_types(), strict=True)
        for index, (label, name, kind, spelt) in enumerate(listed):
            if index in lists:
                self._list(label, name, kind.dtype, index in written)
            elif isinstance(kind, types.GmPointerType):
                self._tensor(label, name, kind.dtype, index in written)
            elif isinstance(kind, types.ScalarType):
                self.parameters.append(f"{self._types.of(kind)} {name}")
                self.values.append(self._number(label, name, kind.dtype))
            else:
                self._struct(label, name, kind.content)
            if isinstance(kind, types.GmPointerType):
                shown[index] = self.arguments[-1].label
            self.passed.append(_converted(self.parameters[-1], spelt, name))
        self.reinterprets = any(each.startswith("AscpyRead<") for each in self.passed)
        if in_place is not None:
            # The passes take any two members of one list to be the same already.
            allowed = [*in_place, *[(n, n) for n in lists]]
            pairs = ", ".join(f'{{"{shown[a]}", "{shown[b]}"}}' for a, b in allowed)
            self.statements.append((f"call.RequireApart({{{pairs}}});", 0))
            self.notes.append(
                "Its pipes are ordered for arrays that share no memory with what it writes."
            )
            self.notes += [
                f"That order also holds if {cpp_names[a]} and {cpp_names[b]} are one array."
                for a, b in in_place
            ]

    def _add(self, schema: str, label: str, name: str) -> str:
        """Returns the name that torch shows, as a string literal."""
        if not label.isascii() or label in ("Ellipsis", "NoneType"):
            label = name
        self.arguments.append(_Argument(schema, label, name))
        return f'"{label}"'

    def _tensor(self, label: str, name: str, dtype: str, is_written: bool) -> None:
        self.parameters.append(f"{'' if is_written else 'const '}void* {name}")
        self.notes.append(f"{name}: {dtype}, {'written' if is_written else 'only read'}")
        shown = self._add(f"Tensor({name}!)" if is_written else "Tensor", label, name)
        scalar_type = f"at::k{_SCALAR_TYPES.get(dtype, 'Byte')}"
        verb = "Writes" if is_written else "Reads"
        self.statements.append((f"call.{verb}({shown}, {name}, {scalar_type});", 0))
        self.values.append(f"{name}.data_ptr()")

    def _list(self, label: str, name: str, dtype: str, is_written: bool) -> None:
        self.parameters.append(f"const void* {name}")
        self.notes.append(f"{name}: the table of a ListTensorDesc, in GM")
        shown = self._add(f"Tensor({name}!)[]" if is_written else "Tensor[]", label, name)
        # An address of bytes stands for members of any dtypes.
        wanted = f"at::k{_SCALAR_TYPES[dtype]}" if dtype in _SCALAR_TYPES else "std::nullopt"
        self.statements.append(
            (f"call.Lists({shown}, {name}, {wanted}, {str(is_written).lower()});", 0)
        )
        self.values.append(f"call.Table({name}).data_ptr()")

    def _number(self, label: str, name: str, dtype: str, length: int = 0) -> str:
        """The checked value, or item `i` of a list of `length`."""
        schema = "float" if dtype in FLOATS else "bool" if dtype == "bool" and not length else "int"
        shown = self._add(f"{schema}[]" if length else schema, label, name)
        cpp = _HALVES.get(dtype, ELEMENTS[dtype].cpp)
        call, where = ("Item", f", i, {length}") if length else ("Number", "")
        return f"call.{call}<{cpp}>({shown}, {name}{where}){'.x' * (dtype in _HALVES)}"

    def _struct(self, label: str, name: str, kind: Any) -> None:
        spelt = f"{self.namespace}::{self._types.of(kind)}"
        self.parameters.append(f"const {spelt}& {name}")
        self.statements.append((f"{spelt} {name}{{}};", 0))
        for leaf, place, lengths, dtype in self._leaves(label, name, (), kind):
            length = math.prod(lengths) if lengths else 0
            # The C++ name is the one that no other argument has.
            leaf = self._scope.claim(leaf)
            value = self._number(leaf, leaf, dtype, length)
            self.statements.append((f"{place.format(*_indices(lengths))} = {value};", length))
        self.values.append(name)

    def _leaves(
        self, label: str, place: str, lengths: tuple[int, ...], kind: Any
    ) -> Iterator[tuple[str, str, tuple[int, ...], str]]:
        """Each number in `kind`, with the lengths of the arrays around it."""
        if isinstance(kind, types.ArrayType):
            yield from self._leaves(label, place + "[{}]", (*lengths, kind.data[1]), kind.data[0])
        elif isinstance(kind, types.StructType):
            for field, member in self._types.fields[kind].items():
                inner = f"{label}_{field}", f"{place}.{member}"
                yield from self._leaves(*inner, lengths, kind.fields[field])
        else:
            yield label, place, lengths, kind.dtype

    def _schema(self) -> str:
        listed, is_trailing = [], True
        for schema, label, _ in reversed(self.arguments):
            default: Any = self._defaults.get(label)
            if schema == "float" and type(default) is int and abs(default) < 2**63:
                default = float(default)
            is_trailing = is_trailing and _is_literal(default, schema)
            listed.append(f"{schema} {label}" + (f"={default!r}" if is_trailing else ""))
        return f"{self.op}({', '.join([*reversed(listed), '*', f'int {self.cores}'])}) -> ()"

    def files(self) -> dict[str, str]:
        declared = [
            f"{_CPP_OF_SCHEMA[re.sub(r'[(].*[)]', '', schema)]} {name}"
            for schema, _, name in self.arguments
        ]
        launcher = [f"uint32_t {self.cores}", f"void* {self.stream}", *self.parameters]
        context = {
            "binding": self,
            "name": self.unit.name,
            "structs": structs_of(self._types),
            "head": f'extern "C" int {self.launcher}({", ".join(launcher)})',
            "schema": self._schema(),
            "declared": [*declared, f"int64_t {self.cores}"],
            "function": identifier(f"call_{self.unit.name}"),
        }
        return {
            f"{self.unit.name}_{part}": render(f"npu/{part}.j2", **context)
            for part in ("launch.h", "launch.asc", "torch.h")
        }


def _converted(parameter: str, spelt: str, name: str) -> str:
    """The launcher's `parameter` as the type that the kernel takes."""
    if parameter == f"{spelt} {name}":
        return name
    if not _PLAIN_POINTER.fullmatch(spelt):
        return f"AscpyRead<{spelt}>(&{name})"
    writable = f"const_cast<void*>({name})" if parameter.startswith("const ") else name
    return f"static_cast<{spelt}>({writable})"


def _indices(lengths: Sequence[int]) -> Iterator[str]:
    """Of item `i` of nested arrays, counted as memory holds them."""
    for depth, length in enumerate(lengths):
        inner = math.prod(lengths[depth + 1 :])
        yield "i" + f" / {inner}" * (inner > 1) + f" % {length}" * (depth > 0)


def _is_literal(value: Any, schema: str) -> bool:
    return type(value).__name__ == schema and math.isfinite(value) and abs(value) < 2**63
