"""Copies ops with their names and lines, at a fraction of the cost of xDSL's `clone`."""

from xdsl.ir import Block, SSAValue

from ascpy.dialects.asc.base import AscOp, ops_in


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
