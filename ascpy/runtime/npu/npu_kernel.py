"""Launching Ascend C on an NPU."""

import ctypes
import functools
import os
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from ascpy.dialects.target import KernelType
from ascpy.runtime.arguments import (
    Buffer,
    DeviceBuffer,
    HostBuffer,
    mark_changed,
    spread,
    with_addresses,
)
from ascpy.runtime.build.library import Sources
from ascpy.runtime.cpu.cpu_kernel import fitted, macros_of, require_entry
from ascpy.runtime.cpu.entry import Parameter
from ascpy.runtime.cpu.model import watchers
from ascpy.runtime.faults import BuildError, LaunchError
from ascpy.runtime.npu.cann import BuildOptions, Cann, require_cann
from ascpy.runtime.npu.device import Device, Staging
from ascpy.templates import template_environment

Value = Buffer | bytes | None

_TEMPLATES = template_environment()
_DEFAULT_OPTIONS = BuildOptions()
_pointer = struct.Struct("P").pack


class _Parameter(ctypes.Structure):
    _fields_ = (
        ("family", ctypes.c_char_p),
        ("bytes", ctypes.c_uint32),
        ("pointer", ctypes.c_bool),
        ("constant", ctypes.c_bool),
    )

    def described(self) -> Parameter:
        family = self.family.decode()
        dtype = family if family in ("", "bool") else f"{family}{8 * self.bytes}"
        return Parameter(dtype, 0 if self.pointer else self.bytes, self.pointer)


class _Loaded(NamedTuple):
    library: ctypes.CDLL
    parameters: tuple[Parameter, ...]
    # The bytes of all of them, and the positions of the pointers that are not to const.
    nbytes: int
    writable: tuple[int, ...]


