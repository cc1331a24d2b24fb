"""A message names only the fixes that apply, and those work."""

import textwrap

import pytest

import ascpy as asc
from support.kernels import define, gm, refused


def kernel_with(body, n="int", before=""):
    head = f"import math\n{before}\n@asc.jit\ndef kernel(x: asc.GlobalAddress, n: {n}):\n"
    return define(head + textwrap.indent(body, "    "), gm=gm).kernel


def fix_of(*args, **keywords):
    return refused(kernel_with(*args, **keywords), asc.int64, 2).rpartition("fix: ")[2]


NEEDS = ["[1, 2, 3][{}]", "{{0: 1}}.get({})", "math.sqrt({})", "asc.static_range({})"]
# What the number is, and whether a ConstExpr and whether unrolling is needed to know it.
ORIGINS = [
    ("v = n % 3", True, False),
    ("for v in range(3):", False, True),
    ("for v in range(n):", True, True),
    ("v = gm(x).get_value(n)", False, False),
    ("for v in range(gm(x).get_value(0)):", False, False),
    ("v = asc.get_block_idx() + n", False, False),
]


@pytest.mark.parametrize("need", NEEDS)
@pytest.mark.parametrize(("origin", "constant", "unrolled"), ORIGINS)
def test_a_constant_is_suggested_only_where_there_can_be_one(need, origin, constant, unrolled):
    body = f"{origin}\n{'    ' * origin.endswith(':')}{need.format('v')}  # here"
    fix = fix_of(body)
    assert ("ConstExpr" in fix, "static_range" in fix) == (constant, unrolled)
    if constant or unrolled:
        body = body.replace("in range", "in asc.static_range")
        kernel_with(body, "asc.ConstExpr[int]" if constant else "int").compile(asc.int64, 2)


def test_jit_is_suggested_only_for_a_function_that_lacks_it_and_branches():
    sign = "def sign(v):\n    return 1 if v > 0 else -1  # here"
    assert "decorate sign with @asc.jit" in fix_of("sign(n)", before=sign)
    kernel_with("sign(n)", before=f"@asc.jit\n{sign}").compile(asc.int64, 2)
    for line in ("sorted([v, 1])", "[k for k in (1, 2) if k > v]"):
        assert "@asc.jit" not in fix_of(f"v = n\n{line}  # here")
        assert "@asc.jit" not in fix_of("f(n)", before=f"def f(v):\n    {line}  # here")


def test_assert_is_suggested_only_for_a_raise_on_a_run_time_path():
    assert "`assert`" in fix_of("if n:\n    return\nraise ValueError  # here")
    assert "`assert`" not in fix_of("raise ValueError  # here")
    assert "`assert`" not in fix_of("if n:\n    [][0]  # here")


@pytest.mark.parametrize("line", ["min([])", "(n, 1) < (n, 'a')", "'%d' % 'a'", "range(1.5)", "nn"])
def test_a_python_mistake_is_the_user_s(line):
    assert "as you would Python" in fix_of(f"{line}  # here")


def test_an_internal_error_is_not_the_user_s(monkeypatch):
    monkeypatch.setattr("ascpy.frontend.constructs.Home.meet", None)
    fix = fix_of("if n:  # here\n    n = 1\nprint(n)")
    assert "fault in ascpy" in fix and "as you would Python" not in fix


def test_deep_data_is_not_called_recursion():
    body = "deep = [n]\nfor _ in asc.static_range(9000):\n    deep = [deep]\ndeep == [1]  # here"
    assert "recurs" not in refused(kernel_with(body), asc.int64, 2).partition("fix: ")[0]
