"""The type and the bounds of an integer operation.

Integers compute in 64 bits whatever they are stored as, so that a kernel agrees with CPython
until a result outgrows that. Bounds let the output drop sign fix-ups and range checks.
"""

from ascpy.dialects.dtypes import INT_RANGES

Bounds = tuple[int, int]

_INT64_MAX = INT_RANGES["int64"][1]


def within(bounds: Bounds, dtype: str) -> bool:
    low, high = INT_RANGES[dtype]
    return low <= bounds[0] and bounds[1] <= high


def working_dtype(operator: str, a: Bounds, b: Bounds, narrow: bool) -> str:
    """`narrow` allows 32 bits, the width of a vector function's scalar unit."""
    if operator in ("shl", "shr"):
        b = (0, 0)
    if narrow and within(a, "int32") and within(b, "int32"):
        return "int32"
    if max(a[1], b[1]) <= _INT64_MAX:
        return "int64"
    # An operand needs all 64 bits. The result is unsigned unless it may be negative.
    if operator in ("and", "or", "xor"):
        return "uint64"
    return "int64" if operator == "sub" or min(a[0], b[0]) < 0 else "uint64"


def result_bounds(operator: str, a: Bounds, b: Bounds, dtype: str) -> Bounds:
    bounds = _exact_bounds(operator, a, b)
    return bounds if bounds is not None and within(bounds, dtype) else INT_RANGES[dtype]


def _exact_bounds(operator: str, a: Bounds, b: Bounds) -> Bounds | None:
    natural = a[0] >= 0 and b[0] >= 0
    match operator:
        case "add":
            return a[0] + b[0], a[1] + b[1]
        case "sub":
            return a[0] - b[1], a[1] - b[0]
        case "mul":
            products = [x * y for x in a for y in b]
            return min(products), max(products)
        case "min":
            return min(a[0], b[0]), min(a[1], b[1])
        case "max":
            return max(a[0], b[0]), max(a[1], b[1])
        case "floordiv" if b[0] >= 0:
            quotients = [x // max(y, 1) for x in a for y in b]
            return min(quotients), max(quotients)
        case "mod" if b[0] >= 0:
            return 0, max(b[1] - 1, 0)
        case "and" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "or" | "xor" if natural:
            return 0, (1 << max(a[1], b[1]).bit_length()) - 1
        case "shl" if natural and b[1] < 64:
            return a[0] << b[0], a[1] << b[1]
        case "shr" if b[0] >= 0:
            shifted = [x >> min(y, 64) for x in a for y in b]
            return min(shifted), max(shifted)
    return None
