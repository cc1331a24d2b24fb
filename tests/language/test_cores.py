"""Signals between cores. Each kernel takes the number of a mistake to make, to share one build."""

import linecache

import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused, source_with

MTE2, MTE3, S, V = (asc.PipeID[f"PIPE_{name}"] for name in ("MTE2", "MTE3", "S", "V"))
RIGHT, NO_WAIT, NO_SET, WRONG_SETTER, WRONG_WAITER, EARLY, OTHER = range(7)
CORES = 5


def order(event):
    asc.set_flag(asc.HardEvent[event])
    asc.wait_flag(asc.HardEvent[event])


def rows(cores=CORES):
    return np.arange(8 * cores, dtype=np.int32).reshape(cores, 8) ** 2


def slots(count=CORES):
    return np.zeros((count, 8), np.int32)


def assert_faults(launch, kind, code, *fragments):
    with pytest.raises(asc.KernelFault) as caught:
        launch()
    fault = caught.value
    assert fault.kind == kind, fault
    assert code in linecache.getline(fault.file, fault.line), fault
    assert all(fragment in str(fault) for fragment in fragments), fault


@asc.jit
def rotate(x: asc.GlobalAddress, spare: asc.GlobalAddress, rounds: int, mistake: int):
    """Each round, every core takes its neighbour's row."""
    core, cores = asc.get_block_idx(), asc.get_block_num()
    row = asc.LocalTensor(asc.int32, addr=0, tile_size=8)
    asc.data_copy(row, gm(x + core * 8), 8)
    for step in range(rounds):
        stage = spare + step % 2 * cores * 8
        order("MTE2_MTE3")
        asc.data_copy(gm(stage + core * 8), row, 8)
        if mistake == WRONG_SETTER:
            asc.cross_core_set_flag(3, 0, V)
        elif mistake != NO_SET or core != 2:
            asc.cross_core_set_flag(flag_id=3, mode_id=0, pipe=MTE3)
        order("MTE3_MTE2")
        if mistake == WRONG_WAITER:
            asc.cross_core_wait_flag(3, 0, V)
        elif mistake == OTHER:
            # What one pipe has heard, it passes on.
            asc.cross_core_wait_flag(3, 0, V)
            order("V_MTE2")
        elif mistake == EARLY:
            asc.cross_core_wait_flag(3, 0, S)
        elif mistake != NO_WAIT:
            asc.cross_core_wait_flag(flag_id=3, mode_id=0, pipe=MTE2)
        asc.data_copy(row, gm(stage + (core + 1) % cores * 8), 8)
    order("MTE2_MTE3")
    asc.data_copy(gm(x + core * 8), row, 8)


@pytest.mark.parametrize("way", [RIGHT, EARLY, OTHER])
def test_flags_order_the_cores(way):
    x = rows()
    rotate[CORES](x, slots(2 * CORES), 43, way)
    np.testing.assert_array_equal(x, np.roll(rows(), -43, axis=0))


@pytest.mark.parametrize(
    ("mistake", "kind", "code", "text"),
    [
        (WRONG_SETTER, "race", "data_copy(row", "signal after the MTE3 pipe's access"),
        (WRONG_WAITER, "race", "data_copy(row", "wait before the MTE2 pipe's"),
        (NO_SET, "deadlock", "wait_flag(flag_id", "set flag 3, but core 2 never does"),
        (NO_WAIT, "unbalanced", "set_flag(flag_id", "still set when the kernel ends"),
    ],
)
def test_misused_flags(mistake, kind, code, text):
    assert_faults(lambda: rotate[CORES](rows(), slots(2 * CORES), 1, mistake), kind, code, text)


