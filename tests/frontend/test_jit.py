"""Launching, specialising, and never serving a stale kernel."""

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, gm


@asc.jit
def fill(out: asc.GlobalAddress[asc.int32], value: int, count: asc.ConstExpr[int] = 1):
    results = gm(out)
    for i in range(count):
        results.set_value(i, value)


def result_of(kernel, *args):
    out = np.zeros(2, np.int32)
    kernel[1](out, *args)
    return out.tolist()


def test_one_helper_with_two_constants_has_two_specialisations():
    @asc.jit
    def put(results, index: int, value: asc.ConstExpr[int]):
        results.set_value(index, value)

    @asc.jit
    def kernel(out: asc.GlobalAddress):
        put(gm(out), 0, 11)
        put(gm(out), 1, 22)

    assert result_of(kernel) == [11, 22]
    assert kernel.compile(asc.int32).source.count("inline void put") == 2


def test_a_changed_global_or_helper_is_not_served_stale():
    module = define(
        """
        import types
        OFFSET, config = 1, types.SimpleNamespace(scale=10)

        @asc.jit
        def helper():
            return 100

        @asc.jit
        def other():
            return 200

        @asc.jit
        def kernel(out: asc.GlobalAddress):
            gm(out).set_value(0, OFFSET + config.scale + helper())
        """,
        gm=gm,
    )
    assert result_of(module.kernel)[0] == 111
    module.OFFSET = 2
    assert result_of(module.kernel)[0] == 112
    module.config.scale = 20
    assert result_of(module.kernel)[0] == 122
    module.helper = module.other
    assert result_of(module.kernel)[0] == 222


def test_a_short_circuit_guards_a_read():
    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        g = gm(out)
        g.set_value(1, 5 if n > 0 and g.get_value(n - 1) > 0 else 6)

    assert result_of(kernel, 0) == [0, 6]


def test_tensors_chosen_and_swapped_at_run_time():
    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        here, there = gm(out), gm(out + 1)
        for i in range(n):
            here.set_value(0, i)
            here, there = there, here
        (here if n > 9 else there).set_value(0, there.get_value(0) + 10)

    assert result_of(kernel, 3) == [12, 1]


def test_a_helper_can_repoint_a_tensor():
    @asc.jit
    def point(tensor, address):
        tensor.set_global_buffer(address)

    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        g = gm(out)
        first = g[0:]
        for i in range(n):
            point(g, out + i)
        g.set_value(0, 4)
        first.set_value(0, 3)

    assert result_of(kernel, 2) == [3, 4]


def test_methods_and_objects_that_hold_run_time_values():
    class Writer:
        @asc.jit
        def __init__(self, address):
            self.results = gm(address)

        @asc.jit
        def put(self, n):
            if n > 0:
                self.results.set_value(1, n)

    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        Writer(out).put(n)

    assert result_of(kernel, 8) == [0, 8]
    assert "GlobalTensor<int32_t> results;" in kernel.compile(asc.int32, 0).source


def test_an_optional_address_may_be_none():
    @asc.jit
    def kernel(out: asc.GlobalAddress, bias: asc.GlobalAddress | None):
        gm(out).set_value(0, 1 if bias is None else gm(bias).get_value(0))

    assert result_of(kernel, None) == [1, 0]
    assert result_of(kernel, np.array([5], np.int32)) == [5, 0]


def test_scalar_parameters():
    @asc.jit
    def kernel(a: int, b: float, c: bool, d: int, e: float, f, g: asc.uint8):
        pass

    source = kernel.compile(1, 2, True, np.int32(1), ml_dtypes.bfloat16(1), 1.5, 3).source
    expected = "int64_t a, float b, bool c, int32_t d, bfloat16_t e, float f, uint8_t g"
    assert expected in " ".join(source.split())


def test_compile_needs_no_cpp_compiler_and_takes_dtypes(monkeypatch):
    monkeypatch.setenv("PATH", "")
    sources = {fill.compile(x, 1).source for x in (asc.int32, np.int32, np.zeros(1, np.int32))}
    assert len(sources) == 1
    compiled = fill.compile(asc.int32, value=1, count=2)
    assert compiled.files == {"fill.cpp": compiled.source}
    assert "asc.for" in compiled.ir


def test_a_compiled_kernel_launches_without_tracing():
    compiled = fill.compile(asc.int32, 0, 2)
    assert result_of(compiled, 7, 2) == [7, 7]
    with pytest.raises(TypeError, match="'count' differs"):
        result_of(compiled, 7, 1)


def read_only():
    array = np.zeros(2, np.int32)
    array.flags.writeable = False
    return array


GOOD = np.zeros(4, np.int32)


@pytest.mark.parametrize(
    ("args", "error", "text"),
    [
        (([1, 2], 1), TypeError, "'out' of fill must be a NumPy array"),
        ((None, 1), TypeError, "'out' of fill is None"),
        ((np.zeros(2, np.float32), 1), TypeError, "'out' of fill must have dtype int32"),
        ((np.zeros(2, "U1"), 1), TypeError, "'out' of fill has dtype"),
        ((GOOD[::2], 1), ValueError, "out"),
        ((read_only(), 1), asc.KernelFault, "out"),
        ((GOOD, 1.5), TypeError, "'value' of fill must be an integer"),
        ((GOOD, "1"), TypeError, "'value' of fill must be an integer"),
        ((GOOD, 2**63), ValueError, "'value' of fill .* does not fit"),
        ((GOOD, 1, "2"), TypeError, "'count' of fill must be int"),
        ((GOOD,), TypeError, "missing a required argument: 'value'"),
    ],
)
def test_a_wrong_argument_is_named(args, error, text):
    with pytest.raises(error, match=text):
        fill[1](*args)


def test_core_counts():
    out = np.zeros(2, np.int32)
    fill[0](out, 5)
    assert not out.any()
    fill[1, None](out, 5)
    assert out[0] == 5
    with pytest.raises(ValueError, match=r"65,?535"):
        fill[65536](out, 5)
    with pytest.raises(TypeError, match=r"fill\[cores\]"):
        fill(out, 5)


def test_a_method_sees_its_private_attributes():
    class Stage:
        def __init__(self):
            self.__size = 41

        @asc.jit
        def show(self, n):
            print(n + self.__size)

    @asc.jit
    def kernel(n: int):
        Stage().show(n)

    assert "n + 41" in kernel.compile(1).source
