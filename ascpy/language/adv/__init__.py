"""`asc.adv`: the vendor's high-level API, in which one call is a whole algorithm."""

from typing import Any

import lazy_loader

from ascpy.language.absent import find

_exported, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    """Adds the refused names of pyasc."""
    return find(f"adv.{name}") or _exported(name)
