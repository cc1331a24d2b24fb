"""Runs the body of a tile loop twice: compiled, and in NumPy with the whole array as its tile."""

import textwrap
import types

import numpy as np
from ml_dtypes import bfloat16

from support.kernels import define

NUMPY_NAMES = {name: np.dtype(name).type for name in ("float16", "float32")} | {
    **{
        f"{sign}int{n}": np.dtype(f"{sign}int{n}").type
        for sign in ("", "u")
        for n in (8, 16, 32, 64)
    },
    "bfloat16": bfloat16,
    "bool_": np.bool_,
}
# What `asc` means to the NumPy run.
NUMPY = types.SimpleNamespace(
    **NUMPY_NAMES,
    **{
        name: getattr(np, name)
        for name in ("where", "minimum", "maximum", "exp", "log", "sqrt", "abs")
    },
    rsqrt=lambda x: 1 / np.sqrt(x),
    static_range=range,
)


def kernel_of(loop, body, arguments, preamble=""):
    """A kernel with a parameter for each of `arguments`, and `body` inside `loop`."""
    parameters = [
        f"{name}: {'asc.GlobalAddress' if isinstance(value, np.ndarray) else type(value).__name__}"
        for name, value in arguments.items()
    ]
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8)
    source = f"@asc.jit\ndef kernel({', '.join(parameters)}):\n    {loop}:\n{lines}\n"
    return define(textwrap.dedent(preamble) + "\n" + source, np=np).kernel


def copies_of(arguments):
    """Two names for one array stay so."""
    made = {
        id(value): value.copy() for value in arguments.values() if isinstance(value, np.ndarray)
    }
    return {name: made.get(id(value), value) for name, value in arguments.items()}


def in_numpy(body, arguments, preamble=""):
    scope = copies_of(arguments) | {"asc": NUMPY, "np": np, "t": np.arange(max(arguments["n"], 0))}
    # Once round a loop, so that the body may `continue`.
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    with np.errstate(all="ignore"):
        exec(textwrap.dedent(preamble).replace("@asc.jit", "") + f"\nfor _ in [0]:\n{lines}", scope)
    return scope


def comparable(array):
    return array.astype(np.float32) if array.dtype == bfloat16 else array


def check(body, cores=3, preamble="", rtol=0, **arguments):
    """Every array must end as NumPy leaves it, the elements past `n` included."""
    kernel = kernel_of("for t in asc.tiles(n)", body, arguments, preamble)
    expected, given = in_numpy(body, arguments, preamble), copies_of(arguments)
    kernel[cores](**given)
    for name, value in given.items():
        if isinstance(value, np.ndarray):
            actual, wanted = comparable(value), comparable(expected[name])
            if rtol:
                np.testing.assert_allclose(actual, wanted, rtol=rtol, err_msg=name)
            else:
                np.testing.assert_array_equal(actual, wanted, err_msg=name)
    return kernel


def sample(dtype, shape, seed=0):
    """Integers over their whole range; floats around 1. Both have zeros among them."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        values = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        values >>= rng.integers(0, 8 * dtype.itemsize, shape).astype(dtype) * (
            rng.random(shape) < 0.5
        )
    else:
        values = rng.random(shape) < 0.5 if dtype.kind == "b" else 3 * rng.standard_normal(shape)
    return np.where(rng.random(shape) < 0.05, values.dtype.type(0), values).astype(dtype)
