"""Functions of tiles. `asc.exp`, `sqrt`, `rsqrt` and `abs` take a tile too."""

from typing import Any

from ascpy.language.location import refusal
from ascpy.language.tiles.values import Operand, Tile, arithmetic, select


def _require_tile(name: str, fix: str, *operands: Any) -> None:
    if not any(isinstance(operand, Tile) for operand in operands):
        raise refusal(f"asc.{name} takes a tile, such as `x[t]`", fix)


def where(condition: Operand, x: Operand, y: Operand) -> Tile:
    """`x` where the condition holds, and `y` elsewhere. Both are computed."""
    _require_tile("where", "on numbers, write `x if condition else y`", condition, x, y)
    return select(condition, x, y)


def minimum(x: Operand, y: Operand) -> Tile:
    """The lesser of each pair of elements; NaN propagates."""
    _require_tile("minimum", "use min() on numbers, and asc.min on LocalTensors", x, y)
    return arithmetic("min", x, y)


def maximum(x: Operand, y: Operand) -> Tile:
    """The greater of each pair of elements; NaN propagates."""
    _require_tile("maximum", "use max() on numbers, and asc.max on LocalTensors", x, y)
    return arithmetic("max", x, y)


def log(x: Tile) -> Tile:
    """The natural logarithm of each element."""
    _require_tile("log", "use math.log on constants, and asc.ln on LocalTensors", x)
    return x.apply("ln")
