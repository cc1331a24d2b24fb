import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascpy.cli.main import main
from support.trees import ASCPY, kernel, write

MANUAL = (Path(__file__).parents[2] / "docs/cli.md").read_text("utf-8")
ODD = "my lib #1 $x 50% a:b (é)"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def here(*args):
    return CliRunner().invoke(main, ["compile", *args], catch_exceptions=False)


@pytest.mark.parametrize("jobs", "12")
def test_each_file_lists_its_own_modules(jobs, monkeypatch):
    monkeypatch.syspath_prepend(Path("lib").absolute())
    monkeypatch.syspath_prepend(Path("site-packages").absolute())
    late = "def step():\n    import late\n    return late.N\n"
    write(
        {
            "a/one.py": kernel("one", "import sizes, json, installed"),
            "a/two.py": kernel("two", "import sizes"),
            "a/sizes.py": "import far.away\n",
            "b/three.py": kernel("three", "import sizes", "sizes.step()"),
            "b/sizes.py": late,
            "b/late.py": "N = 1\n",
            "lib/far/__init__.py": "",
            "lib/far/away.py": "",
            "site-packages/installed.py": "",
        }
    )
    result = here("a/one.py", "a/two.py", "b/three.py", "-j", jobs, "-o", "g", "--depfile", "d/k.d")
    assert result.stdout == "wrote g/one.cpp\nwrote g/two.cpp\nwrote g/three.cpp\n"
    rules = Path("d/k.d").read_text().replace(" \\\n ", "").splitlines()
    assert rules[:3] == [
        "g/one.cpp: a/one.py lib/far/__init__.py lib/far/away.py a/sizes.py",
        "g/two.cpp: a/two.py lib/far/__init__.py lib/far/away.py a/sizes.py",
        "g/three.cpp: b/three.py b/late.py b/sizes.py",
    ]
    assert sorted(rules[3:]) == sorted({f"{n}:" for rule in rules[:3] for n in rule.split()[1:]})


def test_a_library_installed_beside_the_kernels_package_is_not_listed():
    head = "import installed_library\nfrom pack import common"
    write({"site-packages/pack/kernels.py": kernel("k", head)})
    write(
        {f"site-packages/{n}.py": "" for n in ("pack/__init__", "pack/common", "installed_library")}
    )
    assert here("site-packages/pack/kernels.py", "--depfile", "k.d").exit_code == 0
    listed = Path("k.d").read_text().replace(" \\\n ", "").splitlines()[0].split()[1:]
    assert listed == [f"site-packages/pack/{n}.py" for n in ("kernels", "__init__", "common")]


def test_names_are_escaped_and_the_depfile_is_always_dated_now():
    write({"a b#$%.py": kernel("k")})
    for _ in range(2):
        assert here("a b#$%.py", "-o", "c:d", "--depfile", "k.d").exit_code == 0
        assert os.stat("k.d").st_mtime > 1
        os.utime("k.d", (1, 1))
    assert Path("k.d").read_text() == "c\\:d/k.cpp: \\\n  a\\ b\\#$$%.py\na\\ b\\#$$\\%.py:\n"


@pytest.mark.parametrize(
    ("args", "text"),
    [
        (["--depfile", "k.d", "--check"], "drop --check"),
        (["--depfile", "k.d", "-o-"], "-o -"),
        (["--depfile", "k.py"], "would overwrite k.py"),
        (["--depfile", "generated/k.cpp"], "also a generated file"),
        (["--depfile", "k.py/k.d"], "cannot use"),
        (["--depfile", "k.d", "-o", "a;b"], "cannot hold the ';'"),
        (["--depfile-target", "stamp"], "needs --depfile"),
    ],
)
def test_a_wrong_call_writes_nothing(args, text):
    write({"k.py": kernel("k")})
    result = here("k.py", *args)
    assert result.exit_code == 2
    assert text in result.stderr
    assert [path.name for path in Path().rglob("*") if path.is_file()] == ["k.py"]


def edit(name, text):
    """Makes the file newer than all others, however coarse the clock."""
    write({name: text})
    while os.stat(name).st_mtime_ns <= max(p.stat().st_mtime_ns for p in Path().glob("[go]*/*")):
        Path(name).touch()


DOWNSTREAM = {
    "make": (
        "Makefile",
        "all: o/add.o o/mul.o\n.SECONDARY: generated/add.cpp generated/mul.cpp\n"
        "o/%.o: generated/%.cpp\n\tmkdir -p o && cp $< $@\n",
    ),
    "ninja": (
        "build.ninja",
        "rule cc\n  command = cp $in $out\n"
        "build o/add.o: cc generated/add.cpp\nbuild o/mul.o: cc generated/mul.cpp\n",
    ),
}


@pytest.mark.parametrize("tool", DOWNSTREAM)
def test_the_rules_in_the_manual_build_only_what_changed(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    rules = re.search(rf"^```{tool}\n(.*?)^```", MANUAL, re.M | re.S)[1]
    name, downstream = DOWNSTREAM[tool]
    head = f"import sys\nsys.path.append({ODD!r})\nimport sizes"
    write(
        {
            name: downstream + rules.replace("ascpy compile", shlex.join([*ASCPY, "compile"])),
            "kernels/add.py": kernel("add", head, "sizes.ADD"),
            "kernels/mul.py": kernel("mul", head, "sizes.MUL"),
            f"{ODD}/sizes.py": "ADD = MUL = 1\n",
        }
    )

    def build():
        """Whether ascpy ran, and the objects made; None for a failure in ascpy."""
        done = subprocess.run([tool, *["-v"] * (tool == "ninja")], capture_output=True, text=True)
        if done.returncode:
            assert "No module named 'sizes'" in done.stdout + done.stderr
            return None
        return "ascpy compile" in done.stdout, sorted(re.findall(r" o/(\w+)\.o", done.stdout))

    assert build() == (True, ["add", "mul"])
    assert build() == (False, [])
    edit(f"{ODD}/sizes.py", "ADD = MUL = 1  # the same output\n")
    assert build() == (True, [])
    assert build() == (False, [])
    edit(f"{ODD}/sizes.py", "ADD, MUL = 1, 7\n")
    assert build() == (True, ["mul"])
    assert '"7\\n"' in Path("o/mul.o").read_text()
    os.remove(f"{ODD}/sizes.py")
    assert build() is None
    for each, value in (("add", "1"), ("mul", "7")):
        edit(f"kernels/{each}.py", kernel(each, "", value))
    assert build()[0]
    assert build() == (False, [])


@pytest.mark.parametrize("name", ["pipe", "link", "-"])
def test_only_a_plain_file_is_replaced(name):
    write({"k.py": kernel("k"), "log": "kept"})
    os.mkfifo("pipe")
    Path("link").symlink_to("log")
    result = here("k.py", "--depfile", name)
    assert result.exit_code == 2 and name in result.stderr
    assert Path("pipe").is_fifo() and Path("link").is_symlink()
    assert not [*Path().glob("generated/*"), *Path().glob("-")]
