"""Every file of examples/ runs, has a snapshot, and needs each synchronisation that it emits."""

import copy
import functools
import re
import runpy
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

import ascpy as asc
from ascpy import driver
from ascpy.emit.files import emit
from ascpy.frontend.dispatch import Launcher
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
from support.ir_text import assert_round_trips

FOLDER = Path(__file__).parents[1] / "examples"
each_example = pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.py")))

# A DeQue has a result and cannot go, but it fails without its EnQue.
SYNCHRONISATION = re.compile(
    r"^ *(?:[\w:]+::(?:(?:Set|Wait)Flag<(?P<event>[^>]+)>|PipeBarrier|Lock|Unlock|SyncAll"
    r"|LocalMemBar|DataCacheCleanAndInvalid|NdDmaDci)|\w+\.(?:EnQue|FreeTensor))[^;]*;",
    re.MULTILINE,
)


@functools.cache
def launches_of(name):
    """Runs the example, which checks its own results, and keeps the arguments of each launch."""
    launches, launch = [], Launcher.__call__

    def recording(launcher, *args, **keywords):
        launches.append((launcher.kernel, launcher.cores, *copy.deepcopy((args, keywords))))
        launch(launcher, *args, **keywords)

    path = str(FOLDER / f"{name}.py")
    with mock.patch.object(Launcher, "__call__", recording), mock.patch.object(sys, "argv", [path]):
        runpy.run_path(path, run_name="__main__")
    return launches


@each_example
def test_it_runs(name):
    assert launches_of(name)


@each_example
def test_snapshot(name, ascpy_snapshot):
    if "asc.Tensor" in (FOLDER / f"{name}.py").read_text():
        compiled = [k.compile(*args, **keywords) for k, _, args, keywords in launches_of(name)]
        ascpy_snapshot({file: text for each in compiled for file, text in each.files.items()})
        return
    request = driver.Request((), driver.Flags((), ()), ir=False, stop_after=None, strict=True)
    (outcome,) = driver.compile_apart([FOLDER / f"{name}.py"], request, jobs=1)
    assert not outcome.messages
    ascpy_snapshot({name: text for _, files in outcome.emitted for name, text in files.items()})


@each_example
def test_its_ir_round_trips_at_every_stage(name):
    kernel, _, args, keywords = launches_of(name)[0]
    assert_round_trips(kernel, *args, **keywords)


def test_the_tensor_examples_pass_pyright():
    pytest.importorskip("pyright")
    files = [str(path) for path in FOLDER.glob("*.py") if "asc.Tensor" in path.read_text()]
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable, *files]
    done = subprocess.run(command, cwd=FOLDER.parent, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


class Removable:
    """A kernel's C++ with a switch on each synchronisation, so that one build serves them all.

    A lone set or wait is always missed by its partner. So all the flags of one event also go
    together, which shows that the order they give is needed.
    """

    def __init__(self, compiled):
        self.compiled, self.parts = compiled, []
        files, entry = emit(compiled.module, checked=True)
        source = SYNCHRONISATION.sub(self._switched, files.pop(f"{compiled.name}.cpp"))
        head = rf"(void {entry}\([^)]*)\)([^{{]*{{)"
        source, found = re.subn(head, r"\1, long long part)\2 removed_part = part;", source)
        assert found == 1
        self.kernel = CpuKernel(f"static long long removed_part;\n{source}", entry, headers=files)

    def _switched(self, match):
        own = [f"{len(self.parts)}: {match[0].strip()}", *filter(None, [match["event"]])]
        self.parts += [part for part in own if part not in self.parts]
        tests = " && ".join(f"removed_part != {self.parts.index(part)}" for part in own)
        return f"if ({tests}) {match[0]}"

    def faults_without(self, index, cores, args, keywords):
        def launch(cores, values):
            self.kernel.launch(cores, [*values, struct.pack("q", index)])

        self.compiled.on_cpu = SimpleNamespace(launch=launch)
        args, keywords = copy.deepcopy((args, keywords))
        try:
            self.compiled[cores](*args, **keywords)
        except asc.KernelFault:
            return True
        return False


@each_example
def test_no_synchronisation_can_be_removed(name):
    by_source = {}
    for kernel, cores, args, keywords in launches_of(name):
        compiled = kernel.compile(*args, **keywords)
        by_source.setdefault(compiled.source, (compiled, []))[1].append((cores, args, keywords))
    for compiled, launches in by_source.values():
        kernel = Removable(compiled)
        assert kernel.parts
        assert not kernel.faults_without(-1, *launches[0])
        redundant = [
            part
            for index, part in enumerate(kernel.parts)
            if not any(kernel.faults_without(index, *launch) for launch in launches)
        ]
        assert not redundant


def test_a_redundant_pair_of_flags_would_be_found():
    @asc.jit
    def idle(n: int):
        asc.set_flag(asc.HardEvent.V_MTE2)
        asc.wait_flag(asc.HardEvent.V_MTE2)

    kernel = Removable(idle.compile(0))
    missed = [kernel.faults_without(index, 1, (0,), {}) for index in range(len(kernel.parts))]
    assert dict(zip(kernel.parts, missed, strict=True))["AscendC::HardEvent::V_MTE2"] is False
    assert missed.count(True) == 2
