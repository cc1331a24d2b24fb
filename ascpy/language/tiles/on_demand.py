"""What other code needs of tiles. A kernel that has none does not load them."""

from importlib import import_module
from typing import Any

_HOMES = {"of_one": "functions", "print_tile": "functions", "parameter": "views"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__package__}.{_HOMES[name]}"), name)
