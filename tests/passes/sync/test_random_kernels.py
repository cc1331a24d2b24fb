"""Random kernels with no addresses or flags run without a fault and equal NumPy.

`ASCPY_RANDOM_KERNELS=5000 pytest tests/passes/sync/test_random_kernels.py` runs more of them.
"""

import os
import re
import struct

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings

import ascpy as asc
from ascpy import reg
from ascpy.emit.files import emit
from ascpy.passes import pipeline
from ascpy.runtime.arguments import buffer_of
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
from support.closing import without_closing_barriers
from support.kernels import define
from support.numpy_asc import NumpyAsc
from support.random_chains import ChainWriter, NumpyChains
from support.random_kernels import ARGUMENT, HELPERS, Writer, cases

PER_BUILD = 50
BUILDS = -(-int(os.environ.get("ASCPY_RANDOM_KERNELS", PER_BUILD)) // PER_BUILD)


@asc.vf
def add_in_registers(dst, first, second, count: int):
    mask = reg.update_mask(asc.int32, reg.Counter(count))
    left, right = reg.RegTensor(asc.int32), reg.RegTensor(asc.int32)
    reg.load_align(left, first)
    reg.load_align(right, second)
    reg.add(left, left, right, mask)
    reg.store_align(dst, left, mask)


def distinct_cases(number, writer, count):
    found = {}

    # Hypothesis repeats some.
    @seed(number)
    @settings(max_examples=count * 3 // 2, phases=[Phase.generate], derandomize=False)
    @given(cases(writer))
    def collect(case):
        found[case.text] = case

    collect()
    return list(found.values())[-count:]


def one_build(batch):
    """A kernel whose first argument picks one of the batch."""
    parts = [
        '#include "kernel_operator.h"',
        '#include "ascpy_checks.h"',
        '#pragma GCC optimize("O0")',
    ]
    helpers = define(HELPERS, Address=asc.GlobalAddress, add_in_registers=add_in_registers)
    names = {name: value for name, value in vars(helpers).items() if name not in ("asc", "reg")}
    calls = []
    for number, case in enumerate(batch):
        module = define(case.text.replace("def kernel(", f"def kernel{number}("), **names)
        try:
            compiled = getattr(module, f"kernel{number}").compile(*[asc.int32] * 3, 0, 0, 0, 0)
        except Exception as error:
            error.add_note(case.text)
            raise
        source = emit(compiled.module, checked=True).files[f"kernel{number}.cpp"]
        assert "PIPE_ALL" not in without_closing_barriers(source), case.text
        parts.append(f"namespace k{number} {{\n{re.sub('#include .*', '', source)}\n}}")
        calls.append(f"case {number}: return k{number}::kernel{number}(x, y, z, a, b, c, size);")
    parameters = [f"__gm__ int32_t* {name}" for name in "xyz"]
    parameters += [f"int64_t {name}" for name in ("a", "b", "c", "size", "which")]
    head = f'extern "C" __global__ __vector__ void any({", ".join(parameters)})'
    return CpuKernel("\n".join([*parts, head, "{ switch (which) {", *calls, "} }"]), "any")


@pytest.mark.parametrize("number", range(BUILDS))
@pytest.mark.parametrize(
    ("writer", "meaning", "count"),
    [(Writer, NumpyAsc, PER_BUILD), (ChainWriter, NumpyChains, PER_BUILD // 2)],
    ids=["copies", "chains"],
)
def test_random_kernels_equal_numpy(writer, meaning, count, number, monkeypatch):
    monkeypatch.setattr(pipeline, "verify_each", number == 0)
    batch = distinct_cases(number, writer, count)
    assert len(batch) == count
    built = one_build(batch)
    initial = np.random.default_rng(number).integers(0, 1000, (3, ARGUMENT), dtype=np.int32)
    for which, case in enumerate(batch):
        oracle = meaning()
        names = {"asc": oracle, "Address": None, "add_in_registers": oracle.add}
        exec(HELPERS + case.text, names)
        for run in case.runs:
            expected, actual = initial.copy(), [row.copy() for row in initial]
            names["kernel"](*expected, *run)
            scalars = [struct.pack("q", value) for value in (*run, which)]
            try:
                built.launch(1, [*map(buffer_of, "xyz", actual), *scalars])
                np.testing.assert_array_equal(actual, expected)
            except (asc.KernelFault, AssertionError) as error:
                error.add_note(f"a, b, c, size = {run}\n{case.text}")
                raise
