"""`pytest -m npu` runs these on an Ascend 950.

Each also runs on the CPU model, or on a mock of the device that is built on it, so a failure on
hardware alone shows where ascpy's picture of the hardware is wrong.
"""

import ctypes
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy import ops
from ascpy.cli.main import main
from ascpy.runtime import config
from ascpy.runtime.npu.device import Device
from support import matmul_api, shipped_kernels
from support.kernels import gm
from support.operators import with_everything
from support.products import ints, product
from support.shipped_kernels import LAYOUT, LAYOUT_VALUES, echo, last_of_each, rotate

EXAMPLES = Path(__file__).parents[2] / "examples"
ON_NPU = pytest.param("npu", marks=pytest.mark.npu)
assert_equal = np.testing.assert_array_equal


@pytest.fixture(params=["model", ON_NPU])
def cores(request):
    """Sends launches on NumPy arrays to the model or the device, and gives its number of cores."""
    if request.param == "npu":
        config.set_platform(config.Backend.NPU)
    yield Device(None).vector_cores if request.param == "npu" else 64
    config.set_platform(config.Backend.Model)


@pytest.fixture(params=["mock", ON_NPU])
def torch(request):
    """With a device called "npu"."""
    if request.param == "mock":
        request.getfixturevalue("mock_npu")
    return pytest.importorskip("torch")


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def normal(shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


# tests/test_examples.py runs them on the model.
@pytest.mark.parametrize("cores", [ON_NPU], indirect=True)
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_example(cores, path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path), run_name="__main__")
    assert "matches NumPy" in capsys.readouterr().out


def test_numbers_and_structs_arrive_by_value(cores):
    out = np.zeros(17, np.float32)
    echo[1](out, -128, LAYOUT, 0.25, -5 << 32, 384.0)
    assert_equal(out, np.float32([*LAYOUT_VALUES, -128, 0.25, -5, 384, 1, 1e-06]))


def test_all_cores_meet(cores):
    x = np.arange(cores * 64, dtype=np.int32).reshape(cores, 64)
    y = np.zeros_like(x)
    rotate[cores](x, np.zeros_like(x), y)
    assert_equal(y, np.roll(x, -1, axis=0))


def test_more_blocks_than_cores(cores):
    x, y = normal((2, 300_007))
    out = np.zeros_like(x)
    example("axpy")["axpy"][5 * cores + 3](x, y, out, 1.5, x.size)
    assert_equal(out, x * 1.5 + y)


def test_the_whole_ub_is_there_with_none_asked_for_at_launch(cores):
    @asc.jit
    def negate(x: asc.GlobalAddress, n: asc.ConstExpr[int]):
        values = asc.LocalTensorAuto(asc.int32, n)
        asc.data_copy(values, gm(x), n)
        asc.muls(values, values, -1, n)
        asc.data_copy(gm(x), values, n)

    x = np.arange(253_952 // 4, dtype=np.int32)
    negate[1](x, x.size)
    assert_equal(x, -np.arange(x.size))


def test_automatic_mutexes_work_beside_queues(cores):
    @asc.jit(insert_sync=True)
    def add(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, n: int):
        pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN)
        pipe.init_buffer(queue, 2, 4096)
        for start in range(asc.get_block_idx() * 1024, n, asc.get_block_num() * 1024):
            queued = queue.alloc_tensor(asc.float32)
            asc.data_copy(queued, gm(x)[start:], 1024)
            queue.enque(queued)
            other, total = (asc.LocalTensorAuto(asc.float32, 1024) for _ in range(2))
            asc.data_copy(other, gm(y)[start:], 1024)
            queued = queue.deque(asc.float32)
            asc.add(total, queued, other, 1024)
            queue.free_tensor(queued)
            asc.data_copy(gm(z)[start:], total, 1024)

    x, y = normal((2, 1024 * 1024))
    z = np.zeros_like(x)
    source = add.compile(x, y, z, 0).source
    assert "Mutex::Lock" in source and "EnQue" in source and "AllocMutexID" in source
    add[4](x, y, z, x.size)
    assert_equal(z, x + y)


