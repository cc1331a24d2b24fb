"""Whether two accesses can touch the same bytes, and within how many of their loops."""

import pytest

from ascpy.analysis.access_map import AccessMap, bits_in
from ascpy.dialects.target import Pipe
from support.traces import ADDRESS, Trace


@pytest.mark.parametrize(
    ("stored", "loaded", "depth"),
    [
        ("i * 64", "i * 64", 1),
        ("i * 64", "i * 64 + 63", 1),
        ("i * 64", "i * 64 + 64", None),
        # What one iteration stores, the next loads.
        ("i * 64 + 64", "i * 64", 1),
        ("0", "64", None),
        ("i * 64", "n * 64", None),
        ("i * 64", "n", 1),
    ],
)
def test_a_store_and_a_later_load(stored, loaded, depth):
    trace = Trace(
        f"x: {ADDRESS}, n: int",
        f"""
        t, g = asc.LocalTensor(f32, asc.TPosition.VECCALC, 0, 64), gm(x)
        for i in range(n):
            asc.data_copy(g[{stored}:], t, 64)
            asc.data_copy(t, g[{loaded}:], 64)
        """,
    )
    memory = AccessMap(trace.kernel)
    (store,), (load,) = (bits_in(memory.in_gm & memory.on_pipe[p]) for p in (Pipe.MTE3, Pipe.MTE2))
    assert memory.meeting(store, load) == depth


def test_tensors_meet_by_their_addresses():
    trace = Trace(
        "",
        """
        for address in asc.static_range(0, 384, 128):
            asc.duplicate(asc.LocalTensor(f32, asc.TPosition.VECCALC, address, 64), 0.0, 64)
        """,
    )
    memory = AccessMap(trace.kernel)
    assert [memory.meeting(0, later) for later in (1, 2)] == [0, None]
    assert memory.writes == memory.on_pipe[Pipe.V] == 0b111
