"""Finds the floats that are made from integers and then decide one, or a comparison.

float32 holds integers only up to 2**24, so these are where a count could silently change.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from xdsl.ir import SSAValue

from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.values import COMPARISONS, constant_of, is_integer
from ascpy.emit.dataflow import Meeting, Origins

# A float that is compared with a smaller constant is a proportion, not a count.
_LEAST_COUNT = 2**16


def _is_float(value: SSAValue) -> bool:
    return value.type is types.ScalarType.of("float32")


def _is_from_integer(value: SSAValue) -> bool:
    return type(value.owner) is values.ConvertOp and is_integer(value.owner.source)


def deciding_floats(origins: Origins) -> set[SSAValue]:
    def sources(value: SSAValue) -> list[SSAValue]:
        op = value.owner
        if type(op) is values.ArithOp:
            return [] if op.prop("operator") == "order" else list(op.inputs)
        return list(origins.of(value))

    rounded: list[SSAValue] = []
    compared: list[SSAValue] = []
    for op in origins.users:
        if type(op) is values.ConvertOp and is_integer(op.result):
            rounded += filter(_is_float, op.inputs if op.result.type is not types.BOOL else ())
        elif type(op) is values.ArithOp and op.prop("operator") in (*COMPARISONS, "order"):
            constants = [c for c in map(constant_of, op.inputs) if c is not None]
            if all(abs(constant) >= _LEAST_COUNT for constant in constants):
                compared += filter(_is_float, op.inputs)

    feeds: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    every = _closure([*rounded, *compared], sources)
    for value in every:
        for source in sources(value):
            feeds[source].append(value)
    counted = _closure(filter(_is_from_integer, every), feeds.__getitem__)
    leaves = (
        v for v in every - counted if not sources(v) and type(v.owner) is not values.ConstantOp
    )
    data = [leaf for leaf in leaves if not isinstance(leaf, Meeting)]
    # A comparison of data, such as a mean, is float32's to decide.
    measured = _closure(data, feeds.__getitem__)
    found = counted & _closure([*rounded, *(v for v in compared if v not in measured)], sources)
    orders = (op for op in origins.users if type(op) is values.ArithOp and op.inputs[-1] in found)
    return found | {op.result for op in orders if op.prop("operator") == "order"}


def _closure(roots: Iterable[SSAValue], step: Any) -> set[SSAValue]:
    found: set[SSAValue] = set()
    pending = list(roots)
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += step(value)
    return found
