"""Each program runs as a kernel and under CPython; `note` logs a value."""

import itertools
import textwrap

import numpy as np
import pytest

from support.scalar_programs import on_both

PROGRAMS = {
    "counting down": """
        i = a
        while i > 0:
            i -= 1
            note(log, i)
        for j in range(b, 0, -1):
            note(log, j)
        return i
    """,
    "aliased variables": """
        x = a
        y = a
        for _ in range(b):
            x = x + y
        return 1000 * x + y
    """,
    "the type of a run-time number": """
        return (type(a) is int) + 2 * (type(a / 2) is float) + 4 * (type(a > b) is type(a))
    """,
    "a variable's name as a later counter": """
        side = a
        if b > 0:
            side = 3
        total = side
        for side in range(6, c, -2):
            total += side
        return total
    """,
    "a mask of up to 64 ones": """
        width = 60 + c + (a > 0)
        ones = 2**64 - 1 if width == 64 else (1 << width) - 1
        later = (1 << (width % 64)) - 1
        if width == 64:
            later = 2**64 - 1
        return (ones >> 58) * 100 + (later >> 58)
    """,
    "swap": """
        for _ in range(c):
            a, b = b, a
        return 100 * a + b
    """,
    "rotation": """
        for _ in range(4):
            a, b, c = b, c, a + b
        return 10000 * a + 100 * b + c
    """,
    "euclid": """
        while b:
            a, b = b, a % b
        return a
    """,
    "literal under an if": """
        x = 1
        if a > 0:
            x = 2
        return x
    """,
    "first bound in both branches": """
        if a > b:
            x = 5
        elif a == b:
            x = c
        else:
            x = a
        return x
    """,
    "bound only where the function goes on": """
        if a < 0:
            return -1
        else:
            x = a * 2
        return x
    """,
    "counter outlives its loop": """
        i = -9
        for i in range(a):
            if i == b:
                break
        return i
    """,
    "assigning the counter does not steer the loop": """
        for i in range(3):
            note(log, i)
            i += a
            note(log, i)
        return i
    """,
    "bounds are read once": """
        for i in range(a):
            a -= 1
            note(log, i)
        return a
    """,
    "first bound in a loop that always runs": """
        for i in range(3):
            last = i * a
        while True:
            b += 1
            found = b
            if b > 2:
                break
        return last + found
    """,
    "assigned in a while and read only after": """
        last = -1
        while a > 0:
            a -= 1
            last = a + b
        return last
    """,
    "a jump before the assignment keeps the last iteration's value": """
        x = y = -1
        for i in range(5):
            if i == a:
                break
            if i >= b + 2:
                continue
            x = i
        while True:
            c += 1
            if c > 2:
                break
            y = c
        return 10 * x + y
    """,
    "loop else": """
        for i in range(a):
            if i == b:
                break
        else:
            note(log, 77)
        while c > 0:
            c -= 1
        else:
            return 5
    """,
    "run-time jumps in an unrolled loop": """
        total = 0
        for k in asc.static_range(5):
            if k == a:
                continue
            if k == b:
                break
            total += 10**k
        return total
    """,
    "short circuits skip effects": """
        x = a > 0 and note(log, a)
        y = b or note(log, 9)
        z = note(log, 1) if c else note(log, 2)
        return x + y + z
    """,
    "a chain evaluates each operand once": """
        return 0 + (a < note(log, b) <= note(log, c) != 3)
    """,
    "any and all": """
        return any(note(log, v) > 2 for v in (a, b, c)) + 2 * all([a, b, c])
    """,
    "closures see the current value": """
        total = 0
        def plus(k):
            if k < 0:
                return total
            return total + k
        for i in range(3):
            total = plus(a + i) + (lambda: total)()
        return total
    """,
    "early returns of tuples": """
        def ordered(x, y):
            if x > y:
                return y, x
            return x, y
        low, high = ordered(a, b)
        return 100 * low + high
    """,
    "return from nested loops": """
        for i in range(4):
            for j in range(4):
                if i * j == a:
                    return 10 * i + j
        return -1
    """,
    "walrus": """
        while (a := a - 2) > 0:
            note(log, a)
        return a
    """,
    "a flag that becomes a count": """
        seen = False
        for i in range(a):
            seen = seen + i
        return seen
    """,
    "an integer zero that sums floats": """
        total = 0
        for i in range(a):
            total = total + i * 0.5 if i % 3 else -total
        return int(total * 4)
    """,
    "comprehensions and built-ins": """
        squares = [v * v for v in (a, b, c)]
        q, r = divmod(a, 4)
        return sum(squares) + max(squares) - min(a, b, 2) + q * r + a**3 + isinstance(a, int)
    """,
    "a name reused with another type": """
        for i in range(2):
            t = a * 0.5
            note(log, int(t))
        for i in range(2):
            t = b + i
            note(log, t)
        return 0
    """,
    "walrus in later operands": """
        m = -1
        r = (m := a - 1) > 0 and (m := m * b) < 5 or (m := c)
        s = (k := a) if b > 0 else (k := c) + 1
        t = 0 < a < (m := m + 1) < 9
        return 1000 * m + 100 * r + 10 * s + k + t
    """,
    "walrus that only the branch taken reads": """
        if a > 0 and (m := b * 2) > 0 and (k := m + c) > 4:
            note(log, m + k)
        while b > 0 and (left := b - 2) >= 0:
            b = note(log, left)
        if not (c and (p := (a, b))[0]):
            return (q * 2 if a and (q := a + 1) > 2 else 0) + 50
        return p[0] + p[1]
    """,
    "walrus again, where an earlier branch left the name": """
        for k in (a, b):
            if c > 0:
                if -5 < k < (m := b + 3):
                    note(log, m)
        if (a > 0 and (v := a + b)) or (v := c):
            note(log, v)
        return 0
    """,
    "walrus in a generator and a lambda": """
        found = any((hit := v * 2) > 3 for v in (a, b, c))
        twice = lambda v: v > 0 and (w := v * 2) > 4 and w
        last = [(seen := v) if v > 0 else (seen := 0) for v in (b, a)]
        return 100 * hit + 10 * found + twice(a) + seen + last[0]
    """,
    "containers compared": """
        for other in [(0, 2), (1,), (a, 0, 0), (), (4, c)]:
            note(log, ((a, b) < other) + 2 * ((a, b) <= other) + 4 * ((a, b) == other))
            note(log, ([*other] > [a, b]) + 2 * ([*other] >= [a, b]) + 4 * ((a, b) != other))
        note(log, ((a, "x", None) == (1, "x", None)) + 2 * ([a] == (a,)) + 4 * ({1: a} == {1: b}))
        return max((a, b), (b, c))[1] + 10 * min([a, b, 3], key=abs)
    """,
    "membership": """
        class Evens:
            def __contains__(self, v):
                return v % 2 == 0
            def __iter__(self):
                yield 1
        for container in [
            {0, 4, "x"}, dict.fromkeys(range(-9, 5)), {1: b}.values(), range(6, -4, -3),
            range(b, 7, c + 1), Evens(), [*range(1, 9), -3.0],
        ]:
            note(log, (a in container) + 2 * (4 not in container))
        return (a in {b, c}) + 2 * (5 in (v + 1 for v in (a, b))) + 4 * (a / 2 in range(4))
    """,
    "a name that a loop in a branch takes for its counter": """
        i = 0
        if a > 1:
            i = 1
        r = i
        if b > 0:
            for i in range(a):
                r += i
        return r
    """,
    "a read is not moved past a write": """
        log[5] = a
        before, log[5] = log[5], b
        return 100 * before + log[5] + log[0] * note(log, 3)
    """,
}
INPUTS = [*itertools.product((-3, 0, 1, 4, 6), (-2, 0, 2, 5), (0, 3))]


@pytest.fixture(scope="module")
def results():
    sources = [
        f"@asc.jit\ndef p{index}(a, b, c, log):{textwrap.indent(textwrap.dedent(body), '    ')}"
        for index, body in enumerate(PROGRAMS.values())
    ]
    return on_both(sources, INPUTS)


@pytest.mark.parametrize("name", PROGRAMS)
def test_means_what_cpython_does(results, name):
    actual, expected = (result[:, list(PROGRAMS).index(name)] for result in results)
    np.testing.assert_array_equal(actual, expected)
