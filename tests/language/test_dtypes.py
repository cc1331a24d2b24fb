"""A kernel's dtypes beside those of NumPy, ml_dtypes and torch."""

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, refused

NAMES = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "complex64"]


def test_equality_is_numpys():
    spellings = [int, bool, np.longlong, np.intc, np.half, ">f4", np.dtype(">i4"), "single", "int"]
    for dtype in map(np.dtype, NAMES):
        spellings += [dtype, dtype.type, dtype.name, dtype.str, dtype.char]
    spellings += [ml_dtypes.bfloat16, np.dtype(ml_dtypes.float8_e5m2), np.complex128, None, 4]
    for name in [*NAMES, "bfloat16", "float8_e5m2"]:
        ours = asc.DataType(name)
        for other in spellings:
            is_equal = other not in (None, 4) and np.dtype(name) == other
            assert (ours == other, other == ours) == (is_equal, is_equal), (name, other)
            assert (ours != other, other != ours) == (not is_equal, not is_equal), (name, other)


def test_equality_with_torch():
    torch = pytest.importorskip("torch")
    for name in [*NAMES, "bfloat16"]:
        for other in [*NAMES, "bfloat16"]:
            theirs = getattr(torch, other)
            assert (
                (asc.DataType(name) == theirs) == (theirs == asc.DataType(name)) == (name == other)
            )


SIZES = {np.float16: 2, np.dtype("float32"): 4}


def plain_lookup(dtype):
    return dtype in SIZES, dtype not in {np.float32}, SIZES.get(dtype, 0)


def test_lookups_find_any_spelling():
    seen = []

    @asc.jit
    def kernel(x: asc.GlobalAddress):
        seen.append([x.dtype in {np.float32, np.int8}, x.dtype in (np.float32,), x.dtype in SIZES])
        seen.append([SIZES.get(x.dtype, 0), {"float32": 4}.get(x.dtype), x.dtype is np.float32])
        seen.append([np.float32 in {x.dtype}, *plain_lookup(x.dtype)])

    kernel.compile(asc.float32)
    assert seen == [[True, True, True], [4, 4, True], [True, True, False, 4]]
    seen.clear()
    kernel.compile(asc.int32)
    assert seen == [[False, False, False], [0, None, False], [False, False, True, 0]]


@pytest.mark.parametrize("test", ["x.dtype == float", "{np.float16: 1}[x.dtype]"])
def test_what_is_ambiguous_or_cannot_be_found_is_refused(test):
    source = f"@asc.jit\ndef kernel(x: asc.GlobalAddress):\n    {test}  # here"
    refused(define(source, np=np).kernel, asc.float32)


class Wide(asc.Struct):
    scale: asc.float64


@pytest.mark.parametrize(
    "statement",
    [
        "singles.set_value(0, a * 2)",
        "singles.set_value(0, a)",
        "singles.set_value(0, wide.scale)",
        "singles.set_value(0, doubles.get_value(0) > 0)",
        "doubles.set_value(0, singles.get_value(0))",
        "doubles.set_value(0, n.cast(asc.float64))",
        "doubles.set_value(0, -asc.array(asc.float64, 2)[n])",
        "print(a)",
        "assert n, f'{a}'",
    ],
)
def test_no_kernel_computes_in_float64(statement):
    source = f"""
    @asc.jit
    def kernel(x, y, a: asc.float64, wide, n: int):
        singles, doubles = asc.GlobalTensor(x), asc.GlobalTensor(y)
        {statement}  # here
    """
    assert "float64" in refused(define(source).kernel, asc.float32, asc.float64, 1.0, Wide, 0)


def test_a_float64_can_be_moved():
    @asc.jit
    def kernel(x: asc.GlobalAddress, a: asc.float64, wide: Wide):
        values = asc.GlobalTensor(x)
        for index, value in enumerate([values.get_value(3), a, wide.scale, 0.3]):
            values.set_value(index, value)

    x = np.full(4, 0.7)
    kernel[1](x, 0.1, Wide(scale=0.2))
    assert x.tolist() == [0.7, 0.1, 0.2, 0.3]
