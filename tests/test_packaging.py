import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {name: f"ascpy/{name}" for name in ("cli", "dialects", "templates")} | {"ascpy": "ascpy"}
UNDER_PYTEST = """\
from types import SimpleNamespace
import pytest
import ascpy as asc
from ascpy.ops.repeat_interleave import tiling

def test_the_asserts_of_ascpy_are_as_written():
    assert "installed" in tiling.__file__
    with pytest.raises(AssertionError) as refusal:
        tiling.repeated_shape(None, SimpleNamespace(rank=1), 3)
    assert str(refusal.value) == "without x there is one dimension, and no dimension 3"

@asc.jit
def kernel(n: int, limit: asc.ConstExpr[int]):
    assert limit > 0, "no room"
    assert n < limit, "too many"

def test_the_asserts_of_a_kernel_in_a_test_compile():
    assert "too many" in kernel.compile(1, 8).files["kernel.cpp"]
    with pytest.raises(asc.CompileError) as refusal:
        kernel.compile(1, 0)
    assert refusal.value.message.endswith("no room")
"""


def test_the_wheel_holds_every_source_file_and_works_outside_the_checkout(tmp_path):
    tree, installed = tmp_path / "tree", tmp_path / "installed"
    for folder in SOURCES:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, tree / folder, symlinks=True, ignore=ignored)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, tree)
    expected = {
        f"{package}/{Path(parent, file).relative_to(tree / folder).as_posix()}"
        for folder, package in SOURCES.items()
        for parent, _, files in os.walk(tree / folder)
        for file in files
    }

    # This builds an sdist first, and the wheel from that.
    build = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, tree]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(installed)

    shutil.copy(ROOT / "examples/vadd.py", tmp_path)
    script = "import ascpy.templates as t, runpy; print(t.__file__); runpy.run_module('ascpy')"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, "compile", "vadd.py", "-o", "-"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed)},
        text=True,
    )
    assert printed.startswith(str(installed))
    assert "AscendC::Add(z_local, x_local, y_local, count);" in printed

    # Installed like this, every file of a plug-in's package is one that pytest would rewrite.
    (tmp_path / "test_installed.py").write_text(UNDER_PYTEST)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "test_installed.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert "2 passed" in done.stdout, done.stdout
