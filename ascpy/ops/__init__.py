"""The built-in operators. Each is imported when it is first used."""

import importlib
import sys
from typing import Any

import lazy_loader

_exported, __dir__, _ = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["cast", "repeat_interleave", "scale", "tile_with_axis"]

# By its name in CANN, the name of each operator's declaration here.
BUILT_IN = {
    "Scale": "SCALE",
    "TileWithAxis": "TILE_WITH_AXIS",
    "Cast": "CAST",
    "RepeatInterleave": "REPEAT_INTERLEAVE",
}


def built_in(name: str) -> Any:
    """The declaration of the operator whose CANN name is `name`."""
    return _exported(BUILT_IN[name])


def _register_with_torch() -> None:
    """A program that has imported torch also finds the operators under `torch.ops.ascpy`."""
    # Before torch 2.9 there is no such function, and the plain ones must still work.
    if hasattr(sys.modules.get("torch.library"), "get_kernel"):
        importlib.import_module("ascpy.pytorch")


def __getattr__(name: str) -> Any:
    if name in __all__:
        _register_with_torch()
    return _exported(name)


_register_with_torch()
