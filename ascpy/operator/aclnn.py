"""aclnn entry points that an operator declares, in place of the one that CANN generates."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ascpy.diagnostics import listing
from ascpy.emit.identifiers import identifier
from ascpy.frontend.device_functions import DeviceFunction
from ascpy.language.dtypes import DataType
from ascpy.operator.declaration import Attr, Declaration, Input, Output
from ascpy.operator.host_values import TensorInfo

_KINDS = (TensorInfo, int, float, bool, DataType)
# What the generated functions, and CANN's macros in them, name themselves.
_RESERVED = ("workspaceSize", "executor", "owner", "args", "rejection", "launch_status")


class Flattened(NamedTuple):
    """An entry point's tensor parameter, passed to the operator as one dimension."""

    name: str


class EntryPoint:
    """One aclnn function in both its phases; `asc.entry_point` makes it."""

    def __init__(self, function: Callable[..., None], arguments: dict[str, Any]) -> None:
        self.checks, self.arguments = DeviceFunction(function), arguments
        self.name, self.summary = function.__name__, inspect.getdoc(function) or ""
        if not re.fullmatch("aclnn[A-Z][A-Za-z0-9]*", self.name):
            raise ValueError(f"{self.name!r} cannot name an entry point; write it as in aclnnAdd")
        self.parameters = self.checks.parameters
        for name, parameter in self.parameters.items():
            if identifier(name) != name or name in _RESERVED:
                raise ValueError(f"{self.name} cannot take {name!r}, which is reserved in C++")
            is_plain = not parameter.is_variadic and not parameter.has_default
            may_be_null = parameter.annotation is TensorInfo or not parameter.is_optional
            if parameter.annotation not in _KINDS or not is_plain or not may_be_null:
                raise TypeError(
                    f"{name} of {self.name} must have no default, and be annotated as "
                    "asc.TensorInfo, asc.TensorInfo | None, int, float, bool or asc.DataType"
                )

    def name_in(self, op: Declaration) -> str:
        return "aclnn" + op.own(self.name.removeprefix("aclnn"))

    def source_of(self, target: Input | Output | Attr) -> Any:
        """A parameter's name, a Flattened, a constant, or None if the operator gets nothing."""
        own_name = target.name if target.name in self.parameters else None
        return self.arguments.get(target.name, own_name)

    def check_against(self, op: Declaration) -> None:
        targets: list[Input | Output | Attr] = [*op.tensors, *op.attrs]
        names = [each.name for each in targets]
        for name in self.arguments:
            if name not in names:
                raise TypeError(f"{self.name} passes {name}, but {op.name} takes {listing(names)}")
        for target in targets:
            if problem := self._problem_with(target):
                raise TypeError(f"{self.name} must pass {target.name} to {op.name} {problem}")

    def _problem_with(self, target: Input | Output | Attr) -> str:
        source = self.source_of(target)
        if source is None:
            has_default = (
                target.default is not None if isinstance(target, Attr) else target.optional
            )
            return "" if has_default else f'by name, as in {target.name}="parameter"'
        if isinstance(target, Attr) and not isinstance(source, str | Flattened):
            target.checked(source)
            return ""
        name = source.name if isinstance(source, Flattened) else source
        if not isinstance(name, str) or name not in self.parameters:
            return f"from one of its parameters, not {name!r}"
        parameter = self.parameters[name]
        if isinstance(target, Attr):
            fits = parameter.annotation is target.kind and isinstance(source, str)
            return "" if fits else f"from a parameter of type {target.kind.__name__}"
        if parameter.is_optional and not target.optional:
            return "from a parameter that cannot be None"
        if isinstance(target, Output) and isinstance(source, Flattened):
            return "in its own shape"
        takes_numbers = isinstance(target, Input) and isinstance(source, str)
        kinds = (TensorInfo, int, float, bool) if takes_numbers else (TensorInfo,)
        return "" if parameter.annotation in kinds else "from a tensor"


def entry_point(**arguments: Any) -> Callable[[Callable[..., None]], EntryPoint]:
    """Declares an aclnn function: its name and parameters are the C ones, its body the checks.

    Each keyword is an input, output or attribute of the operator. Its value is the name of the
    parameter to pass (the default is the one of the same name), an `asc.Flattened` of that, or a
    constant for an attribute. A number that is passed as an input becomes a tensor of one element.
    """
    return lambda function: EntryPoint(function, arguments)
