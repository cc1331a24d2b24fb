import ctypes
import multiprocessing
import os
import signal
import stat
import subprocess
import sys
import time

import pytest

from ascpy.runtime.build.cache import cache_dir, cache_limit, cache_size, cached_entry
from ascpy.runtime.build.library import Sources, built_library
from ascpy.runtime.build.toolchain import find_compiler, require_compiler
from ascpy.runtime.faults import BuildError, ToolchainError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def named(number):
    return f"library-{number:032x}.so"


ENTRY = named(0)


def write_content(path):
    path.write_bytes(b"content")


def write_kilobytes(path):
    path.write_bytes(bytes(10_000))


def use(name, build=write_kilobytes, target="cpu"):
    with cached_entry(name, build, target) as entry:
        assert entry.is_file()
        return entry


def kept(cache):
    return sorted(int(path.stem.partition("-")[2], 16) for path in cache.glob("*/*.so"))


def test_an_entry_is_private_and_built_once(cache):
    entry = use(ENTRY, write_content)
    assert cache_dir() == cache
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (cache, entry.parent)} == {0o700}
    assert use(ENTRY, lambda _: pytest.fail("built again")) == entry


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry.write_bytes(b"con"),
        lambda entry: entry.write_bytes(b"CONTENT"),
        lambda entry: entry.unlink(),
        lambda entry: entry.with_suffix(".so.sha256").write_bytes(b"\xff"),
    ],
)
def test_a_damaged_entry_is_rebuilt(damage):
    damage(use(ENTRY, write_content))
    assert use(ENTRY, lambda path: path.write_bytes(b"new")).read_bytes() == b"new"


def test_parallel_processes_share_one_build(tmp_path):
    log = tmp_path / "log"

    def build(path):
        with log.open("a") as file:
            file.write("built\n")
        time.sleep(0.1)
        write_content(path)

    def read():
        assert use(ENTRY, build).read_bytes() == b"content"

    children = [multiprocessing.get_context("fork").Process(target=read) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4
    assert log.read_text() == "built\n"


def test_an_unusable_folder_is_named(cache):
    cache.touch()
    with pytest.raises(ToolchainError, match="ASCPY_CACHE_DIR"):
        use(ENTRY, write_content)


def test_host_code_builds_by_content():
    for value in (1, 2):
        sources = Sources(
            '#include "a/b.h"\nextern "C" int get() { return kValue; }',
            {"a/b.h": f"constexpr int kValue = {value};"},
        )
        with built_library(require_compiler(), sources) as library:
            assert ctypes.CDLL(str(library)).get() == value


def test_a_library_follows_the_headers_that_it_includes(tmp_path):
    near, far = tmp_path / "near #1 $x", tmp_path / "far a:b (é)"
    sources = Sources('#include "n.h"\nextern "C" int get() { return N; }', {}, [near, far])
    for value, folder in enumerate((far, far, near)):
        folder.mkdir(exist_ok=True)
        (folder / "n.h").write_text(f"#define N {value}")
        with built_library(require_compiler(), sources) as library:
            assert ctypes.CDLL(str(library)).get() == value


def test_a_failed_build_leaves_no_library(cache):
    building = built_library(require_compiler(), Sources("#error on purpose"))
    with pytest.raises(BuildError, match="on purpose"), building:
        pass
    assert not os.listdir(cache / "cpu")


def test_the_entry_used_longest_ago_goes_first(cache, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_SIZE", "30K")
    for number, target in enumerate(["cpu", "npu", "cpu"]):
        os.utime(f"{use(named(number), target=target)}.sha256", (number, number))
    use(named(0))
    use(named(3))
    assert kept(cache) == [0, 2, 3]
    files = [*cache.glob("*/*")]
    assert len(files) == 6
    assert cache_size() == sum(path.stat().st_size for path in files) <= cache_limit()


def test_an_entry_that_is_about_to_be_loaded_stays(cache, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_SIZE", "1K")
    with cached_entry(named(1), write_kilobytes):
        use(named(2))
        assert kept(cache) == [1]
    assert kept(cache) == []


def test_processes_that_remove_each_others_entries_never_lose_their_own(monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_SIZE", "15K")

    def churn():
        for step in range(60):
            with cached_entry(named(step % 3), write_kilobytes) as entry:
                time.sleep(0.001)
                assert entry.read_bytes() == bytes(10_000)

    children = [multiprocessing.get_context("fork").Process(target=churn) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4


def test_only_ascpys_own_files_are_removed(cache, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_SIZE", "1K")
    names = ["notes.txt", "cpu/lib.so", "cpu/lib.so.sha256", "cpu/build-20260101/main.cpp"]
    names += [f"cpu/{named(5)}", f"other/{named(6)}", f"other/{named(6)}.sha256"]
    for name in names:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        write_kilobytes(cache / name)
    use(ENTRY)
    assert {path for path in cache.rglob("*") if path.is_file()} == {cache / n for n in names}
    assert cache_size() == 0


@pytest.mark.parametrize(
    ("text", "size"), [("", 2**30), ("500M", 500 * 2**20), ("1.5 GiB", 3 * 2**29), ("2kb", 2048)]
)
def test_the_limit_is_a_size(text, size, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_SIZE", text)
    assert cache_limit() == size


@pytest.mark.parametrize("text", ["500", "0G", "-1G", "lots", "1e9K", "9" * 400 + "G"])
def test_a_bad_limit_is_refused_before_anything_is_built(text, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_SIZE", text)
    with pytest.raises(ToolchainError, match=r"ASCPY_CACHE_SIZE is .* such as 500M"):
        use(ENTRY, lambda _: pytest.fail("built"))


WAITS_IN_THE_COMPILER = """
import sys
from ascpy.runtime.build.library import Sources, built_library
from ascpy.runtime.build.toolchain import require_compiler
with built_library(require_compiler(), Sources(f'#include "{sys.argv[1]}"')) as library:
    assert library.is_file()
"""


def test_a_killed_build_is_cleared_and_a_running_one_is_not(cache, tmp_path):
    def start(pipe):
        """Returns once the compiler is reading the pipe, which it does until that is closed."""
        os.mkfifo(pipe)
        command = [sys.executable, "-c", WAITS_IN_THE_COMPILER, pipe]
        return subprocess.Popen(command, start_new_session=True), pipe.open("w")

    (killed, its_header), (running, header) = start(tmp_path / "a"), start(tmp_path / "b")
    with its_header, header:
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        assert len([*cache.glob("cpu/*/main.cpp")]) == 2
        use(ENTRY)
        (left,) = cache.glob("cpu/*/main.cpp")
        assert header.name in left.read_text()
    assert running.wait() == 0
    assert sorted(path.suffix for path in cache.glob("cpu/*")) == [".sha256"] * 2 + [".so"] * 2


@pytest.mark.parametrize(("named", "text"), [("", r"Install g\+\+"), ("absent++", "CXX names")])
def test_a_missing_compiler_is_named(tmp_path, monkeypatch, named, text):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CXX", named)
    assert find_compiler() is None
    with pytest.raises(ToolchainError, match=text):
        require_compiler()
