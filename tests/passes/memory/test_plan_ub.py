import re

import numpy as np
import pytest

import ascpy as asc
from ascpy.dialects.target import UB_BYTES
from support.ir_text import assert_round_trips
from support.kernels import define, gm, refused


def kernel_of(body, **names):
    lines = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    head = "@asc.jit\ndef kernel(x: asc.GlobalAddress, n: int):\n    x_gm = gm(x)\n"
    return define(head + lines, gm=gm, Auto=asc.LocalTensorAuto, f32=asc.float32, **names).kernel


def places(body):
    """The address and the size of each tensor, as the C++ spells them; in a TBuf, the offset."""
    source = " ".join(kernel_of(body).compile(asc.float32, 0).source.split())
    found = re.findall(r"LocalTensor<\w+> (\w+)\(AscendC::TPosition::\w+, (.*?), (\w+)\);", source)
    parts = re.findall(r"(\w+) = \w+\.GetWithOffset<\w+>\((\w+), (.*?)\);", source)
    found += [(name, offset, size) for name, size, offset in parts]
    return {name: (address, size) for name, address, size in found}


def test_sizes_are_whole_blocks():
    assert places("""
a, b, c = Auto(f32, 9), Auto(asc.int8, (3, 11)), Auto(f32, [2, 4])
asc.duplicate(a, 0, 9)
asc.duplicate(b, 0, 33)
asc.duplicate(c, 0, 8)
asc.duplicate(b, 1, 33)
asc.duplicate(a, b.get_size(), 9)
""") == {"a": ("0", "16"), "b": ("64", "64"), "c": ("128", "8")}


def test_a_tensor_that_a_loop_reads_lasts_to_the_end_of_the_loop():
    found = places("""
weight = Auto(f32, 64)
asc.duplicate(weight, 2, 64)
for i in range(n):
    first, second, third = Auto(f32, 64), Auto(f32, 64), Auto(f32, 64)
    asc.abs(first, weight, 64)
    asc.abs(second, first, 64)
    asc.abs(third, second, 64)
""")
    assert [address for address, _ in found.values()] == ["0", "256", "512", "256"]


def test_tensors_go_around_what_is_placed_by_hand():
    assert places("""
pipe, queue = asc.TPipe(), asc.TQue()
pipe.init_buffer(queue, 2, 1000)
placed = asc.LocalTensor(f32, asc.TPosition.VECIN, 2304, 64)
small, large = Auto(f32, 64), Auto(f32, 72)
asc.add(small, large, placed, 64)
""") == {"placed": ("256", "64"), "small": ("0", "64"), "large": ("512", "72")}


STREAM = """
for start in range(0, n, {size}):
    loaded, result = Auto(f32, {size}), Auto(f32, {other})
    asc.data_copy(loaded, x_gm[start:], 64)
    asc.abs(result, loaded, 64)
    asc.data_copy(x_gm[start:], result, 64)
"""


@pytest.mark.parametrize(
    ("size", "other", "doubled"),
    [(15872, 15872, "loaded result"), (40000, 64, "result"), (31744, 31744, "")],
)
def test_second_buffers_are_given_up_largest_first(size, other, doubled):
    found = places(STREAM.format(size=size, other=other))
    assert [name for name, (address, _) in found.items() if "slot" in address] == doubled.split()


def test_the_largest_tile_counts_every_buffer():
    found = places(
        "pipe, buffer = asc.TPipe(), asc.TBuf()\npipe.init_buffer(buffer, 10000)\n"
        "tile = asc.largest_tile(8)" + STREAM.format(size="tile", other="2 * tile")
    )
    assert int(found["loaded"][1]) == (UB_BYTES - 10016) // (2 * 3 * 4) // 8 * 8


def test_each_loop_has_its_own_largest_tile():
    second = STREAM.format(size="wide", other="64").replace("loaded", "again")
    found = places(
        "tile, wide = asc.largest_tile(), asc.largest_tile(limit=30000)"
        + STREAM.format(size="tile", other="tile")
        + second
    )
    assert (found["loaded"][1], found["again"][1]) == ("15872", "29952")


