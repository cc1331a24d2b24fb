"""Output and assertions on the device."""

import re
from typing import Any

from ascpy.diagnostics import warn
from ascpy.dialects.enums import AscEnum
from ascpy.language.location import here, refusal
from ascpy.language.run_time_text import Field, Text, parts_of, written
from ascpy.language.scalar import Scalar, bounds_of, convert, is_number, kind_of
from ascpy.language.tensors import GlobalAddress
from ascpy.language.traced import call, plain

_FIELD = re.compile(r"%%|%(?:ll|l)?([diuxfFsp])|%")


def _field(conversion: str, value: Any) -> tuple[str, list[Any]]:
    """One conversion, with the length that the value's dtype needs, and its argument."""
    value = plain(value)
    if isinstance(value, AscEnum):
        value = int(value)
    if conversion == "s" and isinstance(value, str | Text):
        fields = [_part(part) for part in parts_of(value)]
        return "".join(text for text, _ in fields), [each for _, added in fields for each in added]
    if isinstance(value, GlobalAddress) and conversion in "sp":
        if conversion == "s":
            warn("%s cannot print GM as text, so this prints the address", "use %p", here())
        return "%p", [value]
    is_float = is_number(value) and bounds_of(value) is None
    if not is_number(value) or conversion in "sp" or (is_float and conversion not in "fF"):
        raise refusal(
            f"%{conversion} cannot print {value!r}",
            "use %d or %x for an integer, %f for a float, %s for a constant string and %p for "
            "an address; asc.dump_tensor prints a tensor",
        )
    if conversion in "fF":
        return "%f", [convert(value, "float32")]
    dtype = "uint64" if kind_of(value) == "uint64" else "int64"
    letter = "x" if conversion == "x" else "u" if dtype == "uint64" else "d"
    return f"%l{letter}", [convert(value, dtype)]


def _part(part: str | Field) -> tuple[str, list[Any]]:
    if isinstance(part, str):
        return part.replace("%", "%%"), []
    return _field(part.spec or ("d" if bounds_of(part.number) else "f"), part.number)


def format_arguments(desc: str | Text, params: tuple[Any, ...]) -> tuple[str, list[Any]]:
    """A format and its arguments, with the run-time values of an f-string turned into fields."""
    remaining, arguments = list(params), []

    def taken(text: str, added: list[Any]) -> str:
        arguments.extend(added)
        return text

    def substitute(match: re.Match[str]) -> str:
        if match[0] == "%%":
            return "%%"
        if not match[1]:
            raise refusal(
                "printf has only %d, %i, %u, %x, %f, %s and %p, with no width or precision",
                "use one of those, or %% for a percent sign",
            )
        if not remaining:
            raise refusal(f"the format has no argument for {match[0]}", "pass one for each field")
        return taken(*_field(match[1], remaining.pop(0)))

    text = "".join(
        _FIELD.sub(substitute, part) if isinstance(part, str) else taken(*_part(part))
        for part in parts_of(desc)
    )
    if remaining:
        raise refusal(
            "printf has more arguments than its format has fields", "add a field for each"
        )
    if "\0" in text:
        raise refusal("a NUL character would end the text early", "leave it out")
    return text, arguments


def printf(desc: str, *params: Any) -> None:
    """Prints at run time, with the fields `%d`, `%i`, `%u`, `%x`, `%f`, `%s` and `%p`."""
    if not isinstance(desc, str | Text):
        raise refusal("printf takes a format string first", 'write asc.printf("%d\\n", value)')
    text, arguments = format_arguments(desc, params)
    call("printf", text, *arguments)


def run_time_assert(test: "Scalar | bool", message: object) -> None:
    text, arguments = format_arguments("%s\n", (written(str, message),))
    call("assert", test, text, *arguments)


def static_assert(test: object, message: str | None = None) -> None:
    """Refuses the kernel unless a compile-time condition holds."""
    if not test:
        raise refusal(
            f"assertion failed: {message}" if message else "assertion failed",
            "compile the kernel with arguments that meet the condition",
        )
