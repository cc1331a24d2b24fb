"""y = value where mask is set, and x elsewhere, as torch.masked_fill gives.

`select` takes one bit for each element, and a tensor of bool has one byte, so a comparison packs
the mask first. The compiler places the tensors and synchronises the pipes.
"""

import ascpy as asc

TILE = 4096
# A comparison takes whole repeats of 256 bytes.
LANES = 256 // asc.half.sizeof()


@asc.jit
def masked_fill(
    x: asc.GlobalAddress[asc.half],
    mask: asc.GlobalAddress[asc.uint8],
    y: asc.GlobalAddress[asc.half],
    n: int,
    value: float,
):
    x_gm, mask_gm, y_gm = asc.GlobalTensor(x), asc.GlobalTensor(mask), asc.GlobalTensor(y)
    for offset in range(asc.get_block_idx() * TILE, n, asc.get_block_num() * TILE):
        count = min(TILE, n - offset)
        x_local = asc.LocalTensorAuto(asc.half, TILE)
        y_local = asc.LocalTensorAuto(asc.half, TILE)
        mask_bytes = asc.LocalTensorAuto(asc.uint8, TILE)
        mask_halves = asc.LocalTensorAuto(asc.half, TILE)
        keep = asc.LocalTensorAuto(asc.uint8, TILE // 8)

        halves = asc.DataCopyExtParams(1, count * asc.half.sizeof())
        octets = asc.DataCopyExtParams(1, count)
        asc.data_copy_pad(x_local, x_gm[offset:], halves, asc.DataCopyPadExtParams(asc.half))
        asc.data_copy_pad(mask_bytes, mask_gm[offset:], octets, asc.DataCopyPadExtParams(asc.uint8))

        asc.cast(mask_halves, mask_bytes, asc.RoundMode.CAST_NONE, count)
        # The bits past `count` are garbage, and `select` does not read them.
        asc.compare_scalar(keep, mask_halves, 0, asc.CMPMODE.EQ, asc.ceildiv(count, LANES) * LANES)
        asc.select(y_local, keep, x_local, value, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, count)
        asc.data_copy_pad(y_gm[offset:], y_local, halves)


if __name__ == "__main__":
    import numpy as np

    x = np.random.default_rng(0).standard_normal(50_003).astype(np.float16)
    mask, y = x > 0.5, np.empty_like(x)
    masked_fill[2](x, mask.view(np.uint8), y, x.size, -9.0)
    np.testing.assert_array_equal(y, np.where(mask, -9, x))
    print("masked_fill matches NumPy")
