import pytest

from ascpy.analysis.accesses import accesses_of
from ascpy.analysis.aliases import Aliases
from support.traces import ADDRESS, Trace

TENSORS = "a = asc.LocalTensorAuto(f32, 64)\nb = asc.LocalTensorAuto(f32, 64)\n"
DOUBLE = """
@asc.vf
def double(dst, src):
    value, mask = asc.reg.RegTensor(f32), asc.reg.create_mask(f32)
    asc.reg.load_align(value, src)
    asc.reg.add(value, value, value, mask)
    asc.reg.store_align(dst, value, mask)
"""


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("asc.data_copy(a, gm(x + 8)[8:], 64)", "MTE2 writes a, MTE2 reads x"),
        ("asc.data_copy(gm(x), b[8:], 8)", "MTE3 writes x, MTE3 reads b"),
        ("asc.add(a, a, b, 64)", "V writes a, V reads a, V reads b"),
        ("a.set_value(0, b.get_value(n))", "S reads b, S writes a"),
        ("asc.duplicate(a if n else b, 1.0, 64)", "V writes a, V writes b"),
        ("double(a, b)", "V writes a, V reads b"),
        ('asc.printf("%d", a.get_size())', ""),
    ],
)
def test_which_pipe_touches_which_root(statement, expected):
    trace = Trace(f"x: {ADDRESS}, n: int", TENSORS + statement, DOUBLE)
    found = [
        f"{a.pipe.name} {'reads' * a.reads}{'writes' * a.writes} {trace.names([a.root])}"
        for a in accesses_of(trace.program, Aliases(trace.program))
    ]
    assert ", ".join(found) == expected
