"""Building C++ source into a shared library, through the cache."""

import platform
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ascpy.runtime.build.cache import cached_file, content_key
from ascpy.runtime.build.toolchain import Compiler

# Arithmetic must be exactly what the source says, and an endless loop must stay one.
EXACT_FLAGS = (
    "-std=c++17",
    "-fPIC",
    "-pipe",
    "-fwrapv",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-finite-loops",
)
# Symbols may stay undefined, to be found in what the process has already loaded.
LINK_FLAGS = ("-shared", *(("-undefined", "dynamic_lookup") if sys.platform == "darwin" else ()))

_MAIN = "main.cpp"


@dataclass(frozen=True)
class Sources:
    """One translation unit, and the headers that go beside it."""

    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    include_dirs: Sequence[Path] = ()

    def write(self, folder: Path, main: str = _MAIN) -> None:
        for name, text in {**self.headers, main: self.text}.items():
            path = folder / name
            if not path.resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"the header name {name!r} must be a relative path with no '..'")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="surrogateescape")


def toolchain_key(compiler: Compiler, flags: Sequence[str]) -> str:
    """Everything but the source that decides what a build gives."""
    return content_key(str(compiler), sys.platform, platform.machine(), *flags)


def build_library(
    compiler: Compiler,
    sources: Sources,
    flags: Sequence[str] = EXACT_FLAGS,
    *,
    link_flags: Sequence[str] = (),
    depends_on: str = "",
    prepare: Callable[[], Sequence[str]] = tuple,
) -> Path:
    """The cached shared library of `sources`.

    What they include from `include_dirs` counts in its key; `depends_on` stands for any other file
    that does. `prepare` runs only if a build is needed, and returns more flags for it.
    """
    flags = [*flags, *(f"-I{folder}" for folder in sources.include_dirs)]
    key = content_key(
        toolchain_key(compiler, [*flags, *link_flags]),
        depends_on,
        sources.text,
        *(part for header in sorted(sources.headers.items()) for part in header),
        _preprocess(compiler, sources, flags) if sources.include_dirs else "",
    )

    def build(library: Path) -> None:
        sources.write(library.parent)
        # Two steps, so that no compile flag brings a run-time library into the link.
        compiler.run([*flags, *prepare(), "-c", _MAIN, "-o", "main.o"], library.parent)
        compiler.run([*LINK_FLAGS, "main.o", *link_flags, "-o", library], library.parent)

    return cached_file(f"library-{key}.so", build)


def _preprocess(compiler: Compiler, sources: Sources, flags: Sequence[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        sources.write(Path(folder))
        return compiler.run([*flags, "-E", _MAIN], Path(folder))
