"""A postponed annotation means what it would have meant where it was written."""

from __future__ import annotations

from typing import Optional

import numpy as np
import pytest

import ascpy as asc
from support.kernels import define

dtype = asc.int64


def signature(kernel, *args):
    return kernel.compile(*args).source.rpartition("void ")[2].partition("\n{")[0]


def test_a_struct_sees_the_scopes_around_it():
    class Checked(asc.Struct):
        first: asc.int8

        def __init_subclass__(cls):
            super().__init_subclass__()

    def make(dtype):
        class Factory:
            narrow = asc.int8

            class Inner(Checked):
                count: dtype

        class Outer(asc.Struct):
            Own = asc.int8
            dtype: "dtype" = 0  # noqa: UP037
            count: dtype = 0
            last: Own = 0

        return len(bytes(Factory.Inner(first=0, count=0))), len(bytes(Outer()))

    assert [make(asc.int16), make(asc.int32)] == [(4, 6), (8, 12)]


def test_a_kernel_keeps_the_value_that_a_name_had():
    kernels = []
    for dtype in (asc.int8, asc.uint16):

        class Family:
            count = dtype

            @asc.jit
            def kernel(a: dtype, b: count, c: Optional["dtype"]):  # noqa: UP037, UP045
                pass

        kernels.append(Family.kernel)
    assert [signature(kernel, 1, 1, 1) for kernel in kernels] == [
        "kernel(int8_t a, int8_t b, int8_t c)",
        "kernel(uint16_t a, uint16_t b, uint16_t c)",
    ]


def test_globals_that_change_or_come_later():
    module = define(
        """
        kind = asc.int8
        @asc.jit
        def kernel(a: "kind", b: "Later"): pass
        kind, Later = asc.int32, asc.uint8
        """
    )
    assert signature(module.kernel, 1, 1) == "kernel(int8_t a, uint8_t b)"


def test_another_function_may_apply_the_decorator():
    def decorate(function):
        dtype = asc.float32
        return asc.jit(function)

    def make(dtype):
        @decorate
        def kernel(a: dtype):
            pass

        return kernel

    assert signature(make(asc.int16), 1) == "kernel(int16_t a)"


def test_a_local_that_is_gone_is_not_taken_from_the_globals():
    def outer(dtype):
        def kernel(a: dtype):
            pass

        def struct():
            class Tiling(asc.Struct):
                count: dtype

        return kernel, struct

    kernel, struct = outer(asc.int8)
    with pytest.raises(TypeError, match="'dtype' is a local of a function that has returned"):
        asc.jit(kernel).compile(1)
    with pytest.raises(TypeError, match=r"write `count = asc.Field\(dtype\)`"):
        struct()


def test_a_name_that_changed_before_the_decorator_ran_is_refused():
    functions, kernels = [], []
    for dtype in (asc.int8, asc.int32):

        def kernel(a: dtype):
            pass

        functions.append(kernel)
        kernels.append(asc.jit(kernel))
    assert signature(kernels[0], 1) == "kernel(int8_t a)"
    with pytest.raises(TypeError, match="'dtype' may have changed since the `def`"):
        asc.jit(functions[0]).compile(1)


def test_an_unknown_name_is_dropped_only_where_it_says_nothing():
    @asc.jit
    def helper(a: Unknown):  # noqa: F821
        return a

    @asc.jit
    def kernel(x: Unknown):  # noqa: F821
        helper(1)

    @asc.jit
    def typed(x: asc.GlobalAddress[Unknown]):  # noqa: F821
        pass

    array = np.zeros(1, np.uint8)
    assert signature(kernel, array) == "kernel(__gm__ uint8_t* x)"
    for function, argument in ((kernel, 1), (typed, array)):
        with pytest.raises(TypeError, match=r"annotation of x in \w+ cannot be resolved"):
            function.compile(argument)