def test_the_scalar_unit_is_ordered_with_the_pipes_and_its_stores_land(cores):
    @asc.jit
    def running_sum(x: asc.GlobalAddress, sums: asc.GlobalAddress, rows: int):
        total = 0
        for row in range(rows):
            values = asc.LocalTensorAuto(asc.int32, 64)
            asc.data_copy(values, gm(x)[row * 64 :], 64)
            values.set_value(63, values.get_value(0) + total)
            asc.adds(values, values, 1, 64)
            total = values.get_value(63)
            gm(sums).set_value(row, total)

    x = np.arange(200 * 64, dtype=np.int32).reshape(200, 64)
    sums = np.zeros(200, np.int32)
    running_sum[1](x, sums, 200)
    assert_equal(sums, np.cumsum(x[:, 0] + 1))


def test_scalar_division_is_pythons(cores):
    @asc.jit
    def divide(out: asc.GlobalAddress, a: int, b: int):
        gm(out).set_value(0, a // b)
        gm(out).set_value(1, a % b)

    out = np.zeros(2, np.int64)
    for a, b in [(-7, 2), (7, -2), (2**62 + 1, 2**33 - 1)]:
        divide[1](out, a, b)
        assert tuple(out) == divmod(a, b)


def test_printf(cores, capfd):
    @asc.jit
    def greet(done: asc.GlobalAddress, n: int):
        asc.printf("n is %d\n", n)
        gm(done).set_value(0, 1)

    greet[1](np.zeros(1, np.int32), 42)
    ctypes.CDLL(None).fflush(None)
    assert "n is 42" in capfd.readouterr().out


@pytest.mark.parametrize("shape", [(3, 7), (67, 1001)])
def test_tiles_with_tails_and_reductions(cores, shape):
    softmax, x = example("softmax"), normal(shape)
    # The last row must survive.
    out = np.full((shape[0] + 1, shape[1]), 9, np.float32)
    softmax["softmax"][cores](x, out)
    np.testing.assert_allclose(out[:-1], softmax["reference"](x), rtol=1e-5)
    assert (out[-1] == 9).all()


def computed(call, *inputs, dtype=None):
    """The result of `call(dst, *sources, count)` on the inputs, which fill whole blocks."""

    @asc.jit
    def apply(out: asc.GlobalAddress, given: asc.GlobalAddress, count: asc.ConstExpr[int]):
        result = asc.LocalTensorAuto(out.dtype, count)
        sources = asc.LocalTensorAuto(given.dtype, count * len(inputs))
        asc.data_copy(result, gm(out), count)
        asc.data_copy(sources, gm(given), count * len(inputs))
        call(result, *[sources[index * count :] for index in range(len(inputs))], count)
        asc.data_copy(gm(out), result, count)

    size = len(inputs[0])
    count = -(-size // 32) * 32
    out = np.ones(count, dtype or inputs[0].dtype)
    apply[1](out, np.stack([np.resize(each, count) for each in inputs]), count)
    return out[:size]


def test_the_control_register_starts_as_modelled(cores):
    @asc.jit
    def read(out: asc.GlobalAddress):
        for index in asc.static_range(5):
            bit = (48, 50, 53, 59, 60)[index]
            gm(out).set_value(index, asc.get_ctrl_spr(bit, bit))

    bits = np.full(5, -1, np.int64)
    read[1](bits)
    assert bits.tolist() == [1, 0, 0, 0, 1]


def test_half_arithmetic_overflows_to_infinity(cores):
    x = np.float16([60000, -60000, np.nan, 6e-8])
    with np.errstate(over="ignore"):
        assert_equal(computed(asc.add, x, x), x + x)


@pytest.mark.parametrize(
    ("call", "exact"),
    [
        (asc.exp, np.exp),
        (asc.ln, np.log),
        (asc.sqrt, np.sqrt),
        (asc.reciprocal, np.reciprocal),
    ],
    ids=["exp", "ln", "sqrt", "reciprocal"],
)
def test_functions_are_within_one_ulp(cores, call, exact):
    x = np.geomspace(1e-3, 80, 4096, dtype=np.float32)
    np.testing.assert_array_max_ulp(computed(call, x), np.float32(exact(np.float64(x))), 1)


def test_division_is_within_one_ulp_and_flushes_subnormals(cores):
    a, b = normal((2, 1024))
    a[:2], b[:2] = (1e-40, 1e-30), (1, 1e10)
    result = computed(asc.div, a, b)
    assert_equal(result[:2], 0)
    np.testing.assert_array_max_ulp(result[2:], (a / b)[2:], 1)


def test_max_keeps_nan_and_orders_zeros(cores):
    result = computed(asc.max, np.float32([np.nan, 1, -0.0]), np.float32([1, np.nan, 0.0]))
    assert np.isnan(result[:2]).all() and not np.signbit(result[2])


def test_a_left_shift_does_not_keep_the_sign(cores):
    x = np.int32([2**30, -(2**30) - 1, -1])
    assert_equal(computed(lambda dst, src, n: asc.shift_left(dst, src, 1, n), x), x << 1)


def test_a_count_of_zero_does_nothing(cores):
    def add_nothing(dst, src, _):
        asc.add(dst, src, src, asc.get_block_idx())

    assert_equal(computed(add_nothing, normal(64)), 1)


def test_a_cast_to_integers_rounds_to_even_and_clamps(cores):
    def rounded(dst, src, count):
        asc.cast(dst, src, asc.RoundMode.CAST_RINT, count)

    x = np.float32([0.5, 1.5, -2.5, 1e9, -np.inf, np.nan])
    assert computed(rounded, x, dtype=np.int16).tolist() == [0, 2, -2, 32767, -32768, 0]


def test_scale(cores):
    x, (factor, bias) = normal((37, 50, 33), np.float16), normal((2, 50, 1), np.float16)
    expected = (np.float32(x) * factor + bias).astype(np.float16)
    assert_equal(ops.scale(x, factor[:, 0], bias[:, 0]), expected)


@pytest.mark.parametrize("shape", [(1000, 3), (50, 4099)])
def test_tile_with_axis(cores, shape):
    x = normal(shape)
    assert_equal(ops.tile_with_axis(x, 1, 5), np.tile(x, (1, 5)))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_cast(cores, dtype):
    x = np.append(normal(100_003), np.float32([1e30, -np.inf, np.nan, 1e-7]))
    with np.errstate(over="ignore"):
        assert_equal(np.float32(ops.cast(x, dtype)), np.float32(x.astype(dtype)))


def test_repeat_interleave_with_cores_that_meet(cores):
    counts = np.random.default_rng(0).integers(0, 5, 200_000)
    x = normal(counts.size)
    plan = ops.built_in("RepeatInterleave").plan(x, counts, 0, output_size=counts.sum())
    assert plan.workspace > 0
    assert_equal(ops.repeat_interleave(x, counts, 0), np.repeat(x, counts))


def test_a_launch_keeps_its_place_among_torchs_work(torch):
    axpy = example("axpy")["axpy"]
    x = torch.ones(100_003).to("npu")
    for _ in range(10):
        out = torch.empty_like(x)
        axpy[8](x + 1, x, out, 2.0, x.numel())
        x = out - 2 * x
    assert torch.equal(x.cpu(), torch.full([100_003], 21.0))


def test_a_launch_on_another_stream_and_a_view(torch):
    x, out = torch.arange(1000.0).to("npu"), torch.zeros(1000).to("npu")
    stream = torch.npu.Stream()
    stream.wait_stream(torch.npu.current_stream())
    example("axpy")["axpy"][8, stream](x[3:], x[3:], out[1:], 2.0, 997)
    stream.synchronize()
    assert out.cpu().tolist() == [0, *range(9, 3000, 3), 0, 0]


def check_lists(torch, launch):
    xs = [torch.arange(6.0).reshape(2, 3).to("npu"), torch.arange(9.0).to("npu")]
    ys = [torch.zeros(1).to("npu") for _ in xs]
    launch(xs, ys)
    assert [y.cpu().item() for y in ys] == [5, 8]


def test_lists_of_tensors(torch):
    check_lists(torch, last_of_each[1])


def test_every_device(torch):
    for index in range(torch.npu.device_count()):
        x = torch.arange(100.0).to(f"npu:{index}")
        y = ops.tile_with_axis(x, 0, 2)
        assert y.device.index == index
        assert y.cpu().tolist() == [*range(100)] * 2


def test_operators_on_strided_tensors(torch):
    x = torch.arange(6000.0).reshape(60, 100) % 13
    on_npu, counts = x.to("npu").T, torch.arange(100) % 3
    narrowed = ops.cast(on_npu, torch.bfloat16)
    results = [
        (narrowed, x.T.bfloat16()),
        (ops.scale(on_npu, on_npu[0]), x.T * x.T[0]),
        (ops.repeat_interleave(on_npu, counts.to("npu"), 0), x.T.repeat_interleave(counts, 0)),
        (ops.repeat_interleave(on_npu, counts, 0), x.T.repeat_interleave(counts, 0)),
        (ops.repeat_interleave(on_npu, 2), x.T.repeat_interleave(2)),
        (ops.cast(on_npu[:0], torch.float16), x.T[:0].half()),
    ]
    for result, expected in results:
        assert result.device.type == "npu" and result.dtype == expected.dtype
        assert torch.equal(result.cpu(), expected)


def test_dtypes_smaller_than_a_byte(torch):
    x = torch.arange(-8, 8, dtype=torch.int32).repeat(5)
    bits = ops.cast(x.to("npu"), asc.int4)
    assert bits.device.type == "npu" and torch.equal(bits.cpu(), (x & 15).to(torch.uint8))
    assert torch.equal(ops.cast(bits[1:-1], asc.int4, src=asc.int4).cpu(), bits.cpu()[1:-1])


def test_an_operator_with_a_workspace_and_an_absent_input(torch):
    y, count = with_everything()(torch.arange(5.0).to("npu"), factor=2, negate=True)
    assert (y.cpu().tolist(), count.cpu().tolist()) == ([0, -2, -4, -6, -8], [5])


HAND_WRITTEN = """
#include "kernel_operator.h"
struct Ramp { int16_t count; float step; };

template <typename T>
__global__ __vector__ void ramp(__gm__ T* out, int8_t first, Ramp shape) {
    for (int i = 0; i < shape.count; ++i) out[i] = first + i * shape.step;
}

extern "C" __global__ __aicore__ void entry(GM_ADDR out, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(Ramp);
    GET_TILING_DATA(shape, tiling);
    if (TILING_KEY_IS(3)) {
        *(__gm__ DTYPE_OUT*)AscendC::GetUserWorkspace(workspace) = shape.count;
        *(__gm__ DTYPE_OUT*)out = shape.step;
    }
}
"""


def test_hand_written_kernels(torch, tmp_path):
    path, shape = tmp_path / "ramp.asc", struct.pack("hf", 4, 0.5)
    path.write_text(HAND_WRITTEN)
    defines = {"DTYPE_OUT": "float", "TILING_KEY_VAR": 3}
    out, workspace = torch.zeros(4).to("npu"), torch.zeros(1).to("npu")
    asc.load_cpp(path, "ramp<float>", defines=defines)[1](out, -1, shape)
    assert out.cpu().tolist() == [-1, -0.5, 0, 0.5]
    asc.load_cpp(path, "entry", defines=defines)[1](out, workspace, shape)
    assert (out.cpu()[0], workspace.cpu()[0]) == (0.5, 4)


# Torch's headers take too long to compile for every run on the mock.
@pytest.mark.parametrize("torch", [ON_NPU], indirect=True)
def test_a_project_builds_and_torch_calls_it(torch, tmp_path):
    files = [shipped_kernels.__file__, str(EXAMPLES / "axpy.py")]
    call = ["compile", *files, "--project", "--project-name", "shipped", "-o", str(tmp_path)]
    assert CliRunner().invoke(main, call).exit_code == 0
    build = tmp_path / "build"
    python = f"-DPython3_EXECUTABLE={sys.executable}"
    subprocess.run(["cmake", "-S", tmp_path, "-B", build, python], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    torch.ops.load_library(build / "libshipped.so")
    shipped = torch.ops.shipped

    x, out = torch.arange(17.0).to("npu"), torch.zeros(17).to("npu")
    shipped.axpy(x + 1, x, out, 2.0, 17, cores=8)
    assert out.cpu().tolist() == [*range(2, 53, 3)]
    assert (x._version, out._version > 0) == (0, True)
    layout = (-3, [1, 0], [-(2**20), 7], [0.5, 2, 3], 1.25, 65535)
    # Through float32, this would round to 1.
    shipped.echo(out, -128, *layout, 1 + 2**-11 + 2**-40, -5 << 32, 384.0, cores=1)
    assert_equal(out.cpu(), np.float32([*LAYOUT_VALUES, -128, 1 + 2**-10, -5, 384, 1, 1e-06]))
    rows = torch.arange(8 * 64, dtype=torch.int32).reshape(8, 64).to("npu")
    shared, rotated = torch.empty_like(rows), torch.empty_like(rows)
    shipped.rotate(rows, shared, rotated, cores=8)
    assert torch.equal(rotated.cpu(), rows.cpu().roll(-1, 0))
    check_lists(torch, lambda xs, ys: shipped.last_of_each(xs, ys, cores=1))
    shipped.axpy(*[torch.empty(17, device="meta")] * 3, 2.0, 17, cores=8)

    for error, text, wrong in [
        (TypeError, "y must be Float", lambda: shipped.axpy(x, x.half(), out, 2, 17, cores=8)),
        (ValueError, "x is strided", lambda: shipped.axpy(x[::2], x, out, 2, 9, cores=8)),
        (ValueError, "a is 1e", lambda: shipped.axpy(x, x, out, 1e300, 17, cores=8)),
        (ValueError, "65536 cores", lambda: shipped.axpy(x, x, out, 2, 17, cores=65536)),
        (ValueError, "tiny is 128", lambda: shipped.echo(out, 128, *layout, 0, 0, 0, cores=1)),
        (RuntimeError, "all its cores", lambda: shipped.rotate(rows, shared, rotated, cores=999)),
    ]:
        with pytest.raises(error, match=text):
            wrong()


def test_the_matmul_api(torch):
    a, b = ints(64, 80), ints(80, 32)
    c, workspace = np.zeros((64, 32), np.float32), matmul_api.WORKSPACE
    given = [torch.from_numpy(each).to("npu") for each in (a, b, c, workspace)]
    tiling = matmul_api.tiling_of(32, 32, 80, cores=1, in_ub=True, tile=(32, 32))
    matmul_api.tiles_through_ub[1](*given, tiling)
    assert_equal(given[2].cpu().numpy(), np.abs(product(a, b)))


def test_products_on_the_cube_cores(torch):
    kernels, rng = example("matmul"), np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape).astype(np.int8) for shape in ((300, 200), (200, 90)))
    rows, columns, out = normal(300), normal(90), np.zeros((300, 90), np.float32)
    *given, out = (torch.from_numpy(each).to("npu") for each in (a, b, rows, columns, out))
    kernels["scaled_matmul"][2](*given, out)
    expected = (a.astype(np.int32) @ b).astype(np.float32) * rows[:, None] * columns
    assert_equal(out.cpu().numpy(), expected)
