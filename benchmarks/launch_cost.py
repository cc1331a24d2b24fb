"""What a repeated launch costs the host.

On the CPU model it is timed beside a precompiled launch. On the tests' mock of the NPU, with a
runtime that returns at once, it is timed beside a call of an empty `torch.library.custom_op`.
Each figure is the median of rounds that take turns.
"""

import ctypes
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch

import ascpy as asc

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT / "examples"), str(ROOT / "tests")]

from axpy import axpy  # noqa: E402
from softmax import softmax  # noqa: E402

from support.mock_npu import ND, MockNpu, install_cann  # noqa: E402
from support.operators import declare  # noqa: E402

ROUNDS = 41
CPU_TARGET, NPU_TARGET = 1.3, 3.0


@torch.library.custom_op("launch_cost::empty", mutates_args=())
def empty(x: torch.Tensor, y: torch.Tensor, out: torch.Tensor, a: float, n: int) -> None:
    pass


@torch.library.custom_op("launch_cost::empty_in_place", mutates_args=("out",))
def empty_in_place(x: torch.Tensor, y: torch.Tensor, out: torch.Tensor, a: float, n: int) -> None:
    pass


class Scaler:
    def __init__(self, factor: float) -> None:
        self.factor = factor

    @asc.jit
    def run(self, x: asc.GlobalAddress, out: asc.GlobalAddress, n: int) -> None:
        for t in asc.tiles(n):
            out[t] = x[t] * self.factor


def microseconds(calls: Mapping[str, Callable[[], Any]], number: int) -> dict[str, float]:
    rounds: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(ROUNDS):
        for name, call in calls.items():
            rounds[name].append(timeit.timeit(call, number=number) / number * 1e6)
    return {name: statistics.median(times) for name, times in rounds.items()}


def row(name: str, ours: float, peer: float, target: float) -> None:
    verdict = "" if ours / peer <= target else f"  MISSED (target {target})"
    print(f"  {name:<36}{ours:9.1f} us{peer:9.1f} us{ours / peer:7.2f}{verdict}")


def launches(x: Any, y: Any, out: Any) -> dict[str, tuple[Any, tuple[Any, ...]]]:
    return {
        "axpy": (axpy, (x, y, out, 1.5, 64)),
        "softmax": (softmax, (x, out)),
        "a method": (Scaler(2.0).run, (x, out, 64)),
    }


def on_the_cpu() -> None:
    print("On the CPU model, 64 elements on one core: repeated, precompiled, ratio")
    x, y, out = np.ones((3, 2, 32), np.float32)
    for name, (kernel, args) in launches(x, y, out).items():
        compiled = kernel.compile(*args)
        times = microseconds(
            {
                "repeated": lambda kernel=kernel, args=args: kernel[1](*args),
                "precompiled": lambda compiled=compiled, args=args: compiled[1](*args),
            },
            number=20,
        )
        row(name, times["repeated"], times["precompiled"], CPU_TARGET)
    live, frozen = declare(), declare(frozen=True)
    times = microseconds({"live": lambda: live(x), "frozen": lambda: frozen(x)}, number=20)
    row("an operator, beside a frozen one", times["live"], times["frozen"], CPU_TARGET)


def on_the_mock(mock: MockNpu, patch: pytest.MonkeyPatch) -> None:
    # A C function that returns 0 whatever it is given, so that no kernel runs.
    idle = ctypes.cast(ctypes.CDLL(None).fegetround, ctypes.c_void_p).value
    patch.setenv("MOCK_NPU_LAUNCH", str(idle))
    host = [torch.ones(2, 32) for _ in range(3)]
    hooked = [tensor.to("npu:0") for tensor in host]
    # The mock follows its tensors through a Python hook on every method, which torch_npu's lack.
    members = {"__torch_function__": torch._C._disabled_torch_function_impl}
    unhooked = type("NpuTensor", (torch.Tensor,), {**members, "device": hooked[0].device})
    patch.setattr(torch.Tensor, "format", ND, raising=False)
    plain = [tensor.as_subclass(unhooked) for tensor in host]
    calls = {
        name: lambda kernel=kernel, args=args: kernel[8](*args)
        for name, (kernel, args) in launches(*plain).items()
    }
    operator = declare()
    on_the_host = plain[2].new_empty
    patch.setattr(torch, "empty", lambda shape, dtype, device: on_the_host(shape, dtype=dtype))
    calls["an operator"] = lambda: operator(plain[0])
    peers = {
        "peer": lambda: empty(*host, 1.5, 64),
        "hooked": lambda: axpy[8](*hooked, 1.5, 64),
        "hooked peer": lambda: empty(*hooked, 1.5, 64),
        "in place": lambda: empty_in_place(*host, 1.5, 64),
    }
    times = microseconds(calls | peers, number=100)
    print("Host time on the mock NPU: a launch, an empty custom op of axpy's arguments, ratio")
    for name in calls:
        row(name, times[name], times["peer"], NPU_TARGET)
    row("axpy, both through the mock's hooks", times["hooked"], times["hooked peer"], NPU_TARGET)
    print(f"  The custom op takes {times['in place']:.1f} us if it declares that it mutates `out`.")


def main() -> None:
    on_the_cpu()
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        on_the_mock(MockNpu(install_cann(Path(folder)), patch), patch)


if __name__ == "__main__":
    main()
