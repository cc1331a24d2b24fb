"""A package's op_api/."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ascpy.diagnostics import CompileError, listing
from ascpy.emit import spelling
from ascpy.emit.cpp import Call, Cast, Expression, Name, Variable
from ascpy.emit.files import render
from ascpy.emit.identifiers import Scope
from ascpy.frontend.source import definition_position
from ascpy.language.dtypes import DataType
from ascpy.language.structs import PYTHON_DTYPES
from ascpy.operator.aclnn import EntryPoint, Flattened
from ascpy.operator.aclnn_checks import compile_checks
from ascpy.operator.declaration import Attr, Declaration
from ascpy.operator.host_emit import dtype_member
from ascpy.operator.host_values import TensorInfo

_C_TYPES: dict[Any, str] = {
    TensorInfo: "const aclTensor*",
    int: "int64_t",
    float: "float",
    bool: "bool",
    DataType: "aclDataType",
}
# The parameters that end each first phase, and those of each second one.
_PREPARED = ("uint64_t* workspaceSize", "aclOpExecutor** executor")
_RUN = (
    "void* workspace",
    "uint64_t workspaceSize",
    "aclOpExecutor* executor",
    "aclrtStream stream",
)
_EXECUTOR = Call("owner.get")


class _InputView(NamedTuple):
    """A local that holds an input as the kernel takes it."""

    local: str
    value: Expression
    # The parameter that it comes from, if that may be null.
    optional: str


class _EntryView:
    """The C++ expressions of one entry point."""

    def __init__(self, op: Declaration, entry: EntryPoint, check: str) -> None:
        self.name, self._parameters = entry.name_in(op), entry.parameters
        # Neither a backslash nor a trigraph may carry a comment over into the next line.
        self.summary = [re.sub(r"[\\\s?/]*[\\\s/]$", "", x) for x in entry.summary.splitlines()]
        self.outputs = [entry.source_of(each) for each in op.outputs]
        self.reads = [name for name in entry.parameters if name not in self.outputs]
        parameters = [
            Variable(
                Name("aclTensor*" if name in self.outputs else _C_TYPES[each.annotation]), name
            )
            for name, each in entry.parameters.items()
        ]
        self.first_phase = Call(f"{self.name}GetWorkspaceSize", *parameters, *_PREPARED)
        self.second_phase = Call(self.name, *_RUN)
        self.required = [
            name
            for name, each in entry.parameters.items()
            if each.annotation is TensorInfo and not each.is_optional
        ]
        self.check = Call(f"api::{check}", *map(self._for_checks, entry.parameters))
        self.described: dict[str, Expression] = {}
        self.inputs: list[_InputView] = []
        self.launched: list[Expression] = []
        self._scope = Scope(taken=entry.parameters)
        for tensor in op.inputs:
            self._pass_input(tensor.name, entry.source_of(tensor))
        for attr in op.attrs:
            self._pass_attribute(attr, entry.source_of(attr))
        for output, name in zip(op.outputs, self.outputs, strict=True):
            self.described[output.name] = self._for_checks(name)

    def _for_checks(self, name: str) -> Expression:
        is_number = self._parameters[name].annotation in PYTHON_DTYPES
        return Name(name) if is_number else Call("api::Describe", name)

    def _pass_input(self, target: str, source: Any) -> None:
        if source is None:
            self.launched.append(Name("nullptr"))
            return
        name = source.name if isinstance(source, Flattened) else source
        described, value = Call("api::Describe", name), Call("api::Dense", name, _EXECUTOR)
        if isinstance(source, Flattened):
            described, value = Call("api::Flat", described), Call("api::Flat", value, _EXECUTOR)
        local = self._scope.claim(f"{target}_input")
        self.described[target] = described
        self.inputs.append(_InputView(local, value, name * self._parameters[name].is_optional))
        self.launched.append(Name(local))

    def _pass_attribute(self, attr: Attr, source: Any) -> None:
        if isinstance(source, str):
            value = self._for_checks(source)
        else:
            constant = attr.default if source is None else attr.checked(source)
            if attr.kind is DataType:
                value = dtype_member(constant, "api::")
            else:
                value = spelling.number(constant, PYTHON_DTYPES[attr.kind])
        self.described[attr.name] = value
        self.launched.append(Cast(Name("int64_t"), value) if attr.kind is DataType else value)


class Aclnn:
    """An operator's `aclnn=`: its package gets an op_api/ with these entry points."""

    code_gen_options = "OPTIONS OPS_ACLNN_GEN 0"

    def __init__(self, *entry_points: EntryPoint) -> None:
        if not entry_points or not all(isinstance(each, EntryPoint) for each in entry_points):
            raise TypeError("asc.Aclnn takes one or more functions with @asc.entry_point(...)")
        names = [each.name for each in entry_points]
        functions = [*names, *(f"{name}GetWorkspaceSize" for name in names)]
        if len(set(functions)) < len(functions):
            raise ValueError(
                f"each entry point needs a name of its own, not {listing(names, 'and')}"
            )
        self.entry_points: Sequence[EntryPoint] = entry_points

    def files(self, op: Declaration, /) -> dict[str, str]:
        for entry in self.entry_points:
            try:
                entry.check_against(op)
            except (TypeError, ValueError) as error:
                position = definition_position(entry.checks.source.function)
                fix = "correct the keywords of its @asc.entry_point, or its parameters"
                raise CompileError(str(error), fix, position) from None
        unit = compile_checks(op, self.entry_points)
        entries = [
            _EntryView(op, entry, check.name)
            for entry, check in zip(self.entry_points, unit.definitions, strict=True)
        ]
        # A dtype travels to the kernel as an integer attribute.
        kinds: dict[str, type] = {each.name: TensorInfo for each in op.inputs}
        kinds |= {attr.name: int if attr.kind is DataType else attr.kind for attr in op.attrs}
        kinds |= {each.name: TensorInfo for each in op.outputs}
        launched = [Variable(Name(_C_TYPES[kind]), name) for name, kind in kinds.items()]
        context = {"op": op, "entries": entries, "unit": unit, "launched": launched}
        stem = f"op_api/aclnn_{op.snake_name}"
        return {
            stem + ending: render(f"operator/aclnn{ending}.j2", **context)
            for ending in (".h", ".cpp", "_steps.h")
        }

    def cmake(self, op: Declaration, /) -> str:
        return render("operator/aclnn.cmake.j2", op=op)
