"""Mask state, operand overlap and initialised-ness in tensor-level calls."""

import numpy as np
import pytest

from support.vector_cases import Cases, assert_fault, assert_same, sample

cases = Cases()
A, B, D = (sample(np.float32, 512, seed) for seed in range(3))
LANE = np.arange(512) % 64
FIRST_TWO = np.arange(512) < 128
HELD = "Add<float, false>(d, a, b, MASK_PLACEHOLDER, 2, {});"
SPARE = "d[1024], a, b"


def floats(body):
    return cases.tensors("float", body)


MASKED = {
    "continuous": (floats("Add(d, a, b, uint64_t(10), 2, {});"), FIRST_TWO & (LANE < 10)),
    "oversized clamps": (
        floats("Add(d, a, b, uint64_t(128), 1, {}); Add(d[64], a[64], b[64], 64);"),
        FIRST_TWO,
    ),
    "bits": (
        floats("uint64_t m[] = {0x5555555555555555, 0}; Add(d, a, b, m, 2, {});"),
        FIRST_TWO & (LANE % 2 == 0),
    ),
    "state": (floats("SetVectorMask<float>(0, 6);" + HELD), FIRST_TWO & np.isin(LANE, [1, 2])),
    "state by length": (floats("SetVectorMask<float>(5);" + HELD), FIRST_TWO & (LANE < 5)),
    "reset": (floats("SetVectorMask<float>(5); ResetMask();" + HELD), FIRST_TWO),
    "bits replace the state": (
        floats(f"uint64_t m[] = {{1, 0}}; Add({SPARE}, m, 1, {{}});" + HELD),
        FIRST_TWO & (LANE == 0),
    ),
    "others leave the state": (
        floats(
            f"SetVectorMask<float>(5); Add({SPARE}, uint64_t(9), 1, {{}}); Add({SPARE}, 9);" + HELD
        ),
        FIRST_TWO & (LANE < 5),
    ),
    "counter": (
        floats("SetMaskCount(); Add(d, a, b, uint64_t(200), 1, {});"),
        np.arange(512) < 200,
    ),
    "counter state": (
        floats("SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(300);" + HELD),
        np.arange(512) < 300,
    ),
    "back to normal": (
        floats("SetMaskCount(); SetMaskNorm(); Add(d, a, b, uint64_t(64), 2, {});"),
        FIRST_TWO,
    ),
}


@pytest.mark.parametrize("name", MASKED)
def test_masks_select_lanes(name):
    case, active = MASKED[name]
    assert_same(case(D, A, B), np.where(active, A + B, D))


STRIDED = floats("Sub(d, a, b, uint64_t(64), 2, {2, 1, 0, 16, 8, 1});")
HIGH_WORD = floats("uint64_t m[] = {1, uint64_t(n)}; Add(d, a, b, m, 1, {});")
ONE_BLOCK = floats("Add(d, a, b, n, 1, {0, 1, 1, 8, 8, 8});")
OFFSET = floats("Add(d, a[n], b, 8);")
COUNT = floats("Adds(d, a, 1.0f, n);")


def test_strides_count_blocks():
    expected = D.copy()
    expected[:256].reshape(2, 8, 2, 8)[:, :, 0] = A[:128].reshape(2, 8, 8) - B[:16].reshape(2, 1, 8)
    assert_same(STRIDED(D, A, B), expected)


@pytest.mark.parametrize(
    ("case", "right", "wrong", "kind", "text"),
    [
        (HIGH_WORD, 0, 1, "bad-argument", "selects lanes past"),
        (ONE_BLOCK, 8, 9, "bad-argument", "one address"),
        (OFFSET, 8, 1, "misaligned", "src0"),
        (COUNT, 0, -1, "bad-argument", "count"),
        (COUNT, 512, 16385, "out-of-bounds", "src"),
    ],
)
def test_bad_arguments(case, right, wrong, kind, text):
    case(D, A, B, n=right)
    assert_fault(kind, text, case, D, A, B, n=wrong)


