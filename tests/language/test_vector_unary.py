"""The unary and vector-scalar operations and `duplicate`, in every form and dtype."""

import functools

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import DTYPES, decode, draw, dtypes, encode, epsilon, is_integer, rounded
from support.vector_forms import COUNT_FORMS, MASK_FORMS, NBYTES, add_cases, refusal_of

FLOATS, SIGNED, WHOLE = "f16 f32", "s16 s32 f16 bf16 f32", "s16 u16 s32 u32"
# The result, the dtypes of the mask forms, and what the count form adds.
UNARY = {
    "abs": (np.abs, "s16 s32 f16 f32", "s8 s64"),
    "exp": (np.exp, FLOATS, ""),
    "ln": (np.log, FLOATS, ""),
    "sqrt": (np.sqrt, FLOATS, ""),
    "rsqrt": (lambda a: a**-0.5, FLOATS, ""),
    "reciprocal": (lambda a: 1 / a, FLOATS, "s64 u64"),
    "bitwise_not": (np.invert, f"{WHOLE} {FLOATS}", "s8 u8 s64 u64"),
    "relu": (lambda a: np.maximum(a, 0), "s32 f16 f32", "s64"),
}
WITH_SCALAR = {
    "adds": (np.add, SIGNED, "s8 u8 s64 u64 c32 c64"),
    "muls": (np.multiply, SIGNED, "s64 u64 c32 c64"),
    "maxs": (np.maximum, SIGNED, "s8 u8 s64 u64"),
    "mins": (np.minimum, SIGNED, "s8 u8 s64 u64"),
    "leaky_relu": (lambda a, slope: np.where(a > 0, a, a * slope), FLOATS, ""),
    "shift_left": (np.left_shift, WHOLE, "s8 u8 s64 u64"),
    "shift_right": (np.right_shift, WHOLE, "s8 u8 s64 u64"),
    "duplicate": (None, f"{WHOLE} f16 bf16 f32", "bool s8 u8 s64 u64 e4m3 e5m2 hif8 c32 c64"),
}
OPERATIONS = UNARY | WITH_SCALAR
bench = Bench(NBYTES)


def constant_for(dtype):
    if "complex" in dtype:
        return 2 - 3j
    if dtype == "bool" or is_integer(dtype):
        return True if dtype == "bool" else 5
    return 0 if "float8" in dtype else 0.3


def make(name, scalar, t):
    operands = {"dst": t.d} if name == "duplicate" else {"dst": t.d, "src": t.a}
    return getattr(asc, name), operands | ({"scalar": scalar(t)} if name in WITH_SCALAR else {})


def cases(name, dtype, forms):
    d, a = draw(dtype, NBYTES, 0), draw(dtype, NBYTES, 1)
    formula, tolerance, scalar = OPERATIONS[name][0], 0, constant_for(dtype)
    if name in ("exp", "ln", "sqrt", "rsqrt", "reciprocal"):
        a = a % 3 + 1 if is_integer(dtype) else rounded(np.abs(a) / 2 + 0.125, dtype)
        tolerance = 0 if is_integer(dtype) else 2 * epsilon(dtype)
    if name == "bitwise_not":
        formula = lambda values: decode(~encode(values, dtype), dtype)  # noqa: E731
    operands = [(dtype, d)] if name == "duplicate" else [(dtype, d), (dtype, a)]

    def add(forms, source, value):
        def reference(d, *a):
            return value if name == "duplicate" else formula(*a, *[value] * (name in WITH_SCALAR))

        call = functools.partial(make, name, source)
        return add_cases(bench, forms, operands, call, reference, tolerance)

    checks = [add(forms, lambda t: scalar, rounded([scalar] * 2, dtype)[0])]
    if name in WITH_SCALAR and "shift" not in name:
        checks.append(add(forms[:1], lambda t: t.d.get_value(1), d[1]))
    if name in WITH_SCALAR and not any(part in dtype for part in ("complex", "float8", "bool")):
        checks.append(add(forms[-1:], lambda t: t.late(3), rounded([3], dtype)[0]))
    return checks


CHECKS = {
    f"{name}-{dtype}": cases(name, dtype, forms)
    for name, (_, masked, counted) in OPERATIONS.items()
    for text, forms in [(masked, COUNT_FORMS + MASK_FORMS), (counted, COUNT_FORMS)]
    for dtype in dtypes(text)
}


@pytest.mark.parametrize("case", CHECKS)
def test_every_form_matches_numpy(case):
    for check in CHECKS[case]:
        check()


@pytest.mark.parametrize("name", OPERATIONS)
def test_other_dtypes_are_refused(name):
    _, masked, counted = OPERATIONS[name]
    call = functools.partial(make, name, lambda t: 0)
    for form, allowed in [(COUNT_FORMS[0], f"{masked} {counted}"), (MASK_FORMS[0], masked)]:
        for dtype in set(DTYPES) - set(dtypes(allowed)):
            text = refusal_of(call, form, [dtype] * (1 if name == "duplicate" else 2))
            assert f"asc.{name} does not take {dtype}" in text
            assert all(option in text.split("\n")[-1] for option in dtypes(allowed))


CONSTANTS = {
    # The first two are float32 ties, or overflow, if they are rounded twice.
    "float16": [1 + 2.0**-11 + 2.0**-40, 65519.999, 2.0**-24, -0.0, np.inf, np.nan],
    "bfloat16": [0.1, 3e38, -np.inf],
    "float32": [0.1, 2.0**-149, 3.4028234e38, 2**24 + 1],
    "int64": [-(2**63), 2**63 - 1, 2.0],
    "uint64": [2**64 - 1],
    "int32": [-(2**31)],
    "uint32": [2**32 - 1],
    "int8": [-128],
}


def fill(values, t):
    for block, value in enumerate(values):
        asc.duplicate(t.d[block * 32 :], value, 1)


FILLED = {
    dtype: bench.add(functools.partial(fill, values), (dtype, draw(dtype, NBYTES, 0)))
    for dtype, values in CONSTANTS.items()
}


@pytest.mark.parametrize("dtype", CONSTANTS)
def test_a_constant_is_rounded_as_numpy_rounds_it(dtype):
    expected = np.array(CONSTANTS[dtype], object).astype(dtype if is_integer(dtype) else float)
    actual = FILLED[dtype]()[::32][: len(expected)]
    np.testing.assert_array_equal(actual, rounded(expected, dtype))
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )
