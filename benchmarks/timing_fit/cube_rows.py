"""Products of 8,192 by 8,192 matrices, and loads into L1.

The examples are matmul_high_performance, with its forms for the basic API, GELU and MX fp4, and
data_copy.
"""

import struct
from functools import partial
from typing import NamedTuple

import numpy as np

from timing_fit.rows import Row, kernel

GROUPS = 32
SIZE = 8192
SIDE = 12288


class Plan(NamedTuple):
    """As in cube.cpp."""

    size: int = SIZE
    rows: int = SIZE
    tile: int = 256
    depth: int = 64
    steps: int = 4
    l1_buffers: int = 2
    group_rows: int = 2048
    group_columns: int = 1024
    rounds: int = 1
    unit_flags: bool = True
    scale_steps: int = 1

    @property
    def groups(self) -> int:
        return self.rows * self.size // (self.group_rows * self.group_columns * self.rounds)

    def __bytes__(self) -> bytes:
        return struct.pack(f"{len(self)}I", *self)


def matrix(plan: Plan, bits: int) -> np.ndarray:
    return np.zeros(plan.size**2 * bits // 8, np.uint8)


def matmul(plan: Plan, types: str = "half, half") -> None:
    bits = 4 if "fp4" in types else 16
    a, b, scales = matrix(plan, bits), matrix(plan, bits), matrix(plan, 1)
    c = matrix(plan, 32 if types.endswith(" float") else 16)
    kernel("cube.cpp", f"matmul<{types}>")[plan.groups](a, b, scales, c, plan)


def matmul_gelu(through_ub: bool) -> None:
    plan = Plan()
    a, b, c = matrix(plan, 16), matrix(plan, 16), matrix(plan, 32)
    kernel("cube.cpp", "matmul_gelu")[plan.groups](a, b, c, plan, through_ub)


def load(columns: int, width: int = SIDE, passes: int = 1, strips: int = 1) -> None:
    x, rows = np.zeros((SIDE, width), np.float16), SIDE // GROUPS
    kernel("cube.cpp", "load_l1")[GROUPS](x, SIDE, width, rows, rows, 64, columns, passes, strips)


def load_on_all(step: int) -> None:
    x = np.zeros((SIZE, 512), np.float16)
    kernel("cube.cpp", "load_l1")[GROUPS](x, *x.shape, SIZE, step, 256, 64, 1, 1)


def _product(name: str, plan: Plan, total: float, cube: float, part: int = 1) -> Row:
    return Row("Matmul", name, partial(matmul, plan), total, cube_us=cube, part=part)


def _one_core(tile: int) -> Plan:
    return _single._replace(rows=tile, tile=tile, group_rows=tile, group_columns=SIZE)


def _fp4(name: str, scale_steps: int, total: float, cube: float) -> Row:
    plan = Plan(depth=256, steps=2, unit_flags=False, scale_steps=scale_steps)
    return Row(
        "MX fp4", name, partial(matmul, plan, "fp4x2_e1m2_t, bfloat16_t"), total, cube_us=cube
    )


_events = Plan(unit_flags=False)
_single = _events._replace(steps=1, l1_buffers=1)
_tall = _single._replace(group_rows=4096, group_columns=512)
_rounds = Plan(group_rows=1024, rounds=2)

FITTED = (
    _product("1 core, tile 64", _one_core(64), 1096626, 198352, SIZE // 64),
    _product("1 core, tile 256", _one_core(256), 130560, 88685, SIZE // 256),
    _product("one buffer, 4,096 x 512 a core", _tall, 4295, 2789),
    _product("one buffer", _single, 4333, 2774),
    _product("two buffers", _events, 2591, 2547),
    _product("two rounds", _rounds._replace(unit_flags=False), 2590, 2548),
    _product("unit flags", Plan(), 2572, 2565),
    _product("unit flags, two rounds", _rounds, 2558, 2550),
    Row("Matmul", "float32 out", partial(matmul, Plan(), "half, float"), 2601, cube_us=2593),
    Row("Matmul", "GELU through GM", partial(matmul_gelu, False), 2607, cube_us=2598),
    Row("Matmul", "GELU through UB", partial(matmul_gelu, True), 2574, cube_us=2565),
    _fp4("scales with each load", 2, 750, 660),
    _fp4("scales with every fourth", 8, 693, 641),
    Row("Loads to L1", "64 x 128 B", partial(load, 64), 245.1),
    Row("Loads to L1", "64 x 512 B", partial(load, 256), 190.5),
    Row("Loads to L1", "rows not aligned", partial(load, 256, SIDE - 1), 206.6),
    Row("Four passes to L1", "over all", partial(load, 1024, passes=4), 732.8),
    Row("Four passes to L1", "over each quarter", partial(load, 1024, passes=4, strips=4), 390.3),
    Row("One matrix to L1", "cores in step", partial(load_on_all, 0), 370.0),
    Row("One matrix to L1", "cores staggered", partial(load_on_all, SIZE // GROUPS), 187.4),
)
