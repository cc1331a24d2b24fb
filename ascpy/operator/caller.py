"""Calls an operator from Python: its emitted host code, then its kernel on the model or an NPU."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ascpy.diagnostics import listing
from ascpy.dialects.target import MAX_CORES, UB_BYTES
from ascpy.frontend.guards import Kept, guarded
from ascpy.language.dtypes import DataType
from ascpy.language.traced import plain
from ascpy.operator import arrays
from ascpy.operator.cann_types import dtype_name
from ascpy.operator.declaration import Combination, Declaration
from ascpy.operator.host_files import HostFiles
from ascpy.operator.host_library import HostLibrary, Plan
from ascpy.operator.host_tracing import MAX_UB_BYTES
from ascpy.operator.host_values import MAX_SIZE
from ascpy.operator.kernel_files import KernelFiles, Variant
from ascpy.operator.launchers import cpu_entry, npu_entry
from ascpy.operator.placement import Placement
from ascpy.runtime.arguments import array_dtype
from ascpy.runtime.npu.device import Device, device_for, require_npu
from ascpy.runtime.untraced import untraced

T = TypeVar("T")

MODELLED_CORES = 64
_MAX_LISTED = 12
_MAX_PLANNED = 1024
_PLAIN = frozenset({int, bool, str, type(None), DataType})

# The cores, the bytes of UB, and the sizes of the outputs that only the caller knows.
Settings = tuple[Any, Any, Any]


class _Planned(NamedTuple):
    """What is alike in all calls with the same shapes, dtypes and attributes."""

    row: Combination
    plan: Plan
    tiling: bytes
    # Each input that is given, and its place among the call's arguments.
    places: list[tuple[str, int]]
    dtypes: dict[str, str]
    # None if the outputs are empty, and nothing is launched.
    variant: Variant | None
    device: Device | None
    memory: Placement


class Call(NamedTuple):
    planned: _Planned
    inputs: Mapping[str, Any]

    @property
    def plan(self) -> Plan:
        return self.planned.plan


class _Host(NamedTuple):
    library: HostLibrary
    # If so, it has to run at every call.
    prints: bool
    planned: dict[Hashable, _Planned]


def _device_for(inputs: Mapping[str, Any]) -> Device | None:
    return device_for({name: arrays.array_of(value) for name, value in inputs.items()})


def _is_placed(planned: _Planned, inputs: Mapping[str, Any]) -> bool:
    """Whether the call runs where the planned one did. Tensors on an NPU settle that."""
    if planned.device and planned.memory.is_resident:
        return require_npu(planned.device.index) is planned.device
    return _device_for(inputs) is planned.device


def _outline(value: Any) -> Hashable:
    """All that the host code can tell of an argument. Raises TypeError if that is not plain."""
    kind: Any = type(value)
    if kind in _PLAIN:
        return kind, value
    if kind is float:
        return kind, value.hex()
    if kind is arrays.Raw:
        return _outline(value.array), dtype_name(value.dtype)
    if kind is tuple or kind is list:
        return kind, *map(_outline, value)
    if (dtype := array_dtype(value)) is None:
        return kind, dtype_name(value)
    if not (shape := value.shape):
        # It may be an attribute's value.
        raise TypeError
    if not arrays.is_torch(value):
        return dtype, shape
    device = value.device
    return dtype, shape, value.layout, device.type, device.index


def _always() -> bool:
    return True


def _integer(name: str, value: Any, low: int, high: int) -> int:
    number = plain(value)
    if not isinstance(number, int) or not low <= number <= high:
        raise ValueError(f"{name} must be an integer from {low} to {high:,}, not {value!r}")
    return int(number)


class Caller:
    """Keeps what it traces while its guard holds, or for good if the operator is frozen."""

    def __init__(self, op: Declaration, kernels: KernelFiles) -> None:
        self.op, self.kernels = op, kernels
        self._kept: dict[Hashable, Kept[Any]] = defaultdict(Kept)
        names = [each.name for each in (*op.inputs, *op.attrs)]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        self.defaults = dict.fromkeys(op.optional)
        self.defaults |= {attr.name: attr.default for attr in op.attrs if attr.default is not None}

    @untraced
    def plan(self, args: Any, keywords: Any, settings: Settings) -> Plan:
        return self._planned(args, keywords, settings)[0].plan

    @untraced
    def call(self, args: Any, keywords: Any, settings: Settings) -> Any:
        return self.run(self.prepare(args, keywords, settings))

    def prepare(self, args: Any, keywords: Any, settings: Settings) -> Call:
        """Runs the host code, unless it has run for a call like this one."""
        given = (*args, *keywords.values())
        try:
            key: Hashable = (*keywords, *map(_outline, given), *map(_outline, settings))
        except (TypeError, RuntimeError):
            key = None
        host: _Host | None = self._kept["host"].find()
        planned = host.planned.get(key) if host else None
        inputs = {name: given[place] for name, place in planned.places} if planned else {}
        if planned is None or not _is_placed(planned, inputs):
            planned, host = self._planned(args, keywords, settings)
            inputs = {name: given[place] for name, place in planned.places}
            if key is not None and not host.prints:
                if len(host.planned) >= _MAX_PLANNED:
                    host.planned.clear()
                host.planned[key] = planned
        return Call(planned, inputs)

    def _planned(self, args: Any, keywords: Any, settings: Settings) -> tuple[_Planned, _Host]:
        """Checks the arguments, and runs the shape and tiling functions."""
        op, (cores, ub_size, output_size) = self.op, settings
        try:
            given = self.defaults | self.signature.bind_partial(*args, **keywords).arguments
            self.signature.bind(**given)
        except TypeError as error:
            raise TypeError(f"{op.name}{self.signature}: {error}") from None
        inputs = {each.name: given[each.name] for each in op.inputs}
        device = _device_for(inputs)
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
        host = self._traced("host", self._host, op.shape, op.tiling, op.constants)
        plan = host.library.plan(row, shapes, attrs, sizes, platform)
        order = [*list(self.signature.parameters)[: len(args)], *keywords]
        variant = self.kernels.variant(row, plan.key, [n for n in op.optional if n not in specs])
        planned = _Planned(
            row,
            plan,
            bytes(plan.tiling),
            [(name, order.index(name)) for name in specs],
            dict(zip([tensor.name for tensor in op.tensors], row, strict=True)),
            variant if any(map(math.prod, plan.shapes)) else None,
            device,
            Placement(device, [inputs[name] for name in specs]),
        )
        return planned, host

    def run(self, call: Call) -> Any:
        (row, plan, tiling, _, dtypes, variant, device, memory), inputs = call
        op = self.op
        buffers: dict[str, Any] = {
            name: memory.input(name, value, dtypes[name]) for name, value in inputs.items()
        }
        outputs = []
        for output, shape in zip(op.outputs, plan.shapes, strict=True):
            buffers[output.name] = memory.output(output.name, shape, dtypes[output.name])
            outputs.append((buffers[output.name], shape))
        if variant is not None:
            buffers["workspace"] = memory.workspace(plan.workspace)
            values = [*map(buffers.get, self.kernels.addresses), tiling]
            if device is None:
                on_cpu = partial(cpu_entry, self.kernels, row, variant)
                self._traced(variant, on_cpu, op.kernel).launch(plan.blocks, values)
            else:
                build = partial(npu_entry, self.kernels, variant)
                is_kept = not op.kernel.options.always_compile
                entry = self._traced((variant, "npu"), build, op.kernel) if is_kept else build()
                entry.launch(device, plan.blocks, values)
        results = [memory.result(*output) for output in outputs]
        return results[0] if len(results) == 1 else tuple(results)

    def _traced(self, part: Hashable, build: Callable[[], T], *functions: Any) -> T:
        """A part of the operator, which is built from these functions."""
        built: T | None = self._kept[part].find()
        if built is None:
            holds: Callable[[], bool] | None
            if self.op.frozen:
                built, holds = build(), _always
            else:
                keys = self.op.keys.values()
                built, holds = guarded(build, [*functions, self.op.tiling_struct, *keys])
            if holds is not None:
                self._kept[part].add(built, holds)
        return built

    def _host(self) -> _Host:
        files = HostFiles(self.op, self.kernels, checked=True)
        return _Host(HostLibrary(files), files.prints, {})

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
