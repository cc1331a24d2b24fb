"""Numbers that follow from a kernel's arguments, so that a launch can work them out beforehand.

An example gives values to some arguments: the shapes and strides of one launch. Code that is
compiled for it keeps guards, the conditions under which it serves another launch too.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Block, Operation, SSAValue

from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.attributes import attribute_of, literal_of
from ascpy.dialects.intrinsics.traits import Gives, Result, has

# A constant; ("argument", position); or an operator and its operands.
Formula: TypeAlias = int | tuple[Any, ...]
Example: TypeAlias = Mapping[int, int]

# In an example, the position of the number of cores. It is there only if they can all meet.
CORES = -1

DIVISIONS = ("div", "floordiv", "rem", "mod")
_MAX_PARTS = 400
_OPERATORS: dict[str, tuple[str, Callable[..., Any]]] = {
    **{"add": ("({} + {})", operator.add), "sub": ("({} - {})", operator.sub)},
    **{"mul": ("({} * {})", operator.mul), "neg": ("(-{})", operator.neg)},
    **{"min": ("min({}, {})", min), "max": ("max({}, {})", max)},
    # C++'s division is recorded only where nothing is negative.
    **dict.fromkeys(["div", "floordiv"], ("({} // {})", operator.floordiv)),
    **dict.fromkeys(["rem", "mod"], ("({} % {})", operator.mod)),
    **{"and": ("({} & {})", operator.and_), "or": ("({} | {})", operator.or_)},
    **{"eq": ("({} == {})", operator.eq), "ne": ("({} != {})", operator.ne)},
    **{"lt": ("({} < {})", operator.lt), "le": ("({} <= {})", operator.le)},
    **{"gt": ("({} > {})", operator.gt), "ge": ("({} >= {})", operator.ge)},
    "if": ("({1} if {0} else {2})", lambda test, a, b: a if test else b),
}


class _Unknown(Exception):
    pass


def formula_of(value: SSAValue, is_kernel: Callable[[Block], bool]) -> Formula | None:
    """None unless it is integer arithmetic on the arguments of a block that `is_kernel`."""
    parts = 0

    def visit(value: SSAValue) -> Formula:
        nonlocal parts
        parts += 1
        op: Any = value.owner
        if parts > _MAX_PARTS or not values.is_integer(value):
            raise _Unknown
        if isinstance(op, Block) and is_kernel(op):
            return "argument", value.index  # type: ignore[attr-defined]
        if type(op) is values.ConstantOp:
            return int(values.constant_of(value))
        if type(op) is values.ConvertOp and op.mode.data != "cast":
            return visit(op.source)
        if type(op) is values.ArithOp and op.operator.data in _OPERATORS:
            return str(op.operator.data), *map(visit, op.inputs)
        if type(op) is control.IfOp:
            arms: list[Any] = [region.block.last_op for region in op.regions]
            return "if", visit(op.condition), *[visit(arm.inputs[0]) for arm in arms]
        if has(op, Gives(Result.CORE_COUNT)):
            return "argument", CORES
        raise _Unknown

    try:
        return visit(value)
    except _Unknown:
        return None


def folded(formula: Formula, argument: Callable[[int], Any], apply: Callable[..., Any]) -> Any:
    if isinstance(formula, int):
        return formula
    name, *operands = formula
    if name == "argument":
        return argument(operands[0])
    return apply(name, *[folded(operand, argument, apply) for operand in operands])


def arguments_in(formula: Formula) -> set[int]:
    found: set[int] = set()
    folded(formula, found.add, lambda *_: None)
    return found


def computed(name: str, *operands: int) -> int | None:
    """One operator on constants; None if it is none of a formula's, or divides by zero."""
    try:
        return int(_OPERATORS[name][1](*operands))
    except (KeyError, ZeroDivisionError):
        return None


def evaluated(formula: Formula, example: Example) -> int | None:
    def apply(name: str, *operands: Any) -> int | None:
        return None if None in operands else computed(name, *operands)

    found: int | None = folded(formula, example.get, apply)
    return found


def function_of(formulas: Sequence[Formula]) -> Callable[[Example], tuple[int, ...] | None]:
    """Evaluates them all, quickly enough for each launch."""

    def spell(name: str, *operands: Any) -> str:
        return _OPERATORS[name][0].format(*operands)

    texts = [f"{folded(formula, 'given[{:d}]'.format, spell)}, " for formula in formulas]
    function = eval(f"lambda given: ({''.join(texts)})")

    def safely(example: Example) -> tuple[int, ...] | None:
        try:
            return function(example)  # type: ignore[no-any-return]
        except (KeyError, ZeroDivisionError):
            return None

    return safely


def example_of(layouts: Mapping[int, Sequence[int]], cores: int | None) -> dict[int, int]:
    """From the lengths and strides of each tensor, by its position."""
    found = {at: n for first, own in layouts.items() for at, n in enumerate(own, first + 1)}
    return found if cores is None or not layouts else {**found, CORES: cores}


def declare(kernel: Operation, key: str, items: Sequence[Any]) -> None:
    """Sets one of the lists that a kernel with Tensors has: "example", "guards" and so on."""
    kernel.properties[key] = attribute_of(tuple(items))


def declared(kernel: Operation, key: str) -> tuple[Any, ...]:
    found: tuple[Any, ...] = literal_of(kernel.properties.get(key, ArrayAttr(())))
    return found
