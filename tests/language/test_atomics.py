"""The settings of atomic stores. test_copies.py has each operation in each dtype."""

import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused


@asc.jit
def add_then_max(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress):
    x_gm, y_gm, z_gm = gm(x), gm(y), gm(z)
    floats, integers = asc.LocalTensorAuto(asc.float32, 16), asc.LocalTensorAuto(asc.int32, 8)
    asc.data_copy(floats, x_gm, 16)
    asc.duplicate(integers, 4, 8)
    asc.set_atomic_add(asc.float32)
    asc.data_copy(y_gm, floats, 8)
    asc.set_atomic_max(asc.float32)
    asc.data_copy(y_gm, floats[8:], 8)
    asc.set_atomic_type(asc.int32)
    asc.data_copy(z_gm, integers, 8)
    asc.set_atomic_none()
    asc.set_store_atomic_config(asc.AtomicDtype.ATOMIC_S16, asc.AtomicOp.ATOMIC_SUM)
    kind, operation = asc.get_store_atomic_config()
    for n, value in enumerate([kind, operation, kind == asc.AtomicDtype.ATOMIC_S16]):
        z_gm.set_value(32 + n, value)


def test_each_setting_holds_until_the_next():
    x, y = np.random.default_rng(0).normal(size=(2, 16)).astype(np.float32)
    z, expected = np.arange(-2, 38, dtype=np.int32), np.maximum(y[:8] + x[:8], x[8:])
    add_then_max[1](x, y, z)
    assert (y[:8] == expected).all()
    assert (z[:8] == np.maximum(np.arange(-2, 6), 4)).all()
    assert z[32:35].tolist() == [3, 0, 1]
    assert_round_trips(add_then_max, x, y, z)


def test_automatic_sync_orders_stores_that_do_not_commute():
    source = add_then_max.compile(asc.float32, asc.float32, asc.int32).source
    between = source.partition("SetAtomicMax")[2].partition("DataCopy")[0]
    assert "PipeBarrier<PIPE_MTE3>" in between


@pytest.mark.parametrize("setter", ["add", "max", "min", "type"])
def test_a_store_of_another_dtype_is_refused(setter):
    assert_refused(
        f"asc.set_atomic_{setter}(asc.<<half|float32>>)\n"
        "if n:\n    asc.data_copy(g, f, 8)  # here\n"
        "asc.set_atomic_none()\nasc.data_copy(wide, q, 4)",
        f"pass asc.float32 to asc.set_atomic_{setter}",
    )


def test_refusals():
    assert_refused("asc.set_atomic_type(asc.<<uint8|int8>>)", "use int8, int16")
    assert_refused(
        "asc.set_store_atomic_config(<<asc.half|asc.AtomicDtype.ATOMIC_F16>>, asc.AtomicOp(0))",
        "atomic_type must be",
    )


@asc.jit
def two_modes(
    y: asc.GlobalAddress, bits: asc.GlobalAddress, on_core: int, mode: int, is_ordered: bool
):
    """Core 0 adds 2, then `on_core` adds 2, takes a max, or adds the bits as an integer."""
    twos, core = asc.LocalTensor(asc.float32, addr=0, tile_size=8), asc.get_block_idx()
    asc.duplicate(twos, 2, 8)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.set_atomic_add(asc.float32)
    if core == 0:
        asc.data_copy(gm(y), twos, 8)
    if is_ordered:
        asc.sync_all()
    if mode == 1:
        asc.set_atomic_max(asc.float32)
    elif mode == 2:
        asc.set_atomic_type(asc.int32)
    if core == on_core and mode == 2:
        asc.data_copy(gm(bits), twos.reinterpret_cast(asc.int32), 8)
    elif core == on_core:
        asc.data_copy(gm(y), twos, 8)
    asc.set_atomic_none()


@pytest.mark.parametrize("on_core", [0, 1])
@pytest.mark.parametrize(("mode", "what"), [(1, "operation"), (2, "dtype")])
def test_atomic_stores_commute_only_within_one_mode(on_core, mode, what):
    start = np.arange(-4, 4, dtype=np.float32)
    added = start + 2
    as_integers = (added.view(np.int32) + np.float32(2).view(np.int32)).view(np.float32)
    for second, is_ordered, expected in [
        (0, False, added + 2),
        (mode, True, np.maximum(added, 2) if mode == 1 else as_integers),
    ]:
        y = start.copy()
        two_modes[2](y, y.view(np.int32), on_core, second, is_ordered)
        assert y.tobytes() == expected.tobytes()
    with pytest.raises(asc.KernelFault, match=f"another atomic {what}") as caught:
        two_modes[2](start, start.view(np.int32), on_core, mode, False)
    assert caught.value.kind == "race"
