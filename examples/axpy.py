"""out = a * x + y for any length, with no addresses, flags or tails to write."""

import ascpy as asc


@asc.jit(default_dtype=asc.float32)
def axpy(x: asc.GlobalAddress, y: asc.GlobalAddress, out: asc.GlobalAddress, a: float, n: int):
    for t in asc.tiles(n):
        out[t] = x[t] * a + y[t]


if __name__ == "__main__":
    import numpy as np

    x, y = np.random.default_rng(0).standard_normal((2, 100_003), np.float32)
    out = np.empty_like(x)
    axpy[8](x, y, out, 1.5, x.size)
    np.testing.assert_array_equal(out, x * 1.5 + y)
    print("axpy matches NumPy")
