"""Loops that do more with `@` than multiply and store. Small integers make each result exact."""

import numpy as np
import pytest

import ascpy as asc
from support import random_products
from support.products import ints, product, run


def small(x):
    return np.clip(x, -3, 3)


@asc.jit
def twice(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    out[...] = asc.clip(a @ b, -3, 3).astype(a.dtype) @ b


@asc.jit
def running(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    out[...] = a.cumsum(-1) @ b


@asc.jit
def in_place(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0]):
        out[i, :] = a[i, :]
        for _ in range(b.shape[0] // 150):
            out[i, :] = asc.clip(out[i, :], -3, 3).astype(b.dtype) @ b


@asc.jit
def fixed_k(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i, j in asc.tiles(out.shape):
        out[i, j] = 0
        for k in asc.tiles(a.shape[1], size=48):
            if k.start >= 96:
                break
            out[i, j] += a[i, k] @ b[k, j]


@asc.jit
def long_rows(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0]):
        y = a[i, :] @ b
        out[i, :] = y - y.max(-1, keepdims=True)


@asc.jit
def recurrent(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0]):
        state = a[i, :].copy()
        for _ in range(b.shape[0] // 100):
            state = asc.clip(state @ b, -3, 3).astype(a.dtype)
        out[i, :] = state


CASES = {
    twice: lambda a, b: product(small(product(a, b)), b),
    running: lambda a, b: product(a.cumsum(-1), b),
    in_place: lambda a, b: product(small(product(a, b)), b),
    fixed_k: lambda a, b: product(a[:, :96], b[:96]),
    long_rows: lambda a, b: product(a, b) - product(a, b).max(-1, keepdims=True),
    recurrent: lambda a, b: small(product(small(product(small(product(a, b)), b)), b)),
}


@pytest.mark.parametrize("kernel", CASES, ids=lambda kernel: kernel.name)
def test_against_numpy(kernel):
    a, b = ints(141, 300), ints(300, 300)
    np.testing.assert_array_equal(run(kernel, 2, a, b, shape=a.shape), CASES[kernel](a, b))


def test_an_empty_k_gives_zeros():
    assert not run(long_rows, 1, ints(5, 0), ints(0, 300), shape=(5, 300)).any()


@pytest.mark.parametrize("seed", [4, 13, 21, 112])
def test_random_programs(seed):
    random_products.check(seed)


def test_strides_that_only_a_run_knows():
    @asc.jit
    def strided(a: asc.GlobalAddress, b: asc.Tensor, step: int, out: asc.Tensor):
        rows = asc.tensor(a, (30, 40), (80, step))
        out[...] = asc.clip(rows @ b, -3, 3).astype(b.dtype) @ b

    a, b = ints(30, 80), ints(40, 40)
    for step in (1, 2):
        expected = product(small(product(a[:, ::step][:, :40], b)), b)
        np.testing.assert_array_equal(run(strided, 2, a, b, step, shape=(30, 40)), expected)


def test_an_index_from_gm_picks_an_operand():
    @asc.jit
    def picked(x: asc.Tensor, weights: asc.Tensor, ids: asc.Tensor, out: asc.Tensor):
        for b in asc.tiles(ids.shape[0], size=1):
            out[b.start] = x[b.start] @ weights[ids[b.start] - 1]

    x, weights, ids = ints(3, 20, 40), ints(2, 40, 50), np.array([2, 1, 2], np.int16)
    found = run(picked, 2, x, weights, ids, shape=(3, 20, 50))
    np.testing.assert_array_equal(found, product(x, weights[ids - 1]))
    with pytest.raises(asc.KernelFault, match=r"index -1 is out of range .* of weights"):
        run(picked, 2, x, weights, ids - 1, shape=(3, 20, 50))


def test_the_authors_own_flags_keep_their_ids():
    @asc.jit
    def signalled(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
        asc.cross_core_set_flag(0, 2, asc.PipeID.PIPE_FIX)
        out[...] = a @ b * 2
        asc.cross_core_wait_flag(0, 2, asc.PipeID.PIPE_V)

    a, b = ints(600, 20), ints(20, 30)
    np.testing.assert_array_equal(run(signalled, 1, a, b, shape=(600, 30)), 2 * product(a, b))


@asc.op(dtypes=[asc.float16])
def mlp(
    x: asc.Tensor[asc.float16, 2], up: asc.Tensor[asc.float16, 2], down: asc.Tensor[asc.float16, 2]
):
    out = asc.empty((x.shape[0], down.shape[1]), asc.float32)
    for i in asc.tiles(x.shape[0]):
        total = asc.zeros((i, down.shape[1]), asc.float32)
        for j in asc.tiles(up.shape[1]):
            total += asc.clip(x[i, :] @ up[:, j], -3, 3).astype(x.dtype) @ down[j, :]
        out[i, :] = total
    return out


def test_in_an_operator():
    for rows, inner, hidden, columns in [(150, 70, 300, 90), (3, 0, 5, 256), (3, 5, 0, 7)]:
        x, up, down = ints(rows, inner), ints(inner, hidden), ints(hidden, columns)
        np.testing.assert_array_equal(mlp(x, up, down), product(small(product(x, up)), down))
    with asc.profile(values=False) as profile:
        mlp(ints(128, 128), ints(128, 4096), ints(4096, 128), cores=2)
    assert profile.busy_us["M"] > profile.time_us / 2
    assert "KERNEL_TYPE_MIX_AIC_1_2" in mlp.files()["op_kernel/mlp.cpp"]


@asc.jit
def whole_rows(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0]):
        out[i, 0] = (a[i, :] @ b).max(-1)


@asc.jit
def counted_by_vectors(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0]):
        for j in asc.tiles(a[0, :].argmax().item(), size=16):
            out[i, j] = a[i, :] @ b[:, j]


@asc.jit
def returning(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(a.shape[0], size=8):
        for j in asc.tiles(b.shape[1], size=16):
            if j.start > 100:
                return
            out[i, j] = a[i, :] @ b[:, j]


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (whole_rows, "do not fit UB and L1 with all of a dimension of 70,000"),
        (counted_by_vectors, "only the other kind of core can run"),
        (returning, "return"),
    ],
    ids=["long", "item", "return"],
)
def test_refusals(kernel, message):
    with pytest.raises(asc.CompileError, match=message) as caught:
        run(kernel, 1, ints(30, 8), ints(8, 70_000), shape=(30, 70_000))
    assert caught.value.position.file == __file__
