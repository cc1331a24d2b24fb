"""The vendor's Scale kernel, which knows nothing of the model, as its outside test."""

import json
import math

import ml_dtypes
import numpy as np
import pytest
from reference_scale import KERNEL, TILE_ELEMENTS, reference_scale

import ascpy as asc

pytestmark = pytest.mark.skipif(not KERNEL.exists(), reason="the shared folder is absent")

# The shape of x, then the axes that the scale covers.
LAYOUTS = {
    "one element": ((1, 1), 1, 1),
    "rank 4, one tile": ((2, 3, 4, 5), 1, 2),
    "rank 4, a tail tile": ((3, 37, 11, 53), 1, 1),
    "rank 4, rows longer than a tile": ((3, 40001), 1, 1),
    "rank 4, more tiles than cores": ((70, 2, 8000), -1, 1),
    "rank 4, a single scale": ((5, 7001), 0, 0),
    "rank 8, one tile": ((2, 3, 2, 3, 2, 3, 2, 3), 2, 3),
    "rank 8, many tiles": ((3, 4, 5, 3, 4, 5, 3, 7), 3, 4),
    "rank 8, with unit dimensions": ((7, 1, 9, 11, 1, 13, 5), 2, 3),
}


def check(dtype, shape, scale_shape, axis, has_bias):
    rng = np.random.default_rng(0)
    # A product is exact in float64, so this rounds as a fused multiply-add in float32 does.
    x, scale, bias = (
        np.asarray(rng.standard_normal(size)).astype(dtype)
        for size in (shape, scale_shape, scale_shape)
    )
    trailing = len(shape) - axis % len(shape) - len(scale_shape) if scale.size != 1 else 0
    wide = [each.astype(np.float64).reshape(each.shape + (1,) * trailing) for each in (scale, bias)]
    exact = x.astype(np.float64) * wide[0] + (wide[1] if has_bias else 0)
    y = reference_scale(x, scale, bias if has_bias else None, axis)
    assert y.dtype == dtype
    np.testing.assert_array_equal(y, exact.astype(np.float32).astype(dtype).reshape(shape))


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_matches_numpy(dtype, layout, has_bias):
    shape, axis, count = LAYOUTS[layout]
    check(dtype, shape, shape[axis:][:count], axis, has_bias)


def test_matches_numpy_on_the_public_cases():
    lines = (KERNEL.parents[1] / "cases" / "scale.jsonl").read_text().splitlines()
    cases = [case for case in map(json.loads, lines) if case["valid"]]
    small = [case for case in cases if math.prod(case["x"]) <= 2**20]
    assert len(small) > 50
    for case in small:
        check(np.dtype(case["dtype"]), case["x"], tuple(case["scale"]), case["axis"], case["bias"])


def test_needs_no_dci_for_gm_that_the_launch_does_not_write():
    assert "NdDmaDci" not in KERNEL.read_text(encoding="utf-8")
    x = np.arange(130 * TILE_ELEMENTS, dtype=np.float32).reshape(130, -1)
    scale = np.full(TILE_ELEMENTS, 2, np.float32)
    with asc.profile() as profile:
        once = reference_scale(x, scale)
    # Every core reads the scale again after storing a tile, and the next launch reads those tiles.
    assert (profile.cores, profile.transfers) == (64, 3 * 130)
    np.testing.assert_array_equal(reference_scale(once, scale), 4 * x)
