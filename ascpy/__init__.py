"""Compile Python kernels to Ascend C for the Ascend 950."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Nothing is imported until it is used: `ascpy --help` needs no xDSL, and a compile no NumPy.
_RUNTIME = {
    **dict.fromkeys(
        ["BuildError", "KernelFault", "KernelWarning", "LaunchError", "ToolchainError"],
        "ascpy.runtime.faults",
    ),
    "load_cpp": "ascpy.runtime.cpp_kernel",
    "profile": "ascpy.runtime.profile.totals",
    **dict.fromkeys(["log", "maximum", "minimum", "where"], "ascpy.language.tiles.functions"),
    **dict.fromkeys(["rows", "tiles"], "ascpy.language.tiles.indices"),
    "Tile": "ascpy.language.tiles.values",
}
# The less used families of the language, each with its names in `__all__`.
_FAMILIES: tuple[str, ...] = (
    # Searched in this order.
    "shapes",
    "pools",
    "tensor_lists",
    "reduce",
    "compare",
    "quantise",
    "sorting",
    "copy_layouts",
    "atomics",
    "rearrange",
    "transposes",
    "scalar_unit",
    "cores",
    "debugging",
)
# `from ascpy import driver` asks for an attribute first, which must not load every family.
_MODULES = (
    "adv",
    "api",
    "cli",
    "diagnostics",
    "dialects",
    "driver",
    "emit",
    "frontend",
    "language",
    "lib",
    "operator",
    "ops",
    "output",
    "passes",
    "project",
    "runtime",
    "templates",
)
# pyasc exports these packages of its language.
_INNER_PACKAGES = ("basic", "core", "fwk")

if TYPE_CHECKING:
    from ascpy.api import *  # noqa: F403
    from ascpy.language import adv as adv
    from ascpy.language import reg as reg
    from ascpy.language.atomics import *  # noqa: F403
    from ascpy.language.compare import *  # noqa: F403
    from ascpy.language.copy_layouts import *  # noqa: F403
    from ascpy.language.cores import *  # noqa: F403
    from ascpy.language.debugging import *  # noqa: F403
    from ascpy.language.pools import *  # noqa: F403
    from ascpy.language.quantise import *  # noqa: F403
    from ascpy.language.rearrange import *  # noqa: F403
    from ascpy.language.reduce import *  # noqa: F403
    from ascpy.language.scalar_unit import *  # noqa: F403
    from ascpy.language.shapes import *  # noqa: F403
    from ascpy.language.sorting import *  # noqa: F403
    from ascpy.language.tensor_lists import *  # noqa: F403
    from ascpy.language.tiles.functions import log as log
    from ascpy.language.tiles.functions import maximum as maximum
    from ascpy.language.tiles.functions import minimum as minimum
    from ascpy.language.tiles.functions import where as where
    from ascpy.language.tiles.indices import rows as rows
    from ascpy.language.tiles.indices import tiles as tiles
    from ascpy.language.tiles.values import Tile as Tile
    from ascpy.language.transposes import *  # noqa: F403
    from ascpy.operator import *  # noqa: F403
    from ascpy.runtime.cpp_kernel import load_cpp as load_cpp
    from ascpy.runtime.faults import BuildError as BuildError
    from ascpy.runtime.faults import KernelFault as KernelFault
    from ascpy.runtime.faults import KernelWarning as KernelWarning
    from ascpy.runtime.faults import LaunchError as LaunchError
    from ascpy.runtime.faults import ToolchainError as ToolchainError
else:

    def _lazy_names() -> dict[str, str]:
        return _RUNTIME | dict.fromkeys(import_module("ascpy.operator").EXPORTS, "ascpy.operator")

    def _families() -> Iterator[Any]:
        return (import_module(f"ascpy.language.{family}") for family in _FAMILIES)

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"ascpy.{name}")
        if name == "reg":
            return globals().setdefault(name, import_module("ascpy.language.reg"))
        if name == "__all__":
            return [*__dir__(), *_INNER_PACKAGES, *import_module("ascpy.language.absent").names()]
        if name in _INNER_PACKAGES:
            return import_module(f"ascpy.language.{name}")
        if not name.startswith("_"):
            module = import_module(_lazy_names().get(name, "ascpy.api"))
            if hasattr(module, name):
                return globals().setdefault(name, getattr(module, name))
            for module in _families():
                if name in module.__all__:
                    return globals().setdefault(name, getattr(module, name))
            if absent := import_module("ascpy.language.absent").find(name):
                return absent
        raise AttributeError(f"module 'ascpy' has no attribute {name!r}")

    def __dir__() -> list[str]:
        names = {"adv", "reg", *_lazy_names(), *dir(import_module("ascpy.api"))}
        names.update(*(module.__all__ for module in _families()))
        return sorted(name for name in names if name[0] != "_")
