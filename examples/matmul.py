"""Matrix products on the cube cores. Launch them on groups: `kernel[32]` fills the chip."""

import math

import ascpy as asc


@asc.jit
def matmul(a: asc.Tensor, b: asc.Tensor, out: asc.Tensor):
    for i, j in asc.tiles(out.shape):
        out[i, j] = a[i, :] @ b[:, j]


@asc.jit
def linear_gelu(x: asc.Tensor, weight: asc.Tensor, bias: asc.Tensor, out: asc.Tensor):
    """`weight` is [N, K], as torch keeps it."""
    for i, j in asc.tiles(out.shape):
        y = x[i, :] @ weight[j, :].T + bias[j]
        out[i, j] = 0.5 * y * (1 + asc.erf(y * math.sqrt(0.5)))


@asc.jit
def scaled_matmul(
    a: asc.Tensor, b: asc.Tensor, row_scale: asc.Tensor, column_scale: asc.Tensor, out: asc.Tensor
):
    """For int8 or fp8 operands, with a scale for each row of `a` and each column of `b`."""
    for i, j in asc.tiles(out.shape):
        out[i, j] = (a[i, :] @ b[:, j]).astype(asc.float32) * row_scale[i, None] * column_scale[j]


@asc.jit
def grouped_matmul(x: asc.Tensor, weights: asc.Tensor, sizes: asc.Tensor, out: asc.Tensor):
    """The first `sizes[0]` rows of `x` go to expert 0, and so on. `weights` is [experts, K, N]."""
    first = 0
    for expert in range(weights.shape[0]):
        end = first + sizes[expert].item()
        rows, results = x[first:end], out[first:end]
        for i, j in asc.tiles(results.shape):
            results[i, j] = rows[i, :] @ weights[expert, :, j]
        first = end


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    for m in (300, 3):
        a, b = rng.integers(-3, 4, (m, 600)), rng.integers(-3, 4, (600, 275))
        rows, columns = rng.standard_normal(m, np.float32), rng.standard_normal(275, np.float32)
        out, exact = np.empty((m, 275), np.float32), (a @ b).astype(np.float32)
        matmul[2](a.astype(np.float16), b.astype(np.float16), out)
        np.testing.assert_array_equal(out, exact)
        linear_gelu[2](a.astype(np.float16) / 8, b.T.astype(np.float16, order="C"), columns, out)
        y = exact / 8 + columns
        np.testing.assert_allclose(out, y / 2 * (1 + np.vectorize(math.erf)(y / 2**0.5)), atol=1e-4)
        scaled_matmul[2](a.astype(np.int8), b.astype(np.int8), rows, columns, out)
        np.testing.assert_array_equal(out, exact * rows[:, None] * columns)
    print("matmul matches NumPy")