SHIFTED = floats("Add(d[128], d[n], b, 128);")
ACCUMULATED = floats(
    "if (n) Add(d, d, a, uint64_t(64), 4, {1, 1, 1, 0, 0, 8}); "
    "else Add(d, a, d, uint64_t(64), 4, {1, 1, 1, 0, 8, 0});"
)
RESTRIDED = floats("Abs(d, d, uint64_t(32), 1, UnaryRepeatParams(n, 1, 8, 8));")
WIDENED = floats("Cast(d, d.ReinterpretCast<half>()[n], RoundMode::CAST_NONE, 256);")
NARROWED = cases.tensors(
    "half", "Cast(d[n], d.ReinterpretCast<float>(), RoundMode::CAST_RINT, 256);"
)


@pytest.mark.parametrize("start", [0, 128, 192, 256])
def test_sources_may_be_identical_disjoint_or_ahead(start):
    assert_same(SHIFTED(D, A, B, n=start)[128:256], D[start : start + 128] + B[:128])


@pytest.mark.parametrize(("start", "text"), [(136, "overlaps part"), (64, "earlier repeat")])
def test_other_overlaps_are_faults(start, text):
    assert_fault("bad-argument", text, SHIFTED, D, A, B, n=start)


def test_only_src1_may_accumulate():
    assert_same(ACCUMULATED(D, A)[:64], sum(A[:256].reshape(4, 64), D[:64]))
    assert_fault("bad-argument", "earlier repeat", ACCUMULATED, D, A, n=1)


def test_in_place_needs_equal_strides():
    assert_same(RESTRIDED(D, n=1)[:32], np.abs(D[:32]))
    assert_fault("bad-argument", "overlaps part", RESTRIDED, D, n=2)


def test_casts_may_overlap_where_reads_stay_ahead():
    halves = sample(np.float16, 1024)
    assert_same(WIDENED(halves, n=256).view(np.float32)[:256], halves[256:512])
    assert_fault("bad-argument", "in place", WIDENED, halves, n=0)
    assert_same(NARROWED(D, n=0).view(np.float16)[:256], D[:256].astype(np.float16))
    assert_fault("bad-argument", "earlier repeat", NARROWED, D, n=128)


MIXED = floats("auto h = d.ReinterpretCast<half>()[n]; MulAddDst(d, h, h, 64);")


def test_mixed_width_accumulation_shares_nothing():
    halves = np.ones(256, np.float16)
    assert_same(MIXED(halves, n=128).view(np.float32)[:64], halves.view(np.float32)[:64] + 1)
    assert_fault("bad-argument", "overlaps part", MIXED, halves, n=64)


# Only the first eight elements of `a` hold values.
PARTIAL = {
    "computed": floats("Muls(d, a, 2.0f, 16);"),
    "masked off": floats("Duplicate(d, 1.0f, uint64_t(8), 1, 1, 8);"),
    "accumulated": floats("Duplicate(d, 0.0f, 8); MulAddDst(d, b, b, 16);"),
    "cast": cases.tensors("half float", "Cast(d, a, RoundMode::CAST_RINT, 16);"),
    "selected": floats(
        """auto bits = d[64].ReinterpretCast<uint8_t>();
        Duplicate<uint8_t>(bits, 255, 32);
        Select(d, bits, a, a[64], SELMODE::VSEL_TENSOR_TENSOR_MODE, 16);"""
    ),
}
SUM = floats("ReduceSum(d, a, b, n);")


@pytest.mark.parametrize("name", PARTIAL)
def test_garbage_stays_in_its_lanes(name):
    PARTIAL[name](8, A[:8], B)
    assert_fault("uninitialized", "", PARTIAL[name], 9, A[:8], B)


def test_a_sum_over_garbage_is_garbage():
    np.testing.assert_allclose(SUM(1, A[:104], n=100), A[:100].sum(), rtol=1e-5)
    assert_fault("uninitialized", "", SUM, 1, A[:104], n=128)
