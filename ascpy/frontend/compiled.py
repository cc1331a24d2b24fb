"""One specialisation of a kernel: its IR, its C++, and launching it."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from ascpy.dialects.asc import types
from ascpy.emit.files import emit
from ascpy.frontend.merging import same
from ascpy.frontend.specialise import Specialisation
from ascpy.passes.pipeline import run_pipeline

if TYPE_CHECKING:
    from ascpy.frontend.jit import JitFunction
    from ascpy.runtime.cpu import CpuKernel


class CompiledKernel:
    """`files` maps each file's name to its text; `source` is the kernel's own."""

    def __init__(self, kernel: "JitFunction", specialisation: Specialisation) -> None:
        self.kernel, self.name = kernel, kernel.name
        self._signature = _signature(specialisation)
        self.module = kernel.trace(specialisation)
        self.options, _ = kernel.options_of(specialisation)
        run_pipeline(self.module, show_each=self.options.print_ir_before_all)

    @cached_property
    def files(self) -> dict[str, str]:
        return emit(self.module).files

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
        from ascpy.runtime.arguments import host_buffer

        specialisation = self.kernel.specialise(args, keywords, launch=True)
        if specialisation.is_mocked:
            self.compiled(specialisation)
            return
        values = [
            host_buffer(name, value) if isinstance(kind, types.GmPointerType) else value
            for name, kind, value, _ in specialisation.arguments
        ]
        self.compiled(specialisation).on_cpu.launch(self.cores, values)
