"""Many small computations in one kernel, each run by itself and compared with CPython."""

import ast
import math
import textwrap
import types

import numpy as np

import ascpy as asc
from support.kernels import define

PARAMETERS = "a: int, b: int, u: asc.uint64, x: float"
FAULT = "fault"


def function(name, case):
    """A case is an expression, or statements that end in one."""
    *statements, result = case.split("\n")
    body = textwrap.indent("\n".join([*statements, f"return {result}"]), "    ")
    return f"@asc.jit\ndef {name}(a, b, u, x):\n{body}\n"


class Cases:
    """`dtype` is what each result is stored as."""

    def __init__(self, cases, dtype=np.int64):
        self.cases, self.dtype = cases, dtype
        text = "".join(function(f"case{n}", case) for n, case in enumerate(cases))
        self.python = {"asc": types.SimpleNamespace(jit=lambda f: f), "math": math}
        exec(text, self.python)
        text += f"@asc.jit\ndef kernel(out: asc.GlobalAddress, which: int, {PARAMETERS}):\n"
        for n in range(len(cases)):
            text += (
                f"    if which == {n}: asc.GlobalTensor(out).set_value(0, case{n}(a, b, u, x))\n"
            )
        self.compiled = define(text, math=math).kernel.compile(np.zeros(1, dtype), 0, 0, 0, 0, 0.0)

    def shipped(self, folder):
        """The C++ that goes to the device, without the model's checks."""
        (folder / "kernel.cpp").write_text(self.compiled.source)
        return asc.load_cpp(folder / "kernel.cpp", "kernel")

    def run(self, index, a=0, b=0, u=0, x=0.0, kernel=None):
        out = np.zeros(1, self.dtype)
        try:
            (kernel or self.compiled)[1](out, index, a, b, u, x)
        except asc.KernelFault:
            return FAULT
        return out[0].item()

    def expected(self, index, a=0, b=0, u=0, x=0.0):
        try:
            return self.python[f"case{index}"](a, b, u, x)
        except (ArithmeticError, ValueError):
            return FAULT


def stays_in_int64(expression, **names):
    """Whether CPython computes every part of an expression without leaving int64."""
    parts = (node for node in ast.walk(ast.parse(expression)) if isinstance(node, ast.expr))
    values = [eval(ast.unparse(part), names) for part in parts]
    return all(-(2**63) <= value < 2**63 for value in values if isinstance(value, int))
