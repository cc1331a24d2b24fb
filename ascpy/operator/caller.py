"""Calls an operator from Python: its emitted host code, then its kernel on the model or an NPU."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ascpy.dialects.target import MAX_CORES, UB_BYTES
from ascpy.frontend.guards import Kept, guarded
from ascpy.language.dtypes import DataType
from ascpy.language.traced import plain
from ascpy.operator import arrays
from ascpy.operator.cann_types import dtype_name
from ascpy.operator.declaration import Combination, Input, Output, combination_of
from ascpy.operator.host_files import HostFiles
from ascpy.operator.host_library import HostLibrary, Plan, Spec
from ascpy.operator.host_tracing import MAX_UB_BYTES
from ascpy.operator.host_values import MAX_SIZE
from ascpy.operator.inference import ShapeFunction, host_arguments
from ascpy.operator.kernel_files import KernelFiles, Variant
from ascpy.operator.launchers import cpu_entry, npu_entry
from ascpy.operator.placement import Placement
from ascpy.runtime.arguments import array_dtype
from ascpy.runtime.npu.device import Device, device_for, require_npu
from ascpy.runtime.untraced import untraced

if TYPE_CHECKING:
    from ascpy.operator.definition import Operator

T = TypeVar("T")

MODELLED_CORES = 64
_MAX_PLANNED = 1024
_PLAIN = frozenset({int, bool, str, type(None), DataType})

# The cores, the bytes of UB, and the sizes of the outputs that only the caller knows.
Settings = tuple[Any, Any, Any]
SpecOf = Callable[[str, Any], Spec]


class Checked(NamedTuple):
    row: Combination
    # Of the inputs that are given.
    specs: dict[str, Spec]
    attrs: dict[str, Any]


class Planned(NamedTuple):
    """What is alike in all calls with the same shapes, dtypes and attributes."""

    runner: "Caller"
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
    # The inputs that change in place.
    updated: list[str]


# Where plans are kept, by the outline of their calls; None if the host code must run every time.
Plans = dict[Hashable, Planned] | None


class Call(NamedTuple):
    planned: Planned
    inputs: Mapping[str, Any]

    @property
    def plan(self) -> Plan:
        return self.planned.plan


class _Host(NamedTuple):
    library: HostLibrary
    prints: bool
    planned: dict[Hashable, Planned]


# While torch traces a call, this gives its results in place of a launch.
inferring: ContextVar[Callable[..., Any] | None] = ContextVar("inferring", default=None)


def is_inferring() -> bool:
    """Whether torch is tracing the call, so that its tensors have no data."""
    return inferring.get() is not None


def _device_for(inputs: Mapping[str, Any]) -> Device | None:
    return device_for({name: arrays.array_of(value) for name, value in inputs.items()})


def _is_placed(planned: Planned, inputs: Mapping[str, Any]) -> bool:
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


def platform_of(
    inputs: Mapping[str, Any], settings: Settings
) -> tuple[Device | None, tuple[int, int]]:
    """Where a call runs, and the cores and the bytes of UB that it has there."""
    device, (cores, ub_size, _) = _device_for(inputs), settings
    if cores is None:
        cores = device.vector_cores if device else MODELLED_CORES
    most_bytes = UB_BYTES if device else MAX_UB_BYTES
    return device, (
        _integer("cores", cores, 1, MAX_CORES),
        _integer("ub_size", ub_size, 1, most_bytes),
    )


def output_sizes(given: Any) -> list[int]:
    sizes = given if isinstance(given, tuple | list) else [given]
    return [_integer("output_size", n, 0, MAX_SIZE) for n in sizes if n is not None]


class Caller:
    """Keeps what it traces while its guard holds, or for good if the operator is frozen."""

    def __init__(self, op: "Operator", kernels: KernelFiles) -> None:
        self.op, self.kernels = op, kernels
        self._kept: dict[Hashable, Kept[Any]] = defaultdict(Kept)
        names = [each.name for each in (*op.inputs, *op.attrs)]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.signature = inspect.Signature([inspect.Parameter(name, kind) for name in names])
        self.defaults = dict.fromkeys(op.optional)
        self.defaults |= {attr.name: attr.default for attr in op.attrs if attr.default is not None}

    @untraced
    def plan(self, args: Any, keywords: Any, settings: Settings) -> Plan:
        if infer := inferring.get():
            return infer(self, args, keywords, settings[-1], is_plan=True)  # type: ignore[no-any-return]
        return self._planned(args, keywords, settings)[0].plan

    @untraced
    def call(self, args: Any, keywords: Any, settings: Settings) -> Any:
        if infer := inferring.get():
            return infer(self, args, keywords, settings[-1], is_plan=False)
        call = self.prepare(args, keywords, settings)
        return call.planned.runner.run(call)

    def prepare(self, args: Any, keywords: Any, settings: Settings) -> Call:
        """Runs the host code, unless it has run for a call like this one."""
        given = (*args, *keywords.values())
        try:
            key: Hashable = (*keywords, *map(_outline, given), *map(_outline, settings))
        except (TypeError, RuntimeError):
            key = None
        host = self._kept["host"].find()
        planned = host.planned.get(key) if host else None
        inputs = {name: given[place] for name, place in planned.places} if planned else {}
        if planned is None or not _is_placed(planned, inputs):
            planned, plans = self._planned(args, keywords, settings)
            inputs = {name: given[place] for name, place in planned.places}
            if key is not None and plans is not None:
                if len(plans) >= _MAX_PLANNED:
                    plans.clear()
                plans[key] = planned
        return Call(planned, inputs)

    def bound(self, args: Any, keywords: Any) -> dict[str, Any]:
        try:
            given = self.defaults | self.signature.bind_partial(*args, **keywords).arguments
            if missing := [name for name in self.signature.parameters if name not in given]:
                raise TypeError(f"missing a required argument: {missing[0]!r}")
        except TypeError as error:
            title = f"{self.op.name}({', '.join(self.signature.parameters)})"
            raise TypeError(f"{title}: {error}") from None
        return given

    def checked(self, given: Mapping[str, Any], spec_of: SpecOf = arrays.spec_of) -> Checked:
        return self._checked(given, self.op.inputs, self.op.outputs, spec_of)

    def _checked(
        self,
        given: Mapping[str, Any],
        inputs: Sequence[Input],
        outputs: Sequence[Output],
        spec_of: SpecOf = arrays.spec_of,
    ) -> Checked:
        specs = {
            each.name: spec_of(each.name, given[each.name])
            for each in inputs
            if given[each.name] is not None or not each.optional
        }
        attrs = {a.name: a.checked(given[a.name]) for a in self.op.attrs}
        dtypes = {name: spec.dtype for name, spec in specs.items()}
        dtypes |= {each.name: attrs[each.dtype_from] for each in outputs if each.dtype_from}
        return Checked(self.combination(dtypes), specs, attrs)

    def _planned(self, args: Any, keywords: Any, settings: Settings) -> tuple[Planned, Plans]:
        order = [*list(self.signature.parameters)[: len(args)], *keywords]
        return self.planned_for(self.bound(args, keywords), order, settings)

    def planned_for(
        self, given: Mapping[str, Any], order: list[str], settings: Settings
    ) -> tuple[Planned, Plans]:
        """Checks the arguments, which the call has in that `order`, and runs the host code."""
        op, output_size = self.op, settings[-1]
        inputs = {each.name: given[each.name] for each in op.inputs}
        device, platform = platform_of(inputs, settings)
        row, specs, attrs = self.checked(given)
        shapes = [specs[name].shape if name in specs else None for name in inputs]
        host = self._traced("host", self._host, *op.functions[:-1], op.constants)
        plan = host.library.plan(row, shapes, attrs, output_sizes(output_size), platform)
        variant = self.kernels.variant(row, plan.key, [n for n in op.optional if n not in specs])
        updated = [each.name for each in op.updated if each.name in specs]
        written = [*plan.shapes, *[specs[name].shape for name in updated]]
        planned = Planned(
            self,
            row,
            plan,
            bytes(plan.tiling),
            [(name, order.index(name)) for name in specs],
            dict(zip([tensor.name for tensor in op.tensors], row, strict=True)),
            variant if any(map(math.prod, written)) else None,
            device,
            Placement(device, [inputs[name] for name in specs]),
            updated,
        )
        return planned, None if host.prints else host.planned

    def run(self, call: Call) -> Any:
        (_, row, plan, tiling, _, dtypes, variant, device, memory, updated), inputs = call
        op = self.op
        buffers: dict[str, Any] = {
            name: memory.input(name, value, dtypes[name]) for name, value in inputs.items()
        }
        if updated:
            buffers |= memory.to_update(updated, inputs, buffers)
            buffers |= {f"{name}_ref": buffers[name] for name in updated}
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
            for name in updated:
                memory.hand_back(buffers[name], inputs[name])
        return op.results([memory.result(*output) for output in outputs], inputs)

    def shape_function(
        self, given: Mapping[str, Any], checked: Checked, checks: bool
    ) -> ShapeFunction:
        """What infers the outputs of a call in Python. With `checks`, it may reject the call."""
        found = self._traced("shapes", partial(ShapeFunction.of, self.op), self.op.shape)
        if checks:
            found.check(host_arguments(self.op.input_names, checked.specs, checked.attrs))
        return found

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
        return combination_of(self.op.name, self.op.tensors, self.op.by_preference, dtypes)
