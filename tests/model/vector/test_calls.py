"""The tensor-level calls that hand-written kernels use beyond plain elementwise arithmetic."""

import numpy as np
import pytest

from support.vector_cases import CPP_TYPES, Cases, assert_fault, assert_same, sample

cases = Cases()
A, B, D = (sample(np.float32, 512, seed) for seed in range(3))
WHOLE = np.rint(A)  # Sums of these are exact in any order.
ROWS = WHOLE.reshape(8, 64)
HALVES = A.astype(np.float16)


def floats(body):
    return cases.tensors("float", body)


def packed(truth):
    return np.packbits(truth, bitorder="little")


def tree_sum(values):
    while values.shape[-1] > 1:
        values = values[..., ::2] + values[..., 1::2]
    return values[..., 0]


RESULTS = {
    "scalar first": (floats("Subs(d, 3.0f, a, 512);"), 3 - A),
    "scalar from a tensor": (floats("Muls(d, a, b[1], 512);"), A * B[1]),
    "fill from a tensor": (floats("Duplicate(d, a[3], 512);"), np.full(512, A[3])),
    "axpy": (floats("Axpy(d, a, 2.0f, 512);"), 2 * A + D),
    "leaky relu": (floats("LeakyRelu(d, a, 0.5f, 512);"), np.where(A < 0, A / 2, A)),
    "copy": (floats("AscendC::Copy(d, a, uint64_t(64), 8, {1, 1, 8, 0});"), np.tile(A[:64], 8)),
    "index": (floats("CreateVecIndex(d, -3.0f, 512);"), np.arange(-3, 509)),
    "brcb": (floats("Brcb(d, a, 8, {1, 8});"), A[:64].repeat(8)),
    "interleave": (floats("Interleave(d, d[256], a, b, 256);"), np.stack([A, B], 1).ravel()[:512]),
    "deinterleave": (floats("DeInterleave(d, d[256], a, 512);"), np.append(A[::2], A[1::2])),
    "select": (
        floats("""auto bits = d[512].ReinterpretCast<uint8_t>();
        Compare(bits, a, b, CMPMODE::GT, 512);
        Select(d, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 512);"""),
        np.maximum(A, B),
    ),
    "select a scalar": (
        floats("""auto bits = d[512].ReinterpretCast<uint8_t>();
        Compares(bits, a, 1.0f, CMPMODE::LE, uint64_t(64), 8, {});
        Select(d, bits, a, 1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, uint64_t(64), 8, {});"""),
        np.minimum(A, 1),
    ),
    "select by the compare mask": (
        floats("""Compare(a, b, CMPMODE::LT, uint64_t(64), {});
        Select<float, SELMODE::VSEL_CMPMASK_SPR>(d, a, b, 8, {});"""),
        np.where(np.tile((A < B)[:64], 8), A, B),
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_results(name):
    case, expected = RESULTS[name]
    assert_same(case(D, A, B), expected)


COMPARE = {
    name: cases.tensors(f"uint8_t {name}", "Compare(d, a, b, static_cast<CMPMODE>(n), 256);")
    for name in ("half", "float", "int8_t", "int64_t")
}


@pytest.mark.parametrize("name", COMPARE)
def test_comparisons(name):
    a, b = (np.rint(x[:256] / 8).astype(CPP_TYPES[name]) for x in (A, B))
    if "int" not in name:
        a[5] = np.nan
    for mode, truth in enumerate([a < b, a > b, a == b, a <= b, a >= b, a != b]):
        assert_same(COMPARE[name](32, a, b, n=mode), packed(truth))


REDUCTIONS = {
    "repeats": (floats("WholeReduceSum(d, a, 10, 8, 1, 1, 8);"), ROWS[:, :10].sum(1)),
    "blocks": (floats("BlockReduceMax(d, a, 8, 64, 1, 1, 8);"), WHOLE.reshape(-1, 8).max(1)),
    "pairs": (floats("PairReduceSum(d, a, 8, 64, 1, 1, 8);"), WHOLE.reshape(-1, 2).sum(1)),
    "few repeats": (floats("ReduceSum(d, a, b, 200);"), WHOLE[:200].sum(keepdims=True)),
    "many repeats": (
        floats("ReduceSum(b[64], a, b, 500); d.SetValue(0, GetReduceRepeatSumSpr<float>());"),
        WHOLE[:500].sum(keepdims=True),
    ),
    "masked": (floats("ReduceMin(d, a, b, 10, 4, 16);"), ROWS[::2, :10].min().ravel()),
}
ROW_MINIMA = floats("ReduceRepeat<ReduceType::MIN>(d, a, 64, 8, 1, 1, 8);")
LARGEST = floats("ReduceMax(d, a, b, 500, true);")
HALF_SUMS = cases.tensors("half", "WholeReduceSum(d, a, 128, 4, 1, 1, 8);")


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name):
    case, expected = REDUCTIONS[name]
    np.testing.assert_array_equal(case(expected.size, WHOLE), expected)


def test_extremes_come_with_their_first_index():
    minima = ROW_MINIMA(16, WHOLE)
    assert_same(minima[::2], ROWS.min(1))
    assert_same(minima[1::2].view(np.uint32), ROWS.argmin(1))
    clipped = WHOLE.clip(max=15)
    largest = LARGEST(2, clipped)
    assert (largest[0], largest.view(np.uint32)[1]) == (15, clipped.argmax())


def test_sums_round_at_each_level_of_a_tree():
    assert_same(HALF_SUMS(4, HALVES), tree_sum(HALVES.reshape(4, 128)))


GATHER = cases.tensors("float float uint32_t", "Gather(d, a, b, 0, 512);")
SCATTER = cases.tensors("float float uint32_t", "Scatter(d, a, b, 0, 512);")
BLOCKS = cases.tensors("float float uint32_t", "Gatherb(d, a, b, 8, {1, 8});")
COMPRESS = cases.tensors(
    "float float uint32_t",
    """uint64_t kept = 0;
    if (n) GatherMask(d[8], a, uint8_t(n), false, 0, {1, 8, 8, 0}, kept);
    else GatherMask(d[8], a, b, true, 500, {1, 1, 8, 0}, kept);
    Duplicate(d, float(int(kept)), 8);""",
)
TRANSPOSE = cases.tensors("half", "Transpose(d, a);")
ORDER = np.random.default_rng(0).permutation(512).astype(np.uint32)


def test_gather_and_scatter_take_byte_offsets():
    assert_same(GATHER(512, A, 4 * ORDER), A[ORDER])
    assert_same(SCATTER(512, A, 4 * ORDER)[ORDER], A)
    assert_same(BLOCKS(512, A, ORDER[:64] % 64 * 32), A.reshape(64, 8)[ORDER[:64] % 64].ravel())
    assert_fault("misaligned", "byte offset", GATHER, 512, A, ORDER)
    assert_fault("out-of-bounds", "src", GATHER, 512, A, 4096 * ORDER)
    assert_fault("uninitialized", "offset", GATHER, 512, A, 4 * ORDER[:256])


def test_gather_mask_keeps_the_selected_elements():
    for pattern, expected in [(2, A[1::2]), (5, A[2::4]), (0, A[:500][B[:500] > 0])]:
        result = COMPRESS(8 + expected.size, A, packed(B > 0), n=pattern)
        assert result[0] == expected.size
        assert_same(result[8:], expected)


def test_transpose():
    assert_same(TRANSPOSE(256, HALVES), HALVES[:256].reshape(16, 16).T.ravel())


BILINEAR = cases.tensors(
    "half half uint32_t",
    """auto unused = b[512].ReinterpretCast<uint8_t>();
    BilinearInterpolation(d, a, b, a[256], uint64_t(128), 3, n & 1, n / 2, 128, 2, unused);""",
)


@pytest.mark.parametrize("each_block", [False, True])
def test_bilinear_interpolation_rounds_every_step(each_block):
    blocks = ORDER[:48] % 16
    weights = (
        HALVES[256:304].reshape(2, 3, 8, 1) if each_block else HALVES[256:262].reshape(2, 3, 1, 1)
    )
    terms = HALVES.reshape(32, 16)[blocks].reshape(2, 3, 8, 16) * weights
    expected = terms[:, 0] + terms[:, 1] + terms[:, 2]
    assert_same(BILINEAR(256, HALVES, 32 * blocks, n=2 + each_block), expected.ravel())
    assert_fault("bad-argument", "rows overlap", BILINEAR, 256, HALVES, 32 * blocks, n=4)
