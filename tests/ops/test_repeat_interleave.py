import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascpy as asc
from ascpy import ops
from ascpy.ops.repeat_interleave import DTYPES, REPEAT_INTERLEAVE
from ascpy.ops.repeat_interleave.kernel import repeat_interleave_kernel
from ascpy.ops.repeat_interleave.tiling import Rows
from support.cases import shared_cases


def random_bits(shape, dtype):
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    size = int(np.prod(shape)) * dtype.itemsize
    data = np.random.default_rng(1).integers(0, 2 if dtype == np.bool_ else 256, size, np.uint8)
    return data.view(dtype).reshape(shape)


def random_counts(shape, largest, dtype="int64"):
    return np.random.default_rng(2).integers(0, largest + 1, shape).astype(dtype)


def assert_same_bits(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    bits = f"u{result.itemsize}"
    np.testing.assert_array_equal(result.view(bits), expected.view(bits))


def check(x, counts, dim, cores=64):
    expected = np.repeat(x, counts, dim)
    result = REPEAT_INTERLEAVE(x, counts, dim, output_size=expected.shape[dim], cores=cores)
    assert_same_bits(result, expected)


def arguments_of(case):
    repeats = case.repeats
    if isinstance(repeats, dict):
        shape, largest, dtype = repeats["shape"], repeats["max"], repeats["dtype"]
        repeats = (
            np.full(shape, largest, dtype) if shape == [1] else random_counts(shape, largest, dtype)
        )
    return [repeats] if case.x is None else [random_bits(case.x, case.dtype), repeats, case.dim]


@pytest.mark.parametrize("case", shared_cases("repeat_interleave", valid=True))
def test_shared_case_equals_numpy(case):
    arguments = arguments_of(case)
    indices = [np.arange(arguments[0].size, dtype=case.dtype)] if case.x is None else []
    assert_same_bits(ops.repeat_interleave(*arguments), np.repeat(*indices, *arguments))


@pytest.mark.parametrize("case", shared_cases("repeat_interleave", valid=False))
def test_invalid_shared_case_is_refused(case):
    has_bad_dtype = case.dtype not in DTYPES or case.x is None
    with pytest.raises(TypeError if has_bad_dtype else ValueError):
        ops.repeat_interleave(*arguments_of(case))


@settings(max_examples=120)
@given(st.data())
def test_any_shape_equals_numpy(data):
    lengths = st.sampled_from([1, 1, 2, 3, 7, 17, 130, 1500])
    shape = data.draw(st.lists(lengths, min_size=1, max_size=4).filter(lambda s: np.prod(s) < 3e4))
    dim = data.draw(st.integers(-len(shape), len(shape) - 1))
    largest = data.draw(st.sampled_from([1, 3, 40, 3000]))
    counts = random_counts(shape[dim], min(largest, 200_000 // np.prod(shape)))
    if data.draw(st.booleans()):
        counts[data.draw(st.integers(0, counts.size - 1)) :] = 0
    if data.draw(st.booleans()):
        counts[data.draw(st.integers(0, counts.size - 1))] = 70_000 * counts.size // np.prod(shape)
    x = random_bits(shape, data.draw(st.sampled_from(DTYPES)))
    if x.shape[dim] and np.prod(shape[dim:]) // shape[dim] * x.itemsize > 9000:
        # Each width of long rows is one more build.
        x = random_bits(shape, "int8")
    check(x, counts, dim, cores=data.draw(st.sampled_from([1, 3, 8, 64, 72])))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_keeps_its_bits(dtype):
    x, counts = random_bits((3, 50, 3), dtype), random_counts(50, 4, "int32")
    assert_same_bits(ops.repeat_interleave(x, counts, 1), np.repeat(x, counts, 1))
    assert_same_bits(ops.repeat_interleave(x, 3), np.repeat(x, 3))


@pytest.mark.parametrize(
    ("shape", "dtype", "largest", "cores"),
    [
        pytest.param((1, 100_001, 1), "int16", 3, 1, id="rounds of one core"),
        pytest.param((2, 140_001, 1), "int8", 2, 3, id="rounds of a team"),
        pytest.param((150, 4200, 1), "int16", 2, 8, id="several teams"),
        pytest.param((9000, 3, 1), "int8", 1, 1, id="more batches than a copy has bursts"),
        pytest.param((2, 5, 9216), "int8", 4, 3, id="the longest short row"),
        pytest.param((2, 5, 9217), "int8", 4, 64, id="the shortest long row"),
        pytest.param((1, 3, 70_001), "float32", 3, 64, id="rows larger than UB"),
    ],
)
def test_each_way_to_share_the_work(shape, dtype, largest, cores):
    check(random_bits(shape, dtype), random_counts(shape[1], largest), 1, cores)


@pytest.mark.parametrize(
    "counts",
    [[65_536, 1, 131_072], [3, 65_536], [0] * 40_000 + [5] + [0] * 40_000, [1] * 9000 + [300_000]],
    ids=["multiples of 65536", "a long last run", "nearly all zero", "skewed"],
)
@pytest.mark.parametrize("cores", [1, 64])
def test_extreme_counts(counts, cores):
    check(random_bits(len(counts), "int16"), np.array(counts), 0, cores)


@pytest.mark.parametrize(("row", "dtype"), [(1, "int8"), (3, "int8"), (1, "int16"), (32, "int16")])
@pytest.mark.parametrize("cores", [1, 3])
def test_even_counts_between_gaps_and_spikes(row, dtype, cores):
    """One chunk's windows change between the scatter and the table, and some tiles make no row."""
    slices = 60_000 // row
    counts = random_counts(slices, 9)
    counts[: slices // 50] = counts[slices // 2 : slices * 9 // 10] = counts[-3:] = 0
    counts[slices // 10 :: slices // 3] = 65_536 // row
    check(random_bits((slices, row), dtype), counts, 0, cores)


def test_scalars_and_empty_tensors():
    x = random_bits((2, 3), "float32")
    for arguments in [
        (x, 0),
        (x, np.zeros(3, np.int32), 1),
        (x, np.array(2), 0),
        (x, np.int32(2), 0),
        (x[0, 0], 70_000),
        (x[:0], 2),
        (x[:0], np.array([1, 2, 3]), 1),
        (x[:0], np.zeros(0, np.int64), 0),
    ]:
        assert_same_bits(ops.repeat_interleave(*arguments), np.repeat(*arguments))
    assert_same_bits(ops.repeat_interleave(np.zeros(0, np.int32)), np.zeros(0, np.int32))


@pytest.mark.parametrize("dim", [None, 0, -1])
def test_strided_inputs(dim):
    x = random_bits((6, 10), "int32").T[::-2]
    counts = random_counts(2 * (x.size if dim is None else x.shape[dim]), 3)[::2]
    assert_same_bits(ops.repeat_interleave(x, counts, dim), np.repeat(x, counts, dim))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_flattened_too():
    x = random_bits((2, 3), "int32")
    assert_same_bits(ops.repeat_interleave(np.matrix(x), 2), np.repeat(x, 2))


def test_the_tensor_variant_by_keyword():
    assert ops.repeat_interleave(repeats=np.array([1, 0, 2])).tolist() == [0, 2, 2]


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    x, counts = torch.arange(12.0).reshape(4, 3).T.bfloat16(), torch.tensor([2, 0, 1])
    for arguments in [(x, 2), (x, counts, 0), (counts,)]:
        assert torch.equal(ops.repeat_interleave(*arguments), torch.repeat_interleave(*arguments))


X = np.zeros((2, 3), np.int16)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X, -1), ValueError, "not -1"),
        ((X, np.array([1, -2, 4]), 1), ValueError, r"repeats\[1\] is -2"),
        ((np.array([1, -1]),), ValueError, "negative"),
        ((X, np.array([1, 2, 4]), 1, 8), ValueError, "output_size is 8, but the counts make 7"),
        ((X, 2, None, 6), ValueError, "the counts make 12"),
        ((X, np.array([1, 2]), 1), ValueError, "one for each of 3 slices"),
        ((X, np.ones((1, 3), np.int64), 1), ValueError, "scalar or 1-D"),
        ((X, 2, 2), ValueError, "no dimension 2"),
        ((X[0, 0], 2, 0), ValueError, "no dimension 0"),
        ((np.zeros([1] * 9, np.int8), 2), ValueError, "8"),
        ((np.array(3),), ValueError, "must be 1-D"),
        ((X, 2**64), ValueError, "repeats must be"),
        ((X, np.array([2**63 - 1, 2**63 - 1, 3]), 1), ValueError, str(2**64 + 1)),
        ((X, 2**62), ValueError, "the counts make .* the limit is"),
        ((X, 2, None, np.array([12, 12])), ValueError, "the counts make 12"),
        ((np.broadcast_to(X[0, 0], 2**50), 2), ValueError, "x needs .* bytes"),
        ((np.broadcast_to(X[0], (2**50, 3)), 2), ValueError, "x needs .* bytes"),
        ((np.broadcast_to(np.int32(0), 2**50),), ValueError, "repeats needs .* bytes"),
        ((X, 2.0), TypeError, "not float"),
        ((X, np.ones(3, np.uint8), 1), TypeError, "int32 or int64"),
        (([1, 2], 2), TypeError, "not list"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        ops.repeat_interleave(*arguments)


WRONG = [-1, 2**31 - 1, -(2**31), 2**32 + 1, 2**63 - 1, -(2**63), 50_000, 0]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((3, 9, 5), "int32"),
        ((1, 9000, 1), "int32"),
        ((2, 9000, 1), "int64"),
        ((2, 9, 9300), "int64"),
    ],
)
@pytest.mark.parametrize("wrong", WRONG)
def test_wrong_counts_stay_inside_the_output(shape, dtype, wrong):
    """The operator itself does not read the counts, and the model faults on a stray write."""
    x, slices = random_bits(shape, "int8"), shape[1]
    counts = np.full(slices, 2, dtype)
    counts[slices // 2 :: 2] = np.array(wrong).astype(dtype)
    y = REPEAT_INTERLEAVE(x, counts, 1, output_size=2 * slices)
    assert_same_bits(y[:, : slices // 2 * 2], np.repeat(x[:, : slices // 2], 2, 1))


def test_one_huge_count_is_shared_by_the_cores():
    x, counts = random_bits(100, "float32"), np.ones(100, np.int64)
    counts[37] = 250_000
    with asc.profile() as skewed:
        assert_same_bits(ops.repeat_interleave(x, counts), np.repeat(x, counts))
    with asc.profile() as even:
        ops.repeat_interleave(x, 2500)
    assert skewed.time_us < 1.5 * even.time_us


def test_totals_above_32_bits_in_the_tiling():
    one, many = asc.Spec((), "int64"), asc.Spec((2**32,), "int64")
    tiling = REPEAT_INTERLEAVE.plan(asc.Spec((2**33,), "int8"), one, output_size=3 << 33).tiling
    assert (tiling.batches, tiling.slices, tiling.out_rows) == (2**33, 1, 3)
    tiling = REPEAT_INTERLEAVE.plan(asc.Spec((3,), "int8"), one, output_size=3 << 33).tiling
    assert (tiling.batches, tiling.out_rows) == (3, 2**33)
    plan = REPEAT_INTERLEAVE.plan(None, many, output_size=2**40)
    assert (plan.tiling.slices, plan.tiling.out_rows, plan.blocks) == (2**32, 2**40, 64)
    assert plan.tiling.wide
    with pytest.raises(ValueError, match="int32 cannot number"):
        REPEAT_INTERLEAVE.plan(None, asc.Spec((2**32,), "int32"), output_size=5)


@pytest.mark.parametrize("cores", [1, 4])
def test_64_bit_sums(cores):
    """Tiled for 2**33 rows, of which these counts make only the first few; -1 makes none."""
    x, counts = random_bits(30_000, "uint16"), random_counts(30_000, 3)
    counts[7:9] = 70_000, -1
    expected = np.repeat(x, counts.clip(0))
    tiling = REPEAT_INTERLEAVE.plan(x, counts, output_size=2**33, cores=cores).tiling
    assert tiling.wide
    tiling.members = cores
    y, workspace = np.zeros_like(expected), np.zeros(2 * cores, np.int64)
    repeat_interleave_kernel[cores](x, counts.view(np.uint64), y, workspace, tiling, Rows.SHORT)
    assert_same_bits(y, expected)


def test_host_files(ascpy_snapshot):
    ascpy_snapshot(REPEAT_INTERLEAVE.host_files())


def test_kernel_files(ascpy_snapshot):
    ascpy_snapshot(
        REPEAT_INTERLEAVE.kernel_files("float16", "int64", "float16", key=Rows.SHORT)
        | REPEAT_INTERLEAVE.kernel_files("float16", "int64", "float16", key=Rows.LONG)
        | REPEAT_INTERLEAVE.kernel_files("int32", absent=["x"])
    )
