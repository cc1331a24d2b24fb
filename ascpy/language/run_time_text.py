"""Text with run-time numbers in it, which only the device can write out.

It is no `str`, so nothing can compare, measure or parse it unnoticed. Python's own formatting needs
a `str`: inside `written` each number is spelt by a mark that is then taken out. Outside it, only
the compiler's own messages may have marks.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from ascpy.language.builder import current, refuse_for_good, tracing
from ascpy.language.location import is_asked_by_compiler
from ascpy.language.traced import Traced

ONLY_PRINTED = (
    "text with a run-time number in it can only be printed",
    "test or compute with the number itself",
)
_UNKNOWN = "<run-time value>"


class Field(NamedTuple):
    number: Any
    spec: str


# What each mark stands for, while text is being written.
_marks: ContextVar[dict[str, Field] | None] = ContextVar("marks", default=None)
# Two private-use characters around the field's address.
_MARK = re.compile("(\ue000[0-9]+\ue000)")


class _Marked(str):
    def __format__(self, spec: str) -> str:
        if spec not in ("", "s"):
            refuse_spec(spec)
        return self


def refuse_spec(spec: str) -> NoReturn:
    refuse_for_good(
        f"the device cannot format a run-time value with {spec!r}",
        "leave the width and precision out; it has `d`, `x` for an integer and `f`",
    )


def is_writing() -> bool:
    return _marks.get() is not None


def spelt(parts: Iterable[str | Field]) -> str:
    """What `__str__` and its kin return for a run-time value."""
    marks = _marks.get()
    if marks is None:
        if not tracing():
            return "".join(part if isinstance(part, str) else _UNKNOWN for part in parts)
        if not is_asked_by_compiler():
            refuse_for_good(
                "this makes text of a run-time number in a way that the compiler cannot follow",
                "build the text with an f-string, and pass it to print or asc.printf",
            )
        marks = current().marks
    pieces = []
    for part in parts:
        if isinstance(part, Field):
            field = Field(*part)
            marks[part := f"\ue000{id(field)}\ue000"] = field
        pieces.append(part)
    return _Marked("".join(pieces))


def written(write: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Calls one of Python's own ways to make text; gives a `Text` if a run-time number went in."""
    marks: dict[str, Field] = {}
    token = _marks.set(marks)
    try:
        result = write(*args, **keywords)
    finally:
        _marks.reset(token)
    if not marks:
        return result
    parts = [marks.pop(piece, piece) for piece in _MARK.split(result)]
    if marks:
        # Something cut a number's text, escaped it, or kept it for another purpose.
        refuse_for_good(*ONLY_PRINTED)
    return Text(parts)


def parts_of(text: "str | Text") -> Sequence[str | Field]:
    if isinstance(text, Text):
        return text._parts
    marks = current().marks if tracing() else {}
    return [marks.get(piece) or piece for piece in _MARK.split(text)]


def unmarked(message: str) -> str:
    return _MARK.sub(_UNKNOWN, message)


def concatenated(*pieces: Any) -> Any:
    if not any(type(piece) is Text for piece in pieces):
        return "".join(pieces)
    if not all(isinstance(piece, str | Text) for piece in pieces):
        raise TypeError("only text can be joined to text; convert the rest with str()")
    return Text(part for piece in pieces for part in parts_of(piece))


def joined(separator: "str | Text", pieces: Iterable[Any], /) -> Any:
    return concatenated(*[each for piece in pieces for each in (separator, piece)][1:])


def formatted(value: Any, conversion: str = "", spec: str = "") -> Any:
    """One field of an f-string."""
    convert = {"s": str, "r": repr, "a": ascii}.get(conversion)
    return written(format, written(convert, value) if convert else value, spec)


_CONVERSION = re.compile(r"(%(?:\([^)]*\))?)([-+ #0-9.*]*)[hlL]?(.)", re.DOTALL)


def interpolated(template: "str | Text", values: Any) -> Any:
    """`template % values`, one conversion at a time, so that each can be a field."""
    remaining = list(values) if isinstance(values, tuple) else [values]

    def convert(match: re.Match[str]) -> str:
        start, flags, letter = match.groups()
        if letter == "%":
            return match[0] % ()
        count = 1 + flags.count("*")
        given = [values[start[2:-1]]] if start != "%" else remaining[:count]
        del remaining[: count if start == "%" else None]
        if given and isinstance(given[-1], Traced) and letter not in "sra":
            return format(given[-1], flags + ("d" if letter in "iu" else letter))
        result = written(f"%{flags}{letter}".__mod__, tuple(given))
        if type(result) is Text and flags:
            refuse_spec(flags + letter)
        return spelt(parts_of(result))

    result = written(lambda: _CONVERSION.sub(convert, str(template)))
    if type(result) is not Text:
        # Python's own operator judges the corners.
        return template % values
    if remaining:
        raise TypeError("not all arguments converted during string formatting")
    return result


class Text:
    """Constant pieces, and the fields between them."""

    __slots__ = ("_parts",)

    def __init__(self, parts: Iterable[str | Field]) -> None:
        merged: list[str | Field] = []
        for part in parts:
            if isinstance(part, str) and merged and isinstance(merged[-1], str):
                merged[-1] += part
            else:
                merged.append(part)
        self._parts = tuple(merged)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return Text if is_asked_by_compiler() else str

    def __str__(self) -> str:
        return spelt(self._parts)

    def __format__(self, spec: str) -> str:
        return format(_Marked(self), spec)

    def __repr__(self) -> str:
        return re.sub(r"\\ue000([0-9]+)\\ue000", "\ue000\\1\ue000", repr(str(self)))

    def __bool__(self) -> bool:
        return True

    def __add__(self, other: Any) -> Any:
        return concatenated(self, other)

    def __radd__(self, other: Any) -> Any:
        return concatenated(other, self)

    def __mul__(self, count: int) -> Any:
        return concatenated(*[self] * count)

    __rmul__ = __mul__

    def __mod__(self, values: Any) -> Any:
        return interpolated(self, values)

    def join(self, pieces: Iterable[Any], /) -> Any:
        return joined(self, pieces)

    def __getattr__(self, name: str) -> Any:
        if name[0] == "_" or not hasattr(str, name):
            raise AttributeError(f"'str' object has no attribute {name!r}")
        if name not in ("format", "strip", "lstrip", "rstrip"):
            refuse_for_good(*ONLY_PRINTED)

        def method(*args: Any, **keywords: Any) -> Any:
            # No number is written with white space, so stripping that leaves each whole.
            if name != "format" and any(arg and not arg.isspace() for arg in args):
                refuse_for_good(*ONLY_PRINTED)
            return written(lambda: getattr(str(self), name)(*args, **keywords))

        return method

    def __len__(self, *_: object) -> NoReturn:
        refuse_for_good(*ONLY_PRINTED)

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __len__
    __getitem__ = __iter__ = __contains__ = __int__ = __float__ = __len__
