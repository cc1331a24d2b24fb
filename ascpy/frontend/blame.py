"""Turns an exception raised while tracing into an error at the user's line, with a fitting fix."""

import dis
import linecache
import re
import traceback
from collections import Counter
from types import TracebackType

from ascpy.diagnostics import CompileError, position_of
from ascpy.frontend.flow import Trace
from ascpy.language.error_advice import way_out
from ascpy.language.location import is_compilers, is_internal, location_in
from ascpy.language.run_time_text import ONLY_PRINTED

_OWN_FAULT = "this is a fault in ascpy; please report it, with this kernel"
# These apply Python's own operators and built-ins to the user's objects.
_FOR_THE_USER = (
    *(f"ascpy.frontend.{name}" for name in ("built_ins", "comparisons", "hooks")),
    *(f"ascpy.language.{name}" for name in ("ranges", "run_time_text")),
)


def as_compile_error(error: Exception, trace: Trace) -> CompileError:
    """Blames the innermost line that is in a file with kernels, rather than in a library."""
    files = _files_of(trace)
    steps, step = [], error.__traceback__
    while step is not None:
        steps.append(step)
        step = step.tb_next
    users = [s for s in steps if not is_internal(s.tb_frame)]
    last = ([s for s in users if s.tb_frame.f_code.co_filename in files] or users or steps)[-1]
    where = position_of(location_in(last.tb_frame.f_code, last.tb_lasti))
    if isinstance(error, RecursionError):
        return CompileError(*_too_deep(users or steps), where)
    unbound = re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
    for flow in reversed(trace.flows):
        if unbound and unbound[1] in flow.reasons:
            return CompileError(*flow.reasons[unbound[1]], where)
    if isinstance(error, TypeError) and re.search(r"\bText\b", str(error)):
        return CompileError(*ONLY_PRINTED, where)
    message = traceback.format_exception_only(error)[-1].strip()
    line = linecache.getline(where.file, where.line)
    return CompileError(message, way_out(error, line) or _fix(error, steps[-1], trace), where)


def _too_deep(steps: list[TracebackType]) -> tuple[str, str]:
    """Only a function that fills the stack with itself is said to recurse."""
    code, calls = Counter(step.tb_frame.f_code for step in steps).most_common(1)[0]
    if calls > len(steps) // 8 > 0:
        return (
            f"{code.co_name} recurses past Python's limit while the kernel is compiled",
            "end the recursion on a compile-time value, or use a loop",
        )
    return (
        "the calls or the data here nest too deeply to compile",
        "flatten them, or raise Python's limit with sys.setrecursionlimit",
    )


def _fix(error: Exception, innermost: TracebackType, trace: Trace) -> str:
    frame = innermost.tb_frame
    module = str(frame.f_globals.get("__name__"))
    opcode = frame.f_code.co_code[innermost.tb_lasti]
    is_raised = opcode == dis.opmap["RAISE_VARARGS"] and not isinstance(error, AssertionError)
    if is_compilers(frame) and not is_raised and module not in _FOR_THE_USER:
        if module.startswith("ascpy.frontend."):
            return _OWN_FAULT
        return (
            f"check what this line passes against the API reference. If it is right, {_OWN_FAULT}"
        )
    is_conditional = trace.run_time_blocks or any(flow.returns for flow in trace.flows)
    if is_raised and not is_internal(frame) and frame.f_code.co_filename in _files_of(trace):
        if is_conditional:
            return (
                "both sides of a run-time condition are traced: to fail at run time, use `assert`"
            )
        return "this is raised while the kernel is compiled; compile it with values that pass"
    fix = "this line runs as Python while the kernel is compiled; correct it as you would Python"
    return fix + ". Both sides of a run-time condition are traced" * bool(is_conditional)


def _files_of(trace: Trace) -> set[str]:
    return {flow.function.__code__.co_filename for flow in trace.flows}
