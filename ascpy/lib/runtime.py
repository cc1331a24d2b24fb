"""Streams, under the names that pyasc programs use."""

from typing import Any

from ascpy import runtime
from ascpy.runtime.backend import Backend, selected_backend, selected_device


def is_model() -> bool:
    """Whether launches on host arrays run on the CPU model."""
    return selected_backend() is Backend.Model


def get_soc_version() -> Any:
    """The `config.Platform` that ascpy compiles for."""
    return runtime.config.Platform["Ascend950"]


def current_stream(device_id: int | None = None) -> Any:
    """None, which a launch reads as the current stream of its tensors' device."""
    return None


def synchronize(stream_handle: Any = None) -> None:
    """Waits for the launches on a stream. Those on the CPU model have ended when they return."""
    if stream_handle is not None:
        stream_handle.synchronize()
    elif not is_model():
        runtime.require_torch_npu().npu.synchronize(selected_device())


def __getattr__(name: str) -> Any:
    raise AttributeError(
        f"{__name__} has only current_stream, synchronize, is_model and get_soc_version, not "
        f"{name}: ascpy leaves devices, streams and memory to torch_npu"
    )
