"""The binary operations in every form and dtype, against NumPy."""

import functools

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import DTYPES, SHORT_NAMES, draw, dtypes, epsilon, is_integer, rounded
from support.kernels import gm
from support.vector_forms import COUNT_FORMS, MASK_FORMS, NBYTES, PATTERN, add_cases, refusal_of

SCALE = 2.0**-17


def divide(d, a, b):
    if a.dtype.kind not in "iu":
        return a / b
    return (a - np.fmod(a, b)) // b


def mul_cast(d, a, b):
    product = a * b if a.dtype == np.int64 else np.rint(rounded(a * b, "float16"))
    return (
        product.clip(np.iinfo(d.dtype).min, np.iinfo(d.dtype).max) if d.dtype != float else product
    )


def relu(values):
    return np.maximum(values, 0)


USUAL, WIDE = "s16 u16 s32 u32 f16 bf16 f32", "s64 u64"
# The result, the dtypes of the mask forms, and what the count form adds; `f16>s8` converts.
OPERATIONS = {
    "add": (lambda d, a, b: a + b, USUAL, "s8 u8 s64 u64 c32 c64"),
    "sub": (lambda d, a, b: a - b, USUAL, "s8 u8 s64 u64 c32 c64"),
    "mul": (lambda d, a, b: a * b, USUAL, "s64 u64 c32 c64"),
    "div": (divide, "s16 u16 s32 u32 f16 f32", "s64 u64 c32 c64"),
    "max": (lambda d, a, b: np.maximum(a, b), USUAL, "s8 u8 s64 u64"),
    "min": (lambda d, a, b: np.minimum(a, b), USUAL, "s8 u8 s64 u64"),
    "bitwise_and": (lambda d, a, b: a & b, "s16 u16 s32 u32", "s8 u8 s64 u64"),
    "bitwise_or": (lambda d, a, b: a | b, "s16 u16 s32 u32", "s8 u8 s64 u64"),
    "add_relu": (lambda d, a, b: relu(a + b), "s16 f16 f32", WIDE),
    "sub_relu": (lambda d, a, b: relu(a - b), "s16 f16 f32", WIDE),
    "fused_mul_add": (lambda d, a, b: a * d + b, "f16 bf16 f32", WIDE),
    "fused_mul_add_relu": (lambda d, a, b: relu(a * d + b), "f16 f32", WIDE),
    "mul_add_dst": (lambda d, a, b: a * b + d, "f16 f32 f16>f32", WIDE),
    "mul_cast": (mul_cast, "f16>s8 f16>u8", "s64>s32 s64>f32"),
    "add_deq_relu": (lambda d, a, b: relu((a + b).astype(np.float32) * SCALE), "s32>f16", ""),
}
bench = Bench(NBYTES)


def signatures(text):
    ends = [item.split(">") for item in text.split()]
    return [tuple(SHORT_NAMES[end] for end in (pair[-1], pair[0], pair[0])) for pair in ends]


def make(name, t):
    if name == "add_deq_relu":
        asc.set_deq_scale(SCALE)
    return getattr(asc, name), {"dst": t.d, "src0": t.a, "src1": t.b}


def cases(name, signature, forms):
    d, a, b = (draw(dtype, NBYTES, seed) for seed, dtype in enumerate(signature))
    if name == "div" and is_integer(signature[0]):
        b = b >> b.itemsize * 4 | 2
    if name == "mul_cast" and a.dtype == np.int64:
        a, b = a >> 47, b >> 47
    tolerance = 4 * epsilon(signature[0]) if name == "div" and "complex" in signature[0] else 0
    operands = list(zip(signature, (d, a, b), strict=True))
    reference = OPERATIONS[name][0]
    return add_cases(bench, forms, operands, functools.partial(make, name), reference, tolerance)


CHECKS = {
    f"{name}-{signature[1]}-{signature[0]}": cases(name, signature, forms)
    for name, (_, masked, counted) in OPERATIONS.items()
    for text, forms in [(masked, COUNT_FORMS + MASK_FORMS), (counted, COUNT_FORMS)]
    for signature in signatures(text)
}


@pytest.mark.parametrize("case", CHECKS)
def test_every_form_matches_numpy(case):
    CHECKS[case]()


@pytest.mark.parametrize("name", OPERATIONS)
def test_other_dtypes_are_refused(name):
    _, masked, counted = OPERATIONS[name]
    mixed = signatures("f16>f32 f32>f16 f16>s8 f16>s16 s32>f16 s64>s32 bf16>f32")
    tried = [(dtype,) * 3 for dtype in DTYPES] + mixed + [dtypes("f32 f32 f16")]
    for form, allowed in [(COUNT_FORMS[0], f"{masked} {counted}")] + [
        (form, masked) for form in (MASK_FORMS[0], MASK_FORMS[2])
    ]:
        for signature in set(map(tuple, tried)) - set(signatures(allowed)):
            text = refusal_of(functools.partial(make, name), form, signature)
            message, fix = text.split("\n")[0], text.split("\n")[-1]
            assert f"asc.{name} " in message and signature[2] in message
            assert all(dst in fix for dst, _, _ in signatures(allowed)), text


