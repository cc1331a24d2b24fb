"""`ascpy compile --project`: kernels as a library that is built once and shipped."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ascpy.analysis.argument_uses import listed_arguments, written_arguments
from ascpy.diagnostics import CompileError
from ascpy.driver.flags import FlagError
from ascpy.driver.outcomes import Outcome
from ascpy.emit.binding import Binding
from ascpy.emit.files import render
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.kernel_code import KernelCode, shared_memory_of
from ascpy.frontend.source import definition_position
from ascpy.frontend.specialise import Specialisation
from ascpy.output import is_generated
from ascpy.passes.pipeline import PASSES, passes_through, run_pipeline
from ascpy.runtime.npu.cann import ARCHITECTURE, BuildOptions

_LAUNCHER, _OPTIONS = "_launch.asc", "_options.cmake"
_KERNEL_FILES = (".cpp", "_tiling.h", "_launch.h", _LAUNCHER, "_torch.h", _OPTIONS)
# Attributes of a namespace in torch.ops, and the names of CANN's runtime and of the launchers.
_UNSHIPPABLE = re.compile(r"name|_dir|__\w+__|(acl|aclrt|rt|Ascpy)[A-Z]\w*")
# That of torch's dispatcher.
_MAX_ARGUMENTS = 64
# Namespaces in torch.ops, libraries that are linked, and names that CMake keeps for its targets.
_TAKEN = (
    *("aten", "prim", "prims", "npu", "c10d", "quantized", "profiler", "torch", "torch_npu"),
    *("c10", "torch_cpu", "torch_library", "ascendcl", "runtime", "ascpy"),
    *("all", "clean", "help", "install", "test", "package", "edit_cache", "rebuild_cache"),
)


def kernel_files(
    kernel: JitFunction, specialisation: Specialisation
) -> tuple[dict[str, str], tuple[str, ...]]:
    """A kernel's own files with its launcher and its operator, and the C symbols in them."""
    where = definition_position(kernel.source.function)
    if specialisation.tensors:
        raise CompileError(
            "a project's launchers take addresses and numbers, and this kernel has a Tensor",
            "take an asc.GlobalAddress and its lengths, and make a tensor of them with asc.tensor",
            where,
        )
    module, (options, _) = kernel.trace(specialisation), kernel.options_of(specialisation)
    shared = shared_memory_of(module)
    run_pipeline(module, first := passes_through("lower-checks"), options.print_ir_before_all)
    # Now, because outlining will hide what the helpers do with their arguments.
    written, listed = written_arguments(module), listed_arguments(module)
    run_pipeline(module, list(PASSES)[len(first) :], options.print_ir_before_all)
    compiled = KernelCode(kernel.name, module, options, shared)
    binding = Binding(
        compiled.unit,
        [argument.name for argument in specialisation.arguments],
        written,
        listed,
        {name: parameter.default for name, parameter in kernel.parameters.items()},
        shared.in_place_pairs(compiled.written) if shared else None,
    )
    if (count := len(binding.arguments) + 1) > _MAX_ARGUMENTS:
        raise CompileError(
            f"{kernel.name} would be a torch operator of {count} arguments, one for each field of "
            f"a struct, and torch allows {_MAX_ARGUMENTS}",
            "gather fields into arrays with asc.Field(..., length=n); an array is one argument",
            where,
        )
    if _UNSHIPPABLE.fullmatch(binding.op) or _UNSHIPPABLE.fullmatch(binding.unit.entry):
        message = f"torch.ops, CANN or the launcher has a use of its own for the name {kernel.name}"
        raise CompileError(message, "rename the kernel", where)
    files = compiled.files | binding.files()
    # A log would put this machine's path into the project.
    flags = BuildOptions.of(options._replace(auto_sync_log="")).flags()
    if flags != BuildOptions().flags():
        if unsafe := [flag for flag in flags if re.search(r"[;\[\]\n\\$]", flag)]:
            fix = "drop it from bisheng_options, and give it to cmake in -DCMAKE_ASC_FLAGS"
            raise CompileError(f"CMake would not pass on the option {unsafe[0]!r}", fix, where)
        text = render("npu/options.cmake.j2", source=kernel.name + _LAUNCHER, flags=flags)
        files[kernel.name + _OPTIONS] = text
    return files, (binding.unit.entry, binding.launcher)


def project_name(given: str | None, paths: Sequence[Path]) -> str:
    """Of the library and of its namespace in `torch.ops`."""
    stems = {path.stem for path in paths}
    name = given if given is not None else stems.pop() if len(stems) == 1 else "kernels"
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise FlagError(f"the project cannot be called {name!r}; give --project-name an ASCII name")
    if name in _TAKEN:
        raise FlagError(f"torch, CANN or CMake has the name {name!r}; give another --project-name")
    return name


def add_shared_files(outcome: Outcome, name: str) -> None:
    """Adds the files that join its kernels into a library, which depend on every input."""
    kernels = sorted(outcome.symbols)
    if not kernels:
        raise FlagError(
            "--project found no kernel; an operator's package has its own CMake, so drop --project"
        )
    _require_distinct_symbols(outcome.symbols)
    context = {
        "name": name,
        "kernels": kernels,
        "options": [kernel + _OPTIONS for kernel in kernels if kernel + _OPTIONS in outcome.files],
        "architecture": ARCHITECTURE,
    }
    # No kernel's file has a hyphen.
    parts = ("CMakeLists.txt", "torch-binding.cpp", "torch-support.h")
    inputs = list(dict.fromkeys(file for each in outcome.inputs.values() for file in each))
    outcome.files |= {part: render(f"npu/{part}.j2", **context) for part in parts}
    outcome.inputs |= dict.fromkeys(parts, inputs)


def _require_distinct_symbols(symbols: Mapping[str, Sequence[str]]) -> None:
    """`_add` is `add` in C++, and `launch_add` is the launcher of `add`."""
    owners: dict[str, str] = {}
    for kernel in sorted(symbols):
        for symbol in symbols[kernel]:
            if owners.setdefault(symbol, kernel) != kernel:
                raise FlagError(
                    f"the kernels {owners[symbol]} and {kernel} would both define {symbol} in the "
                    "library; rename one, or leave it out with --kernel"
                )


def former_files(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """What the project in `folder` has for its kernels, and the one in `files` has not."""
    lists = folder / "CMakeLists.txt"
    listed = lists.read_text("utf-8", "replace") if lists.is_file() else ""
    kernels = re.findall(rf'^ +"([^"/]+){_LAUNCHER}"$', listed, re.MULTILINE)
    names = (kernel + ending for kernel in kernels for ending in _KERNEL_FILES)
    paths = (folder / name for name in names if name not in files)
    return [path for path in paths if is_generated(path)]
