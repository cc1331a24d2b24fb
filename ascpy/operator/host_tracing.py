"""Traces an operator's shape and tiling functions into one module."""

from collections.abc import Callable, Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, all_ops, erase, location
from ascpy.dialects.asc.calls import CallOp
from ascpy.dialects.asc.control import FuncOp, InvokeOp, ReturnOp, kernels_of, returns_of
from ascpy.dialects.asc.values import ConstantOp, constant_of
from ascpy.dialects.intrinsics.traits import has
from ascpy.frontend.device_functions import DeviceFunction
from ascpy.frontend.flow import Flow, Trace
from ascpy.frontend.source import definition_position
from ascpy.frontend.tracing import traced
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.scalar import Scalar
from ascpy.language.structs import PYTHON_DTYPES, Struct
from ascpy.language.traced import Traced
from ascpy.operator import host_values as host
from ascpy.operator.declaration import Declaration
from ascpy.passes.pipeline import run_pipeline

MAX_UB_BYTES = host.LIMITS["ub_size"][1]

HOST_PASSES = ("resolve-overloads", "dead-code", "outline-helpers", "flatten-chains")
_HOST_TYPES = (types.ScalarType, types.PlaceType, types.PlainType)

# A parameter's type, and what makes the Python object that stands for it.
_Offer = tuple[Attribute, Callable[[Any], Any]]


def trace_host(op: Declaration, constants: type[Struct] | None) -> ModuleOp:
    """Its last function is the tiling; the shape function, if there is one, is the other entry."""
    offers = _offers(op, constants)

    def once(trace: Trace) -> ModuleOp:
        functions = [_trace(trace, op.tiling, offers, "tiling", _launch)]
        if not isinstance(op.shape, str):
            count = len(op.outputs)
            functions.insert(0, _trace(trace, op.shape, offers, "shape", _shapes(count)))
        return ModuleOp(list(functions))

    module = traced(once)
    for each in all_ops(module):
        require_host_op(each)
        if isinstance(each, host.HostOp) and each.results[0].type is host.LAUNCH:
            _check_launch(op, each)
    run_pipeline(module, HOST_PASSES)
    return module


def trace_shapes(op: Declaration) -> ModuleOp:
    """The shape function alone, which is its last."""
    assert not isinstance(op.shape, str)
    given = op.shape, _offers(op, None), "shape", _shapes(len(op.outputs))
    module = traced(lambda trace: ModuleOp([_trace(trace, *given)]))
    for each in all_ops(module):
        require_host_op(each)
    run_pipeline(module, HOST_PASSES)
    return module


def shaped_like(op: Declaration, module: ModuleOp) -> str:
    """The input whose shape the shape function returns on every path, or ""."""
    if isinstance(op.shape, str):
        return ""
    function = kernels_of(module)[0]
    names = dict(zip(function.body.args, function.names, strict=True))

    def source(shape: Any) -> str:
        is_whole = isinstance(shape, host.HostOp) and shape.symbol.data == "shape"
        return names.get(shape.inputs[0], "") if is_whole else ""

    sources = {source(each.operands[0].owner) for each in returns_of(function)}
    return sources.pop() if len(sources) == 1 else ""


def offer(kind: type, is_optional: bool = False) -> _Offer:
    """For a parameter that is a TensorInfo, a DataType or one of Python's numbers."""
    if kind is host.TensorInfo:
        return host.TENSOR, host.TensorInfo._optional if is_optional else host.TensorInfo.of
    if kind is DataType:
        return host.DTYPE, host.RunTimeDtype.of
    return types.ScalarType.of(PYTHON_DTYPES[kind]), Scalar.of


def _offers(op: Declaration, constants: type[Struct] | None) -> dict[str, _Offer]:
    offers: dict[str, _Offer] = {
        "cores": (types.INT64, lambda ssa: Scalar.bounded(ssa, host.LIMITS["cores"])),
        "ub_size": (types.INT64, lambda ssa: Scalar.bounded(ssa, host.LIMITS["ub_size"])),
        **{tensor.name: offer(host.TensorInfo, tensor.optional) for tensor in op.tensors},
        **{attr.name: offer(attr.kind) for attr in op.attrs},
    }
    if constants:
        offers["constants"] = types.PlaceType.of(constants._type), constants.of
    return offers


