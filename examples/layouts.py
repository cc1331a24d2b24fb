"""Strides and broadcasts are NumPy's. The compiler picks the copies that suit them."""

import ascpy as asc


@asc.jit
def transpose(x: asc.Tensor, out: asc.Tensor):
    for i, j in asc.tiles(out.shape):
        out[i, j] = x[j, i].T


@asc.jit
def add(x: asc.Tensor, y: asc.Tensor, out: asc.Tensor):
    """Any shapes that broadcast, and any views."""
    out[...] = x + y


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    x, out = rng.standard_normal((701, 333), np.float32), np.empty((333, 701), np.float32)
    transpose[2](x, out)
    np.testing.assert_array_equal(out, x.T)
    for a, b in [(x[:90, None, :3], x[None, :, 3:6]), (x[:, 0:300:2], x[:, 100:250])]:
        wanted = a + b
        add[2](a, b, found := np.empty_like(wanted))
        np.testing.assert_array_equal(found, wanted)
    print("transpose and add match NumPy")
