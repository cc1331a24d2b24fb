"""Launching Ascend C on the CPU model."""

import functools
import operator
import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from numbers import Number
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ascpy.dialects.target import MAX_CORES, CoreKind
from ascpy.runtime.arguments import Buffer, HostBuffer, address_of
from ascpy.runtime.build.compiler_errors import blame_inline, explain
from ascpy.runtime.build.kernel_type import kernel_type
from ascpy.runtime.build.library import Sources
from ascpy.runtime.build.model_build import built_kernel
from ascpy.runtime.build.toolchain import require_compiler
from ascpy.runtime.cpu.entry import Parameter, Program, with_export
from ascpy.runtime.cpu.model import Model, load_model
from ascpy.runtime.faults import BuildError, KernelFault, KernelWarning

_ENTRY = re.compile(r"(?!\d)[\w:]+(<(?:[\w:<>, +\-*%?=!|&()]|/(?![/*]))*>)?")
_FORMS = "kernel[cores](...) or kernel[cores, stream](...)"
_NO_GRIDS = "for a grid, multiply its sides, and split asc.get_block_idx() with divmod"
_LOWEST_ADDRESS = 1 << 22


def launch_grid(key: object) -> tuple[int, object]:
    """The cores and the stream (or None) in `kernel[cores]` or `kernel[cores, stream]`."""
    if type(key) is int and 0 <= key <= MAX_CORES:
        return key, None
    parts: tuple[Any, ...] = key if isinstance(key, tuple) else (key,)
    if len(parts) not in (1, 2):
        raise TypeError(f"launch a kernel as {_FORMS}; {_NO_GRIDS}")
    if isinstance(parts[0], bool) or not hasattr(parts[0], "__index__"):
        raise TypeError(f"the number of cores must be an integer, not {type(parts[0]).__name__}")
    cores, stream = operator.index(parts[0]), parts[1] if len(parts) == 2 else None
    if not 0 <= cores <= MAX_CORES:
        raise ValueError(f"cannot launch on {cores} cores: the number must be 0 to {MAX_CORES}")
    if stream is not None and _is_a_size(stream):
        raise TypeError(f"{stream!r} is not a stream; launch a kernel as {_FORMS}; {_NO_GRIDS}")
    return cores, stream


def _is_a_size(stream: Any) -> bool:
    """A raw handle is an address, or 0 for the current stream."""
    if isinstance(stream, int):
        return 0 != stream < _LOWEST_ADDRESS
    return isinstance(stream, Number | tuple | list) or hasattr(stream, "shape")


class CpuKernel:
    """The function `entry` of the C++ `source`, built at its first launch.

    `headers` are files beside the source, by name. `defines` are macros; None defines one as 1.
    A relative include folder is among those headers.
    `hand_written` has the files in `include_dirs` checked for what no pass has ruled out.
    """

    def __init__(
        self,
        source: str,
        entry: str,
        *,
        headers: Mapping[str, str] = MappingProxyType({}),
        include_dirs: Iterable[str | os.PathLike[str]] = (),
        defines: Mapping[str, object] | None = None,
        auto_sync: bool = True,
        freed_ub_bytes: int = 0,
        hand_written: bool = False,
    ) -> None:
        require_entry(entry)
        self.entry, self._source, self._hand_written = entry, source, hand_written
        text = f'{macros_of(defines)}#line 1 "{entry}.cpp"\n{source}'
        text, folders = (
            with_export(text, entry, auto_sync, freed_ub_bytes),
            [*map(Path, include_dirs)],
        )
        self.sources = Sources(text, dict(headers), folders)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The entry's C++ parameters. Builds the kernel."""
        return self._loaded[1].parameters

    def launch(self, cores: int, args: Sequence[Buffer | bytes | None]) -> None:
        """Runs the kernel on `cores` cores, and raises its first fault.

        `bytes` are the value of a scalar or struct parameter, or for a pointer, tiling data in GM.
        """
        cores, _ = launch_grid(cores)
        warn = _warns()
        if cores == 0:
            return
        model, program = self._loaded
        values = fitted(self.entry, program.parameters, args)
        for found in model.run(program, cores, values, warn):
            details = (str(found), found.kind, found.file, found.line, found.core)
            if found.fatal:
                raise KernelFault(*details)
            # With no registry, so that every launch shows its own faults.
            warnings.warn_explicit(KernelWarning(*details), KernelWarning, found.file, found.line)

    @functools.cached_property
    def _loaded(self) -> tuple[Model, Program]:
        compiler = require_compiler()
        model = load_model(compiler)
        with ExitStack() as held:
            try:
                declared = kernel_type(compiler, self.sources, self.entry)
                libraries = {
                    kind: held.enter_context(
                        built_kernel(compiler, self.sources, self._hand_written, kind)
                    )
                    for kind in dict.fromkeys(declared.members)
                }
            except BuildError as error:
                raise blame_inline(error, self._source) or explain(error, self.entry) from None
            entries = {kind: model.load(library) for kind, library in libraries.items()}
        return model, Program(declared, entries.get(CoreKind.CUBE), entries.get(CoreKind.VECTOR))


def is_entry(entry: str) -> bool:
    return bool(_ENTRY.fullmatch(entry))


def require_entry(entry: str) -> None:
    if not is_entry(entry):
        raise ValueError(f"the entry {entry!r} is not the name of a function, or a template-id")


def macros_of(defines: Mapping[str, object] | None) -> str:
    return "".join(_define(name, value) for name, value in (defines or {}).items())


def _define(name: str, value: object) -> str:
    text = str(int(value) if isinstance(value, bool) else 1 if value is None else value)
    if not name.isidentifier() or re.search(r"[\r\n]|\\\s*$", text):
        raise ValueError(f"cannot define {name!r} as {text!r}: a macro is a name and one line")
    return f"#define {name} {text}\n"


def _warns() -> bool:
    mode = os.environ.get("ASCPY_CHECK", "")
    if mode not in ("", "error", "warn"):
        raise ValueError(f"ASCPY_CHECK is {mode!r}; set it to 'warn' or 'error', or unset it")
    return mode == "warn"


def tiling_buffer(name: str, data: bytes) -> HostBuffer:
    """`data` as read-only GM."""
    return HostBuffer(name, address_of(data), len(data), "uint8", False, data)


def fitted(
    entry: str, parameters: Sequence[Parameter], args: Sequence[Buffer | bytes | None]
) -> list[Buffer | bytes | None]:
    """The arguments, checked against the built entry's parameters."""
    if len(args) != len(parameters):
        raise TypeError(f"{entry} takes {len(parameters)} arguments, and {len(args)} were given")
    return [_fit(index, *pair) for index, pair in enumerate(zip(parameters, args, strict=True))]


def _fit(index: int, parameter: Parameter, value: Buffer | bytes | None) -> Buffer | bytes | None:
    if parameter.is_pointer:
        return tiling_buffer("tiling", value) if isinstance(value, bytes) else value
    if not isinstance(value, bytes) or len(value) != parameter.nbytes:
        raise TypeError(f"argument {index + 1} is passed by value, as {parameter.nbytes} bytes")
    return value
