"""The math of asc.adv, and quant, against NumPy and CPython."""

import math

import numpy as np
import pytest

import ascpy as asc
from ascpy import adv
from support.bench import Bench
from support.elements import draw, dtypes, epsilon, rounded

BYTES = 1024
BENCH = Bench(BYTES)
CASES = {}
INF, NAN = math.inf, math.nan
EULER = 0.5772156649015329


def digamma(x):
    step = 1e-6 * min(1, abs(x - round(x)) if x < 0.5 else 1)
    return (math.lgamma(x + step) - math.lgamma(x - step)) / (2 * step)


# The reference, the range drawn from, and the absolute error that the library's formula adds.
UNARY = {
    "acos": (np.arccos, -1, 1, 6e-5),
    "acosh": (np.arccosh, 1.01, 6e4, 0),
    "asin": (np.arcsin, -1, 1, 6e-5),
    "asinh": (np.arcsinh, -50, 50, 2e-7),
    "atan": (np.arctan, -9, 9, 0),
    "atanh": (np.arctanh, -0.99, 0.99, 2e-7),
    "ceil": (np.ceil, -9, 9, 0),
    "cos": (np.cos, -6e4, 6e4, 0),
    "cosh": (np.cosh, -9, 9, 0),
    "digamma": (np.vectorize(digamma), -2.9, 9, 1e-6),
    "erf": (np.vectorize(math.erf), -5, 5, 0),
    "erfc": (np.vectorize(math.erfc), -5, 2.5, 0),
    "floor": (np.floor, -9, 9, 0),
    "frac": (lambda x: np.modf(x)[0], -9, 9, 0),
    "lgamma": (np.vectorize(math.lgamma), -2.9, 30, 0),
    "log": (np.log, 0.01, 99, 0),
    "round": (np.rint, -9, 9, 0),
    "sign": (np.sign, -9, 9, 0),
    "sin": (np.sin, -9, 9, 0),
    "sinh": (np.sinh, -9, 9, 2e-7),
    "tan": (np.tan, -9, 9, 0),
    "tanh": (np.tanh, -12, 12, 2e-7),
    "trunc": (np.trunc, -9, 9, 0),
}


def size_of(dtype):
    return BYTES // np.dtype(dtype).itemsize


def uniform(dtype, low, high, seed=1):
    return rounded(np.random.default_rng(seed).uniform(low, high, size_of(dtype)), dtype)


def case(name, body, expected, dst, *sources, ulps=0, atol=0):
    """`dst` is a dtype, or that and its values; beyond `expected` it must keep them."""
    dtype, before = (dst, np.full(size_of(dst), 7)) if isinstance(dst, str) else dst
    filled = [(kind, np.resize(values, size_of(kind))) for kind, values in sources]
    wanted = np.concatenate([expected, before[len(expected) :]])
    rtol = ulps and max(ulps * epsilon("float32"), epsilon(dtype))
    CASES[name] = BENCH.add(body, (dtype, before), *filled), wanted, rtol, atol


