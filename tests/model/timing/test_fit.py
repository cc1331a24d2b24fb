"""The timing model against the vendor's measurements that benchmarks/timing_fit lists."""

import pytest
from timing_fit import cube_rows, stream_rows, vector_rows
from timing_fit.rows import TOLERANCES, clear_pairs, compare

# A row of the cube core takes seconds, so the benchmark alone runs them all.
QUICK = ("1 core, tile 256", "GELU through UB", "scales with every fourth", "64 x 512 B")
FITTED = (
    *stream_rows.FITTED,
    *vector_rows.FITTED,
    *(row for row in cube_rows.FITTED if row.name in QUICK),
)


@pytest.mark.parametrize("row", FITTED, ids=str)
def test_published_row(row):
    for each in compare(row):
        assert each.modelled == pytest.approx(each.published, rel=TOLERANCES[each.measure])


def test_variants_are_ranked_as_on_the_device():
    pairs = list(clear_pairs(each for row in FITTED for each in compare(row)))
    assert len(pairs) > 30
    assert [(fast, slow) for fast, slow in pairs if fast.modelled >= slow.modelled] == []
