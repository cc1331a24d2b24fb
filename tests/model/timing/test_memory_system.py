"""L2, and what short transfers and shared addresses cost."""

import numpy as np
import pytest

import ascpy as asc
from support.kernels import gm
from support.timed_snippets import Snippets

MIB = 2**20
TILE = 32768

snippets = Snippets(
    nothing="",
    dense="DataCopy(a, x, 8192);",
    isolated="""
        GlobalTensor<half> from; from.SetGlobalBuffer((__gm__ half*)x.GetPhyAddr());
        NdDmaParams<half, 1> apart{{{uint64_t(n)}, {1}, {16384}, {0}, {0}}, 0};
        DataCopy<half, 1>(a.ReinterpretCast<half>(), from, apart);""",
    polling="for (int i = 0; i < 256; ++i) DataCopy(a[8 * i], x[core * n], 8);",
    half_lines="DataCopyPad(a, x[core * 16384], DataCopyExtParams(128, 64, n, 0, 0), {});",
)


@asc.jit
def read(x: asc.GlobalAddress, share: int, passes: int, hinted: asc.ConstExpr[bool] = False):
    source = gm(x)
    if hinted:
        source.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
    for _ in range(passes):
        for at in range(asc.get_block_idx() * share, (asc.get_block_idx() + 1) * share, TILE):
            asc.data_copy(asc.LocalTensorAuto(asc.uint8, TILE), source[at:], TILE)


@asc.jit
def write(x: asc.GlobalAddress, share: int):
    ones = asc.LocalTensorAuto(asc.uint8, TILE)
    asc.duplicate(ones, 1, TILE)
    for at in range(asc.get_block_idx() * share, (asc.get_block_idx() + 1) * share, TILE):
        asc.data_copy(gm(x)[at:], ones, TILE)


def array(mebibytes):
    return np.zeros(mebibytes * MIB, np.uint8)


def reading(x, passes=1, hinted=False):
    with asc.profile(values=False) as profile:
        read[64](x, x.size // 64, passes, hinted)
    return profile


def test_what_fits_is_read_again_from_l2():
    x = array(32)
    once, thrice = reading(x), reading(x, 3)
    assert (once.l2_hit_bytes, thrice.l2_hit_bytes) == (0, 2 * x.size)
    assert thrice.gm_read_bytes == 3 * x.size
    assert thrice.time_us - once.time_us == pytest.approx(2 * x.size / 5.2e6, rel=0.1)


def test_what_does_not_fit_is_evicted():
    x = array(320)
    assert reading(x, 2).l2_hit_bytes < 0.01 * x.size


def test_a_hinted_tensor_takes_no_room():
    small, large = array(8), array(320)
    assert reading(small, 2, hinted=True).l2_hit_bytes == 0
    for hinted in (False, True):
        with asc.profile(values=False) as profile:
            read[64](small, small.size // 64, 1)
            read[64](large, large.size // 64, 1, hinted)
            read[64](small, small.size // 64, 1)
        assert profile.l2_hit_bytes == hinted * small.size


def test_l2_lasts_between_launches_and_is_cold_in_each_profile():
    x = array(4)
    for _ in range(2):
        with asc.profile() as profile:
            read[64](x, x.size // 64, 1)
            read[1](x[MIB:], MIB, 1)
        assert profile.l2_hit_bytes == MIB


def test_a_new_array_is_not_taken_for_a_freed_one():
    with asc.profile() as profile:
        for _ in range(4):
            read[1](array(1), MIB, 1)
    assert profile.l2_hit_bytes == 0


def test_stores_stay_in_l2_until_they_are_evicted():
    def time_over_gm(x):
        with asc.profile(values=False) as profile:
            write[64](x, x.size // 64)
        return profile.time_us / (x.size / 1.6e6)

    assert time_over_gm(array(64)) < 0.5 < 1 < time_over_gm(array(1024))
    x = array(4)
    with asc.profile() as profile:
        write[64](x, x.size // 64)
        read[64](x, x.size // 64, 1)
    assert profile.l2_hit_bytes == x.size


def work_us(name, n=0, cores=1):
    return (
        snippets.profile(name, n, cores).time_us - snippets.profile("nothing", cores=cores).time_us
    )


def test_isolated_nddma_elements_are_not_one_block():
    assert work_us("isolated", 1) == work_us("dense")
    assert work_us("isolated", 64) > 20 * work_us("dense")


def test_gm_gives_whole_sectors_for_short_bursts():
    dense, apart = (snippets.profile("half_lines", gap, 64) for gap in (0, 448))
    assert dense.gm_read_bytes == apart.gm_read_bytes
    assert "GM gave 512 KiB" in str(dense) and "GM gave 1 MiB" in str(apart)


def test_what_part_of_a_sector_costs_is_assumed():
    profile = snippets.profile("isolated", 64, cores=64)
    assert profile.time_range_us[0] < 0.5 * profile.time_us


def test_cores_take_turns_on_one_address():
    assert work_us("polling", 0, 64) > 5 * work_us("polling", 128, 64)
