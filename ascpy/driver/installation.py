"""What ascpy compiles for, and what it finds on this machine."""

import shutil
from importlib import metadata

from ascpy import __version__
from ascpy.dialects import target
from ascpy.runtime.build.cache import cache_dir, cache_limit, cache_size
from ascpy.runtime.build.toolchain import find_compiler
from ascpy.runtime.faults import ToolchainError
from ascpy.runtime.npu.cann import require_cann


def describe_installation() -> dict[str, object]:
    """Raises ToolchainError for a setting that is wrong."""
    try:
        cann = require_cann()
        for_npu = {"CANN": str(cann.home), "bisheng": str(cann.bisheng)}
    except ToolchainError as error:
        for_npu = {"bisheng": f"{shutil.which('bisheng') or 'not found'}; {error}"}
    return {
        "ascpy": __version__,
        "target": target.NAME,
        "unified buffer": f"{target.UB_BYTES} bytes",
        "vector length": f"{target.VECTOR_BYTES} bytes, in blocks of {target.BLOCK_BYTES}",
        "buffers": f"{target.MAX_BUFFERS}, of which {target.MAX_QUEUE_BUFFERS} in queues",
        "cores per launch": f"up to {target.MAX_CORES}",
        "C++ compiler": find_compiler() or "not found; install g++ or set CXX to run kernels",
        **for_npu,
        "torch_npu": _torch_npu_version(),
        "cache": cache_dir(),
        "cache size": f"{cache_size() / 2**20:,.1f} MiB of {cache_limit() / 2**20:,.1f} MiB",
    }


def _torch_npu_version() -> str:
    # Importing it would take seconds.
    try:
        return metadata.version("torch_npu")
    except metadata.PackageNotFoundError:
        return "not installed; only launches on the NPU need it"
