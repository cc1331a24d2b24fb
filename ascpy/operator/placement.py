"""Where an operator call's inputs, outputs and workspace lie."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ascpy.operator import arrays
from ascpy.operator.cann_types import DTYPES
from ascpy.runtime.arguments import (
    Buffer,
    DeviceBuffer,
    HostBuffer,
    buffer_of,
    npu_index,
    require_data,
)
from ascpy.runtime.npu.device import Device


class Placement:
    """Results are like the inputs: on the NPU if any is, else torch's if any is, else NumPy's.

    A launch on a device copies what is on the host. That includes the dtypes smaller than a byte,
    which are packed and unpacked there.
    """

    def __init__(self, device: Device | None, inputs: Collection[Any]) -> None:
        self._device = device
        self._as_torch = any(map(arrays.is_torch, inputs))
        self.is_resident = any(npu_index(arrays.array_of(value)) is not None for value in inputs)
        self._home = device if self.is_resident else None

    def input(self, name: str, value: Any, dtype: str) -> Buffer:
        array = arrays.array_of(value)
        if self._home and npu_index(array) is not None and DTYPES[dtype].bits >= 8:
            try:
                if self._home.is_plain(array):
                    return buffer_of(name, array)
            # It needs a copy, or is refused below.
            except ValueError:
                pass
            require_data(name, array)
            return self._on_device(name, self._home.plain(array), dtype)
        if arrays.is_torch(array):
            require_data(name, array)
        return _on_host(name, arrays.device_bytes(name, value, dtype), dtype)

    def to_update(
        self, names: Sequence[str], given: Mapping[str, Any], inputs: Mapping[str, Buffer]
    ) -> dict[str, Buffer]:
        """Memory that the kernel may write, and in which it reaches no other input."""
        arrays.require_updatable({name: given[name] for name in names})
        found = {}
        for name in names:
            own = found[name] = inputs[name]
            if not isinstance(own, DeviceBuffer):
                found[name] = _on_host(name, own.owner.copy(), own.dtype)
            elif any(other is not own and _meet(own, other) for other in inputs.values()):
                found[name] = self._on_device(name, own.owner.clone(), own.dtype)
        return found

    def hand_back(self, updated: Buffer, value: Any) -> None:
        """Gives the caller's array what the kernel wrote, if that was to a copy."""
        array = arrays.array_of(value)
        if not isinstance(updated, DeviceBuffer):
            as_torch = arrays.is_torch(array)
            found = arrays.result_of(updated.owner, array.shape, updated.dtype, as_torch)
            arrays.assign(array, found)
        elif updated.address != array.data_ptr():
            arrays.assign(array, updated.owner)

    def output(self, name: str, shape: tuple[int, ...], dtype: str) -> Buffer:
        if self._home and DTYPES[dtype].bits >= 8:
            return self._on_device(name, self._home.empty(shape, arrays.torch_name(dtype)), dtype)
        return _on_host(name, arrays.output_bytes(name, shape, dtype), dtype)

    def workspace(self, size: int) -> Buffer | None:
        """The kernel's part alone: a direct launch has no system workspace."""
        if self._device and not size:
            return None
        if self._device:
            return self._on_device("workspace", self._device.empty([size]), "uint8")
        return _on_host("workspace", arrays.allocated("the workspace", size), "uint8")

    def result(self, output: Buffer, shape: tuple[int, ...]) -> Any:
        held: Any = output.owner
        if isinstance(output, DeviceBuffer):
            return held
        result = arrays.result_of(held, shape, output.dtype, self._as_torch)
        return result.to(str(self._home)) if self._home else result

    def _on_device(self, name: str, tensor: Any, dtype: str) -> Buffer:
        index = self._device.index if self._device else None
        return DeviceBuffer(name, tensor.data_ptr(), tensor.nbytes, dtype, True, tensor, (), index)


def _meet(a: Buffer, b: Buffer) -> bool:
    return a.address < b.address + b.nbytes and b.address < a.address + a.nbytes


def _on_host(name: str, data: arrays.Bytes, dtype: str) -> Buffer:
    return HostBuffer(name, data.ctypes.data, data.nbytes, dtype, data.flags.writeable, data)
