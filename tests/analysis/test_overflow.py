"""Which integer operations may overflow, and which of those may wrap."""

import pytest

from ascpy.analysis.overflow import Overflows
from ascpy.analysis.reaching_definitions import Definitions
from support.traces import Trace


@pytest.mark.parametrize(
    ("factor", "use", "expected"),
    [
        ("n % 1000", "product", "fits"),
        ("n", "product", "checked"),
        ("n", "product & 255", "wraps"),
        ("n", "(product + 1).cast(asc.uint8)", "wraps"),
        ("n", "(product >> 4) & 255", "checked"),
    ],
)
def test_a_product_wraps_where_only_its_low_bits_are_used(factor, use, expected):
    trace = Trace("n: int", f'product = {factor} * 31\nasc.printf("%d", {use})')
    overflows, op = Overflows(Definitions([trace.kernel]), {}), trace["product"].owner
    found = "fits" if not overflows.may_overflow(op) else ("checked", "wraps")[overflows.wraps(op)]
    assert found == expected
