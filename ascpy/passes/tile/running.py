"""Reductions that need an extreme of the same elements, and yet can share its pass.

Each block is reduced against the extreme so far, and what earlier blocks gave is corrected for its
change. That saves reading a long row twice.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import INT_RANGES
from ascpy.passes.tile.graph import FOLD, MAP, SPLAT, Node, ancestry, mapped

# Gives a constant of the dtype of a node.
Number: TypeAlias = Callable[[float, Node], Node]


def identity(function: str, dtype: str) -> float:
    low, high = INT_RANGES.get(dtype, (-math.inf, math.inf))
    return {"add": 0, "max": low, "min": high}[function]


def _operands(node: Node, function: str) -> tuple[Node, ...]:
    return node.inputs if node.kind is MAP and node.detail == function else ()


def _of_powers(fold: Node) -> tuple[Node, ...]:
    """`sum(exp(x - x.max()))`"""
    (term,) = fold.inputs
    found = _operands(term, "exp_sub") or next(
        (_operands(n, "sub") for n in _operands(term, "exp")), ()
    )
    return found if fold.detail == "add" and found and found[1].detail == "max" else ()


def _of_positions(fold: Node) -> tuple[Node, ...]:
    """The first position where `x` is its extreme, or is NaN."""
    if fold.detail != "min" or not (chosen := _operands(fold.inputs[0], "select")):
        return ()
    at, other, test = chosen
    if other.kind is not SPLAT or constant_of(other.detail) != identity("min", fold.dtype):
        return ()
    equal, *rest = _operands(test, "bitwise_or") or (test,)
    found = _operands(equal, "eq")
    if not found or found[1] in ancestry([at]) or found[1].detail == "add":
        return ()
    is_nan = [_operands(each, "ne") == (found[0], found[0]) for each in rest]
    return found if is_nan == [True] * (found[0].dtype not in INT_RANGES) else ()


def extreme_beside(fold: Node) -> Node | None:
    """The extreme whose pass a fold can share."""
    if fold.kind is not FOLD or not (found := _of_powers(fold) or _of_positions(fold)):
        return None
    values, extreme = found
    is_alike = (extreme.kind, extreme.inputs, extreme.over) == (FOLD, (values,), fold.over)
    return extreme if is_alike and extreme.axes == fold.axes else None


def against(fold: Node, extreme: Node, number: Number) -> Node:
    """What a block is reduced against. Until a term is finite, all the powers are 0."""
    if fold.detail != "add":
        return extreme
    is_empty = mapped("eq", "bool", extreme, number(-math.inf, extreme))
    return mapped("select", extreme.dtype, number(0, extreme), extreme, is_empty)


def corrected(fold: Node, total: Node, old: Node, new: Node, number: Number) -> Node:
    """What the earlier blocks would have given against the `new` extreme."""
    if fold.detail == "add":
        return mapped("mul", fold.dtype, total, mapped("exp_sub", fold.dtype, old, new))
    stands = mapped("eq", "bool", old, new)
    if old.dtype not in INT_RANGES:
        stands = mapped("bitwise_or", "bool", stands, mapped("ne", "bool", old, old))
    return mapped("select", fold.dtype, total, number(identity("min", fold.dtype), fold), stands)


def finished(fold: Node, total: Node, extreme: Node) -> Node:
    """A row with no finite extreme sums to NaN."""
    if fold.detail != "add":
        return total
    return mapped("add", fold.dtype, total, mapped("sub", fold.dtype, extreme, extreme))
