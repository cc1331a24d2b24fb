"""Traces a kernel into a module."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ascpy.analysis.examples import CORES, declare
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import location
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.target import CoreKind
from ascpy.frontend.blame import as_compile_error
from ascpy.frontend.contents import is_library
from ascpy.frontend.device_calls import run_without_result
from ascpy.frontend.flow import Trace
from ascpy.frontend.plain_functions import inspections_seen
from ascpy.frontend.source import definition_position
from ascpy.frontend.specialise import Specialisation
from ascpy.frontend.variables import Widenings
from ascpy.language.location import located
from ascpy.language.run_time_text import unmarked
from ascpy.language.scalar import Scalar
from ascpy.language.tensors import GlobalAddress
from ascpy.language.tiles import on_demand


def trace_kernel(
    function: Callable[..., Any], specialisation: Specialisation, is_cube_only: bool
) -> ModuleOp:
    def build(trace: Trace) -> ModuleOp:
        trace.is_cube_only = is_cube_only
        return _trace_once(trace, function, specialisation)

    return traced(build)


def traced(build: Callable[[Trace], ModuleOp]) -> ModuleOp:
    """Runs `build` until no variable turns out too narrow."""
    widenings = Widenings()
    with ExitStack() as stack:
        is_first = True
        while True:
            widenings.begin_trace()
            trace = Trace(widenings, lambda *call: stack.enter_context(inspections_seen(*call)))
            modules = len(sys.modules)
            try:
                with trace.installed():
                    module = build(trace)
                    if trace.pending_error:
                        raise trace.pending_error
            except Exception as error:
                if widenings.stale or _has_imported(modules):
                    continue
                if isinstance(error, CompileError):
                    raise _readable(error).with_traceback(None) from None
                raise _readable(as_compile_error(error, trace)) from error
            needs_second = is_first and trace.has_cached_an_object
            if not (widenings.stale or _has_imported(modules) or needs_second):
                return module
            is_first = False


def _has_imported(modules_before: int) -> bool:
    """The functions of a module that the trace itself imported ran without being looked into."""
    return not all(map(is_library, list(sys.modules)[modules_before:]))


def _readable(error: CompileError) -> CompileError:
    """A message may quote a run-time number."""
    message, fix = unmarked(error.message), unmarked(error.fix)
    is_same = (message, fix) == (error.message, error.fix)
    return error if is_same else CompileError(message, fix, error.position)


def _trace_once(trace: Trace, function: Callable[..., Any], given: Specialisation) -> ModuleOp:
    body, names = Block(), []
    bound = inspect.BoundArguments(given.bound.signature, dict(given.bound.arguments))
    trace.examples = {at: n for at, n in given.example.items() if at != CORES}

    def parameter(name: str, kind: types.AscType) -> Any:
        names.append(name)
        return body.insert_arg(kind, len(body.args))

    place = location(*definition_position(function))
    with trace.function("kernel", body):
        for name, kind, _, struct, tensor in given.arguments:
            value = parameter(name, kind)
            if tensor is not None:
                parts = [
                    f"{name}_{p}_{n}" for p in ("shape", "stride") for n in range(tensor.rank or 0)
                ]
                numbers = [parameter(part, types.INT64) for part in parts]
                with located(place):
                    bound.arguments[name] = on_demand.parameter(name, value, numbers)
            else:
                is_address = isinstance(kind, types.GmPointerType)
                bound.arguments[name] = (struct or (GlobalAddress if is_address else Scalar)).of(
                    value
                )
        run_without_result(function, bound)
    kernel = FuncOp.make(
        location=place,
        blocks=[body],
        symbol=function.__name__,
        kind="kernel",
        core=CoreKind.VECTOR,
        arg_names=tuple(names),
    )
    if given.tensors:
        declare(kernel, "tensors", [(at, tensor.rank) for at, tensor in given.tensors.items()])
        declare(kernel, "example", [*given.example.items()])
        declare(kernel, "statics", trace.statics)
    return ModuleOp([*trace.functions, kernel])
