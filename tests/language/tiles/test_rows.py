"""`asc.rows` against NumPy, either side of every length at which the lowering changes."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from rmsnorm import reference as rmsnorm_in_numpy
from softmax import reference as softmax_in_numpy

import ascpy as asc
from support.tiles import comparable, sample

SHAPES = [
    (0, 5),
    (1, 1),
    (4500, 1),
    (700, 3),
    (131, 64),
    (67, 192),
    (70, 193),
    (9, 1001),
    (3, 9000),
]
TOLERANCES = [(np.float32, 2e-5), (np.float16, 1e-3), (bfloat16, 8e-3)]


@asc.jit
def softmax(x: asc.GlobalAddress, out: asc.GlobalAddress, rows: int, cols: int):
    for r in asc.rows(rows, cols):
        value = x[r].astype(asc.float32)
        weight = asc.exp(value - value.max())
        out[r] = weight * (1 / weight.sum())  # One division a row, not one an element.


@asc.jit
def rmsnorm(
    x: asc.GlobalAddress,
    weight: asc.GlobalAddress,
    out: asc.GlobalAddress,
    rows: int,
    cols: int,
    epsilon: float = 1e-6,
):
    for r in asc.rows(rows, cols):
        value = x[r].astype(asc.float32)
        scale = asc.rsqrt((value * value).mean() + epsilon)
        out[r] = value * scale * weight[r.columns]


def assert_close(actual, expected, rtol):
    np.testing.assert_allclose(comparable(actual), expected, rtol=rtol, atol=1e-7)


@pytest.mark.parametrize(("dtype", "rtol"), TOLERANCES)
def test_softmax_and_rmsnorm(dtype, rtol):
    for index, shape in enumerate(SHAPES):
        cores = (1, 2, 5, 64)[index % 4]
        x, weight, out = sample(dtype, shape), sample(dtype, shape[1], 1), np.zeros(shape, dtype)
        softmax[cores](x, out, *shape)
        assert_close(out, softmax_in_numpy(x), rtol)
        rmsnorm[cores](x, weight, out, *shape)
        assert_close(out, rmsnorm_in_numpy(x, weight), rtol)


@asc.jit
def statistics(
    x: asc.GlobalAddress,
    shift: asc.GlobalAddress,
    keep: asc.GlobalAddress,
    out: asc.GlobalAddress,
    found: asc.GlobalAddress,
    rows: int,
    cols: int,
):
    for r in asc.rows(rows, cols):
        value = x[r]
        found[r.index] = value.sum()
        (found + rows)[r.index] = value.max()
        (found + 2 * rows)[r.index] = (value > shift[r.index]).sum()
        out[r] = asc.where(keep[r.columns], value - value.min(), shift[r.index])


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32])
def test_integer_reductions_and_operands_of_each_extent(dtype):
    for rows, cols in SHAPES[:-1]:
        x, shift = sample(dtype, (rows, cols)), sample(dtype, (rows, 1), 1)
        keep, out = sample(np.bool_, cols), np.zeros((rows, cols), np.int32)
        found = np.zeros((3, rows), np.int32)
        statistics[2](x, shift, keep, out, found, rows, cols)
        sums = x.sum(axis=1, dtype=np.int32)
        np.testing.assert_array_equal(found, [sums, x.max(axis=1), (x > shift).sum(axis=1)])
        np.testing.assert_array_equal(out, np.where(keep, x - x.min(axis=1, keepdims=True), shift))


def test_empty_rows_sum_to_zero_and_nan_propagates():
    @asc.jit
    def reduce(x: asc.GlobalAddress, out: asc.GlobalAddress, rows: int, cols: int):
        for r in asc.rows(rows, cols):
            out[r.index] = x[r].sum()
            (out + rows)[r.index] = x[r].max()

    out = np.ones((2, 3), np.float32)
    reduce[2](np.zeros((3, 0), np.float32), out, 3, 0)
    np.testing.assert_array_equal(out, [[0] * 3, [-np.inf] * 3])
    for cols in (5, 200):
        x = np.full((3, cols), -2, np.float32)
        x[1, -1], x[2] = np.nan, -np.inf
        reduce[2](x, out, 3, cols)
        np.testing.assert_array_equal(out, [x.sum(axis=1), x.max(axis=1)])


@pytest.mark.parametrize("times", [0, 3])
def test_control_flow_in_place(times):
    @asc.jit
    def flatten(x: asc.GlobalAddress, w: asc.GlobalAddress, rows: int, cols: int, times: int):
        for r in asc.rows(rows, cols):
            value, doubled = x[r].astype(asc.float32), w[r.columns] * 2
            low, positive = r.index.full(1, asc.float32), value > 0
            for step in range(times):
                value = value - value.max()
                low = low + value.min()
                if step == 1:
                    value = value * w[r.columns]
            x[r] = asc.where(positive, value + doubled, low)

    for shape in [(300, 7), (40, 201)]:
        x, w = sample(np.float16, shape), sample(np.float32, shape[1])
        value = x.astype(np.float32)
        low = np.ones((len(x), 1), np.float32)
        for step in range(times):
            value = value - value.max(axis=1, keepdims=True)
            low = low + value.min(axis=1, keepdims=True)
            value = value * w if step == 1 else value
        expected = np.where(x > 0, value + w * 2, low).astype(np.float16)
        flatten[2](x, w, *shape, times)
        np.testing.assert_array_equal(x, expected)


@asc.jit
def centre(x: asc.GlobalAddress, rows: int, cols: asc.ConstExpr[int]):
    for r in asc.rows(rows, cols):
        x[r] = x[r] - x[r].max()


@pytest.mark.parametrize("cols", [5, 1000])
def test_a_constant_length_needs_one_function(cols):
    x = sample(np.float32, (150, cols))
    expected = x - x.max(axis=1, keepdims=True)
    centre[2](x, 150, cols)
    np.testing.assert_array_equal(x, expected)
    source = centre.compile(x, 150, cols).source
    assert source.count("asc_vf_call") == 1 and "Trap" not in source


def test_a_row_longer_than_ub_is_streamed():
    x = sample(np.float32, (3, 100_003))
    out = np.zeros_like(x)
    softmax[2](x, out, *x.shape)
    assert_close(out, softmax_in_numpy(x), 2e-5)
    expected = x - x.max(axis=1, keepdims=True)
    centre[2](x, *x.shape)
    np.testing.assert_array_equal(x, expected)


def test_short_rows_travel_together_and_weights_once():
    x, weight = sample(np.float16, (8192, 8)), sample(np.float16, 8)
    with asc.profile() as profile:
        rmsnorm[2](x, weight, np.empty_like(x), *x.shape)
    assert profile.gm_read_bytes == x.nbytes + 2 * weight.nbytes
    assert 2 * x.nbytes / profile.transfers >= 8192
