"""The type in which an integer operation computes.

Integers compute in 64 bits whatever they are stored as, so that a kernel agrees with CPython
until a result outgrows that.
"""

from ascpy.analysis.intervals import Interval, fits_in
from ascpy.dialects.dtypes import INT_RANGES

_INT64_MAX = INT_RANGES["int64"][1]


def working_dtype(operator: str, a: Interval, b: Interval, narrow: bool) -> str:
    """`narrow` allows 32 bits, the width of a vector function's scalar unit."""
    if operator in ("shl", "shr"):
        b = (0, 0)
    if narrow and fits_in(a, "int32") and fits_in(b, "int32"):
        return "int32"
    if max(a[1], b[1]) <= _INT64_MAX:
        return "int64"
    # An operand needs all 64 bits. The result is unsigned unless it may be negative.
    if operator in ("and", "or", "xor"):
        return "uint64"
    return "int64" if operator == "sub" or min(a[0], b[0]) < 0 else "uint64"
