"""Every conversion and rounding mode, against the values that each format can hold."""

import math

import ml_dtypes
import numpy as np
import pytest
from cast_oracle import FLOAT4_E1M2, HIFLOAT8

from support.vector_cases import CPP_TYPES, Cases, assert_fault, assert_same, sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MODES = ["NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "HYBRID"]
FIVE = MODES[1:6]
SATURATE, WRAP = 1 << 8, 1 << 9
ROW = 4096
NIBBLES = ("int4b_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t")

TABLES = {
    "hifloat8_t": HIFLOAT8,
    "int4b_t": np.arange(16, dtype=np.uint8).view(ml_dtypes.int4).astype(np.float64),
    "fp4x2_e2m1_t": np.arange(16, dtype=np.uint8).view(ml_dtypes.float4_e2m1fn).astype(np.float64),
    "fp4x2_e1m2_t": FLOAT4_E1M2,
}


def every_pattern(name):
    if name in TABLES:
        return np.arange(len(TABLES[name]), dtype=np.uint8)
    size = np.dtype(CPP_TYPES[name]).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(CPP_TYPES[name])


def values_of(name, stored):
    return TABLES[name][stored] if name in TABLES else stored.astype(np.float64)


def sources(name):
    """Every pattern of a narrow type; ties, their neighbours, edges and noise of a wide one."""
    dtype = CPP_TYPES.get(name, np.uint8)
    if np.dtype(dtype).itemsize <= 2:
        return every_pattern(name)
    if name == "float":
        bits = np.arange(1 << 16, dtype=np.uint32) << 16
        low = np.resize(
            np.uint32([0, 0x8000, 0x1000, 1, 0x7FFF, 0x8001, 0x3000, 0xFFF, 0xFFFF]), 1 << 16
        )
        return np.concatenate([bits, bits | low, sample(np.uint32, ROW)]).view(np.float32)
    if name == "double":
        near = sample(np.float32, ROW).astype(np.float64) * 2.0 ** (np.arange(ROW) % 70)
        edges = np.resize([np.inf, -np.inf, np.nan, 1e300, -1e300, 0.0, -0.0, 2.0**63], ROW)
        return np.concatenate(
            [near, near + np.spacing(near.astype(np.float32)) / 2, near / 3, edges]
        )
    shifted = sample(dtype, 2 * ROW) >> (np.arange(2 * ROW) % np.iinfo(dtype).bits).astype(dtype)
    shifted[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return shifted


def round_to_grid(values, name, mode):
    """Rounds to a float format's finite values, or one step past them, which is overflow."""
    grid = values_of(name, every_pattern(name))
    grid = np.unique(np.abs(grid[np.isfinite(grid)]))
    beyond = 49152.0 if name == "hifloat8_t" else 2 * grid[-1] - grid[-2]
    grid = np.append(grid, beyond)
    size = np.abs(values)
    below = np.clip(np.searchsorted(grid, size, side="right") - 1, 0, len(grid) - 2)
    down, up = size - grid[below], grid[below + 1] - size
    away = {
        "RINT": (up < down) | ((up == down) & (below % 2 == 1)),
        "ROUND": up <= down,
        "FLOOR": (down > 0) & (values < 0),
        "CEIL": (down > 0) & (values > 0),
        "TRUNC": False,
        "ODD": (down > 0) & (below % 2 == 0),
    }[mode]
    rounded = grid[below + away]
    rounded = np.where((rounded == beyond) | np.isinf(values), np.inf, rounded)
    return np.where(np.isnan(values), np.nan, np.copysign(rounded, values)), grid[-2]


def round_to_integer(value, mode):
    if mode == "ROUND":
        return math.trunc(value) + (abs(value - math.trunc(value)) >= 0.5) * (
            1 if value > 0 else -1
        )
    return {"FLOOR": math.floor, "CEIL": math.ceil, "TRUNC": math.trunc}.get(mode, round)(value)


cases = Cases()
CAST = """
    SetCtrlSpr<48, 48>((n >> 8 & 1) ^ 1);
    SetCtrlSpr<59, 59>(n >> 9 & 1);
    Cast(d, a, static_cast<RoundMode>(n & 15), n >> 16);"""


def pairs(table):
    return {
        (source, result): cases.tensors(f"{result} {source}", CAST)
        for source, results in table.items()
        for result in results.split()
    }


def convert(case, source, result, stored, mode, flags=0):
    rows = stored.reshape(-1, min(ROW, stored.size))
    cores, count = rows.shape
    if source in NIBBLES:
        rows = rows[:, ::2] | rows[:, 1::2] << 4
    shape = (cores, count // 2 if result in NIBBLES else count)
    out = case(shape, rows, n=MODES.index(mode) | flags | count << 16).ravel()
    if result in NIBBLES:
        out = np.stack([out & 15, out >> 4], axis=1).ravel()
    return TABLES[result][out] if result in TABLES else out


EXACT = pairs(
    {
        "int4b_t": "int16_t half bfloat16_t",
        "int8_t": "int16_t int32_t half",
        "uint8_t": "uint16_t uint32_t half",
        "int16_t": "int32_t float",
        "uint16_t": "uint32_t",
        "int32_t": "int64_t",
        "half": "float",
        "bfloat16_t": "float",
        "fp8_e4m3fn_t": "float",
        "fp8_e5m2_t": "float",
        "hifloat8_t": "half float",
        "fp4x2_e2m1_t": "bfloat16_t",
        "fp4x2_e1m2_t": "bfloat16_t",
    }
)


@pytest.mark.parametrize(("source", "result"), EXACT)
def test_widening_is_exact_even_when_saturating(source, result):
    stored = sources(source)
    actual = convert(EXACT[source, result], source, result, stored, "NONE", SATURATE)
    assert_same(actual, values_of(source, stored))


TO_FLOAT = pairs(
    {
        "float": "half bfloat16_t fp8_e4m3fn_t fp8_e5m2_t hifloat8_t",
        "half": "bfloat16_t hifloat8_t",
        "bfloat16_t": "half fp4x2_e2m1_t fp4x2_e1m2_t",
        "int16_t": "half",
        "double": "bfloat16_t",
    }
)


@pytest.mark.parametrize("flags", [0, SATURATE])
@pytest.mark.parametrize(("source", "result"), TO_FLOAT)
def test_narrow_floats_round_in_every_mode(source, result, flags):
    modes = ["RINT"] if result.startswith("fp8") else ["ROUND"] if result == "hifloat8_t" else FIVE
    stored = sources(source)
    for mode in [*modes, *["ODD"] * ((source, result) == ("float", "half"))]:
        expected, largest = round_to_grid(values_of(source, stored), result, mode)
        if result in NIBBLES or (flags and (result != "bfloat16_t" or source == "float")):
            expected = np.nan_to_num(expected, posinf=largest, neginf=-largest)
        elif result == "fp8_e4m3fn_t":
            expected[np.isinf(expected)] = np.nan
        if result == "hifloat8_t":
            expected += 0.0  # It has one zero.
        assert_same(
            convert(TO_FLOAT[source, result], source, result, stored, mode, flags), expected
        )


@pytest.mark.parametrize("result", ["half", "bfloat16_t", "fp8_e4m3fn_t", "fp8_e5m2_t"])
def test_ties_to_even_is_what_ml_dtypes_does(result):
    stored = sources("float")
    actual = convert(TO_FLOAT["float", result], "float", result, stored, "RINT")
    assert_same(actual, stored.astype(CPP_TYPES[result]))


def test_hybrid_rounding_compares_the_dropped_bits_with_the_lowest():
    # 18 lies halfway from 16 to 20, and so does the threshold 0x2000.
    eighteen = np.float32(18).view(np.uint32)
    stored = np.uint32(
        [eighteen | 0x1000, eighteen | 0x3000, np.float32(1.0625).view(np.uint32) | 0x3FFF, 0]
    )
    actual = convert(TO_FLOAT["float", "hifloat8_t"], "float", "hifloat8_t", stored, "HYBRID")
    assert actual.tolist() == [20, 16, 1.125, 0]


TO_INTEGER = pairs(
    {
        "float": "int16_t int32_t int64_t",
        "half": "int4b_t int8_t uint8_t int16_t int32_t",
        "bfloat16_t": "int32_t",
        "double": "int32_t int64_t",
        "int16_t": "int4b_t uint8_t uint32_t",
        "uint16_t": "uint8_t",
        "int32_t": "uint8_t int16_t uint16_t",
        "uint32_t": "uint8_t int16_t uint16_t",
        "int64_t": "int32_t",
    }
)


@pytest.mark.parametrize(("source", "result"), TO_INTEGER)
def test_integers_saturate_or_keep_their_low_bits(source, result):
    limits = ml_dtypes.iinfo(CPP_TYPES.get(result, ml_dtypes.int4))
    low, high = int(limits.min), int(limits.max)
    stored = sources(source)
    stored = np.concatenate(
        [stored[:: len(stored) // ROW][:ROW], np.random.default_rng(1).choice(stored, ROW)]
    )
    values = stored.tolist() if "int" in source else stored.astype(np.float64).tolist()
    for mode in ["NONE"] if "int" in source else ["TRUNC"] if source == "double" else FIVE:
        whole = [
            round_to_integer(x, mode) if math.isfinite(x) else x if x == x else 0 for x in values
        ]
        clamped = [min(max(x, low), high) for x in whole]
        wrapped = [
            c if math.isinf(x) else (x - low) % (high - low + 1) + low
            for x, c in zip(whole, clamped, strict=True)
        ]
        for flags, expected in [(0, clamped), (WRAP, clamped if result == "uint32_t" else wrapped)]:
            actual = convert(TO_INTEGER[source, result], source, result, stored, mode, flags)
            assert actual.tolist() == expected


TO_WIDE_FLOAT = pairs({"int32_t": "float", "int64_t": "float double", "double": "float"})


@pytest.mark.parametrize(("source", "result"), TO_WIDE_FLOAT)
def test_wide_floats_round_to_a_neighbour(source, result):
    stored = sources(source)
    nearest = stored.astype(CPP_TYPES[result])
    # Python compares integers with floats exactly.
    exact, rounded = stored.astype(object), nearest.astype(object)
    floor = np.where(rounded > exact, np.nextafter(nearest, -np.inf), nearest)
    ceil = np.where(rounded < exact, np.nextafter(nearest, np.inf), nearest)
    expected = {
        "RINT": nearest,
        "FLOOR": floor,
        "CEIL": ceil,
        "TRUNC": np.where(stored < 0, ceil, floor),
    }
    for mode, values in expected.items():
        assert_same(convert(TO_WIDE_FLOAT[source, result], source, result, stored, mode), values)


OTHER = pairs({"float": "float int8_t"})
COMPLEX = cases.tensors(
    "complex64",
    """auto narrow = b.ReinterpretCast<complex32>();
    Cast(narrow, a, RoundMode::CAST_RINT, n);
    Cast(d, narrow, RoundMode::CAST_NONE, n);""",
)
SCALED = cases.tensors(
    "half int32_t", "SetDeqScale(half(0.25f)); Cast(d, a, RoundMode::CAST_NONE, n);"
)
SCALARS = cases.tensors(
    "float",
    """for (int i = 0; i < n; ++i) {
        d.SetValue(2 * i, static_cast<float>(static_cast<half>(a.GetValue(i))));
        d.SetValue(2 * i + 1, ToFloat(AscendC::Cast(a.GetValue(i))));
    }""",
)


def test_float_to_float_rounds_to_an_integer():
    stored = sources("float")
    for mode, function in {
        "RINT": np.rint,
        "FLOOR": np.floor,
        "CEIL": np.ceil,
        "TRUNC": np.trunc,
    }.items():
        assert_same(
            convert(OTHER["float", "float"], "float", "float", stored, mode), function(stored)
        )


def test_complex_numbers_convert_by_component():
    a = sample(np.complex64, 100)
    assert_same(COMPLEX(100, a, n=100).view(np.float32), a.view(np.float32).astype(np.float16))


def test_int32_to_half_is_scaled():
    a = sample(np.int32, 100) >> 14
    assert_same(SCALED(100, a, n=100), (a / 4).astype(np.float16))


def test_scalars_round_as_vectors_do():
    a = sources("float")[::17][:8000]
    expected = [a.astype(narrow).astype(np.float32) for narrow in (np.float16, ml_dtypes.bfloat16)]
    assert_same(SCALARS(2 * a.size, a, n=a.size), np.stack(expected, axis=1).ravel())


def test_conversions_that_the_device_skips_are_faults():
    a = np.ones(8, np.float32)
    assert_fault(
        "bad-argument",
        "no conversion from float to int8_t",
        convert,
        OTHER["float", "int8_t"],
        "float",
        "int8_t",
        a,
        "RINT",
    )
    assert_fault(
        "bad-argument",
        "(?s)does not take CAST_NONE.*CAST_RINT",
        convert,
        TO_FLOAT["float", "bfloat16_t"],
        "float",
        "bfloat16_t",
        a,
        "NONE",
    )
