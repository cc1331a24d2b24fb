"""Ascend C as the vendor's repositories lay it out, and `ascpy check`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy.cli.main import main
from support.matmul_api import tiling_of
from support.products import ints

KERNELS = Path(__file__).parent / "kernels"
SHIFT, RAMP, WITH_HOST = KERNELS / "math/shift", KERNELS / "math/ramp", KERNELS / "with_host.asc"
TILING = {"terms": [1, 2], "span": {"first": 1, "count": 3}}
KIB = 1024


@pytest.fixture(scope="module")
def shift():
    return asc.load_cpp(SHIFT, key=20)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_folder_takes_its_dtypes_from_the_arrays_and_its_struct_from_the_host(shift, dtype):
    x, y = np.arange(5, dtype=dtype), np.zeros(4, dtype)
    shift[1](x, y, None, TILING)
    assert y.tolist() == [-2, -1, 0, 0]


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"term": [1]}, ValueError, "no field term; did you mean terms"),
        ({"span": {"first": 1}}, ValueError, "ShiftTiling.span also needs count"),
        ({"span": {"first": 256, "count": 1}}, ValueError, "span.first is uint8"),
        ({"span": {"first": 0.5, "count": 1}}, TypeError, "pass an integer"),
        ({"span": 3}, TypeError, "dict of first and count"),
        ({"terms": [0] * 4}, ValueError, "room for 3"),
    ],
)
def test_a_wrong_or_missing_field_is_named(shift, change, error, words):
    x = np.zeros(5, np.float32)
    with pytest.raises(error, match=words):
        shift[1](x, x.copy(), None, TILING | change)


def test_a_key_with_no_branch_is_refused():
    x = np.zeros(5, np.float32)
    with pytest.raises(ValueError, match="not built with the key 11, but 10 or 20"):
        asc.load_cpp(SHIFT, key=11)[1](x, x.copy(), None, TILING)


def test_a_folder_as_people_save_it(tmp_path):
    folder = shutil.copytree(SHIFT, tmp_path / "算子 one" / "math" / "shift")
    for path in filter(Path.is_file, folder.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf// \xd6\xd0\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    x, y = np.arange(5, dtype=np.float32), np.zeros(4, np.float32)
    asc.load_cpp(folder, key=10)[1](x, y, None, TILING)
    assert y.tolist() == [4, 5, 6, 0]


def test_the_key_is_given_by_its_template_arguments():
    y = np.zeros(4, np.int32)
    asc.load_cpp(RAMP, key={"STEP": 2, "FALLS": True})[1](y, None, {"count": 4})
    assert y.tolist() == [0, -2, -4, -6]


@pytest.mark.parametrize(
    ("key", "error", "words"),
    [
        ({"STEP": 3, "FALLS": True}, ValueError, "not built with FALLS = 1"),
        ({"STEP": 5, "FALLS": False}, ValueError, "may be 1, 2, 3 or 4"),
        ({"STEP": 1}, ValueError, "lacks FALLS"),
        ({"STEPS": 1}, ValueError, "no template argument STEPS"),
        (7, TypeError, "dict of its template arguments: STEP and FALLS"),
    ],
)
def test_a_wrong_key_is_named(key, error, words):
    with pytest.raises(error, match=words):
        asc.load_cpp(RAMP, key=key)[1](np.zeros(4, np.int32), None, {"count": 4})


@pytest.mark.parametrize(
    ("options", "end"),
    [
        ((), 248 * KIB),
        (["--cce-disable-asc-reserved-ubuf", "--cce-disable-vf-stack-reserved-ubuf"], 256 * KIB),
    ],
)
def test_a_file_with_host_code_runs_in_the_ub_that_its_options_free(options, end):
    kernel, z = asc.load_cpp(WITH_HOST, options=options), np.zeros(8, "f4")
    kernel[1](z, end - 32)
    assert (z == 7).all()
    with pytest.raises(asc.KernelFault, match=r"with_host.asc:14: ub-overflow"):
        kernel[1](z, end)


def test_a_kernel_may_have_the_name_of_a_c_function(tmp_path):
    path, z = tmp_path / "k.asc", np.zeros(1, np.uint8)
    body = "AscendC::TPipe pipe; z[0] = DT_INT32;"
    path.write_text(f"#include <cstdlib>\n__global__ __vector__ void abs(GM_ADDR z) {{ {body} }}")
    asc.load_cpp(path)[1](z)
    assert z[0] == 3


def test_an_unknown_option_is_refused():
    with pytest.raises(ValueError, match="-O3 is not one of the options"):
        asc.load_cpp(WITH_HOST, options=["-O3"])


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        *enumerate(
            [
                lambda x: np.full(20_000, 2.5),
                lambda x: np.ones(3000),
                lambda x: x[0, :4].repeat(16),
                lambda x: x[0].reshape(2, 1, 8).repeat(3, 1),
                lambda x: x.sum(1),
                lambda x: x.max(0),
                lambda x: x.min(1),
                lambda x: x.mean(0),
                lambda x: x.prod(0),
                lambda x: np.fmod(x[:2], x[2:]),
                lambda x: np.full(9, np.finfo(np.float32).min),
                lambda x: np.sort(x, None),
                lambda x: np.argsort(-x, None, "stable"),
            ]
        )
    ],
)
def test_the_high_level_calls_that_operators_use(call, expected):
    x = ints(4, 16, dtype=np.float32) * 2 + 1
    z = np.zeros(expected(x).size, np.float32)
    asc.load_cpp(KERNELS / "high_level.cpp")[1](x, z, call, z.size)
    np.testing.assert_array_equal(z, expected(x).ravel())


def run_matmuls(mistake):
    a, c = ints(16, 16, dtype=np.float32), np.zeros((2, 16, 16), np.float32)
    tiling = tiling_of(16, 16, 16, "float32", cores=1)
    asc.load_cpp(KERNELS / "matmul_service.cpp")[1](a, c, tiling, mistake)
    return a, c


def test_two_matmuls_share_a_cube_core_in_a_kernel_that_is_mixed_by_inference():
    a, c = run_matmuls(0)
    np.testing.assert_array_equal(c, [3 * a @ a] * 2)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        *enumerate(
            [
                "deadlock.*vector core 1 never registers",
                "deadlock",
                "GetTensorC has no tile",
                "IterateAll has no new matrices",
                "MTE3_S 0 is set again",
            ],
            start=1,
        )
    ],
)
def test_a_misused_matmul_is_a_fault(mistake, words):
    with pytest.raises(asc.KernelFault, match=words):
        run_matmuls(mistake)


def test_a_cube_only_matmul_makes_a_cube_kernel(tmp_path):
    source = (KERNELS / "matmul_service.cpp").read_text()
    path = tmp_path / "k.cpp"
    path.write_text(source.replace("first.End();", "return;").replace("SyncAll()", "return"))
    a, c = ints(16, 16, dtype=np.float32), np.zeros((2, 16, 16), np.float32)
    kernel = asc.load_cpp(path, defines={"ASCENDC_CUBE_ONLY": 1})
    kernel[2](a, c, tiling_of(16, 16, 16, "float32", cores=1), 0)
    np.testing.assert_array_equal(c, [2 * a @ a] * 2)


def check(*args):
    result = CliRunner().invoke(main, ["check", *map(str, args)], catch_exceptions=False)
    return result.exit_code, result.output


def test_check_builds_files_and_folders():
    assert check(WITH_HOST, SHIFT) == (
        0,
        f"{WITH_HOST}: at_address<float, (32 / 4)> builds\n{SHIFT}: shift builds\n",
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("AscendC::Conv3d(z);", "the CPU model lacks AscendC::Conv3d (k.cpp:2)"),
        ('static_assert(sizeof z == 1, "too wide");', "'k': too wide (k.cpp:2)"),
        ("z[AscendC::Simt::GetThreadIdx()] = 0;", "uses SIMT, which the CPU model does not have"),
    ],
)
def test_check_says_in_one_line_what_is_missing(tmp_path, body, words):
    path = tmp_path / "k.cpp"
    path.write_text(f'#include "kernel_operator.h"\n__global__ void k(GM_ADDR z) {{ {body} }}\n')
    status, output = check(path)
    assert (status, output.count("\n")) == (1, 1)
    assert words in output


def test_check_refuses_a_wrong_flag():
    status, output = check(RAMP, "--key", "STEP=9,FALLS=0")
    assert status == 2
    assert "not built with STEP = 9" in output
