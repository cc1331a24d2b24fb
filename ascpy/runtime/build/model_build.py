"""Building the CPU model, once, and kernels against it."""

import functools
import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ascpy.runtime.build.cache import cached_file, content_key, scratch_folder
from ascpy.runtime.build.double_arithmetic import ASSEMBLY_FLAGS, DOUBLES, double_arithmetic
from ascpy.runtime.build.library import (
    EXACT_FLAGS,
    LINK_FLAGS,
    Sources,
    build_library,
    toolchain_key,
)
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.cpu.entry import EXPORT
from ascpy.runtime.faults import BuildError

MODEL_DIR = Path(__file__).resolve().parents[2] / "model"

_PRELUDE = "machine/prelude.h"
_INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)

_SHARED_FLAGS = (*EXACT_FLAGS, "-fno-exceptions", "-fno-math-errno", f"-I{MODEL_DIR}")
_MODEL_FLAGS = (
    *_SHARED_FLAGS,
    "-O2",
    "-ftree-vectorize",
    "-fno-semantic-interposition",
    "-pthread",
)
_KERNEL_FLAGS = (
    *_SHARED_FLAGS,
    "-O1",
    "-w",
    # A kernel may be named exp or abs, and is not the library function.
    "-fno-builtin",
    "-fvisibility=hidden",
    "-fno-threadsafe-statics",
    "-fno-asynchronous-unwind-tables",
    "-fstack-clash-protection",
    # Handled by the model's checks/sanitizer.cpp.
    "-fsanitize=integer-divide-by-zero,return",
    # Handled by the model's checks/instrumentation.cpp.
    "-fsanitize=kernel-address",
    "-fsanitize-coverage=trace-pc,trace-cmp",
    "-fno-plt",
)
_GCC_FLAGS = ("-fsanitize=bounds",)
# Clang's defaults need shadow memory, and leave out the comparison that closes a loop.
_CLANG_FLAGS = (
    "-fsanitize=array-bounds",
    "-fsanitize-coverage=no-prune",
    *("-mllvm", "-asan-instrumentation-with-call-threshold=0"),
    *("-mllvm", "-asan-stack=0"),
    *("-mllvm", "-asan-globals=0"),
)


def build_model(compiler: Compiler) -> Path:
    """The model's shared library.

    Each folder is one unit, since most of a file's time goes on the standard headers. So no two
    sources of a folder may have a private name in common.
    """
    flags = [*_MODEL_FLAGS, *([] if compiler.is_clang else ["-fvect-cost-model=dynamic"])]
    toolchain = toolchain_key(compiler, flags)
    units: dict[Path, list[Path]] = {}
    for source in sorted(MODEL_DIR.rglob("*.cpp")):
        units.setdefault(source.parent, []).append(source)
    keys = {folder: content_key(toolchain, _closure_key(units[folder])) for folder in units}

    def compile_object(folder: Path) -> Path:
        def build(target: Path) -> None:
            lines = (f'#include "{path.relative_to(MODEL_DIR)}"\n' for path in units[folder])
            Sources("".join(lines)).write(target.parent, "unit.cpp")
            compiler.run([*flags, "-c", "unit.cpp", "-o", target], target.parent)

        return cached_file(f"object-{keys[folder]}.o", build)

    def link(library: Path) -> None:
        # So that the build does not end on one long unit.
        largest_first = sorted(units, key=lambda folder: -len(units[folder]))
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            objects = list(pool.map(compile_object, largest_first))
        finally:
            pool.shutdown(cancel_futures=True)
        compiler.run([*LINK_FLAGS, "-pthread", *objects, "-o", library], library.parent)

    return cached_file(f"model-{content_key(*keys.values())}.so", link)


def build_kernel(compiler: Compiler, sources: Sources, hand_written: bool = False) -> Path:
    """A kernel's shared library, which needs the model's to be loaded first."""
    flags = (*_KERNEL_FLAGS, *(_CLANG_FLAGS if compiler.is_clang else _GCC_FLAGS))
    headers = _closure_key([MODEL_DIR / _PRELUDE, *MODEL_DIR.glob("*.h")])
    unit = Sources(f'#include "{_PRELUDE}"\n{sources.text}', sources.headers, sources.include_dirs)

    def prepare() -> list[str]:
        if hand_written:
            _refuse_doubles(compiler, unit)
        return _precompiled_prelude(compiler, flags)

    return build_library(
        compiler,
        unit,
        flags,
        # The model brings the C and C++ libraries with it.
        link_flags=() if compiler.is_clang else ("-nodefaultlibs", "-lgcc"),
        depends_on=content_key(headers, str(hand_written)),
        prepare=prepare,
    )


def _refuse_doubles(compiler: Compiler, unit: Sources) -> None:
    flags = (*_SHARED_FLAGS, "-w", "-fno-builtin", *ASSEMBLY_FLAGS)
    folders = [f"-I{folder}" for folder in unit.include_dirs]
    with scratch_folder("cpu") as folder:
        unit.write(folder, "main.cpp")
        prelude = _precompiled_prelude(compiler, flags)
        assembly = compiler.run([*flags, *folders, *prelude, "-S", "main.cpp", "-o", "-"], folder)
    own = [
        (file, line)
        for file, line in double_arithmetic(assembly.decode(errors="replace"), EXPORT)
        if any(map(Path(file).is_relative_to, unit.include_dirs))
        and not Path(file).is_relative_to(MODEL_DIR)
    ]
    if own:
        raise BuildError("\n".join(f"{f}:{n}: error: {DOUBLES}" for f, n in sorted(set(own))))


def _precompiled_prelude(compiler: Compiler, flags: tuple[str, ...]) -> list[str]:
    prelude = MODEL_DIR / _PRELUDE

    def build(target: Path) -> None:
        compiler.run([*flags, "-x", "c++-header", prelude, "-o", target], target.parent)

    # Clang refuses a precompiled header whose sources have been touched since.
    touched = (str(path.stat().st_mtime_ns) for path in _closure([prelude]) if compiler.is_clang)
    key = content_key(toolchain_key(compiler, flags), _closure_key([prelude]), *touched)
    precompiled = cached_file(f"prelude-{key}.h.gch", build)
    if compiler.is_clang:
        return ["-include-pch", str(precompiled)]
    return ["-Winvalid-pch", "-include", str(precompiled.with_suffix(""))]


@functools.cache
def _read(path: Path) -> tuple[str, tuple[Path, ...]]:
    """A model file's key, and the model files that it includes."""
    text = path.read_bytes()
    names = [name.decode() for name in _INCLUDE.findall(text)]
    candidates = [folder / name for name in names for folder in (path.parent, MODEL_DIR)]
    return content_key(text), tuple(file for file in candidates if file.is_file())


def _closure(roots: Iterable[Path]) -> list[Path]:
    found = set(roots)
    pending = list(found)
    while pending:
        new = set(_read(pending.pop())[1]) - found
        found |= new
        pending += new
    return sorted(found)


def _closure_key(roots: Iterable[Path]) -> str:
    return content_key(*(_read(path)[0] for path in _closure(roots)))
