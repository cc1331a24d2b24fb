"""Building C++ source into a shared library, through the cache."""

import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from ascpy.runtime.build.cache import cached_entry, content_key
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.faults import BuildError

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
# A file's name in Make's syntax, and the characters that are escaped in it.
_MAKE_WORD = re.compile(rb"(?:\\ |\S)+")
_MAKE_ESCAPE = re.compile(rb"\\([ #])|\$(\$)")


@dataclass(frozen=True)
class Sources:
    """One translation unit, and the headers that go beside it."""

    text: str
    headers: Mapping[str, str] = field(default_factory=dict)
    include_dirs: Sequence[Path] = ()

    @property
    def key(self) -> str:
        return content_key(
            self.text, *(part for each in sorted(self.headers.items()) for part in each)
        )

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


def included_key(
    compiler: Compiler,
    sources: Sources,
    flags: Sequence[str],
    main: str = _MAIN,
    cwd: Path | None = None,
) -> str:
    """Changes with any file that the compiler reads for `sources`, which its `-M` lists."""
    with tempfile.TemporaryDirectory() as temporary:
        sources.write(folder := Path(temporary), main)
        rules = compiler.run([folder / main if cwd else main, "-M", *flags], folder, cwd)
        words = [w for w in _MAKE_WORD.findall(rules) if w != b"\\" and not w.endswith(b":")]
        names = [os.fsdecode(_MAKE_ESCAPE.sub(rb"\1\2", word)) for word in words]
        paths = [(cwd or folder) / name for name in names]
        if not paths or not all(path.is_file() for path in paths):
            raise BuildError(f"{compiler} did not list the files that it reads")
        return content_key(*(path.read_bytes() for path in paths))


def built_library(
    compiler: Compiler,
    sources: Sources,
    flags: Sequence[str] = EXACT_FLAGS,
    *,
    link_flags: Sequence[str] = (),
    depends_on: str = "",
    prepare: Callable[[], AbstractContextManager[Sequence[str]]] = lambda: nullcontext(()),
) -> AbstractContextManager[Path]:
    """The cached shared library of `sources`, to be loaded before the context ends.

    What they include from `include_dirs` counts in its key; `depends_on` stands for any other file
    that does. `prepare` is entered only if a build is needed, and gives more flags for it.
    """
    flags = [*flags, *(f"-I{folder}" for folder in sources.include_dirs)]
    key = content_key(
        toolchain_key(compiler, [*flags, *link_flags]),
        depends_on,
        sources.key,
        included_key(compiler, sources, flags) if sources.include_dirs else "",
    )

    def build(library: Path) -> None:
        sources.write(library.parent)
        # Two steps, so that no compile flag brings a run-time library into the link.
        with prepare() as more:
            compiler.run([*flags, *more, "-c", _MAIN, "-o", "main.o"], library.parent)
        compiler.run([*LINK_FLAGS, "main.o", *link_flags, "-o", library], library.parent)

    return cached_entry(f"library-{key}.so", build)
