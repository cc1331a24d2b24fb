"""Hand-written device code may move a double, and only its host code may compute with one."""

import numpy as np
import pytest

import ascpy as asc

HEADER = """\
template <typename T>
struct Mean {
    T total;
    __aicore__ Mean(T a, T b) : total(a + b) {}  // refused
};
"""
SOURCE = """\
#include <cmath>
#include "kernel_operator.h"
#include "mean.h"
using namespace AscendC;
using Real = double;
constexpr double kThird = 1.0 / 3;

double Reference(double x) { return std::sqrt(x) * 0.1 + Mean<double>(x, x).total; }
const double kExpected = Reference(2);

__global__ __vector__ void moves(__gm__ double* x, __gm__ float* y, double value) {
    InitSocState();
    x[1] = x[0];
    x[0] = value;
    y[0] = Mean<float>(y[0], static_cast<float>(kThird * 6)).total * 0.5f + float(half(0.25));
    PipeBarrier<PIPE_ALL>();
}

__aicore__ inline bool IsLarge(Real value) { return value > 5; }  // refused

__global__ __vector__ void computes(__gm__ double* x, __gm__ float* y, double value) {
    y[0] = y[0] * 0.1;  // refused
    y[1] = value;  // refused
    x[0] = GetBlockIdx();  // refused
    if (IsLarge(value)) x[1] = Mean<Real>(value, value).total;
}
"""


def test_only_arithmetic_that_the_entry_reaches_is_refused(tmp_path):
    folder = tmp_path / 'a "größe"'
    folder.mkdir()
    files = {folder / "kernel.cpp": SOURCE, folder / "mean.h": HEADER}
    for path, text in files.items():
        path.write_text(text)
    x, y = np.array([0.1, 0]), np.full(2, 3, np.float32)

    asc.load_cpp(folder / "kernel.cpp", "moves")[1](x, y, 1e300)
    assert (x.tolist(), y[0]) == ([1e300, 0.1], 2.75)

    with pytest.raises(asc.BuildError, match="cannot compute with a double; use float") as raised:
        asc.load_cpp(folder / "kernel.cpp", "computes")[1](x, y, 1.0)
    assert [line.partition(": error")[0] for line in str(raised.value).splitlines()[1:]] == [
        f"{path}:{number}"
        for path, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if line.endswith("// refused")
    ]
