"""Floats against CPython: quotients that decide integers, signed zeros, infinities and NaN."""

import itertools
import math
import random

import numpy as np

from support.number_cases import FAULT, Cases

QUOTIENTS = [
    *["a / 256", "a / b", "a / -3", "a * 0.5", "1.5 * a", "(a + 255) / 256.0", "float(a) / b"],
    *["a / b + 0.5", "-(a / 4) / 3", "a / 1e3", "a / 2 - b / 8", "float(a)", "a / 3 * 0.25"],
]
COUNTS = [0, 1, -1, 5, -6, 384, 2**24 + 1, -(2**24) - 3, 2**31 + 129, 10**12 + 500, 2**44 - 1]


def test_rounding_a_quotient_of_integers_is_exact():
    roundings = ["math.ceil({})", "math.floor({})", "int({})", "round({})", "math.trunc({})"]
    texts = [rounding.format(q) for rounding in roundings for q in QUOTIENTS]
    texts += ["q = a / b\nmath.ceil(q)", "def half(n):\n    return n / 2\nround(half(a))"]
    cases = Cases(texts)
    assert "float" not in cases.compiled.source.replace("float x", "")
    for (index, text), a, b in itertools.product(enumerate(texts), COUNTS, [-4, 0, 7]):
        assert cases.run(index, a, b) == cases.expected(index, a, b), (text, a, b)


def test_integers_compare_exactly_with_floats_and_quotients():
    pairs = [("a", "x"), ("x", "u"), ("a / 2", "b"), ("b", "a / 2"), ("a * 0.5", "b + 0.5")]
    pairs += [("a / -2", "-8388608.5"), ("x", "16777217"), ("float(a)", "2 * b")]
    texts = [f"{p} {s} {q}" for p, q in pairs for s in ("<", "<=", "==", "!=", ">", ">=")]
    cases = Cases(texts)
    floats = [2.0**24, 2.0**63, 2.0**64, math.nan, -math.inf]
    for index, text in enumerate(texts):
        integers = [2**24 - 1, 2**24, 2**24 + 1] + [2**63 - 1] * ("x" in text)
        for a, x in itertools.product(integers, floats if "x" in text else [0.0]):
            given = {"a": a, "b": 2**23, "u": 2 * a + 1 if a > 2**25 else a, "x": x}
            assert cases.run(index, **given) == cases.expected(index, **given), (text, given)


def test_a_count_that_float32_changes_is_a_fault():
    texts = [
        *["int(a * 0.9)", "math.ceil(a / 3 * 2)", "round(a * x)", "int(a // 2.0)", "int(a + x)"],
        *[
            "a * 0.1 > b * 0.1",
            "a / 3 > b / 3",
            "b < a * 0.99999999",
            "int(min(a / 2, 1e9))",
            "math.ceil(a / 256)",
        ],
        "q = a / 256 if b else 1.0\nmath.ceil(q)",
        "q = 0.0\nfor i in range(2):\n    q += a\nint(q)",
        "q = a * 1.5\nif b < 0:\n    q = 0.5\nmath.floor(q)",
        "def share(n):\n    if n < 0:\n        return 0.0\n    return n / 4\nmath.ceil(share(a))",
    ]
    cases, rng = Cases(texts), random.Random(0)
    large = [2**24 + 1, 2**60 + 1, *(rng.randrange(2**22, 2**34) for _ in range(40))]
    for index, text in enumerate(texts):
        for a in (0, 1, 12, 1001):
            assert cases.run(index, a, 7, x=0.5) == cases.expected(index, a, 7, x=0.5), (text, a)
        for a in large:
            expected = cases.expected(index, a, a - 1, x=0.5)
            assert cases.run(index, a, a - 1, x=0.5) in (expected, FAULT), (text, a)


def test_data_that_meets_a_large_count_is_plain_float32():
    texts = [
        "x / a > 1e5",
        "a * 0.1 > 3",
        "a / b < 0.9",
        "int(b * x)",
        "int(a.cast(asc.float32))",
        "a < a * 0.3",
    ]
    cases, x = Cases(texts), float(np.float32(0.7))
    results = [cases.run(index, 2**24 + 1, 10, x=x) for index in range(len(texts))]
    assert results == [False, True, False, int(np.float32(10) * np.float32(0.7)), 2**24, False]


def test_signed_zeros_infinities_and_nan():
    ys = [-0.0, 0.0, 1.0, -1.0, 0.1, -3e38, 1e-30, math.inf, -math.inf, math.nan]
    ys = [float(np.float32(y)) for y in ys]
    choose = "y = 0.0\n" + "".join(
        f"if a == {n}:\n    y = float('{y!r}')\n" for n, y in enumerate(ys)
    )
    binary = ["x // y", "x % y", "divmod(x, y)[0]", "min(x, y)", "max(x, y)", "x * y", "x - y"]
    unary = ["-x", "abs(x)", "x + 0", "0 + x", "x - 0", "0 - x", "x * 0", "x * 1", "x + -0.0"]
    unary += ["x // 1", "x % -1", "x * -0.0", "x**1", "+x", "min(x, 0.0)", "max(-0.0, x)"]
    unary += ["x or -0.0", "sum([x])", "a * -0.0", "0 / (a - 20)", "-0.0 if x else 0.0"]
    unary += [f"float({rounding}(x))" for rounding in ("round", "math.floor", "math.ceil")]
    cases = Cases([*(choose + text for text in binary), *unary], np.float32)
    xs = [*ys, -0.5, 0.5, 2.5, -3.5, 0.49999997, 8388607.5, 1677721.5, -7e10, 2e38]
    for index, text in enumerate([*binary, *unary]):
        for a, x in itertools.product(range(len(ys) if text in binary else 1), xs):
            x = float(np.float32(x))
            expected = cases.expected(index, a, x=x)
            if text.startswith("float(") and abs(x) > 2**63:
                expected = FAULT
            with np.errstate(over="ignore"):
                expected = expected if expected == FAULT else float(np.float32(expected))
            assert repr(cases.run(index, a, x=x)) == repr(expected), (text, x, ys[a])
