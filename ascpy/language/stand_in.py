"""What Python itself may ask of a run-time number: its class, its truth, its value and its text."""

import sys
from types import FrameType
from typing import Any, NoReturn

from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import INT_RANGES, NUMBERS
from ascpy.language.builder import current, tracing
from ascpy.language.location import refusal
from ascpy.language.traced import Traced

# Brackets a value's index in the text of an f-string; a private-use character.
PLACEHOLDER = "\ue000"

_NUMBER_ATTRIBUTES = {kind: frozenset(dir(kind)) for kind in (bool, int, float)}


def _is_compiler(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    # An abstract class asks on behalf of whoever called `isinstance`.
    if module == "abc" and frame.f_back is not None:
        return _is_compiler(frame.f_back)
    return module.startswith(("ascpy.", "xdsl.")) and not module.startswith("ascpy.ops.")


def python_type(value: "StandIn") -> type:
    """What `type(value)` would be if the kernel ran as Python."""
    dtype = dtype_of(value.ssa)
    if dtype not in NUMBERS:
        return type(value)
    return bool if dtype == "bool" else int if dtype in INT_RANGES else float


class StandIn(Traced):
    """Answers as the number would, or refuses."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance`, `numbers`, `singledispatch` and `match` all ask this, in any code."""
        return type(self) if _is_compiler(sys._getframe(1)) or not tracing() else python_type(self)

    def __getattr__(self, name: str) -> Any:
        # `hasattr` must not deny what the number has.
        if name[0] != "_" and name != "ssa" and not _is_compiler(sys._getframe(1)):
            kind = python_type(self)
            if name in _NUMBER_ATTRIBUTES.get(kind, ()) and tracing():
                refuse_for_good(
                    f"a run-time {kind.__name__} has no `{name}`",
                    "compute it with Python's operators, or make the number an asc.ConstExpr",
                )
        message = f"{type(self).__name__!r} object has no attribute {name!r}"
        raise AttributeError(message, name=name, obj=self)

    def __bool__(self) -> NoReturn:
        refuse_for_good(
            "Python needs the truth of a value that is known only at run time",
            "test it in an `if`, `while` or conditional expression of a function with @asc.jit; "
            "compare tuples item by item, and move a `:=` out of `and` and `or`",
        )

    def __index__(self) -> NoReturn:
        refuse_for_good(
            "Python needs the value of a number that is known only at run time",
            "make it an asc.ConstExpr, or unroll its loop with asc.static_range; to choose by a "
            "run-time index, use asc.array or `a if i == 0 else b`",
        )

    __float__ = __hash__ = __index__

    def __format__(self, spec: str) -> str:
        if spec not in ("", "d", "f", "x"):
            raise refusal(f"the device cannot format with {spec!r}", "use {x}, {x:x} or {x:f}")
        formatted = current().formatted
        formatted.append((self, spec))
        return _RunTimeText(f"{PLACEHOLDER}{len(formatted) - 1}{PLACEHOLDER}")

    def __str__(self) -> str:
        return format(self)


class _RunTimeText(str):
    """A number's text, which only the device can write out."""

    def __len__(self, *_: object) -> NoReturn:
        refuse_for_good("the text of a run-time number can only be printed", "test the number")

    __eq__ = __ne__ = __getitem__ = __hash__ = __len__


def refuse_for_good(message: str, fix: str) -> NoReturn:
    """An `except` that swallowed this would pick its fallback whatever the device's value is."""
    current().refuse_at_end(message, fix)
    raise refusal(message, fix)
