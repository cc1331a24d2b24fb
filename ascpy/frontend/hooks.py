"""Everything that rewritten code calls."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ascpy.frontend.built_ins import built_in, plain_built_in
from ascpy.frontend.choices import Thunk, assign, both, choose, either, settle
from ascpy.frontend.comparisons import compare
from ascpy.frontend.contents import members
from ascpy.frontend.device_calls import nested
from ascpy.frontend.flow import Flow, active_trace
from ascpy.frontend.names import label
from ascpy.frontend.repeat_loop import steps_of
from ascpy.frontend.walrus import assigned
from ascpy.language import printing
from ascpy.language.builder import current, refuse_for_good, tracing
from ascpy.language.dtypes import own_key
from ascpy.language.places import Array
from ascpy.language.run_time_text import Text, concatenated, formatted, interpolated, written
from ascpy.language.scalar import Scalar, kind_of, logical_not, truth
from ascpy.language.structs import Struct
from ascpy.language.traced import AnyShape, Traced

__all__ = [
    "assign",
    "assigned",
    "both",
    "built_in",
    "choose",
    "compare",
    "concatenated",
    "either",
    "formatted",
    "label",
    "logical_not",
    "nested",
    "plain_built_in",
    "settle",
    "steps_of",
    "truth",
]


def current_flow(*assigned_inside: str) -> Flow:
    flow = active_trace().flows[-1]
    flow.assigned_inside = assigned_inside
    return flow


def check(test: "bool | Scalar", message: Thunk) -> None:
    """`assert`: at compile time where the condition is known and the path is certain."""
    if test is True:
        return
    if test is False and not current().run_time_blocks and not _may_have_left():
        if current().operator is not None:
            current().operator.reject(message())
        printing.static_assert(False, written(str, message()))
    printing.run_time_assert(test, message())


def _may_have_left() -> bool:
    return any(
        flow.returns or any(getattr(c, "watch", None) for c in flow.constructs)
        for flow in active_trace().flows
    )


class _Spread(NamedTuple):
    shape: Any


def spread(items: Any) -> Any:
    """What to unpack into a tuple display. A shape of any rank stays one item, until `gathered`."""
    return [_Spread(items)] if isinstance(items, AnyShape) else items


def gathered(items: tuple[Any, ...]) -> Any:
    shapes = [item.shape for item in items if type(item) is _Spread]
    if not shapes:
        return items
    return shapes[0].joined([item.shape if type(item) is _Spread else item for item in items])


def modulo(left: Any, right: Any, in_place: bool = False) -> Any:
    if getattr(type(left), "__mod__", None) is str.__mod__ and tracing():
        return interpolated(left, right)
    if not in_place:
        return left % right
    left %= right
    return left


class _Keyed:
    def __init__(self, table: Mapping[Any, Any]) -> None:
        self._table = table

    def __getitem__(self, key: Any) -> Any:
        return self._table[own_key(self._table, key)]


def keyed(container: Any) -> Any:
    """What to index in its place, so that a dtype finds NumPy's or torch's among the keys."""
    return _Keyed(container) if issubclass(type(container), Mapping) else container


def as_str(text: Any) -> Any:
    """The result of a user's `__str__`, which Python takes only as a `str`."""
    return text.__str__() if type(text) is Text else text


def subject(value: Any, tests_identity: bool) -> Any:
    """What a `match` tests. `case True` and `case [a, b]` would judge the stand-in unasked."""
    pending, seen = [value] if tracing() else [], set()
    while pending:
        item = pending.pop()
        if isinstance(item, Scalar):
            if tests_identity and kind_of(item) == "bool":
                refuse_for_good(
                    "`match` cannot test a run-time value",
                    "use `if` and `elif`, in a function with @asc.jit",
                )
        elif isinstance(item, Array):
            refuse_for_good("`match` cannot unpack an asc.array", "match `list(array)` instead")
        elif isinstance(item, Struct) and item._on_device and tests_identity:
            refuse_for_good("`match` cannot test a run-time struct", "use `if` and `elif`")
        elif id(item) not in seen and not (callable(item) or isinstance(item, Traced)):
            seen.add(id(item))
            pending += item if isinstance(item, tuple | list) else members(item)
    return value
