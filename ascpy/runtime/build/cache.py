"""The build cache: files named by the content they were built from, checked before each use.

Beside each entry is its record, which is made first and removed last. It holds the checksum, its
date is that of the last use, and whoever builds or uses the entry has a lock on it. The system
drops the locks of a process that is killed, so an empty record with no lock marks a leftover.
"""

import fcntl
import hashlib
import os
import re
import shutil
import stat
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ascpy.runtime.faults import ToolchainError

_TARGETS = ("cpu", "npu")
_DEFAULT_LIMIT = "1G"
_SIZE = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?) ?([KMGT])(?:i?B)?", re.IGNORECASE | re.ASCII)
_RECORD = ".sha256"
# The folder may hold a user's files too, so nothing with another name is ever removed.
_OWN_NAME = re.compile(r"[a-z]+-[0-9a-f]{32}\.(?:so|o|h|h\.gch|scratch)")
_RETRY_SECONDS = 0.02


def cache_dir() -> Path:
    """The cache folder, which need not exist yet. `ASCPY_CACHE_DIR` moves it."""
    if chosen := os.environ.get("ASCPY_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_cache_path("ascpy")


def cache_limit() -> int:
    """The bytes that the entries may take, which `ASCPY_CACHE_SIZE` sets."""
    text = os.environ.get("ASCPY_CACHE_SIZE", "").strip() or _DEFAULT_LIMIT
    size = _SIZE.fullmatch(text)
    if size is None or not float(size[1]):
        raise ToolchainError(
            f"ASCPY_CACHE_SIZE is {text!r}. Set it to a size above zero with a unit, "
            f"such as 500M or 4G, or unset it for {_DEFAULT_LIMIT}."
        )
    return int(float(size[1]) * (1024 << 10 * "KMGT".index(size[2].upper())))


def cache_size() -> int:
    """The bytes that the entries take now."""
    return sum(stored.nbytes for stored in _stored())


def content_key(*parts: str | bytes) -> str:
    """A name that changes whenever any of `parts` does."""
    digest = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:32]


@contextmanager
def cached_entry(name: str, build: Callable[[Path], None], target: str = "cpu") -> Iterator[Path]:
    """The entry `name`, made by `build(path)` if it is absent or damaged.

    No process removes it before the context ends, so load or link it inside. `path` lies in an
    empty folder that `build` may use as it likes. Of several processes that want one entry, one
    builds it and the others wait.
    """
    assert _OWN_NAME.fullmatch(name), f"{name} would never be removed"
    entry, limit, has_grown = private_folder(target) / name, cache_limit(), False
    try:
        while True:
            with _locked(entry, fcntl.LOCK_SH) as record:
                if _is_intact(entry):
                    # A cache that is read-only still serves what it has.
                    with suppress(OSError):
                        os.utime(record)
                    yield entry
                    return
                if _take_alone(record):
                    has_grown = True
                    with scratch_folder(target) as scratch:
                        build(scratch / name)
                        (scratch / name).replace(entry)
                    _record_of(entry).write_text(_checksum(entry))
                    fcntl.flock(record, fcntl.LOCK_SH)
                    if _is_current(record):
                        yield entry
                        return
            time.sleep(_RETRY_SECONDS)
    finally:
        if has_grown:
            _trim(limit)


@contextmanager
def scratch_folder(target: str) -> Iterator[Path]:
    """An empty folder beside the entries for `target`, which is "cpu" or "npu"."""
    folder = private_folder(target) / f"build-{uuid.uuid4().hex}.scratch"
    with _locked(folder, fcntl.LOCK_EX):
        try:
            folder.mkdir()
            yield folder
        finally:
            with suppress(OSError):
                _remove(folder)


@contextmanager
def _locked(entry: Path, kind: int) -> Iterator[int]:
    """The entry's record, once the lock is had. It is made if there is none."""
    path = _record_of(entry)
    while True:
        # Some file systems give an exclusive lock only to a writer.
        mode = os.O_RDWR if os.access(path.parent, os.W_OK) else os.O_RDONLY
        try:
            record = os.open(path, mode | os.O_CREAT, 0o600)
        except OSError as error:
            raise _unusable(path.parent, error.strerror or str(error)) from None
        try:
            fcntl.flock(record, kind)
            if _is_current(record):
                yield record
                return
        finally:
            # Closing is not enough if another thread has forked meanwhile.
            fcntl.flock(record, fcntl.LOCK_UN)
            os.close(record)


def _take_alone(record: int) -> bool:
    """Never waits: two builds that each use what the other wants would wait for ever."""
    try:
        fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return _is_current(record)


def _is_current(record: int) -> bool:
    """It may have been removed between opening and locking it."""
    return os.fstat(record).st_nlink > 0


class _Stored(NamedTuple):
    """In the order of removal."""

    is_complete: bool
    last_use: int
    path: str
    nbytes: int


def _stored() -> Iterator[_Stored]:
    for folder in (cache_dir() / target for target in _TARGETS):
        names: list[str] = []
        with suppress(OSError):
            names = os.listdir(folder)
        for name in (each.removesuffix(_RECORD) for each in names if each.endswith(_RECORD)):
            path = f"{folder}/{name}"
            # Another process may be removing it.
            with suppress(OSError):
                if _OWN_NAME.fullmatch(name):
                    record = os.lstat(path + _RECORD)
                    nbytes = record.st_size and record.st_size + os.lstat(path).st_size
                    yield _Stored(nbytes > 0, record.st_mtime_ns, path, nbytes)


def _trim(limit: int) -> None:
    """Removes what failed or killed builds left, then the entries that were used longest ago."""
    everything = sorted(_stored())
    excess = sum(stored.nbytes for stored in everything) - limit
    for stored in everything:
        if stored.is_complete and excess <= 0:
            break
        # What is locked is being built or used.
        entry = Path(stored.path)
        with suppress(OSError, ToolchainError), _locked(entry, fcntl.LOCK_EX | fcntl.LOCK_NB):
            _remove(entry)
            excess -= stored.nbytes


def _remove(entry: Path) -> None:
    if entry.suffix == ".scratch" and entry.exists():
        shutil.rmtree(entry)
    entry.unlink(missing_ok=True)
    _record_of(entry).unlink()


def private_folder(target: str) -> Path:
    # What is in here gets loaded and run, so no one else may be able to write to it.
    root = cache_dir()
    folder = root / target
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.stat()
        if status.st_uid != os.getuid():
            raise PermissionError("it belongs to another user")
        if stat.S_IMODE(status.st_mode) != 0o700:
            folder.chmod(0o700)
    except OSError as error:
        raise _unusable(folder, error.strerror or str(error)) from None
    return folder


def _unusable(folder: Path, reason: str) -> ToolchainError:
    return ToolchainError(
        f"cannot use the build cache {folder}: {reason}. "
        "Set ASCPY_CACHE_DIR to a folder of your own."
    )


def _record_of(entry: Path) -> Path:
    return entry.with_name(entry.name + _RECORD)


def _checksum(path: Path) -> str:
    # With the name, so that one entry and its record copied over another's do not pass.
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n"


def _is_intact(entry: Path) -> bool:
    try:
        return _record_of(entry).read_bytes() == _checksum(entry).encode()
    except OSError:
        return False
