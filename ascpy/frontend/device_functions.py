"""The user's functions, as objects that can be specialised, traced and called by others."""

import contextlib
import functools
import inspect
import operator
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any, Self

from xdsl.dialects.builtin import ModuleOp

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.attributes import KernelTypeAttr
from ascpy.dialects.asc.base import ops_in
from ascpy.float_mode import in_default_float_mode
from ascpy.frontend.contents import note_kernel_in
from ascpy.frontend.device_calls import bind, trace_helper, trace_vector_function
from ascpy.frontend.options import (
    NAMES,
    CodegenOptions,
    CompileOptions,
    kernel_type,
    require_compilable,
    split_options,
)
from ascpy.frontend.parameters import Annotations, Parameter
from ascpy.frontend.source import Source, as_function, definition_position, safe_name
from ascpy.frontend.specialise import Specialisation, specialise
from ascpy.frontend.tracing import trace_kernel
from ascpy.frontend.wrappers import bind_as_given, passes_arguments_on, signature_of
from ascpy.language.automatic import mark_for_sync, request_sync
from ascpy.language.builder import current, tracing
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import refusal
from ascpy.language.origins import way_to_constant
from ascpy.language.scalar import Scalar


class DeviceFunction:
    # What is in `__dict__` is the user's, and is guarded as a function's attributes are.
    __slots__ = (
        "__dict__",
        "__weakref__",
        "_annotations",
        "_passes_on",
        "name",
        "signature",
        "source",
    )

    def __init__(self, function: Callable[..., Any]) -> None:
        if isinstance(function, DeviceFunction):
            function = function.source.function
        function = as_function(function)
        if not inspect.isfunction(function):
            raise TypeError(f"only a function made by `def` can be compiled, not {function!r}")
        self.source: Source = Source(function)
        self.name, self.signature = self.source.name, signature_of(function)
        for each in (function, self.source.written):
            note_kernel_in(each.__globals__.get("__name__"))
        self._passes_on = passes_arguments_on(function)
        functools.update_wrapper(self, function, updated=())
        self._annotations = Annotations(self.source.written, self.signature)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "__name__":
            self.name = self.source.name = safe_name(value)
            vars(self).pop("_dispatcher", None)

    @functools.cached_property
    def parameters(self) -> dict[str, Parameter]:
        return self._annotations.parameters()

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name, as a function is; or as the function, if that still has the name."""
        name: str = vars(self)["__qualname__"]
        if type(given := vars(self.source.function).get("decorator")) is functools.partial:
            return self._maker(), (given,)
        with contextlib.suppress(KeyError, AttributeError):
            if operator.attrgetter(name)(sys.modules[self.__module__]) is self.source.function:
                return self._maker(), (self.source.function,)
        return name

    def _maker(self) -> Callable[..., Any]:
        return type(self)

    def _bind(self, args: Any, keywords: Any) -> inspect.BoundArguments:
        if self._passes_on:
            bound = bind_as_given(self.signature, args, keywords)
        else:
            bound = bind(self.signature, self.name, args, keywords)
        for name, value in bound.arguments.items():
            if isinstance(value, Scalar) and self.parameters[name].role == "constant":
                raise refusal(
                    f"{name} of {self.name} is a ConstExpr, but this is a run-time value",
                    "pass a constant, or drop the ConstExpr" + way_to_constant(value.ssa),
                )
        return bound


class KernelFunction(DeviceFunction):
    """A `@jit` function, as far as its trace."""

    __slots__ = ("default_dtype", "default_options", "insert_sync", "options")

    def __init__(
        self,
        function: Callable[..., Any],
        default_dtype: DataType | None = None,
        insert_sync: bool | None = False,
        **options: Any,
    ) -> None:
        super().__init__(function)
        self.default_options = {**options, "insert_sync": insert_sync}
        self.options, _ = split_options(self.default_options)
        self.insert_sync = bool(insert_sync)
        self.default_dtype = default_dtype and require_dtype(default_dtype)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if not tracing():
            raise TypeError(f"{self.name} is a kernel: launch it as {self.name}[cores](...)")
        if self.insert_sync:
            request_sync()
        return trace_helper(self.source.traceable(), self._bind(args, keywords))

    @in_default_float_mode
    def specialise(self, args: Any, keywords: Any, launch: bool) -> Specialisation:
        options = {
            name: value
            for name, value in keywords.items()
            if name in NAMES and name not in self.parameters
        }
        keywords = {name: value for name, value in keywords.items() if name not in options}
        try:
            if self._passes_on:
                bound = bind_as_given(self.signature, args, keywords)
            else:
                bound = self.signature.bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.name}({', '.join(self.parameters)}): {error}") from None
        bound.apply_defaults()
        return specialise(self.name, bound, self.parameters, launch)._replace(options=options)

    def options_of(self, specialisation: Specialisation) -> tuple[CompileOptions, CodegenOptions]:
        return split_options({**self.default_options, **specialisation.options})

    def trace(self, specialisation: Specialisation) -> ModuleOp:
        options, codegen = self.options_of(specialisation)
        require_compilable(options, definition_position(self.source.function))
        try:
            module = trace_kernel(self.source.traceable(), specialisation, options.matmul_cube_only)
        except CompileError as error:
            if codegen.capture_exceptions or error.__cause__ is None:
                raise
            raise error.__cause__ from None
        kernel = ops_in(module.body.block)[-1]
        if options.insert_sync:
            mark_for_sync(kernel.regions[0].block)
        if (cores := kernel_type(options)) is not None:
            kernel.properties["cores"] = KernelTypeAttr(cores)
        return module


class VectorFunction(DeviceFunction):
    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if not tracing():
            raise TypeError(f"{self.name} is a vector function: call it from an @asc.jit kernel")
        function, bound = self.source.traceable(), self._bind(args, keywords)
        if current().kind == "vf":
            return trace_helper(function, bound)
        trace_vector_function(function, bound, self.parameters)
        return None
