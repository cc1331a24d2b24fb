"""Each pass on tiles, from the IR text that the earlier passes leave to the text that it gives."""

import numpy as np
import pytest
from click.testing import CliRunner

from ascpy.cli.main import main
from ascpy.dialects.saved import print_module
from ascpy.passes.pipeline import passes_through, run_pipeline
from support.kernels import define

ROWS = "for i in asc.tiles(x.shape[0]):\n        "
CENTRE = ROWS + "out[i, :] = x[i, :] - x[i, :].max(1, keepdims=True)"

# The pass, the body and the shape of a kernel, and how often some text is there before and after.
CASES = [
    ("settle-shapes", CENTRE, (999, 500), {"tile.broadcast": (1, 0)}),
    (
        "fuse-tiles",
        CENTRE,
        (999, 500),
        {"tile.load": (2, 0), "tile.read": (0, 1), "tile.group": (0, 1)},
    ),
    ("fuse-tiles", "out[...] = (x + 1).T.T", (9, 9), {"tile.pick": (3, 0), "tile.loop": (0, 1)}),
    ("widen-loops", "out[...] = x", (999, 500), {"!tile.axis": (0, 1), '"col"': (3, 0)}),
    ("meet-cores", "out[...] = x\n    x[...] = out[::-1]", (99, 500), {"sync_all": (0, 1)}),
    ("meet-cores", "out[...] = x\n    print(x[0, 0])", (99, 500), {"sync_all": (0, 0)}),
    ("split-reductions", CENTRE, (2, 99_999), {"sync_all": (0, 1), "tile.fold": (1, 2)}),
    ("split-reductions", CENTRE, (99, 99_999), {"sync_all": (0, 0)}),
    (
        "stream-tiles",
        CENTRE,
        (999, 500),
        {"tile.copy": (0, 2), "tile.sweep": (0, 2), "asc.for": (0, 1)},
    ),
    ("stream-tiles", CENTRE, (99, 99_999), {"tile.copy": (0, 3), "asc.for": (0, 3)}),
    ("lower-copies", CENTRE, (999, 500), {"tile.copy": (2, 0), "asc.data_copy_pad_": (0, 3)}),
    ("lower-copies", "out[:, :9] = x[:, ::50][:, :9]", (99, 500), {"load_nddma": (0, 1)}),
    (
        "vectorise",
        CENTRE,
        (999, 512),
        {"asc.invoke": (0, 1), "local_mem_bar": (0, 1), "gather": (0, 0)},
    ),
    ("vectorise", CENTRE, (999, 3), {"reg_gather": (0, 2), "reg_reduce": (0, 0)}),
    ("lower-checks", CENTRE, (999, 500), {"asc.trap": (0, 1)}),
]


def around(name, body, shape, folder):
    kernel = define(f"@asc.jit\ndef kernel(x: asc.Tensor, out: asc.Tensor):\n    {body}\n").kernel
    arrays = [np.zeros(shape, np.float32) for _ in range(2)]
    module = kernel.trace(kernel.specialise(arrays, {}, launch=False)._replace(cores=64))
    run_pipeline(module, passes_through(name)[:-1])
    (path := folder / "input.mlir").write_text(before := print_module(module))
    return before, CliRunner().invoke(main, ["opt", str(path), "-p", name], catch_exceptions=False)


@pytest.mark.parametrize(("name", "body", "shape", "counts"), CASES)
def test_pass(name, body, shape, counts, tmp_path):
    before, result = around(name, body, shape, tmp_path)
    assert result.exit_code == 0, result.output
    assert {text: (before.count(text), result.output.count(text)) for text in counts} == counts


def test_check_cuts_refuses_a_reduction_of_one_tile(tmp_path):
    _, result = around("check-cuts", ROWS + "out[i, :] = x[i, :].max(0)", (9, 9), tmp_path)
    assert result.exit_code == 1 and "where tiles are cut" in result.output


KERNEL = "import ascpy as asc\n@asc.jit\ndef k(x: asc.Tensor, out: asc.Tensor):\n    out[...] = x\n"


@pytest.mark.parametrize(
    ("flags", "status", "text"),
    [
        ("--shape 64x100 --shape x=100", 0, "int64_t x_shape_0, int64_t x_stride_0"),
        ("--shape 64x100 --stop-after trace", 0, "tile.store"),
        ("", 2, "--shape x=LENGTHS"),
        ("--shape 64x-1", 2, "give the lengths"),
        ("--shape 64 --shape y=3", 2, "no kernel has that parameter"),
        ("--shape 64 --shape x=3", 1, "do not broadcast"),
    ],
)
def test_the_command_takes_shapes(flags, status, text, tmp_path):
    (path := tmp_path / "k.py").write_text(KERNEL)
    result = CliRunner().invoke(
        main, ["compile", str(path), "--dtype", "int8", *flags.split(), "-o", "-"]
    )
    assert (result.exit_code, text in result.output) == (status, True), result.output
