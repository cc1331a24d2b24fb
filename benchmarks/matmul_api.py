"""The model's Matmul beside the times that asc-devkit's matmul_high_performance gives for CANN's.

Each is a float16 product of 8,192 by 8,192 matrices with B stored [N, K], on cube cores alone.
"""

from typing import NamedTuple

import numpy as np

import ascpy as asc
from ascpy.lib import host

SIZE = 8192


class Case(NamedTuple):
    name: str
    published_us: float
    part: tuple[int, int]
    tile: int = 256
    steps: int = 1
    buffers: int = 1


CASES = [
    Case("One core, tiles of 64", 1_096_626, (SIZE, SIZE), tile=64),
    Case("One core", 130_560, (SIZE, SIZE)),
    Case("4,096 x 512 a core", 4295, (4096, 512)),
    Case("2,048 x 1,024 a core", 4333, (2048, 1024)),
    Case("MDL, two buffers of 4 steps", 2591, (2048, 1024), steps=4, buffers=2),
]


@asc.jit(matmul_cube_only=True)
def product(a, b, c, workspace, tiling: asc.adv.TCubeTiling, is_mdl: asc.ConstExpr[bool]):
    kinds = [
        asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, asc.float16, is_turned)
        for is_turned in (False, True, False)
    ]
    config = asc.adv.get_mdl_config() if is_mdl else asc.adv.get_normal_config()
    matmul = asc.adv.Matmul(*kinds, matmul_config=config)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    across, down = divmod(asc.get_block_idx(), SIZE // tiling.single_core_m)
    row, column = down * tiling.single_core_m, across * tiling.single_core_n
    matmul.set_tensor_a(asc.GlobalTensor(a + row * SIZE))
    matmul.set_tensor_b(asc.GlobalTensor(b + column * SIZE), True)
    matmul.iterate_all(asc.GlobalTensor(c + row * SIZE + column))
    matmul.end()


def modelled_us(case: Case) -> float:
    """One core repeats the same work for each column of tiles, so only one is run."""
    tiler, tiling = host.MultiCoreMatmulTiling(), asc.adv.TCubeTiling()
    tiler.set_a_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.set_shape(SIZE, SIZE, SIZE)
    tiler.set_single_shape(*case.part)
    tiler.set_fix_split(case.tile, case.tile, 64)
    tiler.get_tiling(tiling)
    tiling.step_k_a = tiling.step_k_b = case.steps
    tiling.depth_a1 = tiling.depth_b1 = case.steps * case.buffers
    repeats = SIZE // case.tile if tiling.used_core_num == 1 else 1
    tiling.single_core_n //= repeats
    a, b, c = (np.zeros((SIZE, SIZE), np.float16) for _ in range(3))
    with asc.profile(values=False) as profile:
        product[tiling.used_core_num](a, b, c, np.zeros(16 << 20, np.uint8), tiling, case.steps > 1)
    return profile.time_us * repeats


if __name__ == "__main__":
    print("| Case | Modelled | Published | Error |\n|---|--:|--:|--:|")
    for case in CASES:
        time, published = modelled_us(case), case.published_us
        print(f"| {case.name} | {time:,.0f} µs | {published:,} µs | {time / published - 1:+.1%} |")
