"""Integers at the ends of their types: Python's answer or a fault, and never a wrapped value."""

import itertools
import random

import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, gm
from support.number_cases import FAULT, Cases, stays_in_int64

MIN, MAX, MASK = -(2**63), 2**63 - 1, 2**64 - 1
SIGNED = [MIN, MIN + 1, -(2**32), -7, -1, 0, 1, 3, 2**31, 3037000500, 2**62, MAX - 1, MAX]
UNSIGNED = [0, 1, 5, 2**32, MAX, 2**63, 2**63 + 9, MASK]
FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "+", "-", "*", "//", "%")),
    *["(-{})", "abs({})", "({} ** 2)", "({} << ({} & 63))", "({} >> 3)", "({} & 0xFFFF)"],
    *["({} % 2**32)", "min({}, {})", "({} if a < b else {})", "(0 + ({} < {}))"],
]


def expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "u", "a", "b"])
    constant = rng.choice(["1", "(-1)", "31", "(2**62)", "(2**63 - 1)"])
    other = rng.choice([constant, expression(rng, depth - 1), expression(rng, 0)])
    return rng.choice(FORMS).format(expression(rng, depth - 1), other)


def test_random_arithmetic_is_right_or_faults(tmp_path, seed=0):
    rng = random.Random(seed)
    cases = Cases([expression(rng, rng.randint(1, 3)) for _ in range(60)])
    shipped, outcomes = cases.shipped(tmp_path), set()
    for index, text in enumerate(cases.cases):
        for _ in range(25):
            given = {"a": rng.choice(SIGNED), "b": rng.choice(SIGNED), "u": rng.choice(UNSIGNED)}
            actual, expected = cases.run(index, **given), cases.expected(index, **given)
            outcomes.add(actual == FAULT)
            if actual != FAULT:
                assert actual == expected, (text, given)
                assert cases.run(index, **given, kernel=shipped) == expected, (text, given)
            elif expected != FAULT and " if " not in text:
                assert not stays_in_int64(text, **given), (text, given)
    assert outcomes == {False, True}


WRAPPING = [
    "(a * 6364136223846793005 + 1442695040888963407) & (2**64 - 1)",
    "(u * 0x9E3779B97F4A7C15 + b) % 2**64",
    "(a * b - u) % 2**32",
    "((u << 13) | (u >> 51)) & (2**64 - 1)",
    "((a ^ b) * 0x100000001B3) & u",
    "(a * 0x9E3779B97F4A7C15) & (b & 1023) - (b & 512)",
    "(a * 2654435761) & max(b, 1) - 1",
    "u & (u - 1)",
    "u & -u",
    "(u | 1) ^ ((u | 1) - 1)",
    "u | 1 << (a & 63)",
    "u & ~(1 << (a & 63))",
    "(1 << (a & 63)) - 1",
    "(a + 1) & 0xFF",
    "a + 2**63 & 2**64 - 1",
    "0 * (a % -1)",
    "h = a\nfor i in range(5):\n    h = h * 1000003 + b\n    h &= 2**62 - 1\nh",
    "h = u\nfor i in range(5):\n    h *= 31\n    if i % 2:\n        h += u\n    h &= 2**64 - 1\nh",
    "h = 0xCBF29CE484222325\nfor i in range(4):\n    h ^= a >> 8 * i & 255\n"
    "    h = h * 0x100000001B3 & 2**64 - 1\nh",
    "h = 0\nfor i in range(9):\n    h = h * 6364136223846793005 + b & 2**64 - 1\nh",
    "z = u + 0x9E3779B97F4A7C15 & 2**64 - 1\nz = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64\n"
    "z ^ z >> 31",
    "for i in range(3):\n    u ^= u << 13\n    u &= 2**64 - 1\n    u ^= u >> 7\nu",
    "h = 0\nfor i in range(9):\n    h = h * 1000003 + b\n    h &= 2**64 - 1\nh",
    "h = u\nfor i in range(9):\n    h *= 1000003\n    if i & 1:\n        h -= b\n    h %= 2**64\nh",
    "h = u\nfor i in range(9):\n    h = h * 31 + b\nh & 2**64 - 1",
    "h = a\nfor i in range(70):\n    h = h * 33 ^ i\nh & 0xFFFFFFFF",
    "def mix(n):\n    if n < 0:\n        return n * 77\n    return n * n\n(mix(a) + mix(b)) & 255",
]


