"""xDSL's own tools work on our IR."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from xdsl.xdsl_opt_main import xDSLOptMain

from ascpy.dialects.asc.verifier import verify
from ascpy.dialects.saved import parse_module, print_module
from ascpy.emit.files import emit
from ascpy.passes.pipeline import PASSES, run_pipeline

TRACES = sorted(Path(__file__).parents[1].glob("saved_ir/format1/*.trace.mlir"))


def xdsl_opt(text, passes, folder):
    (source := folder / "in.mlir").write_text(text)
    with redirect_stdout(printed := io.StringIO()):
        xDSLOptMain(args=[str(source), "-p", ",".join(passes)]).run()
    verify(module := parse_module(printed.getvalue(), "out.mlir"))
    return module


def test_each_pass_has_the_name_of_its_step():
    assert [step.load().name for step in PASSES.values()] == list(PASSES)


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_xdsl_opt_runs_the_passes_to_the_same_cpp(path, tmp_path):
    module = parse_module(path.read_text(), path.name)
    theirs = xdsl_opt(print_module(module), PASSES, tmp_path)
    run_pipeline(module)
    assert emit(theirs).files == emit(module).files


def test_the_traits_tell_xdsl_what_it_may_merge_and_drop(tmp_path):
    text = """
    asc.func() <{symbol = "k", kind = "kernel", arg_names = ["n"]}> (%n: INT) {
      %a = asc.var(%n) : !asc.place<INT>
      %b = asc.var(%n) : !asc.place<INT>
      %twice = asc.arith(%n, %n) <{operator = "add"}> : INT
      %again = asc.arith(%n, %n) <{operator = "add"}> : INT
      %unused = asc.arith(%n, %n) <{operator = "mul"}> : INT
      %before = asc.load(%a) : INT
      asc.store(%a, %twice)
      %after = asc.load(%a) : INT
      asc.store(%b, %before)
      asc.store(%b, %after)
      asc.store(%b, %again)
    }""".replace("INT", "!asc.scalar<int64>")
    (kernel,) = xdsl_opt(text, ["cse", "dce"], tmp_path).ops
    left = " ".join(op.name.removeprefix("asc.") for op in kernel.body.ops)
    assert left == "var var arith load store load store store store"