def test_overflow_lists_every_buffer():
    kernel = kernel_of("""
pipe, queue = asc.TPipe(), asc.TQue()
pipe.init_buffer(queue, 2, 1024)
early = Auto(f32, 64)
asc.duplicate(early, 0, 64)
left = Auto(f32, 32000)
right = Auto(f32, 32000)  # here
asc.abs(left, right, 64)
""")
    text = " ".join(refused(kernel, asc.float32, 0).split())
    assert "needs 258,048 bytes of UB here, and the limit is 253,952" in text
    for row in (
        "queue 2,048 bytes (line 5) of the TPipe",
        "early 256 bytes (line 6) not in use here",
        "left 128,000 bytes (line 8) in use here",
        "right 128,000 bytes (line 9) in use here",
    ):
        assert row in text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Auto(f32, 0)  # here", "must be a positive integer"),
        ("Auto(f32, (4, 1.5))  # here", "must be a positive integer"),
        ("Auto(f32, 2**40)  # here", "needs 4,398,046,511,104 bytes"),
        ("asc.largest_tile(n)  # here", "takes constant integers"),
        ("t = Auto(f32, n)  # here\nasc.abs(t, t, asc.largest_tile())", "known only at run time"),
        ("t = Auto(f32, 8)\nasc.abs(t, t, 16)  # here", "its buffer has 32"),
        (
            "last = Auto(f32, 8)\nfor i in range(n):\n    t = Auto(f32, 8)  # here\n"
            "    asc.abs(t, last, 8)\n    last = t",
            "lasts for one iteration",
        ),
        (
            "t = Auto(f32, 8)\nif n > 8:\n    t = Auto(f32, n)  # here\n"
            "asc.abs(Auto(f32, n), t, 8)",
            "outlives the branch",
        ),
        (
            "t = Auto(f32, 8)\npipe, buffer = asc.TPipe(), asc.TBuf()\n"
            "pipe.init_buffer(buffer, n * 4)  # here\nasc.abs(t, t, 8)",
            "computed too late",
        ),
    ],
)
def test_refusals(body, message):
    assert re.search(message, refused(kernel_of(body), asc.float32, 0))


@asc.jit
def run_time_sizes(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int, tile: int, taken: int):
    x_gm, y_gm, pipe, buffer = gm(x), gm(y), asc.TPipe(), asc.TBuf()
    pipe.init_buffer(buffer, taken * 4)
    asc.duplicate(buffer.get(asc.float32), 3, taken)
    ones = asc.LocalTensorAuto(asc.float32, 8)
    asc.duplicate(ones, 1, 8)
    for start in range(0, n, tile):
        count = min(tile, n - start)
        loaded, result = (asc.LocalTensorAuto(asc.float32, tile) for _ in range(2))
        shape = asc.DataCopyExtParams(1, count * 4)
        asc.data_copy_pad(loaded, x_gm[start:], shape, asc.DataCopyPadExtParams(asc.float32))
        addend = buffer.get(asc.float32).get_value(taken - 1) + ones.get_value(7)
        asc.adds(result, loaded, addend, count)
        asc.data_copy_pad(y_gm[start:], result, shape)


@pytest.mark.parametrize("tile", [1001, 15000, 20001])
def test_run_time_sizes_are_doubled_only_where_they_fit(tile):
    x = np.arange(70001, dtype=np.float32)
    y = np.empty_like(x)
    run_time_sizes[1](x, y, x.size, tile, 999)
    np.testing.assert_array_equal(y, x + 4)


def test_run_time_sizes_that_overflow_are_a_fault():
    x = np.zeros(70001, np.float32)
    with pytest.raises(asc.KernelFault, match="ub-overflow"):
        run_time_sizes[1](x, x.copy(), x.size, 40000, 999)


def test_every_stage_survives_as_text():
    assert_round_trips(run_time_sizes, asc.float32, asc.float32, 0, 0, 0)
    tiled = kernel_of("tile = asc.largest_tile()" + STREAM.format(size="tile", other="tile"))
    assert_round_trips(tiled, asc.float32, 0)