def test_automatic_synchronisation_empties_the_caches_around_flags():
    @asc.jit(insert_sync=True)
    def kernel(x: asc.GlobalAddress):
        core, data = asc.get_block_idx(), gm(x)
        for _ in range(2):
            value = data.get_value((core + 1) % CORES * 16)
            asc.cross_core_set_flag(0, 0, MTE3)
            asc.cross_core_wait_flag(0, 0, S)
            data.set_value(core * 16, value)
            asc.cross_core_set_flag(1, 0, MTE3)
            asc.cross_core_wait_flag(1, 0, S)

    x = rows(2 * CORES)
    kernel[CORES](x)
    np.testing.assert_array_equal(x[::2, 0], np.roll(rows(2 * CORES)[::2, 0], -2))
    assert_round_trips(kernel, asc.int32)


def test_a_flag_counts_to_fifteen():
    assert_faults(
        lambda: rotate[1](rows(1), slots(2), 16, NO_WAIT), "unbalanced", "set", "15 times"
    )


def test_cores_that_signal_must_all_be_on_the_chip():
    assert_faults(lambda: rotate[73](rows(73), slots(146), 1, RIGHT), "deadlock", "set", "than 72")


@asc.jit(insert_sync=True)
def suffix_sums(x: asc.GlobalAddress, work: asc.GlobalAddress, mistake: int):
    """Each core waits for the next, which on the CPU has not started."""
    core, cores = asc.get_block_idx(), asc.get_block_num()
    own, after = asc.LocalTensorAuto(asc.int32, 8), asc.LocalTensorAuto(asc.int32, 8)
    scratch = asc.LocalTensorAuto(asc.int32, 8)
    asc.data_copy(own, gm(x + core * 8), 8)
    if core + 1 < cores:
        if mistake != NO_WAIT:
            asc.ib_wait(gm(work), scratch, core + 1, 1)
        asc.data_copy(after, gm(x + (core + 1) * 8), 8)
        asc.add(own, own, after, 8)
    if mistake == EARLY:
        asc.ib_set(gm(work), scratch, core, 1)
    asc.data_copy(gm(x + core * 8), own, 8)
    if core > 0 and mistake != EARLY and (mistake != NO_SET or core != 1):
        asc.ib_set(gm(work), scratch, block_idx=core, event_id=1)
    # By way of all the others, core 0 has heard of the last core too.
    if core == 0:
        gm(x).set_value(cores * 8 + 16, gm(x).get_value((cores - 1) * 8 + 1))


def test_slots_chain_the_cores():
    x, work = np.vstack([rows(), slots(4)]), slots(2 * CORES)
    suffix_sums[CORES](x, work, RIGHT)
    np.testing.assert_array_equal(x[:CORES], np.cumsum(rows()[::-1], axis=0)[::-1])
    assert x[CORES + 2, 0] == rows()[-1, 1]
    assert not work.any()
    assert_round_trips(suffix_sums, asc.int32, asc.int32, 0)


@pytest.mark.parametrize(
    ("mistake", "work", "kind", "code", "text"),
    [
        (NO_WAIT, slots(10), "race", "data_copy", "argument 'x'"),
        (EARLY, slots(10), "race", "data_copy(after", "no signal between the cores"),
        (NO_SET, slots(10), "deadlock", "ib_wait", "block 1 and event 1"),
        (RIGHT, slots(10) + 7, "deadlock", "ib_wait", "it stays 7"),
        (RIGHT, slots(9), "out-of-bounds", "ib_wait", "argument 'work'"),
    ],
)
def test_misused_slots(mistake, work, kind, code, text):
    x = np.vstack([rows(), slots(4)])
    assert_faults(lambda: suffix_sums[CORES](x, work.copy(), mistake), kind, code, text)


def test_the_profile_follows_a_chain_of_waits():
    def time(cores):
        with asc.profile() as profile:
            suffix_sums[cores](slots(cores + 4), slots(2 * cores), RIGHT)
        return profile.time_us

    # Every link adds the same, and at least the 500 cycles of its signal.
    two, four, six = time(2), time(4), time(6)
    assert four - two > 2 * 500 / 1650
    assert six - four == pytest.approx(four - two, rel=0.1)


