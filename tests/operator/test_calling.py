import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, gm
from support.operators import Count, declare, with_everything

AFFINE = with_everything(frozen=True)
X = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.mark.parametrize(
    "op", [AFFINE, with_everything(tiling_form="macro")], ids=["struct", "macro"]
)
def test_keys_optional_inputs_and_two_outputs(op):
    y, count = op(X, X + 1, 0.5)
    np.testing.assert_array_equal(y, X * 0.5 + X + 1, strict=True)
    np.testing.assert_array_equal(count, np.array([12]), strict=True)
    half = X.astype(np.float16)
    np.testing.assert_array_equal(op(half, factor=2, negate=True)[0], -2 * half, strict=True)


@pytest.mark.parametrize(
    "x", [X.T, X[::2, ::-1], np.broadcast_to(X[0], (2, 4)), X.astype(">f4"), X[1, 1], X[:0]]
)
def test_any_layout(x):
    np.testing.assert_array_equal(AFFINE(x, None, 3)[0], np.asarray(x * 3, np.float32), strict=True)


def test_torch_in_torch_out():
    torch = pytest.importorskip("torch")
    x = torch.arange(12.0, requires_grad=True).reshape(3, 4)
    for view in (x.T, x[1, 1], x[:1, :1], x[:0], x.half()):
        y, count = AFFINE(view, factor=2)
        assert y.dtype == view.dtype
        assert torch.equal(y, view * 2)
        assert torch.equal(count, torch.tensor([view.numel()]))
    nested = torch.nested.nested_tensor([x.detach()], layout=torch.jagged)
    for other in (x.to("meta"), x.to_sparse(), nested):
        with pytest.raises(ValueError, match="dense and on the CPU"):
            AFFINE(other, factor=2)
    with pytest.raises(ValueError, match="this machine lacks"):
        AFFINE(x[0, 0].expand(2**50), factor=2)
    with pytest.raises(TypeError, match="give its bits in uint8"):
        AFFINE(torch.empty(2, dtype=torch.int4), factor=2)


@pytest.mark.parametrize(
    ("args", "keywords", "error", "text"),
    [
        ((X.astype(int), None, 1), {}, TypeError, "does not take x of int64; it takes float32 or"),
        ((X, X.astype("f2"), 1), {}, TypeError, "x of float32 with bias of float16"),
        ((X.astype(object), None, 1), {}, TypeError, "does not take x of object"),
        (([1.0], None, 1), {}, TypeError, "x must be a NumPy array"),
        ((None, None, 1), {}, TypeError, "x must be a NumPy array"),
        ((asc.Spec((1,), "float32"), None, 1), {}, TypeError, "has no data"),
        ((X,), {}, TypeError, "missing a required argument: 'factor'"),
        ((X, None, 1), {"axis": 0}, TypeError, "unexpected keyword argument 'axis'"),
        ((X, X.T, 1), {}, ValueError, r"Affine: bias has shape \[4, 3\], and x \[3, 4\]"),
        ((X, None, "1"), {}, ValueError, "factor must be a number"),
        ((X, None, 1e39), {}, ValueError, "that float32 holds"),
        ((X, None, 1, 2), {}, ValueError, "negate must be True or False"),
        ((np.ones([1] * 9, "f4"), None, 1), {}, ValueError, "9 dimensions, and the limit is 8"),
        ((X, None, 1), {"cores": 0}, ValueError, "cores must be an integer from 1"),
        ((X, None, 1), {"cores": np.array([1, 2])}, ValueError, "cores must be an integer"),
        ((np.broadcast_to(X[0, 0], 2**50), None, 1), {}, ValueError, "x needs 4,503,599,"),
        ((asc.Spec((2.5,), "float32"), None, 1), {}, ValueError, "must be a tuple of integers"),
        ((asc.Spec(3, "float32"), None, 1), {}, ValueError, "must be a tuple of integers"),
        ((X, None, 1), {"ub_size": 1.5}, ValueError, "ub_size must be an integer"),
        ((X, None, 1), {"output_size": 3}, ValueError, "must give 0 of their dimensions, not 1"),
    ],
)
def test_wrong_calls(args, keywords, error, text):
    with pytest.raises(error, match=text):
        AFFINE(*args, **keywords)


