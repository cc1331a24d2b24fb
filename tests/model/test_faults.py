"""Each wrong kernel gets its fault at its line, and its correct twin gets none."""

import warnings
from pathlib import Path

import numpy as np
import pytest

from ascpy.runtime.faults import KernelFault, KernelWarning
from support.cpp_cases import read_cases

KERNELS = Path(__file__).parent / "kernels"
FILES = ("bounds", "sync", "queues", "cores", "registers", "extremes", "unset", "device_rules")
FILES += ("cube", "groups")
CASES = [
    pytest.param(case, id=f"{name}-{case.name}")
    for name in FILES
    for case in read_cases(KERNELS / f"{name}.cpp").values()
]
COUNT = 1000
GUARD = 64


@pytest.fixture
def memory():
    """Room for x and z, with guard values before, between and after them."""
    return np.arange(2 * COUNT + 3 * GUARD, dtype=np.float32)


def arguments(memory):
    return memory[GUARD : GUARD + COUNT], memory[-GUARD - COUNT : -GUARD]


@pytest.mark.parametrize("case", CASES)
def test_wrong_kernel_faults_and_its_twin_does_not(case, memory):
    with pytest.raises(KernelFault) as caught:
        case.run(*arguments(memory), wrong=True)
    fault = caught.value
    assert (fault.kind, fault.line) == (case.kind, case.fault_line), str(fault)
    # The quoted source lines hold the expected text too, in their comments.
    assert case.text in "\n".join(line for line in str(fault).split("\n") if "//" not in line)
    case.run(*arguments(memory), wrong=False)


@pytest.mark.parametrize("case", CASES)
def test_warn_mode_reports_the_same_and_stays_inside_the_arguments(case, memory, monkeypatch):
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    x, z = arguments(memory)
    before = memory.copy()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            case.run(x, z, wrong=True)
            ended = []
        except KernelFault as fault:
            ended = [fault]
    assert all(each.category is KernelWarning for each in caught)
    first = [*(each.message for each in caught), *ended][0]
    assert (first.kind, first.line) == (case.kind, case.fault_line)
    if case.kind in ("race", "uninitialized", "misaligned"):
        assert not ended
    z[:] = arguments(before)[1]
    np.testing.assert_array_equal(memory, before)


def test_a_race_names_both_accesses_the_buffer_and_the_flag(memory):
    case = read_cases(KERNELS / "queues.cpp")["compute_before_deque"]
    with pytest.raises(KernelFault) as caught:
        case.run(*arguments(memory), wrong=True)
    text = str(caught.value)
    assert text.startswith(f"{case.path}:{case.fault_line}: race on core 0: Adds on the V pipe")
    assert "    DataCopyPad(tile, gx, Floats(100), {});" in text
    assert "    pipe.InitBuffer(in, 2, 512);" in text
    assert text.splitlines()[-1].startswith("fix: put SetFlag and WaitFlag of HardEvent MTE2_V")


def test_warn_mode_keeps_the_part_of_a_store_that_fits(memory, monkeypatch):
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    x, z = arguments(memory)
    with pytest.warns(KernelWarning, match="out-of-bounds"):
        read_cases(KERNELS / "bounds.cpp")["store_past_the_end"].run(x, z, wrong=True)
    np.testing.assert_array_equal(z[990:], x[:10])


def test_warn_mode_dumps_flat_where_the_shape_is_refused(memory, monkeypatch, capsys):
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    case = read_cases(KERNELS / "extremes.cpp")["a_dump_with_too_many_dimensions"]
    with pytest.warns(KernelWarning, match="has no shape"):
        case.run(*arguments(memory), wrong=True)
    assert capsys.readouterr().out.splitlines()[1:] == ["[1, 1]"]
