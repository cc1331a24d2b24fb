"""Runs many vector functions in one build, each on a core of its own."""

import functools

import numpy as np
import pytest

import ascpy as asc
from support.kernels import gm

# The bytes of a case's output, and of each of its inputs.
SLOT = 2048
SLOTS = 4
UNTOUCHED = 0xEE


def lanes(dtype):
    return 256 // np.dtype(dtype).itemsize


def numbers(dtype, seed, count=None, low=-100, high=100):
    """One register's worth by default; floats are quarters, so that arithmetic is mostly exact."""
    dtype = np.dtype(dtype)
    whole = np.random.default_rng(seed).integers(low, high, count or lanes(dtype))
    return (whole if dtype.kind in "iu" else whole / 4).astype(dtype)


@asc.vf
def loaded(address):
    register = asc.reg.RegTensor(address.dtype)
    asc.reg.load_align(register, address)
    return register


@asc.vf
def store(address, register):
    asc.reg.store_align(address, register, asc.reg.create_mask(asc.uint8))


class RegisterCases:
    def __init__(self):
        self._cases = []

    def add(self, name, function, inputs, expected, *constants, rtol=None):
        """`function(y, *inputs, *constants)` must write `expected` to y, and nothing after it."""
        self._cases.append((name, function, inputs, np.asarray(expected), constants, rtol))

    def each(self):
        names = [case[0] for case in self._cases]
        return pytest.mark.parametrize("index", range(len(names)), ids=names)

    def kernel(self):
        calls = [
            (function, [asc.DataType(a.dtype.name) for a in (expected, *inputs)], constants)
            for _, function, inputs, expected, constants, _ in self._cases
        ]

        @asc.jit
        def cases(memory: asc.GlobalAddress[asc.uint8]):
            own = gm(memory + asc.get_block_idx() * SLOTS * SLOT)
            local = asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, 0, SLOTS * SLOT)
            asc.data_copy(local, own, SLOTS * SLOT)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            for core, (function, dtypes, constants) in enumerate(calls):
                if asc.get_block_idx() == core:
                    slots = [local[n * SLOT :].reinterpret_cast(t) for n, t in enumerate(dtypes)]
                    function(*slots, *constants)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(own, local, SLOT)

        return cases

    @functools.cached_property
    def _outputs(self):
        memory = np.full((len(self._cases), SLOTS, SLOT), UNTOUCHED, np.uint8)
        for slots, (_, _, inputs, *_) in zip(memory, self._cases, strict=True):
            for slot, array in zip(slots[1:], inputs, strict=False):
                slot[: array.nbytes] = array.view(np.uint8)
        self.kernel()[len(memory)](memory)
        return memory[:, 0]

    def check(self, index):
        _, _, _, expected, _, rtol = self._cases[index]
        written, rest = np.split(self._outputs[index], [expected.nbytes])
        actual = written.view(expected.dtype)
        if rtol is None:
            np.testing.assert_array_equal(actual, expected.ravel(), strict=True)
        else:
            np.testing.assert_allclose(actual, expected.ravel(), rtol=rtol)
        np.testing.assert_array_equal(rest, UNTOUCHED)
