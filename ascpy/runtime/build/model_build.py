"""Building the CPU model, once, and kernels against it."""

import functools
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from ascpy.dialects.target import CoreKind
from ascpy.runtime.build.cache import cached_entry, content_key, scratch_folder
from ascpy.runtime.build.double_arithmetic import ASSEMBLY_FLAGS, DOUBLES, double_arithmetic
from ascpy.runtime.build.library import (
    EXACT_FLAGS,
    LINK_FLAGS,
    Sources,
    built_library,
    included_key,
    toolchain_key,
)
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.cpu.chip import chip_flag
from ascpy.runtime.cpu.entry import EXPORT
from ascpy.runtime.faults import BuildError

MODEL_DIR = Path(__file__).resolve().parents[2] / "model"

_PRELUDE = "machine/prelude.h"

# What any source that includes the model needs.
INCLUDE_FLAGS = (f"-I{MODEL_DIR}", chip_flag())
_SHARED_FLAGS = (*EXACT_FLAGS, "-fno-exceptions", "-fno-math-errno", *INCLUDE_FLAGS)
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


def _like_bisheng(compiler: Compiler) -> tuple[str, ...]:
    """Bisheng is a clang, which takes some C++17 that g++ takes only like this."""
    return () if compiler.is_clang else ("-std=c++20", "-fpermissive")


def built_model(compiler: Compiler) -> AbstractContextManager[Path]:
    """The model's shared library, to be loaded before the context ends.

    Each folder is one unit, since most of a file's time goes on the standard headers. So no two
    sources of a folder may have a private name in common.
    """
    flags = [*_MODEL_FLAGS, *([] if compiler.is_clang else ["-fvect-cost-model=dynamic"])]
    toolchain = toolchain_key(compiler, flags)
    units: dict[Path, list[Path]] = {}
    for source in _model_files(".cpp"):
        units.setdefault(source.parent, []).append(source)

    def built_object(folder: Path) -> AbstractContextManager[Path]:
        lines = (f'#include "{path.relative_to(MODEL_DIR)}"\n' for path in units[folder])
        unit = Sources("".join(lines))

        def build(target: Path) -> None:
            unit.write(target.parent, "unit.cpp")
            compiler.run([*flags, "-c", "unit.cpp", "-o", target], target.parent)

        key = content_key(toolchain, included_key(compiler, unit, flags))
        return cached_entry(f"object-{key}.o", build)

    def link(library: Path) -> None:
        # So that the build does not end on one long unit.
        largest_first = sorted(units, key=lambda folder: -len(units[folder]))
        with ExitStack() as held:
            pool = ThreadPoolExecutor(os.cpu_count())
            try:
                objects = [*pool.map(lambda f: held.enter_context(built_object(f)), largest_first)]
            finally:
                pool.shutdown(cancel_futures=True)
            compiler.run([*LINK_FLAGS, "-pthread", *objects, "-o", library], library.parent)

    key = content_key(toolchain, _files_key(".h"), _files_key(".cpp"))
    return cached_entry(f"model-{key}.so", link)


def built_kernel(
    compiler: Compiler,
    sources: Sources,
    hand_written: bool = False,
    kind: CoreKind = CoreKind.VECTOR,
) -> AbstractContextManager[Path]:
    """A kernel's shared library for one kind of core. The model's must be loaded first."""
    flags = (*_KERNEL_FLAGS, *(_CLANG_FLAGS if compiler.is_clang else _GCC_FLAGS))
    flags += _like_bisheng(compiler) if hand_written else ()
    headers = [_PRELUDE, *(["api/cube_core.h"] if kind is CoreKind.CUBE else [])]
    includes = "".join(f'#include "{header}"\n' for header in headers)
    unit = Sources(includes + sources.text, sources.headers, sources.include_dirs)

    def prepare() -> AbstractContextManager[list[str]]:
        if hand_written:
            _refuse_doubles(compiler, unit)
        return _precompiled_prelude(compiler, flags)

    return built_library(
        compiler,
        unit,
        flags,
        # The model brings the C and C++ libraries with it.
        link_flags=() if compiler.is_clang else ("-nodefaultlibs", "-lgcc"),
        depends_on=content_key(_files_key(".h"), str(hand_written)),
        prepare=prepare,
    )


def described_kernel(
    compiler: Compiler, sources: Sources, debug_flags: Sequence[str]
) -> AbstractContextManager[Path]:
    """A library of the kernel that is only read, for its debug information."""
    flags = (*_SHARED_FLAGS, "-w", "-fno-builtin", "-fvisibility=hidden", *debug_flags)
    flags += _like_bisheng(compiler)
    unit = Sources(f'#include "{_PRELUDE}"\n{sources.text}', sources.headers, sources.include_dirs)
    return built_library(
        compiler,
        unit,
        flags,
        depends_on=_files_key(".h"),
        prepare=lambda: _precompiled_prelude(compiler, flags),
    )


def _refuse_doubles(compiler: Compiler, unit: Sources) -> None:
    flags = (*_SHARED_FLAGS, "-w", "-fno-builtin", *ASSEMBLY_FLAGS, *_like_bisheng(compiler))
    folders = [f"-I{folder}" for folder in unit.include_dirs]
    with scratch_folder("cpu") as folder, _precompiled_prelude(compiler, flags) as prelude:
        unit.write(folder, "main.cpp")
        assembly = compiler.run([*flags, *folders, *prelude, "-S", "main.cpp", "-o", "-"], folder)
    own = [
        (file, line)
        for file, line in double_arithmetic(assembly.decode(errors="replace"), EXPORT)
        if any(map(Path(file).is_relative_to, unit.include_dirs))
        and not Path(file).is_relative_to(MODEL_DIR)
    ]
    if own:
        raise BuildError("\n".join(f"{f}:{n}: error: {DOUBLES}" for f, n in sorted(set(own))))


@contextmanager
def _precompiled_prelude(compiler: Compiler, flags: tuple[str, ...]) -> Iterator[list[str]]:
    prelude = MODEL_DIR / _PRELUDE

    def build(target: Path) -> None:
        compiler.run([*flags, "-x", "c++-header", prelude, "-o", target], target.parent)

    # Clang refuses a precompiled header whose sources have been touched since.
    touched = (str(path.stat().st_mtime_ns) for path in _model_files(".h") if compiler.is_clang)
    key = content_key(toolchain_key(compiler, flags), _files_key(".h"), *touched)
    with cached_entry(f"prelude-{key}.h.gch", build) as precompiled:
        if compiler.is_clang:
            yield ["-include-pch", str(precompiled)]
        else:
            yield ["-Winvalid-pch", "-include", str(precompiled.with_suffix(""))]


@functools.cache
def _model_files(suffix: str) -> list[Path]:
    return sorted(MODEL_DIR.rglob(f"*{suffix}"))


@functools.cache
def _files_key(suffix: str) -> str:
    """Reading them all is far quicker than asking the compiler which ones a build includes."""
    return content_key(*(path.read_bytes() for path in _model_files(suffix)))
