"""Every operator and conversion against NumPy. One kernel holds all those of a dtype."""

import itertools

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

from ascpy.language.tiles import promotion
from support.tiles import NUMPY_NAMES, check, sample

N = 777
FLOATS = ["float32", "float16", "bfloat16"]
INTEGERS = [f"{sign}int{n}" for n in (8, 16, 32, 64) for sign in ("", "u")]
ARITHMETIC = [
    *("a + b", "a - b", "a * b", "-a", "abs(a)", "asc.abs(b)", "a + 3", "3 - a", "k * a", "a - k"),
    *("asc.minimum(a, b)", "asc.maximum(a, 2)", "asc.minimum(k, b)", "a**2", "a**0 + b**1"),
    *(f"asc.where(a {symbol} b, a, 7)" for symbol in ("<", "<=", ">", ">=", "==", "!=")),
    *("asc.where((a > 1) & ~(k >= b), k, b)", "asc.where((a < 2) ^ (b < 2) | (a == 0), 1, a)"),
    *("asc.where(a, a, b)", "a * (b > 0)", "asc.where(asc.where(a > b, a > 9, b > 9), a, b)"),
]
OF_FLOATS = ["a / b", "a / 3", "f / a", "a * 0.1 + f", "asc.sqrt(a)", "abs(a) ** 0.5"]
OF_INTEGERS = [
    *("a & b", "a | 5", "k ^ a", "~a", "a << 3", "a >> k", "a >> 100", "a**3"),
    *("a // b", "a % b", "a // 7", "a % k", "100 // a"),
]


def check_all(expressions, x, y, dtypes=None, rtol=0):
    """Each expression goes to an output of its own."""
    dtypes = dtypes or [x.dtype] * len(expressions)
    outputs = {f"out{i}": np.zeros(N, dtype) for i, dtype in enumerate(dtypes)}
    lines = [f"out{i}[t] = {expression}" for i, expression in enumerate(expressions)]
    body = "\n".join(["a, b = x[t], y[t]", *lines])
    check(body, x=x, y=y, n=N, k=5, f=0.375, rtol=rtol, **outputs)


def pair(name):
    return sample(NUMPY_NAMES[name], N, 1), sample(NUMPY_NAMES[name], N, 2)


@pytest.mark.parametrize("name", FLOATS)
def test_float_operators_round_as_numpy(name):
    x, y = pair(name)
    x[:4], y[2:6] = [np.nan, np.inf, -np.inf, 1], [np.inf, np.nan, 6e4, -6e4]
    check_all(ARITHMETIC + OF_FLOATS, x, y)


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_operators_wrap_as_numpy(name):
    x, y = pair(name)
    x[0], y[0] = np.iinfo(name).min, -1 if np.iinfo(name).min else 1
    check_all(ARITHMETIC + OF_INTEGERS, x, y)


@pytest.mark.parametrize(
    ("name", "rtol"), [("float32", 1e-6), ("float16", 2e-3), ("bfloat16", 2e-2)]
)
def test_functions(name, rtol):
    expressions = ["asc.exp(a)", "asc.log(a)", "asc.rsqrt(a)", "a**3", "b**-2"]
    check_all(expressions, *pair(name), rtol=rtol)


def test_half_precision_keeps_subnormal_results():
    x = np.linspace(-16, -10, N).astype(np.float16)
    check_all(["asc.exp(a)", "asc.exp(a) / b"], x, np.full(N, 2, np.float16))


def test_masks_in_memory():
    expressions = ["a & b", "a | ~b", "a ^ True", "a + b", "a * b", "a > b", "a == (k > 2)", "a"]
    check_all(expressions, *pair("bool_"))


@pytest.mark.parametrize("source", list(NUMPY_NAMES))
def test_conversions(source):
    is_wide, is_narrow = "64" in source, np.dtype(NUMPY_NAMES[source]).itemsize < 4
    x, y = pair(source)
    if source in FLOATS:
        # A float outside an integer's range has no defined conversion.
        x = np.minimum(abs(x) * 30, 127).astype(x.dtype)
    # 64-bit lanes cannot be loaded from or stored to narrow elements.
    targets = [
        name
        for name in NUMPY_NAMES
        if not (is_narrow and "64" in name)
        and not ("uint64" in (source, name) and {source, name} & set(FLOATS))
    ]
    expressions = [f"a.astype(asc.{name})" for name in targets]
    dtypes = [np.dtype(NUMPY_NAMES[name]) for name in targets]
    wide = [
        d if d.itemsize >= 4 else np.float32 if d.kind not in "iub" else np.int32 for d in dtypes
    ]
    check_all(expressions, x, y, dtypes if is_narrow else wide)


