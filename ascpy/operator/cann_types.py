"""How CANN names each dtype."""

from typing import NamedTuple

from ascpy.dialects.dtypes import ELEMENTS
from ascpy.language.dtypes import as_dtype


class CannType(NamedTuple):
    # The member of ge::DataType, and its value.
    ge: str
    code: int
    # What the build defines DTYPE_<ARG> as.
    macro: str
    bits: int


_MEMBERS = {
    "float32": ("DT_FLOAT", 0),
    "float16": ("DT_FLOAT16", 1),
    "int8": ("DT_INT8", 2),
    "int32": ("DT_INT32", 3),
    "uint8": ("DT_UINT8", 4),
    "int16": ("DT_INT16", 6),
    "uint16": ("DT_UINT16", 7),
    "uint32": ("DT_UINT32", 8),
    "int64": ("DT_INT64", 9),
    "uint64": ("DT_UINT64", 10),
    "float64": ("DT_DOUBLE", 11),
    "bool": ("DT_BOOL", 12),
    "complex64": ("DT_COMPLEX64", 16),
    "bfloat16": ("DT_BF16", 27),
    "int4": ("DT_INT4", 29),
    "uint1": ("DT_UINT1", 30),
    "complex32": ("DT_COMPLEX32", 33),
    "hifloat8": ("DT_HIFLOAT8", 34),
    "float8_e5m2": ("DT_FLOAT8_E5M2", 35),
    "float8_e4m3fn": ("DT_FLOAT8_E4M3FN", 36),
    "float4_e2m1fn": ("DT_FLOAT4_E2M1", 40),
    "float4_e1m2": ("DT_FLOAT4_E1M2", 41),
}
DTYPES = {
    name: CannType(*member, ELEMENTS[name].cpp.removeprefix("AscendC::"), ELEMENTS[name].bits)
    for name, member in _MEMBERS.items()
}


def dtype_name(value: object) -> str:
    """The name of an ascpy, NumPy or torch dtype, or of a dtype's name. Raises TypeError."""
    dtype = as_dtype(value)
    if dtype is None:
        raise TypeError(f"{value!r} is not a dtype; the dtypes are {', '.join(DTYPES)}")
    return dtype.name


def unsigned_like(name: str) -> str:
    """The unsigned integer that carries a dtype's bits."""
    return f"uint{max(8, DTYPES[name].bits)}"
