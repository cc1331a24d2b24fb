"""The host's tilers. test_matmul_api.py runs what they give."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascpy as asc
from ascpy.dialects.intrinsics import CUBE_TILING
from ascpy.lib import host, runtime
from support.matmul_api import tiling_of

LENGTHS = st.integers(1, 20_000)
SIZES = {"int8": 1, "float16": 2, "float32": 4}
KIB = 1024


def tiled(tiler):
    tiling = asc.adv.TCubeTiling()
    assert tiler.get_tiling(tiling) == 0
    return tiling


def test_the_struct_is_the_librarys():
    assert asc.adv.TCubeTiling._type is CUBE_TILING
    assert len(bytes(asc.adv.TCubeTiling())) == 200


@given(LENGTHS, LENGTHS, LENGTHS, st.sampled_from([*SIZES]), st.integers(1, 64), st.booleans())
def test_a_tiling_keeps_the_manuals_rules(m, n, k, dtype, cores, in_ub):
    t, size = tiling_of(m, n, k, dtype, cores, bias=True, in_ub=in_ub), SIZES[dtype]
    parts = -(-m // t.single_core_m) * -(-n // t.single_core_n)
    assert parts == t.used_core_num <= cores
    assert (t.m, t.n, t.k_a, t.k_b, t.single_core_k) == (m, n, k, k, k)
    assert t.base_m % 16 == t.base_n % 16 == t.base_k % 16 == t.base_k * size % 32 == 0
    a, b = t.base_m * t.base_k * size, t.base_n * t.base_k * size
    assert max(a * t.db_l0a, b * t.db_l0b) <= 64 * KIB
    assert t.base_m * t.base_n * 4 * t.db_l0c <= (2 * 124 if in_ub else 256) * KIB
    assert a * t.depth_a1 + b * t.depth_b1 + 4 * t.base_n <= 512 * KIB
    assert t.depth_a1 // (t.step_m * t.step_k_a) in (1, 2)
    assert t.depth_b1 // (t.step_n * t.step_k_b) in (1, 2)


def test_a_large_product_gets_the_largest_tile_on_every_core():
    t = tiling_of(8192, 8192, 8192, cores=32)
    assert (t.used_core_num, t.base_m, t.base_n, t.base_k, t.step_k_a) == (32, 256, 256, 64, 4)


def test_parts_are_whole_fixed_tiles():
    t = tiling_of(1024, 640, 256, cores=2, in_ub=True, tile=(256, 128))
    assert (t.single_core_m, t.single_core_n, t.base_m, t.base_n) == (512, 640, 256, 128)


def test_ranges_alignment_and_room_are_kept():
    platform = host.PlatformAscendCManager.get_instance(runtime.get_soc_version().value)
    tiler = host.MultiCoreMatmulTiling(platform)
    tiler.set_org_shape(4000, 3000, 512, 600)
    tiler.set_dim(8)
    tiler.set_align_split(96, 1, 1)
    tiler.set_single_range(max_n=1000)
    tiler.set_split_range(max_base_m=64, min_base_n=128)
    tiler.set_buffer_space(l1_size=64 * KIB)
    assert tiler.get_core_num() is None
    t = tiled(tiler)
    assert (t.k_a, t.k_b) == (512, 600)
    assert t.single_core_m % 96 == 0
    assert t.single_core_n <= 1000
    assert tiler.get_base_m() == t.base_m <= 64 < 128 <= t.base_n
    assert t.share_l1_size <= 64 * KIB
    assert tiler.get_single_shape() == (t.single_core_m, t.single_core_n, 512)


def test_a_batch_stays_on_one_core():
    tiler = host.BatchMatmulTiling(host.get_ascendc_platform())
    tiler.set_shape(32, 48, 64)
    tiler.set_batch_info_for_normal(4, 2, 32, 48, 64)
    tiler.set_batch_num(4)
    t = tiled(tiler)
    assert (t.batch_num, t.b_layout_info_b, t.c_layout_info_s2) == (4, 2, 48)
    assert tiler.get_core_num() == (1, 1, 1, 1, 1)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda tiler: tiler.set_fix_split(512, 512), "no tile fits"),
        (lambda tiler: tiler.set_fix_split(20), "multiple of 16"),
        (lambda tiler: tiler.set_shape(0, 1, 1), "lengths are 0"),
        (lambda tiler: tiler.set_sparse(True), "sparse"),
    ],
)
def test_without_a_tiling_it_says_why(ask, words):
    tiler = host.MatmulApiTiling(host.get_ascendc_platform())
    tiler.set_shape(1024, 1024, 1024)
    ask(tiler)
    with pytest.warns(UserWarning, match=words):
        assert tiler.get_tiling(asc.adv.TCubeTiling()) == -1
