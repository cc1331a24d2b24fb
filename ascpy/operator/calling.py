"""Calls an operator from Python: its emitted host code, then its kernel on the model or an NPU."""

import inspect
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ascpy.diagnostics import listing
from ascpy.dialects.target import MAX_CORES, UB_BYTES
from ascpy.emit.files import render
from ascpy.emit.unit import kernel_qualifier
from ascpy.language.traced import plain
from ascpy.operator import arrays
from ascpy.operator.declaration import Combination, Declaration
from ascpy.operator.dtypes import DTYPES
from ascpy.operator.host_files import HostFiles
from ascpy.operator.host_library import HostLibrary, Plan
from ascpy.operator.host_tracing import MAX_UB_BYTES
from ascpy.operator.host_values import MAX_SIZE
from ascpy.operator.kernel_files import KernelFiles, Variant
from ascpy.operator.memory import Memory
from ascpy.runtime.cann import BuildOptions
from ascpy.runtime.cpu import CpuKernel
from ascpy.runtime.device import Device, device_for
from ascpy.runtime.npu import NpuKernel, emitted_kernel
from ascpy.runtime.untraced import untraced

MODELLED_CORES = 64
_MAX_LISTED = 12
# The entry names every key's kernel, and a launch needs only one of them traced.
_UNUSED_KERNEL = "template <typename... Arguments> void Run(Arguments...) { __builtin_trap(); }"


class Call(NamedTuple):
    """A call whose shape and tiling functions have run."""

    inputs: dict[str, Any]
    row: Combination
    plan: Plan
    device: Device | None


def _integer(name: str, value: Any, low: int, high: int) -> int:
    number = plain(value)
    if not isinstance(number, int) or not low <= number <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high:,}, not {value!r}")
    return int(number)


@lru_cache(maxsize=512)
def _built(source: str, entry: str, headers: Any, defines: Any) -> CpuKernel:
    return CpuKernel(source, entry, headers=dict(headers), defines=dict(defines))


