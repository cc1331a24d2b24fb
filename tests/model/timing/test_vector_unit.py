"""What the vector unit's timing must reward and punish.

Exact figures follow from the vendor's published rates; the rest hold whatever is fitted.
"""

import re

import pytest

from support.timed_snippets import Snippets

PASSES = 128
CYCLES_PER_US = 1650
BLOCKS = "Reg::DataCopyMode::DATA_BLOCK_COPY"
FILL = "Duplicate(a, 1.0f, 16384); Duplicate(b, 1.0f, 16384); PipeBarrier<PIPE_V>();"


def function(body, before="", dtype="float", passes=PASSES):
    """`body` runs in a loop, where `u`, `v` and `w` are registers, and `at` steps by one."""
    return f"""{FILL} __VEC_SCOPE__ {{
        using T = {dtype};
        auto *in = (__ubuf__ T*)a.GetPhyAddr(), *out = (__ubuf__ T*)b.GetPhyAddr();
        Reg::MaskReg all = Reg::CreateMask<T>();
        Reg::RegTensor<T> u, v, w;
        Reg::LoadAlign(u, in);
        Reg::LoadAlign(v, in);
        {before}
        for (int i = 0, at = 0; i < {passes}; ++i, at = (at + 256 / sizeof(T)) % 4096) {{ {body} }}
    }}"""


def alive(kind, make, use):
    """Makes `n` values, and then uses each of them in every pass."""
    each = "for (int k = 0; k < n; ++k)"
    return function(f"{each} {use};", f"{kind} kept[40]; {each} {make};", passes=16)


INDICES = """Reg::RegTensor<int32_t> ramp; Reg::Arange(ramp, 0); Reg::Muls(ramp, ramp, n, all);
    auto& index = (Reg::RegTensor<uint32_t>&)ramp;"""
OFFSETS = """auto offsets = b[8192].ReinterpretCast<int32_t>();
    for (int i = 0; i < 2048; ++i) offsets.SetValue(i, i % 64 * 4 * n);
    PipeBarrier<PIPE_ALL>();"""

snippets = Snippets(
    fill=FILL,
    independent=function("Reg::Add(w, u, v, all);", passes="n"),
    chain=function("Reg::Add(u, u, v, all);", passes="n"),
    two_chains=function("Reg::Adds(u, u, 1.0f, all); Reg::Adds(v, v, 1.0f, all);", passes="n"),
    integers=function("Reg::Add(w, u, v, all);", dtype="int32_t", passes="n"),
    exp=function("Reg::Exp(w, u, all);", passes="n"),
    half_exp=function("Reg::Exp(w, u, all);", dtype="half", passes="n"),
    reduce=function("Reg::ReduceSum(w, u, all);", passes="n"),
    squeeze=function("Reg::Squeeze(w, u, all);", passes="n"),
    loads=function("Reg::LoadAlign(w, in + at);", passes="n"),
    stores=function("Reg::StoreAlign(out + at, u, all);", passes="n"),
    loads_and_adds=function(
        "Reg::LoadAlign(w, in + at); Reg::Add(w, u, v, all); Reg::Mul(w, v, u, all);", passes="n"
    ),
    long_add=function("Reg::Add(w, u, v, all);", dtype="int64_t", passes="n"),
    long_body=function(
        """Reg::LoadAlign(u, in + at);
        for (int k = 0; k < n; ++k) Reg::Adds(u, u, 1.0f, all);
        Reg::StoreAlign(out + at, u, all);"""
    ),
    short_loops=function(
        "Reg::Abs(v, u, all); for (int k = 0; k < n; ++k) Reg::Add(w, u, u, all);"
    ),
    barrier=function(
        """Reg::LoadAlign(u, in + at); Reg::StoreAlign(out + at, u, all);
        if (n == 1) Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();"""
    ),
    through_ub=function(
        """Reg::LoadAlign(u, out + at * n); Reg::Adds(u, u, 1.0f, all);
        Reg::StoreAlign(out + at * n, u, all);""",
        passes=64,
    ),
    vectors=alive("Reg::RegTensor<T>", "Reg::Abs(kept[k], u, all)", "Reg::Abs(w, kept[k], all)"),
    masks=alive("Reg::MaskReg", "Reg::Compare(kept[k], u, v, all)", "Reg::Abs(w, u, kept[k])"),
    addresses=alive(
        "Reg::AddrReg", "kept[k] = Reg::CreateAddrReg<T>(k, 64)", "Reg::LoadAlign(w, in, kept[k])"
    ),
    strided_load=function(f"Reg::LoadAlign<T, {BLOCKS}>(w, in, n, all);"),
    strided_store=function(f"Reg::StoreAlign<T, {BLOCKS}>(out, u, n, all);"),
    one_block_store=function(
        f"Reg::StoreAlign<T, {BLOCKS}>(out, u, n, first);",
        "Reg::MaskReg first = Reg::CreateMask<T, Reg::MaskPattern::VL8>();",
    ),
    gather=function("Reg::Gather(w, in, index, all);", INDICES),
    scatter=function("Reg::Scatter(out, u, index, all);", INDICES),
    strided_call="Duplicate(b, 1.0f, 64, 64, n, 1);",
    gather_call=f"{FILL} {OFFSETS} Gather(b, a, offsets.ReinterpretCast<uint32_t>(), 0, 2048);",
    calls="for (int i = 0; i < 16384; i += n) Duplicate(a[i], 1.0f, n);",
    add_call=FILL + "Add(b, a, b, n);",
    sort=FILL + "Sort32(b, a, a.ReinterpretCast<uint32_t>(), 64);",
)


