"""Element types, by the names that NumPy and ml_dtypes give them."""

import math
import struct
from typing import NamedTuple


class Element(NamedTuple):
    cpp: str
    bits: int
    kind: str


ELEMENTS = {
    "bool": Element("bool", 8, "bool"),
    **{f"int{n}": Element(f"int{n}_t", n, "int") for n in (8, 16, 32, 64)},
    **{f"uint{n}": Element(f"uint{n}_t", n, "uint") for n in (8, 16, 32, 64)},
    "float16": Element("half", 16, "float"),
    "bfloat16": Element("bfloat16_t", 16, "float"),
    "float32": Element("float", 32, "float"),
    "float64": Element("double", 64, "float"),
    "complex32": Element("complex32", 32, "complex"),
    "complex64": Element("complex64", 64, "complex"),
    # Only tensors and registers hold these: the scalar unit has no arithmetic on them.
    "int4": Element("AscendC::int4b_t", 4, "storage"),
    "uint1": Element("AscendC::uint1b_t", 1, "storage"),
    "float8_e4m3fn": Element("fp8_e4m3fn_t", 8, "storage"),
    "float8_e5m2": Element("fp8_e5m2_t", 8, "storage"),
    "hifloat8": Element("hifloat8_t", 8, "storage"),
    "float4_e2m1fn": Element("fp4x2_e2m1_t", 4, "storage"),
    "float4_e1m2": Element("fp4x2_e1m2_t", 4, "storage"),
}

INT_RANGES = {
    "bool": (0, 1),
    **{f"int{n}": (-(1 << n - 1), (1 << n - 1) - 1) for n in (8, 16, 32, 64)},
    **{f"uint{n}": (0, (1 << n) - 1) for n in (8, 16, 32, 64)},
}

# The smallest magnitude that rounds to infinity.
_OVERFLOWS_AT = {
    "float16": 65520.0,
    "bfloat16": 2.0**128 - 2.0**119,
    "float32": 2.0**128 - 2.0**103,
    "float64": math.inf,
}
FLOATS = frozenset(_OVERFLOWS_AT)
NUMBERS = FLOATS | INT_RANGES.keys()
COMPLEX_PARTS = {"complex32": "float16", "complex64": "float32"}


def fits(value: float, dtype: str) -> bool:
    """Whether a number is held by `dtype`: exactly if that is an integer, else without overflow."""
    if dtype in INT_RANGES:
        low, high = INT_RANGES[dtype]
        return low <= value <= high and value == int(value)
    return abs(value) < _OVERFLOWS_AT[dtype] or (
        isinstance(value, float) and not math.isfinite(value)
    )


def holds(wide: str, narrow: str) -> bool:
    """Whether every value of `narrow` is a value of `wide`."""
    if wide == narrow or narrow == "bool":
        return True
    if wide in INT_RANGES and narrow in INT_RANGES:
        return all(fits(end, wide) for end in INT_RANGES[narrow])
    return wide in FLOATS and ELEMENTS[narrow].bits < ELEMENTS[wide].bits


def to_float32(value: float) -> float:
    rounded: float = struct.unpack("f", struct.pack("f", value))[0]
    return rounded


def byte_size(dtype: str, count: int) -> int:
    return (count * ELEMENTS[dtype].bits + 7) // 8


def lane_bits(dtype: str) -> int:
    """In a register, where four-bit elements move in pairs."""
    return max(ELEMENTS[dtype].bits, 8)
