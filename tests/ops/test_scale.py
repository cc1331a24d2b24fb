"""Scale against NumPy, and what it costs on the model."""

import inspect
import math
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_scale import KERNEL, reference_scale
from traffic import MAX_TIME, MAX_TRAFFIC, MIN_TRANSFER_BYTES, measure

import ascpy as asc
from ascpy import ops
from ascpy.ops.scale import SCALE
from support.cases import shared_cases

DTYPES = ["float32", "float16", "bfloat16"]
# One [outer, channels, inner] for each way to find an element's scale.
LAYOUTS = [(24, 1, 1), (1, 24, 1), (2, 4, 3), (1, 2, 72), (1, 72, 1)]


def operands(shape, scale_shape, dtype="float32", has_bias=True):
    rng = np.random.default_rng(0)
    shapes = shape, scale_shape, scale_shape
    x, scale, bias = (np.asarray(rng.standard_normal(each) * 3, dtype) for each in shapes)
    return x, scale, bias if has_bias else None


def check(y, x, scale, bias=None, axis=1):
    """`y` has one rounding to float32 and one to its dtype, and is within an ulp of the truth."""
    trailing = 0 if scale.size == 1 else x.ndim - axis % x.ndim - scale.ndim
    aligned = () if scale.size == 1 else scale.shape + (1,) * trailing
    with np.errstate(all="ignore"):
        exact = x.astype(np.float64) * scale.astype(np.float64).reshape(aligned)
        if bias is not None:
            exact = exact + bias.astype(np.float64).reshape(aligned)
        expected = exact.astype(np.float32).astype(x.dtype)
        assert (y.dtype, y.shape) == (x.dtype, x.shape)
        np.testing.assert_array_equal(y.astype(np.float32), expected.astype(np.float32))
        finite = np.isfinite(y)
        assert (np.signbit(y) == np.signbit(expected))[finite].all()
        ulp = np.spacing(np.abs(y[finite])).astype(np.float64)
        assert (np.abs(y[finite].astype(np.float64) - exact[finite]) <= ulp).all()


@pytest.mark.parametrize("case", shared_cases("scale", valid=True))
def test_vendor_case(case):
    inputs = operands(case.x, case.scale, case.dtype, case.bias)
    check(ops.scale(*inputs, case.axis, case.num_axes, case.scale_from_blob), *inputs, case.axis)


@pytest.mark.parametrize("case", shared_cases("scale", valid=False))
def test_invalid_vendor_case(case):
    error, reason = (ValueError, "axis") if case.dtype in DTYPES else (TypeError, case.dtype)
    inputs = operands(case.x, case.scale, case.dtype, case.bias)
    with pytest.raises(error, match=reason):
        ops.scale(*inputs, case.axis, case.num_axes, case.scale_from_blob)


@st.composite
def shapes(draw):
    """Up to eight dimensions, of which any one may be long."""
    shape = []
    for _ in range(draw(st.integers(1, 8))):
        most = 150_000 // math.prod(shape)
        shape.append(draw(st.integers(1, min(most, draw(st.sampled_from([3, 9, 300, most]))))))
    return draw(st.permutations(shape))


