"""A pass writes in ascpy's own language."""

import pytest

import ascpy as asc
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import saved
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.control import ForOp, IfOp, kernels_of
from ascpy.dialects.asc.verifier import verify
from ascpy.passes.tile.writing import choose, loop, minimum, named, number, when, writing

KERNEL = """
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["n"]}> (%n: !asc.scalar<int64>) {
  %one = asc.constant() <{value = 1}> : !asc.scalar<int64>
  %more = asc.arith(%n, %one) <{operator = "add"}> : !asc.scalar<int64> loc("k.py":7:3)
}
"""


def kernel():
    module = saved.parse_module(KERNEL, "k.mlir")
    return module, kernels_of(module)[0]


def test_additions_go_before_the_anchor_and_take_its_line():
    module, function = kernel()
    anchor, n = function.body.last_op, function.body.args[0]
    with writing(function) as writer, writer.before(anchor), loop("row", 0, number(n)) as row:
        with when(row > 1):
            named(choose(row < 9, minimum(row, 4), 1), "size")
    verify(module)
    assert isinstance(anchor.prev_op, ForOp) and anchor is function.body.last_op
    inside = all_ops(anchor.prev_op)
    assert {position_of(op.location).line for op in inside} == {7}
    assert [op.label for op in inside if isinstance(op, IfOp)] == [None, "size"]
    assert saved.print_module(module).count("<{value = 1}>") == 1


def test_a_refusal_names_the_line_of_the_anchor():
    _, function = kernel()
    with pytest.raises(CompileError) as caught, writing(function) as writer:
        with writer.before(function.body.last_op):
            asc.number(300, asc.uint8)
    assert caught.value.position[:2] == ("k.py", 7)
