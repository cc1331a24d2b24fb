"""Generated code compiles as deep and as long as CPython takes it."""

import itertools
import sys

import numpy as np
import pytest

import ascpy as asc
from ascpy.dialects.saved import parse_module, print_module
from support.kernels import define, gm, refused
from support.scalar_programs import indented, on_both

# Long enough to be laid flat; and past Python's recursion limit for a walk, and Clang's 256 braces.
LENGTH, DEEP = 70, 260


def ladder(test, body, length=LENGTH):
    arms = [(f"{'el' * bool(k)}if {test(k)}:", f"    {body(k)}") for k in range(length)]
    return [*itertools.chain(*arms), "else:", "    r = -1"]


def each(text, joint, length=LENGTH):
    return joint.join(text.format(k=k) for k in range(length))


PROGRAMS = {
    "elif": [*ladder(lambda k: f"a == {k}", lambda k: f"r = {3 * k}"), "return r"],
    "tests with effects, and jumps": [
        "r = 0",
        "for i in range(3):",
        *indented(
            ladder(
                lambda k: f"(t := note(log, a + i)) == {k}",
                lambda k: ["r += t", "continue", "break", "return r"][k % 4],
            )
        ),
        "    r += 1000",
        "return r",
    ],
    "conditional": [f"return {each('{k} * b if a == {k} else', ' ')} -1"],
    "conditional pairs": [
        f"x, y = {each('({k}, b) if a == {k} else', ' ')} (0, 1)",
        "return x * y",
    ],
    "comparison": [f"return a < {each('{k} + b', ' < ')}"],
    "sum": [f"return {each('max(a, {k})', ' + ', 500)}"],
    "and": [f"return {each('a - 2 * {k}', ' and ')}"],
    "any": ["return any(a == 2 * k for k in range(400)) + 2 * (a in [*range(9, 9999), 4, 0])"],
}


def sources(programs):
    return [
        "\n".join(["@asc.jit", f"def p{index}(a, b, c, log):", *indented(lines)])
        for index, lines in enumerate(programs)
    ]


def test_long_programs_agree_with_cpython():
    inputs = [(a, 2, 0) for a in (-5, 0, 1, 2, 4, 37, 68, 69, 70)]
    np.testing.assert_array_equal(*on_both(sources(PROGRAMS.values()), inputs))


def kernel_of(lines, head="@asc.jit\ndef kernel(a: int, b: int):\n", tail=""):
    text = head + "\n".join(indented(lines)) + tail
    return define(text, gm=gm).kernel


def deepest_brace(source):
    return max(itertools.accumulate({"{": 1, "}": -1}.get(char, 0) for char in source))


def test_a_chain_whose_tests_need_statements_stays_shallow():
    lines = [
        *ladder(lambda k: f"(t := a * {k}) > b and t < 9", lambda k: f"r = {k}", DEEP),
        "print(r)",
    ]
    limit = sys.getrecursionlimit()
    assert deepest_brace(kernel_of(lines).compile(0, 0).source) < 5
    assert sys.getrecursionlimit() == limit


def test_deep_ir_prints_and_is_read_again():
    kernel = kernel_of([*ladder(lambda k: f"a == {k}", lambda k: f"r = {k}", DEEP), "print(r)"])
    text = print_module(kernel.trace(kernel.specialise((0, 0), {}, launch=False)))
    assert print_module(parse_module(text, "deep.mlir"), "deep.mlir") == text


def test_a_long_chain_of_helpers_is_not_taken_for_recursion():
    helpers = [f"def h{k + 1}(v): return h{k}(v) + 1" for k in range(DEEP)]
    kernel = kernel_of(["def h0(v): return v", *helpers, f"print(h{DEEP}(a))"])
    assert kernel.compile(0, 0).source.count("+ 1") == DEEP


def test_endless_recursion_through_c_does_not_overflow_the_stack():
    def endless(value):
        return sorted([value], key=endless)  # here

    @asc.jit
    def kernel(n: int):
        endless(n)

    assert "endless recurses" in refused(kernel, 0)


def test_what_nests_too_deep_for_the_device_is_refused(monkeypatch):
    monkeypatch.setattr("ascpy.emit.layout.MAX_BRACES", 20)
    lines = ladder(lambda k: f"(t := a * {k}) > 5 and t < 9", lambda k: "reg.duplicate(r, 1)", 30)
    lines = ["r = reg.RegTensor(asc.int32)", *lines[:-2]]
    tail = "\n@asc.jit\ndef kernel(a: int):\n    function(a)"
    with pytest.raises(asc.CompileError, match="more than 20 blocks"):
        _ = kernel_of(lines, "@asc.vf\ndef function(a: int):\n", tail).compile(0).source


def test_the_limit_on_depth_is_stated(monkeypatch):
    monkeypatch.setattr("ascpy.language.builder.MAX_DEPTH", 20)
    kernel = kernel_of([f"print({each('{k} if a == {k} else', ' ', 30)} 0)  # here"])
    assert "more than 20 run-time branches" in refused(kernel, 0, 0)
