"""Traces a kernel into a module, and turns whatever goes wrong into an error at the user's line."""

import inspect
import linecache
import re
import traceback
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import location
from ascpy.dialects.asc.control import FuncOp
from ascpy.frontend.calls import run_without_result
from ascpy.frontend.flow import Trace
from ascpy.frontend.source import definition_position
from ascpy.frontend.specialise import Specialisation
from ascpy.frontend.variables import Widenings
from ascpy.language.location import is_internal, location_in
from ascpy.language.scalar import Scalar
from ascpy.language.stand_in import PLACEHOLDER
from ascpy.language.tensors import GlobalAddress


def trace_kernel(function: Callable[..., Any], specialisation: Specialisation) -> ModuleOp:
    return traced(lambda trace: _trace_once(trace, function, specialisation))


def traced(build: Callable[[Trace], ModuleOp]) -> ModuleOp:
    """Runs `build` until no variable turns out too narrow."""
    widenings = Widenings()
    while True:
        widenings.begin_trace()
        trace = Trace(widenings)
        try:
            with trace.installed():
                module = build(trace)
        except Exception as error:
            if widenings.stale:
                continue
            if isinstance(error, CompileError):
                raise _readable(error).with_traceback(None) from None
            raise _readable(_as_compile_error(error, trace)) from error
        if not widenings.stale:
            return module


def _readable(error: CompileError) -> CompileError:
    """The message of an `assert` or a `raise` may be an f-string of run-time values."""
    message, found = re.subn(rf"{PLACEHOLDER}\d+{PLACEHOLDER}", "<run-time value>", error.message)
    return CompileError(message, error.fix, error.position) if found else error


def _trace_once(trace: Trace, function: Callable[..., Any], given: Specialisation) -> ModuleOp:
    body = Block(arg_types=[argument.type for argument in given.arguments])
    bound = inspect.BoundArguments(given.bound.signature, dict(given.bound.arguments))
    for argument, value in zip(given.arguments, body.args, strict=True):
        is_address = isinstance(argument.type, types.GmPointerType)
        kind = argument.struct or (GlobalAddress if is_address else Scalar)
        bound.arguments[argument.name] = kind.of(value)
    with trace.function("kernel", body):
        run_without_result(function, bound)
    kernel = FuncOp.make(
        location=location(*definition_position(function)),
        blocks=[body],
        symbol=function.__name__,
        kind="kernel",
        arg_names=tuple(argument.name for argument in given.arguments),
    )
    return ModuleOp([*trace.functions, kernel])


def _as_compile_error(error: Exception, trace: Trace) -> CompileError:
    """Blames the innermost line that is in a file with kernels, rather than in a library."""
    files = {flow.function.__code__.co_filename for flow in trace.flows}
    steps, step = [], error.__traceback__
    while step is not None:
        steps.append(step)
        step = step.tb_next
    own = [s for s in steps if s.tb_frame.f_code.co_filename in files]
    last = (own or [s for s in steps if not is_internal(s.tb_frame)] or steps)[-1]
    where = position_of(location_in(last.tb_frame.f_code, last.tb_lasti))
    if isinstance(error, RecursionError):
        return CompileError("this call recurses, and device code cannot", "use a loop", where)
    unbound = re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
    for flow in reversed(trace.flows):
        if unbound and unbound[1] in flow.reasons:
            return CompileError(*flow.reasons[unbound[1]], where)
    fix = "this line runs as Python while the kernel is compiled; correct it as you would Python"
    if trace.run_time_blocks:
        fix += ". Both sides of a run-time condition are traced: to fail at run time, use `assert`"
    from ascpy.language.slips import way_out

    message = traceback.format_exception_only(error)[-1].strip()
    line = linecache.getline(where.file, where.line)
    return CompileError(message, way_out(error, line) or fix, where)
