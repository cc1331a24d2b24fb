"""GELU in its tanh form. Eight operations fuse into one vector function."""

import math

import ascpy as asc

# 0.5 * (1 + tanh(u)) is 1 / (1 + exp(-2 * u)).
SLOPE = -2 * math.sqrt(2 / math.pi)


@asc.jit(default_dtype=asc.float32)
def gelu(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    for t in asc.tiles(n):
        value = x[t].astype(asc.float32)
        inner = value + 0.044715 * value**3
        out[t] = value / (1 + asc.exp(SLOPE * inner))


def reference(x):
    import numpy as np

    x = x.astype(np.float64)
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


if __name__ == "__main__":
    import numpy as np

    x = np.random.default_rng(0).standard_normal(100_003, np.float32)
    out = np.empty_like(x)
    gelu[8](x, out, x.size)
    np.testing.assert_allclose(out, reference(x), rtol=1e-5)
    print("gelu matches NumPy")
