"""Many cases in one kernel, of which each launch runs one, so that a fault spoils no other."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest

import ascpy as asc
from support.bench import run_on
from support.kernels import gm


class Cases:
    """A case is a function of `t`, and its result is what it leaves in `t.d` and `t.y`.

    `t.d(dtype)`, `t.a(dtype)` and `t.b(dtype)` are `nbytes` of UB each, and the last is undefined.
    `t.x` and `t.y` are in GM. `t.late(n)` is `n` at run time, as is `t.either(wrong, right)`.
    """

    def __init__(self, nbytes):
        self.nbytes, self.bodies = nbytes, []

    def add(self, body):
        self.bodies.append(body)
        return body

    @functools.cached_property
    def kernel(self):
        nbytes, bodies = self.nbytes, self.bodies

        @asc.jit
        def cases(
            ub: asc.GlobalAddress[asc.uint8],
            x: asc.GlobalAddress,
            y: asc.GlobalAddress,
            chosen: int,
            zero: int,
            is_wrong: int,
        ):
            def local(slot):
                def typed(dtype):
                    size = nbytes // dtype.sizeof()
                    return asc.LocalTensor(dtype, addr=slot * nbytes, tile_size=size)

                return typed

            t = SimpleNamespace(d=local(0), a=local(1), b=local(2), x=gm(x), y=gm(y))
            t.late = lambda number: number + zero
            t.either = lambda wrong, right: right + is_wrong * (wrong - right)
            asc.data_copy(t.d(asc.uint8), gm(ub), nbytes)
            asc.data_copy(t.a(asc.uint8), gm(ub + nbytes), nbytes)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            for index, body in enumerate(bodies):
                run_on(chosen, index, functools.partial(body, t))
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(gm(ub), t.d(asc.uint8), nbytes)

        return cases

    def arguments(self, dtype):
        return asc.uint8, dtype, dtype, 0, 0, 0

    def run(self, body, a=(), x=None, is_wrong=0):
        """The bytes of `t.d` and the elements of `t.y`, which start as zeros."""
        ub = np.zeros(2 * self.nbytes, np.uint8)
        given = np.frombuffer(b"".join(part.tobytes() for part in a), np.uint8)
        ub[self.nbytes :][: len(given)] = given
        x = np.zeros(self.nbytes // 4, np.float32) if x is None else x
        y = np.zeros_like(x)
        self.kernel[1](ub, x, y, self.bodies.index(body), 0, is_wrong)
        return ub[: self.nbytes], y

    def assert_faults(self, body, kind, text):
        """The case must fault where `t.either` gives its first argument, and only there."""
        self.run(body)
        with pytest.raises(asc.KernelFault, match=text) as caught:
            self.run(body, is_wrong=1)
        assert caught.value.kind == kind
