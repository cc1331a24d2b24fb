"""`a @ b.T` on the cube core's own calls: scheduled by hand, and for MX fp4 by the compiler.

M and N are multiples of 256, and K is a multiple of 512.
"""

import ascpy as asc
from ascpy import HardEvent, TPosition

TILE, FRACTALS = 256, 16
KEEP, FLIP = 2, 3  # values of a unit flag


@asc.jit
def order(event: asc.ConstExpr):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


@asc.jit
def matmul_by_hand(
    a: asc.GlobalAddress[asc.float16],
    b: asc.GlobalAddress[asc.float16],
    c: asc.GlobalAddress[asc.float32],
    m: int,
    n: int,
    k: int,
):
    """L1 holds two chunks of 256 along K, and L0A and L0B two steps of 64."""
    chunk, step = TILE * 256, TILE * 64
    a_gm, b_gm, c_gm = asc.GlobalTensor(a), asc.GlobalTensor(b), asc.GlobalTensor(c)
    a_l1 = asc.LocalTensor(asc.float16, TPosition.A1, 0, 2 * chunk)
    b_l1 = asc.LocalTensor(asc.float16, TPosition.B1, 4 * chunk, 2 * chunk)
    a_l0 = asc.LocalTensor(asc.float16, TPosition.A2, 0, 2 * step)
    b_l0 = asc.LocalTensor(asc.float16, TPosition.B2, 0, 2 * step)
    sums = asc.LocalTensor(asc.float32, TPosition.CO1, 0, TILE * TILE)
    for slot in range(2):
        asc.set_flag(HardEvent.MTE1_MTE2, slot)
        asc.set_flag(HardEvent.M_MTE1, slot)
    for tile in range(asc.get_block_idx(), m // TILE * (n // TILE), asc.get_block_num()):
        row, column = tile % (m // TILE) * TILE, tile // (m // TILE) * TILE
        for at in range(k // 64):
            big, small = at // 4 % 2, at % 2
            if at % 4 == 0:
                asc.wait_flag(HardEvent.MTE1_MTE2, big)
                rows = asc.Nd2NzParams(1, TILE, 256, 0, k, TILE, 1, 0)
                asc.data_copy(a_l1[big * chunk], a_gm[row * k + at * 64], rows)
                asc.data_copy(b_l1[big * chunk], b_gm[column * k + at * 64], rows)
                order(HardEvent.MTE2_MTE1)
            asc.wait_flag(HardEvent.M_MTE1, small)
            part = asc.LoadData2DParamsV2(0, at % 4 * 4, FRACTALS, 4, FRACTALS, FRACTALS)
            asc.load_data(a_l0[small * step], a_l1[big * chunk], part)
            asc.load_data(b_l0[small * step], b_l1[big * chunk], part)
            if at % 4 == 3:
                asc.set_flag(HardEvent.MTE1_MTE2, big)
            order(HardEvent.MTE1_M)
            flag = FLIP if at + 1 == k // 64 else KEEP
            shape = asc.MmadParams(TILE, TILE, 64, flag, cmatrix_init_val=at == 0)
            asc.mmad(sums, a_l0[small * step], b_l0[small * step], shape)
            asc.set_flag(HardEvent.M_MTE1, small)
        drain = asc.FixpipeParamsArch3510(TILE, TILE, TILE, n, unit_flag=FLIP)
        asc.fixpipe(c_gm[row * n + column], sums, drain)
    for slot in range(2):
        asc.wait_flag(HardEvent.MTE1_MTE2, slot)
        asc.wait_flag(HardEvent.M_MTE1, slot)


@asc.jit
def load_scaled(values: asc.GlobalTensor, scales: asc.GlobalTensor, line: int, at: int, k: int):
    """Brings 512 along K of 256 lines into L1, with their 8 pairs of scales each."""
    values_l1 = asc.LocalTensorAuto(asc.uint8, TILE * 256, TPosition.A1)
    scales_l1 = asc.LocalTensorAuto(asc.uint16, TILE * 8, TPosition.A1)
    rows = asc.Nd2NzParams(1, TILE, 256, 0, k // 2, TILE, 1, 0)
    asc.data_copy(values_l1, values[(line * k + at) // 2], rows)
    pairs = asc.Dn2NzParams(1, 8, TILE, 0, k // 64, 8, 1, 0)
    asc.data_copy(scales_l1, scales[(line * k + at) // 64], pairs)
    return values_l1.reinterpret_cast(asc.float4_e2m1fn), scales_l1.reinterpret_cast(asc.uint8)


@asc.jit
def matmul_fp4(
    a: asc.GlobalAddress[asc.uint8],
    a_scales: asc.GlobalAddress[asc.uint16],
    b: asc.GlobalAddress[asc.uint8],
    b_scales: asc.GlobalAddress[asc.uint16],
    c: asc.GlobalAddress[asc.float32],
    m: int,
    n: int,
    k: int,
):
    """A byte holds two e2m1 values, and a uint16 two e8m0 scales, each for 32 values along K."""
    a_gm, b_gm, c_gm = asc.GlobalTensor(a), asc.GlobalTensor(b), asc.GlobalTensor(c)
    a_scales_gm, b_scales_gm = asc.GlobalTensor(a_scales), asc.GlobalTensor(b_scales)
    for tile in range(asc.get_block_idx(), m // TILE * (n // TILE), asc.get_block_num()):
        row, column = tile % (m // TILE) * TILE, tile // (m // TILE) * TILE
        sums = asc.LocalTensorAuto(asc.float32, TILE * TILE, TPosition.CO1)
        for at in range(0, k, 512):
            a_l1, a_scales_l1 = load_scaled(a_gm, a_scales_gm, row, at, k)
            b_l1, b_scales_l1 = load_scaled(b_gm, b_scales_gm, column, at, k)
            for half in range(2):
                a_l0 = asc.LocalTensorAuto(asc.float4_e2m1fn, TILE * 256, TPosition.A2)
                b_l0 = asc.LocalTensorAuto(asc.float4_e2m1fn, TILE * 256, TPosition.B2)
                part = asc.LoadData2DParamsV2(0, half * 4, FRACTALS, 4, FRACTALS, FRACTALS)
                scales = asc.LoadData2DMxParams(0, half * 4, FRACTALS, 4, 8, 4)
                asc.load_data(a_l0, a_l1, a_scales_l1, part, scales)
                asc.load_data(b_l0, b_l1, b_scales_l1, part, scales)
                shape = asc.MmadParams(TILE, TILE, 256, cmatrix_init_val=at + half == 0)
                asc.mmad_mx(sums, a_l0, b_l0, shape)
        asc.fixpipe(c_gm[row * n + column], sums, asc.FixpipeParamsArch3510(TILE, TILE, TILE, n))


if __name__ == "__main__":
    import numpy as np
    from ml_dtypes import float4_e2m1fn

    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (512, 1536)).astype(float), rng.integers(-3, 4, (256, 1536))
    c = np.empty((512, 256), np.float32)
    matmul_by_hand[1](a.astype(np.float16), b.astype(np.float16), c, 512, 256, 1536)
    np.testing.assert_array_equal(c, a @ b.T)

    packed, values = [], []
    for matrix in (a, b):
        nibbles = matrix.astype(np.float32).astype(float4_e2m1fn).view(np.uint8)
        exponents = rng.integers(-1, 2, (len(matrix), 48))
        packed.append(nibbles[:, ::2] | nibbles[:, 1::2] << 4)
        packed.append((exponents + 127).astype(np.uint8).view(np.uint16))
        values.append(matrix * np.repeat(2.0**exponents, 32, axis=1))
    matmul_fp4[1](*packed, c, 512, 256, 1536)
    np.testing.assert_array_equal(c, values[0] @ values[1].T)
    print("cube_calls matches NumPy")
