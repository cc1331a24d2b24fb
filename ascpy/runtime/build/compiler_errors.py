"""Turning the C++ compiler's complaints about a kernel into a message for its author."""

import ast
import linecache
import re

from ascpy.diagnostics import INLINE_MARK, CompileError, Position
from ascpy.runtime.build.double_arithmetic import DOUBLES
from ascpy.runtime.faults import BuildError

NO_SIMT = "the kernel uses SIMT, which the CPU model does not have yet"

_SIMT = re.compile(rf"{NO_SIMT}|\bSimt\b|__simt_|\bthreadIdx\b|LAUNCH_BOUND|__launch_bounds__")
_MAX_LINES = 40
_MAX_INLINE_ERRORS = 3
_OF_API = "AscendC|ascpy|MatmulConfig|CubeFormat"
_SCOPE = rf"(?:\w+ )?'(?:const |class |struct )?(?P<scope>(?:{_OF_API})[\w:]*)[^']*'"
# How g++ and clang++ say that a name is missing from a namespace or class of the API.
_MISSING = [
    re.compile(pattern)
    for pattern in (
        rf"error: '(?P<name>\w+)' (?:is not a member of|in) {_SCOPE}",
        rf"error: {_SCOPE}(?: {{aka '[^']*'}})? has no member named '(?P<name>\w+)'",
        r"error: '(?P<scope>AscendC[\w:]*)::(?P<name>\w+)' has not been declared",
        rf"error: no (?:member|type|template) named '(?P<name>\w+)' in {_SCOPE}",
    )
]
_UNDECLARED = re.compile(
    r"error: (?:'(\w+)' (?:was not declared in this scope|does not name a type)"
    r"|there are no arguments to '(\w+)'"
    r"|(?:use of undeclared identifier|unknown type name|no template named) '(\w+)')"
)
_ASSERTED = re.compile(r"error: static.assert\w* failed(?: due to requirement '.*')?:? (.+)")
_NO_HEADER = re.compile(r"fatal error: (?:(\S+): No such file|'(\S+)' file not found)")
_NO_OVERLOAD = re.compile(r"error: no matching (?:member )?function for call to '([\w:]+)")
_INLINE = re.compile(rf'^#line (\d+) (".*")  {INLINE_MARK}$', re.MULTILINE)
_PLACE = re.compile(r"^(.+?):(\d+):\d+: ", re.MULTILINE)


def blame_inline(error: BuildError, source: str) -> CompileError | None:
    """The rest of a traced kernel is generated, so what fails to build is its `asc.inline`."""
    text = str(error)
    calls = [
        (ast.literal_eval(f"b{file}").decode(errors="surrogateescape"), int(line))
        for line, file in _INLINE.findall(source)
    ]
    errors = [line for line in text.splitlines() if "error: " in line and _PLACE.match(line)]
    if not calls or not errors:
        return None
    # A template's error is in a header, and a missing brace or semicolon shows only further on.
    places = [(file, int(line)) for file, line in _PLACE.findall(text)]
    nearest = (
        max(before)
        for place in places
        if (before := [call for call in calls if call[0] == place[0] and call <= place])
    )
    file, line = next(nearest, calls[-1])
    python = linecache.getline(file, line)
    details = [each.partition("error: ")[2] for each in errors[:_MAX_INLINE_ERRORS]]
    return CompileError(
        "\n".join([f"the C++ of asc.inline does not build: {_summary(errors, '')}", *details]),
        "correct the C++; the compiled kernel's `source` shows it in place",
        Position(file, line, len(python) - len(python.lstrip()) + 1),
    )


def explain(error: BuildError, entry: str) -> BuildError:
    """`error`, led by what it means for a kernel and cut to a readable length."""
    lines = str(error).splitlines()
    errors = [line for line in lines if "error: " in line]
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"... and {len(lines) - _MAX_LINES} more lines"]
    return BuildError("\n".join([f"cannot build '{entry}': {_summary(errors, entry)}", *lines]))


def _summary(errors: list[str], entry: str) -> str:
    text = "\n".join(errors)
    if errors and errors[0].startswith("<entry>"):
        return (
            f"the source has no single function '{entry}' that returns void; "
            "give a template its arguments, as in 'add<float>'"
        )
    if _SIMT.search(text):
        return NO_SIMT
    if DOUBLES in text:
        return f"{DOUBLES}; use float, and write constants as 0.1f"
    if match := _NO_HEADER.search(text):
        return (
            f"the CPU model lacks the header {match[1] or match[2]}, and no include folder has it"
        )
    if errors and (match := _ASSERTED.search(errors[0])):
        return match[1].strip('"')
    lacking = dict.fromkeys(
        f"{match['scope']}::{match['name']}"
        for line in errors
        for pattern in _MISSING
        if (match := pattern.search(line))
    )
    if lacking:
        return f"the CPU model lacks {', '.join(lacking)}"
    if match := _UNDECLARED.search(text):
        name = next(group for group in match.groups() if group)
        return f"'{name}' is not declared: the CPU model lacks it, or the source must define it"
    if match := _NO_OVERLOAD.search(text):
        return f"the call to {match[1]} fits no form of it, or one that the CPU model lacks"
    return errors[0].partition("error: ")[2] if errors else "the C++ compiler refused it"
