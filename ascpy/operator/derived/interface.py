"""What the signature of a function with `@asc.op` declares."""

import copy
import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ascpy.diagnostics import CompileError, listing
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.parameters import Parameter
from ascpy.frontend.source import definition_position
from ascpy.language.dtypes import DataType
from ascpy.language.structs import PYTHON_DTYPES
from ascpy.operator.cann_types import dtype_name
from ascpy.operator.declaration import (
    Attr,
    Combination,
    Input,
    checked_attribute,
    listed,
    require_free_names,
    require_inputs,
)


class Interface:
    """Tensors are inputs, and numbers are attributes. Any other parameter is a constant."""

    def __init__(
        self, name: str, kernel: JitFunction, dtypes: Iterable[Any] | None, attrs: Sequence[Attr]
    ) -> None:
        self.name, self.kernel, self.parameters = name, kernel, kernel.parameters
        self.inputs: list[Input] = []
        self.attrs: list[Attr] = []
        # The default of each, or `inspect.Parameter.empty`.
        self.constants: dict[str, Any] = {}
        declared = {each.name: each for each in map(checked_attribute, listed(attrs, "attrs"))}
        for parameter in self.parameters.values():
            self._add(parameter, declared.pop(parameter.name, None))
        if declared:
            raise TypeError(
                f"{kernel.name} has no number {listing(declared)} for `attrs` to declare"
            )
        require_inputs(name, self.inputs)
        require_free_names(name, self.parameters)
        self.input_names = [each.name for each in self.inputs]
        self.optional = [each.name for each in self.inputs if each.optional]
        rows = [self._row(row) for row in ([None] if dtypes is None else listed(dtypes, "dtypes"))]
        if not rows or len(set(rows)) < len(rows):
            raise ValueError(f"{name} needs dtype combinations, each listed once")
        self.rows = rows
        self.by_preference = sorted(rows, key=lambda row: len(set(row))) if self.optional else rows

    def _add(self, parameter: Parameter, declared: Attr | None) -> None:
        name, default, kind = parameter.name, parameter.default, parameter.annotation
        if kind is inspect.Parameter.empty:
            kind = type(default) if parameter.has_default and default is not None else None
        is_bare = parameter.annotation is inspect.Parameter.empty and kind is None
        is_number = isinstance(kind, type) and kind in PYTHON_DTYPES and not parameter.is_optional
        is_sized = parameter.role == "number" and not isinstance(kind, type)
        if parameter.is_variadic or parameter.role in ("address", "struct") or is_sized:
            raise TypeError(
                f"{name} of {self.kernel.name} must be an asc.Tensor, an int, a float, a bool or "
                "an asc.ConstExpr, since it is an operator's"
            )
        if parameter.role == "tensor" or is_bare:
            if parameter.has_default and default is not None:
                raise TypeError(f"the default of the input {name} can only be None")
            self.inputs.append(Input(name, parameter.is_optional))
        elif is_number:
            own = checked_attribute(Attr(name, kind, default if parameter.has_default else None))
            if declared is not None and declared.kind is not kind:
                raise TypeError(f"`attrs` must declare {name} as {kind.__name__}")
            self.attrs.append(declared or own)
        else:
            self.constants[name] = default

    def _row(self, row: Any) -> Combination:
        """One dtype stands for every input whose annotation has none."""
        fixed = [self.parameters[name].element for name in self.input_names]
        if row is None and not all(fixed):
            raise TypeError(
                f"{self.kernel.name} needs its dtypes, as in @asc.op(dtypes=[asc.float32])"
            )
        given = row if isinstance(row, tuple | list) else [dtype or row for dtype in fixed]
        if len(given) != len(fixed):
            raise ValueError(
                f"{row!r} must have one dtype each for {listing(self.input_names, 'and')}"
            )
        found = tuple(map(dtype_name, given))
        for name, dtype, wanted in zip(self.input_names, found, fixed, strict=True):
            if wanted not in ("", dtype):
                raise ValueError(f"{name} is annotated as {wanted}, but {row!r} makes it {dtype}")
        return found

    def changed(self, **fields: Any) -> "Interface":
        vars(made := copy.copy(self)).update(fields)
        return made

    def defaults(self, guessing: bool = False) -> dict[str, Any]:
        """The constants of its package. A guess is for a trace that will not be run."""
        found = dict(self.constants)
        for name in (name for name, value in found.items() if value is inspect.Parameter.empty):
            if not guessing:
                raise CompileError(
                    f"a package is compiled for one value of the constant {name}",
                    f"give it a default, or `-D {name}=VALUE`; or make it an int, float or bool",
                    definition_position(self.kernel.source.function),
                )
            kind = self.kind_of(name)
            found[name] = DataType("float32") if kind is DataType else kind and kind(1)
        return found

    def kind_of(self, constant: str) -> Any:
        """Its class, as far as the signature tells."""
        parameter = self.parameters[constant]
        kind = getattr(parameter.annotation, "kind", parameter.annotation)
        kinds = (kind, type(parameter.default))
        return next((k for k in kinds if k in (int, float, bool, str, DataType)), None)

    def present(self, row: Combination, absent: Iterable[str]) -> Mapping[str, str]:
        """The dtype of each input that is given."""
        return {
            n: dtype for n, dtype in zip(self.input_names, row, strict=False) if n not in absent
        }
