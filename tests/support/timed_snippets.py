"""Short kernels for the profile's tests, in one build. Each sees `x` and `z`, of 4 MiB each."""

import functools
import struct

import numpy as np

import ascpy as asc
from ascpy.runtime.arguments import buffer_of
from ascpy.runtime.cpu.cpu_kernel import CpuKernel

_SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;

template <HardEvent event>
void Order() {{ SetFlag<event>(0); WaitFlag<event>(0); }}

__global__ __vector__ void run(__gm__ float* from, __gm__ float* to, int which, int n) {{
    InitSocState();
    GlobalTensor<float> x, z;
    x.SetGlobalBuffer(from);
    z.SetGlobalBuffer(to);
    LocalTensor<float> a(TPosition::VECIN, 0, 16384);
    LocalTensor<float> b(TPosition::VECOUT, 65536, 16384);
    const int core = GetBlockIdx();
    switch (which) {{
{cases}
    }}
    PipeBarrier<PIPE_ALL>();
}}
"""


class Snippets:
    def __init__(self, **bodies):
        self._names = list(bodies)
        cases = (f"case {at}: {{ {body} }} break;" for at, body in enumerate(bodies.values()))
        self._kernel = CpuKernel(_SOURCE.format(cases="\n".join(cases)), "run")

    @functools.cached_property
    def _arrays(self):
        return [buffer_of(name, np.ones(2**20, np.float32)) for name in "xz"]

    def launch(self, name, n=0, cores=1):
        scalars = [struct.pack("i", value) for value in (self._names.index(name), n)]
        self._kernel.launch(cores, [*self._arrays, *scalars])

    def profile(self, name, n=0, cores=1):
        with asc.profile() as profile:
            self.launch(name, n, cores)
        return profile
