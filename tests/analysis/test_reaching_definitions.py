"""The stores that a read of a variable may find, which also tests the walk in `dataflow`."""

import pytest

from ascpy.analysis.reaching_definitions import Definitions, Meeting
from ascpy.analysis.searches import closure
from ascpy.dialects.asc.control import functions_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.traits import Prints
from support.traces import Trace

SHOW = 'asc.printf("%d", v)'
PICK = "@asc.jit\ndef pick(n, v):\n    if n:\n        return v\n    return 7"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"if n:\n    v = 2\n{SHOW}", {1, 2}),
        (f"if n:\n    v = 2\nelse:\n    v = 3\n{SHOW}", {2, 3}),
        (f"for i in range(n):\n    {SHOW}\n    v = 2", {1, 2}),
        (f"for i in range(n):\n    v = 2\n    if i:\n        break\n    v = 3\n{SHOW}", {1, 2, 3}),
        (
            f"for i in range(n):\n    {SHOW}\n    v = 2\n    if i:\n        continue\n    v = 3",
            {1, 2, 3},
        ),
        (f"for i in range(n):\n    {SHOW}\n    if i:\n        v = 2\n        break\nn = v", {1}),
        (f"while True:\n    v = 2\n    if n:\n        break\n    v = 3\n{SHOW}", {2}),
        (f"v = pick(n, v + 0 if n else 4)\n{SHOW}", {1, 4, 7}),
    ],
)
def test_the_constants_that_reach_a_use(body, expected):
    trace = Trace("n: int", f"v = 1\n{body}", PICK, through="outline-helpers")
    definitions = Definitions(functions_of(trace.module))
    (shown,) = trace.program.calls(Prints)
    found = closure(shown.inputs[-1:], definitions.of)
    assert {constant_of(v) for v in found if not isinstance(v, Meeting)} - {None} == expected
    assert shown in definitions.users
