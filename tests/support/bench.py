"""Many calls in one @jit kernel, one on each core, so that one C++ build runs them all."""

import functools
from types import SimpleNamespace

import numpy as np

import ascpy as asc
from support.elements import decode, encode
from support.kernels import gm


class Bench:
    """Collects cases while a test module is imported, and launches them at the first result.

    A case is a function of `t`. `t.d`, `t.a` and `t.b` are LocalTensors of `nbytes` each, and
    `t.late(n)` is the integer `n` as a run-time value. Its result is what it leaves in `t.d`.
    """

    def __init__(self, nbytes):
        self.nbytes, self._cases, self._inputs = nbytes, [], []

    def add(self, body, *operands):
        """`operands` are a dtype and the values for each of d, a and b."""
        row = np.zeros((3, self.nbytes), np.uint8)
        for slot, (dtype, values) in zip(row, operands, strict=False):
            slot[:] = encode(values, dtype)
        core = len(self._cases)
        self._cases.append((body, [dtype for dtype, _ in operands]))
        self._inputs.append(row)
        return lambda: decode(self._results[core], operands[0][0])

    @functools.cached_property
    def kernel(self):
        nbytes, cases = self.nbytes, self._cases
        used = sorted({dtype for _, dtypes in cases for dtype in dtypes})

        @asc.jit
        def bench(inputs: asc.GlobalAddress, results: asc.GlobalAddress, zero: int, bits: int):
            core = asc.get_block_idx()
            ub = asc.LocalTensor(asc.uint8, asc.TPosition.VECCALC, 0, 3 * nbytes)
            slots = [
                asc.LocalTensor(asc.uint8, addr=n * nbytes, tile_size=nbytes) for n in (0, 1, 2)
            ]
            views = {name: [s.reinterpret_cast(asc.DataType(name)) for s in slots] for name in used}

            def late(number):
                return number + zero if number < 2**31 else bits | number

            asc.data_copy(ub, gm(inputs)[core * 3 * nbytes :], 3 * nbytes)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            for index, (body, dtypes) in enumerate(cases):
                tensors = {"dab"[n]: views[dtype][n] for n, dtype in enumerate(dtypes)}
                run_on(core, index, functools.partial(body, SimpleNamespace(late=late, **tensors)))
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(gm(results)[core * nbytes :], ub, nbytes)

        return bench

    @property
    def arguments(self):
        return asc.uint8, asc.uint8, 0, np.uint64(0)

    @functools.cached_property
    def compiled(self):
        return self.kernel.compile(*self.arguments)

    @functools.cached_property
    def _results(self):
        results = np.zeros((len(self._cases), self.nbytes), np.uint8)
        self.compiled[len(results)](np.stack(self._inputs), results, *self.arguments[2:])
        return results


@asc.jit
def run_on(core, index, body):
    if core == index:
        body()
