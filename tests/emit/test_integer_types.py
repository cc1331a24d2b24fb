"""The C++ that ships leaves out casts, so it is run here as written, without the model's checks."""

import itertools
import random

import numpy as np

import ascpy as asc
from support.kernels import define

DTYPES = ["uint8", "int16", "uint32", "int32", "uint64", "int64"]
# Each operand has a type of its own in C++, and some have bounds that the compiler can see.
OPERANDS = [*DTYPES, *(f"({name} & 7)" for name in DTYPES), "(uint64 % 5)", "3", "-2"]
SIGNED = ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "({} if int16 else {})"]
OTHERS = ["({} < {})", "({} >= {})", "({} // (abs({}) + 1))", "({} % (abs({}) + 2))", "max({}, {})"]


def expressions(count):
    pick = random.Random(0).choice
    for _ in range(count):
        inner = pick(SIGNED).format(pick(OPERANDS), pick(OPERANDS))
        yield pick(OTHERS).format(inner, pick(OPERANDS))


def test_mixed_integer_types_mean_what_cpython_does(tmp_path):
    lines = [f"put({index + 1}, {text})" for index, text in enumerate(expressions(300))]
    source = "\n    ".join(
        [
            f"def compute(put, {', '.join(DTYPES)}):",
            "trips = 0",
            "for _ in range(int16, uint64): trips += 1",
            "for _ in range(int64, uint64 & 7): trips += 100",
            "put(0, trips)",
            *lines,
        ]
    )
    compute = define(source).compute

    @asc.jit
    def kernel(out, u8, i16, u32, i32, u64, i64):
        asc.jit(compute)(asc.GlobalTensor(out).set_value, u8, i16, u32, i32, u64, i64)

    path = tmp_path / "kernel.cpp"
    path.write_text(kernel.compile(asc.int64, *(np.dtype(d).type(0) for d in DTYPES)).source)
    shipped = asc.load_cpp(path, "kernel")
    for values in itertools.product([200], [-3, 0], [6, 2**30], [-9, 4], [0, 13], [-5, 7]):
        actual, expected = np.zeros((2, len(lines) + 1), np.int64)
        compute(expected.__setitem__, *values)
        shipped[1](actual, *values)
        wrong = [["trips", *lines][index] for index in np.flatnonzero(actual != expected)]
        assert not wrong, values