def test_the_count_form_ignores_is_set_mask():
    np.testing.assert_array_equal(IGNORED(), np.where(np.arange(512) < 100, 2, 0))


def ignoring(t):
    asc.set_vector_mask(3, asc.float32, asc.MaskMode.NORMAL)
    asc.add(t.d, t.a, t.a, 100, is_set_mask=False)


IGNORED = bench.add(ignoring, ("float32", np.zeros(512)), ("float32", np.ones(512)))

ROWS, WEIGHTS = draw("float16", NBYTES, 1), 512
BLOCKS = np.random.default_rng(0).integers(0, 32, NBYTES // 4)
BEFORE = draw("float16", NBYTES, 0)


def interpolate(mask, each_block, by_keyword, t):
    number = t.late if by_keyword else int
    arguments = {
        **{"dst": t.d, "src0": t.a, "src0_offset": t.b, "src1": t.a[WEIGHTS:]},
        "mask": [*map(number, mask)] if isinstance(mask, tuple) else number(mask),
        **{"h_repeat": number(3), "repeat_mode": each_block, "dst_blk_stride": number(2)},
        **{"v_r_offset": number(272), "v_repeat": number(2)},
        "shared_tmp_buffer": t.b[256:].reinterpret_cast(asc.uint8),
    }
    if by_keyword:
        asc.bilinear_interpolation(**arguments)
    else:
        asc.bilinear_interpolation(*arguments.values())


INTERPOLATIONS = {
    (mask, each_block, by_keyword): bench.add(
        functools.partial(interpolate, mask, each_block, by_keyword),
        *[("float16", BEFORE), ("float16", ROWS), ("uint32", 32 * BLOCKS)],
    )
    for mask in (128, 77, (PATTERN % 2**64, PATTERN >> 64), (2**40 - 1, 0))
    for each_block in (False, True)
    for by_keyword in (False, True)
}


@pytest.mark.parametrize(("mask", "each_block", "by_keyword"), INTERPOLATIONS)
def test_bilinear_interpolation(mask, each_block, by_keyword):
    rows = ROWS.astype(np.float16)
    weights = rows[WEIGHTS:][: 48 if each_block else 6].reshape(2, 3, -1, 1)
    terms = rows.reshape(-1, 16)[BLOCKS[:48]].reshape(2, 3, 8, 16) * weights
    sums = (terms[:, 0] + terms[:, 1] + terms[:, 2]).reshape(2, 128)
    bits = mask[1] << 64 | mask[0] if isinstance(mask, tuple) else 2**mask - 1
    lanes = np.array([lane for lane in range(128) if bits >> lane & 1])
    expected = BEFORE.copy()
    for row in range(2):
        expected[272 * row + lanes // 16 * 32 + lanes % 16] = sums[row, lanes]
    np.testing.assert_array_equal(INTERPOLATIONS[mask, each_block, by_keyword](), expected)


@asc.jit
def long_product(x: asc.GlobalAddress, count: int, places: asc.ConstExpr):
    """Each row of `x` is a tensor, and `places` says which is each operand."""
    rows = [asc.LocalTensorAuto(x.dtype, 1200) for _ in asc.static_range(4)]
    for n, row in enumerate(rows):
        asc.data_copy(row, gm(x + 1200 * n), 1200)
    asc.mull(*[rows[place] for place in places], count)
    for n, row in enumerate(rows):
        asc.data_copy(gm(x + 1200 * n), row, 1200)


@pytest.mark.parametrize("places", [(0, 1, 2, 3), (3, 2, 2, 3)], ids=["apart", "in place"])
@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_mull_gives_both_halves_of_the_product(dtype, places):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    before = np.random.default_rng(0).integers(least, most, (4, 1200), dtype, endpoint=True)
    before[2:, :4] = [least, least, most, 0], [least, most, most, most]
    products = before[2].astype(np.int64 if least else np.uint64) * before[3]
    for count in (0, 1, 65, 1199):
        x, expected = before.copy(), before.copy()
        long_product[1](x, count, places)
        expected[places[0], :count] = products[:count].astype(dtype)
        expected[places[1], :count] = products[:count] >> 32
        np.testing.assert_array_equal(x, expected)


def test_mull_faults_where_its_results_overlap():
    with pytest.raises(asc.KernelFault, match="dst0 overlaps dst1"):
        long_product[1](np.ones((4, 1200), np.int32), 8, (0, 0, 2, 3))
