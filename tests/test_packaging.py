import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {name: f"ascpy/{name}" for name in ("cli", "dialects", "templates")} | {"ascpy": "ascpy"}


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
