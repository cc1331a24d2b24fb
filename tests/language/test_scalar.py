"""Run-time arithmetic against CPython's, and against folded constants."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, gm

DRIVER = """
@asc.jit
def kernel(left: asc.GlobalAddress, right: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    lefts, rights, results = gm(left), gm(right), gm(out)
    for i in range(n):
        a, b = lefts.get_value(i), rights.get_value(i)
        for k, value in enumerate([{}]):
            results.set_value(i * {} + k, value)
"""


def run(expressions, pairs, left, right, result):
    kernel = define(
        DRIVER.format(", ".join(expressions), len(expressions)), gm=gm, math=math
    ).kernel
    lefts, rights = np.array([a for a, _ in pairs], left), np.array([b for _, b in pairs], right)
    out = np.zeros((len(pairs), len(expressions)), result)
    kernel[1](lefts, rights, out, len(pairs))
    expected = [
        [
            eval(expression, {"a": a.item(), "b": b.item(), "math": math})
            for expression in expressions
        ]
        for a, b in zip(lefts, rights, strict=True)
    ]
    return out, np.array(expected, result)


COMPARISONS = [f"a {symbol} b" for symbol in ("<", "<=", ">", ">=", "==", "!=")]
INTEGER = [
    *[f"a {symbol} b" for symbol in ("+", "-", "*", "//", "%", "&", "|", "^")],
    *[
        "-a",
        "~a",
        "abs(a)",
        "min(a, b)",
        "max(a, b, -1)",
        "a >> abs(b)",
        "a << (b & 7)",
        "a**2 % 9",
    ],
    *["a // 2", "a % 2", "a // -2", "7 % b", "a > -1", "a < 2.5", "a == 1e30", "-3 - a - b"],
    *["a - (b - 1)", "a * (b // 3)", "- -a", "(a < b) + (a != 0)", "(a < 0) ^ (b < 0)", "not a"],
    *COMPARISONS,
]


@pytest.mark.parametrize(
    ("left", "right"),
    [(np.int64, np.int64), (np.int8, np.uint8), (np.uint32, np.int32), (np.uint16, np.uint16)],
)
def test_integers_of_any_width_compute_as_python_does(left, right):
    def values(dtype):
        limits = np.iinfo(dtype)
        every = [-(2**31), -128, -7, -1, 0, 1, 2, 7, 127, 255, 65535, 2**31 - 1]
        return [value for value in every if limits.min <= value <= limits.max]

    pairs = [(a, b) for a in values(left) for b in values(right) if b]
    np.testing.assert_array_equal(*run(INTEGER, pairs, left, right, np.int64))


def test_uint64_beside_signed_integers():
    pairs = [*itertools.product([0, 5, 2**63, 2**64 - 1], [-(2**63), -1, 0, 5])]
    expressions = [*COMPARISONS, "a >> 60", "a % 7", "a // 3", "a & b", "a > -1", "a - a < 1"]
    np.testing.assert_array_equal(*run(expressions, pairs, np.uint64, np.int64, np.uint64))


def test_floats():
    values = [-7.5, -4.0, -2.5, -0.5, 0.25, 1.5, 2.0, 3.0, 1000.125]
    expressions = [
        *[f"a {symbol} b" for symbol in ("+", "-", "*", "/", "//", "%")],
        *["-a", "abs(a)", "min(a, b)", "max(a, 1)", "int(a)", "round(a)", "a**2", "a or b"],
        *["math.floor(a)", "math.ceil(a)", "float(int(a))", "bool(a)", "1 / b", *COMPARISONS],
    ]
    pairs = [*itertools.product(values, values)]
    np.testing.assert_array_equal(*run(expressions, pairs, np.float32, np.float32, np.float32))


def test_floats_that_are_not_finite():
    pairs = [*itertools.product([math.nan, math.inf, -1.0, 0.0, 1e30], [math.nan, -math.inf, 3.0])]
    expressions = ["min(a, b)", "max(a, b)", "a % b", "not a", "a < math.inf", *COMPARISONS]
    np.testing.assert_array_equal(*run(expressions, pairs, np.float32, np.float32, np.float32))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_compute_in_float32(dtype):
    pairs = [(300.0, 3), (-1.5, -7)]
    expressions = ["a * a", "a + b", "b * 0.5", "b / 2", "int(a)", "a if b > 0 else 0.5"]
    np.testing.assert_array_equal(*run(expressions, pairs, dtype, np.int32, np.float32))


def test_folded_and_run_time_values_agree():
    @asc.jit
    def kernel(out: asc.GlobalAddress, n):
        results = gm(out)
        for index, value in enumerate([n // 2, n % 2, n * 0.5, n / 2]):
            results.set_value(index, value)

    for n in (-7, asc.ConstExpr(-7)):
        out = np.zeros(4, np.float32)
        kernel[1](out, n)
        assert out.tolist() == [-4, 1, -3.5, -3.5]


def test_an_offset_is_widened_before_the_multiply():
    @asc.jit
    def kernel(x: asc.GlobalAddress, row: asc.int32, pitch: asc.int32):
        gm(x)[row * pitch :].set_value(0, 7)

    assert "static_cast<int64_t>(row) * pitch" in kernel.compile(asc.uint8, 1, 1).source
    # Untouched pages of zeros take no memory.
    x = np.zeros(2**31 + 2**17, np.uint8)
    kernel[1](x, 2**15 + 1, 2**16)
    assert x[2**31 + 2**16] == 7


def test_cast_keeps_the_low_bits():
    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        gm(out).set_value(0, n.cast(asc.int8))

    out = np.zeros(1, np.int8)
    kernel[1](out, 300)
    assert out[0] == np.int64(300).astype(np.int8)


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("g.set_value(0, 10 // (n - 300))", "bad-argument"),
        ("g.set_value(0, int(1.0 / (n - 300)))", "bad-argument"),
        ("g.set_value(0, n)", "bad-argument"),
        ("g.set_value(0, (1 << n) & 1)", "bad-argument"),
        ("g.set_value(0, asc.array(asc.int8, 4)[n])", "out-of-bounds"),
        ("for i in range(0, 4, n - 300): g.set_value(0, 1)", "bad-argument"),
        ("assert n < 100, f'n is {n}'", "bad-argument"),
    ],
)
def test_what_python_raises_for_is_a_fault(statement, kind):
    source = (
        f"@asc.jit\ndef kernel(x: asc.GlobalAddress, n: int):\n    g = gm(x)\n    {statement}\n"
    )
    with pytest.raises(asc.KernelFault) as caught:
        define(source, gm=gm).kernel[1](np.zeros(1, np.int8), 300)
    assert (caught.value.kind, caught.value.line) == (kind, 4)
    assert "assert" not in statement or "n is 300" in str(caught.value)


def test_a_uint64_variable_may_go_below_zero(capsys):
    def count_down(total: asc.uint64, tile: asc.uint64):
        remaining, found = total, total
        while remaining > 0:
            remaining -= tile
        if total > tile:
            found = -1
        print(remaining, found)

    count_down(10, 4)
    expected = capsys.readouterr().out
    asc.jit(count_down)[1](10, 4)
    assert capsys.readouterr().out == expected
