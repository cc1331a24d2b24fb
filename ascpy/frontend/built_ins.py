"""Python's built-in functions, on run-time values too."""

import builtins
import itertools
import math
import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce
from types import BuiltinMethodType, MethodType
from typing import Any

from ascpy.frontend.choices import select
from ascpy.frontend.comparisons import all_of, any_of, compare, holds_run_time
from ascpy.language import printing, ranges
from ascpy.language.builder import tracing
from ascpy.language.dtypes import own_key
from ascpy.language.location import refusal
from ascpy.language.run_time_text import Text, concatenated, joined, written
from ascpy.language.scalar import (
    Scalar,
    binary,
    convert,
    float_dtype,
    is_number,
    logical_not,
    truth,
)
from ascpy.language.stand_in import python_type
from ascpy.language.tiles import on_demand
from ascpy.language.traced import AnyShape, AnyTile, plain


def _extreme(name: str, beats: str) -> Callable[..., Any]:
    def pick(best: Any, other: Any) -> Any:
        if isinstance(best, Scalar) or isinstance(other, Scalar):
            return binary(name, plain(best), plain(other))
        return getattr(builtins, name)(best, other)

    def pick_by_key(best: Any, other: Any) -> Any:
        return select(truth(compare(other[0], beats, best[0])), other, best)

    def extreme(*args: Any, key: Any = None, **keywords: Any) -> Any:
        items = list(args[0]) if len(args) == 1 else args
        if key is None and any(isinstance(item, Scalar) for item in items):
            if not all(is_number(plain(item)) for item in items):
                raise refusal(f"{name}() compares numbers", f"use asc.{name} on tensors")
            return reduce(pick, items)
        if not items or (key is None and not holds_run_time(items, Scalar)):
            return getattr(builtins, name)(items, **keywords)
        keys = items if key is None else map(plain_built_in(key), items)
        return reduce(pick_by_key, zip(keys, items, strict=True))[1]

    return extreme


def _conversion(kind: type, convert_scalar: Callable[[Scalar], Any]) -> Callable[..., Any]:
    def converted(*args: Any, **keywords: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Scalar):
            return convert_scalar(args[0])
        return kind(*args, **keywords)

    return converted


def _product(items: Any, /, *, start: Any = 1) -> Any:
    return math.prod([items.size] if isinstance(items, AnyShape) else items, start=start)  # type: ignore[attr-defined]


def _reversed(items: Any) -> Any:
    return items[::-1] if isinstance(items, range) else reversed(items)


def _line(*values: Any, sep: Any = None, end: Any = None, flush: bool = False) -> Any:
    text = joined(" " if sep is None else sep, [written(str, value) for value in values])
    return concatenated(text, "\n" if end is None else end)


def _print(*values: Any, **keywords: Any) -> None:
    if keywords.pop("file", None) is not None:
        raise refusal("the device prints only to its own output", "leave `file=` out")
    if values and isinstance(values[-1], AnyTile) and not keywords:
        if len(values) > 1:
            printing.printf("%s", _line(*values[:-1], end=" "))
        on_demand.print_tile(values[-1])
    else:
        printing.printf("%s", _line(*values, **keywords))


def _plain_print(*values: Any, file: Any = None, **keywords: Any) -> None:
    """A plain function prints while it runs, unless only the device knows what to print."""
    if values and isinstance(values[-1], AnyTile):
        return _print(*values, file=file, **keywords)
    line = _line(*values, **keywords)
    if type(line) is Text:
        _print(line, end="", file=file)
    else:
        print(line, end="", file=file, flush=keywords.get("flush", False))


class _Type:
    """Stands for `type`, where that is called or handed on to be called."""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Scalar | Text):
            return python_type(args[0]) if isinstance(args[0], Scalar) else str
        return type(*args, **keywords)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, type)

    def __subclasscheck__(self, kind: type) -> bool:
        return issubclass(kind, type)


def _comparison(name: str) -> Callable[[Any, Any], Any]:
    return lambda a, b: compare(a, name, b)


def _higher_order(replace: Callable[[Any], Any]) -> list[tuple[Any, Any]]:
    """These call a function that they are given, which may be a built-in."""

    def taking(function: Any, place: int) -> Callable[..., Any]:
        return lambda *args, **named: function(
            *[replace(each) if at == place else each for at, each in enumerate(args)], **named
        )

    places = {map: 0, reduce: 0, itertools.starmap: 0, itertools.accumulate: 1}
    return [(function, taking(function, place)) for function, place in places.items()]


def _by_identity(*pairs: tuple[Any, Any]) -> dict[int, Any]:
    return {id(original): replacement for original, replacement in pairs}


_EVERYWHERE = _by_identity(
    *[(write, partial(written, write)) for write in (str, repr, format, str.format)],
    (str.join, joined),
    (type, _Type()),
    (min, _extreme("min", "Lt")),
    (max, _extreme("max", "Gt")),
    (math.prod, _product),
    (any, any_of),
    (all, all_of),
    (int, _conversion(int, Scalar.__trunc__)),
    (float, _conversion(float, lambda value: convert(value, float_dtype(value)))),
    (bool, _conversion(bool, truth)),
    *[(getattr(operator, name.lower()), _comparison(name)) for name in ("Eq", "Lt", "Gt")],
    (operator.ne, _comparison("NotEq")),
    (operator.le, _comparison("LtE")),
    (operator.ge, _comparison("GtE")),
    (operator.is_, _comparison("Is")),
    (operator.is_not, _comparison("IsNot")),
    (operator.contains, lambda container, item: compare(item, "In", container)),
    (operator.not_, logical_not),
    (operator.truth, _conversion(bool, truth)),
)
_IN_PLAIN_FUNCTIONS = _EVERYWHERE | _by_identity(
    (print, _plain_print),
    *_higher_order(lambda function: plain_built_in(function)),
)
_IN_KERNELS = _EVERYWHERE | _by_identity(
    (print, _print),
    *_higher_order(lambda function: built_in(function)),
    (range, ranges.range),
    (reversed, _reversed),
)


def _replaced(function: Any, replacements: dict[int, Any]) -> Any:
    if type(function) is partial:
        inner = _replaced(function.func, replacements)
        is_replaced = inner is not function.func
        return partial(inner, *function.args, **function.keywords) if is_replaced else function
    is_method = type(function) in (BuiltinMethodType, MethodType)
    is_get = is_method and getattr(function, "__name__", "") == "get"
    if is_get and isinstance(function.__self__, Mapping):
        return lambda key, *args, **named: function(own_key(function.__self__, key), *args, **named)
    if type(function) is BuiltinMethodType and isinstance(function.__self__, str):
        if function.__name__ == "join":
            return partial(joined, function.__self__)
        if function.__name__ in ("format", "format_map"):
            return partial(written, function)
    return replacements.get(id(function), function)


def built_in(function: Any) -> Any:
    """What to call in place of `function`, which is mostly itself."""
    return _replaced(function, _IN_KERNELS)


def plain_built_in(function: Any) -> Any:
    return _replaced(function, _IN_PLAIN_FUNCTIONS) if tracing() else function
