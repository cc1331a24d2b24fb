"""A launch traces again exactly when something that the trace read may have changed."""

import gc
import importlib
import os
import sys
import weakref
from unittest import mock

import numpy as np
import pytest

import ascpy as asc
from ascpy.frontend.decorators import JitFunction
from support.kernels import define, gm
from support.operators import Count, declare

PRELUDE = """
import argparse, builtins, collections, contextlib, contextvars, dataclasses, enum, functools
import itertools, math, os, pathlib, random, sys, threading, time, types
import numpy as np

NUMBER, TABLE, NESTED = 1, [1], {"a": [{"b": 1}]}
ARRAY, ORDERED = np.ones(3, np.int32), collections.OrderedDict(a=1, b=2)
SPACE = types.SimpleNamespace(n=1)
SETTINGS = types.ModuleType("settings")
SETTINGS.n = 1
CURRENT = contextvars.ContextVar("current", default=1)

class Base:
    shared = 1
    def inherited(self): return self.n

class Thing(Base):
    def __init__(self): self.n, self.lines = 1, (line for line in "unread")
    @property
    def computed(self): return NUMBER
    @classmethod
    def of_class(cls): return cls.shared

class Lazy:
    def __getattr__(self, name): return NUMBER

class Slotted:
    __slots__ = ("n",)

class Mode(enum.Enum):
    ONE = 1
    def number(self): return NUMBER

@dataclasses.dataclass
class Config:
    n: int = 1

class Tiling(asc.Struct):
    count: int
    def number(self): return NUMBER

def plain(n=1, *, m=1): return n * m
def other(n=1, *, m=1): return 2
def reader(): return NUMBER
def field(thing): return thing.n

def closed():
    n = 1
    def get(): return n
    def put(value):
        nonlocal n
        n = value
    return get, put

@asc.jit
def helper(): return reader()

@functools.cache
def cached(): return NUMBER

@functools.cache
def singleton(): return Config()

@functools.lru_cache(4)
def bounded(key): return {key: 1}

class Scaled(contextlib.ContextDecorator):
    n = 1
    def __enter__(self): SPACE.entered = self.n
    def __exit__(self, *_): del SPACE.entered

SCALED = Scaled()

@SCALED
def entered(): return SPACE.entered

THING, LAZY, SLOTTED, CONFIG = Thing(), Lazy(), Slotted(), Config()
SLOTTED.n = 1
get, put = closed()
BOUND, PARTIAL = THING.inherited, functools.partial(field, SPACE)
NAMED = functools.update_wrapper(functools.partial(field, CONFIG), field)
UFUNC, helper.n = np.frompyfunc(reader, 0, 1), 1
PAIR = types.SimpleNamespace(a=THING, b=THING)
OPTIONS = argparse.Namespace(n=1, lock=threading.Lock())
singleton(), bounded("n"), cached()
"""

