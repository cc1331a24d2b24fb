"""What CPython's meaning cannot be kept for is refused at its line."""

import textwrap

import pytest

import ascpy as asc
from support.kernels import define, gm, refused

PRELUDE = """
import contextlib
import itertools
COUNT = 0
SEEN = []

class Box:
    value = 0

def remember(x):
    SEEN.append(x)

def sign(x):
    return 1 if x > 0 else -1  # here
"""

CASES = {
    "match on a run-time value": (
        "`match`",
        """
        match 1, n > 0:  # here
            case 1, True:
                print("positive")
        """,
    ),
    "a refusal that is swallowed": (
        "known only at run time",
        """
        size = 1
        with contextlib.suppress(Exception):
            size = [1, 2, 3][n]  # here
        """,
    ),
    "a view as a condition": ("get_value", "if g[n]:  # here\n    pass"),
    "a view compared with a number": ("get_value", "zero = g[n] == 0  # here"),
    "addresses compared": ("as an object", "same = x + n != x  # here"),
    "an array compared with a list": ("as an object", "asc.array(asc.int8, 1) == [0]  # here"),
    "a walrus on one path": (
        "`m` has no value on some path",
        """
        if n > 0 and (m := n - 1) > 0:
            pass
        else:
            g.set_value(0, m)  # here
        """,
    ),
    "a walrus that an update reads": ("`m` has no value", "n and (m := 1)\nm += 1  # here"),
    "a walrus of two kinds": ("'a' on one path", "m = 0\nn and (m := 'a') and 1\nprint(m)  # here"),
    "a walrus to a global": ("Python state", "global COUNT\nn and (COUNT := 1)  # here"),
    "a change in a later item of any": (
        "run-time condition",
        "any(remember(k) or n == k for k in range(3))  # here",
    ),
    "a launch in a kernel": ("cannot launch another", "asc.jit(remember)[1](3)  # here"),
    "a view negated": ("get_value", "empty = not g[0]  # here"),
    "list append in a branch": (
        "`items`",
        """
        items = []
        if n > 0:
            items.append(1)  # here
        """,
    ),
    "list item in a loop": (
        "`items`",
        """
        items = [0]
        for i in range(n):
            items[0] += 1  # here
        """,
    ),
    "attribute store": (
        "`box`",
        """
        box = Box()
        while n > 0:
            n -= 1
            box.value = 3  # here
        """,
    ),
    "dict through an alias": (
        "`outer`",
        """
        outer = {"inner": {}}
        if n:
            inner = outer["inner"]  # here
            inner["k"] = 1
        """,
    ),
    "global": (
        "`COUNT`",
        """
        global COUNT
        if n:
            COUNT += 1  # here
        """,
    ),
    "through a plain function": (
        "`remember`",
        """
        for i in range(3):
            remember(1)  # here
        """,
    ),
    "nonlocal": (
        "Python state",
        """
        total = 0
        def bump():
            nonlocal total
            total += 1
        if n:
            bump()  # here
        g.set_value(0, total)
        """,
    ),
    "iterator": (
        "`ids`",
        """
        ids = itertools.count()
        for i in range(n):
            g.set_value(i, next(ids))  # here
        """,
    ),
    "in a short circuit": (
        "run-time condition",
        """
        items = []
        n > 0 and items.append(1)  # here
        """,
    ),
    "after a run-time break": (
        "`items`",
        """
        items = []
        for k in asc.static_range(3):
            if k == n:
                break
            items.append(k)  # here
        """,
    ),
    "after a run-time return": (
        "run-time `return`",
        """
        def fill(items):  # here
            if n:
                return
            items.append(1)
        fill([])
        """,
    ),
    "bound in one branch": (
        "`v` has no value on some path",
        """
        if n > 0:
            v = 1
        g.set_value(0, v)  # here
        """,
    ),
    "bound in a loop that may not run": (
        "`i` has no value on some path",
        """
        for i in range(n):
            pass
        g.set_value(0, i)  # here
        """,
    ),
    "read before the iteration that binds it": (
        "first iteration",
        """
        for i in range(n):
            if i:
                g.set_value(i, previous)  # here
            previous = i
        """,
    ),
    "a string chosen at run time": (
        "'a' on one path and 'b' on another",
        """
        text = "b"
        if n:
            text = "a"
        asc.printf(text)  # here
        """,
    ),
    "None carried round a loop": (
        "`previous` is None on one path",
        """
        previous = None
        for i in range(n):  # here
            if previous is not None:
                g.set_value(i, previous)
            previous = i
        """,
    ),
    "an integer that a float would round": ("float()", "v = n if n else 0.5  # here"),
    "a plain function that branches": ("@asc.jit", "sign(n)"),
    "a run-time index into a list": ("asc.array", "[1, 2][n]  # here"),
    "a run-time key": ("known only at run time", "{0: 1}.get(n)  # here"),
    "static_range of a run-time bound": ("range()", "for i in asc.static_range(n): pass  # here"),
    "a comprehension over a run-time range": ("for", "[i for i in range(n)]  # here"),
    "a float bound": ("//", "for i in range(n / 2): pass  # here"),
    "is": ("==", "v = n is 3 * 1  # here"),
    "division by zero": ("division by zero", "v = n // 0  # here"),
    "a constant past 64 bits": ("64 bits", "v = n + 2**70  # here"),
    "a power of a run-time exponent": ("constant", "v = 3**n  # here"),
    "a float index": ("integer", "g.get_value(n * 0.5)  # here"),
    "a float into an integer tensor": ("int()", "g.set_value(0, n * 0.5)  # here"),
    "a view with a stop": ("no stop", "g[1:5]  # here"),
    "item assignment": ("set_value", "g[0] = 1  # here"),
    "an unset GlobalTensor": ("set_global_buffer", "asc.GlobalTensor().get_value(0)  # here"),
    "repointing a chosen tensor": (
        "chosen at run time",
        """
        t = g if n else gm(x)
        g.set_global_buffer(x + 1)  # here
        """,
    ),
    "comparing a chosen tensor": ("depends on the path", "(g if n else g[1:]) is g  # here"),
    "a number's text": ("can only be printed", "v = str(n) == '3'  # here"),
    "try": (
        "`try`",
        """
        try:  # here
            pass
        finally:
            pass
        """,
    ),
    "raise in a branch": (
        "assert",
        """
        if n < 0:
            raise ValueError("negative")  # here
        """,
    ),
    "a constant assertion": ("assertion failed: too small", "assert 1 > 2, 'too small'  # here"),
    "a misspelt name": ("NameError", "g.set_value(0, nn)  # here"),
    "a misspelt intrinsic": ("ad", "asc.ad(g, g, g, 1)  # here"),
    "a result from a kernel": ("cannot return a value", "return n  # here"),
    "a second TPipe": ("only one TPipe", "asc.TPipe()\nasc.TPipe()  # here"),
    "a TPipe in a loop": ("as long as the kernel", "for i in range(n): asc.TPipe()  # here"),
    "recursion": ("kernel calls itself", "kernel(x, n - 1)  # here"),
    "a helper's wrong arguments": ("kernel(x, n)", "kernel(x)  # here"),
    "an array index": ("outside an array of 4", "asc.array(asc.int32, 4)[4]  # here"),
    "an array item too large": ("does not fit in int8", "asc.array(asc.int8, [300])  # here"),
    "a printf width": ("no width", "asc.printf('%5d', n)  # here"),
    "a printf argument too few": ("no argument", "asc.printf('%d %d', n)  # here"),
    "a float for %d": ("%f for a float", "asc.printf('%d', n * 0.5)  # here"),
}