class _EntryFlow(Flow):
    """The flow of a function that the framework calls, and whose result it takes."""

    result: Callable[[Any], Traced]

    def leave(self, value: Any = None) -> None:
        self.builder.add(ReturnOp, [self.result(value).operand(self.builder)])
        super().leave()
        # Helpers get their results later; this function's is in place already.
        erase(self.returns[-1][0])


def _trace(
    trace: Trace,
    source: DeviceFunction,
    offers: Mapping[str, _Offer],
    role: str,
    result: Callable[[Any], Traced],
) -> FuncOp:
    function = source.source.traceable()
    names = tuple(name for name in source.signature.parameters if name in offers)
    body = Block(arg_types=[offers[name][0] for name in names])
    arguments = {name: offers[name][1](ssa) for name, ssa in zip(names, body.args, strict=True)}
    flow = _EntryFlow(trace, function, arguments)
    flow.result = result
    with trace.function("host", body):
        trace.flows.append(flow)
        function(**arguments)
        trace.flows.pop()
    where = location(*definition_position(function))
    if not flow.returns:
        raise CompileError(f"the {role} function never returns", "return its result", where)
    # The two may be one name, as the results of a factory are.
    symbol = f"{source.name}.{role}"
    return FuncOp.make((), None, where, [body], symbol=symbol, kind="kernel", arg_names=names)


def _launch(value: Any) -> Traced:
    if not isinstance(value, host.Launch):
        raise refusal(
            f"a tiling function must return a Launch on every path, not {value!r}",
            "write `return asc.Launch(tiling, blocks=...)`",
        )
    return value


def _shapes(outputs: int) -> Callable[[Any], Traced]:
    def result(value: Any) -> Traced:
        shapes = [value] if outputs == 1 else value
        is_listed = isinstance(shapes, tuple | list) and len(shapes) == outputs
        if not is_listed or not all(isinstance(s, tuple | list | host.Shape) for s in shapes):
            wanted = "a shape" if outputs == 1 else f"a list of {outputs} shapes"
            raise refusal(
                f"this shape function must return {wanted} on every path, not {value!r}",
                "a shape is `x.shape`, a tuple of integers, or several of those joined with +",
            )
        return host.returned_shapes([*map(host.Shape, shapes)])

    return result


def require_host_op(op: AscOp) -> None:
    kinds: list[Any] = [value.type for value in op.results]
    is_device_call = isinstance(op, InvokeOp) or (
        isinstance(op, CallOp) and not has(op, host.PRINTS_TEXT, host.ASSERTS)
    )
    if type(op) is ConstantOp:
        return
    if is_device_call or not all(isinstance(k, _HOST_TYPES) or k in host.RECORDS for k in kinds):
        raise CompileError(
            "this runs only on the device, and a shape or tiling function runs on the host",
            "move it to the kernel; a tiling function takes `cores` and `ub_size` as parameters",
            op.location,
        )
    for kind in kinds:
        while isinstance(kind, types.PlaceType | types.ArrayType):
            kind = kind.data[0]
        if isinstance(kind, types.ScalarType) and kind.dtype in ("float16", "bfloat16"):
            raise CompileError(f"the host has no {kind.dtype}", "use float32", op.location)


def _check_launch(op: Declaration, launch: AscOp) -> None:
    tiling, _, key, _ = launch.inputs
    if tiling.type is not types.PlaceType.of(op.tiling_struct._type):
        wanted = op.tiling_struct.__name__
        message = f"{op.kernel.name} takes a {wanted} as its tiling data"
        raise CompileError(message, f"give the Launch a {wanted}", launch.location)
    if constant_of(key) not in (None, *op.keys):
        raise CompileError(
            f"{op.name} has no tiling key {constant_of(key)}; its keys are {list(op.keys)}",
            "pass one of those as `key`, or add it to the operator's `keys`",
            launch.location,
        )