# An expression that is 1, and a change that makes it 2. The first launch's trace is kept.
KEPT = [
    ("NUMBER", "NUMBER = 2"),
    ("TABLE[0]", "TABLE[0] = 2"),
    ("len(TABLE)", "TABLE.append(0)"),
    ("NESTED['a'][0]['b']", "NESTED['a'][0]['b'] = 2"),
    ("int(ARRAY[1])", "ARRAY[1] = 2"),
    ("int(ARRAY.T[1])", "ARRAY[1] = 2"),
    ("ARRAY.ndim", "ARRAY.shape = 1, 3"),
    ("next(iter(ORDERED.values()))", "ORDERED.move_to_end('a')"),
    ("SPACE.n", "SPACE.n = 2"),
    ("getattr(SPACE, 'extra', 1)", "SPACE.extra = 2"),
    ("SETTINGS.n", "SETTINGS.n = 2"),
    ("getattr(SETTINGS, 'N'.lower())", "SETTINGS.n = 2"),
    ("THING.n", "THING.__dict__ = {'n': 2}"),
    ("THING.shared", "Base.shared = 2"),
    ("THING.shared", "Thing.shared = 2"),
    ("THING.inherited()", "THING.n = 2"),
    ("THING.inherited()", "THING.inherited = other"),
    ("THING.inherited()", "Thing.inherited = other"),
    ("THING.computed", "NUMBER = 2"),
    ("THING.computed", "Thing.computed = 2"),
    ("Thing.of_class()", "Base.shared = 2"),
    ("BOUND()", "THING.n = 2"),
    ("LAZY.anything", "NUMBER = 2"),
    ("SLOTTED.n", "SLOTTED.n = 2"),
    ("field(SLOTTED)", "SLOTTED.n = 2"),
    ("dataclasses.astuple(CONFIG)[0]", "CONFIG.n = 2"),
    ("Mode.ONE.number()", "NUMBER = 2"),
    ("tiling.number()", "NUMBER = 2"),
    ("plain()", "plain.__defaults__ = (2,)"),
    ("plain()", "plain.__kwdefaults__['m'] = 2"),
    ("plain()", "plain.__code__ = other.__code__"),
    ("getattr(plain, 'n', 1)", "plain.n = 2"),
    ("get()", "put(2)"),
    ("helper()", "NUMBER = 2"),
    ("helper()", "reader = other"),
    ("PARTIAL()", "SPACE.n = 2"),
    ("[NUMBER for _ in 'a'][0]", "NUMBER = 2"),
    ("abs(1)", "abs = other"),
    ("int(math.copysign(0.5, ZERO) + 0.5) or 2", "ZERO = -0.0"),
    ("1 if type(NUMBER) is int else 2", "NUMBER = True"),
    ("int(np.prod(TABLE))", "TABLE[0] = 2"),
    ("singleton().n", "singleton().n = 2"),
    ("bounded('n')['n']", "bounded('n')['n'] = 2"),
    ("cached()", "NUMBER = 2; cached.cache_clear(); cached()"),
    ("helper.n", "helper.n = 2"),
    ("NAMED()", "CONFIG.n = 2"),
    ("UFUNC()", "NUMBER = 2"),
    ("entered()", "SCALED.n = 2"),
    ("field(OPTIONS)", "OPTIONS.n = 2"),
    ("getattr(Base, '__size__', 1)", "Base.__size__ = 2"),
]
# The same, where no cheap guard can tell.
TRACED_AGAIN = [
    ("int(os.environ.get('ASCPY_TEST_NUMBER', 1))", "os.environ['ASCPY_TEST_NUMBER'] = '2'"),
    ("int(os.getenv('ASCPY_TEST_NUMBER', 1))", "os.environ['ASCPY_TEST_NUMBER'] = '2'"),
    ("int(FILE.read_text())", "FILE.write_text('2')"),
    ("int(np.loadtxt(str(FILE)))", "FILE.write_text('2')"),
    ("globals()['NUMBER']", "NUMBER = 2"),
    ("eval('NUMBER')", "NUMBER = 2"),
    ("reader.__globals__['NUMBER']", "NUMBER = 2"),
    ("next(COUNTER)", ""),
    ("TABLE.append(0) or len(TABLE) - 1", ""),
    ("int(LARGE[-1])", "LARGE[-1] = 2"),
    ("PAIR.a.inherited() * PAIR.b.inherited()", "PAIR.a = Thing(); PAIR.a.n = 2"),
    ("PAIR.a.inherited() * PAIR.b.inherited()", "PAIR.b = Thing(); PAIR.b.n = 2"),
    ("CURRENT.get()", "CURRENT.set(2)"),
    ("cached()", "NUMBER = 2; cached.cache_clear()"),
]


@pytest.fixture
def traces(monkeypatch):
    """The name of each kernel that has been traced."""
    names, trace = [], JitFunction.trace

    def counted(kernel, specialisation):
        names.append(kernel.name)
        return trace(kernel, specialisation)

    monkeypatch.setattr(JitFunction, "trace", counted)
    return names


def result_of(kernel, *args, **keywords):
    out = np.zeros(1, np.int32)
    kernel[1](out, *args, **keywords)
    return out[0]


def module_with(expression, **names):
    source = f"""{PRELUDE}
COUNTER, ZERO, LARGE = itertools.count(1), 0.0, np.ones(2**20, np.int8)

@asc.jit
def kernel(out: asc.GlobalAddress, tiling: Tiling):
    gm(out).set_value(0, {expression})
"""
    return define(source, gm=gm, **names)


