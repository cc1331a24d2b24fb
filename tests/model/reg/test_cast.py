"""Where Reg::Cast puts its elements, and the traits that it obeys or refuses."""

import ml_dtypes
import numpy as np
import pytest

from ascpy.runtime.faults import BuildError
from support.vector_cases import CPP_TYPES, Cases, assert_same, sample

cases = Cases()
SLOTS = ["ZERO", "ONE", "TWO", "THREE"]


def trait(slot="ZERO", saturation="SAT", merge="ZEROING", mode="RINT"):
    return f"""static constexpr CastTrait trait = {{RegLayout::{slot}, SatMode::{saturation},
        MaskMergeMode::{merge}, RoundMode::CAST_{mode}}};"""


def cast(types, setup="", to=cases, **options):
    body = """LoadAlign(ra, a); LoadAlign(rd, d); MaskReg m = UpdateMask<A>(n);
        Reg::Cast<D, A, trait>(rd, ra, m); StoreAlign(d, rd, all);"""
    return to.registers(types, trait(**options) + body, setup)


def size(name):
    return np.dtype(CPP_TYPES[name]).itemsize


PAIRS = [
    ("half", "float"),
    ("uint8_t", "uint32_t"),
    ("fp8_e4m3fn_t", "float"),
    ("int8_t", "half"),
    ("int32_t", "int64_t"),
    ("float", "int64_t"),
]
LAID_OUT = {
    (narrow, wide, slot): (
        cast(f"{wide} {narrow}", slot=SLOTS[slot]),
        cast(f"{narrow} {wide}", slot=SLOTS[slot]),
    )
    for narrow, wide in PAIRS
    for slot in range(size(wide) // size(narrow))
}


@pytest.mark.parametrize(("narrow", "wide", "slot"), LAID_OUT)
def test_narrow_elements_sit_in_a_slot_under_the_mask_of_the_source(narrow, wide, slot):
    widen, shrink = LAID_OUT[narrow, wide, slot]
    ratio = size(wide) // size(narrow)
    values = sample(np.uint8, 256 // size(narrow)) % 15 + 1
    narrows, wides = (
        values.astype(CPP_TYPES[narrow]),
        values[: values.size // ratio].astype(CPP_TYPES[wide]),
    )
    assert_same(
        widen(wides, narrows, n=21), np.where(np.arange(values.size) < 21, values, 0)[slot::ratio]
    )
    expected = np.zeros(values.size)
    expected[slot::ratio][:21] = values[:21]
    assert_same(shrink(narrows, wides, n=21), expected)


NIBBLES = {
    slot: (
        cast("bfloat16_t fp4x2_e2m1_t", slot=SLOTS[slot]),
        cast("fp4x2_e2m1_t bfloat16_t", slot=SLOTS[slot]),
    )
    for slot in range(4)
}


@pytest.mark.parametrize("slot", range(4))
def test_four_bit_elements_move_in_pairs(slot):
    widen, shrink = NIBBLES[slot]
    packed = sample(np.uint8, 256)
    codes = np.stack([packed & 15, packed >> 4], axis=1)[slot::4].ravel()
    values = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float32).astype(ml_dtypes.bfloat16)
    assert_same(widen(np.zeros_like(values), packed, n=256), values)
    expected = np.zeros_like(packed)
    expected[slot::4][:11] = packed[slot::4][:11]
    assert_same(shrink(packed, values, n=21), expected)


BY_TRAIT = "SetCtrlSpr<60, 60>(0);"
SATURATION = {
    "CTRL overrides the trait": (cast("int16_t int32_t", saturation="NO_SAT"), 32767),
    "CTRL wraps": (cast("int16_t int32_t", "SetCtrlSpr<59, 59>(1);"), 5),
    "the trait saturates": (cast("int16_t int32_t", BY_TRAIT + "SetCtrlSpr<59, 59>(1);"), 32767),
    "the trait wraps": (cast("int16_t int32_t", BY_TRAIT, saturation="NO_SAT"), 5),
}


@pytest.mark.parametrize("name", SATURATION)
def test_the_trait_saturates_only_with_ctrl_60_clear(name):
    case, expected = SATURATION[name]
    assert case(np.int16([0]), np.int32([65541]), n=1)[0] == expected


MERGED = cast("float half", merge="MERGING")
EXPONENTS = cast("fp8_e8m0_t bfloat16_t")
FROM_TWO = cases.registers(
    "float int64_t",
    trait()
    + """RegTensor<A, RegTraitNumTwo> x; LoadAlign(x, a); MaskReg m = UpdateMask<D>(n);
    Reg::Cast<D, A, trait>(rd, x, m); StoreAlign(d, rd, all);""",
)
SCALE = cases.registers(
    "bfloat16_t",
    trait()
    + """RegTensor<float> x, y;
    for (uint16_t i = 0; i < 16; ++i) {
        MaskReg m = UpdateMask<float>(n);
        LoadAlign<A, LoadDist::DIST_UNPACK_B16>(ra, a + 64 * i);
        LoadAlign<B, LoadDist::DIST_UNPACK_B16>(rb, b + 64 * i);
        Reg::Cast<float, A, trait>(x, ra, m);
        Reg::Cast<float, B, trait>(y, rb, m);
        MulAddDst(y, x, x, m);
        Reg::Cast<D, float, trait>(rd, y, m);
        StoreAlign<D, StoreDist::DIST_PACK_B32>(d + 64 * i, rd, m);
    }""",
)


def test_merging_keeps_inactive_lanes():
    d, a = sample(np.float32, 64), sample(np.float16, 128)
    assert_same(MERGED(d, a, n=20), np.append(a[:20:2], d[10:]))


def test_e8m0_is_the_exponent():
    a = (2.0 ** np.arange(-64, 64)).astype(ml_dtypes.bfloat16)
    result = EXPONENTS(np.zeros(256, np.uint8), a, n=128)
    assert_same(result[::2].view(ml_dtypes.float8_e8m0fnu), a)


def test_two_wide_registers_fill_one_narrow():
    a = sample(np.int64, 64)
    assert_same(FROM_TWO(64, a, n=50), np.where(np.arange(64) < 50, a.astype(np.float32), 0))


def test_widen_compute_and_narrow_with_a_tail():
    a, b = (sample(ml_dtypes.bfloat16, 1000, seed) for seed in range(2))
    expected = (a.astype(np.float64) ** 2 + b.astype(np.float64)).astype(np.float32)
    assert_same(SCALE(1000, a, b, n=1000), expected.astype(ml_dtypes.bfloat16))


@pytest.mark.parametrize(
    ("types", "options", "text"),
    [
        ("half int32_t", {}, "no Reg::Cast between these types"),
        ("bfloat16_t float", {"mode": "NONE"}, "rounding mode"),
        ("float half", {"slot": "TWO"}, "needs a layout"),
        ("half float", {"saturation": "UNKNOWN"}, "needs SAT or NO_SAT"),
    ],
)
def test_casts_that_the_device_lacks_do_not_build(types, options, text):
    with pytest.raises(BuildError, match=text):
        cast(types, to=Cases(), **options)(8)
