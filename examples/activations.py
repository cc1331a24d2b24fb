"""The activations of a feed-forward layer: GELU in its exact form, and SwiGLU."""

import math

import ascpy as asc


@asc.jit
def gelu(x: asc.Tensor, out: asc.Tensor):
    for i in asc.tiles(x.shape):
        value = x[i].astype(asc.float32)
        out[i] = 0.5 * value * (1 + asc.erf(value * math.sqrt(0.5)))


@asc.jit
def swiglu(x: asc.Tensor, out: asc.Tensor):
    """The first half of each row of `x` gates the second."""
    d = out.shape[1]
    for i, j in asc.tiles(out.shape):
        gate = x[:, :d][i, j].astype(asc.float32)
        out[i, j] = gate * asc.sigmoid(gate) * x[:, d:][i, j]


if __name__ == "__main__":
    import numpy as np

    x = np.random.default_rng(0).standard_normal((203, 1002), np.float32)
    out, erf = np.empty_like(x), np.vectorize(math.erf)
    gelu[8](x, out)
    np.testing.assert_allclose(out, 0.5 * x * (1 + erf(x / math.sqrt(2))), rtol=1e-5, atol=1e-6)
    gate, up = np.split(x, 2, axis=1)
    swiglu[2](x, out[:, :501])
    np.testing.assert_allclose(out[:, :501], gate / (1 + np.exp(-gate)) * up, rtol=1e-5)
    print("gelu and swiglu match NumPy")
