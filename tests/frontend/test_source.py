"""The text that is compiled is the text that Python imported, however the function was made."""

import ast
import contextlib
import functools
import linecache
import runpy

import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, gm

FACTORY = """\
import ascpy as asc

def make(step=5):
    @asc.jit
    def kernel(n: int):
        for i in range(n):
            if i > 1 and n > 2:
                asc.printf("%d", i * 2 + step)
                break
    return kernel
"""


@pytest.fixture
def factory(tmp_path):
    path = tmp_path / "factory.py"
    path.write_text(FACTORY)
    return path, runpy.run_path(str(path))["make"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("* 2", "* 7"),
        ("* 2", "* 2.0"),
        (" and ", " or "),
        ("break", "continue"),
        ("                break", "            break"),
        ("n: int", "n: int, m"),
        ("def kernel", "def other"),
        ("def kernel(", "def kernel(("),
    ],
)
def test_an_edit_to_the_function_is_never_compiled(factory, old, new):
    path, make = factory
    expected = define(FACTORY).make().compile(0).source
    path.write_text(FACTORY.replace(old, new))
    if new == "def other":
        # Its body is what Python imported.
        assert make().compile(0).source == expected
    else:
        with pytest.raises(asc.CompileError, match="not what Python imported"):
            make().compile(0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def make", "LIMIT = 3\n\n\ndef make"),
        ("import ascpy as asc\n\n", "import ascpy as asc\n"),
        ("        for", "        # Why.\n        for"),
        ("    return kernel\n", "    return kernel\n\ndef unfinished(\n"),
    ],
)
def test_an_edit_that_leaves_the_function_alone_does_no_harm(factory, old, new):
    path, make = factory
    path.write_text(FACTORY.replace(old, new))
    assert make().compile(0).source == define(FACTORY).make().compile(0).source


def test_a_text_once_seen_outlives_an_edit(factory):
    path, make = factory
    before = make()
    path.write_text(FACTORY.replace("* 2", "* 700"))
    assert make().compile(0).source == before.compile(0).source


def test_a_notebook_compiles_each_statement_alone():
    cell = "import ascpy as asc\n@asc.jit\ndef kernel(n: int):\n    asc.printf('%d', n + 41)\n"
    linecache.cache["<cell>"] = len(cell), None, cell.splitlines(keepends=True), "<cell>"
    scope = {}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), scope)
    assert "n + 41" in scope["kernel"].compile(0).source


def test_what_surrounds_a_function_is_kept():
    module = define(
        """
        from __future__ import annotations

        class Base:
            def size(self):
                return 40

        class Stage(Base):
            @asc.jit
            def show(self, n, clamp=lambda v: v):
                class Local:
                    extra = 1
                def twice(v: Undefined):
                    return v * 2
                __total = 0
                if n:
                    __total = twice(n)
                print(__total + (super().size() + Local.extra))

        @asc.jit
        def kernel(n: int):
            Stage().show(n)
        """
    )
    assert "total + 41" in module.kernel.compile(0).source


def named(name):
    def body(out: asc.GlobalAddress):
        gm(out).set_value(0, 7)

    body.__name__ = name
    return asc.jit(body)


ODD_NAMES = ["add<3>", "../up", "a b\n#error", "", "3", "a.b", '"', "\0", "\ud800", "长" * 200]


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_any_name_gives_a_plain_file_name(name):
    (file,) = named(name).compile(asc.int32).files
    assert file.removesuffix(".cpp").isidentifier()
    assert len(file.encode()) < 200


def test_a_renamed_kernel_launches():
    assert list(named("add_3").compile(asc.int32).files) == ["add_3.cpp"]
    out = np.zeros(1, np.int32)
    named("../a b\n" + "长" * 200)[1](out)
    assert out[0] == 7


def passing(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        return function(*args, **keywords)

    return wrapper


def doubled_if_positive(function):
    @functools.wraps(function)
    def wrapper(n, *, _inner=function):
        if n > 0:
            return 2 * _inner(n)
        return -1

    return wrapper


def plus_one(function):
    @functools.wraps(function)
    def wrapper(*args):
        try:
            return function(*args) + 1
        finally:
            pass

    return wrapper


@contextlib.contextmanager
def scope():
    yield


def test_wrappers_keep_their_behaviour_around_control_flow():
    def triangle(n):
        total = 0
        for i in range(n + 1):
            if i > 4:
                return total
            total += i
        return total

    helper = asc.jit(plus_one(doubled_if_positive(passing(triangle))))

    @asc.jit
    @scope()
    @passing
    def kernel(out: asc.GlobalAddress, count: int, first: asc.ConstExpr[int] = -1):
        for i in range(count):
            gm(out).set_value(i, helper(first + i))

    out = np.zeros(8, np.int64)
    kernel[1](out, count=8)
    assert out.tolist() == [helper.__wrapped__(n) for n in range(-1, 7)]


class Repeated:
    def __init__(self, function):
        functools.update_wrapper(self, function)
        self.function, self.times = function, 2

    def __call__(self, *args, **keywords):
        for _ in range(self.times):
            self.function(*args, **keywords)


def test_a_decorator_may_be_a_class():
    @Repeated
    def bump(out: asc.GlobalAddress, n: int):
        if n > 0:
            gm(out).set_value(0, gm(out).get_value(0) + n)

    kernel, out = asc.jit(passing(bump)), np.zeros(1, np.int64)
    kernel[1](out, 5)
    bump.times = 3
    kernel[1](out, 100)
    assert out[0] == 310


def test_a_pass_through_wrapper_leaves_no_trace_in_the_output():
    def kernel(x: asc.GlobalAddress, n: int):
        for t in asc.tiles(n):
            x[t] = x[t] + 1

    wrapped, bare = (asc.jit(f).compile(asc.float32, 0) for f in (passing(kernel), kernel))
    assert wrapped.source == bare.source
