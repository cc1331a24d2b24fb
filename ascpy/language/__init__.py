"""What kernel authors call. As in pyasc, each public name of `ascpy` is found here too."""

from typing import Any

import lazy_loader

import ascpy

_inner, _, _listed = lazy_loader.attach(
    __name__,
    ["absent", "adv", "basic", "core", "fwk", "reg"],
    # Each is both a module and a function. As an attribute of this package, it is the function.
    {"compare": ["compare"], "tiles.indices": ["tiles"]},
)
__dir__ = ascpy.__dir__


def __getattr__(name: str) -> Any:
    return _inner(name) if name in _listed else ascpy.__getattr__(name)