@settings(max_examples=300)
@given(shapes(), st.sampled_from(DTYPES), st.booleans(), st.data())
def test_any_shape_on_any_chip(shape, dtype, has_bias, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    rest = shape[axis:]
    num_axes = data.draw(st.integers(-1, len(rest)))
    inputs = operands(shape, rest if num_axes == -1 else rest[:num_axes], dtype, has_bias)
    cores = data.draw(st.sampled_from([64, 1, 3, 56]))
    ub_size = data.draw(st.sampled_from([253_952, 10_240, 40_000]))
    y = SCALE(*inputs, axis, num_axes, data.draw(st.booleans()), cores=cores, ub_size=ub_size)
    check(y, *inputs, axis)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("inner", [2, 63, 7871, 15_743, 15_745, 70_001])
def test_channels_are_found_in_the_longest_tiles(dtype, inner):
    channels = 160_000 // inner + 1
    inputs = operands((1, channels, inner), (channels,), dtype)
    check(SCALE(*inputs, cores=1), *inputs)


@pytest.mark.parametrize(
    ("scale", "attributes"),
    [
        ((), dict(num_axes=0)),
        ((1, 1, 1, 1), dict(num_axes=0)),
        ((), dict(scale_from_blob=False)),
        ((1,), dict(scale_from_blob=False)),
        ((3, 4), dict(num_axes=-1)),
        ((3, 4), dict(num_axes=7, scale_from_blob=False)),
    ],
)
def test_accepted_scale_shapes(scale, attributes):
    inputs = operands((2, 3, 4), scale)
    check(ops.scale(*inputs, **attributes), *inputs)


@pytest.mark.parametrize(
    ("x", "scale", "attributes", "reason"),
    [
        ((2, 3), (3,), dict(axis=2), "axis is 2, but x has rank 2"),
        ((2, 3), (3,), dict(axis=-3), "axis is -3, but x has rank 2"),
        ((), (), dict(axis=0, num_axes=0), "x has rank 0"),
        ((2, 3), (3,), dict(num_axes=-2), "num_axes is -2"),
        ((2, 3), (3,), dict(num_axes=2), "2 axes from axis 1"),
        ((2, 3), (3,), dict(num_axes=2**63 - 1), "axes from axis 1"),
        ((2, 3), (2,), {}, r"scale has shape .2,?., but .* needs .3,?. at axis 1"),
        ((2, 3), (1,), {}, "scale has shape"),
        ((2, 3), (3,), dict(num_axes=0), "scale has shape"),
        ((2, 3), (2,), dict(axis=0, num_axes=-1), "scale has shape"),
        ((2, 3), (3, 1), dict(scale_from_blob=False), "scale has shape"),
        ((2, 3), (1, 1), dict(axis=0, scale_from_blob=False), "scale has shape"),
        ((0, 3), (2,), {}, "scale has shape"),
        ((1,) * 9, (1,), {}, "8"),
    ],
)
def test_refused_shapes(x, scale, attributes, reason):
    with pytest.raises(ValueError, match=reason):
        ops.scale(*operands(x, scale), **attributes)


def test_operands_must_match():
    x, scale, bias = operands((2, 3), (3,))
    with pytest.raises(ValueError, match="bias has shape"):
        ops.scale(x, scale, bias[None])
    with pytest.raises(TypeError, match="float16"):
        ops.scale(x, scale, bias.astype(np.float16))
    with pytest.raises(ValueError, match="UB of 512 bytes is too small"):
        SCALE(x, scale, ub_size=512)


@pytest.mark.parametrize(("x", "scale"), [((0, 3), (3,)), ((2, 0), (0,)), ((2, 3, 0), (3,))])
def test_empty_input_launches_nothing(x, scale):
    with asc.profile() as profile:
        y = ops.scale(*operands(x, scale, "float16"))
    assert (y.shape, y.dtype, profile.time_us) == (x, np.float16, 0)


def test_non_contiguous_inputs():
    x, scale, bias = operands((9, 40, 7), (40,))
    inputs = x.transpose(2, 1, 0)[:, ::-2], scale[::2], np.broadcast_to(bias[0], 20)
    check(ops.scale(*inputs), *inputs)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("has_bias", [False, True])
def test_nan_infinity_overflow_and_subnormals(layout, dtype, has_bias):
    info = ml_dtypes.finfo(dtype)
    values = [np.nan, np.inf, -np.inf, info.max, info.min, info.smallest_subnormal, -0.0, 1]
    x = np.resize(np.array(values, dtype), layout)
    for factor in (2, 0.5, 0, np.inf, np.nan):
        scale = np.full(layout[1], factor, dtype)
        bias = np.full(layout[1], info.min, dtype) if has_bias else None
        check(ops.scale(x, scale, bias), x, scale, bias)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_multiply_add_is_fused(layout):
    x, scale = np.full(layout, 1 + 2**-12, np.float32), np.full(layout[1], 1 + 2**-12, np.float32)
    # A rounded product would lose the 2**-24, and leave 0.
    assert (ops.scale(x, scale, np.full_like(scale, -1 - 2**-11)) == 2**-24).all()


@pytest.mark.parametrize("shape", [(2**33 + 1, 3, 1), (1, 2**33 + 1, 5), (3, 5, 2**33 + 1)])
def test_tiling_covers_more_than_32_bits(shape):
    plan = SCALE.plan(asc.Spec(shape, "float16"), asc.Spec(shape[1:2], "float16"))
    assert (plan.tiling.outer, plan.tiling.channels, plan.tiling.inner) == shape
    assert plan.blocks == 64


@pytest.mark.parametrize("shape", [(2001, 1001, 1), (95_239, 7, 3), (2, 666_667, 1)])
def test_traffic_and_modelled_time(shape):
    inputs = operands(shape, shape[1:2])
    measured = measure(lambda: ops.scale(*inputs), inputs, lambda y: check(y, *inputs))
    assert measured.traffic <= MAX_TRAFFIC
    assert measured.transfer_bytes >= MIN_TRANSFER_BYTES
    assert measured.time <= MAX_TIME


@pytest.mark.skipif(not KERNEL.exists(), reason=f"{KERNEL} is absent")
@pytest.mark.parametrize("shape", [*LAYOUTS, (2, 3, 1), (1, 2, 3), (1, 513, 1), (100, 300, 7)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_equal_to_the_hand_written_kernel(shape, has_bias):
    inputs = operands(shape, shape[1:2], has_bias=has_bias)
    assert ops.scale(*inputs).tobytes() == reference_scale(*inputs).tobytes()


def test_it_fits_in_100_lines():
    assert len(Path(inspect.getfile(ops.scale)).read_text().splitlines()) < 100


def test_package_snapshot(ascpy_snapshot):
    """The kernel for short rows under many channels stands for the rest."""
    key = SCALE.plan(*operands((2, 1000, 3), (1000,), "float16")).key
    ascpy_snapshot(SCALE.host_files() | SCALE.kernel_files(*["float16"] * 4, key=key))
