"""`asc.profile(values=False)` takes the time of a full run, and writes nothing."""

import numpy as np
import pytest
from softmax import softmax

import ascpy as asc
from ascpy import ops, reg
from support.kernels import gm

rng = np.random.default_rng(0)


def figures(profile):
    counts = profile.gm_read_bytes, profile.gm_write_bytes, profile.transfers
    return *counts, profile.l2_hit_bytes, profile.time_us, profile.busy_us, profile.bank_conflict_us


def check(launch, *arrays):
    before = [array.tobytes() for array in arrays]
    with asc.profile(values=False) as skipped:
        launch(*arrays)
    assert [array.tobytes() for array in arrays] == before
    with asc.profile() as full:
        launch(*arrays)
    assert full.time_us > 0 and figures(skipped) == figures(full)
    return full.time_us


@asc.vf
def gather(dst, table, indices):
    mask = reg.create_mask(asc.float32)
    index, value = reg.RegTensor(asc.uint32), reg.RegTensor(asc.float32)
    reg.load_align(index, indices)
    reg.gather(value, table, index, mask)
    reg.store_align(dst, value, mask)


@asc.jit
def steered(x: asc.GlobalAddress, keys: asc.GlobalAddress, out: asc.GlobalAddress, how: int):
    """Takes a time that depends on `keys`, by the route that `how` names."""
    data, result = asc.LocalTensorAuto(asc.float32, 4096), asc.LocalTensorAuto(asc.float32, 4096)
    loaded, doubled = asc.LocalTensorAuto(asc.uint32, 64), asc.LocalTensorAuto(asc.uint32, 64)
    asc.data_copy(data, gm(x), 4096)
    asc.data_copy(loaded, gm(keys), 64)
    asc.add(doubled, loaded, loaded, 64)
    asc.duplicate(result, 0.0, 4096)
    steps = 1
    if how == 0:
        steps = int(gm(keys).get_value(1))
    elif how == 1:
        steps = int(doubled.get_value(1))
    elif how == 2:
        asc.reduce_max(result, data, result[2048:], 64)
        steps = 1 + int(result.get_value(0))
    elif how == 3:
        gm(out).set_value(4096, gm(x).get_value(1))
        steps = int(gm(out).get_value(4096))
    elif how == 4:
        asc.data_copy(result, gm(x)[int(loaded.get_value(1)) * 64 :], 4096)
    else:
        for _ in range(8):
            gather(result, data, doubled)
    for _ in range(steps):
        asc.adds(result, data, 1.0, 4096)
    asc.data_copy(gm(out), result, 4096)


@pytest.mark.parametrize("how", range(6))
def test_a_time_that_depends_on_values(how):
    def time_with(step):
        x, keys = np.full(8192, step, np.float32), np.arange(64, dtype=np.uint32) * step
        return check(lambda *arrays: steered[1](*arrays, how), x, keys, np.ones(4160, np.float32))

    first, second = time_with(1), time_with(32)
    assert first != second or how > 3


def test_tiles():
    x = rng.standard_normal((3001, 129), np.float32)
    check(lambda x, out: softmax[8](x, out), x, np.ones_like(x))


def test_a_vector_function_that_asks_for_its_core(tmp_path):
    (tmp_path / "own.cpp").write_text("""
        #include "kernel_operator.h"
        using namespace AscendC;
        __aicore__ inline void Number(__ubuf__ float* to) {
            Reg::MaskReg all = Reg::CreateMask<float>();
            Reg::RegTensor<float> ones;
            Reg::Duplicate(ones, 1.0f);
            for (uint16_t i = 0; i < 50 * GetBlockIdx(); ++i)
                Reg::StoreAlign(to + 64 * i, ones, all);
        }
        __global__ __vector__ void own() {
            InitSocState();
            LocalTensor<float> ub(TPosition::VECCALC, 0, 16384);
            for (int i = 0; i < 8; ++i) VF_CALL<Number>((__ubuf__ float*)ub.GetPhyAddr());
            PipeBarrier<PIPE_ALL>();
        }""")
    check(asc.load_cpp(tmp_path / "own.cpp", "own")[4])


def test_an_operator_whose_cores_share_counts():
    counts = rng.integers(0, 5, 200_000)
    check(lambda x, counts: ops.repeat_interleave(x, counts, 0), np.ones(200_000, "f4"), counts)


@asc.jit
def fill(out: asc.GlobalAddress, value: int):
    asc.printf("filling\n")
    gm(out).set_value(0, value)


@asc.jit
def spin(steps: asc.GlobalAddress):
    for _ in range(gm(steps).get_value(0)):
        asc.duplicate(asc.LocalTensorAuto(asc.float32, 64), 0.0, 64)


def test_nothing_is_printed(capsys):
    with asc.profile(values=False):
        fill[1](np.zeros(1, np.int64), 5)
    assert capsys.readouterr().out == ""


def test_a_value_that_an_earlier_launch_did_not_write_is_refused():
    steps = np.zeros(1, np.int64)
    with asc.profile(values=False):
        fill[1](steps, 5)
        with pytest.raises(asc.KernelFault, match="'steps', which an earlier launch under"):
            spin[1](steps)


def test_a_fault_of_the_kernel_is_still_reported():
    with asc.profile(values=False), pytest.raises(asc.KernelFault, match="'x'"):
        steered[1](np.ones(64, "f4"), np.ones(64, "u4"), np.ones(4160, "f4"), 0)


def test_values_is_true_or_false():
    with pytest.raises(TypeError, match="True or False"), asc.profile(values="no"):
        pass
