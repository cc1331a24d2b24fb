"""RMSNorm over each row of a matrix, alone and after adding a residual."""

import ascpy as asc


@asc.jit
def rmsnorm(x: asc.Tensor, weight: asc.Tensor, out: asc.Tensor, epsilon: float = 1e-6):
    for i in asc.tiles(x.shape[0]):
        row = x[i, :].astype(asc.float32)
        scale = asc.rsqrt((row * row).mean(-1, keepdims=True) + epsilon)
        out[i, :] = row * scale * weight


@asc.jit
def add_rmsnorm(
    x: asc.Tensor, residual: asc.Tensor, weight: asc.Tensor, out: asc.Tensor, epsilon: float = 1e-6
):
    """Adds `x` to `residual` in place, and normalises the sum."""
    for i in asc.tiles(x.shape[0]):
        row = x[i, :].astype(asc.float32) + residual[i, :]
        residual[i, :] = row
        scale = asc.rsqrt((row * row).mean(-1, keepdims=True) + epsilon)
        out[i, :] = row * scale * weight


def reference(x, weight, epsilon=1e-6):
    x = x.astype("float64")
    return x / ((x * x).mean(-1, keepdims=True) + epsilon) ** 0.5 * weight.astype("float64")


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    x, residual, out = rng.standard_normal((3, 101, 4097)).astype(np.float16)
    weight = rng.standard_normal(4097).astype(np.float16)
    rmsnorm[8](x, weight, out)
    np.testing.assert_allclose(out, reference(x, weight), rtol=1e-3, atol=1e-7)
    total = x.astype(np.float32) + residual
    add_rmsnorm[8](x, residual, weight, out)
    np.testing.assert_array_equal(residual, total.astype(np.float16))
    np.testing.assert_allclose(out, reference(total, weight), rtol=1e-3, atol=1e-7)
    print("rmsnorm matches NumPy")
