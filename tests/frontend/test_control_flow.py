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