@asc.jit(insert_sync=True)
def in_turn(x: asc.GlobalAddress, total: asc.GlobalAddress, work: asc.GlobalAddress, mistake: int):
    core = asc.get_block_idx()
    state = asc.LocalTensorAuto(asc.int32, 8 * (CORES + 1))
    if mistake != OTHER:
        asc.init_determine_compute_workspace(gm(work), state)
    for _ in range(3):
        own, so_far = asc.LocalTensorAuto(asc.int32, 8), asc.LocalTensorAuto(asc.int32, 8)
        asc.data_copy(own, gm(x + core * 8), 8)
        if mistake != NO_WAIT:
            asc.wait_pre_block(gm(work), state)
        asc.data_copy(so_far, gm(total), 8)
        asc.sub(so_far, own, so_far, 8)
        if mistake == EARLY:
            asc.notify_next_block(gm(work), state)
        asc.data_copy(gm(total), so_far, 8)
        if mistake == NO_SET and core == 1:
            return
        if mistake != EARLY:
            asc.notify_next_block(gm_workspace=gm(work)[0:], ub_workspace=state[0:])


def test_turns_go_round_the_cores_in_order():
    total, expected = slots(1), slots(1)
    in_turn[CORES](rows(), total, slots() + 9, RIGHT)
    for row in [*rows()] * 3:
        expected = row - expected
    np.testing.assert_array_equal(total, expected)
    assert_round_trips(in_turn, asc.int32, asc.int32, asc.int32, 0)


@pytest.mark.parametrize(
    ("mistake", "kind", "code", "text"),
    [
        (NO_WAIT, "race", "data_copy", "argument 'total'"),
        (EARLY, "race", "data_copy(so_far", "argument 'total'"),
        (NO_SET, "deadlock", "wait_pre_block", "notify_next_block"),
        (OTHER, "uninitialized", "wait_pre_block", "init_determine_compute_workspace"),
    ],
)
def test_misused_turns(mistake, kind, code, text):
    assert_faults(lambda: in_turn[CORES](rows(), slots(1), slots(), mistake), kind, code, text)


@asc.jit(insert_sync=True)
def some_meet(x: asc.GlobalAddress, work: asc.GlobalAddress, used: int, mistake: int):
    """The first cores rotate their rows, through scalars and so through their caches."""
    core = asc.get_block_idx()
    scratch = asc.LocalTensorAuto(asc.int32, 8 * CORES)
    if core < used:
        for step in range(3):
            value = gm(x).get_value((core + 1) % used * 16)
            asc.sync_all(gm(work), scratch, used_cores=used)
            gm(x).set_value(core * 16, value)
            if mistake == NO_SET and core == 1 and step == 2:
                break
            if mistake != NO_WAIT:
                asc.sync_all(gm(work), scratch, used, is_aiv_only=False)
    elif mistake == OTHER:
        gm(x).set_value(core * 16, gm(x).get_value(0))
    asc.sync_all()
    if core == CORES - 1:
        gm(x).set_value(core * 16 + 1, gm(x).get_value(0))


def test_a_barrier_through_gm_is_for_the_first_cores():
    x, work = rows(2 * CORES).reshape(CORES, 16), slots()
    expected = x.copy()
    # The second launch goes on from the counts that the first left.
    for _ in range(2):
        some_meet[CORES](x, work, 4, RIGHT)
        expected[:4, 0] = np.roll(expected[:4, 0], -3)
        expected[-1, 1] = expected[0, 0]
        np.testing.assert_array_equal(x, expected)
    assert_round_trips(some_meet, asc.int32, asc.int32, 0, 0)


@pytest.mark.parametrize(
    ("mistake", "work", "kind", "code", "text"),
    [
        (NO_WAIT, slots(), "race", "_value", "argument 'x'"),
        (OTHER, slots(), "race", "_value", "argument 'x'"),
        (RIGHT, rows(), "deadlock", "sync_all(gm", "start the workspace at zero"),
        (NO_SET, slots(), "deadlock", "sync_all(gm", "core 1 never reaches it"),
    ],
)
def test_misused_barriers_through_gm(mistake, work, kind, code, text):
    x = slots(2 * CORES)
    assert_faults(lambda: some_meet[CORES](x, work.copy(), 4, mistake), kind, code, text)


