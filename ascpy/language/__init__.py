"""What kernel authors call. As in pyasc, each public name of `ascpy` is found here too."""

import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Each is both a module and a function. As an attribute of this package, it is the function.
_FUNCTIONS = ("compare", "tiles")


def public_name(name: str) -> Any:
    """The `__getattr__` of each package in which pyasc programs look for names."""
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    return getattr(import_module("ascpy"), name)


class _Language(ModuleType):
    def __getattr__(self, name: str) -> Any:
        is_module = name.isidentifier() and name not in _FUNCTIONS
        if is_module and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        return public_name(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _FUNCTIONS:
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Language
