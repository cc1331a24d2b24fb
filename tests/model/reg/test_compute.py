"""Arithmetic, masks, shuffles and reductions in registers."""

import numpy as np
import pytest

from support.vector_cases import CPP_TYPES, Cases, assert_same, sample

cases = Cases()
LOAD = "LoadAlign(ra, a); LoadAlign(rb, b); LoadAlign(rd, d); MaskReg m = UpdateMask<A>(n);"
MERGING = "MaskMergeMode::MERGING"


def computed(types, call):
    return cases.registers(types, f"{LOAD} {call}; StoreAlign(d, rd, all);")


def operands(name, registers=1):
    """Floats are whole, so that fused and unfused results agree."""
    count = 256 * registers // np.dtype(CPP_TYPES[name]).itemsize
    arrays = [sample(CPP_TYPES[name], count, seed) for seed in range(3)]
    return arrays if "int" in name else [np.rint(x / 2).astype(x.dtype) for x in arrays]


ZEROING = [
    ("int8_t half int64_t", "Add(rd, ra, rb, m)", lambda d, a, b: a + b),
    ("uint16_t bfloat16_t", "Mul(rd, ra, rb, m)", lambda d, a, b: a * b),
    ("int32_t bfloat16_t float", "MulAddDst(rd, ra, rb, m)", lambda d, a, b: a * b + d),
    ("half", "MulDstAdd(rd, ra, rb, m)", lambda d, a, b: d * a + b),
    ("float int64_t", "Axpy(rd, ra, A(3), m)", lambda d, a, b: 3 * a + d),
    ("uint8_t uint64_t", "Xor(rd, ra, rb, m)", lambda d, a, b: a ^ b),
    ("int16_t", "Not(rd, ra, m)", lambda d, a, b: ~a),
    ("int8_t float", "Neg(rd, ra, m)", lambda d, a, b: -a),
    ("half", "AbsSub(rd, ra, rb, m)", lambda d, a, b: abs(a - b)),
    ("int16_t float", "Maxs(rd, ra, A(2), m)", lambda d, a, b: np.maximum(a, 2)),
    ("int8_t uint32_t int64_t", "ShiftRights(rd, ra, int16_t(3), m)", lambda d, a, b: a >> 3),
    ("int8_t", "ShiftLefts(rd, ra, int16_t(256), m)", lambda d, a, b: 0 * a),
    ("half int64_t", "Reg::Duplicate(rd, A(7), m)", lambda d, a, b: np.full_like(a, 7)),
    ("int32_t", "Reg::Duplicate<A, HighLowPart::HIGHEST>(rd, ra, m)", lambda d, a, b: a[-1]),
    ("int32_t", "Mull(rb, rd, ra, rb, m)", lambda d, a, b: a.astype(np.int64) * b >> 32),
    (
        "uint32_t",
        "MaskReg carry; Add(carry, rd, ra, rb, m); AddC(carry, rd, ra, ra, carry, m)",
        lambda d, a, b: a + a + (a + b < a),
    ),
    (
        "uint32_t",
        "MaskReg fits; Sub(fits, rd, ra, rb, m); Select(rd, rd, ra, fits); And(rd, rd, rd, m)",
        lambda d, a, b: np.where(a >= b, a - b, a),
    ),
]
KEEPING = [
    ("float int64_t", f"Add<A, {MERGING}>(rd, ra, rb, m)", lambda d, a, b: a + b),
    ("int8_t half", "Move(rd, ra, m)", lambda d, a, b: a),
    ("uint16_t", "Select(rd, rb, rd, m)", lambda d, a, b: b),
]
LANEWISE = [
    pytest.param(name, computed(name, call), function, table is KEEPING, id=f"{name} {call}")
    for table in (ZEROING, KEEPING)
    for names, call, function in table
    for name in names.split()
]


@pytest.mark.parametrize(("name", "case", "function", "keeps"), LANEWISE)
def test_inactive_lanes_are_zeroed_or_kept(name, case, function, keeps):
    d, a, b = operands(name)
    for count in (21, 256):
        expected = np.where(
            np.arange(d.size) < count, function(d, a, b), d if keeps else np.zeros_like(d)
        )
        assert_same(case(d, a, b, n=count), expected)


def padded(values, like):
    return np.append(values, np.zeros(like.size - len(values), like.dtype))


def zipped(a, b):
    return np.stack([a, b], axis=1).ravel()


