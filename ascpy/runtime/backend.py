"""Where launches on host arrays run."""

from enum import Enum


class Backend(Enum):
    # The CPU model.
    Model = "Model"
    NPU = "NPU"


_backend = Backend.Model
_device: int | None = None


def select(backend: Backend, device: int | None) -> None:
    global _backend, _device
    _backend, _device = backend, device


def selected_backend() -> Backend:
    return _backend


def selected_device() -> int | None:
    """The NPU that `set_platform` named, or None for torch_npu's current one."""
    return _device
