import multiprocessing
import pickle
import signal
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ascpy.runtime.arguments import buffer_of
from ascpy.runtime.cpu.cpu_kernel import CpuKernel, launch_grid
from ascpy.runtime.faults import KernelFault

# Named like a function that the model itself calls.
MARK = """
#include "kernel_operator.h"
#include "step.h"
extern "C" __global__ __vector__ void memcpy(__gm__ int32_t* z, int32_t value) {
    AscendC::GlobalTensor<int32_t> out;
    out.SetGlobalBuffer(z);
    out.SetValue(AscendC::GetBlockIdx() * kStep, value + AscendC::GetBlockNum());
}
"""
ENDLESS = """
extern "C" __global__ __vector__ void spin(int32_t mode) {
    AscendC::LocalTensor<float> a(AscendC::TPosition::VECCALC, 0, 32768);
    if (AscendC::GetBlockIdx() == 1) AscendC::printf("running\\n");
    if (AscendC::GetBlockIdx() == 0 || mode == 2) AscendC::SyncAll();
    while (mode == 0) {}
    while (mode == 1) AscendC::Duplicate(a, 1.0f, 32768);
    while (mode == 2) AscendC::SyncAll();
}
"""
INTERRUPTED = f"""
import struct, threading, time
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
kernel = CpuKernel({ENDLESS!r}, "spin")
for mode in range(3):
    try:
        kernel.launch(2, [struct.pack("i", mode)])
    except KeyboardInterrupt:
        print("stopped")
threading.Thread(target=kernel.launch, args=(2, [struct.pack("i", 2)]), daemon=True).start()
time.sleep(0.1)
"""
CHECKS = """
#include "kernel_operator.h"
#include "ascpy_checks.h"
using namespace ascpy_check;
extern "C" __global__ __vector__ void check(int32_t which, int64_t whole, double real) {
#line 10 "kernel.py"
    if (which == 10) AscendC::printf("%d", Fit<uint8_t>(whole, "it"));
    if (which == 11) AscendC::printf("%d", Fit<int64_t>(static_cast<uint64_t>(whole), "it"));
    if (which == 12) AscendC::printf("%d", Fit<int8_t>(real, "it"));
    if (which == 13) AscendC::printf("%d", Fit<int64_t>(real, "it"));
    if (which == 14) AscendC::printf("%d", InRange(whole, -2, 5, "it"));
    if (which == 15) AscendC::printf("%d", Divisor(whole));
    if (which == 16) AscendC::printf("%d", Index(whole, 4, "it"));
}
"""


@pytest.fixture(scope="module")
def mark():
    kernel = CpuKernel(MARK, "memcpy", headers={"step.h": "constexpr int kStep = 16;"})

    def launch(cores, value, rows=None):
        z = np.zeros((cores if rows is None else rows, 16), np.int32)
        kernel.launch(cores, [buffer_of("z", z), struct.pack("i", value)])
        return z[:, 0].tolist()

    return launch


@pytest.fixture(scope="module")
def check():
    kernel = CpuKernel(CHECKS, "check")

    def launch(line, value):
        whole = value if isinstance(value, int) else 0
        kernel.launch(1, [struct.pack("i", line), struct.pack("q", whole), struct.pack("d", value)])

    return launch


@pytest.mark.parametrize("cores", [1, 3, 65535])
def test_every_core_runs(mark, cores):
    assert mark(cores, 7) == [7 + cores] * cores


def test_the_model_declares_no_c_library_names(capsys):
    names = ["select", "read", "abs", "free", "index", "time", "signal", "floor", "exp"]
    source = "".join(
        f'extern "C" void {name}(__gm__ half*) {{ AscendC::printf("{name}"); }}\n' for name in names
    )
    CpuKernel(f'#include "ascpy_checks.h"\n{source}', "exp").launch(1, [None])
    assert capsys.readouterr().out == "exp"


def test_no_cores_run_nothing(mark):
    assert mark(0, 7, rows=1) == [0]


def test_grid_takes_cores_and_a_stream():
    assert launch_grid(np.int32(8)) == (8, None)
    assert launch_grid((8, "stream")) == (8, "stream")


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (65536, ValueError),
        (-1, ValueError),
        (2.0, TypeError),
        (True, TypeError),
        ((1, 2, 3), TypeError),
    ],
)
def test_a_bad_grid_is_refused(key, error):
    with pytest.raises(error, match="cores"):
        launch_grid(key)


def test_threads_get_their_own_results_and_faults(mark):
    def work(value):
        if value % 2 == 0:
            return mark(4, value)
        with pytest.raises(KernelFault) as caught:
            mark(64, 0, rows=value)
        return caught.value.core

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(64)))
    assert results == [value if value % 2 else [value + 4] * 4 for value in range(64)]


def test_a_forked_child_can_launch(mark):
    mark(1, 0)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(mark(2, 40)[1]), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 42


def test_a_fault_can_cross_processes(mark):
    with pytest.raises(KernelFault) as caught:
        mark(2, 0, rows=1)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.kind, copy.core, str(copy)) == ("out-of-bounds", 1, str(caught.value))


def test_an_unknown_check_mode_is_refused(mark, monkeypatch):
    monkeypatch.setenv("ASCPY_CHECK", "of")
    with pytest.raises(ValueError, match="ASCPY_CHECK"):
        mark(1, 0)


def test_ctrl_c_and_exit_stop_endless_kernels():
    command = [sys.executable, "-u", "-c", INTERRUPTED]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: (signal.signal(signal.SIGINT, signal.SIG_DFL), signal.alarm(300)),
    ) as child:
        for _ in range(3):
            assert child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "stopped\n"
        child.stdout.read()
    assert child.returncode == 0


@pytest.mark.parametrize(
    ("line", "good", "bad"),
    [
        (10, [0, 255], [-1, 256]),
        (11, [2**63 - 1], [-1]),
        (12, [-128.9, 127.9], [-129.0, 128.0, float("nan")]),
        (13, [-(2.0**63), 2.0**62], [2.0**63, float("-inf")]),
        (14, [-2, 5], [-3, 6]),
        (15, [-1], [0]),
        (16, [0, 3], [-1, 4]),
    ],
)
def test_generated_assertions_are_fatal_at_their_line(check, capsys, monkeypatch, line, good, bad):
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    for value in good:
        check(line, value)
        assert capsys.readouterr().out == str(int(value))
    for value in bad:
        with pytest.raises(KernelFault, match=f"^kernel.py:{line}: ") as caught:
            check(line, value)
        assert caught.value.kind == ("out-of-bounds" if line == 16 else "bad-argument")