@pytest.mark.parametrize(("expression", "change"), KEPT)
def test_a_trace_is_kept_until_what_it_read_changes(traces, expression, change):
    module = module_with(expression)
    tiling = module.Tiling(count=0)
    assert [result_of(module.kernel, tiling) for _ in range(3)] == [1, 1, 1]
    assert len(traces) == 1
    exec(change, vars(module))
    assert [result_of(module.kernel, tiling) for _ in range(2)] == [2, 2]
    assert len(traces) == 2


@pytest.mark.parametrize(("expression", "change"), TRACED_AGAIN)
def test_what_no_guard_shows_is_still_seen(expression, change, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    (tmp_path / "number").write_text("1")
    module = module_with(expression, FILE=tmp_path / "number")
    tiling = module.Tiling(count=0)
    assert result_of(module.kernel, tiling) == 1
    if change:
        assert result_of(module.kernel, tiling) == 1
        exec(change, vars(module))
    assert result_of(module.kernel, tiling) == 2


def test_a_module_imported_in_the_kernel_is_seen(monkeypatch):
    settings = define("n = 1")
    monkeypatch.setitem(sys.modules, "kernel_settings", settings)

    @asc.jit
    def kernel(out: asc.GlobalAddress):
        from kernel_settings import n  # noqa: PLC0415 - the import is what is tested.

        gm(out).set_value(0, n)

    assert result_of(kernel) == 1
    settings.n = 2
    assert result_of(kernel) == 2


def test_a_global_that_goes_back_and_forth_is_traced_once_for_each_value(traces):
    module = module_with("NUMBER")
    for module.NUMBER in [1, 2, 1, 2]:
        assert result_of(module.kernel, module.Tiling(count=0)) == module.NUMBER
    assert len(traces) == 2


@asc.jit
def applied(out: asc.GlobalAddress, function: asc.ConstExpr, value: asc.ConstExpr = None):
    gm(out).set_value(0, function(value))


def kind(value):
    while isinstance(value, list | tuple):
        value = value[0]
    return 1 if repr(value) in ("1", "0.0") else 2


@pytest.mark.parametrize(
    ("one", "other"),
    [(1, True), (1, 1.0), (0.0, -0.0), ((1,), (1.0,)), ([[0.0]], [[-0.0]]), (1, np.float32(1))],
)
def test_constants_that_are_equal_but_not_the_same(traces, one, other):
    assert [result_of(applied, kind, value) for value in (one, other) * 2] == [1, 2, 1, 2]
    compiled = applied.compile(asc.int32, kind, one)
    assert result_of(compiled, kind, one) == 1
    with pytest.raises(TypeError, match="'value' differs"):
        result_of(compiled, kind, other)


@pytest.mark.parametrize(
    ("made", "read", "change"),
    [
        ("[1]", "v[0]", "v[0] = 2"),
        ("{'a': [1]}", "v['a'][0]", "v['a'][0] = 2"),
        ("np.ones(2)", "int(v[1])", "v[1] = 2"),
        ("Config()", "v.n", "v.n = 2"),
        ("Tiling(count=1)", "v.count", "v.count = 2"),
        ("SLOTTED", "v.n", "v.n = 2"),
        ("get", "v()", "put(2)"),
    ],
)
def test_a_constant_argument_that_changes(traces, made, read, change):
    module = define(f"{PRELUDE}\nmake, read = (lambda: {made}), (lambda v: {read})")
    module.v = module.make()
    compiled = applied.compile(asc.int32, module.read, module.v)
    for kernel in (applied, compiled):
        assert [result_of(kernel, module.read, v) for v in (module.v, module.make())] == [1, 1]
    assert len(traces) == 2
    exec(change, vars(module))
    assert result_of(applied, module.read, module.v) == 2
    with pytest.raises(TypeError, match="'value' differs"):
        result_of(compiled, module.read, module.v)


def test_a_precompiled_kernel_keeps_the_globals_of_its_compile():
    module = define(f"{PRELUDE}\nread = lambda value: NUMBER")
    compiled = applied.compile(asc.int32, module.read)
    module.NUMBER = 2
    assert (result_of(compiled, module.read), result_of(applied, module.read)) == (1, 2)


class Layer:
    def __init__(self, n):
        self.n, self.weights = n, np.zeros(2**20)

    @asc.jit
    def value(self):
        return self.n * self.weights.ndim

    @asc.jit
    def run(self, out: asc.GlobalAddress):
        gm(out).set_value(0, self.value())


def test_objects_that_are_alike_share_a_method_s_trace_which_keeps_none_alive(traces):
    layers = [Layer(1), Layer(2), Layer(1)]
    assert [result_of(layer.run) for layer in layers] == [1, 2, 1]
    layers[0].n = 2
    assert result_of(layers[0].run) == 2
    assert traces == ["run", "run"]
    watched = [weakref.ref(layer) for layer in layers]
    del layers
    gc.collect()
    assert [layer() for layer in watched] == [None] * 3


def test_arguments_in_any_order_and_of_other_dtypes():
    @asc.jit
    def kernel(out: asc.GlobalAddress, a, b=10):
        gm(out).set_value(0, a - b)

    for out in (np.zeros(1, np.int32), np.zeros(1, np.float32)):
        for call, expected in [
            (lambda: kernel[1](out, 3), -7),
            (lambda: kernel[1](out, 3, 1), 2),
            (lambda: kernel[1](out, b=3, a=1), -2),
            (lambda: kernel[1](b=3, out=out, a=7), 4),
        ]:
            call()
            assert out[0] == expected
    with pytest.raises(ValueError, match=r"'a' of kernel .* does not fit"):
        kernel[1](out, 2**63)


def test_an_operator_is_traced_again_only_after_a_change(traces):
    module = define(
        """
        FACTOR, OFFSET = [1], 0

        def tiling(y, extra):
            return asc.Launch(Count(count=y.size * FACTOR[0] + extra), blocks=1)

        @asc.jit
        def kernel(y: asc.GlobalAddress, tiling: Count):
            gm(y).set_value(0, tiling.count + OFFSET)
        """,
        Count=Count,
        gm=gm,
    )
    op = declare(tiling=module.tiling, kernel=module.kernel, attrs=[asc.Attr("extra", int, 0)])
    x = np.zeros(3, np.float32)
    assert [op(x)[0], op(x)[0], op(x[1:])[0], op(x, 4)[0], op(extra=5, x=x)[0]] == [3, 3, 2, 7, 8]
    module.FACTOR[0] = 2
    assert op(x)[0] == 6
    assert len(traces) == 1
    module.OFFSET = 1
    assert op(x)[0] == 7


def test_a_host_function_prints_at_every_call(capfd):
    def tiling(y):
        print("tiling", y.size)
        return asc.Launch(Count(count=y.size), blocks=1)

    op, x = declare(tiling=tiling), np.zeros(3, np.float32)
    op(x), op(x)
    assert capfd.readouterr().out.count("tiling 3") == 2


def test_a_trace_that_changes_its_argument_always_runs():
    logs = [[], []]
    assert [result_of(applied, logged, log) for log in logs] == [1, 1]
    assert logs == [["traced"]] * 2


def logged(log):
    log.append("traced")
    return len(log)


def test_a_module_named_like_a_standard_one_is_still_the_user_s(tmp_path, monkeypatch):
    (tmp_path / "statistics.py").write_text("N = 1\ndef read(value): return N\n")
    monkeypatch.syspath_prepend(tmp_path)
    with mock.patch.dict(sys.modules):
        sys.modules.pop("statistics", None)
        module = importlib.import_module("statistics")
        assert result_of(applied, module.read) == 1
        module.N = 2
        assert result_of(applied, module.read) == 2


def test_an_installed_package_is_guarded_if_it_has_kernels(traces, tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "other_library.py").write_text("N = 1\ndef read(value): return N\n")
    (folder / "kernel_library.py").write_text(
        "import ascpy as asc\nN = 1\n@asc.jit\ndef read(value): return N\n"
    )
    monkeypatch.syspath_prepend(folder)
    for name, expected_traces in (("other_library", 3), ("kernel_library", 2)):
        module = importlib.import_module(name)
        traces.clear()
        assert [result_of(applied, module.read) for _ in range(2)] == [1, 1]
        module.N = 2
        assert (result_of(applied, module.read), len(traces)) == (2, expected_traces)
