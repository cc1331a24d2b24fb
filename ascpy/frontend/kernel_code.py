"""One specialisation of a kernel: its IR, its C++, and what runs that on the CPU or an NPU."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ascpy import frontend, runtime
from ascpy.analysis.argument_uses import listed_arguments, written_arguments
from ascpy.analysis.core_kinds import has_cube_core
from ascpy.analysis.examples import CORES, Example, declared, function_of
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.dialects import saved
from ascpy.dialects.dtypes import byte_size
from ascpy.emit.files import emit, files_of
from ascpy.emit.unit import KernelUnit
from ascpy.float_mode import in_default_float_mode
from ascpy.frontend.device_functions import KernelFunction
from ascpy.frontend.options import CompileOptions
from ascpy.frontend.specialise import Specialisation
from ascpy.passes.pipeline import run_pipeline
from ascpy.runtime.arguments import Buffer, scratch_buffer

_MAX_VARIANTS = 64


class KernelCode:
    """A kernel's final IR, and what is made from that on demand."""

    def __init__(
        self,
        name: str,
        module: ModuleOp,
        options: CompileOptions,
        shared: "frontend.SharedMemory | None",
    ) -> None:
        self.name, self.module, self.options, self.shared = name, module, options, shared
        kernel: Any = module.body.block.last_op
        self.statics, self._workspace = declared(kernel, "statics"), declared(kernel, "workspace")
        self._guards, self.has_cube_core = declared(kernel, "guards"), has_cube_core(kernel)
        # The same trace, compiled for other shapes or for arguments that share memory.
        self._variants: dict[Hashable, list[KernelCode]] = {((), True): [self]}
        if CORES not in dict(declared(kernel, "example")):
            self._variants[(), False] = [self]

    def for_launch(
        self, values: Sequence[Any], example: Example, cores_of_device: int
    ) -> "KernelCode":
        if self.shared is None:
            return self
        code = self._variant((), example) if example else self
        # Where a written array is part of another, the passes have to know.
        aliases = self.shared.among(values, code.written, cores_of_device)
        return self._variant(aliases, example) if aliases else code

    def _variant(self, aliases: Any, example: Example) -> "KernelCode":
        assert self.shared is not None
        known = self._variants.setdefault((aliases, CORES in example), [])
        found = next((code for code in known if code._serves(example)), None)
        if found is None:
            module = in_default_float_mode(self.shared.module_for)(aliases, example or None)
            known[:] = [
                *known[1 - _MAX_VARIANTS :],
                found := KernelCode(self.name, module, self.options, None),
            ]
        return found

    @cached_property
    def _serves(self) -> Callable[[Example], bool]:
        answers = function_of(self._guards)
        return lambda example: (found := answers(example)) is not None and all(found)

    def scratch_for(self, values: Sequence[Any], cores: int) -> list[Buffer]:
        """The arguments that the passes added, in which cores leave results for one another."""
        return [
            scratch_buffer("workspace", dtype, byte_size(dtype, cores * elements), values)
            for dtype, elements in self._workspace
        ]

    @cached_property
    @in_default_float_mode
    def unit(self) -> KernelUnit:
        return KernelUnit(self.module)

    @cached_property
    def files(self) -> dict[str, str]:
        return files_of(self.unit)

    @property
    def source(self) -> str:
        return self.files[f"{self.name}.cpp"]

    @cached_property
    @in_default_float_mode
    def ir(self) -> str:
        return saved.print_module(self.module)

    @cached_property
    def written(self) -> set[int]:
        """The positions of the parameters that it may write through."""
        return written_arguments(self.module)

    @cached_property
    def listed(self) -> set[int] | None:
        """The positions of the parameters that it reads as lists; None if C++ of its own may."""
        return None if self.unit.has_verbatim else listed_arguments(self.module)

    @cached_property
    def on_cpu(self) -> "runtime.CpuKernel":
        files, entry = emit(self.module, checked=True)
        source = files.pop(f"{self.name}.cpp")
        auto_sync = runtime.BuildOptions.of(self.options).orders_scalars
        return _cpu_kernel(source, entry, tuple(files.items()), auto_sync)

    @cached_property
    def on_npu(self) -> "runtime.NpuKernel":
        unit, headers, options = self.unit, dict(self.files), runtime.BuildOptions.of(self.options)
        source = headers.pop(f"{self.name}.cpp")
        spelt, written = [str(kind) for kind in unit.launch_types], self.written
        return runtime.emitted_kernel(
            source, unit.entry, headers, spelt, unit.cores_meet, unit.cores, written, options
        )


def shared_memory_of(trace: ModuleOp) -> "frontend.SharedMemory | None":
    """None for a kernel that orders its own pipes, which is the same wherever its arrays lie."""
    return frontend.SharedMemory(trace) if [*synchronised_kernels(trace)] else None


@in_default_float_mode
def compiled_parts(
    kernel: KernelFunction, specialisation: Specialisation
) -> tuple[str, ModuleOp, CompileOptions, "frontend.SharedMemory | None"]:
    """Traces the kernel and runs the passes, for a KernelCode."""
    module, (options, _) = kernel.trace(specialisation), kernel.options_of(specialisation)
    shared = shared_memory_of(module)
    run_pipeline(module, show_each=options.print_ir_before_all)
    return kernel.name, module, options, shared


@lru_cache(maxsize=256)
def _cpu_kernel(
    source: str, entry: str, headers: tuple[tuple[str, str], ...], auto_sync: bool
) -> "runtime.CpuKernel":
    return runtime.CpuKernel(source, entry, headers=dict(headers), auto_sync=auto_sync)
