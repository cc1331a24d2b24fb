"""A wrong Python kernel faults with the right kind, line and core, and its correct twin runs."""

import linecache
from types import SimpleNamespace

import numpy as np
import pytest

import ascpy as asc
from ascpy import reg
from support.ir_text import assert_round_trips
from support.kernels import gm

Event, FLOAT = asc.HardEvent, asc.float32
CORES, SIZE = 16, 1000
CASES = {}


def faults(kind, core, text):
    """The function is wrong on `core` where `wrong` is 1, at the line marked with its name."""

    def register(function):
        CASES[function.__name__] = asc.jit(function), kind, core, text

    return register


def flag(event):
    asc.set_flag(event)
    asc.wait_flag(event)


@faults("out-of-bounds", 15, "argument 'x'")
def whole_last_tile(t, wrong):
    start = 64 * t.core
    asc.data_copy(t.a, t.x[start:], 64 if wrong else min(64, SIZE - start))  # whole_last_tile


@faults("out-of-bounds", 3, "dst")
def past_a_local_tensor(t, wrong):
    asc.duplicate(t.a, 0, 128 + (wrong and t.core == 3))  # past_a_local_tensor


@faults("misaligned", 1, "32")
def view_inside_a_block(t, wrong):
    asc.duplicate(t.a[t.core * (1 if wrong else 8) :], 0, 8)  # view_inside_a_block


@faults("misaligned", 0, "data_copy_pad")
def part_of_a_block(t, wrong):
    asc.data_copy(t.a, t.x, 8 - wrong)  # part_of_a_block


@faults("uninitialized", 0, "get_value|GetValue|scalar")
def more_lanes_summed_than_loaded(t, wrong):
    asc.data_copy_pad(t.a, t.x, asc.DataCopyExtParams(1, 400), asc.DataCopyPadExtParams(FLOAT))
    flag(Event.MTE2_V)
    asc.duplicate(t.b, 0, 64)
    if wrong:
        asc.add(t.b, t.a, t.a[64:], 64)
    else:
        asc.add(t.b, t.a, t.a[64:], 36)
    total = 0.0
    for lane in range(64):
        total += t.b.get_value(lane)  # more_lanes_summed_than_loaded
    t.y.set_value(16 * t.core, total)


@faults("race", 0, "MTE2_V")
def wait_in_a_loop_that_never_runs(t, wrong):
    asc.data_copy(t.a, t.x, 64)
    asc.set_flag(Event.MTE2_V)
    for _ in range(1 - wrong):
        asc.wait_flag(Event.MTE2_V)
    asc.abs(t.b, t.a, 64)  # wait_in_a_loop_that_never_runs


@faults("race", 5, "V_MTE3")
def wait_in_an_untaken_branch(t, wrong):
    asc.duplicate(t.a, 1, 16)
    if not wrong or t.core != 5:
        flag(Event.V_MTE3)
    asc.data_copy(t.y[16 * t.core :], t.a, 16)  # wait_in_an_untaken_branch


@asc.vf
def through_memory(a, b, has_barrier: bool):
    stored, loaded, mask = reg.RegTensor(FLOAT), reg.RegTensor(FLOAT), reg.create_mask(FLOAT)
    reg.duplicate(stored, 1.0)
    reg.store_align(a, stored, mask)
    if has_barrier:
        reg.local_mem_bar(reg.MemType.VEC_STORE, reg.MemType.VEC_LOAD)
    reg.load_align(loaded, a)  # store_then_load
    reg.store_align(b, loaded, mask)


@faults("race", 0, "local_mem_bar")
def store_then_load(t, wrong):
    through_memory(t.a, t.b, not wrong)


@faults("race", 1, "64-byte")
def neighbouring_scalar_stores(t, wrong):
    t.y.set_value(t.core * (1 if wrong else 16), 1)  # neighbouring_scalar_stores


@faults("deadlock", 0, "set_flag")
def wait_with_no_set(t, wrong):
    if not wrong:
        asc.set_flag(Event.V_MTE2)
    asc.wait_flag(Event.V_MTE2)  # wait_with_no_set


@faults("deadlock", 0, "sync_all")
def skipped_core_barrier(t, wrong):
    if t.core < 9 or not wrong:
        asc.sync_all()  # skipped_core_barrier


@faults("unbalanced", 2, "wait_flag")
def set_with_no_wait(t, wrong):
    asc.set_flag(Event.V_MTE2)  # set_with_no_wait
    if not wrong or t.core != 2:
        asc.wait_flag(Event.V_MTE2)


@faults("unbalanced", 0, "free_tensor")
def never_freed(t, wrong):
    queue = asc.TQue()
    t.pipe.init_buffer(queue, 1, 32)
    local = queue.alloc_tensor(FLOAT)  # never_freed
    if not wrong:
        queue.free_tensor(local)


@faults("ub-overflow", 0, "253,?952")
def run_time_size(t, wrong):
    t.pipe.init_buffer(asc.TBuf(), 253_952 - 1024 + wrong)  # run_time_size


@faults("bad-argument", 0, "repeat_times.* is 256, but must be from 0 to 255")
def too_many_repeats(t, wrong):
    asc.duplicate(t.a, 0, 8, 255 + wrong, 1, 0)  # too_many_repeats


