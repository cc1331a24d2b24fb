"""Functions whose parameters are those of a row in the intrinsic table."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import cleandoc
from typing import Any, TypeAlias, TypeVar, cast, get_overloads

from ascpy.language.location import refusal
from ascpy.language.scalar import Integer
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import AnyTile, record_call

Function = TypeVar("Function", bound=Callable[..., Any])

Local: TypeAlias = LocalTensor
# The first `mask` lanes of each repeat, or one bit for each lane in two 64-bit words.
Mask: TypeAlias = Integer | Sequence[Integer]

FORMS_HEADING = "\n\nIts forms are:"


def intrinsic(function: Function, prefix: str = "") -> Function:
    """Gives a `def` its body: a call to the row of its name.

    The row judges the arguments, so that a wrong call is told which of the forms is nearest.
    """
    row = prefix + function.__name__

    @wraps(shows_forms(function))
    def record(*args: Any, **keywords: Any) -> None:
        record_on_tensors(row, args, keywords)

    return cast(Function, record)


def record_on_tensors(row: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    if any(issubclass(type(value), AnyTile) for value in (*args, *keywords.values())):
        raise refusal(
            "this call writes to a LocalTensor or a register, and does not take tiles",
            "tiles have operators, astype, sum, max, min and mean, asc.where, asc.minimum and "
            "asc.maximum, and `y = asc.exp(x)` with log, sqrt, rsqrt and abs alike",
        )
    record_call(row, args, keywords)


def shows_forms(function: Function) -> Function:
    """Makes the first overload its signature, and lists them all in its help."""
    if forms := get_overloads(function):
        vars(function)["__wrapped__"], function.__annotations__ = forms[0], forms[0].__annotations__
        listed = "".join(dict.fromkeys(f"\n    {_spelt(form)}" for form in forms))
        function.__doc__ = cleandoc(function.__doc__ or "") + FORMS_HEADING + listed
    return function


def _spelt(form: Any) -> str:
    """Through `inspect.signature`, the forms would add several milliseconds to each start."""
    code = form.__code__
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(positional, reversed(form.__defaults__ or ()), strict=False))
    defaults |= form.__kwdefaults__ or {}
    shown = (f"{name}={defaults[name]}" if name in defaults else name for name in code.co_varnames)
    return f"{form.__name__}({', '.join(shown)})"
