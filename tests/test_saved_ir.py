"""IR that a release wrote must open whole in every later one. The saved files never change."""

from pathlib import Path

import numpy as np
import pytest

import ascpy as asc
from ascpy.dialects.asc.verifier import verify
from ascpy.dialects.saved import FORMAT_VERSION, format_version, parse_module, print_module
from ascpy.emit.files import emit
from ascpy.passes.pipeline import run_pipeline

FOLDER = Path(__file__).with_name("saved_ir")
FORMATS = range(1, FORMAT_VERSION + 1)
SAVED = sorted(FOLDER.glob("format*/*.mlir"))


def finished(path):
    verify(module := parse_module(path.read_text(), path.name))
    if path.stem.endswith(".trace"):
        run_pipeline(module)
    elif path.parent.name == "format1":
        # The release that wrote these had no such pass, and so ends a kernel without its barrier.
        run_pipeline(module, ["drain-pipes"])
    return module


def test_each_format_has_saved_files():
    assert {(path.parent.name, format_version(path.read_text())) for path in SAVED} == {
        (f"format{n}", n) for n in FORMATS
    }


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_opens_whole_and_compiles(path):
    text = path.read_text()
    printed = print_module(parse_module(text, path.name), parsed_from=path.name)
    if format_version(text) == 1:
        assert printed.count(", ub>") == text.count("!asc.local<")
        assert printed.count(', core = "vector"') == text.count("asc.func(")
        printed = printed.replace(", ub>", ">").replace(', core = "vector"', "")
    assert printed.splitlines()[1:] == text.splitlines()[1:]
    kernel = path.stem.partition(".")[0]
    assert f"void {kernel}(" in emit(finished(path)).files[f"{kernel}.cpp"]


@pytest.fixture(
    params=[(n, stage) for n in FORMATS for stage in ("trace", "final")], ids="{0[0]}-{0[1]}".format
)
def launch(request):
    """Runs the saved kernel that has the name and the parameters of an empty one."""
    number, stage = request.param

    def run(empty, *args):
        compiled = asc.jit(empty).compile(*args)
        compiled.module = finished(FOLDER / f"format{number}" / f"{empty.__name__}.{stage}.mlir")
        compiled[3](*args)

    return run


def test_a_tile_loop_gives_its_values(launch):
    def axpy(x: asc.GlobalAddress, y: asc.GlobalAddress, out: asc.GlobalAddress, a: float, n: int):
        pass

    x, y = np.random.default_rng(0).standard_normal((2, 70_003), np.float32)
    launch(axpy, x, y, out := np.zeros_like(x), 1.5, x.size)
    np.testing.assert_array_equal(out, x * 1.5 + y)


def test_a_kernel_with_flags_gives_its_values(launch):
    def leaky_relu(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int, slope: float):
        pass

    x = np.random.default_rng(0).standard_normal(70_003, np.float32)
    launch(leaky_relu, x, y := np.zeros_like(x), x.size, 0.125)
    np.testing.assert_array_equal(y, np.where(x > 0, x, x / 8))


class ScaleTiling(asc.Struct):
    rows = asc.Field(asc.int64)
    cols = asc.Field(asc.int64)
    tile_rows = asc.Field(asc.uint16)
    tile_cols = asc.Field(asc.uint16)


def test_a_kernel_with_queues_and_a_struct_gives_its_values(launch):
    def scale(
        x: asc.GlobalAddress,
        scale: asc.GlobalAddress,
        bias: asc.GlobalAddress,
        y: asc.GlobalAddress,
        tiling: ScaleTiling,
    ):
        pass

    factor, bias, *rows = np.random.default_rng(0).standard_normal((39, 301)).astype(np.float16)
    x, tiling = np.stack(rows), ScaleTiling(rows=37, cols=301, tile_rows=5, tile_cols=200)
    launch(scale, x, factor, bias, y := np.zeros_like(x), tiling)
    np.testing.assert_array_equal(y, (x.astype(np.float32) * factor + bias).astype(np.float16))
