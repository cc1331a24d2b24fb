"""Reductions and running sums. With no tile loop, the compiler shares the work as it sees fit."""

import ascpy as asc


@asc.jit
def total(x: asc.Tensor, out: asc.Tensor):
    out[0] = x.astype(asc.float32).sum()


@asc.jit
def greatest(x: asc.Tensor, out: asc.Tensor):
    out[0] = x.max()


@asc.jit
def cumsum(x: asc.Tensor, out: asc.Tensor):
    out[...] = x.cumsum(-1)


if __name__ == "__main__":
    import numpy as np

    x = np.random.default_rng(0).integers(-9, 10, (301, 1001)).astype(np.float32)
    one, out = np.empty(1, np.float32), np.empty_like(x)
    total[8](x, one)
    assert one[0] == x.sum()
    greatest[8](x, one)
    assert one[0] == x.max()
    cumsum[8](x, out)
    np.testing.assert_array_equal(out, x.cumsum(-1))
    print("the reductions match NumPy")
