"""RMSNorm over each row of a matrix. The weights are loaded once, and shared by all rows."""

import ascpy as asc


@asc.jit(default_dtype=asc.float16)
def rmsnorm(
    x: asc.GlobalAddress,
    weight: asc.GlobalAddress,
    out: asc.GlobalAddress,
    rows: int,
    cols: int,
    epsilon: float = 1e-6,
):
    for r in asc.rows(rows, cols):
        value = x[r].astype(asc.float32)
        scale = asc.rsqrt((value * value).mean() + epsilon)
        out[r] = value * scale * weight[r.columns]


def reference(x, weight, epsilon=1e-6):
    import numpy as np

    x, weight = x.astype(np.float64), weight.astype(np.float64)
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + epsilon) * weight


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    for shape in [(101, 4097), (5003, 7)]:
        x = rng.standard_normal(shape).astype(np.float16)
        weight = rng.standard_normal(shape[1]).astype(np.float16)
        out = np.empty_like(x)
        rmsnorm[8](x, weight, out, *x.shape)
        np.testing.assert_allclose(out, reference(x, weight), rtol=1e-3, atol=1e-7)
    print("rmsnorm matches NumPy")
