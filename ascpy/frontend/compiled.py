"""One specialisation of a kernel: its IR, its C++, and launching it."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

from xdsl.dialects.builtin import ModuleOp

from ascpy.emit.files import emit, files_of
from ascpy.emit.launchable import LaunchableUnit
from ascpy.float_mode import in_default_float_mode
from ascpy.frontend.guards import FixedConstant
from ascpy.frontend.options import CompileOptions
from ascpy.frontend.sharing import SharedMemory
from ascpy.frontend.specialise import Specialisation, specialise
from ascpy.passes.pipeline import run_pipeline

if TYPE_CHECKING:
    from ascpy.frontend.dispatch import Dispatcher, Launcher
    from ascpy.frontend.jit import JitFunction
    from ascpy.runtime.cpu.cpu_kernel import CpuKernel
    from ascpy.runtime.npu.npu_kernel import NpuKernel


class KernelCode:
    """A kernel's final IR, and what is made from that on demand."""

    def __init__(
        self, name: str, module: ModuleOp, options: CompileOptions, shared: SharedMemory | None
    ) -> None:
        self.name, self.module, self.options, self.shared = name, module, options, shared
        self._for_aliases: dict[Hashable, KernelCode] = {}

    def for_shared_memory(self, values: Sequence[Any], cores_of_device: int) -> "KernelCode":
        # Where a written array is part of another, the passes have to know.
        aliases = self.shared.among(values, self.written, cores_of_device) if self.shared else ()
        if self.shared is None or not aliases:
            return self
        if aliases not in self._for_aliases:
            module = self.shared.module_for(aliases)
            self._for_aliases[aliases] = KernelCode(self.name, module, self.options, None)
        return self._for_aliases[aliases]

    @cached_property
    @in_default_float_mode
    def unit(self) -> LaunchableUnit:
        kind = self.options.kernel_type
        return LaunchableUnit(self.module, kind is not None and kind.name.startswith("MIX"))

    @cached_property
    def files(self) -> dict[str, str]:
        return files_of(self.unit)

    @property
    def source(self) -> str:
        return self.files[f"{self.name}.cpp"]

    @cached_property
    @in_default_float_mode
    def ir(self) -> str:
        from ascpy.dialects.asc.text import print_module

        return print_module(self.module)

    @cached_property
    def written(self) -> set[int]:
        """The positions of the parameters that it may write through."""
        from ascpy.analysis.written_arguments import written_arguments

        return written_arguments(self.module)

    @cached_property
    def listed(self) -> set[int] | None:
        """The positions of the parameters that it reads as lists; None if C++ of its own may."""
        from ascpy.analysis.written_arguments import listed_arguments

        return None if "inline" in self.unit.called else listed_arguments(self.module)

    @cached_property
    def on_cpu(self) -> "CpuKernel":
        from ascpy.runtime.npu.cann import BuildOptions

        files, entry = emit(self.module, checked=True)
        source = files.pop(f"{self.name}.cpp")
        auto_sync = BuildOptions.of(self.options).orders_scalars
        return _cpu_kernel(source, entry, tuple(files.items()), auto_sync)

    @cached_property
    def on_npu(self) -> "NpuKernel":
        from ascpy.runtime.npu.cann import BuildOptions
        from ascpy.runtime.npu.npu_kernel import emitted_kernel

        unit, headers, options = self.unit, dict(self.files), BuildOptions.of(self.options)
        source = headers.pop(f"{self.name}.cpp")
        spelt, written = unit.host_types(), self.written
        return emitted_kernel(source, unit.entry, headers, spelt, unit.cores_meet, written, options)


@in_default_float_mode
def compiled_parts(
    kernel: "JitFunction", specialisation: Specialisation
) -> tuple[str, ModuleOp, CompileOptions, SharedMemory | None]:
    """Traces the kernel and runs the passes, for a KernelCode."""
    module, (options, _) = kernel.trace(specialisation), kernel.options_of(specialisation)
    shared = SharedMemory.of(module)
    run_pipeline(module, show_each=options.print_ir_before_all)
    return kernel.name, module, options, shared


class CompiledKernel(KernelCode):
    """What `kernel.compile` returns; `compiled[cores](*args)` launches it without tracing.

    `source` is the kernel's C++, `files` maps each file's name to its text, and `ir` is the IR.
    """

    def __init__(
        self, kernel: "JitFunction", specialisation: Specialisation, leading: tuple[Any, ...] = ()
    ) -> None:
        # The object of a method, which a launch passes first.
        self._leading, self.kernel = leading, kernel
        self._stand_ins, self._overrides = specialisation.stand_ins, specialisation.options
        self._types = _types_of(specialisation)
        self._constants = {
            name: FixedConstant(kernel, name, value)
            for name, value in specialisation.constants.items()
        }
        super().__init__(*compiled_parts(kernel, specialisation))

    @cached_property
    def _dispatcher(self) -> "Dispatcher":
        from ascpy.frontend.dispatch import Dispatcher

        return Dispatcher(self.kernel, self._itself)

    def _itself(
        self, specialisation: Specialisation, leaves: Sequence[Any]
    ) -> tuple[Self, Callable[[], bool]]:
        fixed, given, types = self._constants, specialisation.constants, _types_of(specialisation)
        for name in self.kernel.parameters:
            is_alike = types.get(name) is self._types.get(name) and (name in fixed) == (
                name in given
            )
            if not is_alike or (name in fixed and not fixed[name].accepts(given[name])):
                raise TypeError(
                    f"argument {name!r} differs from what {self.name} was compiled for; compile "
                    f"it again, or launch {self.name} itself"
                )
        changeable = [constant for constant in fixed.values() if constant.may_change]
        return self, lambda: not changeable or all(constant.holds() for constant in changeable)

    def __getitem__(self, grid: Any) -> "Launcher":
        """Launches without tracing again; globals stay as they were at the compile."""
        return self._dispatcher.launcher(self, grid, self._leading)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        state = self.kernel, self._stand_ins, self._overrides, self._leading, self.source
        return _compiled_again, state


def _compiled_again(
    kernel: "JitFunction",
    stand_ins: inspect.BoundArguments,
    options: Any,
    leading: tuple[Any, ...],
    source: str,
) -> CompiledKernel:
    bound = inspect.BoundArguments(stand_ins.signature, stand_ins.arguments.copy())
    specialisation = specialise(kernel.name, bound, kernel.parameters, launch=False)
    compiled = CompiledKernel(kernel, specialisation._replace(options=options), leading)
    if compiled.source != source:
        raise ValueError(
            f"{kernel.name} no longer compiles to the C++ that was pickled, so it or something "
            f"that it reads has changed; pickle {kernel.name} itself, and compile it here"
        )
    return compiled


def _types_of(specialisation: Specialisation) -> dict[str, Any]:
    return {argument.name: argument.type for argument in specialisation.arguments}


@lru_cache(maxsize=256)
def _cpu_kernel(
    source: str, entry: str, headers: tuple[tuple[str, str], ...], auto_sync: bool
) -> "CpuKernel":
    from ascpy.runtime.cpu.cpu_kernel import CpuKernel

    return CpuKernel(source, entry, headers=dict(headers), auto_sync=auto_sync)
