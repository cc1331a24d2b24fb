"""Writes generated files, and compares them with those on disk."""

import difflib
import errno
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import ascpy.provenance as provenance
from ascpy.diagnostics import listing

_PACKAGE_MARK = "op_host/CMakeLists.txt"
_PACKAGE_FOLDERS = ("op_api", "op_host", "op_kernel")


class ForeignFilesError(FileExistsError):
    """Files that ascpy did not write are in the way of its output."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        super().__init__(
            f"this would overwrite {listing(self.paths, 'and')}, which ascpy did not write; "
            f"move {'it' if len(self.paths) == 1 else 'them'} away, or write somewhere else"
        )


def _on_disk(path: Path) -> str | None:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else None


def is_generated(path: Path) -> bool:
    """Whether ascpy wrote this very file, and so may remove it. It makes no links."""
    return not path.is_symlink() and provenance.is_generated(_on_disk(path) or "")


def _packages(folder: Path, files: Iterable[str]) -> list[Path]:
    return [folder / n.removesuffix(_PACKAGE_MARK) for n in files if n.endswith(_PACKAGE_MARK)]


def require_replaceable(folder: Path, files: Mapping[str, str]) -> None:
    """Raises ForeignFilesError if writing `files` would lose anything that ascpy did not write."""
    records = "".join(_on_disk(root / _PACKAGE_MARK) or "" for root in _packages(folder, files))

    def is_foreign(path: Path, new: str) -> bool:
        old = _on_disk(path)
        if old is None:
            return path.is_symlink() and not path.exists()
        return old != new and not provenance.may_replace(old, new, records)

    if foreign := [folder / name for name, new in files.items() if is_foreign(folder / name, new)]:
        raise ForeignFilesError(foreign)


def replace_generated(
    folder: Path, files: Mapping[str, str], stale: Collection[Path] = ()
) -> list[Path]:
    """How ascpy writes among a user's files: all of `files` or none. Returns those that changed."""
    require_replaceable(folder, files)
    return write_files(folder, files, stale)


def _destinations(paths: Iterable[Path]) -> dict[Path, Path]:
    """The file that each path means, since a link stays a link. Raises if one cannot be a file."""
    found: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "Is a directory", str(path))
        # Renaming would put a file in place of the device or pipe.
        if path.exists() and not path.is_file():
            raise OSError(errno.EINVAL, "Not a regular file", str(path))
        nearest = next(parent for parent in path.parents if os.path.lexists(parent))
        if not nearest.is_dir():
            raise NotADirectoryError(errno.ENOTDIR, "Not a directory", str(nearest))
        if (first := found.setdefault(Path(os.path.realpath(path)), path)) != path:
            raise OSError(errno.EINVAL, f"It is the same file as {first}", str(path))
    return {path: real for real, path in found.items()}


def write_files(folder: Path, files: Mapping[str, str], stale: Collection[Path] = ()) -> list[Path]:
    """Replaces the files that differ, whoever wrote them, once all are written out; returns those.

    Then removes the `stale` ones.
    """
    texts = {folder / name: text for name, text in files.items()}
    destinations = _destinations(texts)
    changed = [path for path, text in texts.items() if _on_disk(path) != text]
    staged: dict[Path, Path] = {}
    try:
        for path in changed:
            path.parent.mkdir(parents=True, exist_ok=True)
            real = destinations[path]
            staged[real] = real.with_name(f".{real.name}.{os.getpid()}.tmp")
            staged[real].write_bytes(texts[path].encode(errors="surrogateescape"))
        try:
            _move_into_place(staged)
        except KeyboardInterrupt:
            # Stopping here would leave old files among new ones.
            _move_into_place({path: new for path, new in staged.items() if new.exists()})
            raise
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
    for path in stale:
        path.unlink()
    return changed


def _move_into_place(staged: Mapping[Path, Path]) -> None:
    for path, temporary in staged.items():
        temporary.replace(path)


def leftovers(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """The sources that ascpy once wrote into these files' packages, and no longer emits."""
    emitted = {os.path.realpath(folder / name) for name in files}
    return [
        path
        for root in _packages(folder, files)
        for part in _PACKAGE_FOLDERS
        # A linked folder may be another package's too.
        if not (root / part).is_symlink()
        for path in sorted((root / part).rglob("*"))
        if path.suffix in (".h", ".cpp")
        and os.path.realpath(path) not in emitted
        and not path.is_symlink()
        and provenance.is_of_package(_on_disk(path) or "")
    ]


def differences(folder: Path, files: Mapping[str, str]) -> str:
    """A unified diff from what is on disk to `files`; empty if they agree."""
    lines: list[str] = []
    for name, text in files.items():
        path = folder / name
        old = _on_disk(path)
        if old != text:
            before = f"{path} (missing)" if old is None else str(path)
            lines += difflib.unified_diff(
                (old or "").split("\n"), text.split("\n"), before, f"{path} (new)", lineterm=""
            )
    return "".join(f"{line}\n" for line in lines)
