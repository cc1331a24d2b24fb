"""IR that a release wrote must open whole in every later one. The saved files never change."""

from pathlib import Path

import pytest

from ascpy.dialects.saved import FORMAT_VERSION, parse_module, print_module
from ascpy.emit.files import emit
from ascpy.passes.pipeline import run_pipeline

FOLDER = Path(__file__).with_name("saved_ir")
SAVED = sorted(FOLDER.glob("format*/*.mlir"))


def test_each_released_format_has_saved_files():
    assert all(list(FOLDER.glob(f"format{n}/*.mlir")) for n in range(1, FORMAT_VERSION))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_saved_ir_opens_whole_and_compiles(path):
    text = path.read_text()
    module = parse_module(text, path.name)
    printed = print_module(module, parsed_from=path.name)
    added = printed.replace(", ub>", ">").replace(', core = "vector"', "")
    assert added.splitlines()[1:] == text.splitlines()[1:]
    kernel, stage = path.stem.split(".")
    if stage == "trace":
        run_pipeline(module)
    assert f"void {kernel}(" in emit(module).files[f"{kernel}.cpp"]
