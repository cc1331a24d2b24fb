"""Building emitted C++ and launching it."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """pyasc programs reach `asc.runtime.config` without importing it."""
    if name != "config":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
    return import_module(f"{__name__}.config")
