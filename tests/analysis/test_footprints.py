import pytest

from ascpy.analysis.accesses import accesses_of
from ascpy.analysis.footprints import Footprints
from ascpy.analysis.symbols import Symbols
from support.traces import ADDRESS, Trace


def extent_in_x(statement, with_elements=False):
    trace = Trace(f"x: {ADDRESS}, n: int", f"a = asc.LocalTensorAuto(f32, 512)\n{statement}")
    symbols = Symbols(trace.program)
    (access,) = [a for a in accesses_of(trace.program, symbols.aliases) if a.is_global]
    return Footprints(symbols, with_elements)(access), symbols(trace["n"])


def test_a_count_from_an_offset():
    extent, n = extent_in_x("asc.data_copy(a, gm(x + 3)[2 * n :], n * 8)")
    assert extent.start.key == ((n * 2 + 3) * 32).key
    assert extent.length.key == (n * 8 * 32).key
    assert extent.is_dense


@pytest.mark.parametrize(("gap", "nbytes"), [(0, 120), (8, 136)])
def test_rows_end_before_the_last_gap(gap, nbytes):
    params = f"asc.DataCopyExtParams(3, 40, 0, {gap}, 0)"
    extent, _ = extent_in_x(f"asc.data_copy_pad(gm(x), a, {params})")
    assert (extent.length.constant, extent.is_dense) == (8 * nbytes, gap == 0)


def test_an_element_counts_only_on_request():
    assert extent_in_x("gm(x).set_value(5, 1.0)")[0].length is None
    assert extent_in_x("gm(x).set_value(5, 1.0)", with_elements=True)[0].length.constant == 6 * 32
