from . import config as config
from .cpu.cpu_kernel import CpuKernel as CpuKernel
from .npu.cann import BuildOptions as BuildOptions
from .npu.device import require_npu as require_npu
from .npu.device import require_torch_npu as require_torch_npu
from .npu.npu_kernel import NpuKernel as NpuKernel
from .npu.npu_kernel import emitted_kernel as emitted_kernel
from .profile.device_time import time_both_ways as time_both_ways
