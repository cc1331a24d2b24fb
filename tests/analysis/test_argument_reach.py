"""How far one launch reaches into its arguments."""

from ascpy.analysis.argument_reach import Reach
from support.traces import ADDRESS, Trace


def test_the_last_byte_follows_from_the_numbers_and_the_cores():
    trace = Trace(
        f"x: {ADDRESS}, y: {ADDRESS}, n: int",
        """
        t = asc.LocalTensorAuto(f32, 64)
        for i in range(n):
            asc.data_copy(t, gm(x)[(asc.get_block_idx() * n + i) * 64 :], 64)
        gm(y).set_value(n, 0.0)
        """,
    )
    reach = Reach(trace.kernel, {trace["n"]: 5}, cores=3)
    for name, size in ("x", 3 * 5 * 64 * 4), ("y", 6 * 4):
        assert reach.stays_within(trace[name], size)
        assert not reach.stays_within(trace[name], size - 1)
