import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import ascpy
from ascpy.cli.main import main
from ascpy.dialects.intrinsics.table import FAMILIES

EXAMPLES = Path(__file__).parents[2] / "examples"
KERNEL = """\
import ascpy as asc
from sizes import STEP

@asc.jit
def helper(g, i):
    g.set_value(i, 1)

@asc.jit
def first(x: asc.GlobalAddress, y: asc.GlobalAddress, count: asc.ConstExpr[int]):
    # 第一个
    g = asc.GlobalTensor()
    g.set_global_buffer(x)
    for i in range(0, count, STEP):
        helper(g, i)

@asc.jit
def second(n: int, mode: asc.ConstExpr[asc.RoundMode] = asc.RoundMode.CAST_RINT):
    print(mode.name, n)

print("imported")
if __name__ == "__main__":
    raise SystemExit("ran as a script")
"""
FLAGS = ["--dtype", "float16", "-D", "count=64"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kernels.py").write_text(KERNEL, encoding="utf-8")
    Path("sizes.py").write_text("STEP = 8\n")


def ascpy_(*args, status=0, stdin=None):
    result = CliRunner().invoke(main, args, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_each_entry_kernel_gets_a_file():
    ascpy_("compile", "kernels.py", *FLAGS)
    assert sorted(os.listdir("generated")) == ["first.cpp", "second.cpp"]
    assert "i < 64; i += 8" in Path("generated/first.cpp").read_text()


def test_choosing_and_specialising():
    printed = ascpy_(
        "compile", "kernels.py", *FLAGS, "--dtype", "y=int8", "--kernel", "first", "-o-"
    )
    assert printed.stdout.startswith("// Generated")
    assert "__gm__ half* x, __gm__ int8_t* y" in printed.stdout
    printed = ascpy_("compile", "kernels.py", "--kernel", "second", "-D", "mode=CAST_ODD", "-o-")
    assert "CAST_ODD" in printed.stdout
    assert not Path("generated").exists()


@pytest.mark.parametrize(
    ("args", "text"),
    [
        ([], "--dtype x=T, --dtype y=T and -D count=VALUE"),
        (["--dtype", "float17"], "float16"),
        ([*FLAGS, "-D", "cuont=3"], "no kernel has that parameter"),
        (["--dtype", "half", "-D", "count=many"], "must be int"),
        ([*FLAGS, "-D", "count"], "-D count=VALUE"),
        ([*FLAGS, "--kernel", "third"], "helper, first and second"),
        ([*FLAGS, "--stop-after", "nothing"], "lower-masks"),
        ([*FLAGS, "-o", "sizes.py"], "sizes.py"),
        (["missing.py"], "does not exist"),
    ],
)
def test_a_wrong_call_exits_2(args, text):
    assert text in " ".join(ascpy_("compile", "kernels.py", *args, status=2).stderr.split())
    assert not Path("generated").exists()


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("x = (1,\n", "bad.py:1:5: error: '(' was never closed"),
        ("\nimport nothing_here\n", "bad.py:2:1: error: importing the file failed"),
        ("import sys\nsys.exit(3)\n", "bad.py:2:1: error: importing the file failed"),
        ("x = 1\n", "defines no kernel"),
        ("import ascpy\n@ascpy.jit\ndef k(n: int):\n    n // 0\n", "bad.py:4:5: error: division"),
        ("import ascpy\n@ascpy.jit\ndef first():\n    pass\n", "also writes first.cpp"),
    ],
)
def test_an_error_exits_1_and_writes_nothing(source, text):
    Path("bad.py").write_text(source)
    assert text in ascpy_("compile", "kernels.py", "bad.py", *FLAGS, status=1).stderr
    assert not Path("generated").exists()


def test_unchanged_files_are_left_untouched_and_check_sees_stale_ones():
    assert "(missing)" in ascpy_("compile", "kernels.py", *FLAGS, "--check", status=1).stdout
    ascpy_("compile", "kernels.py", *FLAGS)
    ascpy_("compile", "kernels.py", *FLAGS, "--check")
    os.utime("generated/second.cpp", (1, 1))
    Path("sizes.py").write_text("STEP = 4\n")
    diff = ascpy_("compile", "kernels.py", *FLAGS, "--check", status=1).stdout
    assert "-    for (int64_t i = 0; i < 64; i += 8) {\n+    for" in diff
    assert "+= 8" in Path("generated/first.cpp").read_text()
    ascpy_("compile", "kernels.py", *FLAGS)
    assert "+= 4" in Path("generated/first.cpp").read_text()
    assert os.stat("generated/second.cpp").st_mtime == 1
    assert sorted(os.listdir("generated")) == ["first.cpp", "second.cpp"]


