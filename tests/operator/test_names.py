"""What a package takes from CANN, and an operator under another name."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy.cli.main import main
from ascpy.operator.host_files import HostFiles
from ascpy.operator.kernel_files import KernelFiles
from ascpy.ops import built_in
from ascpy.output import write_files
from support.operators import declare, with_everything

# It notes the calls that decide what a package exports.
FAKE_CMAKE = """\
set(ASCEND_CHECK_OPTYPE_DUPLICATE FALSE CACHE BOOL "")
set(ASCEND_CANN_PACKAGE_PATH "${CMAKE_CURRENT_LIST_DIR}")
set(ASCEND_AUTOGEN_PATH "${CMAKE_BINARY_DIR}")
foreach(name package library kernel_sources kernel_library)
    function(npu_op_${name})
    endfunction()
endforeach()
function(npu_op_code_gen)
    message("checks the type: ${ASCEND_CHECK_OPTYPE_DUPLICATE}; code_gen ${ARGN}")
endfunction()
function(npu_op_package_add)
    message("ships ${ARGN}")
endfunction()
"""


def host_part(op):
    """Without tracing a built-in's many kernels, unless its host code comes of them."""
    if type(op) is not asc.Operator:
        return op.host_files()
    return HostFiles(op, KernelFiles(op)).files(cores_meet=False, has_time_stamps=False)


def configured(op, folder, *flags):
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    files = op.host_files() | {
        "cann/ASCConfig.cmake": FAKE_CMAKE,
        "cann/include/aclnnop/aclnn_mul.h": "// 乘\naclnnStatus aclnnMulsGetWorkspaceSize();\n",
    }
    # Looking for compilers would take seconds.
    files["CMakeLists.txt"] = re.sub(r"(project\(\w+)", r"\1 NONE", files["CMakeLists.txt"])
    write_files(folder, files)
    command = ["cmake", "-B", "build", f"-DASC_DIR={folder / 'cann'}", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_a_stand_in_leaves_cann_its_function_and_its_inference(tmp_path):
    status, said = configured(op := declare("Cast", stands_in=True), tmp_path)
    assert status == 0 and "stands in for CANN's own Cast" in said
    assert "OPS_ACLNN_GEN;0" in said and "checks the type: FALSE" in said
    assert "ships cast;LIBRARY;cust_optiling " in said
    asked = configured(op, tmp_path, "-Dreplace_graph_inference=ON")[1]
    assert "ships cast;LIBRARY;cust_optiling;cust_op_proto " in asked


def test_any_other_package_is_checked_against_the_installed_cann(tmp_path):
    status, said = configured(declare("Mul"), tmp_path / "free")
    assert status == 0 and "checks the type: ON" in said and "OPS_ACLNN_GEN" not in said
    assert "cust_optiling;cust_opapi;cust_op_proto" in said
    status, said = configured(declare("Scale"), tmp_path / "known")
    assert "checks the type: ON" in said and "cust_opapi" not in said
    for stands_in in (False, True):
        status, said = configured(declare("Muls", stands_in=stands_in), tmp_path / "taken")
        assert status == 1 and "aclnn_mul.h" in said and "--op-name" in said


@pytest.mark.parametrize(
    ("name", "generates"),
    [("Scale", False), ("TileWithAxis", True), ("Cast", False), ("RepeatInterleave", False)],
)
def test_a_built_in_says_that_it_stands_in(name, generates):
    files = host_part(built_in(name))
    assert f"stands in for CANN's own {name}" in files["CMakeLists.txt"]
    assert ("OPS_ACLNN_GEN 0" not in files["op_host/CMakeLists.txt"]) is generates


@pytest.mark.parametrize("name", ["TileWithAxis", "RepeatInterleave"])
def test_every_name_that_cann_sees_follows(name):
    old, new = built_in(name), built_in(name).renamed("Zed2D")
    files = host_part(new) if old.aclnn else new.files()
    # The Python kernel keeps its name, inside a namespace that has the new one.
    text = "\n".join([*files, *files.values()]).replace(old.kernel.name, "")
    assert name not in text and old.snake_name not in text and "stands in" not in text
    assert "OP_ADD(Zed2D);" in text and "GetTilingData<Zed2DTiling" in text
    if old.aclnn:
        assert "aclnnZed2DIntWithDimGetWorkspaceSize(" in files["op_api/aclnn_zed2_d.h"]
    else:
        assert "void zed2_d(GM_ADDR" in files["op_kernel/zed2_d_apt.cpp"]
    assert old.name == name and old.stands_in


def test_a_renamed_operator_runs():
    op = with_everything(tiling_form="macro", config={"opInterface.value": "start"})
    twice = op.renamed("Between").renamed("Last")
    files, struct = twice.files(), f"Last{op.tiling_struct.__name__}"
    assert f"REGISTER_TILING_DATA_CLASS(Last, {struct});" in files["op_host/last_tiling.h"]
    assert "start(GM_ADDR" in files["op_kernel/last.cpp"].partition("void last_")[2]
    x = np.arange(5, dtype=np.float16)
    np.testing.assert_array_equal(twice(x, None, 3, True)[0], -3 * x)


def test_an_entry_point_of_any_name_gets_a_new_one():
    @asc.entry_point()
    def aclnnCopy(x: asc.TensorInfo, y: asc.TensorInfo):
        pass

    files = declare(aclnn=asc.Aclnn(aclnnCopy)).renamed("Mine").files()
    assert "aclnnMineCopy(" in files["op_api/aclnn_mine.h"]
    assert "(aclnnMineCopy)GetWorkspaceSize" in files["CMakeLists.txt"]


@pytest.fixture
def compile_(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    head = "from support.operators import declare\n"
    Path("two.py").write_text(f"{head}A = declare('First')\nB = declare('Second')\n")
    Path("plain.py").write_text("import ascpy\n@ascpy.jit\ndef k(): pass\n")
    return lambda *args: CliRunner().invoke(main, ["compile", *args], catch_exceptions=False)


def test_the_flag_renames_a_built_in_or_the_operator_of_a_file(compile_):
    assert compile_("--op", "TileWithAxis", "--op-name", "MyTile", "-o", "a").exit_code == 0
    assert "OP_ADD(MyTile)" in Path("a/op_host/my_tile_def.cpp").read_text()
    assert compile_("two.py", "--kernel", "Second", "--op-name", "Third").exit_code == 0
    assert [path.name for path in Path("generated").iterdir()] == ["third"]


@pytest.mark.parametrize(
    ("args", "name", "message"),
    [
        *[
            (["--op", "Scale"], name, "use CamelCase")
            for name in ("", "my", "A_b", "A)\n", "É", "NULL")
        ],
        (["--op", "Scale"], "Cast", "CANN has an operator Cast"),
        (["--op", "Scale"], "OpDef", "its own use for OpDef"),
        (["--op", "Scale"], "Aa" * 33, "the limit is 64"),
        (["two.py", "--kernel", "First"], "../x", "use CamelCase"),
        (["two.py"], "Mine", "choose First or Second with --kernel"),
        (["plain.py"], "Mine", "none is being compiled"),
    ],
)
def test_a_wrong_name_writes_nothing(compile_, args, name, message):
    result = compile_(*args, "--op-name", name)
    assert result.exit_code == 2 and message in result.stderr and "also writes" not in result.stderr
    assert not Path("generated").exists()