@faults("bad-argument", 0, "repeat_times.* is 256")
def too_many_dense_repeats(t, wrong):
    asc.duplicate(t.a, 0, 64, 2 + 254 * wrong, 1, 8)  # too_many_dense_repeats


@faults("bad-argument", 7, "src_rep_stride of asc.UnaryRepeatParams is 256")
def wide_stride(t, wrong):
    params = asc.UnaryRepeatParams(1, 1, 8, 255 + (wrong and t.core == 7))  # wide_stride
    asc.abs(t.a, t.b, 8, 1, params)


@faults("bad-argument", 0, "src_stride of asc.DataCopyParams is 65536")
def wide_gap(t, wrong):
    asc.data_copy(t.a, t.x, asc.DataCopyParams(1, 1, 65_535 + wrong))  # wide_gap


@faults("bad-argument", 0, "count of asc.abs is 4294967304")
def count_that_would_wrap(t, wrong):
    asc.abs(t.a, t.b, 8 + wrong * 2**32)  # count_that_would_wrap


@faults("bad-argument", 0, "-1 for count")
def negative_count(t, wrong):
    asc.abs(t.a, t.b, -wrong)  # negative_count


@faults("bad-argument", 0, "bit mask is -1")
def negative_mask_word(t, wrong):
    asc.duplicate(t.a, 0, [1 - 2 * wrong, 0], 1, 1, 8)  # negative_mask_word


@faults("bad-argument", 0, "lanes past the 64")
def mask_beyond_the_lanes(t, wrong):
    asc.duplicate(t.a, 0, [1, wrong], 1, 1, 8)  # mask_beyond_the_lanes


@faults("bad-argument", 0, "scalar of asc.duplicate is 128")
def wide_scalar(t, wrong):
    asc.duplicate(t.a.reinterpret_cast(asc.int8), 127 + wrong, 8)  # wide_scalar


@faults("bad-argument", 0, "sizes of asc.NdDmaParams is 4294967304")
def wide_dimension(t, wrong):
    asc.data_copy(t.a, t.x, asc.NdDmaParams(FLOAT, [1], [1], [8 + (wrong << 32)]))  # wide_dimension


@faults("bad-argument", 0, "8")
def event_id(t, wrong):
    asc.set_flag(Event.V_S, 7 + wrong)  # event_id
    asc.wait_flag(Event.V_S, 7)


@faults("bad-argument", 4, "division by zero")
def zero_divisor(t, wrong):
    t.y.set_value(16 * t.core, 100 // (t.core - 4 if wrong else 1))  # zero_divisor


@faults("bad-argument", 0, "zero")
def zero_divisor_in_a_lane(t, wrong):
    numbers = t.a.reinterpret_cast(asc.int32)
    asc.duplicate(numbers, 1 - wrong, 8)
    asc.div(numbers, numbers, numbers, 8)  # zero_divisor_in_a_lane


@faults("bad-argument", 0, "overlaps")
def shifted_operands(t, wrong):
    asc.abs(t.a[8 * wrong :], t.a, 64)  # shifted_operands


@asc.jit
def program(x: asc.GlobalAddress, y: asc.GlobalAddress, which: int, wrong: int):
    pipe, first, second = asc.TPipe(), asc.TBuf(), asc.TBuf()
    pipe.init_buffer(first, 512)
    pipe.init_buffer(second, 512)
    a, b = first.get(FLOAT), second.get(FLOAT)
    t = SimpleNamespace(x=gm(x), y=gm(y), a=a, b=b, pipe=pipe, core=asc.get_block_idx())
    for index, (case, *_) in enumerate(CASES.values()):
        if which == index:
            case(t, wrong)


@pytest.fixture(scope="module")
def launch():
    compiled = program.compile(FLOAT, FLOAT, 0, 0)

    def run(name, wrong, cores=CORES):
        x, y = np.ones(SIZE, np.float32), np.zeros(16 * CORES, np.float32)
        compiled[cores](x, y, list(CASES).index(name), wrong)
        return y

    return run


@pytest.mark.parametrize("name", CASES)
def test_the_wrong_kernel_faults_and_its_twin_does_not(name, launch):
    _, kind, core, text = CASES[name]
    launch(name, 0)
    with pytest.raises(asc.KernelFault, match=text) as caught:
        launch(name, 1)
    fault = caught.value
    assert (fault.kind, fault.core, fault.file) == (kind, core, __file__), str(fault)
    assert linecache.getline(fault.file, fault.line).endswith(f"# {name}\n"), str(fault)
    assert "\nfix: " in str(fault)


def test_no_cores_run_nothing_and_too_many_are_refused(launch):
    assert launch("neighbouring_scalar_stores", 0).sum() == CORES
    assert launch("neighbouring_scalar_stores", 0, cores=0).sum() == 0
    with pytest.raises(ValueError, match="65536 cores"):
        launch("neighbouring_scalar_stores", 0, cores=65_536)


def test_the_ir_round_trips():
    assert_round_trips(program, FLOAT, FLOAT, 0, 0)
