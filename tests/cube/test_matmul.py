"""`@` on tiles, against NumPy. Small integers make every order of summation exact."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

import ascpy as asc
from support.products import ints, product, run


@asc.jit
def matmul(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i, j in asc.tiles(out.shape):
        out[i, j] = a[i, :] @ b[:, j]


@asc.jit
def whole(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    out[...] = a @ b


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_sizes(dtype, order):
    for m, k, n in [(300, 700, 530), (17, 33, 5), (257, 65, 129), (5, 513, 600), (1100, 9, 40)]:
        a, b = (np.asarray(ints(*s, dtype=dtype), order=order) for s in ((m, k), (k, n)))
        out = run(matmul, 3, a, b, shape=(m, n), dtype=np.int32 if dtype is np.int8 else np.float32)
        np.testing.assert_array_equal(out, product(a, b))


@pytest.mark.parametrize("sizes", [(1, 40, 50), (40, 1, 50), (40, 50, 1), (20, 0, 30), (0, 9, 9)])
def test_lengths_of_one_and_none(sizes):
    m, k, n = sizes
    a, b = ints(m, k), ints(k, n)
    np.testing.assert_array_equal(run(matmul, 2, a, b, shape=(m, n)), product(a, b))


@pytest.mark.parametrize("dtypes", [(bfloat16,) * 3, (float8_e4m3fn, float8_e5m2, np.float16)])
def test_other_dtypes_need_no_vector_core(dtypes):
    a, b = ints(70, 300, dtype=dtypes[0]), ints(300, 90, dtype=dtypes[1])
    out = run(matmul, 2, a, b, shape=(70, 90), dtype=dtypes[2])
    np.testing.assert_array_equal(out, product(a, b).astype(np.float32).astype(dtypes[2]))
    assert "__cube__" in matmul.compile(a, b, out).source


def test_operands_and_a_result_with_no_contiguous_side():
    a, b, out = ints(90, 400)[:, ::2], ints(200, 900)[:, ::3], np.zeros((90, 600), np.float32)
    matmul[2](a, b, out[:, ::2])
    np.testing.assert_array_equal(out[:, ::2], product(a, b))
    assert not out[:, 1::2].any()


def test_a_transposed_result():
    a, b, out = ints(90, 70), ints(70, 300), np.zeros((300, 90), np.float32)
    matmul[2](a, b, out.T)
    np.testing.assert_array_equal(out.T, product(a, b))


@pytest.mark.parametrize(
    "shapes",
    [
        ((3, 40, 50), (3, 50, 60)),
        ((2, 3, 20, 50), (50, 60)),
        ((2, 1, 20, 9), (3, 9, 8)),
        ((50,), (50, 300)),
        ((300, 50), (50,)),
        ((50,), (50,)),
    ],
    ids=str,
)
def test_batches_and_vectors(shapes):
    a, b = (ints(*shape) for shape in shapes)
    np.testing.assert_array_equal(run(whole, 2, a, b, shape=product(a, b).shape), product(a, b))


@asc.jit
def over_k(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i, j in asc.tiles(out.shape):
        total = asc.zeros((i, j), asc.float32)
        for k in asc.tiles(a.shape[1]):
            total += a[i, k] @ b[k, j]
        out[i, j] = total


@asc.jit
def nested(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0]):
        for j in asc.tiles(b.shape[1]):
            out[i, j] = a[i, :] @ b[:, j]


@asc.jit
def fixed(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i, j in asc.tiles(out.shape, size=(48, 512)):
        out[i, j] = a[i, :] @ b[:, j]


@asc.jit
def added(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    out[...] = 0
    for i, j, k in asc.tiles((*out.shape, a.shape[1])):
        out[i, j] += a[i, k] @ b[k, j]


@pytest.mark.parametrize("kernel", [over_k, nested, fixed, added], ids=lambda each: each.name)
def test_each_way_to_write_the_loops(kernel):
    a, b = ints(100, 300), ints(300, 600)
    np.testing.assert_array_equal(run(kernel, 3, a, b, shape=(100, 600)), product(a, b))


def test_bias_relu_and_cast_are_folded():
    @asc.jit
    def linear(x: asc.Tensor, w: asc.Tensor, bias: asc.Tensor, out: asc.Tensor):
        for i, j in asc.tiles(out.shape):
            out[i, j] = asc.maximum(x[i, :] @ w[j, :].T + bias[j], 0)

    x, w, bias = ints(300, 500), ints(333, 500), ints(333)
    out = run(linear, 2, x, w, bias, shape=(300, 333), dtype=np.float16)
    np.testing.assert_array_equal(out, np.maximum(product(x, w.T) + bias, 0))
    assert "__cube__" in linear.compile(x, w, bias, out).source


def test_two_products_and_a_computed_operand():
    @asc.jit
    def gated(x: asc.Tensor, up: asc.Tensor, gate: asc.Tensor, out: asc.Tensor):
        for i, j in asc.tiles(out.shape):
            out[i, j] = (x[i, :] @ up[:, j]) * (x[i, :] @ gate[:, j].astype(asc.float16))

    x, up, gate = ints(75, 130), ints(130, 300), ints(130, 300, dtype=np.int8)
    out = run(gated, 2, x, up, gate, shape=(75, 300))
    np.testing.assert_array_equal(out, product(x, up) * product(x, gate))


def test_a_reduction_of_short_rows():
    @asc.jit
    def route(x: asc.Tensor, w: asc.Tensor, out: asc.Tensor):
        for i in asc.tiles(x.shape[0]):
            out[i] = (x[i, :] @ w).max(-1)

    x, w = ints(301, 80), ints(80, 200)
    np.testing.assert_array_equal(run(route, 2, x, w, shape=301), product(x, w).max(-1))


def test_a_reduction_beside_a_product_sees_whole_rows():
    @asc.jit
    def centred(x: asc.Tensor, out: asc.Tensor):
        out[...] = (x - x.max(-1, keepdims=True)) @ x * x.min(-1, keepdims=True)

    x = ints(300, 300)
    x[:, 5], x[:, 290] = 5, -4
    np.testing.assert_array_equal(run(centred, 2, x, shape=x.shape), product(x - 5, x) * -4)


def test_loops_before_and_after_meet_the_cube_cores():
    @asc.jit
    def chain(x: asc.Tensor, w: asc.Tensor, hidden: asc.Tensor, out: asc.Tensor):
        hidden[...] = x + 1
        x[...] = hidden @ w
        out[...] = x.sum(-1)

    x, w = ints(300, 64), ints(64, 64)
    expected = product(x + 1, w).sum(-1).astype(np.float16)
    out = run(chain, 2, x, w, np.zeros_like(x), shape=300)
    np.testing.assert_array_equal(out, expected)


def test_few_tiles_split_k():
    a, b = ints(37, 2500), ints(2500, 300)
    with asc.profile() as split:
        np.testing.assert_array_equal(run(matmul, 9, a, b, shape=(37, 300)), product(a, b))
    assert split.gm_write_bytes == (4 + 1) * 37 * 300 * 4
    # So many groups cannot meet.
    np.testing.assert_array_equal(run(matmul, 40, a, b, shape=(37, 300)), product(a, b))


def test_float32_is_hf32_only_when_asked():
    @asc.jit
    def rounded(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
        asc.set_hf32_mode(True)
        out[...] = a @ b

    a, b = np.full((20, 20), 1 + 2.0**-15, np.float32), np.eye(20, dtype=np.float32)
    assert (run(rounded, 1, a, b, shape=(20, 20)) == 1).all()
    np.testing.assert_array_equal(run(matmul, 1, a, b, shape=(20, 20)), a)


def test_strides_that_only_a_run_knows():
    @asc.jit
    def strided(a: asc.GlobalAddress, b: asc.Tensor, step: int, out: asc.Tensor):
        out[...] = asc.tensor(a, (30, 40), (80, step)) @ b

    a, b = ints(30, 80), ints(40, 50)
    for step in (1, 2):
        expected = product(a[:, ::step][:, :40], b)
        np.testing.assert_array_equal(run(strided, 2, a, b, step, shape=(30, 50)), expected)


@asc.op(dtypes=[asc.float16])
def linear_op(x: asc.Tensor[asc.float16, 2], w: asc.Tensor[asc.float16, 2]):
    return (x @ w.T * 2).astype(x.dtype)


def test_in_an_operator():
    for m, k, n in [(300, 70, 90), (4, 4096, 16), (3, 0, 5)]:
        x, w = ints(m, k), ints(n, k)
        np.testing.assert_array_equal(linear_op(x, w), 2 * product(x, w.T))
    with pytest.raises(ValueError, match="70 elements of its left operand and 71"):
        linear_op(ints(3, 70), ints(3, 71))
    assert "KERNEL_TYPE_MIX_AIC_1_2" in linear_op.files()["op_kernel/linear_op.cpp"]


@pytest.mark.parametrize(
    ("kernel", "b", "message"),
    [
        (whole, ints(31, 30), "30 elements of its left operand and 31 of its right"),
        (whole, ints(30, 30, dtype=np.float32), "does not multiply float16 by float32"),
    ],
    ids=["shapes", "dtypes"],
)
def test_refusals(kernel, b, message):
    with pytest.raises(asc.CompileError, match=message) as caught:
        run(kernel, 1, ints(30, 30), b, shape=(30, 30))
    assert caught.value.position.file == __file__
