"""The ranges of a kernel's integers."""

import itertools
import random

import pytest

from ascpy.analysis.value_ranges import Ranges
from support.traces import Trace, random_expression

INT64 = -(2**63), 2**63 - 1


def test_counters_choices_and_calls():
    trace = Trace(
        "n: int",
        """
        size = min(max(n, 0), 100)
        pick = 3 if n > 0 else size - 200
        core = asc.get_block_idx() + 1
        for up in range(2, size):
            for down in range(up, -5, -1):
                asc.printf("%d", down)
        """,
    )
    ranges = Ranges(trace.program)
    found = {name: ranges(trace[name]) for name in ("n", "size", "pick", "core", "up", "down")}
    assert found == {
        **{"n": INT64, "size": (0, 100), "pick": (-200, 3), "core": (1, 65_535)},
        **{"up": (2, 99), "down": (-4, 99)},
    }
    assert Ranges(trace.program, {trace["n"]: (7, 7)}).constant(trace["size"]) == 7


def test_a_variable_is_bounded_by_all_of_its_stores():
    trace = Trace(
        "n: int",
        """
        slot, count = 0, 5
        for _ in range(n):
            slot ^= 1
            count += 1
        half, total = slot * 8, count - 5
        """,
    )
    ranges = Ranges(trace.program)
    assert ranges(trace["half"]) == (0, 8)
    assert ranges(trace["total"]) == (0, INT64[1] - 5)


def test_only_a_trusted_check_keeps_a_product_from_wrapping():
    trace = Trace("n: int", "product = max(n, 0) * 3")
    assert Ranges(trace.program)(trace["product"]) == (0, INT64[1])
    assert Ranges(trace.program, trusts_checks=False)(trace["product"]) == INT64


def test_a_long_chain_needs_no_recursion():
    trace = Trace("n: int", "t = n % 2\nfor _ in asc.static_range(1500):\n    t += 1\nend = t * 2")
    assert Ranges(trace.program)(trace["end"]) == (3000, 3002)


@pytest.mark.parametrize("seed", range(4))
def test_cpython_stays_within_them(seed):
    generator = random.Random(seed)
    texts = [random_expression(generator, "ab", 3) for _ in range(25)]
    trace = Trace("a: int, b: int", "\n".join(f"v{n} = 1 - {t}" for n, t in enumerate(texts)))
    ranges = Ranges(trace.program, {trace["a"]: (-6, 9), trace["b"]: (0, 5)})
    for n, text in enumerate(texts):
        low, high = ranges(trace[f"v{n}"])
        code = compile(f"1 - {text}", "", "eval")
        results = [
            eval(code, {"a": a, "b": b}) for a, b in itertools.product(range(-6, 10), range(6))
        ]
        assert -(2**40) < low <= min(results) and max(results) <= high < 2**40, text
