import ctypes
import multiprocessing
import stat
import time

import pytest

from ascpy.runtime.build.cache import cache_dir, cached_file
from ascpy.runtime.build.library import Sources, build_library
from ascpy.runtime.build.toolchain import find_compiler, require_compiler
from ascpy.runtime.faults import BuildError, ToolchainError


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCPY_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def write_content(path):
    path.write_bytes(b"content")


def test_an_entry_is_private_and_built_once(cache):
    entry = cached_file("entry", write_content)
    assert cache_dir() == cache
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (cache, entry.parent)} == {0o700}
    assert cached_file("entry", lambda _: pytest.fail("built again")) == entry


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry.write_bytes(b"con"),
        lambda entry: entry.write_bytes(b"CONTENT"),
        lambda entry: entry.unlink(),
        lambda entry: entry.with_suffix(".sha256").write_bytes(b"\xff"),
    ],
)
def test_a_damaged_entry_is_rebuilt(damage):
    damage(cached_file("entry", write_content))
    assert cached_file("entry", lambda path: path.write_bytes(b"new")).read_bytes() == b"new"


def test_parallel_processes_share_one_build(tmp_path):
    log = tmp_path / "log"

    def build(path):
        with log.open("a") as file:
            file.write("built\n")
        time.sleep(0.1)
        write_content(path)

    def use():
        assert cached_file("entry", build).read_bytes() == b"content"

    children = [multiprocessing.get_context("fork").Process(target=use) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4
    assert log.read_text() == "built\n"


def test_an_unusable_folder_is_named(cache):
    cache.touch()
    with pytest.raises(ToolchainError, match="ASCPY_CACHE_DIR"):
        cached_file("entry", write_content)


def test_host_code_builds_by_content():
    for value in (1, 2):
        sources = Sources(
            '#include "a/b.h"\nextern "C" int get() { return kValue; }',
            {"a/b.h": f"constexpr int kValue = {value};"},
        )
        assert ctypes.CDLL(str(build_library(require_compiler(), sources))).get() == value


def test_a_failed_build_leaves_no_library(cache):
    with pytest.raises(BuildError, match="on purpose"):
        build_library(require_compiler(), Sources("#error on purpose"))
    assert {path.suffix for path in (cache / "cpu").iterdir()} == {".sha256"}


@pytest.mark.parametrize(("named", "text"), [("", r"Install g\+\+"), ("absent++", "CXX names")])
def test_a_missing_compiler_is_named(tmp_path, monkeypatch, named, text):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CXX", named)
    assert find_compiler() is None
    with pytest.raises(ToolchainError, match=text):
        require_compiler()
