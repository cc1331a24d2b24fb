"""Functions of tiles. `asc.exp`, `sqrt`, `rsqrt` and `abs` take a tile too."""

from typing import Any

from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.tiles.values import Operand, Tile, arithmetic, as_tile, common_dtype, select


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


def log(x: Operand) -> Tile:
    """The natural logarithm of each element."""
    return of_one("ln", x)


def of_one(name: str, x: Operand) -> Tile:
    """In a tile loop, a number stands for a tile that has it in every element."""
    if isinstance(x, Tile):
        return x.apply(name)
    trace: Any = current()
    if not any(hasattr(loop, "tiles") for flow in trace.flows for loop in flow.constructs):
        raise refusal(
            "with one argument, this function works only inside asc.tiles or asc.rows",
            "move it into the loop; use math on constants, and asc.ln(dst, src, count) and the "
            "like on LocalTensors",
        )
    return as_tile(x, common_dtype(x)).apply(name)
