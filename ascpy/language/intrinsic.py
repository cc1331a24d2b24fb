"""Turns a documented `def` into a call to the table's row of the same name."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

from ascpy.language.location import refusal
from ascpy.language.scalar import is_number
from ascpy.language.traced import Traced, plain, record_call

Signature = TypeVar("Signature")

# The intrinsics that are also functions of one tile.
_OF_TILES = ("abs", "exp", "ln", "rsqrt", "sqrt")


class Elementwise(Traced):
    """A tile, as the intrinsics see it."""


def _of_tile(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if name not in _OF_TILES or len(args) > 1 or keywords:
        raise refusal(
            "this call writes to a LocalTensor or a register, and does not take tiles",
            "tiles have operators, astype, sum, max, min and mean, asc.where, asc.minimum and "
            "asc.maximum, and `y = asc.exp(x)` with log, sqrt, rsqrt and abs alike",
        )
    from ascpy.language.tiles.functions import of_one

    return of_one(name, args[0])


class intrinsic(Generic[Signature]):
    """`@intrinsic[Binary]()` gives the function the signatures of that family."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def __call__(self, stub: Callable[[], None]) -> Signature:
        name = self.prefix + stub.__name__

        def traced(*args: Any, **keywords: Any) -> Any:
            is_of_number = name in _OF_TILES and len(args) == 1 and is_number(plain(args[0]))
            given = (*args, *keywords.values())
            if is_of_number or any(isinstance(argument, Elementwise) for argument in given):
                return _of_tile(name, args, keywords)
            record_call(name, args, keywords)

        traced.__name__ = traced.__qualname__ = stub.__name__
        traced.__doc__, traced.__module__ = stub.__doc__, stub.__module__
        return cast(Signature, traced)
