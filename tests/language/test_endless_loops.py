"""A loop ends with its result or a fault, and only one that can never end is stopped."""

import linecache

import numpy as np
import pytest

import ascpy as asc

LONG = 1_000_000
WAITS = (
    "with a count",
    "with a stored count",
    "with an atomic count",
    "with a count now and then",
    "with a pause",
    "on each of many flags",
    "on the next flag in turn",
    "by a copy",
    "by a raw pointer",
    "by a volatile pointer",
)
ATOMIC_WAITS = range(7)


@asc.jit
def atomic_add(address, value):
    old = asc.array(asc.int32, 1)
    asc.inline("$0[0] = AscendC::AtomicAdd<int32_t>($1, $2);", [old, address, value])
    return old[0]


@asc.jit
def peek(flags, index):
    return atomic_add(flags + index, 0)


@asc.jit
def wait(flags: asc.GlobalAddress, out: asc.GlobalAddress, how: int, waiter: int, writer: int):
    """Core `waiter`, or every core but the writer, waits for flag 0."""
    core, log, spins = asc.get_block_idx(), asc.GlobalTensor(out), 0
    tile = asc.LocalTensorAuto(asc.int32, 8)
    if core == writer:
        atomic_add(flags, 7)
    elif waiter < 0 or core == waiter:
        if how == 0:
            while peek(flags, 0) == 0:
                spins += 1
        elif how == 1:
            while peek(flags, 0) == 0:
                spins += 1
                log.set_value(16 * core + 1, spins)
        elif how == 2:
            while atomic_add(flags + 1, 1) < 0 or peek(flags, 0) == 0:
                pass
        elif how == 3:
            while peek(flags, 0) == 0:
                spins += 1
                if spins % 1000 == 0 or spins % 777 == 776:
                    log.set_value(16 * core + 1, spins)
        elif how == 4:
            while peek(flags, 0) == 0:
                for pause in range(500):
                    log.set_value(16 * core + 1 + pause % 8, pause)
        elif how == 5:
            while spins == 0:
                for index in range(2000):
                    spins += peek(flags, index)
        elif how == 6:
            while peek(flags, spins) == 0:
                spins = (spins + 1) % 300
        elif how == 7:
            tile.set_value(0, 0)
            while tile.get_value(0) == 0:
                asc.data_copy(tile, asc.GlobalTensor(flags), 8)
        elif how == 8:
            asc.inline("while (*$0 == 0) {}", [flags])
        else:
            asc.inline("while (*(volatile __gm__ int32_t*)$0 == 0) {}", [flags])
        log.set_value(16 * core, peek(flags, 0))


def run_wait(cores, how, waiter, writer):
    out = np.zeros((cores, 16), np.int32)
    wait[cores](np.zeros(2000, np.int32), out, how, waiter, writer)
    return out[:, 0]


def fault_of(launch, *arguments):
    with pytest.raises(asc.KernelFault) as caught:
        launch(*arguments)
    return caught.value


@pytest.mark.parametrize("how", range(len(WAITS)), ids=WAITS)
@pytest.mark.parametrize(("cores", "waiter"), [(2, 0), (200, 150)])
def test_a_wait_for_a_later_core_ends(how, cores, waiter):
    if how in ATOMIC_WAITS:
        assert run_wait(cores, how, waiter, cores - 1)[waiter] == 7
    else:
        assert fault_of(run_wait, cores, how, waiter, cores - 1).kind == "race"


@pytest.mark.parametrize("how", range(len(WAITS)), ids=WAITS)
def test_a_wait_for_nobody_is_a_deadlock(how):
    fault = fault_of(run_wait, 3, how, -1, -1)
    assert fault.kind == "deadlock"
    assert fault.file == __file__


def test_every_core_on_the_chip_may_wait_for_the_last():
    assert (run_wait(72, 1, -1, 71)[:71] == 7).all()


def test_a_wait_for_a_core_that_has_no_room_on_the_chip_is_a_deadlock():
    fault = fault_of(run_wait, 73, 0, -1, 72)
    assert fault.kind == "deadlock"
    assert "polls argument 'flags' forever: the 72 cores on the chip all wait" in str(fault)
    assert "AtomicAdd" in linecache.getline(fault.file, fault.line)


@asc.jit
def loop(x: asc.GlobalAddress, out: asc.GlobalAddress, how: int, n: int):
    source, total = asc.GlobalTensor(x), 0
    if how == 0:
        for _ in range(n):
            total += source.get_value(0)
    elif how == 1:
        while source.get_value(1) == 0 and total < n:
            total += 1
    elif how == 2:
        for rounds in (10, n // 2, n // 2 - 10):
            for _ in range(rounds):
                total += source.get_value(0)
    elif how == 3:
        # Its operands wander, and draw closer only by chance.
        state = source.get_value(0)
        while state != n:
            state = state * 48271 % 2147483647
            total += 1
    elif how == 4:
        while source.get_value(total + 1) == source.get_value(1):
            total += 1
    elif how == 5:
        for turn in range(n):
            while peek(x, 1) != 2 * turn + asc.get_block_idx():
                pass
            total = atomic_add(x + 1, 1)
    elif how == 6:
        while peek(x, 1) == 0 and total < n:
            total += 1
            asc.GlobalTensor(out).set_value(16 * asc.get_block_idx() + 1, total)
            if asc.get_block_idx() == 1:
                atomic_add(x + 1, 5)
        total = peek(x, 1)
    elif how == 7:
        while total < n:
            source.get_value(0)
    else:
        while source.get_value(1) == 0:
            asc.sync_all()
    asc.GlobalTensor(out).set_value(16 * asc.get_block_idx(), total)


def run_loop(how, n, cores=1):
    x, out = np.zeros(1_000_002, np.int32), np.zeros(16 * cores, np.int32)
    x[[0, -1]] = 1
    loop[cores](x, out, how, n)
    return out[::16].tolist()


@pytest.mark.parametrize("how", [0, 1, 2])
def test_a_long_loop_over_one_address_is_not_stopped(how):
    assert run_loop(how, LONG) == [LONG]


def test_a_long_loop_with_no_counter_is_not_stopped():
    assert run_loop(3, pow(48271, 20 * LONG, 2147483647)) == [20 * LONG]
    assert run_loop(4, 0) == [1_000_000]


def test_two_cores_take_many_turns():
    assert run_loop(5, 200, cores=2) == [398, 399]


def test_a_wait_that_would_give_up_sees_the_other_core():
    assert run_loop(6, 10**12, cores=2) == [5, 5]


@pytest.mark.parametrize(("how", "cores"), [(7, 1), (8, 4)])
def test_a_loop_whose_condition_never_changes_is_a_deadlock(how, cores):
    assert fault_of(run_loop, how, 1, cores).kind == "deadlock"
