"""Quantisation to int8 or fp8, with a scale for each token or for each 128 elements of one."""

import ascpy as asc


def quantised(values: asc.Tile, out: asc.Tensor) -> tuple[asc.Tile, asc.Tile]:
    """The values, scaled to fill the dtype of `out` along the last axis, and their scales."""
    wide, is_int8 = values.astype(asc.float32), out.dtype == asc.int8
    scale = asc.maximum(abs(wide).max(-1, keepdims=True), 1e-12) / (127 if is_int8 else 448)
    scaled = wide * (1 / scale)
    return asc.rint(scaled) if is_int8 else scaled, scale[..., 0]


@asc.jit
def per_token(x: asc.Tensor, out: asc.Tensor, scales: asc.Tensor):
    for i in asc.tiles(x.shape[0]):
        out[i, :], scales[i] = quantised(x[i, :], out)


@asc.jit
def per_block(x: asc.Tensor, out: asc.Tensor, scales: asc.Tensor):
    blocks = (*scales.shape, 128)
    for i, j in asc.tiles(scales.shape):
        out.reshape(blocks)[i, j, :], scales[i, j] = quantised(x.reshape(blocks)[i, j, :], out)


if __name__ == "__main__":
    import numpy as np
    from ml_dtypes import float8_e4m3fn

    x = np.random.default_rng(0).standard_normal((150, 1024)).astype(np.float16)
    for kernel, dtype, scales in [
        (per_token, np.int8, np.empty(150, np.float32)),
        (per_token, float8_e4m3fn, np.empty(150, np.float32)),
        (per_block, float8_e4m3fn, np.empty((150, 8), np.float32)),
    ]:
        out, wide = np.empty(x.shape, dtype), x.astype(np.float32).reshape(*scales.shape, -1)
        kernel[2](x, out, scales)
        np.testing.assert_array_equal(
            scales, abs(wide).max(-1) / (127 if dtype is np.int8 else 448)
        )
        scaled = (wide * (1 / scales[..., None])).reshape(x.shape)
        wanted = (np.rint(scaled) if dtype is np.int8 else scaled).astype(dtype)
        np.testing.assert_array_equal(out.view(np.uint8), wanted.view(np.uint8))
    print("quantise matches NumPy")
