"""Operands whose products are exact in every order of summation."""

import numpy as np

rng = np.random.default_rng(0)


def ints(*shape, dtype=np.float16):
    return rng.integers(-3, 4, shape).astype(np.float32).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def run(kernel, groups, *inputs, shape, dtype=np.float32):
    out = np.full(shape, 77, dtype)
    kernel[groups](*inputs, out)
    return out
