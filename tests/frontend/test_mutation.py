"""A change to any Python object under run-time control is refused; a read of one is not."""

import pytest

import ascpy as asc
from support.kernels import define, gm

PRELUDE = """
import argparse, array, collections, contextvars, ctypes, dataclasses, decimal, enum, fractions
import functools, io, logging, math, os, pathlib, queue, random, re, threading, types, weakref
import numpy as np

COUNT = 0
TICKETS = (n for n in range(99))

class Slots:
    __slots__ = ("__n",)
    def __init__(self): self.__n = 0
    def bump(self): self.__n += 1

class Secretive(list):
    n = 0
    def __reduce_ex__(self, protocol): return list, ()

class Counting:
    made = 0
    def __call__(self): type(self).made += 1
    @property
    def fresh(self):
        self.n = getattr(self, "n", 0) + 1
        return self.n

class Layer:
    def __init__(self): self.width, self.lines = 3, (line for line in "abc")
    def double(self): return 2 * self.width

@dataclasses.dataclass
class Config:
    width: int = 3

class Mode(enum.IntEnum):
    WIDE = 3

def tally(seen=[]): seen.append(1)
def tally_by_keyword(*, seen=[]): seen.append(1)
def tally_on_itself(): tally_on_itself.n = getattr(tally_on_itself, "n", 0) + 1
def tally_by_name(): globals()["COUNT"] += 1
def take_ticket(): return next(TICKETS)
def read_only(value): return 3
def use(held): return held.tensor.set_value(0, 0) or 3
"""

CHANGES = {
    "np.zeros(2)": "a[0] += 1",
    "np.array([[], None], object)": "a[0].append(1)",
    "np.random.default_rng(0)": "a.random()",
    "np.zeros(4)": "a.shape = 2, 2",
    "random.Random(0)": "a.random()",
    "random": "a.random()",
    "array.array('i', [0])": "a[0] += 1",
    "memoryview(bytearray(1))": "a[0] += 1",
    "ctypes.c_int(0)": "a.value += 1",
    "io.StringIO()": "a.write('x')",
    "queue.Queue()": "a.put(1)",
    "queue.SimpleQueue()": "a.put(1)",
    "collections.OrderedDict(x=1, y=2)": "a.move_to_end('x')",
    "collections.Counter()": "a['x'] += 1",
    "collections.ChainMap({})": "a['x'] = 1",
    "argparse.Namespace(n=0)": "a.n += 1",
    "threading.local()": "a.n = 1",
    "contextvars.ContextVar('n', default=0)": "a.set(a.get() + 1)",
    "decimal.Context()": "a.prec += 1",
    "functools.partial([].append, 1)": "a()",
    "types.MappingProxyType({'x': []})": "a['x'].append(1)",
    "weakref.ref(Counting)": "a().made += 1",
    "weakref.proxy(Counting)": "a.made += 1",
    "Slots()": "a.bump()",
    "Secretive()": "a.n += 1",
    "Counting()": "a()",
    "(Counting())": "a.fresh",
    "tally": "a()",
    "tally_by_keyword": "a()",
    "tally_on_itself": "a()",
    "tally_by_name": "a()",
    "take_ticket": "a()",
    "iter([1, 2, 3])": "next(a)",
    "[0.0]": "a[0] = -a[0]",
}

READS = {
    "np.arange(6).reshape(2, 3)": "int(a.T[0, 1])",
    "Layer()": "a.double() // 2",
    "Config()": "dataclasses.replace(a).width",
    "Mode": "int(a.WIDE)",
    "pathlib.Path('a') / 'b'": "len(str(a))",
    "re.compile('a+')": "a.match('aaa').end()",
    "fractions.Fraction(7, 2)": "math.floor(a)",
    "logging.getLogger('kernel')": "a.debug('tracing') or 3",
    "functools.cache(read_only)": "a(1)",
    "functools.singledispatch(read_only)": "a(1)",
    "os": "len(a.environ.get('NO_SUCH_VARIABLE', 'abc'))",
    "np": "a.dtype(a.int8).itemsize * 3",
    "functools.partial(use, types.SimpleNamespace(tensor=gm(out)))": "a()",
    "iter([1])": "read_only(a)",
}


def kernel_with(made, statement, control="for i in range(n):", **names):
    body = f"""
@asc.jit
def kernel(out: asc.GlobalAddress, n: int):
    a = {made}
    {control}
        {statement}
"""
    return define(PRELUDE + body, gm=gm, **names).kernel


@pytest.mark.parametrize("control", ["for i in range(n):", "if n > 1:"])
@pytest.mark.parametrize("made", CHANGES)
def test_a_change_is_refused(made, control):
    with pytest.raises(asc.CompileError, match="Python state behind `a`"):
        kernel_with(made, CHANGES[made], control).compile(asc.int32, 0)


@pytest.mark.parametrize("made", READS)
def test_a_read_is_not(made):
    compiled = kernel_with(made, f"gm(out).set_value(i, {READS[made]})").compile(asc.int32, 0)
    assert "SetValue(i, 3)" in compiled.source


@pytest.mark.parametrize(
    ("made", "statement"),
    [
        ("torch.zeros(1)", "a[0] += 1"),
        ("torch.zeros(1, dtype=torch.bfloat16)", "a.data.add_(1)"),
        ("torch.Generator()", "torch.rand(1, generator=a)"),
        ("torch.nn.BatchNorm1d(1)", "a(torch.ones(2, 1))"),
    ],
)
def test_a_change_to_an_object_of_torch_is_refused(made, statement):
    kernel = kernel_with(made, statement, torch=pytest.importorskip("torch"))
    with pytest.raises(asc.CompileError, match="Python state behind `a`"):
        kernel.compile(asc.int32, 0)


def test_a_tensor_may_be_read():
    torch = pytest.importorskip("torch")
    kernel = kernel_with("torch.ones(3)", "gm(out).set_value(i, int(a.sum()))", torch=torch)
    assert "SetValue(i, 3)" in kernel.compile(asc.int32, 0).source
