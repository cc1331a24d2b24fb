"""Rounding, special values, flushing and saturation in arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from support.vector_cases import CPP_TYPES, Cases, assert_fault, assert_same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOATS = ["half", "bfloat16_t", "float"]
cases = Cases()


def any_bits(name, seed, count=8192):
    size = np.dtype(CPP_TYPES[name]).itemsize
    return sample(f"u{size}", count, seed).view(CPP_TYPES[name])


def call(name, operation, setup=""):
    return cases.tensors(name, f"{setup} {operation}(d, a, b, n);")


BASIC = {
    (name, op): call(name, op) for name in FLOATS for op in ("Add", "Sub", "Mul", "Max", "Min")
}


@pytest.mark.parametrize(("name", "op"), BASIC)
def test_basic_operations_round_once(name, op):
    a, b = any_bits(name, 1), any_bits(name, 2)
    function = {
        "Add": np.add,
        "Sub": np.subtract,
        "Mul": np.multiply,
        "Max": np.maximum,
        "Min": np.minimum,
    }[op]
    assert_same(BASIC[name, op](a.size, a, b, n=a.size), function(a, b))


def test_extremes_order_the_zeros():
    a, b = np.float32([-0.0, 0.0]), np.float32([0.0, -0.0])
    assert_same(BASIC["float", "Max"](2, a, b, n=2), [0.0, 0.0])
    assert_same(BASIC["float", "Min"](2, a, b, n=2), [-0.0, -0.0])


FUSED = {name: call(name, "FusedMulAdd") for name in FLOATS}


@pytest.mark.parametrize("name", FLOATS)
def test_multiply_add_is_fused(name):
    a, d, b = (sample(CPP_TYPES[name], 2000, seed) for seed in range(3))
    # Products that are exact ties, and addends too small for a wider sum to keep.
    b[:1000] *= b.dtype.type(2.0**-20 if name == "half" else 2.0**-70)
    d[:1000] = 1.5
    actual = FUSED[name](d, a, b, n=2000)
    bits = actual.view(f"u{actual.itemsize}")
    columns = (a, d, b, actual, (bits - 1).view(a.dtype), (bits + 1).view(a.dtype))
    for x, y, z, result, *neighbours in zip(*(c.astype(np.float64) for c in columns), strict=True):
        exact = Fraction(x) * Fraction(y) + Fraction(z)
        error = abs(Fraction(result) - exact)
        assert all(error <= abs(Fraction(other) - exact) for other in neighbours if other == other)


DIVIDE = call("float", "Div")
EXACT_DIVIDE = cases.tensors(
    "float",
    "Div<float, kExact>(d, a, b, n);",
    "constexpr DivConfig kExact = {DivAlgo::PRECISION_0ULP_FTZ_FALSE};",
)


def test_division_flushes_subnormals_unless_configured():
    def flushed(x):
        return np.where(np.abs(x) < np.finfo(np.float32).tiny, np.copysign(0 * x, x), x)

    a, b = any_bits("float", 1), any_bits("float", 2)
    assert_same(DIVIDE(a.size, a, b, n=a.size), flushed(flushed(a) / flushed(b)))
    assert_same(EXACT_DIVIDE(a.size, a, b, n=a.size), a / b)


FUNCTIONS = {"Exp": np.exp, "Ln": np.log, "Sqrt": np.sqrt, "Reciprocal": np.reciprocal}
UNARY = {
    (name, op): cases.tensors(name, f"{op}(d, a, n);")
    for name in ("half", "float")
    for op in FUNCTIONS
}


@pytest.mark.parametrize(("name", "op"), UNARY)
def test_functions_are_within_an_ulp(name, op):
    a = np.linspace(0.01, 10, 1000).astype(CPP_TYPES[name])
    expected = FUNCTIONS[op](a.astype(np.float64)).astype(a.dtype)
    np.testing.assert_array_max_ulp(UNARY[name, op](a.size, a, n=a.size), expected, 1)


SATURATING = {name: call(name, "Mul", "SetCtrlSpr<48, 48>(0);") for name in ("half", "float")}


def test_saturation_affects_half_alone():
    a, b = np.array([60000, -np.inf, np.nan, 2]), np.array([2, 1, 1, 3])
    assert_same(SATURATING["half"](4, a.astype("f2"), b.astype("f2"), n=4), [65504, -65504, 0, 6])
    assert_same(SATURATING["float"](4, a.astype("f4"), b.astype("f4"), n=4), a * b)


CLAMPED = {
    (name, op): call(name, op, "SetCtrlSpr<53, 53>(1);")
    for name in ("int16_t", "uint16_t")
    for op in ("Add", "Sub", "Mul")
}


@pytest.mark.parametrize(("name", "op"), CLAMPED)
def test_integers_saturate_when_asked(name, op):
    a, b = any_bits(name, 1), any_bits(name, 2)
    wide = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}[op](a.astype(np.int64), b)
    limits = np.iinfo(a.dtype)
    assert_same(CLAMPED[name, op](a.size, a, b, n=a.size), wide.clip(limits.min, limits.max))


NARROWING = {
    "MulsCast": cases.tensors("half float", "AscendC::MulsCast(d, a, 1.0f, 2);"),
    "MulCast": cases.tensors("int8_t half", "MulCast(d, a, a, 3);"),
    "AddDeqRelu": cases.tensors(
        "half int32_t", "SetDeqScale(half(0.25f)); AddDeqRelu<true>(d, a, a, uint64_t(2), 1, {});"
    ),
}


def test_fused_narrowing():
    assert_same(NARROWING["MulsCast"](2, np.float32([2049, -2049])), [2050, -2050])
    assert_same(NARROWING["MulCast"](3, np.float16([1.5, -3, 20])), [2, 9, 127])
    assert_same(NARROWING["AddDeqRelu"](2, np.int32([3, -3])), [1.5, 0])


QUOTIENT = call("int32_t", "Div")
LEFT, RIGHT = call("int32_t", "ShiftLeft"), call("int32_t", "ShiftRight")


def test_integer_division_truncates_and_refuses_zero():
    a, b = np.int32([-7, 7, -(2**31), 1]), np.int32([2, -2, -1, 0])
    assert QUOTIENT(3, a, b, n=3).tolist() == [-3, -3, -(2**31)]
    assert_fault("bad-argument", "element 3 by zero", QUOTIENT, 4, a, b, n=4)


def test_shifts_run_off_the_end_and_refuse_negative_amounts():
    a, b = sample(np.int32, 40), np.arange(40, dtype=np.int32)
    assert_same(LEFT(40, a, b, n=40), a << b)
    assert_same(RIGHT(40, a, b, n=40), a >> b)
    assert_fault("bad-argument", "negative", LEFT, 40, a, b - 1, n=40)


COMPLEX = {op: call("complex64", op) for op in ("Add", "Sub", "Mul", "Div")}
MODULUS = cases.tensors("float complex64", "Abs(d, a, n);")


def test_complex_arithmetic():
    a, b = sample(np.complex64, 100, 1), sample(np.complex64, 100, 2)
    for op, expected in {"Add": a + b, "Sub": a - b, "Mul": a * b, "Div": a / b}.items():
        np.testing.assert_allclose(COMPLEX[op](100, a, b, n=100), expected, rtol=5e-7)
    np.testing.assert_allclose(MODULUS(100, a, n=100), np.abs(a), rtol=3e-7)
