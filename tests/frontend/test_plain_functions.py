"""To a plain function, a lambda or a library, a run-time number is an int, a float or a bool."""

import contextlib
import functools
import itertools
import numbers
import sys
import threading

import numpy as np
import pytest

import ascpy as asc
from support.kernels import gm, refused


@functools.singledispatch
def dispatched(value):
    return 1


@dispatched.register(numbers.Integral)
def _(value):
    return 2 + (type(value) is bool)


def matched(value):
    match value:
        case bool():
            return 1
        case int() | str():
            return 2
        case float():
            return 3


class Probe:
    def __mul__(self, value):
        return 1 if type(value) is int else 2

    @property
    def kind(self):
        return len(type(self.value).__name__)


def through_property(value):
    probe = Probe()
    probe.value = value
    return probe.kind


@contextlib.contextmanager
def entered(value):
    yield {int: 1, float: 2, bool: 3}[type(value)]


def through_with(value):
    with entered(value) as kind:
        return kind


QUESTIONS = [
    lambda v: isinstance(v, int) + 2 * isinstance(v, float | str) + 4 * isinstance(v, bool),
    lambda v: isinstance(v, numbers.Integral) + 2 * isinstance(v, numbers.Real),
    lambda v: (type(v) is int) + 2 * (type(v) == float) + 4 * (v.__class__ is bool),  # noqa: E721
    lambda v: [*map(type, [v, 1])] == [int, int],
    lambda v: [kind for kind, _ in itertools.groupby([v, 1], type)] == [int],
    lambda v: isinstance(type(v), type) + 2 * isinstance(v, type),
    lambda v: issubclass(type(v), int),
    lambda v: np.isscalar(v) + 2 * callable(v) + 4 * hasattr(v, "__len__"),
    lambda v: (v is None) + 2 * (isinstance(v, bool) and v is True),
    lambda v: max(int(v), 2) + any(each > 2 for each in (0, v)),
    lambda v: (v in (1, 3)) + 2 * (2.5 not in [v]) + 4 * (v in range(2)),
    lambda v: Probe() * v,
    *(dispatched, matched, through_property, through_with),
]


def test_each_question_has_python_s_answer():
    @asc.jit
    def kernel(out: asc.GlobalAddress, n: int, x: float, flag: bool):
        for column, value in enumerate((n, x, flag)):
            for row, question in enumerate(QUESTIONS):
                gm(out).set_value(3 * row + column, int(question(value)))

    codes = [question.__code__ for question in QUESTIONS]
    out = np.zeros((len(QUESTIONS), 3), np.int64)
    kernel[1](out, 3, 2.5, True)
    assert out.tolist() == [[question(v) for v in (3, 2.5, True)] for question in QUESTIONS]
    assert all(question.__code__ is code for question, code in zip(QUESTIONS, codes, strict=True))


def test_a_module_that_the_kernel_itself_imports(tmp_path, monkeypatch):
    (tmp_path / "late_kinds.py").write_text("def kind(v):\n    return type(v).__name__\n")
    monkeypatch.syspath_prepend(tmp_path)

    @asc.jit
    def kernel(n: int):
        from late_kinds import kind  # noqa: PLC0415 - the import is what is tested.

        print(kind(n))

    assert '"int\\n"' in kernel.compile(1).source
    del sys.modules["late_kinds"]


def is_set(flag):
    match flag:  # here
        case True:
            return 1
    return 0


def is_set_by_identity(flag):
    return 1 if flag is True else 0  # here


def has_bits(flag):
    return hasattr(flag, "bit_length")  # here


@pytest.mark.parametrize("question", [is_set, is_set_by_identity, has_bits])
def test_a_question_that_only_the_device_can_answer_is_refused(question):
    @asc.jit
    def kernel(flag: bool):
        question(flag)

    refused(kernel, True)


def test_a_function_is_itself_to_other_threads_during_a_trace():
    def describe(value):
        return f"{type(value).__name__}:{value:>3}|" + "%d" % max(value, 1)  # noqa: UP031

    seen = []

    def elsewhere():
        thread = threading.Thread(target=lambda: seen.append(describe(7)))
        thread.start()
        thread.join()

    @asc.jit
    def kernel():
        elsewhere()

    kernel.compile()
    assert seen == ["int:  7|7"]
