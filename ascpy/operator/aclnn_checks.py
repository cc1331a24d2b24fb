"""Compiles the bodies of aclnn entry points, which check their arguments, into host C++."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops, location
from ascpy.dialects.asc.control import FuncOp
from ascpy.frontend.calls import run_without_result
from ascpy.frontend.flow import Trace
from ascpy.frontend.parameters import Parameter
from ascpy.frontend.source import definition_position
from ascpy.frontend.tracing import traced
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import Scalar
from ascpy.operator import host_values as host
from ascpy.operator.aclnn import EntryPoint
from ascpy.operator.declaration import Declaration
from ascpy.operator.host_emit import FRAMEWORK_NAMES, HostUnit
from ascpy.operator.host_tracing import HOST_PASSES, require_host_op
from ascpy.passes.pipeline import run_pipeline


class ChecksUnit(HostUnit):
    """`entries` has the name and the parameters of each entry point's check, in order."""

    def _spell(self, functions: Sequence[FuncOp]) -> None:
        self.functions = [self._callee(f) for f in functions if f.prop("kind") != "kernel"]
        checks = [f for f in functions if f.prop("kind") == "kernel"]
        self.entries = [(self.scope.claim(f.prop("symbol")), f.prop("arg_names")) for f in checks]
        self.definitions = [
            self._function(function, f"void {name}")
            for function, (name, _) in zip(checks, self.entries, strict=True)
        ]

    def _parameter(self, argument: SSAValue, name: str, is_helper: bool) -> str:
        unused = "[[maybe_unused]] " * (argument.first_use is None)
        return unused + super()._parameter(argument, name, is_helper)


def _type_of(parameter: Parameter) -> Attribute:
    if parameter.annotation is host.TensorInfo:
        return host.TENSOR
    return host.DTYPE if parameter.annotation is DataType else types.ScalarType.of(parameter.dtype)


def _stand_in(parameter: Parameter, ssa: SSAValue) -> Any:
    if ssa.type is not host.TENSOR:
        return (host.RunTimeDtype if ssa.type is host.DTYPE else Scalar).of(ssa)
    tensor = host.TensorInfo.of(ssa)
    vars(tensor)["_is_optional"] = parameter.is_optional
    return tensor


def _trace(trace: Trace, entry: EntryPoint, name: str) -> FuncOp:
    function, parameters = entry.checks.source.traceable(), entry.parameters
    body = Block(arg_types=list(map(_type_of, parameters.values())))
    bound = entry.checks.signature.bind_partial()
    bound.arguments.update(
        zip(parameters, map(_stand_in, parameters.values(), body.args), strict=True)
    )
    with trace.function("host", body):
        run_without_result(function, bound)
    where, symbol = location(*definition_position(function)), f"Check{name[5:]}Arguments"
    return FuncOp.make(
        (), None, where, [body], symbol=symbol, kind="kernel", arg_names=tuple(parameters)
    )


def compile_checks(op: Declaration, entry_points: Sequence[EntryPoint]) -> ChecksUnit:
    module = traced(
        lambda trace: ModuleOp([_trace(trace, each, each.name_in(op)) for each in entry_points])
    )
    for each in all_ops(module):
        require_host_op(each)
    run_pipeline(module, HOST_PASSES)
    return ChecksUnit(module, False, FRAMEWORK_NAMES)
