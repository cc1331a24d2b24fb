"""The build cache: files named by the content they were built from, checked before each use."""

import fcntl
import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ascpy.runtime.faults import ToolchainError


def cache_dir() -> Path:
    """The cache folder, which need not exist yet. `ASCPY_CACHE_DIR` moves it."""
    if chosen := os.environ.get("ASCPY_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("ascpy")


def content_key(*parts: str | bytes) -> str:
    """A name that changes whenever any of `parts` does."""
    digest = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()[:32]


def cached_file(name: str, build: Callable[[Path], None], target: str = "cpu") -> Path:
    """The entry `name`, made by `build(path)` if it is absent or damaged.

    `path` lies in an empty folder that `build` may use as it likes. Of several processes that want
    one entry, one builds it and the others wait.
    """
    entry = _private_folder(target) / name
    if _is_intact(entry):
        return entry
    with scratch_folder(target) as scratch, _record_of(entry).open("a") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        if _is_intact(entry):
            return entry
        build(scratch / name)
        (scratch / name).replace(entry)
        record.truncate(0)
        record.write(_checksum(entry))
    return entry


@contextmanager
def scratch_folder(target: str) -> Iterator[Path]:
    """An empty folder beside the entries for `target`, which is "cpu" or "npu"."""
    folder = _private_folder(target)
    if not os.access(folder, os.W_OK):
        raise _unusable(folder, "it is read-only")
    with tempfile.TemporaryDirectory(prefix="build-", dir=folder) as scratch:
        yield Path(scratch)


def _private_folder(target: str) -> Path:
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
    return entry.with_name(entry.name + ".sha256")


def _checksum(path: Path) -> str:
    # With the name, so that one entry and its record copied over another's do not pass.
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n"


def _is_intact(entry: Path) -> bool:
    try:
        return _record_of(entry).read_bytes() == _checksum(entry).encode()
    except OSError:
        return False
