from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

import ascpy as asc
from ascpy.cli.main import main
from ascpy.output import leftovers, write_files
from ascpy.runtime.build.toolchain import require_compiler
from support.operators import Count, declare, with_everything

SOURCE = """\
import ascpy as asc
from ascpy.ops.tile_with_axis import TILE_WITH_AXIS

class Size(asc.Struct):
    n: int

@asc.jit
def blocks(n):
    return min(n, 8)

def split(x):
    return asc.Launch(Size(n=x.size), blocks(x.size))

@asc.jit
def body(x: asc.GlobalAddress, tiling: Size):
    print(tiling.n // x.dtype.sizeof())

@asc.jit
def alone(n: int):
    print(n)

OP = asc.Operator(
    "MyOp", inputs=["x"], outputs=["y"], dtypes=["int8"], shape="x", tiling=split, kernel=body
)
"""


def compile_(*args, status=0):
    result = CliRunner().invoke(main, ["compile", *args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def listed(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_macro_form_with_everything(ascpy_snapshot):
    ascpy_snapshot(with_everything(tiling_form="macro").host_files())


@pytest.mark.parametrize("form", ["struct", "macro"])
def test_the_plan_is_clean_cpp11(form, tmp_path):
    write_files(tmp_path, with_everything(tiling_form=form).files())
    (tmp_path / "main.cpp").write_text('#include "op_host/affine_plan.h"\n')
    flags = ["-std=c++11", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "main.cpp"]
    assert require_compiler().run(flags, tmp_path) == b""


def test_the_written_entry_selects_by_dtype_and_key(tmp_path):
    op = with_everything()
    write_files(tmp_path, op.files())
    x = np.arange(5, dtype=np.float16)
    y, count, workspace = np.zeros_like(x), np.zeros(1, np.int64), np.zeros(1, np.int64)
    defines = {"DTYPE_X": "half", "DTYPE_COUNT": "int64_t", "TILING_KEY_VAR": 70}
    entry = asc.load_cpp(tmp_path / "op_kernel/affine.cpp", "affine", defines=defines)
    entry[1](x, None, y, count, workspace, bytes(op.plan(x, None, 3, True).tiling))
    np.testing.assert_array_equal(y, -3 * x)
    unlisted = asc.load_cpp(
        tmp_path / "op_kernel/affine.cpp", "affine", defines={"DTYPE_X": "bool"}
    )
    with pytest.raises(asc.BuildError, match="Affine has no kernel for these dtypes"):
        unlisted[1]()


def test_equal_kernels_are_written_once():
    raw = {"inputs": [asc.Input("x", raw=True)], "outputs": [asc.Output("y", raw=True)]}
    files = declare(dtypes=["float32", "int32", "int8"], keys=[0, 1], **raw).files()
    headers = {Path(name).stem: text for name, text in files.items() if "/kernels/" in name}
    assert list(headers) == [f"probe_uint{n}_key{key}" for n in (32, 8) for key in (0, 1)]
    assert headers["probe_uint8_key1"].endswith("namespace probe_uint8_key1 = probe_uint8_key0;\n")


def test_cores_that_meet_are_scheduled_together():
    @asc.jit
    def meeting(tiling: Count):
        asc.sync_all()

    for files, meets in ((declare(kernel=meeting).files(), True), (declare().files(), False)):
        assert ("SetScheduleMode(1)" in files["op_host/probe_tiling.cpp"]) is meets
        assert ("KERNEL_TYPE_MIX_AIV_1_0" in files["op_kernel/probe.cpp"]) is meets


def test_time_stamps_are_switched_on_where_a_kernel_prints_one():
    @asc.jit
    def stamping(tiling: Count):
        asc.print_time_stamp(0x10000)

    option = "npu_op_kernel_options(ascendc_kernels Probe OPTIONS -DASCENDC_TIME_STAMP_ON)"
    assert option in declare(kernel=stamping).files()["op_kernel/CMakeLists.txt"]
    assert "TIME_STAMP" not in declare().files()["op_kernel/CMakeLists.txt"]


def test_names_and_text_stay_valid_cpp():
    def launch(x):
        Shape = x.size
        assert Shape < 3, f'"); 大小 \\ ??/ {Shape}'
        return asc.Launch(Count(count=Shape), blocks=1)

    op = declare("Select", tiling=launch, config={"a.value": '");\n#error'})
    definition = op.files()["op_host/select_def.cpp"]
    assert r'.ExtendCfgInfo("a.value", "\");\n#error")' in definition
    # The C library has a select().
    assert '.ExtendCfgInfo("opInterface.value", "select_")' in definition
    assert op(np.ones(2, np.float32)).tolist() == [1, 1]
    with pytest.raises(ValueError, match="Select") as caught:
        op(np.ones(3, np.float32))
    assert str(caught.value) == 'Select: "); 大小 \\ ??/ 3'


def test_own_entry_points_replace_the_generated_ones():
    own = SimpleNamespace(
        code_gen_options="OPTIONS OPS_ACLNN_GEN 0",
        files=lambda op: {f"op_api/aclnn_{op.snake_name}.h": "// mine\n"},
        cmake=lambda op: "npu_op_library(cust_opapi ACLNN mine.cpp)\n",
    )
    files = declare(aclnn=own).files()
    cmake = files["op_host/CMakeLists.txt"]
    assert files["op_api/aclnn_probe.h"] == "// mine\n"
    assert cmake.index("OPS_ACLNN_GEN 0") < cmake.index("mine.cpp") < cmake.index("package_add")
    assert "aclnn_*.cpp" not in cmake


def test_an_error_names_its_specialisation():
    @asc.jit
    def floats_only(x: asc.GlobalAddress[asc.float32], tiling: Count):
        pass

    op = declare(dtypes=["float32", "int8"], kernel=floats_only)
    with pytest.raises(asc.CompileError, match=r"not int8\n(.*\n)*while compiling probe_int8"):
        op.files()


def test_the_command_writes_a_package_for_each_operator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE)
    compile_("mine.py")
    assert listed("generated") == ["alone.cpp", "my_op"]
    assert listed("generated/my_op") == ["CMakeLists.txt", "op_host", "op_kernel"]
    compile_("mine.py", "--check")
    for name in ("MyOp", "body"):
        compile_("mine.py", "--kernel", name, "-o", name)
        assert listed(name) == ["my_op"]
    assert "// ----- my_op/my_op_int8.mlir" in compile_("mine.py", "--emit", "ir", "-o", "-")

    Path("mine.py").write_text(SOURCE.replace("n, 8", "n, 9"))
    assert "Min(x.shape.Size(), 9)" in compile_("mine.py", "--check", status=1)
    Path("mine.py").write_text(SOURCE.replace('["int8"]', '["int8", "int4"]'))
    assert "mine.py:16:" in compile_("mine.py", "-o", "failed", status=1)
    assert not Path("failed").exists()


def test_the_command_writes_a_built_in(tmp_path):
    compile_("--op", "TileWithAxis", "-o", str(tmp_path))
    assert listed(tmp_path) == ["CMakeLists.txt", "op_host", "op_kernel"]
    assert "Scale, TileWithAxis, Cast and RepeatInterleave" in compile_("--op", "Add", status=2)
    assert "drop FILE" in compile_("--op", "Scale", "--dtype", "half", status=2)
    assert "give a FILE" in compile_(status=2)


def test_what_is_no_longer_emitted_is_reported_and_removed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE.replace('["int8"]', '["int8", "int16"]'))
    compile_("mine.py")
    kernels = Path("generated/my_op/op_kernel/kernels")
    stale = kernels / "my_op_int16.h"
    text = stale.read_text()
    kept = {
        kernels / "by_hand.h": "#pragma once\n",
        kernels / "my_op_int16.h.orig": text,
        Path("generated/my_op/build/op_kernel/my_op_int16.h"): text,
        Path("generated/other_op/op_kernel/other.h"): text,
    }
    write_files(Path(), {str(path): content for path, content in kept.items()})

    Path("mine.py").write_text(SOURCE)
    assert f"removed {stale}" in compile_("mine.py")
    assert not stale.exists()
    assert all(path.exists() for path in kept)
    compile_("mine.py", "--check")
    stale.write_text(text)
    assert f"{stale} is no longer emitted" in compile_("mine.py", "--check", status=1)
    assert stale.exists()


def test_every_source_of_a_package_can_be_told_from_the_users_own(tmp_path):
    old = with_everything().files()
    write_files(tmp_path, old)
    found = leftovers(tmp_path, declare().files())
    assert set(found) == {tmp_path / name for name in old if not name.endswith("CMakeLists.txt")}


def test_the_macro_form_falls_back_on_its_compile_info():
    tiling = declare(tiling_form="macro").files()["op_host/probe_tiling.cpp"]
    assert "using Limits = optiling::ProbeCompileInfo;" in tiling
    assert "context->GetCompileInfo<Limits>()" in tiling


def checked_shape(x):
    assert x.rank > 0
    return x.shape


def flat_shape(x):
    return (x.size,)


def sometimes_flat_shape(x):
    if x.rank > 2:
        return (x.size,)
    return x.shape


@pytest.mark.parametrize(
    ("shape", "guess"),
    [
        (checked_shape, "args.x.shape"),
        (flat_shape, "Shape{-2}"),
        (sometimes_flat_shape, "Shape{-2}"),
    ],
)
def test_unknown_dimensions_pass_to_an_output_shaped_like_an_input(shape, guess):
    assert f"shapes.fill({guess});" in declare(shape=shape).files()["op_host/probe_infershape.cpp"]
