"""The floats whose rounding could change a count."""

from ascpy.analysis.reaching_definitions import Definitions
from ascpy.analysis.rounding import deciding_floats
from support.traces import Trace


def test_only_a_float_from_an_integer_that_decides_one():
    trace = Trace(
        "n: int, scale: asc.float32",
        """
        counted, shown, measured = n * scale, n / scale, scale * scale
        asc.printf("%d %f %d", int(counted), shown, int(measured))
        """,
    )
    assert trace.names(deciding_floats(Definitions([trace.kernel]))) == "counted"
