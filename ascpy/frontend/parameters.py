"""What the annotation of a parameter says."""

import inspect
import re
import types
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ascpy.language.annotations import OutOfReach, Scopes
from ascpy.language.constexpr import CompileTime
from ascpy.language.dtypes import as_dtype
from ascpy.language.structs import PYTHON_DTYPES, Struct
from ascpy.language.tensors import GlobalAddress, TypedAddress

# What changes the meaning of any argument, and so cannot be left out.
_DECISIVE = re.compile(r"\b(ConstExpr\b|GlobalAddress\[|asc\w*\.Tensor\b)")


class Parameter:
    """`role` is "address", "tensor", "number", "struct", "constant", or "" if anything goes."""

    def __init__(self, declared: inspect.Parameter, annotation: Any, unresolved: str = "") -> None:
        """`unresolved` says why the annotation has no value."""
        self.is_optional, self._unresolved = declared.default is None, unresolved
        if _is_union(annotation := _bare(annotation)):
            kinds = [_bare(kind) for kind in typing.get_args(annotation) if kind is not type(None)]
            self.is_optional = True
            annotation = kinds[0] if len(kinds) == 1 else None
        self.name, self.default, self.annotation = declared.name, declared.default, annotation
        self.is_variadic = declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD)
        self.role = self._dtype = ""
        # The dtype of an array and the rank of a Tensor, where the annotation fixes them.
        self.element = ""
        self.rank: int | None = None
        if isinstance(annotation, CompileTime):
            self.role = "constant"
        elif annotation is GlobalAddress or isinstance(annotation, TypedAddress):
            self.role = "address"
            self.element = annotation.dtype.name if isinstance(annotation, TypedAddress) else ""
            self.is_optional |= getattr(annotation, "is_optional", False)
        elif _is_tensor(annotation):
            self.role = "tensor"
            if not isinstance(annotation, type):
                self.element, self.rank = annotation.dtype.name, annotation.rank
                self.is_optional |= annotation.is_optional
        elif isinstance(annotation, type) and issubclass(annotation, Struct):
            self.role = "struct"
        elif isinstance(annotation, type) and annotation in PYTHON_DTYPES:
            self.role, self._dtype = "number", PYTHON_DTYPES[annotation]
        elif not isinstance(annotation, str) and (dtype := as_dtype(annotation)):
            self.role, self._dtype = "number", dtype.name

    @property
    def dtype(self) -> str:
        """The dtype of a number, where the annotation fixes it; an unresolved one might have."""
        if self._unresolved:
            raise TypeError(self._unresolved)
        return self._dtype

    @property
    def has_default(self) -> bool:
        return self.default is not inspect.Parameter.empty


def _is_tensor(annotation: Any) -> bool:
    """Without loading the tiles, which a kernel that has none does not need."""
    return (
        vars(annotation if isinstance(annotation, type) else type(annotation)).get("role")
        == "tensor"
    )


def _bare(annotation: Any) -> Any:
    is_qualified = typing.get_origin(annotation) in (typing.Annotated, typing.Final)
    return _bare(typing.get_args(annotation)[0]) if is_qualified else annotation


def _is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, types.UnionType)


class Annotations:
    """A function's annotations, each as it was when the function was decorated.

    One that names something defined later is evaluated again when it is first needed.
    """

    def __init__(self, function: Callable[..., Any], signature: inspect.Signature) -> None:
        self._name, self._declared = function.__name__, signature.parameters
        self._values: dict[str, Any] = {}
        self._scopes: Scopes | None = None
        for name, declared in self._declared.items():
            if _is_text(declared.annotation):
                self._scopes = self._scopes or Scopes(function)
            with suppress(Exception):
                self._values[name] = self._value_of(declared.annotation)
        if len(self._values) == len(self._declared):
            # They hold frames, and so all of their locals.
            self._scopes = None

    def _value_of(self, annotation: Any) -> Any:
        if self._scopes is None:
            return annotation
        value = self._scopes.value_of(annotation)
        if _is_union(value) and _is_text(value):
            kinds = [self._scopes.value_of(kind) for kind in typing.get_args(value)]
            return typing.Union[tuple(kinds)]  # noqa: UP007
        return value

    def parameters(self) -> dict[str, Parameter]:
        return {name: self._parameter(declared) for name, declared in self._declared.items()}

    def _parameter(self, declared: inspect.Parameter) -> Parameter:
        if declared.name in self._values:
            return Parameter(declared, self._values[declared.name])
        try:
            return Parameter(declared, self._value_of(declared.annotation))
        except NameError as error:
            reason = (
                f"the annotation of {declared.name} in {self._name} cannot be resolved: {error}; "
                "decorate the `def` where the name has its value, or leave the annotation out"
            )
            if isinstance(error, OutOfReach) or _DECISIVE.search(str(declared.annotation)):
                raise TypeError(reason) from None
            # A name imported only for type checkers says nothing that an array will not.
            return Parameter(declared, None, reason)


def _is_text(annotation: Any) -> bool:
    parts = typing.get_args(annotation) if _is_union(annotation) else [annotation]
    return any(isinstance(part, str | typing.ForwardRef) for part in parts)
