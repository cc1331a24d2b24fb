"""Launching Ascend C on an NPU."""

import ctypes
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from ascpy.runtime.arguments import Buffer, DeviceBuffer, HostBuffer, spread
from ascpy.runtime.cann import BuildOptions, Cann, require_cann
from ascpy.runtime.cpu import fitted, macros_of, require_entry
from ascpy.runtime.device import Device, Staging
from ascpy.runtime.entry import Parameter
from ascpy.runtime.faults import BuildError, LaunchError
from ascpy.runtime.library import Sources
from ascpy.runtime.model import address_of, watchers
from ascpy.runtime.tensor_lists import with_addresses
from ascpy.templates import template_environment

_TEMPLATES = template_environment()
_DEFAULT_OPTIONS = BuildOptions()


class _Parameter(ctypes.Structure):
    _fields_ = (
        ("family", ctypes.c_char_p),
        ("bytes", ctypes.c_uint32),
        ("pointer", ctypes.c_bool),
    )

    def described(self) -> Parameter:
        family = self.family.decode()
        dtype = family if family in ("", "bool") else f"{family}{8 * self.bytes}"
        return Parameter(dtype, 0 if self.pointer else self.bytes, self.pointer)


class _Loaded(NamedTuple):
    library: ctypes.CDLL
    parameters: tuple[Parameter, ...]


class NpuKernel:
    """The kernel `entry` of `source`, built with a launcher at its first launch.

    `types` spells its parameters for the host; without them the compiler deduces them.
    `cores_meet` says that all its cores must run at once. An `operator_entry` gets the tiling
    macros, which only CANN's operator build has. The rest is as for CpuKernel.
    """

    def __init__(
        self,
        source: str,
        entry: str,
        *,
        types: Sequence[str] | None = None,
        cores_meet: bool = False,
        operator_entry: bool = False,
        headers: Mapping[str, str] = MappingProxyType({}),
        include_dirs: Iterable[str | os.PathLike[str]] = (),
        defines: Mapping[str, object] | None = None,
        options: BuildOptions = _DEFAULT_OPTIONS,
    ) -> None:
        require_entry(entry)
        self.entry, self._cores_meet, self._options = entry, cores_meet, options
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

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The entry's C++ parameters. Builds the kernel."""
        return self._loaded().parameters

    def launch(
        self,
        device: Device,
        cores: int,
        args: Sequence[Buffer | bytes | None],
        stream: object = None,
    ) -> None:
        """Queues the kernel. It waits only if there are writable host buffers to copy back."""
        self._require_launchable(device, cores, spread(args))
        with device.selected(stream) as queue:
            if cores == 0:
                return
            library, parameters = self._loaded()
            values = fitted(self.entry, parameters, args)
            arrays = spread(values)
            staging = Staging(device, (each for each in arrays if isinstance(each, HostBuffer)))
            # A list's table can be written only once its members are on the device.
            tables = {
                id(value): with_addresses(value, lambda member: _packed(member, staging))
                for value in values
                if isinstance(value, Buffer) and value.members
            }
            listed = Staging(device, tables.values())
            packed = [
                _packed(tables[id(value)], listed)
                if id(value) in tables
                else _packed(value, staging)
                for value in values
            ]
            pointers = (ctypes.c_void_p * len(packed))(*map(address_of, packed))
            status = library.ascpy_launch(cores, queue.handle(), pointers)
            if status != 0:
                reason = (library.ascpy_reason() or b"").decode(errors="replace").strip()
                raise LaunchError(
                    f"{device} refused to launch {self.entry} on {cores} cores, with ACL error "
                    f"{status}{': ' * bool(reason)}{reason}"
                )
            for value in arrays:
                if isinstance(value, DeviceBuffer):
                    queue.holds(value.owner)
            staging.copy_back()

    def _require_launchable(self, device: Device, cores: int, args: Sequence[object]) -> None:
        if watchers.get():
            raise RuntimeError(
                f"asc.profile() models launches on the CPU, and {self.entry} would run on "
                f"{device}; profile it on host arrays with Backend.Model, or measure it with msprof"
            )
        if self._cores_meet and cores > device.vector_cores:
            raise ValueError(
                f"{self.entry} waits for all its cores, so {cores} would hang {device}, which has "
                f"{device.vector_cores} vector cores; launch it on no more than those"
            )
        for value in args:
            if isinstance(value, DeviceBuffer) and not device.is_plain(value.owner):
                raise ValueError(
                    f"argument '{value.name}' has one of the NPU's tiled formats; "
                    f"pass torch_npu.npu_format_cast({value.name}, 2), which is ND"
                )

    def _loaded(self) -> _Loaded:
        cann = require_cann()
        if cann not in self._built:
            try:
                with cann.library(self._sources, self._options) as path:
                    self._built[cann] = _load(path)
            except BuildError as error:
                raise BuildError(f"cannot build '{self.entry}' for the NPU:\n{error}") from None
        return self._built[cann]


@functools.lru_cache(maxsize=512)
def _shared_kernel(
    source: str, entry: str, headers: Any, types: Any, cores_meet: bool, options: BuildOptions
) -> NpuKernel:
    return NpuKernel(
        source, entry, types=types, cores_meet=cores_meet, headers=dict(headers), options=options
    )


def emitted_kernel(
    source: str,
    entry: str,
    headers: Mapping[str, str],
    types: Sequence[str],
    cores_meet: bool,
    options: BuildOptions,
) -> NpuKernel:
    """For equal C++ it is one object, and so is loaded once, unless the options forbid that."""
    make = _shared_kernel.__wrapped__ if options.always_compile else _shared_kernel
    return make(source, entry, tuple(headers.items()), tuple(types), cores_meet, options)


def _packed(value: Buffer | bytes | None, staging: Staging) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, HostBuffer):
        return bytes(ctypes.c_void_p(staging.address(value)))
    return bytes(ctypes.c_void_p(value.address if value else None))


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
    library.ascpy_launch.argtypes = (ctypes.c_uint32, ctypes.c_void_p, ctypes.c_void_p)
    library.ascpy_reason.restype = ctypes.c_char_p
    library.ascpy_parameters.restype = ctypes.POINTER(_Parameter)
    count = ctypes.c_uint32()
    listed = library.ascpy_parameters(ctypes.byref(count))
    return _Loaded(library, tuple(each.described() for each in listed[: count.value]))
