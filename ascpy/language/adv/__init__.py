"""`asc.adv`: the vendor's high-level API, in which one call is a whole algorithm."""

from typing import TYPE_CHECKING, Any

from ascpy.language.adv import math, normalization, quantization, sorting, tiling
from ascpy.language.adv.math import *  # noqa: F403
from ascpy.language.adv.normalization import *  # noqa: F403
from ascpy.language.adv.quantization import *  # noqa: F403
from ascpy.language.adv.sorting import *  # noqa: F403
from ascpy.language.adv.tiling import *  # noqa: F403

__all__: list[str] = []
__all__ += math.__all__
__all__ += normalization.__all__
__all__ += quantization.__all__
__all__ += sorting.__all__
__all__ += tiling.__all__

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        from ascpy.language.absent import find

        if absent := find(f"adv.{name}"):
            return absent
        raise AttributeError(f"module 'ascpy.adv' has no attribute {name!r}")
