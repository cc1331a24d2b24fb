"""Compare, select, reductions and cast_deq in whole kernels: automatic sync, and their faults."""

import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import gm

ROWS, WIDTH = 5, 256
SCALES = [0.25 * n for n in range(16)]


@asc.jit
def rows(x: asc.GlobalAddress, sums: asc.GlobalAddress, codes: asc.GlobalAddress, n: int):
    """The table and the bits are read unseen, after their last mention and other allocations."""
    table = asc.LocalTensorAuto(asc.uint64, 16)
    asc.set_deq_scale(table, asc.VdeqInfo(SCALES, [1] * 16, [False] * 16))
    for row in range(n):
        values = asc.LocalTensorAuto(asc.float32, WIDTH)
        bits = asc.LocalTensorAuto(asc.uint8, 32)
        asc.data_copy(values, gm(x)[row * WIDTH :], WIDTH)
        asc.compare_scalar(bits, values, 0, asc.CMPMODE.GT, WIDTH)
        address = asc.LocalTensorAuto(asc.uint64, 4)
        asc.duplicate(address, bits.get_phy_addr(), 4)
        asc.set_cmp_mask(address)
        kept = asc.LocalTensorAuto(asc.float32, WIDTH)
        asc.duplicate(kept, 2, WIDTH)
        mode = asc.SelMode.VSEL_TENSOR_TENSOR_MODE
        asc.select(kept, values, kept, WIDTH // 64, asc.BinaryRepeatParams(), mode)
        total, scratch = asc.LocalTensorAuto(asc.float32, 8), asc.LocalTensorAuto(asc.float32, 8)
        asc.reduce_sum(total, kept, scratch, WIDTH)
        asc.data_copy_pad(gm(sums)[row:], total, asc.DataCopyExtParams(1, 4))
        whole = asc.LocalTensorAuto(asc.int16, WIDTH)
        asc.cast(whole, kept, asc.RoundMode.CAST_RINT, WIDTH)
        narrow = asc.LocalTensorAuto(asc.uint8, 2 * WIDTH)
        asc.cast_deq(narrow, whole, WIDTH, half_block=False)
        asc.data_copy(gm(codes)[row * 2 * WIDTH :], narrow, 2 * WIDTH)


def test_automatic_sync_and_planning_know_what_each_call_reads():
    x = np.random.default_rng(0).integers(-50, 50, (ROWS, WIDTH)).astype(np.float32)
    sums, codes = np.zeros(ROWS, np.float32), np.zeros((ROWS * WIDTH // 16, 32), np.uint8)
    rows[1](x, sums, codes, ROWS)
    kept = np.where(x > 0, x, 2)
    np.testing.assert_array_equal(sums, kept.sum(1))
    np.testing.assert_array_equal(codes[:, :16], np.rint(kept.reshape(-1, 16) * SCALES) + 1)
    assert_round_trips(rows, asc.float32, asc.float32, asc.uint8, 0)


@asc.jit
def mistakes(out: asc.GlobalAddress, which: int, wrong: int):
    f = asc.LocalTensor(asc.float32, addr=0, tile_size=512)
    d = asc.LocalTensor(asc.float32, addr=2048, tile_size=8)
    bits = asc.LocalTensor(asc.uint8, addr=4096, tile_size=256)
    big = asc.LocalTensor(asc.int16, addr=8192, tile_size=70_000)
    dense, tensors = asc.BinaryRepeatParams(), asc.SelMode.VSEL_TENSOR_TENSOR_MODE
    asc.duplicate(f, 1, 256)
    asc.duplicate(d, 0, 8)
    asc.duplicate(big, 1, 70_000)
    if which == 0:
        asc.reduce_max(d, f, f, 256 + wrong)
    elif which == 1:
        asc.reduce_sum(d, f, f, 1 - wrong)
    elif which == 2:
        asc.whole_reduce_max(d, f, 64, 4 + wrong, 1, 1, 0)
    elif which == 3:
        asc.block_reduce_sum(f[256 + wrong :], f, 1, 64, 1, 1, 8)
    elif which == 4:
        asc.reduce_min(big, big, big, 65_535 + wrong, True)
    elif which == 5:
        asc.compare(bits, f, f, asc.CMPMODE.EQ, 64)
        asc.select(d, bits[32 * wrong :], f, f, tensors, 8)
    elif which == 6:
        asc.set_deq_scale(1.0, -wrong, False)
    elif which == 7:
        if not wrong:
            asc.set_deq_scale(1.0, 0, False)
        asc.cast_deq(bits, big, 128, is_vec_deq=False)
    elif which == 8:
        asc.set_deq_scale(1.0, 0, False)
        asc.cast_deq(bits, big, 128 + wrong, is_vec_deq=False)
    elif which == 9:
        asc.duplicate(f.reinterpret_cast(asc.uint32), 32 + wrong * 250_000, 8)
        asc.set_cmp_mask(f)
        asc.select(f[256:], f[64:], f[128:], 1, dense, tensors)
    else:
        asc.set_flag(asc.HardEvent.V_S, 1 - wrong)
        asc.reduce_sum(d, f, f, 64)
        asc.wait_flag(asc.HardEvent.V_S, 1 - wrong)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(gm(out), d, 8)


FAULTS = [
    ("uninitialized", "data_copy"),
    ("bad-argument", "no element to reduce"),
    ("out-of-bounds", "whole_reduce_max"),
    ("misaligned", "block_reduce_sum"),
    ("bad-argument", "16-bit index"),
    ("uninitialized", "data_copy"),
    ("bad-argument", "without their sign"),
    ("bad-argument", "isVecDeq"),
    ("out-of-bounds", "cast_deq"),
    ("bad-argument", "address in the compare-mask register"),
    ("unbalanced", "reduce_sum"),
]


@pytest.mark.parametrize(("which", "fault"), list(enumerate(FAULTS)))
def test_a_mistake_faults_and_its_twin_runs(which, fault):
    out = np.zeros(8, np.float32)
    mistakes[1](out, which, 0)
    with pytest.raises(asc.KernelFault, match=fault[1]) as caught:
        mistakes[1](out, which, 1)
    assert caught.value.kind == fault[0]


@asc.jit
def on_tiles(x: asc.GlobalAddress, n: int, misuse: asc.ConstExpr):
    for t in asc.tiles(n):
        x[t] = misuse(x[t])


@pytest.mark.parametrize(
    ("misuse", "instead"),
    [
        (lambda tile: asc.reduce_sum(tile), "sum, max, min"),
        (lambda tile: asc.select(tile > 0, tile, 0), "asc.where"),
        (lambda tile: asc.compare(src0=tile, src1=tile), "operators"),
        (lambda tile: asc.cast_deq(tile), "astype"),
    ],
)
def test_a_tile_is_pointed_to_its_own_operations(misuse, instead):
    with pytest.raises(asc.CompileError, match="does not take tiles") as caught:
        on_tiles.compile(asc.float32, 0, misuse)
    assert instead in str(caught.value)
