"""The NPU as torch_npu shows it: which device a launch runs on, its streams and its memory."""

import ctypes
import importlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

from ascpy.runtime.arguments import Buffer, HostBuffer, npu_index, spread
from ascpy.runtime.backend import Backend, selected_backend, selected_device
from ascpy.runtime.faults import ToolchainError
from ascpy.runtime.npu.cann import require_cann

# ND, NCHW, NHWC and NCDHW. In any other format, memory is not in the order of the indices.
_ND = 2
_PLAIN_FORMATS = (_ND, 0, 1, 30)
# No element needs more.
_ALIGNMENT = 8
# The devices that have taken a launch, and so need no looking at again.
_proven: dict[int | None, "Device"] = {}


def require_torch_npu() -> Any:
    """The module, once it is known to see a device."""
    try:
        importlib.import_module("torch")
        module = importlib.import_module("torch_npu")
    # It raises several kinds when CANN's libraries or the driver are missing.
    except (ImportError, OSError, RuntimeError) as error:
        raise ToolchainError(
            f"running on the NPU needs torch and torch_npu, and importing them failed: {error}. "
            "Install the torch_npu that matches your torch and CANN, and source CANN's set_env.sh."
        ) from None
    if not module.npu.is_available():
        raise ToolchainError(
            "torch_npu sees no NPU. Check `npu-smi info` and ASCEND_RT_VISIBLE_DEVICES."
        )
    return module


def require_npu(index: int | None = None) -> "Device":
    """The device, or a ToolchainError with everything that a launch on it would lack."""
    known = _proven.get(index)
    if known is not None and known.torch_npu is sys.modules.get("torch_npu"):
        return known
    missing = []
    for require in (require_cann, require_torch_npu):
        try:
            require()
        except ToolchainError as error:
            missing.append(str(error))
    if missing:
        raise ToolchainError("\n".join(missing))
    return Device(index)


def device_for(arrays: Mapping[str, object], stream: object = None) -> "Device | None":
    """Where a call on these arrays runs; None is the CPU model."""
    holders: dict[int | None, str] = {}
    for name, value in arrays.items():
        for member in value if isinstance(value, list | tuple) else [value]:
            holders.setdefault(npu_index(member), name)
    return _device_with(holders, stream)


def device_of(buffers: Sequence[Buffer], stream: object) -> "Device | None":
    """The same for a launch, whose host arrays go to a device only if `set_platform` says so."""
    index = buffers[0].device if buffers else None
    for buffer in buffers:
        if buffer.device != index or index is None:
            break
    else:
        if index is not None:
            return require_npu(index)
    arrays = [each for each in spread(buffers) if not isinstance(each.owner, bytes)]
    holders = {each.device: each.name.partition("[")[0] for each in reversed(arrays)}
    device = _device_with(holders, stream)
    if device and None in holders and selected_backend() is not Backend.NPU:
        name = next(each.name for each in arrays if each.device is None)
        raise ValueError(
            f"argument '{name}' is in host memory, and others are on {device}; "
            f"pass torch.as_tensor({name}).to('{device}')"
        )
    return device


def _device_with(holders: Mapping[int | None, str], stream: object) -> "Device | None":
    """`holders` names an argument on each NPU, and under None one on the host."""
    indices = sorted(index for index in holders if index is not None)
    if len(indices) > 1:
        first, second = indices[:2]
        raise ValueError(
            f"argument '{holders[first]}' is on npu:{first} and '{holders[second]}' on "
            f"npu:{second}; a launch runs on one device, so move them together"
        )
    if indices:
        return require_npu(indices[0])
    if selected_backend() is Backend.NPU or (not holders and npu_index(stream) is not None):
        named = npu_index(stream)
        return require_npu(selected_device() if named is None else named)
    return None


