"""Compile Python kernels to Ascend C for the Ascend 950."""

from typing import Any

import lazy_loader

__version__ = "0.1.0"

# Nothing is imported until it is used: `ascpy --help` needs no xDSL, and a compile no NumPy.
_exported, _, _listed = lazy_loader.attach_stub(__name__, __file__)

# A star import leaves these out, since a program may have an `operator` or `ops` of its own.
_PACKAGES = ("driver", "language", "lib", "operator", "ops", "runtime")


def __dir__() -> list[str]:
    return [name for name in _listed if name not in _PACKAGES]


def __getattr__(name: str) -> Any:
    """Adds the refused names of pyasc, which editors and `dir` must not offer."""
    if name in _listed:
        return _exported(name)
    if name == "__all__":
        return [*__dir__(), *_exported("language").absent.names()]
    if not name.startswith("_") and (refused := _exported("language").absent.find(name)):
        return refused
    raise AttributeError(f"module 'ascpy' has no attribute {name!r}")
