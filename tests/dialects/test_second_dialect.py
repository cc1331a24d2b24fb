"""Another dialect's ops and types are read, verified, copied and printed beside those of `asc`."""

import pytest
from xdsl.ir import Dialect
from xdsl.irdl import irdl_op_definition, region_def, traits_def, var_operand_def, var_result_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import ParseError

from ascpy.dialects.asc.base import AscOp, InvalidOpError, all_ops, require
from ascpy.dialects.asc.control import LoopOp, kernels_of
from ascpy.dialects.asc.types import AscType
from ascpy.dialects.asc.verifier import verify
from ascpy.dialects.saved import parse_module, print_module, reader
from ascpy.passes.copying import copy_of
from ascpy.passes.pipeline import run_pipeline


class GridType(AscType):
    name = "toy.grid"

    @classmethod
    def accepts(cls, data):
        return len(data) == 2


@irdl_op_definition
class SplitOp(AscOp):
    name = "toy.split"
    traits = traits_def(Pure())
    args = var_operand_def()
    parts = var_result_def()

    def verify_place(self, place):
        require(isinstance(place.loop, EachOp), "it belongs in a toy.each")


@irdl_op_definition
class EachOp(LoopOp):
    name = "toy.each"
    args = var_operand_def()
    region = region_def("single_block")


GRID = "!toy.grid<!asc.scalar<float32>, [4, 8]>"
TEXT = f"""\
// asc IR, format 2
builtin.module {{
  asc.func() <{{symbol = "k", kind = "kernel", core = "vector", arg_names = ["g"]}}> (%g: {GRID}) {{
    toy.each(%g) as "row" (%row: {GRID}) {{
      %0, %1 = toy.split(%row) : {GRID} : {GRID}
      %2 = toy.split(%1) : {GRID}
      asc.break()
    }}
  }}
}}
"""


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    monkeypatch.setitem(
        reader.DIALECTS, "toy", lambda: Dialect("toy", [SplitOp, EachOp], [GridType])
    )
    monkeypatch.setattr(reader, "_context", reader._context.__wrapped__)


def test_it_comes_back_from_its_text_and_from_a_copy():
    module = parse_module(TEXT, "in")
    verify(module)
    assert print_module(module, "in") == TEXT
    copied = type(module)([copy_of(kernels_of(module)[0], {})])
    verify(copied)
    assert print_module(copied, "in") == TEXT


def test_its_own_rules_are_verified():
    with pytest.raises(InvalidOpError, match=r"it belongs in a toy\.each"):
        verify(parse_module(TEXT.replace("toy.each(%g)", "asc.once()"), "in"))


def test_its_pure_ops_are_dead_code():
    run_pipeline(module := parse_module(TEXT, "in"), ["dead-code"])
    assert [op.name for op in all_ops(module)] == ["asc.func", "toy.each", "asc.break"]


def test_its_loops_count_towards_the_limit():
    depth = reader.MAX_LOOPS + 1
    with pytest.raises(ParseError, match="loops are nested too deeply"):
        parse_module("toy.each() {\n" * depth + "}" * depth, "in")
