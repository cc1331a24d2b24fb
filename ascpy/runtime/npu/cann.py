"""Finding CANN, and building Ascend C for the device with its compiler, bisheng."""

import functools
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ascpy.runtime.build.cache import cached_entry, content_key, scratch_folder
from ascpy.runtime.build.library import Sources, included_key
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.faults import BuildError, ToolchainError

ARCHITECTURE = "dav-3510"
# Where the installer puts CANN for root, and for any other user.
USUAL_HOMES = ("/usr/local/Ascend/cann", "~/Ascend/cann")

_MAIN = "main.asc"
# An upgrade of CANN's headers replaces this one.
_API_HEADER = "asc/include/kernel_operator.h"
_SYNC_LOG = "--cce-auto-sync-log"
_PATH_OPTION = re.compile(r"-(I|isystem|iquote|idirafter|include|imacros)")
_AUTO_SYNC = re.compile(r"--?cce-auto-sync(?:=(.*))?")


@dataclass(frozen=True)
class BuildOptions:
    """Those of `@jit` that reach bisheng."""

    debug: bool = False
    opt_level: int | None = 3
    auto_sync: bool | None = True
    auto_sync_log: str | None = ""
    bisheng_options: tuple[str, ...] = ()
    always_compile: bool = False

    @classmethod
    def of(cls, options: Any) -> "BuildOptions":
        """From a CompileOptions."""
        values = {field.name: getattr(options, field.name) for field in fields(cls)}
        values["bisheng_options"] = tuple(options.bisheng_options or ())
        return cls(**values)

    def flags(self) -> list[str]:
        # Bisheng has no -O1.
        flags = [f"-O{2 if self.opt_level in (1, 2) else 3}"]
        if self.auto_sync is False:
            flags.append("--cce-auto-sync=off")
        elif self.auto_sync_log:
            flags.append(f"{_SYNC_LOG}={Path(self.auto_sync_log).absolute()}")
        flags += self.bisheng_options
        # The log takes its line numbers from the debugging information.
        if self.debug or any(flag.startswith(_SYNC_LOG) for flag in flags):
            flags.insert(1, "-g")
        return flags

    @property
    def orders_scalars(self) -> bool:
        """Whether bisheng puts flags between scalar accesses and the calls on tensors."""
        settings = [found[1] for flag in self.flags() if (found := _AUTO_SYNC.fullmatch(flag))]
        return not settings or settings[-1] in (None, "on", "true", "1")


@dataclass(frozen=True)
class Cann:
    """An installation of CANN."""

    home: Path
    bisheng: Compiler

    @contextmanager
    def library(self, sources: Sources, options: BuildOptions) -> Iterator[Path]:
        """The shared library of `sources`, which the caller loads before the context ends."""
        folders = [*sources.include_dirs, self.home / "include"]
        flags = [
            *("-shared", "-fPIC", "-std=c++17", f"--npu-arch={ARCHITECTURE}"),
            # Or a kernel named `saxpy` would launch the function of torch's BLAS.
            "-Wl,-Bsymbolic",
            *(f"-I{folder}" for folder in folders),
            *options.flags(),
        ]

        def build(library: Path) -> None:
            sources.write(library.parent, _MAIN)
            # In the user's folder, which is what a relative path among the options means.
            arguments: list[str | Path] = [library.parent / _MAIN, "-o", library, *flags]
            self.bisheng.run(arguments, library.parent, Path.cwd())
            if not library.is_file():
                raise BuildError(f"{self.bisheng} reported no error, but wrote no library")

        # Only a real build writes the log.
        is_kept = not (options.always_compile or options.auto_sync_log)
        if is_kept and (key := self._key(sources, options, flags)):
            with cached_entry(f"kernel-{key}.so", build, "npu") as library:
                yield library
        else:
            with scratch_folder("npu") as folder:
                build(library := folder / "kernel.so")
                yield library

    def _key(self, sources: Sources, options: BuildOptions, flags: list[str]) -> str | None:
        """None if bisheng cannot say what they include. If that is an error, the build tells it."""
        installed = [Path(self.bisheng.command[0]).resolve(), self.home / _API_HEADER]
        parts = [f"{path} {path.stat().st_mtime_ns}" for path in installed if path.exists()]
        if sources.include_dirs or any(map(_PATH_OPTION.match, options.bisheng_options)):
            try:
                parts.append(included_key(self.bisheng, sources, flags, _MAIN, Path.cwd()))
            except BuildError:
                return None
        return content_key(self.bisheng.version, *parts, *flags, sources.key)


def require_cann() -> Cann:
    """The CANN that `ASCEND_HOME_PATH` names, or an error that says where it was looked for."""
    home = os.environ.get("ASCEND_HOME_PATH", "")
    if not home:
        scripts = [Path(os.path.expanduser(folder), "set_env.sh") for folder in USUAL_HOMES]
        installed = next((script for script in scripts if script.is_file()), None)
        raise ToolchainError(
            "building for the NPU needs CANN and its bisheng, and ASCEND_HOME_PATH is not set. "
            + (
                f"Run `source {installed}` first."
                if installed
                else f"Nor is there a set_env.sh in {' or '.join(USUAL_HOMES)}. "
                "Install CANN 9.1 or later, and source its set_env.sh."
            )
        )
    return _installed_at(Path(home).absolute(), os.environ.get("PATH", os.defpath))


@functools.cache
def _installed_at(home: Path, path: str) -> Cann:
    if not home.is_dir():
        raise ToolchainError(
            f"ASCEND_HOME_PATH is {home}, which is not a folder. Source CANN's set_env.sh again."
        )
    folders = [home / f"{platform.machine()}-linux" / "ccec_compiler" / "bin", home / "bin"]
    candidates = [*(str(folder / "bisheng") for folder in folders), "bisheng"]
    found = next(filter(None, (shutil.which(name, path=path) for name in candidates)), None)
    if found is None:
        raise ToolchainError(
            f"building for the NPU needs CANN's compiler, bisheng, which is not in {folders[0]}, "
            f"in {folders[1]} or on PATH. Install the CANN toolkit, 9.1 or later."
        )
    try:
        banner = subprocess.run([found, "--version"], capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise ToolchainError(
            f"{found} cannot be run ({error}). Source CANN's set_env.sh, which sets its libraries."
        ) from None
    version = banner.decode(errors="replace").partition("\n")[0]
    return Cann(home, Compiler((os.path.abspath(found),), version))
