"""Kernels on the vendor's Matmul API, and their tilings."""

import numpy as np

import ascpy as asc
from ascpy.lib import host
from support.kernels import gm

GM, UB, ND = asc.TPosition.GM, asc.TPosition.VECIN, asc.CubeFormat.ND
WORKSPACE = np.zeros(16 << 20, np.uint8)
_DTYPES = {
    "float32": "FLOAT",
    "bfloat16": "BF16",
    "float8_e4m3fn": "FLOAT8_E4M3FN",
}


def tiling_of(m, n, k, dtype="float16", cores=4, bias=False, in_ub=False, tile=(), order="FIRSTM"):
    tiler, tiling = host.MultiCoreMatmulTiling(host.get_ascendc_platform()), asc.adv.TCubeTiling()
    kind = host.DataType[f"DT_{_DTYPES.get(dtype, dtype.upper())}"]
    tiler.set_a_type(host.TPosition.GM, host.CubeFormat.ND, kind, False)
    tiler.set_b_type(host.TPosition.GM, host.CubeFormat.ND, kind, False)
    place = host.TPosition.VECIN if in_ub else host.TPosition.GM
    tiler.set_c_type(place, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.set_dim(cores)
    tiler.set_shape(m, n, k)
    tiler.enable_bias(bias)
    tiler.set_fix_split(*tile)
    tiler.set_traverse(host.MatrixTraverse[order])
    assert tiler.get_tiling(tiling) == 0
    return tiling


def matmul_of(a, b, c, bias=None, turned=(False, False), place=GM, layout=None, config=None):
    layout = layout or asc.LayoutMode.NONE
    return asc.adv.Matmul(
        asc.adv.MatmulType(GM, ND, a.dtype, turned[0], layout),
        asc.adv.MatmulType(GM, ND, b.dtype, turned[1], layout),
        asc.adv.MatmulType(place, ND, c.dtype, False, layout),
        None if bias is None else asc.adv.MatmulType(GM, ND, bias.dtype),
        config,
    )


@asc.jit
def whole(a, b, c, extra, workspace, tiling: asc.adv.TCubeTiling, how: asc.ConstExpr[str]):
    """`extra` is the bias or the scales."""
    turned = "turn_a" in how, "turn_b" in how
    config = asc.adv.get_mdl_config() if "mdl" in how else None
    matmul = matmul_of(a, b, c, extra if "bias" in how else None, turned, config=config)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    if asc.get_block_idx() >= tiling.used_core_num:
        return
    down, across = divmod(asc.get_block_idx(), asc.ceildiv(tiling.n, tiling.single_core_n))
    row, column = down * tiling.single_core_m, across * tiling.single_core_n
    matmul.set_tensor_a(gm(a + row * (1 if turned[0] else tiling.k_a)), turned[0])
    matmul.set_tensor_b(gm(b + column * (tiling.k_b if turned[1] else 1)), turned[1])
    matmul.set_tail(
        min(tiling.single_core_m, tiling.m - row), min(tiling.single_core_n, tiling.n - column)
    )
    if "bias" in how:
        matmul.set_bias(gm(extra + column))
    if "scales" in how:
        matmul.set_quant_vector(gm(extra + column))
    if "halves" in how:
        matmul.set_quant_scalar(0x3F000000)
    if "hf32" in how:
        matmul.set_hf32(True)
    part = gm(c + row * tiling.n + column)
    if "by_tiles" in how:
        for _ in matmul.iterate():
            matmul.get_tensor_c(part, en_atomic=2)
    elif "later" in how:
        matmul.iterate_all(part, en_atomic=1, sync=False, wait_iterate_all=True)
        matmul.wait_iterate_all()
    else:
        matmul.iterate_all(part)
    matmul.end()


@asc.jit
def tiles_through_ub(a, b, c, workspace, tiling: asc.adv.TCubeTiling):
    """Stores the absolute value of each tile of 32 by 32, in the order in which they come."""
    matmul = matmul_of(a, b, c, place=UB)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    first = asc.get_block_idx() * tiling.single_core_m
    matmul.set_tensor_a(gm(a + first * tiling.k_a))
    matmul.set_tensor_b(gm(b))
    with matmul.iterate() as count:
        tile = asc.LocalTensorAuto(asc.float32, 1024)
        matmul.get_tensor_c(tile, en_sequential_write=True)
        asc.abs(tile, tile, 1024)
        asc.data_copy(gm(c + first * tiling.n + count * 1024), tile, 1024)
    matmul.end()


@asc.jit
def batch(a, b, c, workspace, tiling: asc.adv.TCubeTiling, batch_a: int, batch_b: int):
    matmul = matmul_of(a, b, c, layout=asc.LayoutMode.NORMAL)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    if asc.get_block_idx() == 0:
        matmul.set_tensor_a(gm(a))
        matmul.set_tensor_b(gm(b))
        matmul.iterate_batch(gm(c), batch_a, batch_b, False)


@asc.jit(insert_sync=True)
def cubed(a, b, square, c, workspace, tiling: asc.adv.TCubeTiling):
    """The vector unit makes B, the cube core squares it, and both read what the other wrote."""
    matmul, size = matmul_of(a, b, c), 32 * 32
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    if asc.get_block_idx() == 0:
        tile = asc.LocalTensorAuto(asc.float32, size)
        asc.data_copy(tile, gm(a), size)
        asc.adds(tile, tile, 1, size)
        asc.data_copy(gm(b), tile, size)
        for left, result in ((b, square), (square, c)):
            matmul.set_tensor_a(gm(left))
            matmul.set_tensor_b(gm(b))
            matmul.iterate_all(gm(result))
        matmul.end()
        asc.data_copy(tile, gm(c), size)
        asc.data_copy(gm(a), tile, size)
        gm(b).set_value(0, gm(a).get_value(0))
