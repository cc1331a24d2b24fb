"""A kernel's launcher for C++ callers, and its torch operator."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ascpy.dialects.asc import types
from ascpy.dialects.dtypes import ELEMENTS, FLOATS, INT_RANGES
from ascpy.emit import cpp
from ascpy.emit.cpp import Braces, Call, Cast, Expression, Infix, Member, Name, Template, Variable
from ascpy.emit.files import render
from ascpy.emit.identifiers import Scope
from ascpy.emit.spelling import ZERO, TypeNames, number, quoted
from ascpy.emit.unit import KernelUnit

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
    **{"Tensor": "const at::Tensor&", "int": "int64_t", "float": "double", "bool": "bool"},
    **{"Tensor[]": "at::TensorList", "int[]": "at::IntArrayRef", "float[]": "at::ArrayRef<double>"},
}
# What the templates name, and two words that torch's schemas reserve.
_RESERVED = (
    *("at", "std", "ascpy", "call", "i", "status", "AscpyRead", "AscpyCheckCores"),
    *("aclError", "aclrtGetLastError", "Ellipsis", "NoneType"),
)
# Pointers to these can be spelt in any host code.
_PLAIN = (*INT_RANGES, "float16", "float32", "float64")
_BYTES = cpp.Pointer(Name("void"))
# What checks the arguments of one call, and the counter over a list of numbers.
_CALL, _I = Name("call"), Name("i")

# The fields that lead to a number in a struct, and the lengths of the arrays on the way.
_Path = tuple[str | int, ...]


class _HostTypes(TypeNames):
    def of(self, kind: Any) -> cpp.Type:
        is_half = isinstance(kind, types.ScalarType) and kind.dtype in _HALVES
        return Name("uint16_t") if is_half else super().of(kind)


class _Argument(NamedTuple):
    """Of the torch operator. `schema` has its type, and `shown` that with what it may write."""

    schema: str
    shown: str
    label: str
    name: str


class Binding:
    """`names` are the kernel's run-time parameters.

    `written` and `lists` are the positions of its outputs, and of its lists of tensors. If the
    kernel takes its arrays to be apart, `in_place` has the pairs that may still be one array.
    """

    def __init__(
        self,
        unit: KernelUnit,
        names: Sequence[str],
        written: Collection[int],
        lists: Collection[int],
        defaults: Mapping[str, Any],
        in_place: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        self.unit, self._defaults = unit, defaults
        self._types, self._scope = _HostTypes(), Scope(unit.scope, [unit.entry, *_RESERVED])
        self.op = unit.name if unit.name.isascii() else unit.entry
        self.launcher = self._scope.claim(f"launch_{unit.name}")
        self.namespace = self._scope.claim(f"{unit.name}_host")
        cpp_names = [self._scope.claim(name) for name in names]
        self.cores, self.stream = map(self._scope.claim, ("cores", "stream"))
        # Of the launcher: its parameters, and what it passes to the kernel.
        self.parameters: list[Variable] = []
        self.passed: list[Expression] = []
        self.reinterprets = False
        # Of the operator: its arguments, what checks them, and what it passes to the launcher.
        self.arguments: list[_Argument] = []
        self.statements: list[cpp.Statement] = []
        self.values: list[Expression] = []
        self.notes: list[str] = []
        shown: dict[int, Expression] = {}
        listed = zip(names, cpp_names, unit.parameter_types, unit.launch_types, strict=True)
        for index, (label, name, kind, taken) in enumerate(listed):
            passed: Expression | None = None
            if isinstance(kind, types.GmPointerType):
                is_list, is_written = index in lists, index in written
                add = self._list if is_list else self._tensor
                shown[index] = add(label, name, kind.dtype, is_written)
                const = ["const"] * (is_list or not is_written)
                self.parameters.append(Variable(_BYTES, name, *const))
                if kind.dtype in _PLAIN:
                    writable = Cast(_BYTES, Name(name), "const_cast") if const else Name(name)
                    passed = Cast(taken, writable)
            elif isinstance(kind, types.ScalarType):
                self.parameters.append(self._types.variable(kind, name))
                self.values.append(self._number(label, name, kind.dtype))
                passed = None if kind.dtype in _HALVES else Name(name)
            else:
                self._struct(label, name, kind.content)
            self.reinterprets |= passed is None
            read = Call(Template("AscpyRead", taken), cpp.Prefix("&", Name(name)))
            self.passed.append(passed or read)
        if in_place is not None:
            # The passes take any two members of one list to be the same already.
            allowed = [*in_place, *[(n, n) for n in lists]]
            self._check("RequireApart", Braces(Braces([shown[a], shown[b]]) for a, b in allowed))
            self.notes.append(
                "Its pipes are ordered for arrays that share no memory with what it writes."
            )
            self.notes += [
                f"That order also holds if {cpp_names[a]} and {cpp_names[b]} are one array."
                for a, b in in_place
            ]

    def _add(self, schema: str, label: str, name: str, is_written: bool = False) -> Expression:
        """Returns the name that torch shows."""
        if not label.isascii() or label in ("Ellipsis", "NoneType"):
            label = name
        shown = schema.replace("Tensor", f"Tensor({name}!)") if is_written else schema
        self.arguments.append(_Argument(schema, shown, label, name))
        return quoted(label)

    def _check(self, method: str, *arguments: cpp.Part) -> None:
        self.statements.append(cpp.Evaluation(Call(Member(_CALL, method), *arguments)))

    def _tensor(self, label: str, name: str, dtype: str, is_written: bool) -> Expression:
        self.notes.append(f"{name}: {dtype}, {'written' if is_written else 'only read'}")
        shown = self._add("Tensor", label, name, is_written)
        scalar_type = f"at::k{_SCALAR_TYPES.get(dtype, 'Byte')}"
        self._check("Writes" if is_written else "Reads", shown, name, scalar_type)
        self.values.append(Call(Member(Name(name), "data_ptr")))
        return shown

    def _list(self, label: str, name: str, dtype: str, is_written: bool) -> Expression:
        self.notes.append(f"{name}: the table of a ListTensorDesc, in GM")
        shown = self._add("Tensor[]", label, name, is_written)
        # An address of bytes stands for members of any dtypes.
        wanted = f"at::k{_SCALAR_TYPES[dtype]}" if dtype in _SCALAR_TYPES else "std::nullopt"
        self._check("Lists", shown, name, wanted, number(is_written, "bool"))
        self.values.append(Call(Member(Call(Member(_CALL, "Table"), name), "data_ptr")))
        return shown

    def _number(self, label: str, name: str, dtype: str, length: int = 0) -> Expression:
        """The checked value, or item `i` of a list of `length`."""
        schema = "float" if dtype in FLOATS else "bool" if dtype == "bool" and not length else "int"
        shown = self._add(f"{schema}[]" if length else schema, label, name)
        method, where = ("Item", [_I, number(length)]) if length else ("Number", [])
        read = Template(Member(_CALL, method), _HALVES.get(dtype, ELEMENTS[dtype].cpp))
        value = Call(read, shown, name, *where)
        return Member(value, "x") if dtype in _HALVES else value

    def _struct(self, label: str, name: str, kind: Any) -> None:
        spelt = Name(f"{self.namespace}::{self._types.of(kind)}")
        self.parameters.append(Variable(spelt, name, "const", is_reference=True))
        self.statements.append(cpp.Evaluation(Braces((), Variable(spelt, name))))
        for leaf, path, dtype in self._leaves(label, (), kind):
            lengths = [step for step in path if isinstance(step, int)]
            length = math.prod(lengths) if lengths else 0
            # The C++ name is the one that no other argument has.
            leaf = self._scope.claim(leaf)
            value = self._number(leaf, leaf, dtype, length)
            store: cpp.Statement = cpp.Evaluation(Infix(_place(name, path, length), "=", value))
            if length:
                test, advance = Infix(_I, "<", number(length)), cpp.Prefix("++", _I)
                store = cpp.For(Variable(Name("size_t"), "i"), ZERO, test, advance, [store])
            self.statements.append(store)
        self.values.append(Name(name))

    def _leaves(self, label: str, path: _Path, kind: Any) -> Iterator[tuple[str, _Path, str]]:
        """The label, the path and the dtype of each number in `kind`."""
        if isinstance(kind, types.ArrayType):
            yield from self._leaves(label, (*path, kind.data[1]), kind.data[0])
        elif isinstance(kind, types.StructType):
            for field, member in self._types.structs[kind].fields.items():
                yield from self._leaves(
                    f"{label}_{field}", (*path, member.name), kind.fields[field]
                )
        else:
            yield label, path, kind.dtype

    def _schema(self) -> str:
        listed, is_trailing = [], True
        for schema, shown, label, _ in reversed(self.arguments):
            default: Any = self._defaults.get(label)
            if schema == "float" and type(default) is int and abs(default) < 2**63:
                default = float(default)
            is_trailing = is_trailing and _is_literal(default, schema)
            listed.append(f"{shown} {label}" + (f"={default!r}" if is_trailing else ""))
        return f"{self.op}({', '.join([*reversed(listed), '*', f'int {self.cores}'])}) -> ()"

    def files(self) -> dict[str, str]:
        leading = Variable(Name("uint32_t"), self.cores), Variable(_BYTES, self.stream)
        context = {
            "binding": self,
            "name": self.unit.name,
            "structs": list(self._types.structs.values()),
            "launcher": Call(self.launcher, *leading, *self.parameters),
            "schema": self._schema(),
            "declared": [Variable(Name(_CPP_OF_SCHEMA[a.schema]), a.name) for a in self.arguments],
        }
        return {
            f"{self.unit.name}_{part}": render(f"npu/{part}.j2", **context)
            for part in ("launch.h", "launch.asc", "torch.h")
        }


def _place(name: str, path: _Path, count: int) -> Expression:
    """Item `i` of the `count` numbers at `path`, counted as memory holds them."""
    place: Expression = Name(name)
    is_outermost = True
    for step in path:
        if isinstance(step, str):
            place = Member(place, step)
            continue
        count //= step
        index = Infix(_I, "/", number(count)) if count > 1 else _I
        place = cpp.Item(place, index if is_outermost else Infix(index, "%", number(step)))
        is_outermost = False
    return place


def _is_literal(value: Any, schema: str) -> bool:
    return type(value).__name__ == schema and math.isfinite(value) and abs(value) < 2**63
