"""The arguments that a kernel may write."""

import pytest

from ascpy.analysis.argument_uses import written_arguments
from support.traces import ADDRESS, Trace

PUT = "@asc.jit\ndef put(tensor, n):\n    if n:\n        return\n    tensor.set_value(0, 1.0)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('asc.printf("%f", gm(x).get_value(0))', set()),
        ("gm(y + 1)[2:].set_value(0, gm(x).get_value(0))", {1}),
        ("(gm(x) if n else gm(z)).set_value(0, 1.0)", {0, 2}),
        ("put(gm(x), n)\nput(gm(y), n)", {0, 1}),
        ('asc.inline("// anything")', {0, 1, 2}),
    ],
)
def test_written_arguments(body, expected):
    trace = Trace(f"x: {ADDRESS}, y: {ADDRESS}, z: {ADDRESS}, n: int", body, PUT, "outline-helpers")
    assert written_arguments(trace.module) == expected
