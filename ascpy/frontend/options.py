"""The options of `@jit`, which a launch may override by keyword."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ascpy import runtime
from ascpy.diagnostics import CompileError, Position, listing
from ascpy.dialects.target import KernelType


class CodegenOptions(NamedTuple):
    """Options of `@jit`. `capture_exceptions=False` lets a kernel's Python exceptions through."""

    capture_exceptions: bool = True
    ir_multithreading: bool = True


class CompileOptions(NamedTuple):
    """Options of `@jit`, which a launch may override by keyword; a CompiledKernel's `options`."""

    debug: bool = False
    strip_loc: bool = False
    verify_sync: bool = False
    print_ir_before_all: bool = False
    run_passes: bool = True
    kernel_type: "runtime.config.KernelType | None" = None
    opt_level: int | None = 3
    auto_sync: bool | None = True
    auto_sync_log: str | None = ""
    bisheng_options: Sequence[str] | None = None
    always_compile: bool = False
    matmul_cube_only: bool = False
    insert_sync: bool | None = None


class LaunchOptions(NamedTuple):
    """What goes between the brackets of a launch."""

    core_num: int = 0
    stream: Any = None


NAMES = (*CompileOptions._fields, *CodegenOptions._fields)
_KERNEL_TYPES = {
    "AIV_ONLY": KernelType.VECTOR,
    "AIC_ONLY": KernelType.CUBE,
    **dict.fromkeys(["MIX_AIV_HARD_SYNC", "MIX_AIV_1_0"], KernelType.MIX_0_1),
    **dict.fromkeys(["MIX_AIC_HARD_SYNC", "MIX_AIC_1_0"], KernelType.MIX_1_0),
    "MIX_AIC_1_1": KernelType.MIX_1_1,
    "MIX_AIC_1_2": KernelType.MIX_1_2,
}


def split_options(given: Mapping[str, Any]) -> tuple[CompileOptions, CodegenOptions]:
    """Raises TypeError or ValueError for a wrong name or value."""
    if unknown := [name for name in given if name not in NAMES]:
        known = listing(["default_dtype", *NAMES], "and")
        raise TypeError(f"@jit has no option {unknown[0]!r}; the options are {known}")
    codegen = {name: given[name] for name in CodegenOptions._fields if name in given}
    options = CompileOptions(**{name: given[name] for name in given if name not in codegen})
    if options.opt_level not in (None, 1, 2, 3):
        raise ValueError(f"opt_level must be 1, 2 or 3, not {options.opt_level!r}")
    if options.kernel_type is not None and not isinstance(
        options.kernel_type, runtime.config.KernelType
    ):
        raise TypeError(f"kernel_type must be a config.KernelType, not {options.kernel_type!r}")
    flags = options.bisheng_options or ()
    if not isinstance(flags, list | tuple) or not all(isinstance(flag, str) for flag in flags):
        raise TypeError(f"bisheng_options must be a tuple of strings, not {flags!r}")
    return options, CodegenOptions(**codegen)


def require_compilable(options: CompileOptions, kernel: Position) -> None:
    """Checked for each compile, so that a file with such kernels in it still imports."""
    if not options.run_passes:
        fix = "drop run_passes; `ascpy compile --stop-after trace` writes the IR as traced"
        raise CompileError("a kernel cannot be emitted with run_passes=False", fix, kernel)
    if options.matmul_cube_only and options.kernel_type and kernel_type(options).vectors:
        problem = "matmul_cube_only leaves the vector cores out, and this kernel_type has them"
        raise CompileError(problem, "drop one of the options", kernel)


def kernel_type(options: CompileOptions) -> Any:
    """None leaves it to the compiler."""
    if options.kernel_type is None:
        return KernelType.CUBE if options.matmul_cube_only else None
    return _KERNEL_TYPES[options.kernel_type.name]
