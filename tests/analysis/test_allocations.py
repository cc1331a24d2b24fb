"""How much a kernel takes from its TPipe, on the way through it that takes most."""

import pytest

from ascpy.analysis.allocations import pipe_bytes, placed_range, placed_tensors, queue_mutexes
from ascpy.analysis.value_ranges import Ranges
from support.traces import Trace


def take(size):
    return f"pipe.init_buffer(asc.TBuf(asc.TPosition.VECCALC), {size})"


def ranges_of(body):
    return Ranges(Trace("n: int", f"pipe = asc.TPipe()\n{body}").program)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{take(1)}\n{take(64)}", 96),
        (f"{take(32)}\nif n:\n    {take(64)}\nelse:\n    {take(128)}", 160),
        (f"if n:\n    {take(256)}\n    return\n{take(128)}", 256),
        (f"{take(256)}\npipe.reset()\n{take(128)}", 256),
        (f"{take(256)}\nif n:\n    pipe.reset()\n{take(128)}", 384),
        (f"while n:\n    if n > 1:\n        {take(32)}\n        break\n    {take(64)}", 96),
    ],
)
def test_the_heaviest_way(body, expected):
    assert pipe_bytes(ranges_of(body)) == expected


def test_sizes_that_a_run_decides():
    queue = "asc.TQue(asc.TPosition.VECIN, 1)"
    ranges = ranges_of(f"pipe.init_buffer({queue}, 2, n % 100 + 40)\n{take(32)}")
    assert (pipe_bytes(ranges, min), pipe_bytes(ranges, max)) == (2 * 64 + 32, 2 * 160 + 32)
    assert queue_mutexes(ranges) == 2


def test_a_placed_tensor_may_touch_whole_blocks():
    ranges = ranges_of("t = asc.LocalTensor(f32, asc.TPosition.VECCALC, 64 + n % 2 * 256, 9)")
    assert [placed_range(op, ranges) for op in placed_tensors(ranges.program)] == [(64, 384)]
