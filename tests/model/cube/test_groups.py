"""Launches with cube cores: their types, their cores' numbers, and their profiles."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from timing_fit import cube_rows
from timing_fit.rows import kernel

import ascpy as asc

IDENTIFY = """
#include "kernel_operator.h"
using namespace AscendC;
// __mix__(1, 1) void identify(
__cube__ void other();
extern "C" __global__ QUALIFIER void identify() {
    DECLARATION;
#ifdef __DAV_CUBE__
    printf("c");
#endif
    printf("%d.%d/%d/%d ", GetBlockIdx(), GetSubBlockIdx(), GetSubBlockNum(), GetBlockNum());
}
"""
ONE_TO_TWO = "c0.0/1/2 0.0/2/2 1.1/2/2 c1.0/1/2 2.0/2/2 3.1/2/2"
SMALL = cube_rows.Plan(size=512, rows=512, tile=128, group_rows=256, group_columns=128)


def identify(tmp_path, **defines):
    (tmp_path / "identify.cpp").write_text(IDENTIFY)
    defines = {"QUALIFIER": "", "DECLARATION": "", **defines}
    asc.load_cpp(tmp_path / "identify.cpp", "identify", defines=defines)[2]()


@pytest.mark.parametrize(
    ("defines", "printed"),
    [
        ({}, "0.0/1/2 1.0/1/2"),
        ({"QUALIFIER": "__cube__"}, "c0.0/1/2 c1.0/1/2"),
        ({"QUALIFIER": "__mix__( 1,1 )"}, "c0.0/1/2 0.0/1/2 c1.0/1/2 1.0/1/2"),
        ({"QUALIFIER": "__mix__(1, 2)"}, ONE_TO_TWO),
        ({"DECLARATION": "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2)"}, ONE_TO_TWO),
        ({"DECLARATION": "KERNEL_TASK_TYPE(7, KERNEL_TYPE_AIC_ONLY)"}, "0.0/1/2 1.0/1/2"),
        (
            {"DECLARATION": "KERNEL_TASK_TYPE(7UL, KERNEL_TYPE_AIC_ONLY)", "TILING_KEY_VAR": 7},
            "c0.0/1/2 c1.0/1/2",
        ),
    ],
)
def test_the_source_says_which_cores_a_block_has(tmp_path, capsys, defines, printed):
    identify(tmp_path, **defines)
    assert capsys.readouterr().out.strip() == printed


def test_a_type_that_the_chip_lacks_is_refused(tmp_path):
    with pytest.raises(asc.BuildError, match=r"no kernel of type __mix__\(2, 1\)"):
        identify(tmp_path, QUALIFIER="__mix__(2, 1)")


def gelu_of_product(plan, through_ub=True, **options):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(0, 0.25, (plan.size, plan.size)).astype(np.float16) for _ in range(2))
    c = np.zeros(a.shape, np.float32)
    with asc.profile(**options) as profile:
        kernel("cube.cpp", "matmul_gelu")[plan.groups](a, b, c, plan, through_ub)
    return a.astype(np.float32) @ b.astype(np.float32).T, c, profile


@pytest.mark.parametrize("through_ub", [False, True])
@pytest.mark.parametrize("plan", [SMALL, SMALL._replace(tile=64, group_rows=64, group_columns=64)])
def test_groups_share_the_work_and_take_turns_on_the_chip(plan, through_ub):
    x, c, profile = gelu_of_product(plan, through_ub)
    expected = x / (1 + np.exp(-1.595769 * (x + 0.044715 * x**3), dtype=np.float64))
    np.testing.assert_allclose(c, expected, atol=1e-4)
    assert profile.cores == plan.groups
    assert ("64 groups, 32 at a time" in str(profile)) == (plan.groups == 64)
    _, untouched, timed = gelu_of_product(plan, through_ub, values=False)
    assert (timed.time_us, untouched.any()) == (profile.time_us, False)


def test_the_profile_shows_both_kinds_of_core(tmp_path):
    profile = gelu_of_product(SMALL)[2]
    peak_us = SMALL.size**3 / 16**3 / SMALL.groups / 1650
    assert peak_us < profile.busy_us["M"] < 1.4 * peak_us
    assert all(profile.busy_us[pipe] > 0 for pipe in ("MTE1", "FIX", "V", "MTE3"))
    assert profile.gm_write_bytes == 4 * SMALL.size**2
    labels = [line.split()[0] for line in str(profile).splitlines()]
    assert {"Cube", "Vector", "MTE1", "FIX"} <= set(labels)

    profile.save_plot(tmp_path / "plot.svg")
    texts = set(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert {"M", "MTE1", "FIX", "V", "UB", "L1", "L0A", "L0B", "L0C"} <= texts
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = [each["args"]["name"] for each in events if each["name"] == "process_name"]
    assert names[:4] == ["cube core 0", "vector core 0", "vector core 1", "cube core 1"]


def test_unit_flags_hide_the_drain():
    times = []
    for unit_flags in (False, True):
        with asc.profile(values=False) as profile:
            cube_rows.matmul(cube_rows.Plan(2048, 2048, group_columns=2048, unit_flags=unit_flags))
        times.append(profile.time_us)
    assert times[0] - times[1] == pytest.approx(profile.busy_us["FIX"], rel=0.2)
    assert "the M pipe" in str(profile)