def temp(dtype=asc.uint8):
    return asc.LocalTensor(dtype, addr=4 * BYTES, tile_size=4 * BYTES // dtype.sizeof())


FORMS = {
    "count": lambda call, t, *args: call(*args, t.late(150)),
    "temp": lambda call, t, *args: call(*args, count=150, temp_buffer=temp()),
    "whole": lambda call, t, *args: call(*args),
    "whole-temp": lambda call, t, *args: call(*args, temp_buffer=temp(asc.float32)),
}


def each_form(name, dtype, forms, expected, *sources, **tolerance):
    for form in forms:

        def body(t, form=form):
            FORMS[form](getattr(adv, name), t, t.d, *[t.a, getattr(t, "b", None)][: len(sources)])

        part = expected if "whole" in form else expected[:150]
        case(
            f"{name}-{dtype}-{form}", body, part, dtype, *[(dtype, s) for s in sources], **tolerance
        )


for name, (reference, low, high, atol) in UNARY.items():
    for dtype, forms in {"float32": ("count", "whole-temp"), "float16": ("temp", "whole")}.items():
        x = uniform(dtype, low, high)
        if "gamma" in name:
            x = np.where((x <= 0) & (x == np.rint(x)), 0.5, x)
        each_form(
            name, dtype, forms, reference(x), x, ulps=8, atol=atol + 1e-7 * (dtype == "float16")
        )

SPECIAL = {
    "acos": {1: 0, -1: math.pi, 1.5: NAN},
    "acosh": {1: 0, 0.5: NAN},
    "asin": {0: 0, -1: -math.pi / 2, -2: NAN},
    "asinh": {1e-9: 0, INF: INF},
    "atan": {INF: math.atan(1e4), -1e9: -math.atan(1e4)},
    "atanh": {1: INF, -1: -INF, 2: NAN},
    "cosh": {89: math.cosh(89), -100: INF},
    "digamma": {1: -EULER, 0: -INF, -3: NAN, INF: INF, -INF: NAN},
    "erf": {INF: 1, -INF: -1},
    "erfc": {INF: 0, -INF: 2, 9: math.erfc(9)},
    "frac": {-1.25: -0.25, INF: NAN},
    "lgamma": {0: INF, -2: INF, 1: 0, -INF: INF},
    "log": {0: -INF, -1: NAN},
    "round": {0.5: 0, 1.5: 2, 2.5: 2, -2.5: -2},
    "sign": {0: 0, -INF: -1, 1e-30: 1},
    "sin": {INF: NAN, 65504: math.sin(65504)},
    "tanh": {INF: 1, -INF: -1, 1e-9: 0},
}
for name, pairs in SPECIAL.items():
    x, expected = [*pairs, NAN], [*pairs.values(), 0 if name == "sign" else NAN]

    def special(t, name=name, x=x):
        getattr(adv, name)(t.d, t.a, len(x))

    case(f"{name}-special", special, expected, "float32", ("float32", x), ulps=32)

for name in ("sin", "lgamma"):
    x = uniform("float32", 0.1, 9)

    def in_place(t, name=name):
        getattr(adv, name)(t.d, t.d, is_reuse_source=True)

    case(f"{name}-in-place", in_place, UNARY[name][0](x), ("float32", x), ulps=8)

x = draw("int64", BYTES, 2) * (np.arange(size_of("int64")) % 3 > 0)
each_form("sign", "int64", ["whole", "whole-temp"], np.sign(x), x)

for dtype in dtypes("f16 f32"):
    x = uniform(dtype, -8, 10)
    whole, fraction = np.floor(x), x - np.floor(x)
    for level, expected in {
        0: np.exp(x),
        2: np.exp(whole) * (1 + fraction + fraction**2 / 2),
        10: np.exp(x),
    }.items():

        def exp(t, level=level):
            adv.exp(t.d, t.a, 200, level, temp() if level == 2 else None)

        case(f"exp-{dtype}-{level}", exp, expected[:200], dtype, (dtype, x), ulps=4)
    base, exponent = uniform(dtype, 0.3, 4), uniform(dtype, -3, 3, 2)
    each_form("power", dtype, FORMS, base**exponent, base, exponent, ulps=8)

EDGES = [0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, INF, -INF, NAN]
base, exponent = (np.resize(grid, size_of("float32")) for grid in np.meshgrid(EDGES, EDGES))
with np.errstate(all="ignore"):
    expected = np.array([np.float_power(b, e) for b, e in zip(base, exponent, strict=True)])
sources = ("float32", base), ("float32", exponent)
case("power-special", lambda t: adv.power(t.d, t.a, t.b), expected, "float32", *sources, ulps=8)


def integer_power(base, exponent):
    return pow(base, exponent, 2**64) if exponent >= 0 or abs(base) == 1 else 0


for dtype in dtypes("s8 u8 s16 u16 s32 u32"):
    base, exponent = draw(dtype, BYTES, 3), draw(dtype, BYTES, 4) >> np.dtype(dtype).itemsize * 4
    base[::2] = (base[::2].astype(np.int64) % 7 - 3).astype(dtype)
    powers = list(map(integer_power, base.tolist(), exponent.tolist()))
    each_form("power", dtype, ["temp", "whole"], np.uint64(powers).astype(dtype), base, exponent)

for dtype in dtypes("s16 u16"):
    a, b = draw(dtype, BYTES, 5), draw(dtype, BYTES, 6)
    each_form("xor", dtype, FORMS, a ^ b, a, b)

for dst, src in (dtypes("f16 f16"), dtypes("f32 f32"), dtypes("f32 f16")):
    before, x = uniform(dst, -9, 9), uniform(src, -9, 9, 2)
    expected = rounded(before[:150] + 1.5 * x[:150], dst)
    for form in ("count", "temp"):

        def axpy(t, form=form):
            FORMS[form](adv.axpy, t, t.d, t.a, 1.5)

        case(f"axpy-{dst}-{src}-{form}", axpy, expected, (dst, before), (src, x))

for dtype in dtypes("f16 bf16 f32"):
    x = uniform(dtype, -70, 70)
    x[:3] = -0.25, 0.25, 1.25
    for form, (scale, offset) in zip(
        FORMS, [(2, 0), (2.1, 0.9), (0.3, -7.3), (-9, 3)], strict=True
    ):
        steps = x.astype(np.float16) * np.float16(scale) + np.float16(offset)
        expected = np.rint(steps).clip(-128, 127)[: None if "whole" in form else 150]

        def quant(t, form=form, numbers=(scale, offset)):
            FORMS[form](adv.quant, t, t.d, t.a, *numbers)

        case(f"quant-{dtype}-{form}", quant, expected, "int8", (dtype, x))

for calc_count, count in {32: 32, 0: 64}.items():

    def configured(t, calc_count=calc_count):
        config = adv.QuantConfig(calc_count, 0, 0, 512)
        adv.quant(t.d, t.a, t.late(2), 0.5, 64, reuse_source=True, config=config)

    case(f"quant-config-{calc_count}", configured, [6] * count, "int8", ("float16", [3]))


@pytest.mark.parametrize("name", CASES)
def test_result(name):
    result, expected, rtol, atol = CASES[name]
    if rtol:
        np.testing.assert_allclose(result(), expected, rtol, atol)
    else:
        np.testing.assert_array_equal(result(), expected)
