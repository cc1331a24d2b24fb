"""Copies ops with their names and lines, faster than xDSL's `clone`, and tells copies alike."""

from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.control import ScopeOp
from ascpy.dialects.asc.values import ConstantOp


def copy_of(op: AscOp, copies: dict[SSAValue, SSAValue]) -> AscOp:
    """`copies` has the stand-in of each value that has one, and gains those that `op` defines."""
    blocks = []
    for region in op.regions:
        blocks.append(block := Block(arg_types=region.block.arg_types))
        copies.update(zip(region.block.args, block.args, strict=True))
        for inner in ops_in(region.block):
            block.add_op(copy_of(inner, copies))
    operands = [copies.get(value, value) for value in op.inputs]
    made = op.make(operands, tuple(op.result_types), op.location, blocks)
    made.properties, made.attributes = dict(op.properties), dict(op.attributes)
    copies.update(zip(op.results, made.results, strict=True))
    return made


def fingerprint(root: ScopeOp) -> tuple[tuple[Any, ...], list[SSAValue]]:
    """What the op's body does, and the values from outside that it uses, in order of first use."""
    numbers: dict[SSAValue, int] = {arg: n for n, arg in enumerate(root.body.args)}
    captured: list[SSAValue] = []
    key: list[Any] = [root.symbol.data.partition(".")[0], *root.body.arg_types]

    def number(value: SSAValue) -> Any:
        if type(value.owner) is ConstantOp:
            return value.type, value.owner.value
        if value not in numbers:
            numbers[value] = len(numbers)
            captured.append(value)
        return numbers[value], value.type

    def visit(block: Block) -> None:
        for op in ops_in(block):
            if type(op) is ConstantOp:
                continue
            key.append((op.name, *map(number, op.inputs), *op.result_types, *op.properties.items()))
            for value in (*op.results, *[a for region in op.regions for a in region.block.args]):
                numbers[value] = len(numbers)
            for region in op.regions:
                visit(region.block)
                key.append("end")

    visit(root.body)
    return tuple(key), captured
