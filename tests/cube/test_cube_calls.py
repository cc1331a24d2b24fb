"""The cube core's calls from Python: their cores, their memory, their order and their rules."""

import numpy as np
import pytest

import ascpy as asc
from ascpy import TPosition
from ascpy.runtime.config import KernelType

A, B = np.random.default_rng(0).integers(-3, 4, (2, 32, 32)).astype(np.float16)
PRODUCT = A.astype(np.float32) @ B.T
WHOLE = asc.LoadData2DParamsV2(0, 0, 2, 2, 2, 2)
SHAPE = asc.MmadParams(32, 32, 32)


def drain(**fields):
    return asc.FixpipeParamsArch3510(32, 32, 32, 32, **fields)


def in_l1(address):
    l1 = asc.LocalTensorAuto(asc.float16, 1024, TPosition.A1)
    asc.data_copy(l1, asc.GlobalTensor(address), asc.Nd2NzParams(1, 32, 32, 0, 32, 32, 1, 0))
    return l1


def operands(a_l1, b_l1):
    left = asc.LocalTensorAuto(asc.float16, 1024, TPosition.A2)
    right = asc.LocalTensorAuto(asc.float16, 1024, TPosition.B2)
    asc.load_data(left, a_l1, WHOLE)
    asc.load_data(right, b_l1, WHOLE)
    return asc.LocalTensorAuto(asc.float32, 1024, TPosition.CO1), left, right


def multiplied(a_l1, b_l1):
    sums, left, right = operands(a_l1, b_l1)
    asc.mmad(sums, left, right, SHAPE)
    return sums


def result_of(kernel, shape=(32, 32), groups=1):
    out = np.zeros(shape, np.float32)
    kernel[groups](A, B, out)
    return out


def test_short_products_into_one_tile_get_their_barrier():
    @asc.jit
    def thrice(a: asc.GlobalAddress, b: asc.GlobalAddress, out: asc.GlobalAddress):
        sums, left, right = operands(in_l1(a), in_l1(b))
        for turn in range(3):
            asc.mmad(sums, left, right, asc.MmadParams(32, 32, 32, cmatrix_init_val=turn == 0))
        columns = asc.FixpipeConfig(asc.CO2Layout.COLUMN_MAJOR)
        asc.fixpipe(asc.GlobalTensor(out), sums, drain(relu_en=True), columns)

    np.testing.assert_array_equal(result_of(thrice), np.maximum(3 * PRODUCT.T, 0))


def test_sums_go_back_to_l1():
    @asc.jit
    def chained(a: asc.GlobalAddress, b: asc.GlobalAddress, out: asc.GlobalAddress):
        b_l1, first = in_l1(b), asc.LocalTensorAuto(asc.float16, 1024, TPosition.A1)
        to_nz = asc.FixpipeParamsArch3510(32, 32, 32, 32 * 16)
        asc.fixpipe(first, multiplied(in_l1(a), b_l1), to_nz, asc.FixpipeConfig.cfg_nz)
        asc.fixpipe(asc.GlobalTensor(out), multiplied(first, b_l1), drain())

    np.testing.assert_array_equal(result_of(chained), PRODUCT @ B.T)


def test_tensors_pass_between_the_cores_both_ways():
    @asc.jit
    def mixed(a: asc.GlobalAddress, b: asc.GlobalAddress, out: asc.GlobalAddress):
        half, group = asc.get_sub_block_idx(), asc.get_block_idx() // asc.get_task_ratio()
        b_l1, a_l1 = in_l1(b), asc.LocalTensorAuto(asc.float16, 1024, TPosition.A1)
        rows, sums = asc.LocalTensorAuto(asc.float16, 512), asc.LocalTensorAuto(asc.float32, 512)
        for turn in range(3):
            asc.data_copy(rows, asc.GlobalTensor(a)[half * 512], 512)
            asc.adds(rows, rows, turn, 512)
            for block in range(2):
                column = asc.DataCopyParams(16, 1, 1, 0)
                asc.data_copy(a_l1[block * 512 + half * 256], rows[block * 16], column)
            asc.fixpipe(sums, multiplied(a_l1, b_l1), drain(dual_dst_ctl=1))
            asc.muls(sums, sums, 2, 512)
            asc.data_copy(asc.GlobalTensor(out)[(group * 3 + turn) * 1024 + half * 512], sums, 512)

    expected = [2 * (A.astype(np.float32) + turn) @ B.T for turn in range(3)]
    np.testing.assert_array_equal(result_of(mixed, (2, 3, 32, 32), 2), [expected] * 2)


