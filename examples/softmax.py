"""Softmax over each row of a matrix, whose shape is known only at run time."""

import ascpy as asc


@asc.jit(default_dtype=asc.float32)
def softmax(x: asc.GlobalAddress, out: asc.GlobalAddress, rows: int, cols: int):
    for r in asc.rows(rows, cols):
        value = x[r].astype(asc.float32)
        weight = asc.exp(value - value.max())
        out[r] = weight * (1 / weight.sum())  # One division a row, not one an element.


def reference(x):
    import numpy as np

    weight = np.exp(x.astype(np.float64) - x.max(axis=1, keepdims=True).astype(np.float64))
    return weight / weight.sum(axis=1, keepdims=True)


if __name__ == "__main__":
    import numpy as np

    for shape in [(101, 1001), (5003, 7)]:
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        out = np.empty_like(x)
        softmax[8](x, out, *x.shape)
        np.testing.assert_allclose(out, reference(x), rtol=1e-5)
    print("softmax matches NumPy")
