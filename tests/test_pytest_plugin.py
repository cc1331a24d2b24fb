import numpy as np
from axpy import axpy

import ascpy as asc
from ascpy.runtime.profile import device_time

TEST = """
import pytest
import ascpy as asc

@asc.jit
def kernel(n: int):
    print(n + {})

@pytest.mark.parametrize("name", ["plain", "a/b"])
def test_codegen(ascpy_snapshot, name):
    ascpy_snapshot(kernel.compile(0))
"""


def test_a_snapshot_fails_with_a_diff_until_it_is_updated(pytester):
    pytester.makepyfile(test_kernel=TEST.format(1))
    pytester.runpytest().assert_outcomes(failed=2)
    pytester.runpytest("--ascpy-update").assert_outcomes(passed=2)
    stored = pytester.path / "snapshots/test_kernel/test_codegen-plain/kernel.cpp"
    stored.write_bytes(stored.read_bytes().replace(b"\n", b"\r\n"))
    pytester.runpytest().assert_outcomes(passed=2)

    pytester.makepyfile(test_kernel=TEST.format(22))
    stored.with_name("old.cpp").touch()
    result = pytester.runpytest()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["-*n + 1);", "+*n + 22);", "*old.cpp is no*", "*--ascpy-update*"])
    pytester.runpytest("--ascpy-update")
    assert [path.name for path in stored.parent.iterdir()] == ["kernel.cpp"]
    assert "n + 22" in stored.read_text()


def test_an_update_keeps_a_file_that_may_be_no_snapshot(pytester):
    pytester.makepyfile(test_kernel=TEST.format(1))
    notes = pytester.path / "snapshots/test_kernel/test_codegen-plain/notes.md"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine\n")
    result = pytester.runpytest("--ascpy-update")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*would remove *notes.md*"])
    assert [*notes.parent.iterdir()] == [notes]


TIMED = """
import numpy as np
from axpy import axpy

def test_axpy(ascpy_timing):
    x = np.ones(4096, np.float32)
    ascpy_timing(lambda x, out: axpy[2](x, x, out, 1.5, 4096), x, x.copy())

def test_nothing(ascpy_timing):
    ascpy_timing(lambda: None)
"""


def test_modelled_time_is_printed_beside_measured(pytester, mock_npu, monkeypatch):
    monkeypatch.setattr(device_time, "EVICTING_BYTES", 1024)
    x = np.ones(4096, np.float32)
    with asc.profile() as profile:
        axpy[2](x, x, x.copy(), 1.5, 4096)
    pytester.makepyfile(TIMED)
    result = pytester.runpytest()
    result.assert_outcomes(passed=1, failed=1)
    row = f"test_axpy * {profile.time_us:.2f} * 10.00 * {profile.time_us / 10 - 1:+.0%} *"
    result.stdout.fnmatch_lines(["*launched no kernel", "*on Ascend950PR_9579, 56 vector*", row])
