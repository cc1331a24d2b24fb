"""The cube core's results against NumPy's."""

import functools
import struct
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc

SOURCE = Path(__file__).parents[1] / "kernels" / "products.cpp"
ROWS, COLUMNS, TRANSPOSED, THROUGH_UB = range(4)
ROW_MAJOR, COLUMN_MAJOR, NZ, SPLIT_ROWS, SPLIT_COLUMNS, TO_L1 = range(6)
F322F16, DEQF16, VDEQF16, REQ8, VREQ8 = 1, 3, 4, 7, 8
CPP = {
    "float16": "half",
    "bfloat16": "bfloat16_t",
    "float32": "float",
    "int8": "int8_t",
    "int32": "int32_t",
    "float8_e4m3fn": "fp8_e4m3fn_t",
    "float4_e2m1fn": "fp4x2_e2m1_t",
}
rng = np.random.default_rng(0)


@functools.cache
def kernel(operand, result):
    return asc.load_cpp(SOURCE, f"product<{CPP[operand]}, {CPP[result]}>")


def stored(matrix, way):
    data = np.ascontiguousarray(matrix.T if way in (COLUMNS, TRANSPOSED) else matrix).view(np.uint8)
    return data[:, ::2] | data[:, 1::2] << 4 if matrix.dtype == ml_dtypes.float4_e2m1fn else data


def run(a, b, result, *, way=ROWS, leaves=ROW_MAJOR, scales=(None, None), bias=None, **given):
    """a @ b.T, flat."""
    c = np.zeros(len(a) * len(b), result)
    modes = [given.get(name, 0) for name in ("mode", "relu", "hf32", "scale")]
    job = struct.pack("8IQ", len(a), len(b), a.shape[1], way, leaves, *modes)
    operands = stored(a, way), stored(b, way)
    kernel(a.dtype.name, c.dtype.name)[1](*operands, c, *scales, bias, given.get("words"), job)
    return c


def small(lines, depth, dtype):
    """Whole numbers, so that every order of summing gives the same."""
    return rng.integers(-4, 5, (lines, depth)).astype(np.float32).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64).T


@pytest.mark.parametrize("way", [ROWS, COLUMNS, TRANSPOSED, THROUGH_UB])
@pytest.mark.parametrize(
    "dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.int8, ml_dtypes.float8_e4m3fn]
)
def test_each_way_in_with_sizes_that_fill_no_fractal(dtype, way):
    a, b = small(60, 70, dtype), small(27, 70, dtype)
    result = np.int32 if dtype is np.int8 else np.float32
    bias = rng.integers(-9, 9, 27).astype(result)
    np.testing.assert_array_equal(
        run(a, b, result, way=way, bias=bias), (product(a, b) + bias).flat
    )


@pytest.mark.parametrize(
    ("leaves", "arranged"),
    [
        (COLUMN_MAJOR, np.transpose),
        (NZ, lambda c: np.stack(np.hsplit(c, 4))),
        (SPLIT_ROWS, np.asarray),
        (SPLIT_COLUMNS, lambda c: np.stack(np.hsplit(c, 2))),
        (TO_L1, np.asarray),
    ],
)
def test_each_way_out(leaves, arranged):
    a, b = small(22, 40, np.float16), small(64, 40, np.float16)
    np.testing.assert_array_equal(
        run(a, b, np.float32, leaves=leaves), arranged(product(a, b)).flat
    )


def test_sums_of_bytes_are_exact_past_the_range_of_a_float():
    a = np.full((16, 4064), 127, np.int8)
    a[:, 0] = 2
    np.testing.assert_array_equal(run(a, a, np.int32), product(a, a).flat)


@pytest.mark.parametrize(("hf32", "rounded"), [(0, [1, 3, 5]), (1, [0, 4, 4]), (2, [0, 2, 4])])
def test_hf32_keeps_ten_bits(hf32, rounded):
    a = 1 + np.array([[1], [3], [5]], np.float32) / 2048
    c = run(a, np.ones((1, 1), np.float32), np.float32, hf32=hf32)
    np.testing.assert_array_equal((c - 1) * 2048, rounded)


@pytest.mark.parametrize("way", [ROWS, TRANSPOSED])
@pytest.mark.parametrize("dtype", [ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e4m3fn])
def test_each_scale_covers_32_elements(dtype, way):
    a, b = small(64, 192, dtype), small(128, 192, dtype)
    scales = [rng.integers(125, 130, (len(each), 6), np.uint8) for each in (a, b)]
    scaled = (
        each.astype(np.float64) * np.exp2(own - 127.0).repeat(32, 1)
        for each, own in zip((a, b), scales, strict=True)
    )
    np.testing.assert_array_equal(
        run(a, b, np.float32, way=way, scales=scales), product(*scaled).flat
    )


def test_relu_and_a_cast_on_the_way_out():
    a, b = small(20, 600, np.float16) * 5, small(30, 600, np.float16) + np.float16(0.25)
    expected = np.maximum(product(a, b), 0).astype(np.float16)
    np.testing.assert_array_equal(run(a, b, np.float16, mode=F322F16, relu=True), expected.flat)


def test_an_overflow_depends_on_the_mode_that_an_earlier_kernel_left():
    a = np.full((16, 16), 200, np.float16)
    with pytest.raises(asc.KernelFault, match="bit 48 of CTRL"):
        run(a, a, np.float16, mode=F322F16)


def test_a_scale_keeps_ten_bits():
    a, b = small(20, 64, np.int8), small(32, 64, np.int8)
    scales = rng.uniform(0.1, 3, 32).astype(np.float32)
    words = scales.view(np.uint32).astype(np.uint64)
    cut = (scales.view(np.uint32) >> 13 << 13).view(np.float32)
    by_column = run(a, b, np.float16, mode=VDEQF16, words=words)
    np.testing.assert_array_equal(by_column, (product(a, b) * cut).astype(np.float16).flat)
    alike = run(a, b, np.float16, mode=DEQF16, scale=int(words[0]))
    np.testing.assert_array_equal(alike, (product(a, b) * cut[0]).astype(np.float16).flat)


def test_bytes_take_an_offset_saturate_and_merge_their_fractals():
    a, b = small(20, 200, np.int8), small(48, 200, np.int8)
    word = int(np.float32(0.5).view(np.uint32)) | (-3 & 511) << 37 | 1 << 46
    expected = np.clip(np.rint(product(a, b) / 2) - 3, -128, 127)
    assert expected.min() == -128
    c = run(a, b, np.int8, leaves=NZ, mode=REQ8, scale=word)
    np.testing.assert_array_equal(c, [*expected[:, :32].flat, *expected[:, 32:].flat])


def test_windows_are_unrolled():
    image = small(2 * 5 * 7, 16, np.float16).reshape(2, 5, 7, 16)
    filters = small(16, 2 * 3 * 2 * 16, np.float16)
    out = np.zeros((5, 4, 16), np.float32)
    asc.load_cpp(SOURCE, "convolve")[1](image, filters, out)
    padded = np.pad(image, [(0, 0), (1, 1), (0, 1), (0, 0)], constant_values=2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 2), (1, 2))[:, :, ::2]
    weights = filters.reshape(16, 2, 3, 2, 16).astype(np.float32)
    np.testing.assert_array_equal(out, np.einsum("pyxcij,npijc->yxn", windows, weights))