class Caller:
    """Traces at every call unless the operator is frozen; equal C++ is built only once."""

    def __init__(self, op: Declaration, kernels: KernelFiles) -> None:
        self.op, self.kernels = op, kernels
        self._host: HostLibrary | None = None
        self._entries: dict[Variant, CpuKernel] = {}
        self._npu_entries: dict[Variant, NpuKernel] = {}
        names = [each.name for each in (*op.inputs, *op.attrs)]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        self.defaults = dict.fromkeys(op.optional)
        self.defaults |= {attr.name: attr.default for attr in op.attrs if attr.default is not None}

    @untraced
    def prepare(self, args: Any, keywords: Any, cores: Any, ub_size: Any, output_size: Any) -> Call:
        op = self.op
        try:
            given = self.defaults | self.signature.bind_partial(*args, **keywords).arguments
            self.signature.bind(**given)
        except TypeError as error:
            raise TypeError(f"{op.name}{self.signature}: {error}") from None
        inputs = {each.name: given[each.name] for each in op.inputs}
        device = device_for({name: arrays.array_of(value) for name, value in inputs.items()})
        specs = {
            name: arrays.spec_of(name, value)
            for name, value in inputs.items()
            if value is not None or name not in op.optional
        }
        attrs = {attr.name: attr.checked(given[attr.name]) for attr in op.attrs}
        dtypes = {name: spec.dtype for name, spec in specs.items()}
        dtypes |= {each.name: attrs[each.dtype_from] for each in op.outputs if each.dtype_from}
        row = self.combination(dtypes)
        if cores is None:
            cores = device.vector_cores if device else MODELLED_CORES
        platform = (
            _integer("cores", cores, 1, MAX_CORES),
            _integer("ub_size", ub_size, 1, UB_BYTES if device else MAX_UB_BYTES),
        )
        listed = output_size if isinstance(output_size, tuple | list) else [output_size]
        sizes = [_integer("output_size", n, 0, MAX_SIZE) for n in listed if n is not None]
        shapes = [specs[name].shape if name in specs else None for name in inputs]
        if self._host is None or not op.frozen:
            self._host = HostLibrary(HostFiles(op, self.kernels, checked=True))
        return Call(inputs, row, self._host.plan(row, shapes, attrs, sizes, platform), device)

    def combination(self, dtypes: Mapping[str, str]) -> Combination:
        op = self.op
        columns = [n for n, tensor in enumerate(op.tensors) if tensor.name in dtypes]
        rows: dict[tuple[str, ...], Combination] = {}
        for row in op.by_preference:
            rows.setdefault(tuple(row[column] for column in columns), row)
        wanted = tuple(dtypes[op.tensors[column].name] for column in columns)
        if wanted in rows:
            return rows[wanted]
        given = listing([f"{name} of {dtype}" for name, dtype in dtypes.items()], "with")
        if len(rows) > _MAX_LISTED:
            # Those that differ in the last dtype alone, or else what the first may be.
            near = [row[-1] for row in rows if row[:-1] == wanted[:-1]]
            name = list(dtypes)[-1 if near else 0]
            takes = f"{name} may be {listing(near or dict.fromkeys(row[0] for row in rows))}"
        elif all(len(set(row)) == 1 for row in rows):
            takes = f"it takes {listing(row[0] for row in rows)}" + ", all alike" * (
                len(wanted) > 1
            )
        else:
            takes = "it takes " + listing(f"({', '.join(row)})" for row in rows)
        raise TypeError(f"{op.name} does not take {given}; {takes}")

    @untraced
    def run(self, call: Call) -> Any:
        op, plan, device = self.op, call.plan, call.device
        memory = Memory(device, call.inputs.values())
        buffers = {
            name: memory.input(name, value, dtype)
            for (name, value), dtype in zip(call.inputs.items(), call.row, strict=False)
            if value is not None
        }
        outputs = list(
            zip([each.name for each in op.outputs], plan.shapes, plan.dtypes, strict=True)
        )
        buffers |= {output[0]: memory.output(*output) for output in outputs}
        if any(map(math.prod, plan.shapes)):
            buffers["workspace"] = memory.workspace(plan.workspace)
            values = [*map(buffers.get, self.kernels.addresses), bytes(plan.tiling)]
            absent = [name for name in op.optional if name not in buffers]
            variant = self.kernels.variant(call.row, plan.key, absent)
            if device is None:
                self._entry(call.row, variant).launch(plan.blocks, values)
            else:
                self._npu_entry(variant).launch(device, plan.blocks, values)
        results = [memory.result(buffers[name], shape) for name, shape, _ in outputs]
        return results[0] if len(results) == 1 else tuple(results)

    def _npu_entry(self, variant: Variant) -> NpuKernel:
        """The package's header of `variant`, under an entry that needs no operator build."""
        op, kernels = self.op, self.kernels
        options = BuildOptions.of(op.kernel.options)
        if variant in self._npu_entries and op.frozen and not options.always_compile:
            return self._npu_entries[variant]
        code = kernels.code(variant)
        headers = dict([*kernels.tiling_header().items(), kernels.header(variant, code.text)])
        source = render(
            "npu/operator.cpp.j2",
            headers=list(headers),
            qualifier=kernel_qualifier(code.cores_meet),
            has_time_stamps=code.has_time_stamps,
            entry=kernels.entry,
            addresses=kernels.addresses,
            tiling_type=kernels.tiling_type,
            namespace=kernels.name_of(variant),
        )
        types = (*["uint8_t*"] * len(kernels.addresses), kernels.tiling_type)
        entry = emitted_kernel(source, kernels.entry, headers, types, code.cores_meet, options)
        self._npu_entries[variant] = entry
        return entry

    def _entry(self, row: Combination, variant: Variant) -> CpuKernel:
        if variant not in self._entries or not self.op.frozen:
            self._entries[variant] = self._trace(row, variant)
        return self._entries[variant]

    def _trace(self, row: Combination, variant: Variant) -> CpuKernel:
        op, kernels = self.op, self.kernels
        # Combinations that share all their kernels share a build too.
        variants = kernels.variants(row)
        row = next(each for each in op.by_preference if kernels.variants(each) == variants)
        code = kernels.code(variant, checked=True)
        headers = kernels.tiling_header()
        source = kernels.entry_source(code.cores_meet)
        if op.tiling_form == "macro":
            # CANN's build writes this struct itself, from the host's macros.
            source = (
                f'#include "kernel_operator.h"\n#include "{next(iter(headers))}"\n'
                f"REGISTER_TILING_DEFAULT({kernels.tiling_type});\n{source}"
            )
        headers.update(kernels.header(each, _UNUSED_KERNEL) for each in variants.values())
        headers.update([kernels.header(variant, code.text, checked=True)])
        defines: dict[str, object] = {
            f"DTYPE_{tensor.name.upper()}": DTYPES[dtype].macro
            for tensor, dtype in zip(op.tensors, row, strict=True)
        }
        defines["TILING_KEY_VAR"] = next(key for key, each in variants.items() if each == variant)
        return _built(source, kernels.entry, tuple(headers.items()), tuple(defines.items()))
