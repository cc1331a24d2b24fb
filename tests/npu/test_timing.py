"""`pytest -m npu` ends with these kernels' modelled times beside their measured ones.

No error of the model fails a test. The last kernels each rest on one of its assumed costs.
"""

import numpy as np
import pytest
from activations import gelu
from axpy import axpy
from rmsnorm import rmsnorm
from softmax import softmax

import ascpy as asc
from ascpy import ops
from ascpy.runtime.npu.device import Device
from support.kernels import gm

pytestmark = pytest.mark.npu
sizes = pytest.mark.parametrize("size", [16_000_000, 512_000_000], ids=["16MB", "512MB"])


@pytest.fixture
def cores():
    return Device(None).vector_cores


def zeros(*shape, dtype=np.float16):
    return np.zeros(shape, dtype)


@sizes
def test_axpy(ascpy_timing, cores, size):
    n = size // 6
    ascpy_timing(lambda *arrays: axpy[cores](*arrays, 1.5, n), zeros(n), zeros(n), zeros(n))


@sizes
def test_gelu(ascpy_timing, cores, size):
    n = size // 4
    ascpy_timing(lambda x, out: gelu[cores](x, out), zeros(n), zeros(n))


@pytest.mark.parametrize("cols", [32, 4096])
def test_softmax(ascpy_timing, cores, cols):
    shape = 4_000_000 // cols, cols
    ascpy_timing(lambda x, out: softmax[cores](x, out), zeros(*shape), zeros(*shape))


def test_rmsnorm(ascpy_timing, cores):
    shape = 1024, 4096
    arrays = zeros(*shape), zeros(shape[1]), zeros(*shape)
    ascpy_timing(lambda *arrays: rmsnorm[cores](*arrays), *arrays)


@sizes
def test_scale(ascpy_timing, size):
    ascpy_timing(ops.scale, zeros(size // 4096, 1024), zeros(1024))


@sizes
def test_tile_with_axis(ascpy_timing, size):
    ascpy_timing(lambda x: ops.tile_with_axis(x, 1, 3), zeros(size // 24, 3))


def test_cast_in_software(ascpy_timing):
    ascpy_timing(lambda x: ops.cast(x, asc.int64), zeros(1_000_000, dtype=np.float64))


@asc.jit
def load(x: asc.GlobalAddress, spacing: int, stride: int, count: int, passes: int):
    """Cores start `spacing` apart, and load `count` elements that are `stride` apart."""
    for _ in range(passes):
        pattern = asc.NdDmaParams(x.dtype, [stride], [1], [count])
        source = gm(x)[asc.get_block_idx() * spacing :]
        asc.data_copy(asc.LocalTensorAuto(x.dtype, 16384), source, pattern)


@asc.jit
def meet(x: asc.GlobalAddress, times: int):
    for _ in range(times):
        asc.sync_all()


LOADS = {
    "nothing": (0, 1, 1, 0),
    "from-l2": (16384, 1, 16384, 64),
    "isolated-elements": (16384 * 64, 64, 16384, 1),
    "own-addresses": (256, 1, 16, 1024),
    "one-address": (0, 1, 16, 1024),
}


@pytest.mark.parametrize("kind", LOADS)
def test_loads(ascpy_timing, cores, kind):
    spacing, stride, count, _ = LOADS[kind]
    x = zeros(cores * spacing + stride * count)
    ascpy_timing(lambda x: load[cores](x, *LOADS[kind]), x)


def test_sync_all(ascpy_timing, cores):
    ascpy_timing(lambda x: meet[cores](x, 256), zeros(1))