def test_strict_turns_a_warning_into_an_error():
    Path("wide.py").write_text(
        "import ascpy as asc\n@asc.jit\ndef k():\n"
        "    t = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 64)\n"
        "    asc.duplicate(t, 1, 100, 1, 1, 8)\n"
    )
    assert "wide.py:5:5: warning:" in ascpy_("compile", "wide.py", "-o-").stderr
    assert "wide.py:5:5: error:" in ascpy_("compile", "wide.py", "--strict", status=1).stderr


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + KERNEL.replace("\n", "\r\n").encode(),
        KERNEL.replace("    ", "\t").rstrip().encode(),
        b"# -*- coding: gbk -*-\n" + KERNEL.encode("gbk"),
        ("from __future__ import annotations\n\f\n" + KERNEL).encode(),
    ],
    ids=["windows", "tabs", "gbk", "postponed annotations"],
)
def test_a_file_as_people_save_it(saved):
    Path("my kernel's.copy.py").write_bytes(saved)
    clean = ascpy_("compile", "kernels.py", *FLAGS, "-o-").stdout
    assert ascpy_("compile", "my kernel's.copy.py", *FLAGS, "-o-").stdout == clean


def test_a_file_in_a_package_and_siblings_of_one_name():
    for folder, step in (("a", 2), ("b", 3)):
        Path(folder).mkdir()
        Path(folder, "sizes.py").write_text(f"STEP = {step}\n")
    Path("a/__init__.py").touch()
    body = "import ascpy\nfrom {} import STEP\n@ascpy.jit\ndef {}():\n    print(STEP)\n"
    Path("a/copy.py").write_text(body.format(".sizes", "in_a"))
    Path("b/copy.py").write_text(body.format("sizes", "in_b"))
    ascpy_("compile", "a/copy.py", "kernels.py", "b/copy.py", *FLAGS)
    assert '"2\\n"' in Path("generated/in_a.cpp").read_text()
    assert '"3\\n"' in Path("generated/in_b.cpp").read_text()


def test_opt_continues_where_compile_stopped():
    scale = str(EXAMPLES / "scale.py")
    traced = ascpy_("compile", scale, "--stop-after", "trace", "-o-").stdout
    resolved = ascpy_("compile", scale, "--stop-after", "resolve-overloads", "-o-").stdout
    assert "asc.call" in traced
    assert "asc.call" not in resolved
    assert ascpy_("opt", "-", "-p", "resolve-overloads", stdin=traced).stdout == resolved
    ascpy_("compile", scale, "--emit", "ir")
    assert ascpy_("opt", "generated/scale.mlir").stdout == Path("generated/scale.mlir").read_text()
    assert "lower-masks" in ascpy_("opt", "-", "-p", "lower", stdin=traced, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("asc.break(%1)", "bad.mlir:1:"),
        ("asc.break()", "cannot stand here"),
        ("// asc IR, format 99\n", "newer than this ascpy"),
        ("", "error:"),
    ],
)
def test_opt_refuses_bad_ir(text, message):
    Path("bad.mlir").write_text(text)
    assert message in ascpy_("opt", "bad.mlir", status=1).stderr


def test_info(monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_DIR", "/some/cache")
    printed = ascpy_("info").stdout
    assert all(part in printed for part in (ascpy.__version__, "DAV_3510", "253952", "/some/cache"))
    monkeypatch.setenv("ASCPY_CACHE_SIZE", "2G")
    assert "0.0 MiB of 2,048.0 MiB" in ascpy_("info").stdout
    monkeypatch.setenv("ASCPY_CACHE_SIZE", "large")
    assert "ASCPY_CACHE_SIZE is 'large'" in ascpy_("info", status=2).stderr


def python(*args, **environment):
    done = subprocess.run(
        [sys.executable, *args], env=os.environ | environment, capture_output=True, check=True
    )
    return done.stdout, done.stderr


def test_output_is_the_same_across_folders_and_hash_seeds():
    Path("scale.py").write_text((EXAMPLES / "scale.py").read_text())
    outputs = {
        python("-m", "ascpy", "compile", file, "-o-", PYTHONHASHSEED=seed)[0]
        for file, seed in (("scale.py", "1"), (str(EXAMPLES / "scale.py"), "2"))
    }
    assert len(outputs) == 1


def test_a_compile_imports_no_numpy_and_help_no_xdsl():
    assert b"xdsl" not in python("-Ximporttime", "-m", "ascpy", "--help")[1]
    imports = python("-Ximporttime", "-m", "ascpy", "compile", str(EXAMPLES / "vadd.py"))[1]
    assert b"numpy" not in imports


def test_a_compile_imports_no_family_that_its_kernel_does_not_call():
    imports = python("-v", "-m", "ascpy", "compile", str(EXAMPLES / "vadd.py"))[1].decode()
    families = re.findall(r"^import 'ascpy\.dialects\.intrinsics\.(\w+)'", imports, re.M)
    assert set(families) & set(FAMILIES) == {"vector", "copy", "memory", "system"}
