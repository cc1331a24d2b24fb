"""The edits that every pass makes keep xDSL's uses, and the user's lines and names."""

from xdsl.ir import Block
from xdsl.pattern_rewriter import RewritePattern

from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import location, ops_in, replace, retype
from ascpy.dialects.asc.values import ArithOp, ConstantOp
from ascpy.passes.rewriting import rewrite


def negated_constant():
    constant = ConstantOp.make((), types.INT64, location("k.py", 3, 5), value=1)
    user = ArithOp.make(constant.results, types.INT64, operator="neg")
    return constant, user, Block([constant, user])


def test_a_replacement_takes_the_line_the_name_and_the_uses():
    old, user, block = negated_constant()
    old.label = "width"
    replace(old, new := ConstantOp.make((), types.INT64, value=2))
    assert ops_in(block) == [new, user]
    assert (new.location, new.label) == (location("k.py", 3, 5), "width")
    assert user.inputs == tuple(user.operands) == (new.result,)
    assert [use.operation for use in new.result.uses] == [user]


def test_a_retyped_result_keeps_its_uses():
    constant, user, _ = negated_constant()
    retype(constant.result, types.UINT64)
    assert user.inputs[0].type is types.UINT64
    assert [use.operation for use in constant.result.uses] == [user]


def test_the_fast_builder_makes_what_xdsl_makes():
    _, made, _ = negated_constant()
    created = ArithOp.create(
        operands=made.inputs, result_types=[types.INT64], properties=dict(made.properties)
    )
    assert created.inputs == made.inputs
    assert made.clone().is_structurally_equivalent(created)


def test_every_op_that_a_pattern_puts_in_its_place_takes_the_line():
    class Twice(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            rewriter.replace(op, [ConstantOp.make((), types.INT64, value=n) for n in (2, 3)])

    old, _, block = negated_constant()
    assert rewrite([old], Twice())
    assert [op.location for op in ops_in(block)[:2]] == [location("k.py", 3, 5)] * 2
