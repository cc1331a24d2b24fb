"""The host names of pyasc, and the names that are refused."""

import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import ascpy as asc
import ascpy.lib.runtime as rt
from ascpy.language import absent
from ascpy.language.core.dtype import KnownTypes
from ascpy.language.core.struct import Field, Struct
from ascpy.runtime import config
from ascpy.runtime.jit import MockTensor, MockValue

PYASC_NAMES = Path(__file__).parents[3] / "shared" / "pyasc-api.txt"


def fill(out: asc.GlobalAddress, value):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(out)
    tensor.set_value(0, value)


def holder_of(owner):
    if method := re.fullmatch(r"methods\[(\w+)]", owner):
        return getattr(asc.adv if method[1] == "Matmul" else asc, method[1])
    return importlib.import_module(owner.partition("[")[0].replace("asc", "ascpy", 1))


@pytest.mark.skipif(not PYASC_NAMES.exists(), reason="the shared folder is absent")
def test_every_public_name_of_pyasc_exists_or_is_refused():
    lines = [line.split(":") for line in PYASC_NAMES.read_text().splitlines() if line[0] != "#"]
    missing = [
        f"{owner}: {name}"
        for owner, names in lines
        if not isinstance(holder := holder_of(owner), absent.Absent)
        for name in names.split()
        if not hasattr(holder, name)
    ]
    assert len(lines) > 50
    assert missing == []


@pytest.mark.parametrize(
    ("use", "work"),
    [
        (lambda: asc.set_load_data_repeat(1), "convolution"),
        (lambda: asc.IterateOrder.ORDER_M, "specialised Matmul"),
        (lambda: asc.adv.get_basic_config(), "specialised Matmul"),
        (lambda: asc.AippParams(), "AIPP"),
        (lambda: asc.get_hccl_context(0), "HCCL"),
    ],
)
def test_a_name_outside_ascpy_says_so_at_its_line(use, work):
    @asc.jit
    def kernel():
        use()

    for attempt in (use, kernel.compile):
        with pytest.raises(asc.CompileError, match=f"for {work} work, which is outside") as caught:
            attempt()
        assert caught.value.position.line == use.__code__.co_firstlineno


@pytest.mark.parametrize("name", absent.LACKING)
def test_a_name_that_the_chip_lacks_gives_its_replacement(name):
    with pytest.raises(asc.CompileError, match="the Ascend 950 has no") as caught:
        eval(f"asc.{name}()")
    assert caught.value.fix == absent.LACKING[name]


def test_a_misspelt_name_is_an_attribute_error():
    assert not hasattr(asc, "mmadd")


def test_the_model_backend_runs_on_the_cpu():
    config.set_platform("Model", config.Platform.Ascend950PR_9599)
    out = np.zeros(1, np.float32)
    asc.jit(fill)[1, rt.current_stream()](out, 2.5)
    rt.synchronize()
    assert rt.is_model()
    assert out[0] == 2.5


def test_another_chip_is_accepted_with_a_warning():
    with pytest.warns(UserWarning, match="the Ascend 950, not the Ascend910B4-1"):
        config.set_platform(config.Backend.Model, config.Platform.Ascend910B4_1, check=False)


def test_mocks_compile_as_their_dtypes():
    kernel, mocks = asc.jit(fill), (MockTensor(asc.int16), MockValue(asc.int16))
    assert kernel.compile(*mocks).source == kernel.compile(asc.int16, np.int16(0)).source


def test_a_launch_on_mocks_compiles_and_runs_nothing():
    traces = []

    @asc.jit
    def kernel(x: asc.GlobalAddress):
        traces.append(x.dtype)
        assert asc.get_block_idx() > 0

    kernel[1](MockTensor(asc.float16))
    assert traces == [asc.float16]


def test_a_mock_beside_a_real_array_is_refused():
    with pytest.raises(TypeError, match="'out' of fill is a real array, but 'value' is a mock"):
        asc.jit(fill)[1](np.zeros(1, np.int32), MockValue(asc.int32))
    with pytest.raises(TypeError, match="'out' of fill must be an array or a dtype, not MockValue"):
        asc.jit(fill).compile(MockValue(asc.int32), 1)


