"""The command ends as Python would, so that a kernel file's own output is complete."""

import gzip
import zipfile
from pathlib import Path

import pytest

from support.trees import compile_, kernel, write

LEAVES_OPEN = """\
import atexit, gzip, logging.handlers, os, tempfile, threading, time, weakref, zipfile

def opened(name, mode="w", open=open):
    file = open(f"{__name__}.{name}", mode)
    file.write("kept" if "b" not in mode else b"kept")
    return file

in_globals, binary = opened("globals"), opened("binary", "wb")
zipped = opened("gz", "wt", gzip.open)
os.left_by_kernels = [*getattr(os, "left_by_kernels", []), opened("library")]
cycle = [opened("cycle")]
cycle.append(cycle)
del cycle
archive = zipfile.ZipFile(f"{__name__}.zip", "w")
archive.writestr("member", "kept")
scratch = tempfile.TemporaryDirectory(dir=".")

class Last:
    def __init__(self):
        self.file = open(f"{__name__}.del", "w")

    def __del__(self):
        self.file.write("kept")

class Size(asc.Struct):
    n: int

last = Last()
at_exit = open(f"{__name__}.atexit", "w")
atexit.register(lambda: at_exit.write("kept"))
atexit.register(print, "goodbye from", __name__)
logger = logging.getLogger(__name__)
logger.addHandler(logging.handlers.MemoryHandler(9, target=logging.FileHandler(f"{__name__}.log")))
logger.warning("kept")
late = open(f"{__name__}.thread", "w")
threading.Thread(target=lambda: (time.sleep(0.2), late.write("kept"))).start()
"""
PLAIN = ("globals", "binary", "library", "cycle", "del", "atexit", "log", "thread")


@pytest.mark.parametrize(
    ("names", "flags", "value", "status"),
    [
        ("a", [], "1", 0),
        ("a", [], "1 // 0", 1),
        ("ab", ["-j1"], "1", 0),
        ("abc", ["-j2"], "1 // 0", 1),
    ],
)
def test_what_a_kernel_file_leaves_open_is_written(
    names, flags, value, status, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write({f"{name}.py": kernel(name, LEAVES_OPEN, f"Size(n={value}).n") for name in names})
    done = compile_(*(f"{name}.py" for name in names), *flags, "-o-")
    assert done.returncode == status, done.stderr
    assert "goodbye" not in done.stdout and "Exception" not in done.stderr
    for name in names:
        assert done.stderr.count(f"goodbye from {name}") == 1
        found = {kind: Path(f"{name}.{kind}").read_text().strip() for kind in PLAIN}
        assert found == dict.fromkeys(PLAIN, "kept")
        assert gzip.decompress(Path(f"{name}.gz").read_bytes()) == b"kept"
        with zipfile.ZipFile(f"{name}.zip") as archive:
            assert archive.read("member") == b"kept"
    assert not [*Path().glob("tmp*")]


def test_a_crash_loses_nothing_of_the_file_before(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = "import os\nos.log = open('log', 'w')\nos.log.write('kept')"
    write({"a.py": kernel("a", log), "b.py": "import os\nos._exit(3)\n"})
    assert "exited with status 3" in compile_("a.py", "b.py").stderr
    assert Path("log").read_text() == "kept"


@pytest.mark.parametrize(
    "text",
    [
        "class Held:\n    log = open('log', 'w')\nHeld.log.write('kept')",
        "class Last:\n    def __del__(self, open=open):\n"
        "        with open('log', 'w') as log:\n            log.write('kept')\n"
        "Last.only = Last()",
    ],
)
def test_a_file_that_imports_no_library_loses_nothing_either(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"a.py": kernel("a", text)})
    assert compile_("a.py").returncode == 0
    assert Path("log").read_text() == "kept"