class Device:
    """One Ascend 950; torch_npu's current one if `index` is None."""

    def __init__(self, index: int | None) -> None:
        self.cann = require_cann()
        self.torch_npu = require_torch_npu()
        self.torch = importlib.import_module("torch")
        self._npu = npu = self.torch_npu.npu
        self.index: int = npu.current_device() if index is None else index
        if self.index not in range(npu.device_count()):
            raise ValueError(f"there is no npu:{index}; torch_npu sees {npu.device_count()}")
        self._name = f"npu:{self.index}"
        self._properties = npu.get_device_properties(self.index)
        if not self.name.startswith("Ascend950"):
            raise ToolchainError(f"ascpy builds for the Ascend 950, and {self} is an {self.name}")

    def __str__(self) -> str:
        return self._name

    @property
    def name(self) -> str:
        return str(self._properties.name)

    @property
    def vector_cores(self) -> int:
        return int(self._properties.vector_core_num)

    def is_plain(self, tensor: Any) -> bool:
        return int(self.torch_npu.get_npu_format(tensor)) in _PLAIN_FORMATS

    def plain(self, tensor: Any) -> Any:
        """`tensor`, or a copy, with its elements in order in memory."""
        tensor = tensor.detach()
        if not self.is_plain(tensor):
            tensor = self.torch_npu.npu_format_cast(tensor, _ND)
        return tensor.resolve_conj().resolve_neg().contiguous()

    def empty(self, shape: Iterable[int], dtype: str = "uint8") -> Any:
        return self.torch.empty(tuple(shape), dtype=getattr(self.torch, dtype), device=self._name)

    def other_stream(self, stream: object) -> Any:
        """The stream that a launch names, unless that is the current one."""
        current = self._npu.current_stream(self.index)
        if isinstance(stream, int | ctypes.c_void_p):
            handle = stream if isinstance(stream, int) else stream.value
            if handle and handle != current.npu_stream:
                raise ValueError(
                    f"a raw stream handle must be the current stream of {self}; "
                    "for another stream, pass the torch.npu.Stream itself"
                )
            return None
        if npu_index(stream) is None:
            raise TypeError(f"the stream must be a torch.npu.Stream or None, not {stream!r}")
        if npu_index(stream) != self.index:
            raise ValueError(f"the stream is on npu:{npu_index(stream)}, the tensors on {self}")
        return None if stream == current else stream

    def is_current(self) -> bool:
        return bool(self._npu.current_device() == self.index)

    @contextmanager
    def selected(self, stream: Any) -> Iterator[None]:
        """Makes the device and any `stream` current, so that copies and allocations follow."""
        with self._npu.device(self.index), self._npu.stream(stream) if stream else nullcontext():
            yield

    def stream_handle(self) -> int:
        """The current aclrtStream, to be read just before a launch.

        torch_npu queues its own work for another thread to submit. Reading `npu_stream` waits for
        that queue to empty, so that the kernel comes after what made its inputs.
        """
        stream = self._npu.current_stream(self.index)
        handle: int = stream.npu_stream
        if not handle:
            # That is how a failure in the queue shows; waiting raises it.
            stream.synchronize()
        return handle

    def prove(self) -> None:
        _proven[self.index] = self


class Staging:
    """Copies of host memory on the device. Buffers that overlap do so there too."""

    def __init__(self, device: Device, buffers: Iterable[HostBuffer]) -> None:
        self._device = device
        self._buffers = sorted((b for b in buffers if b.nbytes), key=lambda b: b.address)

    @cached_property
    def _copies(self) -> dict[HostBuffer, Any]:
        groups: list[list[HostBuffer]] = []
        for buffer in self._buffers:
            if not groups or buffer.address >= max(map(_end, groups[-1])):
                groups.append([])
            groups[-1].append(buffer)
        copies = {}
        for group in groups:
            start = group[0].address // _ALIGNMENT * _ALIGNMENT
            whole = self._device.empty([max(map(_end, group)) - start])
            for buffer in group:
                copies[buffer] = whole[buffer.address - start : _end(buffer) - start]
                copies[buffer].copy_(self._on_host(buffer))
        return copies

    def address(self, buffer: HostBuffer) -> int:
        return int(self._copies[buffer].data_ptr()) if buffer.nbytes else 0

    def copy_back(self) -> None:
        """Waits for the stream, if there is anything to bring back."""
        for buffer, copy in self._copies.items():
            if buffer.writable:
                self._on_host(buffer).copy_(copy)

    def _on_host(self, buffer: HostBuffer) -> Any:
        memory = (ctypes.c_uint8 * buffer.nbytes).from_address(buffer.address)
        return self._device.torch.frombuffer(memory, dtype=self._device.torch.uint8)


def _end(buffer: HostBuffer) -> int:
    return buffer.address + buffer.nbytes
