import itertools
import json
import threading
from xml.etree import ElementTree

import numpy as np
import pytest

import ascpy as asc
from ascpy.runtime.cpu.model import watchers
from ascpy.runtime.profile.launch import MAX_SLICES
from support.timed_snippets import Snippets

PIPES = ("S", "V", "MTE2", "MTE3", "M", "MTE1", "FIX")

snippets = Snippets(
    nothing="",
    copy="""
        DataCopy(a, x[core * n], n); Order<HardEvent::MTE2_V>();
        Muls(b, a, 2.0f, n); Order<HardEvent::V_MTE3>();
        DataCopy(z[core * n], b, n);""",
    padded="""
        DataCopyPad(a, x, DataCopyExtParams(3, 20, 100, 0, 0), {true, 1, 2, 0});
        Order<HardEvent::MTE2_MTE3>();
        DataCopyPad(z, a, DataCopyExtParams(2, 12, 0, 4, 0));""",
    overlapping_rows="DataCopyPad(a, x, DataCopyExtParams(4, 64, -48, 0, 0), {false, 0, 0, 0});",
    read_twice="DataCopy(a, x, 8); DataCopy(b, x, 8);",
    broadcast="""
        NdDmaParams<float, 2> rows{{{1, 0}, {1, 8}, {8, 2048}, {0, 0}, {0, 0}}, 0};
        DataCopy<float, 2>(a, x, rows);""",
    scalars="for (int i = 0; i < n; ++i) z.SetValue(i, x.GetValue(i) + x.GetValue(0));",
    within_ub="Duplicate(a, 1.0f, 64); DataCopy(b, a, 64); DataCopy(a, x, 0);",
    vector="for (int i = 0; i < n; ++i) Duplicate(b, 1.0f, 16384);",
    first_core_only="for (int i = 0; i < 64 && core == 0; ++i) Duplicate(b, 1.0f, 16384);",
    in_turns="""
        for (int i = 0; i < 16; ++i) {
            DataCopy(a, x, 1024); Order<HardEvent::MTE2_V>();
            Exp(b, a, 1024); Duplicate(b, 1.0f, 16384); Order<HardEvent::V_MTE3>();
            DataCopy(z[i * 1024], b, 1024); Order<HardEvent::MTE3_MTE2>();
        }""",
    pieces="for (int i = 0; i < 16384; i += n) DataCopy(a[i], x[i], n);",
    meetings="for (int i = 0; i < 64; ++i) SyncAll();",
    one_line="for (int i = 0; i < 256; ++i) DataCopy(a[8 * i], x, 8);",
    faulty="DataCopy(a, x, 8); Muls(b, a, 2.0f, 8);",
)


def counts(profile):
    return profile.gm_read_bytes, profile.gm_write_bytes, profile.transfers


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nothing", (0, 0, 0)),
        ("copy", (256, 256, 2)),
        ("padded", (60, 24, 2)),
        ("overlapping_rows", (64 + 3 * 16, 0, 1)),
        ("read_twice", (64, 0, 2)),
        ("broadcast", (32, 0, 1)),
        ("scalars", (512, 256, 0)),
        ("within_ub", (0, 0, 0)),
    ],
)
def test_counts_are_exact(name, expected):
    assert counts(snippets.profile(name, 64)) == expected


def test_launches_add_up_and_profiles_nest():
    with asc.profile() as outer:
        first = snippets.profile("copy", 64, cores=100)
        second = snippets.profile("copy", 1024, cores=3)
    snippets.launch("copy", 64)
    assert counts(first) == (25600, 25600, 200)
    assert counts(outer) == tuple(np.add(counts(first), counts(second)))
    assert (first.cores, second.cores, outer.cores) == (100, 3, 100)
    assert outer.time_us == first.time_us + second.time_us
    assert outer.busy_us == {pipe: first.busy_us[pipe] + second.busy_us[pipe] for pipe in PIPES}
    assert "2 launches" in str(outer)
    assert watchers.get() == ()


def test_a_faulting_launch_and_another_threads_are_left_out():
    with asc.profile() as profile:
        with pytest.raises(asc.KernelFault):
            snippets.launch("faulty")
        other = threading.Thread(target=snippets.launch, args=("copy", 1024))
        other.start()
        other.join()
        snippets.launch("copy", 8)
    assert counts(profile) == (32, 32, 2)


def test_an_empty_profile(tmp_path):
    profile = snippets.profile("copy", 8, cores=0)
    assert (*counts(profile), profile.cores, profile.time_us) == (0, 0, 0, 0, 0)
    assert profile.busy_us == dict.fromkeys(PIPES, 0)
    assert str(profile) == "No kernel was launched."
    assert trace_of(profile, tmp_path) == []
    with pytest.raises(ValueError, match="nothing to plot"):
        profile.save_plot(tmp_path / "empty.svg")


