"""Makes derived host code fit to read: each number is worked out once, and each check made once."""

from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.control_flow import results_of
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import all_ops, erase, ops_in
from ascpy.dialects.intrinsics.traits import has
from ascpy.operator.host_values import ASSERTS, HostOp, is_evaluation

_SUFFIXES = {"Size": "_size", "rank": "_ndim", "Slice": "_part", "shape": "_shape"}
_SUFFIXES |= {"dtype": "_dtype", "present": "_is_given"}


def equal_in(test: SSAValue) -> Iterator[tuple[SSAValue, ...]]:
    """The pairs that are equal if a condition holds."""
    op: Any = test.owner
    if type(op) is HostOp and op.symbol.data == "==":
        yield op.inputs
    elif type(op) is values.ArithOp and op.operator.data == "eq":
        yield from [op.inputs] if op.inputs[0].type is types.INT64 else []
    elif type(op) is values.ArithOp and op.operator.data == "and":
        yield from (pair for each in op.inputs for pair in equal_in(each))
    elif type(op) is control.IfOp:
        then, otherwise = results_of(op)
        if values.constant_of(otherwise) is False or otherwise is op.condition:
            yield from (*equal_in(op.condition), *equal_in(then))


def name_of(value: SSAValue) -> str:
    """For a shape or a number that may have none in Python."""
    op: Any = value.owner
    if isinstance(op, Block):
        function = op.parent_op()
        return function.names[value.index] if type(function) is control.FuncOp else "length"  # type: ignore[attr-defined]
    if op.label:
        return str(op.label)
    if type(op) is values.LoadOp:
        return name_of(values.root_of(op.place))
    if type(op) is not HostOp or op.form.data in ("braces", "same", "infix"):
        return "length" if type(value.type) is types.ScalarType else "shape"
    whole = name_of(op.inputs[0]).removesuffix("_shape")
    if op.form.data != "item":
        return whole + _SUFFIXES.get(op.symbol.data, "")
    at = values.constant_of(op.inputs[1])
    return whole + ("_length" if at is None else "_last" if at == -1 else f"_shape_{abs(at)}")


def tidy(function: control.FuncOp) -> None:
    _share(function.body, ChainMap(), ChainMap())
    for op in reversed(all_ops(function)):
        if has(op, ASSERTS) and is_evaluation(test := op.inputs[0]):
            evaluation: Any = test.owner
            users = [use.operation for use in evaluation.inputs[0].uses]
            if sum(user.parent is op.parent for user in users) > 1:
                erase(op)
                erase(evaluation)
    for op in all_ops(function):
        if type(op) is HostOp and op.form.data in ("item", "method", "member", "same"):
            is_shared = op.results[0].first_use and not op.results[0].has_one_use()
            op.label = name_of(op.results[0]) if is_shared else op.label


def _is_trivial(test: SSAValue) -> bool:
    op = test.owner
    is_reflexive = type(op) is values.ArithOp and op.operator.data in ("eq", "le", "ge")
    is_integer = is_reflexive and values.is_integer(op.inputs[0])  # type: ignore[union-attr]
    return values.constant_of(test) is True or (is_integer and len(set(op.inputs)) == 1)  # type: ignore[union-attr]


def _share(block: Block, seen: ChainMap[Any, Any], equal: ChainMap[Any, Any]) -> None:
    for op in ops_in(block):
        for at, value in enumerate(op.inputs):
            while value in equal:
                value = op.operands[at] = equal[value]
        if isinstance(op, HostOp | values.ArithOp | values.ConvertOp):
            (result,) = op.results
            first = seen.setdefault(
                (op.name, result.type, *op.inputs, *op.properties.items()), result
            )
            if first is not result:
                first.owner.label = first.owner.label or op.label
                result.replace_all_uses_with(first)
                erase(op)
        elif has(op, ASSERTS):
            test = op.inputs[0]
            if _is_trivial(test) or (type(test.owner) is not values.ConstantOp and test in seen):
                erase(op)
                continue
            seen[test] = True
            # What is made inside a choice is gone after it.
            pairs = equal_in(test) if type(test.owner) is not control.IfOp else ()
            for first, second in pairs:
                if first is not second and values.constant_of(second) is None:
                    equal[second] = first
        for region in op.regions:
            _share(region.block, seen.new_child(), equal.new_child())