def test_the_caller_gives_a_size_and_empty_outputs_launch_nothing():
    def head(x):
        return (asc.Shape.UNKNOWN,) + x.shape[1:]  # noqa: RUF005

    op = declare(shape=head)
    np.testing.assert_array_equal(op(X, output_size=2), X[:2])
    with asc.profile() as profile:
        assert op(X, output_size=0).shape == (0, 4)
    assert profile.cores == 0
    with pytest.raises(ValueError, match="must give 1 of their dimensions, not 0"):
        op(X)
    with pytest.raises(ValueError, match="which this machine lacks"):
        op(X, output_size=2**55)
    with pytest.raises(asc.KernelFault, match=r"operators\.py:\d+") as fault:
        op(X, output_size=4)
    assert fault.value.kind == "out-of-bounds"


def test_a_changed_global_is_seen_unless_frozen():
    module = define(
        """
        SIZE, VALUE = 2, 1.0

        def shape():
            return (SIZE,)

        @asc.jit
        def fill(y: asc.GlobalAddress, tiling: Count):
            for i in range(tiling.count):
                gm(y).set_value(i, VALUE)
        """,
        Count=Count,
        gm=gm,
    )
    live, frozen = (
        declare(shape=module.shape, kernel=module.fill, frozen=f) for f in (False, True)
    )
    assert live(X).tolist() == frozen(X).tolist() == [1, 1]
    module.SIZE, module.VALUE = 3, 5.0
    assert live(X).tolist() == [5, 5, 5]
    assert frozen(X).tolist() == [1, 1]


def test_packed_and_unnamed_dtypes():
    """The operator keeps the bytes and changes their dtype, so its results show the packing."""

    def shape(x, to):
        return (x.size * x.bits // to.bits,)

    def tiling(x):
        return asc.Launch(Count(count=x.size * x.bits // 8), blocks=1)

    others = ["int4", "uint1", "float4_e1m2", "complex32", "bfloat16"]
    op = declare(
        inputs=[asc.Input("x", raw=asc.uint8)],
        outputs=[asc.Output("y", dtype_from="to", raw=asc.uint8)],
        dtypes=[pair for other in others for pair in ((other, "uint8"), ("uint8", other))],
        attrs=[asc.Attr("to", asc.DataType, asc.uint8)],
        shape=shape,
        tiling=tiling,
        frozen=True,
    )
    data = np.array([0x21, 0x8F, 0x80, 0x3F], np.uint8)
    nibbles = np.array([1, 2, 15, 8, 0, 8, 15, 3], np.uint8)
    for name, items in {
        "int4": np.array([1, 2, -1, -8, 0, -8, -1, 3]).astype(ml_dtypes.int4),
        "uint1": np.array([byte >> n & 1 for byte in data for n in range(8)], np.uint8),
        "float4_e1m2": nibbles,
        "complex32": data.view(np.uint32),
        "bfloat16": data.view(ml_dtypes.bfloat16),
    }.items():
        np.testing.assert_array_equal(op(data, name), items, strict=True)
        given = items if items.dtype.name == name else asc.Raw(items, name)
        np.testing.assert_array_equal(op(given), data, strict=True)
    with pytest.raises(ValueError, match="holds 15, which is more than 1 bits"):
        op(asc.Raw(nibbles, "uint1"))
    with pytest.raises(TypeError, match="raw complex32 travels in uint32"):
        op(asc.Raw(data, "complex32"))
    with pytest.raises(TypeError, match="does not take x of uint8 with y of float32"):
        op(data, np.float32)


def test_a_package_needs_no_numpy_and_a_call_no_torch():
    script = """if True:
        import sys
        from ascpy import ops
        from ascpy.ops.tile_with_axis import TILE_WITH_AXIS
        TILE_WITH_AXIS.files()
        assert "numpy" not in sys.modules
        import numpy
        print(ops.tile_with_axis(numpy.int8(3), tiles=2), "torch" in sys.modules)
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "[3 3] False\n", result.stderr
