"""Built-ins, dtypes and functions mean the same under another name, or inside another object."""

import functools
import importlib
import pickle
import sys
from typing import Annotated

import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, gm, refused

PRELUDE = """
import collections, dataclasses, enum, functools, itertools, operator, sys
import numpy as np

kind, biggest, OPERATIONS = type, max, {"min": min}
SIZES = collections.defaultdict(int, {np.int32: 4})
CASTS = {(np.int32, np.float32): 7}

def is_int(value): return kind(value) is int
def asks(value, ask=type): return ask(value) is float
def is_true(value): return operator.is_(value, True)
def size_of(dtype): return SIZES[dtype]
def noisy(): return print(end="", file=sys.stderr) or 1

@dataclasses.dataclass(order=True)
class Point:
    x: int
    y: int
    note: str = dataclasses.field(default="", compare=False)

class Mode(enum.Flag):
    A, B = 1, 2

class Layer:
    @functools.cached_property
    def width(self): return 8

@functools.cache
def log(): return []

@asc.jit
def helper(): pass

LAYER, helper.calls = Layer(), 0
"""

EXPRESSIONS = [
    "kind(n) is int",
    "[type][0](flag) is bool",
    "is_int(n) + 2 * asks(n * 0.5)",
    "operator.is_(flag, True) + 2 * operator.is_not(flag, True) + 4 * is_true(flag)",
    "operator.contains([1, 3], n) + 2 * operator.lt((n, 1), (3, 2)) + 4 * operator.not_(flag)",
    "biggest(n, 5) + OPERATIONS['min'](n, 5) + functools.partial(max, 2)(n)",
    "functools.reduce(max, [1, n, 2]) + sum(itertools.accumulate([n, 1, 4], min))",
    "type(n)(n * 0.5)",
    "SIZES[dtype] + size_of(dtype) + CASTS[dtype, np.float32] + {np.int32: 1}[dtype]",
    "(Point(n, 1, 'a') == Point(3, 1)) + 2 * (Point(n, 1) != Point(3, 1))",
    "(Point(n, 1) < Point(3, 2)) + 2 * (Point(n, 1) in [Point(0, 1), Point(3, 1)])",
]


def test_each_gives_what_python_does():
    stores = "".join(f"    gm(out).set_value({i}, int({e}))\n" for i, e in enumerate(EXPRESSIONS))
    header = "@asc.jit\ndef kernel(out, n: int, flag: bool):\n    dtype = out.dtype\n"
    module = define(PRELUDE + header + stores, gm=gm)
    out = np.zeros(len(EXPRESSIONS), np.int32)
    for n, flag in (3, True), (6, False):
        module.kernel[1](out, n, flag)
        names = {**vars(module), "n": n, "flag": flag, "dtype": np.int32}
        assert out.tolist() == [eval(expression, names) for expression in EXPRESSIONS]


def in_a_loop(statement, **names):
    source = f"""{PRELUDE}
@asc.jit
def kernel(out, n: int):
    for i in range(n):
        {statement}  # here
"""
    return define(source, gm=gm, **names).kernel


@pytest.mark.parametrize("statement", ["log().append(1)", "helper.calls += 1", "LAYER.width = 9"])
def test_a_change_behind_a_wrapper_is_refused(statement):
    assert "Python state behind" in refused(in_a_loop(statement), asc.int32, 0)


@pytest.mark.parametrize(
    "eight", ["LAYER.width", "(Mode.A | ~Mode.A).value + 5", "len(log()) + 8", "noisy() * 8"]
)
def test_filling_a_cache_or_printing_is_no_change(eight):
    kernel = in_a_loop(f"gm(out).set_value(i, {eight})")
    assert "SetValue(i, 8)" in kernel.compile(asc.int32, 0).source


@pytest.mark.parametrize("question", ["type(values[0]) is int", "values[0] is not True"])
def test_a_function_without_source_cannot_ask_about_a_run_time_number(question):
    asks = eval(f"lambda *values: 8 * ({question})")
    kernel = in_a_loop("gm(out).set_value(i, unseen(i))", unseen=asks)
    assert "needs its source" in refused(kernel, asc.int32, 0)
    kernel = in_a_loop("gm(out).set_value(i, unseen(1))", unseen=asks)
    assert "SetValue(i, 8)" in kernel.compile(asc.int32, 0).source


def test_an_installed_helper_sees_a_number_s_type(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "installed_helpers.py").write_text(
        "def is_int(value): return type(value) is int\ndef width(value): return 8 * is_int(value)\n"
    )
    monkeypatch.syspath_prepend(folder)
    helpers = importlib.import_module("installed_helpers")
    kernel = in_a_loop("gm(out).set_value(i, helpers.width(i))", helpers=helpers)
    assert "SetValue(i, 8)" in kernel.compile(asc.int32, 0).source
    del sys.modules["installed_helpers"]


def test_text_is_formatted_in_place():
    kernel = in_a_loop("line = 'step %d'; line %= i; print(line)")
    assert '"step %' in kernel.compile(asc.int32, 0).source


def test_a_number_that_is_no_index_is_not_told_to_use_an_array():
    assert "asc.array" not in refused(in_a_loop("print(hex(i))"), asc.int32, 0)
    assert "asc.array" in refused(in_a_loop("print([1, 2][i])"), asc.int32, 0)


def test_torch_s_own_generator_is_watched_and_its_constants_are_not():
    torch = pytest.importorskip("torch")
    assert "Python state" in refused(in_a_loop("torch.rand(1)", torch=torch), asc.int32, 0)
    held = [torch.finfo(torch.half), np.finfo(np.half), torch.empty(8, device="meta")]
    statement = "gm(out).set_value(i, int(held[0].tiny / held[1].tiny * torch.numel(held[2])))"
    kernel = in_a_loop(statement, held=held, torch=torch)
    assert "SetValue(i, 8)" in kernel.compile(asc.int32, 0).source


class Layer:
    gain = 8

    def plain(self, out):
        gm(out).set_value(0, self.gain)

    @asc.jit
    @classmethod
    def of_class(cls, out):
        gm(out).set_value(0, cls.gain)

    @asc.jit(insert_sync=False)
    @staticmethod
    def static(out):
        gm(out).set_value(0, 8)


def test_jit_takes_any_method_or_a_kernel():
    for kernel in asc.jit(Layer().plain), Layer.of_class, Layer().static, asc.jit(Layer.static):
        assert "SetValue(0, 8)" in kernel.compile(asc.int32).source


def test_a_kernel_is_renamed_after_jit_and_its_annotations_may_be_qualified():
    @asc.jit
    def kernel(gain: Annotated[float, "a note"], n: Annotated[asc.ConstExpr[int], "a note"]):
        print(gain * n)

    kernel.__name__ = "other"
    assert "void other(float gain)" in kernel.compile(1, 2).files["other.cpp"]


def store(index, out: asc.GlobalAddress, n: int, gains=(1,)):
    if n > 1:
        gm(out).set_value(index, n * gains[0])


def test_a_partial_is_a_kernel_whose_fixed_arguments_are_constants():
    gains, out = [3], np.zeros(2, np.int32)
    kernel = asc.jit(functools.partial(functools.cache(store), 1, gains=gains))
    kernel[1](out, 2)
    assert out.tolist() == [0, 6]
    gains[0] = 5
    kernel[1](out, 2)
    assert out.tolist() == [0, 10]
    copy = pickle.loads(pickle.dumps(asc.jit(functools.partial(store, 1, gains=gains))))
    assert copy.compile(out, 2).source == kernel.compile(out, 2).source
