"""What the timing model must reward and punish, whatever its constants are."""

import pytest

from support.timed_snippets import Snippets

WORK = "for (int i = 0; i < 8; ++i) Duplicate(b, 1.0f, 16384);"
LONG_WORK = "for (int i = 0; i < 128; ++i) Duplicate(b, 1.0f, 16384);"
ND_ROWS = """
    NdDmaParams<float, 2> rows{{{1, %d}, {1, uint32_t(n)}, {uint32_t(n), 64}, {0, 0}, {0, 0}}, 0};
    DataCopy<float, 2>(a, x, rows);
"""

snippets = Snippets(
    nothing="",
    load="DataCopy(a, x[core % 64 * 16384], 16384);",
    compute=WORK,
    long_work=LONG_WORK,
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
    staggered=f"if (core == 0) {LONG_WORK} if (n) SyncAll(); if (core == 1) {LONG_WORK}",
    count_form="Duplicate(a, 1.0f, 16384); Add(b, a, a, 8192);",
    mask_form="Duplicate(a, 1.0f, 16384); Add(b, a, a, 64, 128, {1, 1, 1, 8, 8, 8});",
    scalar_gm="for (int i = 0; i < 1024; ++i) x.GetValue(i * n);",
)


def work_us(name, n=0, cores=1):
    empty = snippets.profile("nothing", cores=min(cores, 64))
    return snippets.profile(name, n, cores).time_us - empty.time_us


def near(value):
    return pytest.approx(value, rel=0.05)


@pytest.mark.parametrize("name", ["both", "scalar_elsewhere"])
def test_pipes_overlap_when_nothing_orders_them(name):
    assert work_us(name) == near(max(work_us("load"), work_us("compute")))


@pytest.mark.parametrize("name", ["flag", "mutex", "barrier", "scalar_after_load"])
def test_synchronisation_serialises(name):
    assert work_us(name) == near(work_us("load") + work_us("compute"))


def test_few_cores_have_their_own_limit_and_many_share_gm():
    assert work_us("load", cores=2) == near(work_us("load"))
    profile = snippets.profile("load", cores=64)
    least_us = profile.gm_read_bytes / 1.6e6
    assert least_us < profile.time_us < least_us + 3


def test_short_and_drained_copies_cost_more():
    assert work_us("pieces", 32) > 2 * work_us("pieces", 1024) > 2 * work_us("pieces", 16384)
    assert work_us("drained_pieces", 1024) > 2 * work_us("pieces", 1024)


def test_a_short_burst_costs_what_128_bytes_do():
    assert work_us("bursts", 4) == work_us("bursts", 128) < work_us("bursts", 256)


@pytest.mark.parametrize("name", ["nd_rows", "nd_broadcast"])
@pytest.mark.parametrize("elements", [2, 32, 64])
def test_each_innermost_nddma_run_is_a_burst(name, elements):
    assert work_us(name, elements) == near(work_us("bursts", 4 * elements))


def test_a_launch_costs_more_for_each_core():
    times = [snippets.profile("nothing", cores=cores).time_us for cores in (1, 2, 32, 64)]
    assert times == sorted(set(times))


@pytest.mark.parametrize(("blocks", "waves"), [(64, 1), (65, 2), (128, 2), (129, 3)])
def test_blocks_beyond_the_cores_run_in_waves(blocks, waves):
    assert work_us("long_work", cores=blocks) == near(waves * work_us("long_work"))


@pytest.mark.parametrize("cores", [2, 72])
def test_sync_all_waits_for_the_slowest_core(cores):
    assert work_us("staggered", 0, cores) == near(work_us("long_work"))
    assert work_us("staggered", 1, cores) == near(2 * work_us("long_work"))


def test_busy_time_is_a_mean_over_the_cores():
    alone = snippets.profile("long_work").busy_us["V"]
    assert snippets.profile("staggered", cores=8).busy_us["V"] == pytest.approx(alone / 4)


def test_mask_forms_are_slower_than_count_forms():
    assert work_us("mask_form") > 2 * work_us("count_form")


def test_scalar_reads_of_gm_pay_for_each_new_line():
    assert work_us("scalar_gm", 16) > 5 * work_us("scalar_gm", 1) > 5 * work_us("scalar_gm", 0)