@asc.jit
def hand_over(x: asc.GlobalAddress, work: asc.GlobalAddress, mistake: int):
    scratch, data = asc.LocalTensor(asc.int32, addr=0, tile_size=8), gm(x)
    asc.set_sys_workspace(work)
    bytes_of_work = gm(asc.get_sys_workspace())
    if asc.get_block_idx() == 0:
        data.set_value(0, 5)
        if mistake == RIGHT:
            asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, data)
        asc.data_sync_barrier(asc.MemDsbT.DDR)
        asc.ib_set(gm(work), scratch, 0, 1, is_aiv_only=False)
        if mistake == EARLY:
            asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, data)
    else:
        asc.ib_wait(gm(work), scratch, 0, 1, False)
        data.set_value(16, data.get_value(0) + bytes_of_work.get_value(0))


def test_a_signal_does_not_publish_scalar_stores():
    # With twice the slots for each event, the slot is the fifth.
    x, work = slots(4), np.vstack([slots(4) + 2, slots(1)])
    hand_over[2](x, work, RIGHT)
    assert x[2, 0] == 7
    for mistake, text in [(OTHER, "still in that core's cache"), (EARLY, "no signal")]:
        assert_faults(lambda m=mistake: hand_over[2](x, work, m), "race", "get_value", text)


@asc.jit
def clash(work: asc.GlobalAddress, mistake: int):
    if mistake == EARLY:
        asc.cross_core_set_flag(14, 0, V)
        asc.sync_all()
    asc.set_atomic_add(asc.int32)
    asc.ib_set(gm(work), asc.LocalTensor(asc.int32, addr=0, tile_size=8), 0, 0)


def test_signals_share_the_cores_state():
    assert_faults(lambda: clash[1](slots(), EARLY), "unbalanced", "sync_all", "flag ids 0 to 10")
    assert_faults(lambda: clash[1](slots(), OTHER), "bad-argument", "ib_set", "stores are atomic")


@pytest.mark.parametrize(
    ("twins", "text"),
    [
        ("asc.cross_core_set_flag(0, <<1|0>>, asc.PipeID.PIPE_V)", "ib_set"),
        ("asc.cross_core_wait_flag(0, <<2|0>>, asc.PipeID.PIPE_V)", "their cube core"),
        ("asc.cross_core_wait_flag(0, <<3|0>>, asc.PipeID.PIPE_S)", "no mode 3"),
        ("asc.cross_core_set_flag(<<16|15>>, 0, asc.PipeID.PIPE_V)", "0 to 15"),
        ("asc.cross_core_set_flag(n, 0, asc.PipeID.<<PIPE_S|PIPE_MTE3>>)", "cannot be PIPE_S"),
        ("asc.cross_core_set_flag(0, <<n|0>>, asc.PipeID.PIPE_V)", "compile time"),
        ("asc.sync_all(<<used_cores=2|>>)", "both gm_workspace and ub_workspace"),
        ("<<asc.ib_set(wide, q, 0, 0)|pass>>", "int32"),
        ("asc.pipe_barrier(<<0|6>>)", "cannot be PIPE_S"),
        ("<<asc.CheckLocalMemoryIAParam()|pass>>", "checks every access"),
    ],
)
def test_refusals(twins, text):
    assert_refused(twins, text)


def test_a_kernel_gets_what_its_signals_need():
    mixed = "__schedmode__(1) __global__ __mix__(0, 1)"
    assert mixed in source_with("asc.cross_core_set_flag(0, 0, asc.PipeID.PIPE_V)")
    source = hand_over.compile(asc.int32, asc.int32, 0).source
    assert mixed in source
    assert source.count("AscendC::TPipe ") == 1