def test_conversions_at_the_ends_of_a_range():
    x = np.resize(np.float32([-1.9, 2**31 - 128, -(2**31), 0.9, -127.5]), N)
    y = np.resize(np.float32([2**31, 2**32 - 256, 3.9, 3e9]), N)
    check_all(["a", "b", "a.astype(asc.int64) * 4"], x, y, [np.int32, np.uint32, np.int64])


def test_mixed_dtypes():
    expressions = [
        "a + b",
        "a * 2.5",
        "np.float32(0.1) - b",
        "np.int16(9) < a",
        "(a > -k) & (a < 300)",
        "a / 2",
    ]
    dtypes = [np.float16, np.float32, np.float32, np.bool_, np.bool_, np.float32]
    check_all(expressions, sample(np.uint8, N), sample(np.float16, N), dtypes)


def test_promotion_is_numpy_without_float64():
    for a, b in itertools.product(promotion.DTYPES, repeat=2):
        left, right = (np.ones(1, bfloat16 if name == "bfloat16" else name) for name in (a, b))
        assert promotion.promoted(a, b) == (left + right).dtype.name.replace("float64", "float32")


def test_augmented_assignment_keeps_the_dtype():
    body = "v = x[t]\nv += y[t]\nv *= 3\nout[t] = v\nx[t] -= 1"
    check(body, x=sample(np.float16, N), y=sample(np.float32, N), out=np.zeros(N, "f4"), n=N)


def expressions_of(leaves, binary, unary):
    def extend(inner):
        either = inner | st.sampled_from(["2", "k"])
        comparison = st.builds(
            "({} {} {})".format, inner, st.sampled_from(["<", ">=", "!="]), either
        )
        return st.one_of(
            st.builds(str.format, st.sampled_from(binary), inner, either),
            st.builds(str.format, st.sampled_from(binary), either, inner),
            st.builds(str.format, st.sampled_from(unary), inner),
            st.builds("asc.where({}, {}, {})".format, comparison, inner, either),
        )

    return st.recursive(st.sampled_from(leaves), extend, max_leaves=10)


BOTH = ["({} + {})", "({} - {})", "({} * {})", "asc.minimum({}, {})", "asc.maximum({}, {})"]
FAMILIES = [
    (FLOATS, BOTH, ["(-{})", "abs({})", "({} / 4)", "({} * f)"]),
    (["int8", "uint8", "int16", "uint16", "int32"], [*BOTH, "({} ^ {})", "({} // {})"], ["(~{})"]),
]


@st.composite
def programs(draw):
    """Assignments, some under run-time control, that read one another and write in place."""
    names, binary, unary = draw(st.sampled_from(FAMILIES))
    dtypes = draw(st.tuples(*[st.sampled_from(names)] * 3))
    unary = [*unary, *(f"{{}}.astype(asc.{name})" for name in names)]
    expression = expressions_of(["x[t]", "y[t]", "z[t]", "u", "v"], binary, unary)
    lines = ["u, v = x[t], y[t]"]
    for _ in range(draw(st.integers(3, 6))):
        target = draw(st.sampled_from(["u", "v", "x[t]", "z[t]"]))
        value = draw(expression) + (f".astype({target}.dtype)" if target in "uv" else "")
        head = draw(
            st.sampled_from(["", "", "if k > 2: ", "if k < 2: ", "for _ in range(k - 1): "])
        )
        lines.append(f"{head}{target} = {value}")
    return "\n".join([*lines, "y[t] = u + v"]), dtypes


# Each example is a C++ build, so a failure is reported as it is, without shrinking.
@settings(max_examples=10, derandomize=True, phases=[Phase.generate])
@given(programs(), st.integers(0, 9000), st.integers(1, 5))
def test_random_programs(program, n, cores):
    body, dtypes = program
    x, y, z = (sample(NUMPY_NAMES[name], n + 3, seed) for seed, name in enumerate(dtypes))
    check(body, cores, x=x, y=y, z=z, n=n, k=3, f=0.75)


def test_half_powers_functions_of_numbers_and_python_types():
    x, y = pair("float32")
    expressions = [
        *("abs(a) ** -0.5", "abs(a) ** 1.5", "abs(a) ** -2.5", "a / asc.sqrt(k)"),
        *("a * asc.rsqrt(f)", "a * asc.exp(f) * asc.log(2.0)", "a * asc.abs(-k)"),
        *("a.astype(bool)", "a.astype(int).astype(float)"),
    ]
    check_all(expressions, x, y, rtol=1e-6)
