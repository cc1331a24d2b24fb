"""`@asc.op`: calls against NumPy, and the host code that is derived."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import ascpy as asc
from ascpy.cli.main import main
from ascpy.output import write_files
from ascpy.runtime.build.toolchain import require_compiler

EXAMPLE = Path(__file__).parents[2] / "examples" / "operators" / "rms_norm.py"
example = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))
op32 = asc.op(dtypes=[asc.float32])


def normal(*shape, dtype=np.float32):
    return np.asarray(np.random.default_rng(sum(shape)).standard_normal(shape), dtype)


def same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def test_the_example_runs(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "match NumPy" in capsys.readouterr().out


@pytest.mark.parametrize(
    "shape", [(7,), (300, 3), (2, 3, 34), (5, 62), (2, 2, 2, 100), (3, 20_000), (2, 70_001), (0, 9)]
)
def test_rms_norm_and_its_gradients(shape):
    x, grad, weight = normal(*shape), normal(1, *shape)[0], normal(shape[-1])
    found = example.rms_norm(x, weight), *example.rms_norm_backward(grad, x, weight)
    for own, expected in zip(found, example.reference(grad, x, weight), strict=True):
        assert own.dtype == np.float32
        np.testing.assert_allclose(own, expected, rtol=1e-4, atol=1e-4)


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 5) | st.integers(1, 200), min_size=1, max_size=4).filter(
        lambda shape: math.prod(shape) < 40_000
    ),
    st.sampled_from([1, 3, 64]),
    st.sampled_from([253_952, 100_000, 20_000]),
)
def test_a_shape_that_the_host_accepts_runs_on_any_platform(shape, cores, ub_size):
    x, weight = normal(*shape, dtype=ml_dtypes.bfloat16), np.ones(shape[-1], ml_dtypes.bfloat16)
    assert example.rms_norm.plan(x, weight, cores=cores, ub_size=ub_size).blocks <= cores
    y = example.rms_norm(x, weight, cores=cores, ub_size=ub_size)
    if x.size:
        expected = example.reference(x, x, weight)[0]
        np.testing.assert_allclose(y.astype(float), expected, rtol=2**-8)
    assert (y.shape, y.dtype) == (x.shape, x.dtype)


@pytest.mark.parametrize(
    ("x", "weight", "options", "error", "reason"),
    [
        (normal(2, 3), normal(4), {}, ValueError, "^RmsNorm: weight must be as long as a row$"),
        (normal(2, 3), normal(3, 3), {}, ValueError, "RmsNorm: "),
        (normal(), normal(3), {}, ValueError, "RmsNorm: "),
        (normal(*[1] * 9), normal(1), {}, ValueError, "8"),
        (normal(2, 3), normal(3, dtype="float16"), {}, TypeError, "float16"),
        (np.ones((2, 3)), np.ones(3), {}, TypeError, "does not take x of float64"),
        (normal(2, 3), [1, 2, 3], {}, TypeError, "weight"),
        (normal(2, 3), normal(3), {"eps": "tiny"}, ValueError, "eps"),
        (normal(2, 3), normal(3), {"rows": 1}, TypeError, "rows"),
        (normal(2, 3), normal(3), {"ub_size": 256}, ValueError, "UB of 256 bytes is too small"),
    ],
)
def test_a_bad_call_launches_nothing(x, weight, options, error, reason):
    with asc.profile() as profile, pytest.raises(error, match=reason):
        example.rms_norm(x, weight, **options)
    assert profile.time_us == 0


def test_a_plan_needs_no_arrays():
    specs = asc.Spec((2**12, 2**13, 4096), "float16"), asc.Spec((4096,), "float16")
    plan = example.rms_norm.plan(*specs, cores=48)
    assert (plan.shapes, plan.blocks) == (((2**12, 2**13, 4096),), 48)
    assert example.rms_norm_backward.plan(specs[0], *specs).workspace >= 4 * 4096


def test_optional_inputs_flags_and_several_outputs():
    @asc.op(dtypes=[(asc.float16, asc.float32), (asc.float32, asc.float32)])
    def affine(x: asc.Tensor, bias: asc.Tensor | None = None, n: int = 2, negate: bool = False):
        flat = x.reshape(-1).astype(asc.float32) * n
        if bias is not None:
            flat = flat + bias.reshape(-1)
        if negate:
            flat = -flat
        y, is_positive = asc.empty(x.shape, asc.float32), asc.empty(x.shape, asc.bool_)
        y.reshape(-1)[:] = flat
        is_positive.reshape(-1)[:] = flat > 0
        return y, is_positive

    x, bias = normal(3, 500, dtype="float16"), normal(3, 500)
    for found, expected in (
        (affine(x), x.astype("f") * 2),
        (affine(x, bias, 3, True), -(x.astype("f") * 3 + bias)),
        (affine(bias, negate=True), -2 * bias),
    ):
        same(found[0], expected)
        same(found[1], expected > 0)
    with pytest.raises(ValueError, match="1500 and 3 elements do not broadcast"):
        affine(x, normal(3))
    definition = affine.files()["op_host/affine_def.cpp"]
    assert all(f'"{name}"' in definition for name in ("bias", "is_positive", "negate"))


def test_an_argument_is_changed_in_place():
    @op32
    def accumulate(total: asc.Tensor, x: asc.Tensor):
        assert total.shape == x.shape, "the shapes differ"
        flat = total.reshape(-1)
        flat[:] = flat + x.reshape(-1)
        return total

    base, x = normal(4, 600), normal(4, 300)
    total, expected = base[:, ::2], base.copy()
    expected[:, ::2] += x
    assert accumulate(total, x) is total
    same(base, expected)
    with pytest.raises(ValueError, match="the shapes differ"):
        accumulate(total, x[1:])
    same(base, expected)
    with pytest.raises(ValueError, match="total"):
        accumulate(np.broadcast_to(np.float32(1), x.shape), x)
    definition = accumulate.files()["op_host/accumulate_def.cpp"]
    assert 'Input("total")' in definition
    assert 'Output("total")' in definition


def test_an_input_may_overlap_what_is_changed():
    @op32
    def assign(target: asc.Tensor, source: asc.Tensor):
        target[:] = source[:] * 2

    x = normal(100_001)
    expected = np.concatenate([x[:1], x[:-1] * 2])
    assert assign(x[1:], x[:-1]) is None
    same(x, expected)


def test_loops_meet_at_a_barrier_and_share_workspace():
    @op32
    def mirrored(x: asc.Tensor):
        doubled, y = asc.empty(x.shape, x.dtype), asc.empty(x.shape, x.dtype)
        for i in asc.tiles(x.shape[0]):
            doubled[i] = x[i] * 2
        for i in asc.tiles(x.shape[0]):
            y[i] = doubled[::-1][i] + 1
        return y

    x = normal(50_001)
    same(mirrored(x), x[::-1] * 2 + 1)
    assert mirrored.plan(x).workspace >= x.nbytes
    assert "SetScheduleMode(1)" in mirrored.files()["op_host/mirrored_tiling.cpp"]


@pytest.mark.parametrize("shape", [(5,), (3, 4), (2, 1, 7), ()])
def test_python_takes_any_rank_where_a_package_takes_one(shape):
    @op32
    def add(x: asc.Tensor, y: asc.Tensor):
        return x + y

    x, y = normal(*shape), normal(*shape[-1:])
    same(add(x, y), np.asarray(x + y))
    same(add(x, np.ones([1] * len(shape), np.float32)), np.asarray(x + 1))
    assert "x must have 1 dimension" in add.files()["op_host/add_plan.h"]


def test_a_reduction_to_one_number():
    @op32
    def total(x: asc.Tensor):
        return x.reshape(-1).sum()

    x = np.ones((300, 1001), np.float32)
    same(total(x), np.asarray(x.sum()))
    same(total(x[:0]), np.zeros((), np.float32))


def test_the_host_makes_the_checks_of_the_kernel():
    @op32
    def shifted(x: asc.Tensor[asc.float32, 2], row: int):
        y = asc.empty((x.shape[1],), x.dtype)
        y[:] = x[row, :]
        return y

    @op32
    def head(x: asc.Tensor, count: int):
        y = asc.empty((count,), x.dtype)
        for i in asc.tiles(count):
            y[i] = x[i]
        return y

    x = normal(4, 9)
    same(shifted(x, 3), x[3])
    same(head(x[0], 9), x[0])
    for call in (lambda: shifted(x, 4), lambda: head(x[0], 10), lambda: head(x[0], -1)):
        with pytest.raises(ValueError, match=r"^(Shifted|Head): "):
            call()


def test_a_check_in_a_plain_loop_is_made_at_both_ends():
    @op32
    def windows(x: asc.Tensor[asc.float32, 2], count: int):
        y = asc.empty((count, x.shape[1]), x.dtype)
        for k in range(count):
            y[k, :] = x[2 * k, :]
        return y

    x = normal(5, 70)
    same(windows(x, 3), x[::2])
    with pytest.raises(ValueError, match="Windows: "):
        windows(x, 4)


@pytest.mark.parametrize(
    ("n", "reason"), [(0, "division by zero"), (2**40, "overflow|must be from"), (12, "144")]
)
def test_the_host_rejects_arithmetic_that_the_kernel_would_trap_on(n, reason):
    @asc.op(dtypes=[asc.int8])
    def offset(x: asc.Tensor, n: int):
        y = asc.empty(x.shape, x.dtype)
        for i in asc.tiles(x.shape[0]):
            y[i] = x[i] * (10 // n) + n * n
        return y

    x = np.ones(4, np.int8)
    same(offset(x, 3), x * 12)
    with pytest.raises(ValueError, match=reason):
        offset(x, n)
    assert "static_cast<void>(" in offset.files()["op_host/offset_plan.h"]


def test_an_early_return():
    @op32
    def clipped(x: asc.Tensor, limit: float):
        y = asc.empty(x.shape, x.dtype)
        if limit < 0:
            y.reshape(-1)[:] = 0
            return y
        y.reshape(-1)[:] = asc.minimum(x.reshape(-1), limit)
        return y

    x = normal(3, 99)
    same(clipped(x, 0.5), np.minimum(x, 0.5))
    same(clipped(x, -1), np.zeros_like(x))


def test_one_operator_calls_another():
    @op32
    def twice(x: asc.Tensor, weight: asc.Tensor):
        return example.rms_norm(example.rms_norm(x, weight), weight)

    x, weight = normal(3, 5, 100), normal(100)
    same(twice(x, weight), example.rms_norm(example.rms_norm(x, weight), weight))
    assert twice.plan(x, weight).workspace >= x.nbytes


def test_constants_and_static_lengths():
    @op32
    def power(x: asc.Tensor, exponent: asc.ConstExpr[int] = 2):
        return (x.reshape(-1) ** exponent).reshape(x.shape)

    @op32
    def unrolled(x: asc.Tensor):
        total = x[:, 0]
        for k in asc.static_range(1, asc.static(x.shape[1])):
            total = total + x[:, k]
        return total

    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    same(power(x), x**2)
    same(power(x, 3), x**3)
    same(unrolled(x), x.sum(1))
    same(unrolled(x.T), x.sum(0))
    with pytest.raises(asc.CompileError, match=r"asc\.static cannot be in it"):
        unrolled.files()


def test_a_changed_global_is_traced_again():
    settings = {"factor": 2}

    @op32
    def scaled(x: asc.Tensor):
        return x[:] * settings["factor"]

    x = normal(9)
    same(scaled(x), x * 2)
    settings["factor"] = 3
    same(scaled(x), x * 3)


def returns_a_number(x: asc.Tensor):
    return x.shape[0]


def allocates_in_a_loop(x: asc.Tensor):
    for i in asc.tiles(x.shape[0]):
        asc.empty(x.shape, x.dtype)[i] = x[i]


def returns_twice(x: asc.Tensor):
    y = asc.empty(x.shape, x.dtype)
    return y, y


def returns_its_input(x: asc.Tensor):
    return x


def sized_by_data(x: asc.Tensor):
    return asc.zeros((x[:].astype(asc.int32).max().item(),))


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (returns_a_number, "returns tensors, not"),
        (allocates_in_a_loop, "outside any loop"),
        (returns_twice, "one tensor twice"),
        (returns_its_input, r"return x\.copy\(\)"),
        (sized_by_data, "depends on something of the device's"),
    ],
)
def test_a_mistake_is_refused_at_its_line(function, reason):
    with pytest.raises(asc.CompileError, match=reason) as caught:
        op32(function)(normal(4))
    assert "test_functions.py" in str(caught.value)


def test_a_bad_declaration():
    def by_address(x: asc.GlobalAddress):
        pass

    with pytest.raises(TypeError, match=r"must be an asc\.Tensor"):
        op32(by_address)
    with pytest.raises(TypeError, match="needs its dtypes"):
        asc.op(returns_twice)
    with pytest.raises(ValueError, match="one dtype each for x"):
        asc.op(dtypes=[(asc.float32, asc.float32)])(returns_twice)


def test_asc_empty_is_refused_in_a_kernel():
    with pytest.raises(asc.CompileError, match=r"@asc\.op"):
        asc.jit(returns_twice).compile(normal(4))


def test_the_command_writes_the_packages(tmp_path):
    result = CliRunner().invoke(main, ["compile", str(EXAMPLE), "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    for op in (example.rms_norm, example.rms_norm_backward):
        assert all((tmp_path / op.snake_name / n).read_text() == t for n, t in op.files().items())
    (tmp_path / "main.cpp").write_text('#include "rms_norm/op_host/rms_norm_plan.h"\n')
    flags = ["-std=c++11", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "main.cpp"]
    assert require_compiler().run(flags, tmp_path) == b""


def test_the_written_entry_runs_the_planned_kernel(tmp_path):
    x, weight = normal(5, 300), normal(300)
    plan, y = example.rms_norm.plan(x, weight), np.zeros_like(x)
    write_files(tmp_path, example.rms_norm.files())
    defines = {"DTYPE_X": "float", "TILING_KEY_VAR": plan.key}
    entry = asc.load_cpp(tmp_path / "op_kernel/rms_norm.cpp", "rms_norm", defines=defines)
    entry[plan.blocks](x, weight, y, np.zeros(1, np.uint8), bytes(plan.tiling))
    same(y, example.rms_norm(x, weight))


def test_the_host_files(ascpy_snapshot):
    ascpy_snapshot(example.rms_norm_backward.host_files())


def test_on_an_npu(mock_npu):
    torch = mock_npu.torch
    x, weight = torch.from_numpy(normal(300, 100)), torch.from_numpy(normal(100))
    y = example.rms_norm(x.to("npu"), weight.to("npu"))
    assert y.device.type == "npu"
    assert [launch.cores for launch in mock_npu.launches] == [56]
    assert torch.equal(y.cpu(), example.rms_norm(x, weight))
