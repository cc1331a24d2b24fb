"""Writes generated files, and compares them with those on disk."""

import os
from collections.abc import Mapping
from pathlib import Path


def _on_disk(path: Path) -> str | None:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else None


def write_files(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """Replaces the files that differ, once all of them are written out. Returns those."""
    staged: dict[Path, Path] = {}
    try:
        for name, text in files.items():
            path = folder / name
            if path.is_dir():
                raise IsADirectoryError(21, "Is a directory", str(path))
            if _on_disk(path) != text:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = path.with_name(f".{path.name}.{os.getpid()}.tmp")
                staged[path].write_bytes(text.encode())
        for path, temporary in staged.items():
            temporary.replace(path)
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
    return list(staged)


def differences(folder: Path, files: Mapping[str, str]) -> str:
    """A unified diff from what is on disk to `files`; empty if they agree."""
    import difflib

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
