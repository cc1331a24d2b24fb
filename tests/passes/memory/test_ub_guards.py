"""A kernel whose buffers outgrow UB at run time stops, on the device too."""

import ctypes
import functools
import textwrap
from pathlib import Path

import numpy as np
import pytest

import ascpy as asc
from ascpy.dialects.target import UB_BYTES
from ascpy.runtime.build.library import Sources, built_library
from ascpy.runtime.build.toolchain import require_compiler
from support.kernels import define
from support.snippets import source_with

AUTO = "asc.duplicate(asc.LocalTensorAuto(asc.float32, {}), 0, 8)\n"
PIPE = "pipe, a, b = asc.TPipe(), asc.TQue(IN, 1), asc.TBuf(IN)\n"
POOLS = PIPE + "pool, twin = asc.TBufPool(), asc.TBufPool()\n"
# Each with the greatest `n` that fits.
CASES = {
    "two tensors": (
        "a, b = asc.LocalTensorAuto(asc.float32, n), asc.LocalTensorAuto(asc.half, n)\n"
        "asc.duplicate(a, 0, 8)\nasc.cast(b, a, asc.RoundMode.CAST_RINT, 8)",
        UB_BYTES // 6 // 16 * 16,
    ),
    "a streamed tensor": (
        "for i in range(2):\n    a = asc.LocalTensorAuto(asc.float32, n)\n"
        "    asc.duplicate(a, 0, 8)\n    asc.data_copy(asc.GlobalTensor(x + 8 * i), a, 8)",
        UB_BYTES // 4,
    ),
    "a tensor that grows": ("for i in range(1, 3):\n    " + AUTO.format("i * n"), UB_BYTES // 8),
    "a queue": (PIPE + "pipe.init_buffer(a, 2, n)\npipe.init_buffer(b, 64)", UB_BYTES // 2 - 32),
    "a tensor above a pipe": (PIPE + "pipe.init_buffer(b, n)\n" + AUTO.format(64), UB_BYTES - 256),
    "a branch": (
        PIPE + "pipe.init_buffer(b, 1024)\nif n > 9:\n    pipe.init_buffer(a, 1, n)",
        UB_BYTES - 1024,
    ),
    "a reset": (
        PIPE + "for _ in range(3):\n    pipe.init_buffer(b, n)\n    pipe.reset()",
        UB_BYTES,
    ),
    "a pool": (POOLS + "pipe.init_buf_pool(pool, 4096)\npool.init_buffer(a, 2, n)", 2048),
    "a shared pool": (
        POOLS + "pipe.init_buf_pool(pool, 4096)\npipe.init_buf_pool(twin, 64, share_buf=pool)\n"
        "twin.init_buffer(b, n)",
        4096,
    ),
    "an address": ("asc.duplicate(asc.LocalTensor(asc.half, IN, 32 * n, 16), 0, 8)", 7935),
    "an allocator": (
        "ub = asc.LocalMemAllocator()\nfor _ in range(n):\n"
        "    asc.duplicate(ub.alloc(IN, asc.float32, 1024), 0, 8)",
        UB_BYTES // 4096,
    ),
}


@functools.cache
def kernel_of(case, lines=""):
    name = case.replace(" ", "_")
    body = textwrap.indent(lines or CASES[case][0], "    ")
    source = f"@asc.jit\ndef {name}(x: asc.GlobalAddress, n: int):\n{body}"
    return getattr(define(source, IN=asc.TPosition.VECIN), name).compile(asc.float32, 0)


@pytest.fixture(scope="module")
def device():
    text = "".join(kernel_of(case).source for case in CASES)
    header = Path(__file__).with_name("forgiving.h").read_text()
    sources = Sources(text, {"kernel_operator.h": header})
    with built_library(require_compiler(), sources) as path:
        return ctypes.CDLL(str(path))


@pytest.mark.parametrize("case", CASES)
def test_the_emitted_kernel_traps_from_the_first_size_that_does_not_fit(case, device):
    trapped, most = ctypes.c_bool.in_dll(device, "trapped"), CASES[case][1]
    too_large = [most + 1, *([] if case == "an allocator" else [2**32 + 8])]
    negative = [] if case in ("an allocator", "a branch") else [-64]
    for n in (16, most, *too_large, *negative):
        trapped.value = False
        device[kernel_of(case).name](None, ctypes.c_int64(n))
        assert trapped.value == (n not in (16, most)), n


@pytest.mark.parametrize("case", ["two tensors", "a tensor above a pipe", "a shared pool"])
def test_the_model_names_the_overflow(case):
    x, most = np.zeros(16, np.float32), CASES[case][1]
    kernel_of(case)[1](x, most)
    with pytest.raises(asc.KernelFault) as caught:
        kernel_of(case)[1](x, most + 1)
    assert caught.value.kind == "ub-overflow"


def test_a_kernel_that_counts_its_bytes_is_still_synchronised():
    lines = PIPE + "if n:\n    pipe.init_buffer(b, n)\n"
    lines += "t = asc.LocalTensorAuto(asc.float32, 8)\n"
    lines += "asc.data_copy(t, asc.GlobalTensor(x), 8)\nasc.abs(t, t, 8)"
    source = kernel_of("kernel", lines).source
    assert "ub_used +=" in source
    assert "Lock<PIPE_V>" in source


def test_a_size_with_bounds_needs_no_test():
    size = "min(max(n, 32), 4096)"
    lines = f"pipe, b = asc.TPipe(), asc.TBuf(VECIN)\npipe.init_buffer(b, {size})\n"
    assert "Trap" not in source_with(lines)
    assert "Trap" not in source_with(AUTO.format(size))
