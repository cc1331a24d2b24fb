"""A counted float sum in a kernel that has no TPipe."""

import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import source_with

SUM = "asc.reduce_sum(f, f, f, n)\n"


@asc.jit
def sums(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int):
    values = asc.LocalTensor(asc.float32, addr=0, tile_size=512)
    found, scratch = (asc.LocalTensor(asc.float32, addr=at, tile_size=8) for at in (2048, 2080))
    asc.data_copy(values, gm(x), 512)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.reduce_sum(found, values, scratch, n)
    gm(y).set_value(0, found.get_value(0))
    # Two repeats of three lanes, which counter mode would read as three elements.
    asc.reduce_sum(found[1:], values, scratch, 3, 2, 8)
    asc.set_mask_count()
    asc.reduce_sum(found[2:], values[8:], scratch, n - 8)
    asc.reduce_sum(found[3:], values, scratch, 3, 2, 8)
    asc.set_mask_norm()
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for index in range(1, 4):
        gm(y).set_value(index, found.get_value(index))


@pytest.mark.parametrize("n", [9, 200, 512])
def test_the_scalar_unit_waits_and_the_mask_mode_is_kept(n):
    x, y = np.random.default_rng(n).integers(-99, 99, 512).astype(np.float32), np.zeros(4, "f")
    sums[1](x, y, n)
    assert y.tolist() == [x[:n].sum(), x[:3].sum() + x[64:67].sum(), x[8:n].sum(), x[:3].sum()]


def test_it_round_trips_without_a_pipe():
    source = sums.compile(asc.float32, asc.float32, 0).source
    assert "TPipe" not in source
    assert "InitSocState" in source
    assert_round_trips(sums, asc.float32, asc.float32, 0)


@pytest.mark.parametrize(
    "before",
    [
        "own = asc.TPipe()\n",
        "if n:\n    asc.set_mask_count()\n",
        "asc.compare(f, f, asc.CMPMODE.LT, 64, dense)\n",
    ],
)
def test_beside_a_pipe_it_keeps_the_count_form(before):
    source = source_with(before + SUM)
    assert source.count("AscendC::TPipe") == 1
    assert "SetFlag" not in source
