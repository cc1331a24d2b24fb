"""Times a launch without touching the caller's arrays."""

import contextvars
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ascpy.runtime.arguments import array_dtype, npu_index
from ascpy.runtime.npu.device import Device
from ascpy.runtime.profile.device_time import measured_us_of
from ascpy.runtime.profile.totals import profile


def trial_time_us(
    launch: Callable[..., None],
    args: Sequence[Any],
    keywords: Mapping[str, Any],
    device: Device | None,
) -> float:
    """Modelled on the CPU, and measured on a device. No profile of the caller's sees it."""
    if device is None:
        return contextvars.Context().run(_modelled_us, launch, args, keywords)
    with device.selected(None):
        copies = _Copies(device)
        own = [*map(copies.of, args)], {name: copies.of(v) for name, v in keywords.items()}
        return measured_us_of(device, lambda: launch(*own[0], **own[1]), copies.restore)


def _modelled_us(launch: Callable[..., None], args: Any, keywords: Any) -> float:
    with profile(values=False) as modelled:
        launch(*map(_unversioned, args), **{n: _unversioned(v) for n, v in keywords.items()})
    return modelled.time_us


def _unversioned(value: Any) -> Any:
    """The same memory, which autograd is not told has changed."""
    if isinstance(value, list | tuple) and value and array_dtype(value[0]):
        return [*map(_unversioned, value)]
    return value.data if array_dtype(value) and hasattr(value, "grad_fn") else value


class _Copies:
    """On the device. Tensors that share a storage share its copy."""

    def __init__(self, device: Device) -> None:
        self._device, self._pairs = device, dict[int, tuple[Any, Any, Any]]()

    def of(self, value: Any) -> Any:
        if isinstance(value, list | tuple) and value and array_dtype(value[0]):
            return [*map(self.of, value)]
        if array_dtype(value) is None:
            return value
        torch = self._device.torch
        if npu_index(value) is None and not torch.is_tensor(value):
            bits = value.copy().view(f"i{value.itemsize}")
            value = torch.from_numpy(bits).view(getattr(torch, array_dtype(value) or ""))
        storage = value.untyped_storage()
        if storage.data_ptr() not in self._pairs:
            whole = value.detach().as_strided([storage.nbytes() // value.itemsize], [1], 0)
            original = whole.view(torch.uint8).to(str(self._device))
            # `whole` stays, so that no other storage gets its address.
            self._pairs[storage.data_ptr()] = original, original.clone(), whole
        copy = self._pairs[storage.data_ptr()][1]
        elements = copy[: len(copy) // value.itemsize * value.itemsize].view(value.dtype)
        return elements.as_strided(value.shape, value.stride(), value.storage_offset())

    def restore(self) -> None:
        """A kernel that works in place would otherwise see other data each time."""
        for original, copy, _ in self._pairs.values():
            copy.copy_(original)
