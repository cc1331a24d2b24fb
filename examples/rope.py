"""Rotary position embedding of `x`, [tokens, heads, size]. Positions pick rows of the tables."""

import ascpy as asc


@asc.jit
def rope_halves(
    x: asc.Tensor, position: asc.Tensor, cos: asc.Tensor, sin: asc.Tensor, out: asc.Tensor
):
    half = cos.shape[1]
    for i in asc.tiles(x.shape[0]):
        c, s = cos[position[i], None, :], sin[position[i], None, :]
        a, b = x[i, :, :half].astype(asc.float32), x[i, :, half:].astype(asc.float32)
        out[i, :, :half] = a * c - b * s
        out[i, :, half:] = b * c + a * s


@asc.jit
def rope_interleaved(
    x: asc.Tensor, position: asc.Tensor, cos: asc.Tensor, sin: asc.Tensor, out: asc.Tensor
):
    for i in asc.tiles(x.shape[0]):
        c, s = cos[position[i], None, :], sin[position[i], None, :]
        a, b = x[i, :, 0::2].astype(asc.float32), x[i, :, 1::2].astype(asc.float32)
        out[i, :, 0::2] = a * c - b * s
        out[i, :, 1::2] = b * c + a * s


if __name__ == "__main__":
    import numpy as np

    rng = np.random.default_rng(0)
    x, out = rng.standard_normal((2, 99, 8, 128), np.float32)
    angle, position = rng.standard_normal((500, 64), np.float32), rng.integers(0, 500, 99)
    c, s = np.cos(angle)[position, None], np.sin(angle)[position, None]
    for kernel, first, second in [
        (rope_halves, np.s_[..., :64], np.s_[..., 64:]),
        (rope_interleaved, np.s_[..., 0::2], np.s_[..., 1::2]),
    ]:
        kernel[2](x, position, np.cos(angle), np.sin(angle), out)
        np.testing.assert_array_equal(out[first], x[first] * c - x[second] * s)
        np.testing.assert_array_equal(out[second], x[second] * c + x[first] * s)
    print("rope matches NumPy")
