"""Choosing where launches run, under the names that pyasc programs use."""

import warnings
from enum import Enum

from ascpy import runtime
from ascpy.runtime.backend import Backend as Backend
from ascpy.runtime.backend import select, selected_backend, selected_device  # noqa: F401

_OLDER_CHIPS = """910B1 910B2 910B2C 910B3 910B4 910B4-1 910_9362 910_9372 910_9381 910_9382
    910_9391 910_9392"""
_CHIPS = """950 950PR_950z 950PR_9579 950PR_957b 950PR_957bx 950PR_957c 950PR_957d 950PR_9589
    950PR_958a 950PR_958b 950PR_9599 950DT_950x 950DT_950y 950DT_9571 950DT_9572 950DT_9573
    950DT_9574 950DT_9575 950DT_9576 950DT_9577 950DT_9578 950DT_9581 950DT_9582 950DT_9582x
    950DT_9583 950DT_9584 950DT_9585 950DT_9586 950DT_9587 950DT_9588 950DT_9591 950DT_9592
    950DT_9595 950DT_9596 950DT_95A1 950DT_95A2"""

Platform = Enum(  # type: ignore[misc]
    "Platform",
    {f"Ascend{c}".replace("-", "_"): f"Ascend{c}" for c in f"{_CHIPS} {_OLDER_CHIPS}".split()},
)


class KernelType(Enum):
    AIV_ONLY = 0
    AIC_ONLY = 1
    MIX_AIV_HARD_SYNC = 2
    MIX_AIC_HARD_SYNC = 3
    MIX_AIV_1_0 = 4
    MIX_AIC_1_0 = 5
    MIX_AIC_1_1 = 6
    MIX_AIC_1_2 = 7


def set_platform(
    backend: Backend | str,
    soc_version: Platform | str | None = None,
    device_id: int | None = None,
    check: bool = True,
) -> None:
    """Chooses where launches on host arrays run. Tensors on an NPU always run there.

    For the NPU, `check` raises ToolchainError now if CANN, torch_npu or the device is missing.
    """
    backend = Backend(backend)
    chip = Platform(soc_version or "Ascend950").value
    if not chip.startswith("Ascend950"):
        warnings.warn(
            f"ascpy compiles for and models the Ascend 950, not the {chip}; leave soc_version out",
            stacklevel=2,
        )
    if backend is Backend.NPU and check:
        runtime.require_npu(device_id)
    select(backend, device_id)
