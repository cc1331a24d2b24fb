"""`@jit` and `@vf`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, overload

from ascpy import frontend
from ascpy.frontend.compiled import CompiledKernel
from ascpy.frontend.device_functions import KernelFunction, VectorFunction
from ascpy.frontend.guards import guarded
from ascpy.frontend.kernel_code import KernelCode, compiled_parts
from ascpy.frontend.reads import BoundFunction
from ascpy.frontend.specialise import Specialisation
from ascpy.language.builder import tracing
from ascpy.language.constexpr import Constant
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.structs import Struct


class JitFunction(KernelFunction):
    """A kernel when launched or compiled, and a helper when a kernel calls it."""

    __slots__ = ()

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else KernelMethod(self, instance)

    def _maker(self) -> Callable[..., Any]:
        options = {"default_dtype": self.default_dtype, **self.default_options}
        return functools.partial(JitFunction, **options)

    def compile(self, *args: Any, **keywords: Any) -> CompiledKernel:
        """Takes a launch's arguments, or a dtype in place of an array. Needs no C++ compiler."""
        return CompiledKernel(self, self.specialise(args, keywords, launch=False))

    def __getitem__(self, grid: Any) -> "frontend.Launcher":
        """`kernel[cores](...)` or `kernel[cores, stream](...)`.

        A specialisation is kept, and is traced again once anything that it read has changed.
        """
        return self._launcher(self, grid, ())

    def _launcher(self, owner: Any, grid: Any, leading: tuple[Any, ...]) -> "frontend.Launcher":
        if tracing():
            raise refusal(
                "a kernel cannot launch another", f"call it as a helper: {self.name}(...)"
            )
        return self._dispatcher.launcher(owner, grid, leading)

    @functools.cached_property
    def _dispatcher(self) -> "frontend.Dispatcher":
        return frontend.Dispatcher(self, self._guarded_code)

    def _guarded_code(
        self, specialisation: Specialisation, leaves: Sequence[Any]
    ) -> tuple[KernelCode, Callable[[], bool] | None]:
        structs = [argument.struct for argument in specialisation.arguments]
        roots = [self.source.function, *structs, *leaves]
        code, holds = guarded(lambda: KernelCode(*compiled_parts(self, specialisation)), roots)
        return code, None if code.options.always_compile else holds


class KernelMethod(BoundFunction):
    """A kernel with its object, which is a constant unless it is a Struct."""

    def __init__(self, kernel: JitFunction, instance: Any) -> None:
        self.__func__, self.__self__ = kernel, instance

    def _leading(self) -> tuple[Any, ...]:
        return (self.__self__ if isinstance(self.__self__, Struct) else Constant(self.__self__),)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.__func__(self.__self__, *args, **keywords)

    def __getitem__(self, grid: Any) -> "frontend.Launcher":
        kernel: JitFunction = self.__func__
        return kernel._launcher(self, grid, self._leading())

    def compile(self, /, *args: Any, **keywords: Any) -> CompiledKernel:
        kernel, leading = self.__func__, self._leading()
        specialisation = kernel.specialise((*leading, *args), keywords, launch=False)
        return CompiledKernel(kernel, specialisation, leading)

    def __getattr__(self, name: str) -> Any:
        # With `__wrapped__` or `__deepcopy__`, it would pass for the function without its object.
        if name.startswith("__") and name not in ("__name__", "__qualname__"):
            raise AttributeError(name)
        return getattr(self.__func__, name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KernelMethod):
            return NotImplemented
        return self.__func__ is other.__func__ and self.__self__ is other.__self__

    def __hash__(self) -> int:
        return hash((self.__func__, id(self.__self__)))

    def __reduce__(self) -> tuple[Any, ...]:
        return KernelMethod, (self.__func__, self.__self__)


class _ClassKernel(classmethod):  # type: ignore[type-arg]
    """From Python 3.13 on, `classmethod` no longer asks what it holds to bind itself."""

    def __get__(self, instance: Any, owner: type | None = None, /) -> Any:
        kernel: Any = self.__func__
        return KernelMethod(kernel, owner or type(instance))


@overload
def jit(function: Callable[..., Any], /) -> JitFunction: ...
@overload
def jit(
    *, default_dtype: DataType | None = None, insert_sync: bool | None = False, **options: Any
) -> Callable[[Callable[..., Any]], JitFunction]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a function a kernel, or a helper for kernels to call.

    `default_dtype` is what `ascpy compile` gives each bare GlobalAddress without `--dtype`.
    `insert_sync` has the compiler order the pipes, as it does wherever a LocalTensorAuto is used.
    The other options are pyasc's: the fields of CompileOptions and CodegenOptions.
    """
    if function is None:
        return functools.partial(jit, **options)
    if isinstance(function, staticmethod | classmethod):
        kind = staticmethod if isinstance(function, staticmethod) else _ClassKernel
        return kind(jit(function.__func__, **options))
    return JitFunction(function, **options)


def vf(function: Callable[..., Any], /) -> VectorFunction:
    """Makes a function a vector function, which computes in registers with `asc.reg`.

    It takes LocalTensors, which it sees as addresses, and numbers.
    """
    return VectorFunction(function)
