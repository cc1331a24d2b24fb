"""What rewritten expressions call: Python's operators and built-ins, on run-time values too."""

import builtins
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from ascpy.frontend.calls import active_trace, nested
from ascpy.frontend.choices import Thunk, both, choose, either
from ascpy.frontend.flow import Flow, label
from ascpy.frontend.merging import rebuilt
from ascpy.language import printing, ranges
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.places import Array
from ascpy.language.scalar import (
    Scalar,
    binary,
    bounds_of,
    convert,
    float_dtype,
    is_number,
    kind_of,
    logical_not,
    truth,
)
from ascpy.language.structs import Struct
from ascpy.language.traced import Traced, plain

__all__ = ["both", "choose", "either", "label", "logical_not", "nested", "truth"]


def current_flow() -> Flow:
    return active_trace().flows[-1]


def _contains(item: Any, container: Any) -> Any:
    if isinstance(container, range | ranges.RunTimeRange) and (
        isinstance(item, Scalar) or isinstance(container, ranges.RunTimeRange)
    ):
        start, stop, step = container.start, container.stop, container.step
        inside = choose(
            truth(step > 0),
            lambda: (start <= item) & (item < stop),
            lambda: (stop < item) & (item <= start),
        )
        return inside & ((item - start) % step == 0)
    listed = isinstance(container, list | tuple) and any(isinstance(c, Scalar) for c in container)
    # Not only numbers compare at run time: so do shapes and dtypes in host code.
    compares = isinstance(item, Traced) and item.storable and type(item).__eq__ is not object.__eq__
    if compares or listed or isinstance(container, Array):
        return _any(item == candidate for candidate in container)
    return item in container


def _identical(a: Any, b: Any) -> Any:
    if (a is None or b is None) and isinstance(other := b if a is None else a, Traced):
        return type(other).is_none(other)
    if not (is_number(a) and is_number(b)) or not isinstance(a, Scalar) | isinstance(b, Scalar):
        return Traced.is_same(a, b) if isinstance(a, Traced) else a is b
    if kind_of(a) == kind_of(b) == "bool":
        return a == b
    raise refusal("a run-time number has no identity for `is` to test", "compare with ==")


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    **{"Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt, "LtE": operator.le},
    **{"Gt": operator.gt, "GtE": operator.ge, "In": _contains, "Is": _identical},
    "NotIn": lambda a, b: logical_not(_contains(a, b)),
    "IsNot": lambda a, b: logical_not(_identical(a, b)),
}


def compare(left: Any, name: str, right: Any, *later: Any) -> Any:
    """A comparison chain; `later` alternates operators and operands not yet evaluated."""
    result = _COMPARISONS[name](left, right)
    if not later:
        return result
    return both(result, lambda: compare(right, later[0], later[1](), *later[2:]))


def check(test: "bool | Scalar", message: Thunk) -> None:
    """`assert`: at compile time where the condition is known and the path is certain."""
    if test is True:
        return
    if test is False and not current().run_time_blocks and not _may_have_left():
        printing.static_assert(False, str(message()))
    printing.run_time_assert(test, message())


def _may_have_left() -> bool:
    return any(
        flow.returns or any(getattr(c, "watch", None) for c in flow.constructs)
        for flow in active_trace().flows
    )


def _extreme(name: str) -> Callable[..., Any]:
    def pick(best: Any, other: Any) -> Any:
        if isinstance(best, Scalar) or isinstance(other, Scalar):
            return binary(name, plain(best), plain(other))
        return getattr(builtins, name)(best, other)

    def extreme(*args: Any, **keywords: Any) -> Any:
        items = list(args[0]) if len(args) == 1 else args
        if "key" in keywords or not any(isinstance(item, Scalar) for item in items):
            return getattr(builtins, name)(items, **keywords)
        if not all(is_number(plain(item)) for item in items):
            raise refusal(f"{name}() compares numbers", f"use asc.{name} on tensors")
        return reduce(pick, items)

    return extreme


def _quantifier(stop_at: bool, combine: Callable[..., Any]) -> Callable[[Iterable[Any]], Any]:
    def quantify(items: Iterable[Any]) -> Any:
        remaining = iter(items)

        def rest() -> Any:
            for item in remaining:
                value = truth(item)
                if isinstance(value, Scalar):
                    return combine(value, rest)
                if value is stop_at:
                    return stop_at
            return not stop_at

        return rest()

    return quantify


_any = _quantifier(True, either)


def _conversion(kind: type, convert_scalar: Callable[[Scalar], Any]) -> Callable[..., Any]:
    def converted(*args: Any, **keywords: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Scalar):
            return convert_scalar(args[0])
        return kind(*args, **keywords)

    return converted


def _reversed(items: Any) -> Any:
    return items[::-1] if isinstance(items, range) else reversed(items)


class _Shown(str):
    def __repr__(self) -> str:
        return str(self)


def shown(value: Any) -> Any:
    """The value, but such that its `repr` prints the run-time numbers in it."""
    if isinstance(value, Scalar):
        return _Shown(value)
    if type(value) is dict:
        return {key: shown(item) for key, item in value.items()}
    if isinstance(value, Array) or type(value) is list:
        return [shown(item) for item in value]
    return rebuilt(value, [shown(item) for item in value]) if isinstance(value, tuple) else value


def _print(
    *values: Any, sep: str | None = None, end: str | None = None, flush: bool = False
) -> None:
    text = (" " if sep is None else sep).join(str(shown(value)) for value in values)
    printing.printf(printing.escaped(text + ("\n" if end is None else end)))


def _type(*args: Any, **keywords: Any) -> Any:
    if len(args) == 1 and isinstance(args[0], Scalar) and is_number(args[0]):
        return bool if kind_of(args[0]) == "bool" else int if bounds_of(args[0]) else float
    return type(*args, **keywords)


def subject(value: Any) -> Any:
    """What a `match` tests. Patterns such as `case True` would judge the stand-in."""
    if isinstance(value, Scalar | Array) or (isinstance(value, Struct) and value._on_device):
        raise refusal("`match` cannot test a run-time value", "use `if` and `elif`")
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            subject(item)
    return value


def _isinstance(value: Any, kinds: Any) -> bool:
    return isinstance(value, kinds) or (
        isinstance(value, Scalar) and issubclass(_type(value), kinds)
    )


_REPLACEMENTS: dict[int, Any] = {
    id(original): replacement
    for original, replacement in [
        (min, _extreme("min")),
        (max, _extreme("max")),
        (any, _any),
        (all, _quantifier(False, both)),
        (int, _conversion(int, Scalar.__trunc__)),
        (float, _conversion(float, lambda value: convert(value, float_dtype(value)))),
        (bool, _conversion(bool, truth)),
        (range, ranges.range),
        (reversed, _reversed),
        (print, _print),
        (isinstance, _isinstance),
        (type, _type),
    ]
}


def builtin(function: Any) -> Any:
    return _REPLACEMENTS.get(id(function), function)
