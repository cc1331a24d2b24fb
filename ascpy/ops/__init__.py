"""The built-in operators. Each is imported when it is first used."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascpy.operator.definition import Operator
    from ascpy.ops.cast import cast as cast
    from ascpy.ops.repeat_interleave import repeat_interleave as repeat_interleave
    from ascpy.ops.scale import scale as scale
    from ascpy.ops.tile_with_axis import tile_with_axis as tile_with_axis

# Each operator's module, which holds its declaration and a function of the module's name.
BUILT_IN = {
    "Scale": "scale",
    "TileWithAxis": "tile_with_axis",
    "Cast": "cast",
    "RepeatInterleave": "repeat_interleave",
}

__all__ = ["cast", "repeat_interleave", "scale", "tile_with_axis"]


def built_in(name: str) -> "Operator":
    """The declaration of the operator whose CANN name is `name`."""
    from ascpy.operator.definition import Operator

    members = vars(import_module(f"{__name__}.{BUILT_IN[name]}")).values()
    return next(each for each in members if isinstance(each, Operator) and each.name == name)


def _register_with_torch() -> None:
    """A program that has imported torch also finds the operators under `torch.ops.ascpy`."""
    # Before torch 2.4 there is no such function, and the plain ones must still work.
    if hasattr(sys.modules.get("torch.library"), "register_fake"):
        import_module("ascpy.pytorch")


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
        _register_with_torch()
        return getattr(import_module(f"{__name__}.{name}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing `ops.scale`, the module, would otherwise hide `ops.scale`, the function.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *__all__]


sys.modules[__name__].__class__ = _Package
_register_with_torch()
