"""Python's comparisons, `in`, `any` and `all`, on containers that hold run-time values."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from itertools import chain, groupby, repeat, takewhile
from types import CellType, FunctionType, GeneratorType
from typing import Any

from ascpy.frontend.choices import both, choose, select, short_circuit
from ascpy.frontend.contents import is_library
from ascpy.language.dtypes import DataType, as_dtype, own_key
from ascpy.language.location import refusal
from ascpy.language.places import Array
from ascpy.language.ranges import RunTimeRange
from ascpy.language.scalar import Scalar, bounds_of, is_number, kind_of, logical_not, truth
from ascpy.language.traced import Traced, plain

Comparison = Callable[[Any, Any], Any]

_END = object()
_CONSTANTS = frozenset({bool, int, float, str, type(None)})
# This many consecutive integers are tested by their two ends.
_SHORTEST_RUN = 5


def quantify(stop_at: bool, items: Iterable[Any], watched: Iterable[Any] = ()) -> Any:
    """`any` stops at a true item, and `all` at a false one."""
    remaining, item = iter(items), None

    def following() -> Any:
        nonlocal item
        item = next(remaining, _END)
        return not stop_at if item is _END else truth(item)

    steps = takewhile(lambda _: item is not _END, repeat(following))
    return short_circuit(not stop_at, steps, stop_at, chain(watched, _code_of(items)))


any_of, all_of = partial(quantify, True), partial(quantify, False)


def _code_of(items: Any) -> Iterator[FunctionType]:
    """What a generator does for its later items happens on a run-time condition, so is watched."""
    if isinstance(items, GeneratorType) and (frame := items.gi_frame) is not None:
        cells = tuple(CellType(frame.f_locals.get(name)) for name in items.gi_code.co_freevars)
        yield FunctionType(items.gi_code, frame.f_globals, closure=cells)


def holds_run_time(value: Any, kind: type = Traced) -> bool:
    """Whether it is, or holds, something whose comparison may give a run-time value."""
    if isinstance(value, list | tuple | deque | dict):
        items = value.values() if isinstance(value, dict) else value
        # Looking at the types first keeps a long table of constants quick.
        is_flat = _CONSTANTS.issuperset(map(type, items))
        return not is_flat and any(holds_run_time(item, kind) for item in items)
    return isinstance(value, kind)


def _item_by_item(a: Any, b: Any, method: str) -> type | None:
    """The built-in container whose own `method` would compare these, if it must not be asked."""
    for kind in (tuple, list, dict) if method in ("__eq__", "__ne__") else (tuple, list):
        if isinstance(a, kind) and isinstance(b, kind):
            is_inherited = all(getattr(type(v), method) is getattr(kind, method) for v in (a, b))
            return kind if is_inherited and (holds_run_time(a) or holds_run_time(b)) else None
    return None


def _alike(a: Any, b: Any) -> Any:
    """How a container compares its items, so that a NaN is in a list that holds it."""
    return a is b or truth(_equal(a, b))


def _as_compared(a: Any, b: Any, method: str) -> tuple[Any, Any]:
    """Two dataclasses as the tuples that their generated `method` compares; others as they are."""
    if type(a) is type(b) and hasattr(type(a), "__dataclass_fields__"):
        owner = next(base for base in type(a).__mro__ if method in vars(base))
        code = getattr(vars(owner)[method], "__code__", None)
        if code and code.co_filename == "<string>" and "__dataclass_fields__" in vars(owner):
            names = [field.name for field in fields(owner) if field.compare]
            return tuple(getattr(a, n) for n in names), tuple(getattr(b, n) for n in names)
    return a, b


def _equal(a: Any, b: Any) -> Any:
    a, b = _as_compared(a, b, "__eq__")
    kind = _item_by_item(a, b, "__eq__")
    if kind is None:
        return a == b
    if kind is dict:
        return a.keys() == b.keys() and all_of(_alike(a[key], b[key]) for key in a)
    return len(a) == len(b) and all_of(map(_alike, a, b))


def _unequal(a: Any, b: Any) -> Any:
    kind: Any = type(a)
    if kind.__ne__ is object.__ne__:
        a, b = _as_compared(a, b, "__eq__")
    return logical_not(_equal(a, b)) if _item_by_item(a, b, "__ne__") else a != b


def _ordered(relation: Comparison, a: Any, b: Any) -> Any:
    """Sequences are ordered by the first items that differ, or else by their lengths."""
    a, b = _as_compared(a, b, method := f"__{relation.__name__}__")
    if not _item_by_item(a, b, method):
        return relation(a, b)
    undecided, result = [], relation(len(a), len(b))
    for x, y in zip(a, b, strict=False):
        is_alike = _alike(x, y)
        if is_alike is False:
            result = _ordered(relation, x, y)
            break
        if is_alike is not True:
            undecided.append((is_alike, _ordered(relation, x, y)))
    for is_alike, otherwise in reversed(undecided):
        result = select(is_alike, result, otherwise)
    return result


def _in_range(item: Any, steps: range | RunTimeRange) -> Any:
    start, stop, step = steps.start, steps.stop, steps.step
    inside = choose(
        truth(step > 0),
        lambda: (start <= item) & (item < stop),
        lambda: (stop < item) & (item <= start),
    )
    if bounds_of(item) is None:
        inside = both(inside, lambda: item % 1 == 0)
    if isinstance(step, int) and abs(step) == 1:
        return inside
    return both(inside, lambda: item % step == start % step)


def _tests_among(item: Scalar, integers: Sequence[int]) -> Iterator[Any]:
    """One test for each run of consecutive integers, or for each integer of a short run."""
    for _, pairs in groupby(enumerate(sorted(set(integers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        if len(run) < _SHORTEST_RUN:
            yield from (item == number for number in run)
        else:
            yield _in_range(item, range(run[0], run[-1] + 1))


def _contains(item: Any, container: Any) -> Any:
    if isinstance(container, range | RunTimeRange) and is_number(item := plain(item)):
        if isinstance(item, Scalar) or isinstance(container, RunTimeRange):
            return _in_range(item, container)
        return item in container
    method = getattr(type(container), "__contains__", None)
    if not is_library(getattr(method, "__module__", "builtins")):
        return truth(container.__contains__(item))
    is_searched = isinstance(container, Array | Iterator | type({}.values()))
    is_listed = isinstance(container, list | tuple | deque) and (
        is_dataclass(type(item)) or holds_run_time(container)
    )
    if isinstance(container, str) or not (is_searched or is_listed or holds_run_time(item)):
        return own_key(container, item) in container
    if hasattr(container, "flatten") and isinstance(item, Scalar):
        container = container.flatten().tolist()
    if isinstance(item, Scalar) and not is_searched:
        container = list(container)
        if len(container) >= _SHORTEST_RUN and {*map(type, container)} == {int}:
            return any_of(_tests_among(item, container))
    return quantify(True, map(partial(_alike, item), container), _code_of(container))


def _identical(a: Any, b: Any) -> Any:
    if (a is None or b is None) and isinstance(other := b if a is None else a, Traced):
        return type(other).is_none(other)
    if DataType in (type(a), type(b)) and as_dtype(a) and as_dtype(b):
        # An array's dtype may stand for torch's, which `is` compares.
        return not (isinstance(a, str) or isinstance(b, str)) and a == b
    if not (is_number(a) and is_number(b)) or not isinstance(a, Scalar) | isinstance(b, Scalar):
        return Traced.is_same(a, b) if isinstance(a, Traced) else a is b
    if "bool" in (kind_of(a), kind_of(b)):
        return kind_of(a) == kind_of(b) and a == b
    raise refusal("a run-time number has no identity for `is` to test", "compare with ==")


_COMPARISONS: dict[str, Comparison] = {
    **{"Eq": _equal, "NotEq": _unequal, "In": _contains, "Is": _identical},
    **{"Lt": partial(_ordered, operator.lt), "LtE": partial(_ordered, operator.le)},
    **{"Gt": partial(_ordered, operator.gt), "GtE": partial(_ordered, operator.ge)},
    "NotIn": lambda a, b: logical_not(_contains(a, b)),
    "IsNot": lambda a, b: logical_not(_identical(a, b)),
}


def compare(left: Any, name: str, right: Any, *later: Any) -> Any:
    """A comparison chain; `later` alternates operators and operands not yet evaluated."""
    first = _COMPARISONS[name](left, right)
    if not later:
        return first

    def link(name: str, operand: Callable[[], Any]) -> Any:
        nonlocal right
        left, right = right, operand()
        return _COMPARISONS[name](left, right)

    links = map(partial, repeat(link), later[::2], later[1::2])
    return short_circuit(first, links, False, later[1::2], is_flat=False)