class NpuKernel:
    """The kernel `entry` of `source`, built with a launcher at its first launch.

    `types` spells its parameters for the host; without them the compiler deduces them.
    `cores_meet` says that all its cores must run at once. `written` has the positions of the arrays
    that it may write; by default, all that are not const. An `operator_entry` gets the tiling
    macros, which only CANN's operator build has. The rest is as for CpuKernel.
    """

    def __init__(
        self,
        source: str,
        entry: str,
        *,
        types: Sequence[str] | None = None,
        cores_meet: bool = False,
        cores: KernelType = KernelType.VECTOR,
        written: Collection[int] | None = None,
        operator_entry: bool = False,
        headers: Mapping[str, str] = MappingProxyType({}),
        include_dirs: Iterable[str | os.PathLike[str]] = (),
        defines: Mapping[str, object] | None = None,
        options: BuildOptions = _DEFAULT_OPTIONS,
    ) -> None:
        require_entry(entry)
        self.entry, self._cores_meet, self._options = entry, cores_meet, options
        self._written, self._has_groups = written, bool(cores.cubes)
        text = _TEMPLATES.get_template("npu/launched.asc.j2").render(
            macros=macros_of(defines),
            operator_entry=operator_entry,
            source=source,
            entry=entry,
            types=types,
        )
        folders = [Path(folder).absolute() for folder in include_dirs]
        self._sources = Sources(text, dict(headers), folders)
        self._built: dict[Cann, _Loaded] = {}
        self._last: tuple[Device, _Loaded] | None = None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The entry's C++ parameters. Builds the kernel."""
        return self._loaded(require_cann()).parameters

    def launch(
        self,
        device: Device,
        cores: int,
        args: Sequence[Value],
        stream: object = None,
    ) -> None:
        """Queues the kernel. It waits only if there are writable host buffers to copy back."""
        self._require_launchable(device, cores)
        other = None if stream is None else device.other_stream(stream)
        if other is None and device.is_current():
            self._queue(device, cores, args)
            return
        with device.selected(other):
            self._queue(device, cores, args)
        # The allocator must not give away a tensor's memory while another stream may use it.
        for value in spread(args) if other and cores else ():
            if isinstance(value, DeviceBuffer):
                value.owner.record_stream(other)

    def _queue(self, device: Device, cores: int, args: Sequence[Value]) -> None:
        is_staged = HostBuffer in map(type, args)
        packed = b"" if is_staged else _packed(device, args)
        if cores == 0:
            return
        known, arrays = self._last, None
        loaded = known[1] if known and known[0] is device else self._loaded(device.cann)
        if is_staged or len(packed) != loaded.nbytes or len(args) != len(loaded.parameters):
            # The copies last until the launch is queued.
            packed, arrays, _tables = _staged(device, fitted(self.entry, loaded.parameters, args))
        if status := loaded.library.ascpy_launch(cores, device.stream_handle(), packed):
            reason = (loaded.library.ascpy_reason() or b"").decode(errors="replace").strip()
            raise LaunchError(
                f"{device} refused to launch {self.entry} on {cores} cores, with ACL error "
                f"{status}{': ' * bool(reason)}{reason}"
            )
        if not known or known[0] is not device:
            device.prove()
            self._last = device, loaded
        written: list[Any] = [
            args[at] for at in (loaded.writable if self._written is None else self._written)
        ]
        if arrays:
            arrays.copy_back()
            written = spread(written)
        mark_changed(written)

    def _require_launchable(self, device: Device, cores: int) -> None:
        if watchers.get():
            raise RuntimeError(
                f"asc.profile() models launches on the CPU, and {self.entry} would run on "
                f"{device}; profile it on host arrays with Backend.Model, or measure it with msprof"
            )
        if self._cores_meet and cores > (most := device.vector_cores // (1 + self._has_groups)):
            noun = "groups" if self._has_groups else "vector cores"
            raise ValueError(
                f"{self.entry} waits for all its cores, so {cores} would hang {device}, which has "
                f"{most} {noun}; launch it on no more than those"
            )

    def _loaded(self, cann: Cann) -> _Loaded:
        if cann not in self._built:
            try:
                with cann.library(self._sources, self._options) as path:
                    self._built[cann] = _load(path)
            except BuildError as error:
                raise BuildError(f"cannot build '{self.entry}' for the NPU:\n{error}") from None
        return self._built[cann]


def _staged(device: Device, values: Sequence[Value]) -> tuple[bytes, Staging, Staging]:
    """For arguments of which some are on the host: their bytes, the arrays and the tables."""
    arrays = Staging(device, (each for each in spread(values) if isinstance(each, HostBuffer)))

    def pointer(buffer: Buffer, staging: Staging = arrays) -> bytes:
        if isinstance(buffer, HostBuffer):
            return _pointer(staging.address(buffer))
        return _packed(device, [buffer])

    # A list's table can be written only once its members are on the device.
    filled = {v: with_addresses(v, pointer) for v in values if isinstance(v, Buffer) and v.members}
    tables = Staging(device, filled.values())
    placed = [
        (pointer(filled[v], tables) if v.members else pointer(v)) if isinstance(v, Buffer) else v
        for v in values
    ]
    return _packed(device, placed), arrays, tables


def _packed(device: Device, values: Sequence[Value]) -> bytes:
    """The bytes for a launch, of which every array is on the device."""
    parts = []
    for value in values:
        if isinstance(value, bytes):
            parts.append(value)
        elif value is None:
            parts.append(_pointer(0))
        elif device.is_plain(value.owner):
            parts.append(_pointer(value.address))
        else:
            raise ValueError(
                f"argument '{value.name}' has one of the NPU's tiled formats; "
                f"pass torch_npu.npu_format_cast({value.name}, 2), which is ND"
            )
    return b"".join(parts)


@functools.lru_cache(maxsize=512)
def _shared_kernel(source: str, entry: str, headers: Any, **facts: Any) -> NpuKernel:
    return NpuKernel(source, entry, headers=dict(headers), **facts)


def emitted_kernel(
    source: str,
    entry: str,
    headers: Mapping[str, str],
    types: Sequence[str],
    cores_meet: bool,
    cores: KernelType,
    written: Collection[int],
    options: BuildOptions,
) -> NpuKernel:
    """For equal C++ it is one object, and so is loaded once, unless the options forbid that."""
    make = _shared_kernel.__wrapped__ if options.always_compile else _shared_kernel
    facts = {"types": tuple(types), "cores_meet": cores_meet, "written": tuple(sorted(written))}
    return make(source, entry, tuple(headers.items()), options=options, cores=cores, **facts)


def _load(path: Path) -> _Loaded:
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise BuildError(
            f"it was built, but cannot be loaded: {error}. "
            "CANN's libraries must be on LD_LIBRARY_PATH when Python starts; source its set_env.sh."
        ) from None
    if not hasattr(library, "ascpy_launch"):
        raise BuildError("it was built without its launcher; check bisheng_options")
    library.ascpy_launch.argtypes = (ctypes.c_uint32, ctypes.c_void_p, ctypes.c_char_p)
    library.ascpy_reason.restype = ctypes.c_char_p
    library.ascpy_parameters.restype = ctypes.POINTER(_Parameter)
    count = ctypes.c_uint32()
    listed = library.ascpy_parameters(ctypes.byref(count))[: count.value]
    nbytes = sum(len(_pointer(0)) if each.pointer else each.bytes for each in listed)
    writable = tuple(at for at, each in enumerate(listed) if each.pointer and not each.constant)
    return _Loaded(library, tuple(each.described() for each in listed), nbytes, writable)
