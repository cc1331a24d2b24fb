"""Compiles the bodies of aclnn entry points, which check their arguments, into host C++."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc.base import all_ops, location
from ascpy.dialects.asc.control import FuncOp
from ascpy.emit.cpp import Variable
from ascpy.frontend.device_calls import run_without_result
from ascpy.frontend.flow import Trace
from ascpy.frontend.source import definition_position
from ascpy.frontend.tracing import traced
from ascpy.operator.aclnn import EntryPoint
from ascpy.operator.declaration import Declaration
from ascpy.operator.host_emit import FRAMEWORK_NAMES, HostTypeNames, HostUnit
from ascpy.operator.host_tracing import HOST_PASSES, offer, require_host_op
from ascpy.passes.pipeline import run_pipeline


class _ChecksUnit(HostUnit):
    entry_specifiers = ""

    def _parameter(self, argument: SSAValue, name: str, is_helper: bool, *marks: str) -> Variable:
        unused = ["[[maybe_unused]]"] * (argument.first_use is None)
        return super()._parameter(argument, name, is_helper, *unused)


def _trace(trace: Trace, entry: EntryPoint, name: str) -> FuncOp:
    function, parameters = entry.checks.source.traceable(), entry.parameters
    offers = [offer(each.annotation, each.is_optional) for each in parameters.values()]
    body = Block(arg_types=[kind for kind, _ in offers])
    bound = entry.checks.signature.bind_partial()
    for parameter, (_, stand_in), ssa in zip(parameters, offers, body.args, strict=True):
        bound.arguments[parameter] = stand_in(ssa)
    with trace.function("host", body):
        run_without_result(function, bound)
    where, symbol = location(*definition_position(function)), f"Check{name[5:]}Arguments"
    return FuncOp.make(
        (), None, where, [body], symbol=symbol, kind="kernel", arg_names=tuple(parameters)
    )


def compile_checks(op: Declaration, entry_points: Sequence[EntryPoint]) -> HostUnit:
    """Its definitions are the checks of the entry points, in order."""
    module = traced(
        lambda trace: ModuleOp([_trace(trace, each, each.name_in(op)) for each in entry_points])
    )
    for each in all_ops(module):
        require_host_op(each)
    run_pipeline(module, HOST_PASSES)
    return _ChecksUnit(module, HostTypeNames(FRAMEWORK_NAMES))
