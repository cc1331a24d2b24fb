"""Finding and running the host's C++ compiler."""

import functools
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ascpy.runtime.faults import BuildError, ToolchainError

_CANDIDATES = ("g++", "clang++", "c++")


@dataclass(frozen=True)
class Compiler:
    """A C++ compiler that takes GCC's options."""

    command: tuple[str, ...]
    version: str

    def __str__(self) -> str:
        return f"{shlex.join(self.command)} ({self.version})"

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version

    def run(self, arguments: Sequence[str | Path], folder: Path, cwd: Path | None = None) -> bytes:
        """Runs the compiler and returns its output, or raises its diagnostics.

        Its temporary files go in `folder`, which is also where it runs unless `cwd` is given.
        """
        result = subprocess.run(
            [*self.command, *arguments],
            cwd=cwd or folder,
            # Diagnostics are read by a program as well as by the user.
            env={**os.environ, "LC_ALL": "C", "TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if result.returncode != 0:
            diagnostics = result.stderr.decode(errors="replace").rstrip()
            raise BuildError(diagnostics or f"{self} failed with status {result.returncode}")
        return result.stdout


def find_compiler() -> Compiler | None:
    """The compiler that `CXX` names, or else the first usual one on `PATH`; None without one."""
    return _search(os.environ.get("CXX", "").strip(), os.environ.get("PATH", os.defpath))


def require_compiler() -> Compiler:
    """As `find_compiler`, but says what to install if there is none."""
    if compiler := find_compiler():
        return compiler
    if named := os.environ.get("CXX", "").strip():
        raise ToolchainError(
            f"CXX names the C++ compiler {named!r}, which cannot be run. "
            "Set CXX to g++ or clang++, or unset it."
        )
    raise ToolchainError(
        f"running a kernel on the CPU needs a C++ compiler, and none of {', '.join(_CANDIDATES)} "
        "is on PATH. Install g++ or clang++, or set CXX."
    )


@functools.cache
def _search(named: str, path: str) -> Compiler | None:
    for program, *options in [shlex.split(named)] if named else [[name] for name in _CANDIDATES]:
        found = shutil.which(program, path=path)
        if found is None:
            continue
        command = (os.path.abspath(found), *options)
        try:
            banner = subprocess.run([*command, "--version"], capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            continue
        return Compiler(command, banner.decode(errors="replace").partition("\n")[0])
    return None
