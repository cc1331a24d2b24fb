"""The model is built from the description of the chip, and keeps its state in objects."""

import struct

import pytest

from ascpy.dialects import target
from ascpy.runtime.cpu.chip import chip_flag
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
from ascpy.runtime.faults import KernelFault

EVENTS = sorted({event.name for kind in target.CoreKind for event in kind.core.events})
WAITS = "".join(
    f"if (which == {index}) WaitFlag<HardEvent::{name}>(0);\n" for index, name in enumerate(EVENTS)
)
KERNEL = f"""
using namespace AscendC;
extern "C" __global__ __vector__ void wait(int32_t which) {{ {WAITS} }}
"""
TURNS = """
extern "C" __global__ __vector__ void turns() {
    AscendC::SetVectorMask<float>(block_idx + 1);
    AscendC::SyncAll();
    AscendC::printf("%d/%d:%d ", block_idx, block_num, ascpy::model::Special().mask_lanes);
}
"""


@pytest.fixture(scope="module")
def wait():
    return CpuKernel(KERNEL, "wait")


@pytest.mark.parametrize("name", EVENTS)
def test_a_core_has_the_events_of_its_kind(wait, name):
    arguments = [struct.pack("i", EVENTS.index(name))]
    if target.Event.named(name) in target.VECTOR_CORE.events:
        with pytest.raises(KernelFault, match=f"flag {name} 0, which is not set"):
            wait.launch(1, arguments)
    else:
        wait.launch(1, arguments)


def test_a_change_to_the_description_reaches_the_build(monkeypatch):
    monkeypatch.setattr(target, "MAX_MUTEX_ID", 11)
    assert "kMutexIds = 12;" in chip_flag()


def test_each_core_keeps_its_own_state_while_others_run(capsys):
    kernel = CpuKernel(TURNS, "turns")
    kernel.launch(3, [])
    kernel.launch(2, [])
    assert capsys.readouterr().out.split() == ["0/3:1", "1/3:2", "2/3:3", "0/2:1", "1/2:2"]