def kernel_with(body):
    indented = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    head = "@asc.jit\ndef kernel(x: asc.GlobalAddress, n: int):\n    g = gm(x)\n"
    return define(f"{PRELUDE}\n{head}{indented}\n", gm=gm).kernel


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("expected", "body"), CASES.values(), ids=CASES)
def test_refused_at_its_line(expected, body):
    assert expected in refused(kernel_with(body), asc.int64, 1)


def test_python_state_may_change_where_no_run_time_condition_governs_it():
    kernel = kernel_with(
        """
        items = []
        for k in asc.static_range(3):
            items.append(k)
        if n:
            inner = [*items]
            inner.append(9)
            g.set_value(0, sum(inner))
        """
    )
    assert "SetValue(0, static_cast<int64_t>(12));" in kernel.compile(asc.int64, 1).source


def test_the_caret_counts_characters():
    text = refused(kernel_with("加法 = n; v = n // 0  # here"), asc.int64, 1)
    assert ":17: error:" in text
    assert text.split("\n")[2] == " " * 18 + "^"


def test_a_run_time_value_for_a_constexpr():
    @asc.jit
    def helper(size: asc.ConstExpr[int]):
        pass

    @asc.jit
    def kernel(n: int):
        helper(n)  # here

    assert "ConstExpr" in refused(kernel, 1)


@pytest.mark.parametrize(
    "make", [asc.reg.MaskReg, lambda: asc.reg.RegTensor(asc.float32), lambda: asc.reg.Counter(4)]
)
def test_a_register_is_not_a_condition(make):
    @asc.vf
    def function():
        if make():  # here
            pass

    @asc.jit
    def kernel():
        function()

    assert "no truth" in refused(kernel)


def test_a_register_that_differs_between_paths():
    @asc.vf
    def function(n: int):
        first, second = asc.reg.RegTensor(asc.int32), asc.reg.RegTensor(asc.int32)
        asc.reg.duplicate(first if n else second, 0)  # here

    @asc.jit
    def kernel(n: int):
        function(n)

    assert "reg.move" in refused(kernel, 1)


def test_plain_recursion_is_refused():
    def down(n):
        return down(n - 1)  # here

    @asc.jit
    def kernel(n: int):
        down(n)

    assert "recurses" in refused(kernel, 1)


@pytest.mark.parametrize(
    "body",
    [
        "for k in asc.static_range(10**12):  # here\n    g.set_value(k, n)",
        "for k in asc.static_range(150_000):  # here\n    g.set_value(k, n + k)",
        "for k in itertools.count():  # here\n    pass",
        "for j in (1, 2):\n    for k in asc.static_range(10**6):  # here\n        pass",
    ],
)
def test_a_trace_past_the_limit_names_its_loop(body):
    assert "200,000" in refused(kernel_with(body), asc.int64, 1)


def test_the_limit_names_the_loop_that_spreads_the_work(monkeypatch):
    monkeypatch.setattr("ascpy.language.builder.MAX_TRACED_OPS", 1000)
    body = """
        for j in asc.static_range(900):  # here
            for k in asc.static_range(4):
                g.set_value(k, n)
    """
    assert "unrolled loop" in refused(kernel_with(body), asc.int64, 1)


def test_a_function_without_source():
    scope = {}
    exec("def kernel(n): pass", scope)
    with pytest.raises(asc.CompileError, match="source of kernel cannot be found"):
        asc.jit(scope["kernel"]).compile(1)
