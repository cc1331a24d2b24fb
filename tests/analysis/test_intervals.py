"""An interval holds whatever CPython computes from its operands."""

import math
import operator
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascpy.analysis.intervals import computed, hull, within

BINARY = {
    **{name: getattr(operator, name) for name in "add sub mul floordiv mod xor lt eq".split()},
    **{"and": operator.and_, "or": operator.or_, "min": min, "max": max},
    **{"shl": operator.lshift, "shr": operator.rshift},
    "div": lambda a, b: math.trunc(Fraction(a, b)),
    "rem": lambda a, b: a - b * math.trunc(Fraction(a, b)),
}
# The least value, a member and the greatest.
members = st.lists(
    st.integers(-9, 70) | st.integers(-(2**63), 2**64 - 1), min_size=3, max_size=3
).map(sorted)


@given(members, members)
def test_a_result_is_within_its_bounds(a, b):
    for name, function in BINARY.items():
        found = computed(name, (a[0], a[2]), (b[0], b[2]))
        divisors = [y for y in b if y or name not in ("div", "floordiv", "rem", "mod")]
        for result in (function(x, y) for x in a for y in divisors) if found else ():
            assert found[0] <= result <= found[1], name
    for name in ("neg", "invert", "abs"):
        low, high = computed(name, (a[0], a[2]))
        assert all(low <= getattr(operator, name)(x) <= high for x in a), name


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("sub", (0, 10), (3, 4), (-4, 7)),
        ("mul", (-2, 3), (-5, 4), (-15, 12)),
        ("floordiv", (-7, 7), (0, 2), (-7, 7)),
        ("floordiv", (-7, 9), (2, 2), (-4, 4)),
        ("div", (-7, 9), (2, 2), (-3, 4)),
        ("div", (-7, 9), (-3, 3), (-9, 9)),
        ("mod", (-100, 100), (8, 8), (0, 7)),
        ("rem", (-100, 100), (8, 8), (-7, 7)),
        ("and", (-100, 100), (0, 12), (0, 12)),
        ("or", (0, 5), (0, 8), (0, 15)),
        ("shr", (-8, 8), (1, 100), (-4, 4)),
        ("shl", (1, 1), (0, 64), None),
        ("xor", (-1, 5), (0, 1), None),
    ],
)
def test_bounds_are_tight(name, a, b, expected):
    assert computed(name, a, b) == expected


def test_hull_and_within():
    assert hull((1, 2), (-3, 0), (5, 5)) == (-3, 5)
    assert within((1, 2), (1, 2)) and not within((1, 3), (1, 2)) and not within((0, 2), (1, 2))
