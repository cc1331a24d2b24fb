"""Corners where the 950's library does something other than the obvious."""

import numpy as np
import pytest

from support.vector_cases import Cases, assert_fault, assert_same, sample

cases = Cases()
A, D = np.round(sample(np.float32, 512)) + 0.0, sample(np.float32, 512, 1)

select_wide = cases.tensors(
    "int64_t int64_t uint8_t", "Select(d, b, a, a[100], SELMODE::VSEL_CMPMASK_SPR, 100);"
)


def test_select_repeats_32_bits_over_64_bit_elements():
    values, bits = sample(np.int64, 200), sample(np.uint8, 32)
    chosen = np.resize(np.unpackbits(bits[:4], bitorder="little"), 100)
    assert_same(select_wide(100, values, bits), np.where(chosen, values[:100], values[100:]))


def counted(call):
    return cases.tensors("float", f"SetMaskCount(); {call}; SetMaskNorm();")


ROWS = A[64:256].reshape(3, 64)
WITHOUT_STRIDE = {
    "whole": (counted("WholeReduceSum(d, a, 192, 2, 0, 1, 8)"), ROWS.sum(1)),
    "block": (counted("BlockReduceMax(d, a, 2, 192, 0, 1, 8)"), ROWS.reshape(-1, 8).max(1)),
    "pair": (counted("PairReduceSum(d, a, 2, 192, 0, 1, 8)"), ROWS[2].reshape(-1, 2).sum(1)),
}


@pytest.mark.parametrize("name", WITHOUT_STRIDE)
def test_a_dst_stride_of_zero_in_counter_mode(name):
    case, written = WITHOUT_STRIDE[name]
    assert_same(case(D, A), np.concatenate([written, D[len(written) :]]))


greatest = cases.tensors("float", "ReduceMax(d, a, b, int32_t(n), true);")
overlapping = cases.tensors(
    "float", "uint64_t lanes[] = {1ULL << 40 | 1, 0}; ReduceMax(d, a, b, lanes, 2, 1, true);"
)
LOWEST = np.finfo(np.float32).min


@pytest.mark.parametrize(
    ("values", "value", "index"),
    [([-1, -0.0, -2, 0.0], 0, 1), ([-np.inf, -np.inf, LOWEST], LOWEST, 0)],
)
def test_the_index_of_an_extreme_is_found_by_equality(values, value, index):
    found = greatest(2, np.float32(values), n=len(values))
    assert (found[0], found.view(np.uint32)[1]) == (value, index)


def test_the_lowest_index_wins_where_repeats_overlap():
    values = np.float32(np.isin(np.arange(128), [8, 40]))
    assert overlapping(2, values).view(np.uint32)[1] == 8


total = cases.tensors("float", "ReduceSum(d, a, d[8], int32_t(n));")


def test_a_sum_leaves_each_repeats_sum_in_its_scratch():
    expected = D.copy()
    expected[0], expected[8:16] = A.sum(), A.reshape(8, 64).sum(1)
    assert_same(total(D, A, n=512), expected)


@pytest.mark.parametrize("count", [64, 100, 192, 250])
def test_a_short_sum_of_negative_zeros_keeps_its_sign(count):
    assert_same(total(1, np.full(count, -0.0, np.float32), n=count), [-0.0])


widen = cases.tensors(
    "int64_t int32_t",
    "SetMaskCount(); Cast(d, a, RoundMode::CAST_NONE, uint64_t(n), 1, {1, 1, 8, 4});SetMaskNorm();",
)


def test_counter_mode_casts_one_repeat_of_64_bit_elements():
    values = sample(np.int32, 64)
    assert_same(widen(32, values, n=32), values[:32])
    assert_fault("bad-argument", "miscounts", widen, 33, values, n=33)


power = cases.tensors("int32_t", "Power(d, a, b, uint32_t(n));")


def test_an_integer_power_of_no_elements_spoils_the_first():
    numbers = np.arange(2, 10, dtype=np.int32)
    assert_same(power(numbers, numbers, numbers, n=1), [4, *numbers[1:]])
    assert_fault("uninitialized", "", power, numbers, numbers, numbers, n=0)


enhanced = cases.tensors(
    "float",
    "DataCopy(d, a, {2, 1, 1, 0}, DataCopyEnhancedParams("
    "BlockMode::BLOCK_MODE_VECTOR, DeqScale::DEQ, 2, 0, true, pad_t::PAD_MODE1, 3));",
)


def test_enhanced_parameters_change_nothing():
    assert_same(enhanced(16, A), np.concatenate([A[:8], A[16:24]]))


stack = cases.tensors(
    "uint32_t",
    "LocalTensor<uint32_t> top; PopStackBuffer<uint32_t, TPosition::LCM>(top);"
    "const uint32_t last = top.GetSize() - 1;"
    "top.SetValue(last, last + 1); d.SetValue(0, top.GetValue(last));",
)


def test_the_stack_is_what_the_pipe_leaves():
    assert stack(1)[0] == (248 - 3 * 64) * 1024 // 4
