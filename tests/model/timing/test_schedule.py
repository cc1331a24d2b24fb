"""What the timing model must reward and punish, whatever its constants are."""

import pytest

from support.timed_snippets import Snippets

WORK = "for (int i = 0; i < 8; ++i) Duplicate(b, 1.0f, 16384);"
ND_ROWS = """
    NdDmaParams<float, 2> rows{{{1, %d}, {1, uint32_t(n)}, {uint32_t(n), 64}, {0, 0}, {0, 0}}, 0};
    DataCopy<float, 2>(a, x, rows);
"""

snippets = Snippets(
    nothing="",
    load="DataCopy(a, x[core % 64 * 16384], 16384);",
    hinted="x.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE); DataCopy(a, x[core * 16384], 16384);",
    compute=WORK,
    both="DataCopy(a, x, 16384);" + WORK,
    flag="DataCopy(a, x, 16384); Order<HardEvent::MTE2_V>();" + WORK,
    mutex="""
        Mutex::Lock<PIPE_MTE2>(0); DataCopy(a, x, 16384); Mutex::Unlock<PIPE_MTE2>(0);
        Mutex::Lock<PIPE_V>(0); Mutex::Unlock<PIPE_V>(0);"""
    + WORK,
    barrier="DataCopy(a, x, 16384); PipeBarrier<PIPE_ALL>();" + WORK,
    scalar_after_load="DataCopy(a, x, 16384); a.GetValue(0);" + WORK,
    scalar_elsewhere="DataCopy(a, x, 16384); b.SetValue(0, 1.0f);" + WORK,
    pieces="for (int i = 0; i < 16384; i += n) DataCopy(a[i], x[i], n);",
    drained_pieces="""
        for (int i = 0; i < 16384; i += n) {
            DataCopy(a[i], x[i], n); PipeBarrier<PIPE_MTE2>();
        }""",
    bursts="DataCopyPad(a, x, DataCopyExtParams(64, n, 4096, 0, 0), {false, 0, 0, 0});",
    nd_rows=ND_ROWS % 1024,
    nd_broadcast=ND_ROWS % 0,
    copy="""
        Duplicate(b, 1.0f, 16384); Order<HardEvent::V_MTE3>();
        DataCopy(a, x[core * 16384], 16384); DataCopy(z[core * 16384], b, 16384);""",
    staggered="if (core == 0) {" + WORK + "} if (n) SyncAll(); if (core == 1) {" + WORK + "}",
    count_form="Duplicate(a, 1.0f, 16384); Add(b, a, a, 8192);",
    mask_form="Duplicate(a, 1.0f, 16384); Add(b, a, a, 64, 128, {1, 1, 1, 8, 8, 8});",
    scalar_gm="for (int i = 0; i < 1024; ++i) x.GetValue(i * n);",
)


def work_us(name, n=0, cores=1):
    return snippets.profile(name, n, cores).time_us - snippets.profile("nothing").time_us


def near(value):
    return pytest.approx(value, rel=0.05)


@pytest.mark.parametrize("name", ["both", "scalar_elsewhere"])
def test_pipes_overlap_when_nothing_orders_them(name):
    assert work_us(name) == near(max(work_us("load"), work_us("compute")))


@pytest.mark.parametrize("name", ["flag", "mutex", "barrier", "scalar_after_load"])
def test_synchronisation_serialises(name):
    assert work_us(name) == near(work_us("load") + work_us("compute"))


def test_few_cores_have_their_own_limit_and_many_share_gm():
    assert work_us("load", cores=16) == pytest.approx(work_us("load"))
    for name in ("load", "copy"):
        profile = snippets.profile(name, cores=64)
        least_us = (profile.gm_read_bytes + profile.gm_write_bytes) / 1.6e6
        assert least_us < work_us(name, cores=64) < 1.1 * least_us


def test_short_and_drained_copies_cost_more():
    assert work_us("pieces", 32) > 2 * work_us("pieces", 1024) > 2 * work_us("pieces", 16384)
    assert work_us("drained_pieces", 1024) > 2 * work_us("pieces", 1024)


def test_a_short_burst_costs_what_128_bytes_do():
    assert work_us("bursts", 4) == work_us("bursts", 128) < work_us("bursts", 256)


@pytest.mark.parametrize("name", ["nd_rows", "nd_broadcast"])
@pytest.mark.parametrize("elements", [2, 32, 64])
def test_each_innermost_nddma_run_is_a_burst(name, elements):
    assert work_us(name, elements) == work_us("bursts", 4 * elements)


def test_the_l2_hint_changes_nothing():
    assert work_us("hinted", cores=64) == work_us("load", cores=64)


@pytest.mark.parametrize(("blocks", "waves"), [(64, 1), (65, 2), (128, 2), (129, 3)])
def test_blocks_beyond_the_cores_run_in_waves(blocks, waves):
    assert work_us("compute", cores=blocks) == pytest.approx(waves * work_us("compute"), rel=0.1)


@pytest.mark.parametrize("cores", [2, 72])
def test_sync_all_waits_for_the_slowest_core(cores):
    assert work_us("staggered", 0, 2) == pytest.approx(work_us("compute"))
    assert 2 * work_us("compute") < work_us("staggered", 1, cores) < 2.5 * work_us("compute")


def test_busy_time_is_a_mean_over_the_cores():
    alone = snippets.profile("compute").busy_us["V"]
    assert snippets.profile("staggered", cores=8).busy_us["V"] == pytest.approx(alone / 4)


def test_mask_forms_are_slower_than_count_forms():
    assert work_us("mask_form") > 2 * work_us("count_form")


def test_scalar_reads_of_gm_pay_for_each_new_line():
    assert work_us("scalar_gm", 16) > 5 * work_us("scalar_gm", 1) > 5 * work_us("scalar_gm", 0)