def cycles(name, n=0):
    return snippets.profile(name, n).busy_us["V"] * CYCLES_PER_US


def each_pass(name):
    return (cycles(name, 2000) - cycles(name, 1000)) / 1000


def near(value):
    return pytest.approx(value, rel=0.05, abs=0.01)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("independent", 0.5),
        ("integers", 1),
        ("exp", 2),
        ("half_exp", 4),
        ("reduce", 1),
        ("squeeze", 5),
        ("loads", 0.5),
        ("stores", 1),
        # Three registers are written, at two a cycle.
        ("loads_and_adds", 1.5),
    ],
)
def test_independent_instructions_go_at_their_published_rates(name, expected):
    assert each_pass(name) == near(expected)


def test_a_chain_waits_for_each_result_and_a_second_fills_the_gaps():
    assert each_pass("chain") > 4 * each_pass("independent")
    assert each_pass("two_chains") == near(each_pass("chain"))
    assert "dependent chains" in str(snippets.profile("chain", 20000))


def test_a_very_long_function_keeps_its_rate():
    assert cycles("chain", 200_000) == near(200_000 * each_pass("chain"))


def test_passes_overlap_only_while_they_fit_the_queue():
    def each_link(links):
        return (cycles("long_body", links) - cycles("fill")) / PASSES / links

    assert each_link(8) < 0.4 * each_pass("chain")
    assert each_link(400) > 0.8 * each_pass("chain")


def test_a_short_inner_loop_costs_its_start():
    assert cycles("short_loops", 4) == near(cycles("short_loops", 2))
    assert cycles("short_loops", 64) > 2 * cycles("short_loops", 4)


def test_64_bit_arithmetic_is_software():
    assert each_pass("long_add") > 3 * each_pass("integers")
    assert "in software" in str(snippets.profile("long_add", 20000))


def test_a_barrier_or_a_value_that_goes_through_ub_waits_for_the_store():
    assert cycles("barrier", 1) - cycles("barrier", 0) > 10 * PASSES
    assert cycles("through_ub", 0) - cycles("through_ub", 1) > 10 * 64


@pytest.mark.parametrize(("name", "most"), [("vectors", 31), ("masks", 8), ("addresses", 8)])
def test_registers_spill_past_the_size_of_their_file(name, most):
    # Beside the vectors, the loop holds its result.
    fits, spills = (snippets.profile(name, count) for count in (most, most + 2))
    assert fits.time_range_us == (near(fits.time_us), near(fits.time_us))
    assert spills.busy_us["V"] - fits.busy_us["V"] > 16 * 10 / CYCLES_PER_US
    assert spills.time_us - spills.time_range_us[0] > 16 * 5 / CYCLES_PER_US


def conflict_beats(name, n, accesses=PASSES):
    """An access takes two cycles for each beat."""
    return 1 + snippets.profile(name, n).bank_conflict_us * CYCLES_PER_US / accesses / 2


@pytest.mark.parametrize(
    ("stride", "load", "store"), [(1, 1, 1), (2, 1, 2), (4, 2, 4), (8, 4, 8), (9, 1, 1), (16, 8, 8)]
)
def test_block_strides_conflict_by_their_banks(stride, load, store):
    assert conflict_beats("strided_load", stride) == near(load)
    assert conflict_beats("strided_store", stride) == near(store)
    assert conflict_beats("strided_call", stride, 64) == near(store)


def test_blocks_that_merge_or_are_masked_off_do_not_conflict():
    assert snippets.profile("strided_load", 0).bank_conflict_us == 0
    assert snippets.profile("one_block_store", 8).bank_conflict_us == 0


@pytest.mark.parametrize(("step", "beats"), [(1, 1), (2, 2), (16, 16), (64, 64), (65, 2)])
def test_elements_conflict_by_their_sub_banks(step, beats):
    assert conflict_beats("gather", step) == near(beats)
    assert conflict_beats("scatter", step) == near(beats)
    assert conflict_beats("gather_call", step, 32) == pytest.approx(beats, rel=0.15)


def test_a_conflict_is_laid_at_its_own_line():
    def line(name):
        report = str(snippets.profile(name, 64))
        return int(re.search(r"bank conflicts.*:(\d+)", report)[1])

    # Each stands on the same line of its snippet, and the snippets are as long as each other.
    assert line("scatter") - line("gather") == function("", INDICES).count("\n") + 1
    assert line("gather") > function("").count("\n")


def test_short_calls_pay_for_their_starts():
    assert cycles("calls", 64) > 10 * cycles("calls", 16384)
    assert "short vector calls" in str(snippets.profile("calls", 64))


def test_a_call_grows_evenly_with_its_count():
    times = [cycles("add_call", 64 * registers) for registers in (32, 64, 96, 128, 256)]
    assert times[2] - times[1] == near(times[1] - times[0])
    assert times[4] - times[3] == near(2 * (times[3] - times[1]))


def test_assumed_time_widens_the_range():
    known, assumed = (snippets.profile(name, 16384) for name in ("add_call", "sort"))
    assert known.time_range_us == (known.time_us, known.time_us)
    assert assumed.time_range_us[1] - assumed.time_us == near(64 * 16 / CYCLES_PER_US)
