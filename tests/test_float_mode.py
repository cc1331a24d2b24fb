"""The calling thread's floating-point mode changes no result, and is left as it was."""

import contextlib
import ctypes
import platform

import numpy as np
import pytest

import ascpy as asc
from support.operators import Count, declare

PROCESS = ctypes.CDLL(None)
# FE_DOWNWARD and FE_UPWARD, in some order, and FE_TOWARDZERO.
ROUNDINGS = [n << (10 if platform.machine() == "x86_64" else 22) for n in (1, 2, 3)]
MODES = ["flush", *ROUNDINGS]
TINY = np.float32(1e-39)


def probe(small=1e-308, one=1.0):
    return (small / 1024).hex(), (one / 10).hex(), (one / 3).hex(), (-one / 10).hex()


@contextlib.contextmanager
def host_mode(mode):
    default = probe()
    switch = pytest.importorskip("torch").set_flush_denormal if mode == "flush" else None
    (switch or PROCESS.fesetround)(True if switch else mode)
    try:
        changed = probe()
        yield
        after = probe()
    finally:
        (switch or PROCESS.fesetround)(False if switch else 0)
    assert default != changed == after


@pytest.mark.parametrize("mode", MODES)
def test_vectors_scalars_constants_and_arguments(mode):
    tiny, tenth = 1e-39, 0.1

    @asc.jit
    def kernel(x: asc.GlobalAddress, out: asc.GlobalAddress, small: float, factor: float):
        for t in asc.tiles(8):
            x[t] = x[t] * factor + x[t]
        for index, value in enumerate((small, factor, factor * factor, tiny * 2, tenth * 7)):
            asc.GlobalTensor(out).set_value(index, value)

    x = np.array([TINY, -TINY, 0.1, -0.1, 1 / 3, 7.7, 1e-38, 3], np.float32)
    out, factor = np.zeros(5, np.float32), np.float32(0.3)
    expected = x * factor + x, np.array([TINY, factor, factor * factor, 2e-39, 0.7], np.float32)
    with host_mode(mode):
        kernel[1](x, out, TINY, 0.3)
    assert (x.tobytes(), out.tobytes()) == tuple(array.tobytes() for array in expected)


@pytest.mark.parametrize("mode", MODES)
def test_the_emitted_source(mode):
    def source():
        tiny, one = 1e-39, 1.0

        @asc.jit
        def kernel(x: asc.GlobalAddress):
            for t in asc.tiles(8):
                x[t] = x[t] * (one / 3) + tiny / 7

        return kernel.compile(asc.float32).source

    with host_mode(mode):
        in_mode = source()
    assert in_mode == source()


def third_of(x, factor):
    return asc.Launch(Count(count=x.size, factor=factor / 3), blocks=1)


@pytest.mark.parametrize("mode", MODES)
def test_a_host_function(mode):
    op = declare(attrs=[asc.Attr("factor", float)], tiling=third_of)

    def factors():
        return [op.plan(asc.Spec((1,), "float32"), n).tiling for n in (1.0, -1.0, 3e-39)]

    with host_mode(mode):
        in_mode = factors()
    expected = np.array([1, -1, 3e-39], np.float32) / np.float32(3)
    assert [tiling.factor for tiling in in_mode] == expected.tolist()
