"""What the annotation of a parameter says."""

import inspect
import types
import typing
from collections.abc import Callable
from typing import Any

from ascpy.language.constexpr import CompileTime
from ascpy.language.dtypes import as_dtype
from ascpy.language.structs import PYTHON_DTYPES, Struct
from ascpy.language.tensors import GlobalAddress, TypedAddress


class Parameter:
    """`role` is "address", "number", "struct", "constant", or "" where the argument decides."""

    def __init__(self, declared: inspect.Parameter, annotation: Any) -> None:
        self.is_optional = declared.default is None
        if typing.get_origin(annotation) in (typing.Union, types.UnionType):
            kinds = [kind for kind in typing.get_args(annotation) if kind is not type(None)]
            self.is_optional = True
            annotation = kinds[0] if len(kinds) == 1 else None
        self.name, self.default, self.annotation = declared.name, declared.default, annotation
        self.is_variadic = declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD)
        self.role = self.dtype = ""
        # The dtype of a GlobalAddress, where the annotation fixes it.
        self.element = ""
        if isinstance(annotation, CompileTime):
            self.role = "constant"
        elif annotation is GlobalAddress or isinstance(annotation, TypedAddress):
            self.role = "address"
            self.element = annotation.dtype.name if isinstance(annotation, TypedAddress) else ""
            self.is_optional |= getattr(annotation, "is_optional", False)
        elif isinstance(annotation, type) and issubclass(annotation, Struct):
            self.role = "struct"
        elif isinstance(annotation, type) and annotation in PYTHON_DTYPES:
            self.role, self.dtype = "number", PYTHON_DTYPES[annotation]
        elif not isinstance(annotation, str) and (dtype := as_dtype(annotation)):
            self.role, self.dtype = "number", dtype.name

    @property
    def has_default(self) -> bool:
        return self.default is not inspect.Parameter.empty


def parameters_of(
    function: Callable[..., Any], signature: inspect.Signature, scope: dict[str, Any]
) -> dict[str, Parameter]:
    """`scope` holds the locals around the definition, which postponed annotations may name."""

    def evaluated(annotation: Any) -> Any:
        if isinstance(annotation, str):
            try:
                annotation = eval(annotation, function.__globals__, scope)
            except NameError:
                # A name imported only for type checkers says nothing that the argument will not.
                return None
        return annotation

    return {
        name: Parameter(declared, evaluated(declared.annotation))
        for name, declared in signature.parameters.items()
    }
