"""Kernels as Python objects: methods, copies and pickles."""

import copy
import functools
import pickle

import numpy as np
import pytest

import ascpy as asc
from support.kernels import gm
from support.operators import declare

EXTRA = 0


@asc.jit
def store(out: asc.GlobalAddress, value: int, times: asc.ConstExpr = (1,)):
    gm(out).set_value(0, value * times[0] + EXTRA)


def body(out: asc.GlobalAddress, value):
    gm(out).set_value(0, value)


renamed = asc.jit(default_dtype=asc.int32, opt_level=2)(body)
COPYING = declare()


class Scaler:
    def __init__(self, factor=1):
        self.factor = factor

    @asc.jit
    def run(self, out: asc.GlobalAddress, value: int):
        gm(out).set_value(0, value * self.factor)

    @staticmethod
    @asc.jit
    def alone(out: asc.GlobalAddress, value: int):
        gm(out).set_value(0, value)


class Offset(asc.Struct):
    amount: int

    @asc.jit
    def run(self, out: asc.GlobalAddress, value: int):
        gm(out).set_value(0, value + self.amount)


def result_of(launcher):
    out = np.zeros(1, np.int32)
    launcher(out, 7)
    return out[0]


def pickled(value):
    return pickle.loads(pickle.dumps(value))


KERNELS = {
    "a kernel": lambda: store,
    "under another name": lambda: renamed,
    "a method": lambda: Scaler().run,
    "a static method": lambda: Scaler().alone,
    "precompiled": lambda: store.compile(asc.int32, 0),
    "precompiled, with no annotation": lambda: renamed.compile(asc.int32, 0),
    "a precompiled method": lambda: Scaler().run.compile(asc.int32, 0),
}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled])
@pytest.mark.parametrize("name", KERNELS)
def test_a_copy_launches(name, duplicate):
    kernel = KERNELS[name]()
    assert result_of(kernel[1]) == result_of(duplicate(kernel)[1]) == 7
    assert result_of(duplicate(kernel[1])) == 7


def test_a_kernel_is_copied_as_a_function_is():
    assert pickled(store) is copy.deepcopy(store) is store
    assert (pickled(renamed).default_dtype, pickled(renamed).options.opt_level) == (asc.int32, 2)
    assert pickled(COPYING) is copy.deepcopy(COPYING) is COPYING
    with pytest.raises(TypeError, match="top of a module"):
        pickle.dumps(declare())


def test_a_deep_copy_of_a_method_has_its_own_object():
    first = Scaler(2)
    first.kernel = first.run
    second = copy.deepcopy(first)
    second.factor = 3
    assert (result_of(first.kernel[1]), result_of(second.kernel[1])) == (14, 21)


def test_a_pickle_of_a_precompiled_kernel_never_becomes_another(monkeypatch):
    saved = pickle.dumps(store.compile(asc.int32, 0))
    monkeypatch.setitem(globals(), "EXTRA", 1)
    with pytest.raises(ValueError, match="no longer compiles to the C"):
        pickle.loads(saved)


def test_a_struct_s_method_takes_it_at_run_time():
    assert [result_of(Offset(amount=amount).run[1]) for amount in (1, 2)] == [8, 9]
    assert ".amount" in Offset(amount=1).run.compile(asc.int32, 0).source


@pytest.mark.parametrize("grid", [(4, 2), (4, 1), (4, np.int64(2)), (4, 70_000), (4, 2, 1)])
def test_a_grid_is_not_taken_for_a_stream(grid):
    with pytest.raises(TypeError, match="for a grid, multiply"):
        store[grid]


def test_a_float64_argument_is_a_float32():
    @asc.jit
    def kernel(out: asc.GlobalAddress, annotated: float, bare):
        gm(out).set_value(0, annotated / bare)

    out = np.zeros(1, np.float32)
    kernel[1](out, np.float64(1), np.float64(3))
    assert out[0] == np.float32(1) / np.float32(3)
    assert "double" not in kernel.compile(out, np.float64, np.float64(1)).source


def passed_on(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        return function(*args, **keywords)

    return wrapper


def doubled_by_default(function):
    @functools.wraps(function)
    def wrapper(*args, extra=0, **keywords):
        keywords.setdefault("times", 2)
        return function(*args, **keywords | {"times": keywords["times"] + extra})

    return wrapper


def test_a_wrapper_sees_the_call_as_it_was_made():
    @asc.jit
    @passed_on
    @doubled_by_default
    def kernel(out: asc.GlobalAddress, value: int, *, times: asc.ConstExpr = 1):
        for _ in range(value):
            gm(out).set_value(0, value * times)

    @asc.jit
    def caller(out: asc.GlobalAddress, value: int):
        kernel(out, value=value)

    assert result_of(kernel[1]) == result_of(caller[1]) == 14
    assert result_of(functools.partial(kernel[1], times=3)) == 21
    assert result_of(functools.partial(kernel[1], extra=2)) == 28
    assert result_of(asc.jit(passed_on(store))[1]) == 7
    compiled = kernel.compile(asc.int32, 0)
    with pytest.raises(TypeError, match="'times' differs"):
        result_of(functools.partial(compiled[1], times=3))


def made_while_tracing(limit):
    label = f"above {limit}"

    @asc.jit
    def clipped(value):
        if isinstance(value, int) and value > limit:
            print(f"{value} is {label}")
            return limit
        return value

    return clipped


def test_a_helper_may_be_defined_while_a_kernel_is_traced():
    @asc.jit
    def kernel(out: asc.GlobalAddress, value: int):
        @asc.jit
        def doubled_if_listed(number):
            if number in (5, 6) and type(number) is int:
                return 2 * max(number, 0)
            return number

        def plus_one(number):
            return number + 1 if number > 0 else 0

        clipped = made_while_tracing(5)(value)
        gm(out).set_value(0, asc.jit(plus_one)(doubled_if_listed(clipped)))

    assert result_of(kernel[1]) == 11
