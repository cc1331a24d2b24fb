"""Finds the floats that are made from integers and then decide one, or a comparison.

float32 holds integers only up to 2**24, so these are where a count could silently change.
"""

from collections import defaultdict

from xdsl.ir import SSAValue

from ascpy.analysis.reaching_definitions import Definitions, Meeting
from ascpy.analysis.searches import closure
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.values import COMPARISONS, constant_of, is_integer

# A float that is compared with a smaller constant is a proportion, not a count.
_LEAST_COUNT = 2**16


def _is_float(value: SSAValue) -> bool:
    return value.type is types.ScalarType.of("float32")


def _is_from_integer(value: SSAValue) -> bool:
    return type(value.owner) is values.ConvertOp and is_integer(value.owner.source)


def deciding_floats(definitions: Definitions) -> set[SSAValue]:
    def sources(value: SSAValue) -> list[SSAValue]:
        op = value.owner
        if type(op) is values.ArithOp:
            return [] if op.operator.data == "order" else list(op.inputs)
        return list(definitions.of(value))

    rounded: list[SSAValue] = []
    compared: list[SSAValue] = []
    for op in definitions.users:
        if type(op) is values.ConvertOp and is_integer(op.result):
            rounded += filter(_is_float, op.inputs if op.result.type is not types.BOOL else ())
        elif type(op) is values.ArithOp and op.operator.data in (*COMPARISONS, "order"):
            constants = [c for c in map(constant_of, op.inputs) if c is not None]
            if all(abs(constant) >= _LEAST_COUNT for constant in constants):
                compared += filter(_is_float, op.inputs)

    feeds: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    every = closure([*rounded, *compared], sources)
    for value in every:
        for source in sources(value):
            feeds[source].append(value)
    counted = closure(filter(_is_from_integer, every), feeds.__getitem__)
    leaves = (
        v
        for v in every
        if v not in counted and not sources(v) and type(v.owner) is not values.ConstantOp
    )
    data = [leaf for leaf in leaves if not isinstance(leaf, Meeting)]
    # A comparison of data, such as a mean, is float32's to decide.
    measured = closure(data, feeds.__getitem__)
    found = counted.keys() & closure(
        [*rounded, *(v for v in compared if v not in measured)], sources
    )
    orders = (
        op for op in definitions.users if type(op) is values.ArithOp and op.inputs[-1] in found
    )
    return found | {op.result for op in orders if op.operator.data == "order"}
