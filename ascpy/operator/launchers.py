"""One specialisation of an operator's kernel, under an entry that can be launched from Python."""

from functools import lru_cache
from typing import Any

from ascpy.emit.files import render
from ascpy.emit.unit import entry_specifiers
from ascpy.operator.cann_types import DTYPES
from ascpy.operator.declaration import Combination
from ascpy.operator.kernel_files import UNUSED, KernelFiles, Variant
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
from ascpy.runtime.npu.cann import BuildOptions
from ascpy.runtime.npu.npu_kernel import NpuKernel, emitted_kernel


@lru_cache(maxsize=512)
def _built(source: str, entry: str, headers: Any, defines: Any, auto_sync: bool) -> CpuKernel:
    return CpuKernel(
        source, entry, headers=dict(headers), defines=dict(defines), auto_sync=auto_sync
    )


def npu_entry(kernels: KernelFiles, variant: Variant) -> NpuKernel:
    """The package's header of `variant`, under an entry that needs no operator build."""
    op = kernels.op
    options = BuildOptions.of(op.kernel.options)
    code = kernels.code(variant)
    headers = dict([*kernels.tiling_header().items(), kernels.header(variant, code)])
    source = render(
        "npu/operator.cpp.j2",
        headers=list(headers),
        specifiers=entry_specifiers(code.cores, code.cores_meet),
        has_time_stamps=code.has_time_stamps,
        entry=kernels.entry,
        addresses=kernels.addresses,
        tiling_type=kernels.tiling_type,
        namespace=kernels.name_of(variant),
    )
    types = (*["uint8_t*"] * len(kernels.addresses), kernels.tiling_type)
    # Its outputs are new, and no business of autograd's.
    written = [op.inputs.index(each) for each in op.updated]
    return emitted_kernel(
        source, kernels.entry, headers, types, code.cores_meet, code.cores, written, options
    )


def cpu_entry(kernels: KernelFiles, row: Combination, variant: Variant) -> CpuKernel:
    op = kernels.op
    # Combinations that share all their kernels share a build too.
    variants = kernels.variants(row)
    row = next(each for each in op.by_preference if kernels.variants(each) == variants)
    code = kernels.code(variant, checked=True)
    headers = kernels.tiling_header()
    source = kernels.entry_source(code.cores)
    if op.tiling_form == "macro":
        # CANN's build writes this struct itself, from the host's macros.
        source = (
            f'#include "kernel_operator.h"\n#include "{next(iter(headers))}"\n'
            f"REGISTER_TILING_DEFAULT({kernels.tiling_type});\n{source}"
        )
    headers.update(kernels.header(each, UNUSED) for each in variants.values())
    headers.update([kernels.header(variant, code, checked=True)])
    defines: dict[str, object] = {
        f"DTYPE_{tensor.name.upper()}": DTYPES[dtype].macro
        for tensor, dtype in zip(op.tensors, row, strict=True)
    }
    defines["TILING_KEY_VAR"] = next(key for key, each in variants.items() if each == variant)
    auto_sync = BuildOptions.of(op.kernel.options).orders_scalars
    return _built(source, kernels.entry, tuple(headers.items()), tuple(defines.items()), auto_sync)
