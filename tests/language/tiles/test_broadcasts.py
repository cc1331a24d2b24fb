"""Short rows that share a register, and operands that a core keeps from step to step."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import ascpy as asc

LENGTHS = st.sampled_from([1, 2, 3, 5, 8, 9, 31, 64, 65, 127, 128, 129, 257, 3001, 20_011])
SHAPES = st.lists(LENGTHS, min_size=2, max_size=4).filter(lambda shape: math.prod(shape) < 200_000)


@asc.jit
def spread(x: asc.Tensor, out: asc.Tensor):
    out[...] = x


@asc.jit
def combine(x: asc.Tensor, y: asc.Tensor, out: asc.Tensor):
    out[...] = asc.where(x > y, x * 3, y)


@asc.jit
def by_address(x: asc.GlobalAddress, out: asc.GlobalAddress, rows: int, copies: int, row: int):
    asc.tensor(out, (rows, copies, row))[...] = asc.tensor(x, (rows, 1, row))


def numbered(shape, dtype):
    return np.random.default_rng(len(shape)).integers(0, 40, shape).astype(dtype)


def some_of(draw, shape):
    return [n if draw(st.booleans()) else 1 for n in shape]


@settings(max_examples=30)
@given(SHAPES, st.sampled_from(["uint8", "float16", "int32", "int64"]), st.data())
def test_a_broadcast_copy(shape, dtype, data):
    x, out = numbered(some_of(data.draw, shape), dtype), np.zeros(shape, dtype)
    spread[data.draw(st.sampled_from([1, 7, 64]))](x, out)
    np.testing.assert_array_equal(out, np.broadcast_to(x, shape))


@settings(max_examples=30)
@given(SHAPES, st.sampled_from(["int8", "float16", "float32"]), st.data())
def test_operands_that_lack_any_axes(shape, dtype, data):
    x, y = (numbered(some_of(data.draw, shape), kind) for kind in (dtype, "float16"))
    out = np.zeros(shape, dtype)
    combine[data.draw(st.sampled_from([1, 7, 64]))](x, y, out)
    np.testing.assert_array_equal(out, np.broadcast_to(np.where(x > y, x * 3, y), shape))


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_lengths_that_only_a_run_knows(dtype):
    for shape in [(999, 3, 5), (7, 600, 3), (9, 4, 700), (0, 2, 2), (2, 0, 2), (2, 10**6, 0)]:
        x, out = numbered((shape[0], 1, shape[2]), dtype), np.zeros(shape, dtype)
        by_address[3](x, out, *shape)
        np.testing.assert_array_equal(out, np.broadcast_to(x, shape))


def test_a_core_loads_a_broadcast_row_once():
    x, y = np.zeros((1000, 5000), np.float32), np.zeros(5000, np.float32)
    with asc.profile(values=False) as profile:
        combine[8](x, y, np.empty_like(x))
    assert profile.gm_read_bytes <= x.nbytes + 2 * 8 * y.nbytes


def test_only_what_is_read_once_bypasses_l2():
    x = np.zeros((1000, 5000), np.float32)
    source = combine.compile(x, x[:1, :1].copy(), x.copy()).source
    assert "x_gm.SetL2CacheHint" in source
    assert source.count("SetL2CacheHint") == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_fma_rounds_once(dtype):
    @asc.jit
    def fused(x: asc.Tensor, out: asc.Tensor):
        out[:] = asc.fma(x, x[::-1], -1)

    x = (1 + np.random.default_rng(0).standard_normal(999) / 100).astype(dtype)
    fused[2](x, out := np.empty_like(x))
    exact = x.astype(np.float64) * x[::-1].astype(np.float64) - 1
    np.testing.assert_array_equal(out, exact.astype(np.float32).astype(dtype))


def test_fma_refuses_integers():
    @asc.jit
    def fused(x: asc.Tensor):
        x[:] = asc.fma(x, 2, 1)

    with pytest.raises(asc.CompileError, match="takes floats, not int32"):
        fused.compile(np.zeros(4, np.int32))
