"""Many small pieces of hand-written Ascend C in one build, each run on arrays copied into UB."""

import functools
import struct

import ml_dtypes
import numpy as np
import pytest

from ascpy.runtime.arguments import buffer_of
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
from ascpy.runtime.faults import KernelFault

CPP_TYPES = {
    "int8_t": np.int8,
    "uint8_t": np.uint8,
    "int16_t": np.int16,
    "uint16_t": np.uint16,
    "int32_t": np.int32,
    "uint32_t": np.uint32,
    "int64_t": np.int64,
    "uint64_t": np.uint64,
    "half": np.float16,
    "bfloat16_t": ml_dtypes.bfloat16,
    "float": np.float32,
    "double": np.float64,
    "complex64": np.complex64,
    "fp8_e4m3fn_t": ml_dtypes.float8_e4m3fn,
    "fp8_e5m2_t": ml_dtypes.float8_e5m2,
}

_HEAD = """#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
using Bytes = LocalTensor<uint8_t>;
"""

_ENTRY = """
__aicore__ inline void Transfer(bool in, Bytes local, GM_ADDR address, int64_t bytes) {
    if (bytes == 0) return;
    GlobalTensor<uint8_t> global;
    global.SetGlobalBuffer(address + GetBlockIdx() * bytes);
    const DataCopyExtParams row(1, bytes, 0, 0, 0);
    if (in) DataCopyPad(local, global, row, DataCopyPadExtParams<uint8_t>(true, 0, 0, 0));
    if (!in) DataCopyPad(global, local, row);
}

extern "C" __global__ __vector__ void run(GM_ADDR d, GM_ADDR a, GM_ADDR b, int64_t d_bytes,
        int64_t a_bytes, int64_t b_bytes, int64_t preset, int64_t which, int64_t n) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffers[3];
    for (auto& buffer : buffers) pipe.InitBuffer(buffer, 65536);
    const Bytes x = buffers[0].Get<uint8_t>(), y = buffers[1].Get<uint8_t>();
    const Bytes z = buffers[2].Get<uint8_t>();
    Transfer(true, x, d, preset * d_bytes);
    Transfer(true, y, a, a_bytes);
    Transfer(true, z, b, b_bytes);
    PipeBarrier<PIPE_ALL>();
    const int64_t overflow_mode = GetCtrlSpr<48, 48>();
    SetCtrlSpr<48, 48>(1);
    switch (which) { CASES }
    InitSocState();
    SetCtrlSpr<48, 48>(overflow_mode);
    PipeBarrier<PIPE_ALL>();
    Transfer(false, x, d, d_bytes);
}
"""


class Cases:
    """Collects cases while a test module is imported, and builds them at the first run.

    A case sees its result as `d`, its inputs as `a` and `b`, and a number as `n`. `types` names
    their element types D, A and B; the last one given stands for those left out.
    """

    def __init__(self):
        self._functions = []

    def tensors(self, types, body, before=""):
        """A case whose operands are LocalTensors."""
        d, a, b = _three(types)
        self._functions.append(
            f"{before}\n"
            f"__aicore__ inline void Case{len(self._functions)}"
            "(Bytes x, Bytes y, Bytes z, int64_t n) {\n"
            f"using D = {d}; using A = {a}; using B = {b};\n"
            "auto d = x.ReinterpretCast<D>(); auto a = y.ReinterpretCast<A>();\n"
            f"auto b = z.ReinterpretCast<B>();\n{body}\n}}\n"
        )
        return functools.partial(self._run, len(self._functions) - 1, CPP_TYPES.get(d, np.uint8))

    def registers(self, types, body, setup=""):
        """A vector function over pointers, with registers `rd`, `ra`, `rb` and a mask `all`."""
        d, a, b = _three(types)
        name = f"Vector{len(self._functions)}"
        function = (
            f"__simd_vf__ inline void {name}"
            f"(__ubuf__ {d}* d, __ubuf__ {a}* a, __ubuf__ {b}* b, uint32_t n) {{\n"
            f"using D = {d}; using A = {a}; using B = {b};\n"
            "RegTensor<D> rd; RegTensor<A> ra; RegTensor<B> rb;\n"
            f"MaskReg all = CreateMask<uint8_t>();\n{body}\n}}"
        )
        pointers = ", ".join(f"(__ubuf__ {x.upper()}*){x}.GetPhyAddr()" for x in "dab")
        return self.tensors(types, f"{setup} asc_vf_call<{name}>({pointers}, n);", function)

    @property
    def source(self):
        calls = "".join(
            f"case {i}: Case{i}(x, y, z, n); break;\n" for i in range(len(self._functions))
        )
        return _HEAD + "".join(self._functions) + _ENTRY.replace("CASES", calls)

    @functools.cached_property
    def _kernel(self):
        return CpuKernel(self.source, "run")

    def _run(self, which, dtype, d, a=None, b=None, n=0):
        """Runs a core for each row. `d` is the result's first contents, or else its shape."""
        preset = isinstance(d, np.ndarray)
        result = d.copy() if preset else np.zeros(d, dtype)
        cores = len(result) if result.ndim == 2 else 1
        arrays = [result, *(np.zeros(0) if x is None else np.ascontiguousarray(x) for x in (a, b))]
        buffers = [buffer_of(name, x.view(np.uint8)) for name, x in zip("dab", arrays, strict=True)]
        numbers = [*(x.nbytes // cores for x in arrays), preset, which, n]
        self._kernel.launch(cores, [*buffers, *(struct.pack("q", x) for x in numbers)])
        return result


def _three(types):
    names = types.split()
    return (names + names[-1:] * 2)[:3]


def sample(dtype, count, seed=0):
    """Any integers, or floats of moderate size and both signs."""
    random = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.integer):
        return random.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    values = random.normal(0, 8, count)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * random.normal(0, 8, count)
    return values.astype(dtype)


def assert_same(actual, expected):
    """Equal values and signs of zero; any NaN matches any other."""
    if np.issubdtype(actual.dtype, np.integer):
        return np.testing.assert_array_equal(actual, expected)
    with np.errstate(invalid="ignore"):
        actual, expected = actual.astype(np.float64), np.asarray(expected).astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    known = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[known]), np.signbit(expected[known]))


def assert_fault(kind, text, case, *args, **keywords):
    with pytest.raises(KernelFault, match=text or None) as caught:
        case(*args, **keywords)
    assert caught.value.kind == kind
