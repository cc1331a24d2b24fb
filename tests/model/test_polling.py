"""A core that polls GM lets the others run, though the model runs one core at a time."""

from pathlib import Path

import numpy as np
import pytest

from ascpy.runtime.faults import KernelFault, KernelWarning
from support.cpp_cases import read_cases

CASES = read_cases(Path(__file__).parent / "kernels" / "polling.cpp")
X = np.arange(1, 1001, dtype=np.float32)
POLLS = {
    "every_flag_through_the_cache": (slice(512, 576, 16), np.full(4, X[:4].sum())),
    "a_copy_of_the_next_cores_flag": (slice(0, 64, 16), np.cumsum(X[3::-1])[::-1]),
}


def run(name):
    z = np.zeros_like(X)
    CASES[name].run(X, z)
    return z


@pytest.mark.parametrize("name", POLLS)
def test_a_poll_ends_in_a_race_that_names_the_calls_to_use(name):
    with pytest.raises(KernelFault, match=r"fix: .* polls GM .* IBSet") as caught:
        run(name)
    assert caught.value.kind == "race"


@pytest.mark.parametrize("name", POLLS)
def test_warn_mode_runs_a_poll_to_its_result(name, monkeypatch):
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    where, expected = POLLS[name]
    with pytest.warns(KernelWarning, match="race"):
        z = run(name)
    np.testing.assert_array_equal(z[where], expected)


def test_a_poll_of_atomics_is_no_race():
    assert run("a_barrier_of_atomics")[0] == 3 * 4


def test_a_loop_that_only_looks_like_a_poll_gives_its_result():
    expected = np.where(np.arange(100) % 33 == 0, 10000, 1) * X[0]
    np.testing.assert_array_equal(run("a_long_loop_that_waits_for_nothing")[:100], expected)
