"""softmax and rmsnorm against NumPy."""

import math

import numpy as np
import pytest

import ascpy as asc
from ascpy import adv
from support.bench import Bench
from support.elements import encode, epsilon, rounded
from support.ir_text import assert_round_trips
from support.kernels import gm

BYTES, SUMS, MAXIMA = 12288, 10240, 11264
BENCH = Bench(BYTES)
CASES = {}


def normal(dtype, seed):
    size = BYTES // np.dtype(dtype).itemsize
    return rounded(np.random.default_rng(seed).normal(0, 3, size), dtype)


def temp(size):
    return asc.LocalTensor(asc.uint8, addr=3 * BYTES, tile_size=size)


def softmax_case(name, dtype, padded, data, totals=None, space=None, late=False, **options):
    """`space` is the least temporary space that the vendor's code stays within."""
    totals, (rows, columns) = totals or dtype, data
    x = normal(dtype, 1)
    index = np.arange(padded[0] * padded[1]).reshape(padded)
    if options.get("data_format_nz"):
        index = index.reshape(-1, padded[0], 16).transpose(1, 0, 2).reshape(padded)
    index = index[:rows, :columns]
    largest = x[index].max(1, keepdims=True)
    powers = np.exp(x[index] - largest)
    in_place = options.get("reuse_source")

    def body(t):
        dst = t.d.reinterpret_cast(t.a.dtype)
        src = dst if in_place else t.a[0:]
        src.set_shape_info(asc.ShapeInfo([t.late(n) if late else n for n in padded], data))
        sums, maxima = (t.d[at:].reinterpret_cast(asc.DataType(totals)) for at in (SUMS, MAXIMA))
        adv.softmax(dst, sums, maxima, src, adv.SoftmaxTiling(), space and temp(space), **options)

    before = x if in_place else np.full(len(x), 7.0)
    stored = BENCH.add(body, ("uint8", encode(before, dtype)), (dtype, x))

    def check():
        expected, got = before.copy(), stored().view(dtype)
        expected[index] = powers / powers.sum(1, keepdims=True)
        end = SUMS // np.dtype(dtype).itemsize
        tolerance = max(2e-6, epsilon(dtype))
        np.testing.assert_allclose(got[:end], expected[:end], tolerance, 6e-8)
        got = stored().view(totals)
        for at, wanted in ((SUMS, powers.sum(1, keepdims=True)), (MAXIMA, largest)):
            blocks = got.reshape(BYTES // 32, -1)[at // 32 :][:rows]
            np.testing.assert_allclose(blocks, np.broadcast_to(wanted, blocks.shape), tolerance)

    CASES[f"softmax-{name}"] = check


softmax_case("whole", "float32", (8, 128), (8, 128), space=4352)
softmax_case("padded", "float32", (9, 104), (7, 99))
softmax_case("one-long-row", "float32", (1, 2501), (1, 2501))
softmax_case("in-place", "float32", (5, 40), (5, 33), reuse_source=True)
softmax_case("basic", "float16", (8, 192), (8, 192), basic_block=True)
softmax_case("half", "float16", (3, 80), (3, 70), space=1120)
softmax_case("float-totals", "float16", (4, 48), (4, 48), totals="float32")
softmax_case("rows-of-8", "float32", (11, 8), (11, 5), space=480)
softmax_case("rows-of-16", "float16", (6, 16), (6, 13))
softmax_case("nz", "float32", (16, 48), (13, 41), data_format_nz=True, space=3840)
softmax_case("run-time", "float32", (6, 72), (6, 70), late=True)
softmax_case("run-time-16", "float32", (9, 16), (9, 16), late=True)
softmax_case("run-time-nz", "float16", (16, 32), (16, 32), late=True, data_format_nz=True)


def tiling_for(rows, stride, length, batch):
    rounds = rows // batch
    return adv.RmsNormTiling(
        h_length=stride,
        original_h_length=length,
        reciprocal_of_h_length=1 / length,
        main_bs_length=batch,
        main_bsh_length=batch * stride,
        loop_round=rounds,
        input_tail_pos=rounds * batch * stride,
        tail_bs_length=rows % batch,
    )


def rmsnorm(x, gamma, small):
    return x * gamma / np.sqrt((x**2).mean(-1, keepdims=True) + small)


def rmsnorm_case(name, dtype, rows, stride, length, batch, space=None, in_place=False):
    x, gamma = normal(dtype, 2), normal(dtype, 3)
    index = np.arange(rows)[:, None] * stride + np.arange(length)
    before = x if in_place else np.full(len(x), 7.0)
    expected = before.copy()
    expected[index] = rmsnorm(x[index], gamma[:length], 0.5)

    def body(t):
        tiling = tiling_for(rows, stride, length, batch)
        src = t.d if in_place else t.a
        adv.rmsnorm(t.d, src, t.b, 0.5, tiling, space and temp(space), basic_block=length == 64)

    result = BENCH.add(body, (dtype, before), (dtype, x), (dtype, gamma))
    tolerance = max(2e-6, epsilon(dtype))
    CASES[f"rmsnorm-{name}"] = lambda: np.testing.assert_allclose(
        result(), expected, tolerance, 6e-8
    )


rmsnorm_case("one-batch", "float32", 8, 64, 64, 8, space=32)
rmsnorm_case("tail", "float32", 11, 104, 99, 4)
rmsnorm_case("only-tail", "float16", 2, 1504, 1500, 8, space=32)
rmsnorm_case("in-place", "float16", 9, 48, 48, 3, in_place=True)


@pytest.mark.parametrize("name", CASES)
def test_result(name):
    CASES[name]()


class Tilings(asc.Struct):
    rows: int
    norm: adv.RmsNormTiling


@asc.jit
def chain(
    x: asc.GlobalAddress,
    g: asc.GlobalAddress,
    y: asc.GlobalAddress,
    both: Tilings,
    soft: adv.SoftmaxTiling,
):
    size = both.rows * soft.src_k
    gamma = asc.LocalTensorAuto(x.dtype, 64)
    asc.data_copy(gamma, gm(g), 64)
    for tile in range(3):
        a, b = asc.LocalTensorAuto(x.dtype, size), asc.LocalTensorAuto(x.dtype, size)
        sums, maxima = (asc.LocalTensorAuto(x.dtype, 8 * both.rows) for _ in range(2))
        asc.data_copy(a, gm(x)[tile * size :], size)
        adv.rmsnorm(a, a, gamma, 1e-6, both.norm)
        adv.sin(b, a)
        adv.exp(a, b, size, 12)
        adv.lgamma(b, a)
        b.set_shape_info(asc.ShapeInfo((both.rows, soft.src_k)))
        adv.softmax(b, sums, maxima, b, soft)
        asc.data_copy(gm(y)[tile * size :], b, size)


def test_tilings_from_the_host_under_automatic_sync():
    x, gamma = np.float32(normal("float32", 4)[: 15 * 64].reshape(15, 64)), np.ones(64, np.float32)
    y = np.zeros_like(x)
    tilings = Tilings(rows=5, norm=tiling_for(5, 64, 64, 2)), adv.SoftmaxTiling(src_m=5, src_k=64)
    chain[1](x, gamma, y, *tilings)
    gammas = np.vectorize(math.gamma)(np.exp(np.sin(rmsnorm(np.float64(x), gamma, 1e-6))))
    np.testing.assert_allclose(y, gammas / gammas.sum(1, keepdims=True), 1e-5)
    assert_round_trips(chain, x, gamma, y, *tilings)


def test_a_tiling_has_the_vendors_layout():
    assert bytes(adv.SoftmaxTiling(src_k=3)) == np.uint32([0, 3, *[0] * 14]).tobytes()
    tiling = adv.RmsNormTiling(reciprocal_of_h_length=0.5)
    assert bytes(tiling) == np.float32([0, 0, 0, 0, 0.5, *[0] * 7]).tobytes()