def test_flags_by_hand_and_a_branch_for_each_core(capsys):
    @asc.jit
    def by_hand(a: asc.GlobalAddress, b: asc.GlobalAddress, out: asc.GlobalAddress):
        sums = asc.LocalTensorAuto(asc.float32, 1024)
        if asc.ascend_is_aic():
            asc.fixpipe(sums, multiplied(in_l1(a), in_l1(b)), drain(sub_block_id=1))
            asc.cross_core_set_flag(16, 4, asc.PipeID.PIPE_FIX)
            print("cube")
            return
        print("vector")
        if asc.get_sub_block_idx() == 1:
            asc.cross_core_wait_flag(0, 4, asc.PipeID.PIPE_MTE3)
            asc.data_copy(asc.GlobalTensor(out), sums, 1024)

    np.testing.assert_array_equal(result_of(by_hand), PRODUCT)
    assert sorted(capsys.readouterr().out.split()) == ["cube", "vector", "vector"]


def mistakes(sums, left, right, l1, ub, out):
    table = lambda: asc.LocalTensorAuto(asc.float32, 32, TPosition.C2)  # noqa: E731
    return {
        "must be a LocalTensor in L0A": lambda: asc.mmad(sums, right, left, SHAPE),
        "must be a LocalTensor in UB": lambda: asc.adds(l1, l1, 1, 16),
        "no form of asc.data_copy": lambda: asc.data_copy(out, sums, 1024),
        "would drop its bias": lambda: asc.mmad(sums, left, right, table(), SHAPE),
        "reaches 8,192 bytes": lambda: asc.mmad(sums, left, right, asc.MmadParams(64, 32, 32)),
        "1024-byte aligned": lambda: asc.mmad(sums[16:], left, right, asc.MmadParams(16, 16, 16)),
        "unit_flag is 1": lambda: asc.fixpipe(out, sums, drain(unit_flag=1)),
        "quant_pre is REQ8": lambda: asc.fixpipe(out, sums, drain(quant_pre=asc.QuantModes.REQ8)),
        "dst is not in UB": lambda: asc.fixpipe(out, sums, drain(dual_dst_ctl=1)),
        "both UBs": lambda: asc.fixpipe(ub, sums, drain(dual_dst_ctl=1, relu_en=True)),
        "bytes of L0A here": lambda: asc.load_data(
            asc.LocalTensorAuto(asc.float16, 40_000, TPosition.A2), l1, WHOLE
        ),
        "only the other kind of core can run": lambda: asc.mmad(
            sums, left, right, asc.MmadParams(32, 32, ub.reinterpret_cast(asc.uint16).get_value(0))
        ),
        "has no asc.mmad_with_sparse": lambda: asc.mmad_with_sparse(sums, left, right, SHAPE),
    }


@pytest.mark.parametrize("message", mistakes(*[None] * 6))
def test_refusals(message):
    @asc.jit
    def wrong(a: asc.GlobalAddress, b: asc.GlobalAddress, out: asc.GlobalAddress):
        l1, ub = in_l1(a), asc.LocalTensorAuto(asc.float32, 1024)
        mistakes(*operands(l1, l1), l1, ub, asc.GlobalTensor(out))[message]()

    with pytest.raises(asc.CompileError, match=message) as caught:
        result_of(wrong)
    assert caught.value.position.file == __file__


def test_a_call_in_the_other_cores_branch_is_refused():
    @asc.jit
    def misplaced(a: asc.GlobalAddress, b: asc.GlobalAddress, out: asc.GlobalAddress):
        if asc.ascend_is_aiv():
            in_l1(a)

    with pytest.raises(asc.CompileError, match="runs on a cube core"):
        result_of(misplaced)


def test_the_kernel_type_option():
    def kernel(a: asc.GlobalAddress):
        in_l1(a)

    assert "__mix__(1, 1)" in asc.jit(kernel, kernel_type=KernelType.MIX_AIC_1_1).compile(A).source
    with pytest.raises(asc.CompileError, match="its kernel_type has none"):
        asc.jit(kernel, kernel_type=KernelType.AIV_ONLY).compile(A)