WHOLE_REGISTER = [
    (
        "int8_t half int32_t int64_t",
        "Arange(rd, A(5))",
        lambda a, b: np.arange(5, 5 + a.size).astype(a.dtype),
    ),
    ("float", "Arange<A, IndexOrder::DECREASE_ORDER>(rd, 5.0f)", lambda a, b: np.arange(68, 4, -1)),
    ("uint8_t float", "Interleave(ra, rd, ra, rb)", lambda a, b: zipped(a, b)[a.size :]),
    ("int16_t", "DeInterleave(ra, rd, ra, rb)", lambda a, b: np.append(a, b)[1::2]),
    ("uint16_t", "Pack(rd, (RegTensor<uint32_t>&)ra)", lambda a, b: padded(a[::2], a)),
    (
        "int32_t",
        "UnPack<A, int16_t, HighLowPart::HIGHEST>(rd, (RegTensor<int16_t>&)ra)",
        lambda a, b: a.view(np.int16)[64:],
    ),
    ("uint8_t uint32_t", "Reg::Gather(rd, ra, rb)", lambda a, b: a[b.astype(int) % a.size]),
    ("int16_t", "Unsqueeze(rd, m)", lambda a, b: np.minimum(np.arange(128), 21)),
    (
        "half uint16_t int64_t",
        "Reg::Compare<A, CMPMODE::GE>(m, ra, rb, all); Select(rd, ra, rb, m)",
        lambda a, b: np.where(a >= b, a, b),
    ),
    (
        "int32_t half int64_t",
        "Reduce<ReduceType::SUM>(rd, ra, m)",
        lambda a, b: padded([a[:21].sum(dtype=a.dtype)], a),
    ),
    (
        "int16_t",
        "Reduce<ReduceType::MAX>(rd, ra, m)",
        lambda a, b: padded([a[:21].max(), a[:21].argmax()], a),
    ),
    (
        "uint32_t",
        "Reg::ReduceMin(rd, ra, m)",
        lambda a, b: padded([a[:21].min(), a[:21].argmin()], a),
    ),
    (
        "float",
        "Reg::ReduceDataBlock<ReduceType::MAX>(rd, ra, all)",
        lambda a, b: padded(a.reshape(8, 8).max(1), a),
    ),
    ("half", "PairReduceElem(rd, ra, all)", lambda a, b: padded(a[::2] + a[1::2], a)),
    (
        "float",
        "Muls(ra, ra, 0.25f, all); Reg::Truncate<A, RoundMode::CAST_FLOOR>(rd, ra, all)",
        lambda a, b: np.floor(a / 4),
    ),
    (
        "uint16_t",
        "Reg::Duplicate(rd, 0); "
        "Histograms<uint8_t, A, HistogramsBinType::BIN1, HistogramsType::FREQUENCY>"
        "(rd, (RegTensor<uint8_t>&)ra, all)",
        lambda a, b: np.bincount(a.view(np.uint8), minlength=256)[128:],
    ),
]
SHUFFLED = [
    pytest.param(name, computed(name, call), function, id=f"{name} {call}")
    for names, call, function in WHOLE_REGISTER
    for name in names.split()
]


@pytest.mark.parametrize(("name", "case", "function"), SHUFFLED)
def test_whole_register_operations(name, case, function):
    d, a, b = operands(name)
    np.testing.assert_array_equal(case(d, a, b, n=21), function(a, b))


X, Y, Z = (sample(np.uint8, 256, seed) > 127 for seed in range(3))
LANE = np.arange(256) // 2
LOWEST = np.arange(256) % 2 == 0
MASKS = {
    "And(r, x, y, z)": X & Y & Z,
    "Or(r, x, y, z)": (X | Y) & Z,
    "MaskXor(r, x, y, z)": (X ^ Y) & Z,
    "Not(r, x, z)": ~X & Z,
    "Move(r, x)": X,
    "Select(r, x, y, z)": np.where(Z, X, Y),
    "Pack<HighLowPart::HIGHEST>(r, x)": np.append(np.zeros(128, bool), X[::2]),
    "UnPack(r, x)": X[LANE] & LOWEST,
    "Interleave<half>(r, z, x, y)": np.stack([X.reshape(-1, 2), Y.reshape(-1, 2)], 1).ravel()[:256],
    "DeInterleave<uint8_t>(z, r, x, y)": np.append(X, Y)[1::2],
    "r = CreateMask<half, MaskPattern::VL3>()": LOWEST & (LANE < 3),
    "r = CreateMask<half, MaskPattern::M3>()": LOWEST & (LANE % 3 == 0),
    "r = CreateMask<half, MaskPattern::Q>()": LOWEST & (LANE < 32),
    "n = 130; r = UpdateMask<half>(n); r = UpdateMask<half>(n)": LOWEST & (LANE < 2),
    "r = MoveMask<half>()": np.isin(LANE, [1, 64]),
}
MASK_CASES = {
    call: cases.registers(
        "uint8_t",
        "MaskReg r, x, y, z; LoadAlign(x, a); LoadAlign(y, a + 32); LoadAlign(z, a + 64); "
        f"{call}; StoreAlign(d, r);",
        "SetVectorMask<half>(1, 2);",
    )
    for call in MASKS
}


@pytest.mark.parametrize("call", MASKS)
def test_masks(call):
    result = MASK_CASES[call](32, np.packbits([X, Y, Z], bitorder="little"))
    assert_same(np.unpackbits(result, bitorder="little"), MASKS[call])


TWO = """RegTensor<A, RegTraitNumTwo> x, y; LoadAlign(x, a);
    MaskReg m = UpdateMask<A, RegTraitNumTwo>(n);"""
PAIRED = cases.registers("int64_t", TWO + "LoadAlign(y, b); Mul(x, x, y, m); StoreAlign(d, x, m);")
HIGH_WORDS = cases.registers("int32_t int64_t", TWO + "StoreAlign(d, (RegTensor<D>&)x.reg[1], m);")


def test_two_registers_hold_the_halves_of_each_element():
    d, a, b = operands("int64_t", registers=2)
    assert_same(PAIRED(d, a, b, n=50), np.where(np.arange(64) < 50, a * b, d))
    assert_same(HIGH_WORDS(64, a, n=64), a >> 32)