def test_arithmetic_of_which_only_low_bits_are_used_wraps(tmp_path):
    cases = Cases(WRAPPING, np.uint64)
    rng, shipped = random.Random(1), cases.shipped(tmp_path)
    for index, text in enumerate(WRAPPING):
        for a, u in itertools.product(SIGNED[::2], UNSIGNED[::-2]):
            given = {"a": a, "b": rng.choice(SIGNED), "u": u}
            expected = cases.expected(index, **given)
            assert cases.run(index, **given) == expected, (text, given)
            assert cases.run(index, **given, kernel=shipped) == expected, (text, given)


def test_a_masked_variable_is_never_read_with_the_wrong_sign():
    uses = ["abs(h) & 255", "h >> 60 & 255", "0 + (h < 0)", "h % 7"]
    cases = Cases([f"h = u & 2**64 - 1\nif a:\n    h = b\n{use}" for use in uses])
    for index in range(len(uses)):
        assert cases.run(index, 0, -3, MASK) == cases.expected(index, 0, -3, MASK)
        assert cases.run(index, 1, -3, MASK) in (FAULT, cases.expected(index, 1, -3, MASK))


def test_wrapping_is_unsigned_on_the_device():
    @asc.jit
    def kernel(out: asc.GlobalAddress, h: int, c: int):
        gm(out).set_value(0, (h * 31 + c).cast(asc.int64))
        gm(out).set_value(1, (h * c).cast(asc.uint64) >> 60)
        gm(out).set_value(2, h * 2 - c)

    out = np.zeros(3, np.int64)
    source = kernel.compile(out, 0, 0).source
    assert "static_cast<int64_t>(static_cast<uint64_t>(h) * 31 + c)" in source
    assert "h * 2 - c" in source
    h, c = 2**61 + 12345, 99
    kernel[1](out, h, c)
    assert out.tolist() == [(h * 31 + c - MIN) % 2**64 + MIN, h * c % 2**64 >> 60, h * 2 - c]


def test_an_overflow_faults_at_its_line():
    statements = [
        "r = n * 4 // 4",
        "r += n + n",
        "r *= n",
        "r = n << 1",
        "r = n**2",
        "r = -(-n - n)",
        "r = abs(-n - n)",
        "r = (-n - n) // (r - 3)",
        "r = (n.cast(asc.uint64) * 4) >> 8",
        "r = int(float(n) * float(r) * 4)",
        "r = (float(n) * 4).cast(asc.int8)",
        "r = g.get_value(n)",
        "r = g[n:].get_value(0)",
        "r = asc.GlobalTensor(x + n).get_value(0)",
    ]
    lines = [f"    if which == {index}: {text}" for index, text in enumerate(statements)]
    head = ["@asc.jit", "def kernel(x: asc.GlobalAddress, which: int, n: int):"]
    source = [*head, "    g, r = gm(x), gm(x).get_value(0)", *lines, "    g.set_value(0, r)"]
    x = np.full(1, 2, np.int64)
    kernel = define("\n".join(source), gm=gm).kernel.compile(x, 0, 0)
    for index, text in enumerate(statements):
        with pytest.raises(asc.KernelFault) as caught:
            kernel[1](x, index, 2**62)
        assert caught.value.line == index + 4, text


def test_a_loop_may_step_past_the_end_of_int64(tmp_path):
    count = "n = 0\nfor i in {}:\n    n += 1 + i % 5\n    if n > 999:\n        break\nn"
    loops = ["range(a, b, 4)", "range(b, a, -4)", "range(0, b, 2**62)", "range(a, b, u)"]
    cases = Cases([count.format(loop) for loop in loops])
    shipped = cases.shipped(tmp_path)
    for index, (a, b), u in itertools.product(
        range(len(loops)), [(MAX - 9, MAX), (MIN, MIN + 9), (5, 20)], [7, MAX]
    ):
        expected = cases.expected(index, a, b, u)
        assert cases.run(index, a, b, u) == cases.run(index, a, b, u, kernel=shipped) == expected


def test_a_vector_function_checks_its_32_bits():
    @asc.vf
    def fill(dst, n):
        value, mask = asc.reg.RegTensor(asc.int32), asc.reg.create_mask(asc.int32)
        asc.reg.duplicate(value, n * n // n)
        asc.reg.store_align(dst, value, mask)

    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int):
        local = asc.LocalTensorAuto(asc.int32, 64)
        fill(local, n)
        asc.data_copy(gm(out), local, 64)

    out = np.zeros(64, np.int32)
    kernel[1](out, 46340)
    assert set(out) == {46340}
    with pytest.raises(asc.KernelFault, match="46341 \\* 46341 overflows int32"):
        kernel[1](out, 46341)