@pytest.mark.parametrize(
    ("name", "n", "cores", "bound", "advice"),
    [
        ("nothing", 0, 1, "the launch itself", "too little work"),
        ("copy", 16384, 64, "GM bandwidth", "fewer bytes"),
        ("broadcast", 0, 64, "the MTE2 pipe", "short transfers at run.cpp"),
        ("first_core_only", 0, 8, "uneven work", "core 0"),
        ("in_turns", 0, 1, "synchronisation", "two buffers"),
        ("vector", 64, 1, "the V pipe", "vector function"),
        ("scalars", 1024, 1, "the S pipe", "scalar accesses"),
        ("pieces", 256, 1, "the MTE2 pipe", "use more cores"),
        ("meetings", 0, 64, "the S pipe", "barriers between cores at run.cpp"),
        ("one_line", 0, 64, "the MTE2 pipe", "same-address waits at run.cpp"),
        ("nothing", 0, 1024, "the launch itself", "launch 64"),
        ("pieces", 32, 64, "the MTE2 pipe", "longer copies"),
    ],
)
def test_the_report_names_the_bound(name, n, cores, bound, advice):
    line = str(snippets.profile(name, n, cores)).splitlines()[1]
    assert line.startswith(f"Bound by   {bound}: ")
    assert advice in line


def test_the_report_gives_the_distance_from_the_gm_limit():
    profile = snippets.profile("copy", 16384, cores=64)
    least_us = 2.2 + 8 * 2**20 / 1.6e6
    assert f"{profile.time_us / least_us:.2f} times the {least_us:.2f} us" in str(profile)
    assert "4 MiB read, 4 MiB written, 128 transfers of 64 KiB" in str(profile)


def test_the_report_says_how_much_is_assumed():
    fitted, assumed = snippets.profile("nothing"), snippets.profile("meetings", cores=2)
    assert fitted.time_range_us == (fitted.time_us, fitted.time_us)
    least, most = assumed.time_range_us
    assert least == pytest.approx(snippets.profile("nothing", cores=2).time_us)
    assert most - assumed.time_us == pytest.approx(assumed.time_us - least)
    assert f"{1 - least / assumed.time_us:.0%} of the time rests on assumed" in str(assumed)


def trace_of(profile, folder):
    profile.save_trace(folder / "trace.json")
    return json.loads((folder / "trace.json").read_text())["traceEvents"]


def test_the_trace_holds_each_instruction_in_order(tmp_path):
    with asc.profile() as profile:
        snippets.launch("copy", 4096, cores=2)
        snippets.launch("copy", 4096, cores=2)
    events = trace_of(profile, tmp_path)
    pipes = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    work = [each for each in events if each["ph"] == "X" and each["pid"] == 1]
    calls = [each for each in work if each["name"] != "dispatch"]
    assert [(each["name"], pipes[each["tid"]]) for each in calls] == 2 * [
        ("DataCopy", "MTE2"),
        ("Muls", "V"),
        ("DataCopy", "MTE3"),
    ]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-9 for a, b in itertools.pairwise(calls))
    assert calls[-1]["ts"] + calls[-1]["dur"] == pytest.approx(profile.time_us, abs=1e-3)
    for thread, pipe in pipes.items():
        busy = sum(each["dur"] for each in work if each["tid"] == thread)
        assert busy == pytest.approx(profile.busy_us[pipe], abs=0.01)


def plot_of(profile, folder):
    profile.save_plot(folder / "plot.svg")
    return " ".join(ElementTree.parse(folder / "plot.svg").getroot().itertext())


def test_the_same_launch_gives_the_same_files(tmp_path):
    first, second = (snippets.profile("copy", 1024, cores=70) for _ in range(2))
    assert trace_of(first, tmp_path) == trace_of(second, tmp_path)
    assert plot_of(first, tmp_path) == plot_of(second, tmp_path)
    assert "128 KiB of 248 KiB" in plot_of(first, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plot.svg", "trace.json"]


def test_a_launch_with_no_instructions_can_be_drawn(tmp_path):
    assert "no traffic" in plot_of(snippets.profile("nothing"), tmp_path)


def test_long_launches_give_bounded_files_and_whole_counts(tmp_path):
    with asc.profile() as profile:
        snippets.launch("pieces", 8, cores=64)
        snippets.launch("pieces", 8, cores=128)
    assert profile.transfers == 192 * 2048
    events = trace_of(profile, tmp_path)
    assert len(events) < 1.01 * MAX_SLICES
    assert sum("were not kept" in each["name"] for each in events) == 64 + 1
    text = plot_of(profile, tmp_path)
    assert "128 cores, the longest of 2 launches" in text and "the first" in text
    assert (tmp_path / "plot.svg").stat().st_size < 100_000


def test_names_and_source_stay_text(tmp_path):
    path = tmp_path / '<b>&"加\x1b.cpp'
    path.write_text(
        '#include "kernel_operator.h"\n'
        "using namespace AscendC;\n"
        "__global__ __vector__ void fill() { InitSocState();\n"
        "    LocalTensor<float> t(TPosition::VECIN, 0, 8);  //</text>\x01\n"
        "    Duplicate(t, 1.0f, 8);\n"
        "    PipeBarrier<PIPE_ALL>();\n"
        "}\n"
    )
    with asc.profile() as profile:
        asc.load_cpp(path, "fill")[1]()
    text = plot_of(profile, tmp_path)
    assert '<b>&"加\\x1b.cpp:4' in text and "//</text>\\x01" in text
    assert '<b>&"加\\x1b.cpp:5' in str(profile)
    sources = [each.get("args", {}).get("source") for each in trace_of(profile, tmp_path)]
    assert f"{path}:5" in sources


def test_a_failed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError):
        snippets.profile("copy", 8).save_plot(tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
