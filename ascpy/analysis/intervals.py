"""Arithmetic on intervals of Python's integers. Tracing, the passes and the emitter all use it."""

import operator
from collections.abc import Callable

from ascpy.dialects.dtypes import INT_RANGES

# The least and the greatest value.
Interval = tuple[int, int]


def hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def fits_in(interval: Interval, dtype: str) -> bool:
    return within(interval, INT_RANGES[dtype])


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Each is monotonic in either operand, so its extremes are at the corners.
_MONOTONIC: dict[str, Callable[[int, int], int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "floordiv")},
    **{"div": _truncated, "min": min, "max": max, "shl": operator.lshift, "shr": operator.rshift},
}
_EXACT: dict[str, Callable[[int, int], int]] = {
    **{
        name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "mod", "xor")
    },
    **{"and": operator.and_, "or": operator.or_, "rem": lambda a, b: a - b * _truncated(a, b)},
}


def computed(name: str, a: Interval, b: Interval | None = None) -> Interval | None:
    """Bounds on an operator of `asc.arith` where no type limits its result; None if unknown."""
    if b is None:
        return _unary(name, *a)
    if name in ("div", "floordiv", "rem", "mod"):
        if b[0] < 0 or b[1] == 0:
            largest = max(map(abs, a))
            return (-largest, largest) if name in ("div", "floordiv") else None
        b = max(b[0], 1), b[1]
    elif name in ("shl", "shr") and (b[0] < 0 or (name == "shl" and b[1] >= 64)):
        return None
    if name in _MONOTONIC:
        corners = [_MONOTONIC[name](x, y) for x in a for y in b]
        return min(corners), max(corners)
    if a[0] == a[1] and b[0] == b[1]:
        return (int(_EXACT[name](a[0], b[0])),) * 2
    if name in ("mod", "rem"):
        return 0 if name == "mod" or a[0] >= 0 else 1 - b[1], b[1] - 1
    if name == "and" and max(a[0], b[0]) >= 0:
        return 0, min(high for low, high in (a, b) if low >= 0)
    if name in ("or", "xor") and min(a[0], b[0]) >= 0:
        return 0, (1 << max(a[1], b[1]).bit_length()) - 1
    return None


def _unary(name: str, low: int, high: int) -> Interval | None:
    return {"neg": (-high, -low), "invert": (~high, ~low), "abs": (0, max(-low, high))}.get(name)
