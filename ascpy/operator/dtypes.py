"""How CANN names each dtype."""

from typing import NamedTuple

from ascpy.language.dtypes import as_dtype


class CannType(NamedTuple):
    # The member of ge::DataType, and its value.
    ge: str
    code: int
    # What the build defines DTYPE_<ARG> as.
    macro: str
    bits: int


DTYPES = {
    "float32": CannType("DT_FLOAT", 0, "float", 32),
    "float16": CannType("DT_FLOAT16", 1, "half", 16),
    "int8": CannType("DT_INT8", 2, "int8_t", 8),
    "int32": CannType("DT_INT32", 3, "int32_t", 32),
    "uint8": CannType("DT_UINT8", 4, "uint8_t", 8),
    "int16": CannType("DT_INT16", 6, "int16_t", 16),
    "uint16": CannType("DT_UINT16", 7, "uint16_t", 16),
    "uint32": CannType("DT_UINT32", 8, "uint32_t", 32),
    "int64": CannType("DT_INT64", 9, "int64_t", 64),
    "uint64": CannType("DT_UINT64", 10, "uint64_t", 64),
    "float64": CannType("DT_DOUBLE", 11, "double", 64),
    "bool": CannType("DT_BOOL", 12, "bool", 8),
    "complex64": CannType("DT_COMPLEX64", 16, "complex64", 64),
    "bfloat16": CannType("DT_BF16", 27, "bfloat16_t", 16),
    "int4": CannType("DT_INT4", 29, "int4b_t", 4),
    "uint1": CannType("DT_UINT1", 30, "uint1b_t", 1),
    "complex32": CannType("DT_COMPLEX32", 33, "complex32", 32),
    "hifloat8": CannType("DT_HIFLOAT8", 34, "hifloat8_t", 8),
    "float8_e5m2": CannType("DT_FLOAT8_E5M2", 35, "fp8_e5m2_t", 8),
    "float8_e4m3fn": CannType("DT_FLOAT8_E4M3FN", 36, "fp8_e4m3fn_t", 8),
    "float4_e2m1fn": CannType("DT_FLOAT4_E2M1", 40, "fp4x2_e2m1_t", 4),
    "float4_e1m2": CannType("DT_FLOAT4_E1M2", 41, "fp4x2_e1m2_t", 4),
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
