"""What depends on the core's index: through values, variables, jumps and UB."""

import pytest

from ascpy.analysis.dependence import Dependence, tainted
from ascpy.dialects.intrinsics.traits import Gives, Prints, Result, has
from support.traces import Trace

SHOW = 'asc.printf("%d", v)'
TENSOR = "t = asc.LocalTensorAuto(asc.int64, 4)\nt.set_value(0, core)\nt.set_value(1, n)"


@pytest.mark.parametrize(
    ("body", "depends"),
    [
        (f"v = n * 2\n{SHOW}", False),
        (f"v = n * core\n{SHOW}", True),
        (f"if core:\n    v = 1\n{SHOW}", True),
        (f"if n:\n    {SHOW}\n    v = core\nn = v", False),
        (f"for _ in range(n):\n    {SHOW}\n    v = core", True),
        (f"if core:\n    return\n{SHOW}", True),
        (f"{SHOW}\nif core:\n    return", False),
        (f"for _ in range(n):\n    {SHOW}\n    if core:\n        break", True),
        (f"for _ in range(n):\n    {SHOW}\n    if core:\n        continue\n    n += 1", False),
        (f"{TENSOR}\nv = t.get_value(0)\n{SHOW}", True),
        (f"{TENSOR}\nv = t.get_value(1)\n{SHOW}", False),
    ],
)
def test_what_is_shown_or_whether_it_is(body, depends):
    trace = Trace("n: int", f"core, v = asc.get_block_idx(), n\n{body}")
    dependence, (shown,) = Dependence(trace.program), trace.program.calls(Prints)
    needs = [shown, *dependence.reached(shown, trace.kernel)]
    own = tainted(dependence.graph(needs), lambda node: has(node, Gives(Result.CORE_INDEX)))
    assert own.isdisjoint(needs) != depends
