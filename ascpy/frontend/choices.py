"""Expressions that evaluate only one of their operands, and results that come by several paths."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Attribute, Block, SSAValue

from ascpy.dialects.asc.control import IfOp, YieldOp
from ascpy.dialects.asc.types import PlaceType
from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.frontend.merging import Path, Unmergeable, as_stored, common_type, merge, traced_like
from ascpy.frontend.mutation import Watch
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.scalar import Scalar, is_number, kind_of, truth
from ascpy.language.traced import plain

Thunk = Callable[[], Any]
# The blocks that were open at the end of a path, the innermost last.
PathEnd = Sequence[Block]


def operands_at(ends: Sequence[PathEnd], values: Sequence[Any], kind: Attribute) -> list[SSAValue]:
    """Each value as `kind`, converted at the end of its own path."""
    operands = []
    for blocks, value in zip(ends, values, strict=True):
        with current().appending_to(*blocks):
            operands.append(as_stored(value, kind, "this value"))
    return operands


def through_variables(
    ends: Sequence[PathEnd], values: Sequence[Any], close: Callable[[], object]
) -> Any:
    """Merges values through variables declared before the op that `close` adds."""
    builder = current()
    variables: dict[Path, VarOp] = {}

    def store(path: Path, leaves: Sequence[Any]) -> None:
        kind = common_type(leaves)
        variables[path] = builder.add(VarOp, (), PlaceType.of(kind))
        for blocks, operand in zip(ends, operands_at(ends, leaves, kind), strict=True):
            with builder.appending_to(*blocks):
                builder.add(StoreOp, [variables[path].result, operand])

    def load(path: Path, leaves: Sequence[Any]) -> Any:
        place = variables[path].result
        return traced_like(leaves, builder.add(LoadOp, [place], place.type.content).result)

    merge(values, store)
    close()
    return merge(values, load)


def choose(test: Any, if_true: Thunk, if_false: Thunk) -> Any:
    if not isinstance(test, Scalar):
        return if_true() if test else if_false()
    builder = current()
    condition = test.operand(builder)
    watch = Watch([("this expression", thunk) for thunk in (if_true, if_false)], ())
    arms, values = [], []
    for thunk in (if_true, if_false):
        builder.open(Block())
        values.append(thunk())
        arms.append(builder.close())
    watch.check(None, "on a run-time condition")
    ends = [[arm] for arm in arms]
    try:
        if not all(is_number(plain(value)) for value in values):
            return through_variables(
                ends, values, lambda: builder.add(IfOp, [condition], None, arms)
            )
        kind = common_type(values)
        for arm, operand in zip(arms, operands_at(ends, values, kind), strict=True):
            with builder.appending_to(arm):
                builder.add(YieldOp, [operand])
    except Unmergeable as failure:
        raise refusal(f"this expression {failure}", failure.fix) from None
    return traced_like(values, builder.add(IfOp, [condition], kind, arms).results[0])


def both(first: Any, *rest: Thunk) -> Any:
    """`first and ...`"""
    if not rest:
        return first
    is_bool = isinstance(first, Scalar) and kind_of(first) == "bool"
    return choose(truth(first), _then(both, rest), (lambda: False) if is_bool else (lambda: first))


def either(first: Any, *rest: Thunk) -> Any:
    """`first or ...`"""
    if not rest:
        return first
    is_bool = isinstance(first, Scalar) and kind_of(first) == "bool"
    return choose(truth(first), (lambda: True) if is_bool else (lambda: first), _then(either, rest))


def _then(chain: Callable[..., Any], rest: Sequence[Thunk]) -> Thunk:
    def remainder() -> Any:
        return chain(rest[0](), *rest[1:])

    # So that the watch for Python-side changes looks into the operands.
    remainder.__wrapped__ = tuple(rest)  # type: ignore[attr-defined]
    return remainder
