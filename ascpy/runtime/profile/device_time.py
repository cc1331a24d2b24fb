"""A launch's modelled time, beside the time that it takes on an NPU."""

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

from ascpy.runtime import backend
from ascpy.runtime.npu.device import Device, require_npu
from ascpy.runtime.profile.totals import profile

# Twice what L2 holds.
EVICTING_BYTES = 256 << 20
RUNS = 5


class Times(NamedTuple):
    device: str
    modelled_us: float
    # With every assumed cost at nothing, and doubled.
    least_us: float
    most_us: float
    measured_us: float


def time_both_ways(launch: Callable[..., object], *arrays: Any) -> Times:
    """Calls `launch` on the host's `arrays` under a profile, and then on copies on the NPU."""
    device = require_npu(backend.selected_device())
    chosen = backend.selected_backend(), backend.selected_device()
    backend.select(backend.Backend.Model, None)
    try:
        with profile(values=False) as modelled:
            launch(*arrays)
    finally:
        backend.select(*chosen)
    if not modelled.cores:
        raise ValueError("there is nothing to time: the function launched no kernel")
    with device.selected(None):
        copies = [device.torch.as_tensor(array).to(str(device)) for array in arrays]
        measured_us = measured_us_of(device, lambda: launch(*copies))
    name = f"{device.name}, {device.vector_cores} vector cores"
    return Times(name, modelled.time_us, *modelled.time_range_us, measured_us)


def measured_us_of(
    device: Device, launch: Callable[[], object], prepare: Callable[[], None] = lambda: None
) -> float:
    npu = device.torch_npu.npu
    other_data = device.empty([EVICTING_BYTES // 4], "float32").zero_()
    # The first launch builds the kernel.
    launch()
    times_us = []
    for _ in range(RUNS):
        prepare()
        start, end = npu.Event(enable_timing=True), npu.Event(enable_timing=True)
        # Reading leaves L2 as a profile finds it. It also keeps the device busy until the host has
        # queued the launch, so that the host's time is not measured.
        for _ in range(4):
            other_data.sum()
        start.record()
        launch()
        end.record()
        end.synchronize()
        times_us.append(1000 * float(start.elapsed_time(end)))
    return statistics.median(times_us)
