"""Builds hand-written Ascend C against the CPU model, to see whether it can run there."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ascpy.diagnostics import listing
from ascpy.driver.flags import FlagError
from ascpy.runtime.faults import BuildError, ToolchainError
from ascpy.runtime.vendor.host_code import launched_entries
from ascpy.runtime.vendor.loading import load_cpp
from ascpy.runtime.vendor.operator_kernel import ANY_KEY, OperatorKernel
from ascpy.runtime.vendor.text import integer, read

_PLACE = re.compile(r"^(/.+?:\d+):(?:\d+:)? (?:fatal )?error: ", re.MULTILINE)


class Verdict(NamedTuple):
    builds: bool
    line: str
    details: str = ""


def check(
    path: Path,
    entry: str | None,
    folders: Sequence[Path],
    defines: Sequence[str],
    key: str | None,
    dtypes: Sequence[str],
) -> Verdict:
    macros = {name: value or None for name, _, value in (d.partition("=") for d in defines)}
    given = {"key": _key(key, path), "dtypes": _pairs("--dtype", dtypes)}
    built = []
    try:
        entries = [entry] if entry or path.is_dir() else launched_entries(read(path))
        for each in entries:
            kernel = load_cpp(path, each, folders, macros, **given)
            (kernel.built_for({}) if isinstance(kernel, OperatorKernel) else kernel).build()
            built.append(each or kernel.entry)  # type: ignore[union-attr]
    except BuildError as error:
        first, _, details = str(error).partition("\n")
        place = _PLACE.search(details)
        return Verdict(False, first + (f" ({Path(place[1]).name})" if place else ""), details)
    except (TypeError, ValueError, OSError, ToolchainError) as error:
        raise FlagError(str(error)) from None
    if not built:
        return Verdict(False, "it has no __global__ function; if a macro makes one, give --entry")
    return Verdict(True, f"{listing(built, 'and')} {'build' if built[1:] else 'builds'}")


def _pairs(flag: str, given: Sequence[str]) -> dict[str, str]:
    if wrong := [each for each in given if "=" not in each]:
        raise FlagError(f"{flag} takes NAME=VALUE, not {wrong[0]}")
    return dict(each.split("=", 1) for each in given)


def _key(text: str | None, path: Path) -> Any:
    if text is None:
        return ANY_KEY if path.is_dir() else None
    if (number := integer(text)) is not None:
        return number
    values = _pairs("--key", text.split(","))
    return {name: own if integer(own) is None else integer(own) for name, own in values.items()}