def test_options_leave_the_source_alone_and_a_launch_overrides_them():
    vector = config.KernelType.AIV_ONLY
    kernel = asc.jit(kernel_type=vector, always_compile=True, opt_level=2, strip_loc=True)(fill)
    compiled = kernel.compile(asc.int32, 1, opt_level=1, verify_sync=True)
    assert compiled.source == asc.jit(fill).compile(asc.int32, 1).source
    assert (compiled.options.opt_level, compiled.options.always_compile) == (1, True)
    out = np.zeros(1, np.int32)
    kernel[asc.LaunchOptions(core_num=1)](out, 7, always_compile=False)
    assert out[0] == 7


def test_a_parameter_may_have_an_options_name():
    @asc.jit
    def kernel(out: asc.GlobalAddress, debug: int):
        fill(out, debug)

    out = np.zeros(1, np.int64)
    kernel[1](out, debug=5)
    assert out[0] == 5


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"always_compiled": True}, TypeError, "no option 'always_compiled'; the options are"),
        ({"opt_level": 4}, ValueError, "opt_level must be 1, 2 or 3"),
        ({"kernel_type": "AIV_ONLY"}, TypeError, "must be a config.KernelType"),
        ({"bisheng_options": "-g"}, TypeError, "must be a tuple of strings"),
    ],
)
def test_a_wrong_option_is_refused(options, error, text):
    with pytest.raises(error, match=text):
        asc.jit(**options)(fill)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (
            {"matmul_cube_only": True, "kernel_type": config.KernelType.AIV_ONLY},
            "leaves the vector",
        ),
        ({"run_passes": False}, "cannot be emitted with run_passes=False"),
    ],
)
def test_an_option_that_cannot_be_met_stops_the_compile_not_the_import(options, text):
    kernel = asc.jit(**options)(fill)
    with pytest.raises(asc.CompileError, match=text):
        kernel.compile(asc.int32, 1)


def test_the_ir_is_printed_before_each_pass(capsys):
    asc.jit(print_ir_before_all=True)(fill).compile(asc.int32, 1)
    first, *rest = capsys.readouterr().err.split("// Before ")[1:]
    assert first.startswith("resolve-overloads")
    assert "asc.call" in first
    assert "asc.call" not in rest[-1]


def test_an_exception_passes_through_on_request():
    @asc.jit
    def kernel():
        {}["missing"]

    with pytest.raises(asc.CompileError, match="KeyError"):
        kernel.compile()
    with pytest.raises(KeyError):
        kernel.compile(capture_exceptions=False)


def test_structs_and_dtypes_are_where_pyasc_keeps_them():
    class Tiling(Struct):
        length = Field(dtype=KnownTypes.int32, default=3)

    assert bytes(Tiling()) == np.int32(3).tobytes()


def test_void_is_a_dtype_that_holds_nothing():
    assert asc.void.is_void()
    assert not asc.void.is_numeric()
    with pytest.raises(asc.CompileError, match="void has no size"):
        asc.void.sizeof()
    with pytest.raises(TypeError, match="must be an array or a dtype"):
        asc.jit(fill).compile(asc.void, 1)


@pytest.mark.parametrize(("a", "b"), [(0, 0), (0, 4), (2, 0), (2, 4)])
def test_logical_methods_test_truth_not_bits(a, b):
    @asc.jit
    def kernel(out: asc.GlobalAddress, a: int, b: int):
        fill(out, a.logical_and(b))
        fill(out + 1, a.logical_or(b))

    out = np.zeros(2, np.int64)
    kernel[1](out, a, b)
    assert out.tolist() == [bool(a and b), bool(a or b)]


def test_unwrap_gives_the_value_of_a_constant_or_of_anything_else():
    assert [asc.ConstExpr.unwrap(value) for value in (asc.ConstExpr(3), 4)] == [3, 4]
