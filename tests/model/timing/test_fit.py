"""The timing model against the vendor's measurements that benchmarks/timing_fit lists."""

import pytest
from timing_fit import FITTED
from timing_fit.rows import TOLERANCES, clear_pairs, compare


@pytest.mark.parametrize("row", FITTED, ids=str)
def test_published_row(row):
    for each in compare(row):
        assert each.modelled == pytest.approx(each.published, rel=TOLERANCES[each.measure])


def test_variants_are_ranked_as_on_the_device():
    pairs = list(clear_pairs(each for row in FITTED for each in compare(row)))
    assert len(pairs) > 30
    assert [(fast, slow) for fast, slow in pairs if fast.modelled >= slow.modelled] == []
