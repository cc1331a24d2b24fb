import inspect
import math
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascpy as asc
from ascpy import ops
from ascpy.ops.tile_with_axis import TILE_WITH_AXIS
from support.cases import FOLDER, shared_cases

DTYPES = ["float32", "float16", ml_dtypes.bfloat16, "int32", "int8", "uint8"]


def random_bits(shape, dtype):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.random.default_rng(size).integers(0, 256, size, np.uint8).view(dtype).reshape(shape)


def check(x, axis, tiles, call=ops.tile_with_axis, **platform):
    copies = [1] * max(x.ndim, 1)
    copies[axis if x.ndim else 0] = tiles
    y, expected = call(x, axis, tiles, **platform), np.tile(x, copies)
    assert (y.dtype, y.shape) == (expected.dtype, expected.shape)
    assert y.tobytes() == expected.tobytes()


@pytest.mark.parametrize("case", shared_cases("tile_with_axis"))
def test_shared_cases(case):
    x = random_bits(case.x, case.dtype)
    if case.valid:
        check(x, case.axis, case.tiles)
    else:
        with pytest.raises(ValueError, match="axis must be"):
            ops.tile_with_axis(x, case.axis, case.tiles)


@settings(max_examples=300)
@given(
    st.lists(st.integers(0, 4) | st.integers(1, 300), max_size=8).filter(
        lambda shape: math.prod(shape) < 20_000
    ),
    st.sampled_from(DTYPES),
    st.integers(1, 5) | st.integers(1, 600),
    st.sampled_from([1, 3, 64]),
    st.sampled_from([2560, 9000, 253_952]),
    st.data(),
)
def test_any_shape_on_any_platform(shape, dtype, tiles, cores, ub_size, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1) if shape else st.integers(-9, 9))
    tiles = min(tiles, 200_000 // max(1, math.prod(shape)))
    check(random_bits(shape, dtype), axis, tiles, TILE_WITH_AXIS, cores=cores, ub_size=ub_size)


@pytest.mark.parametrize("row", [1, 3, 85, 86, 128, 129, 255, 256, 257, 8192, 8193, 16385, 300_001])
def test_rows_at_each_boundary(row):
    for rows, tiles in ((300_000 // row + 2, 3), (2, 300_000 // row + 2)):
        check(random_bits((rows, row), "uint8"), 1, tiles, TILE_WITH_AXIS, cores=3)


def test_defaults_and_strided_input():
    x = random_bits((4, 6), "int32").T[::2]
    np.testing.assert_array_equal(ops.tile_with_axis(x), x)
    np.testing.assert_array_equal(ops.tile_with_axis(x, tiles=2), np.hstack([x, x]))
    # The package falls back to axis 0, as the vendor's host code does.
    np.testing.assert_array_equal(TILE_WITH_AXIS(x, tiles=2), np.vstack([x, x]))


@pytest.mark.parametrize(
    ("shape", "axis", "tiles", "reason"),
    [
        ((2, 3), 2, 1, r"axis must be from -2 to 1 for x of shape \[2, 3\], not 2"),
        ((0, 3), -3, 1, "axis must be from -2 to 1"),
        ((2,), 0, 0, "tiles must be positive, not 0"),
        ((), 0, -1, "tiles must be positive, not -1"),
        ((4,), 0, 2**62, "are too many"),
        ((4,), 0, 2**63, "tiles must be an integer of 64 bits"),
        ((4,), 0, 2.0, "tiles must be an integer"),
    ],
)
def test_invalid_calls(shape, axis, tiles, reason):
    with pytest.raises(ValueError, match=reason):
        ops.tile_with_axis(np.zeros(shape, np.int8), axis, tiles)


@pytest.mark.parametrize("dtype", ["int16", "int64", "float64", "bool"])
def test_other_dtypes(dtype):
    with pytest.raises(TypeError, match=f"does not take x of {dtype}"):
        ops.tile_with_axis(np.zeros((2, 2), dtype))


def test_totals_past_32_bits():
    plan = TILE_WITH_AXIS.plan(asc.Spec((2**33 + 1, 3), "float16"), 1, 5)
    assert plan.shapes == ((2**33 + 1, 15),)
    assert (plan.tiling.rows, plan.tiling.tiles, plan.tiling.row) == (2**33 + 1, 5, 3)
    assert plan.blocks == 64


def test_traffic_of_a_small_case():
    x = random_bits((40_000, 3), "uint8")
    with asc.profile() as profile:
        TILE_WITH_AXIS(x, 1, 5, cores=2)
    tiling = bytes(TILE_WITH_AXIS.plan(x, 1, 5).tiling)
    assert profile.gm_read_bytes == x.nbytes + 2 * len(tiling)
    assert profile.gm_write_bytes == 5 * x.nbytes
    assert 6 * x.nbytes / profile.transfers >= 8192


def test_the_op_def_declares_what_the_vendors_does():
    reference = FOLDER.parent / "reference" / "tile_with_axis_def.cpp"
    if not reference.exists():
        pytest.skip(f"{reference} is absent")

    def calls(text):
        found = re.findall(r"[.>](\w+)\(([^()]*)\)", re.sub(r"\s", "", text.split("OpDef(")[1]))
        own = ("SetInferShape", "SetInferDataType", "SetTiling", "AICore")
        return [(n, a.split(",")[0] if n == "AddConfig" else a) for n, a in found if n not in own]

    ours = TILE_WITH_AXIS.files()["op_host/tile_with_axis_def.cpp"]
    assert calls(ours) == calls(reference.read_text("utf-8"))


def test_it_fits_in_100_lines():
    assert len(Path(inspect.getfile(ops.tile_with_axis)).read_text().splitlines()) < 100


def test_package(ascpy_snapshot):
    key = TILE_WITH_AXIS.plan(asc.Spec((9, 3), "int8"), 1, 5).key
    kernel = TILE_WITH_AXIS.kernel_files("int8", "int8", key=key)
    ascpy_snapshot(TILE_WITH_AXIS.host_files() | kernel)
