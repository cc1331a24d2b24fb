"""The gradients of LayerNorm. Those of the weight and the bias are sums down the columns."""

import ascpy as asc


@asc.jit
def layernorm_backward(
    dy: asc.Tensor,
    x: asc.Tensor,
    mean: asc.Tensor,
    rstd: asc.Tensor,
    weight: asc.Tensor,
    dx: asc.Tensor,
    dweight: asc.Tensor,
    dbias: asc.Tensor,
):
    """It adds to `dweight` and `dbias`."""
    for i in asc.tiles(x.shape[0]):
        grad, scale = dy[i, :].astype(asc.float32), rstd[i, None]
        normal = (x[i, :] - mean[i, None]) * scale
        scaled = grad * weight
        slope = (scaled * normal).mean(-1, keepdims=True)
        dx[i, :] = (scaled - scaled.mean(-1, keepdims=True) - normal * slope) * scale
        dweight[:] += (grad * normal).sum(0)
        dbias[:] += grad.sum(0)


def reference(dy, x, mean, rstd, weight):
    dy, normal = dy.astype("float64"), (x.astype("float64") - mean[:, None]) * rstd[:, None]
    scaled = dy * weight.astype("float64")
    slope = (scaled * normal).mean(-1, keepdims=True)
    dx = (scaled - scaled.mean(-1, keepdims=True) - normal * slope) * rstd[:, None]
    return dx, (dy * normal).sum(0), dy.sum(0)


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    dy, x, dx = rng.standard_normal((3, 300, 777), np.float32)
    given = dy, x, x.mean(-1), 1 / x.std(-1), rng.standard_normal(777, np.float32)
    dweight, dbias = np.zeros((2, 777), np.float32)
    layernorm_backward[8](*given, dx, dweight, dbias)
    for found, wanted in zip((dx, dweight, dbias), reference(*given), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)
    print("layernorm_backward matches NumPy")
