"""One specialisation of a kernel: its IR, its C++, and launching it."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from ascpy.dialects.asc import types
from ascpy.emit.files import emit, files_of
from ascpy.emit.launchable import LaunchableUnit
from ascpy.frontend.merging import same
from ascpy.frontend.specialise import Specialisation
from ascpy.passes.pipeline import run_pipeline

if TYPE_CHECKING:
    from ascpy.frontend.jit import JitFunction
    from ascpy.runtime.cpu import CpuKernel
    from ascpy.runtime.npu import NpuKernel


class CompiledKernel:
    """What `kernel.compile` returns; `compiled[cores](*args)` launches it without tracing.

    `source` is the kernel's C++, `files` maps each file's name to its text, and `ir` is the IR.
    """

    def __init__(self, kernel: "JitFunction", specialisation: Specialisation) -> None:
        self.kernel, self.name = kernel, kernel.name
        self._signature = _signature(specialisation)
        self.module = kernel.trace(specialisation)
        self.options, _ = kernel.options_of(specialisation)
        run_pipeline(self.module, show_each=self.options.print_ir_before_all)

    @cached_property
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
    def ir(self) -> str:
        from ascpy.dialects.asc.text import print_module

        return print_module(self.module)

    @cached_property
    def on_cpu(self) -> "CpuKernel":
        files, entry = emit(self.module, checked=True)
        return _cpu_kernel(files.pop(f"{self.name}.cpp"), entry, tuple(files.items()))

    @cached_property
    def on_npu(self) -> "NpuKernel":
        from ascpy.runtime.cann import BuildOptions
        from ascpy.runtime.npu import emitted_kernel

        unit, headers, options = self.unit, dict(self.files), BuildOptions.of(self.options)
        source = headers.pop(f"{self.name}.cpp")
        spelt = unit.host_types()
        return emitted_kernel(source, unit.entry, headers, spelt, unit.cores_meet, options)

    def __getitem__(self, grid: Any) -> "Launcher":
        """Launches without tracing again; globals stay as they were at the compile."""

        def this(specialisation: Specialisation) -> "CompiledKernel":
            for name, value in _signature(specialisation).items():
                if not (same(value, self._signature[name]) or value == self._signature[name]):
                    raise TypeError(
                        f"argument {name!r} differs from what {self.name} was compiled for"
                    )
            return self

        return Launcher(self.kernel, grid, this)


def _signature(specialisation: Specialisation) -> dict[str, Any]:
    return {**specialisation.bound.arguments, **{a.name: a.type for a in specialisation.arguments}}


@lru_cache(maxsize=256)
def _cpu_kernel(source: str, entry: str, headers: tuple[tuple[str, str], ...]) -> "CpuKernel":
    from ascpy.runtime.cpu import CpuKernel

    return CpuKernel(source, entry, headers=dict(headers))


class Launcher:
    def __init__(
        self, kernel: "JitFunction", grid: Any, compiled: Callable[[Specialisation], CompiledKernel]
    ) -> None:
        from ascpy.runtime.cpu import launch_grid

        self.kernel, self.compiled = kernel, compiled
        self.cores, self.stream = launch_grid(grid)

    def __call__(self, *args: Any, **keywords: Any) -> None:
        from ascpy.runtime.untraced import untraced

        untraced(self._launch)(args, keywords)

    def _launch(self, args: Any, keywords: Any) -> None:
        from ascpy.runtime.arguments import buffer_of
        from ascpy.runtime.device import device_for, require_together

        specialisation = self.kernel.specialise(args, keywords, launch=True)
        if specialisation.is_mocked:
            self.compiled(specialisation)
            return
        given = specialisation.arguments
        arrays = {a.name: a.value for a in given if isinstance(a.type, types.GmPointerType)}
        device = device_for(arrays, self.stream)
        values = [buffer_of(a.name, a.value) if a.name in arrays else a.value for a in given]
        if device is None:
            self.compiled(specialisation).on_cpu.launch(self.cores, values)
        else:
            require_together(device, values)
            self.compiled(specialisation).on_npu.launch(device, self.cores, values, self.stream)
