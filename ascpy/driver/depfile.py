"""Writes dependencies in the part of Make's syntax that Ninja reads too."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ascpy.driver.flags import FlagError
from ascpy.driver.outcomes import Outcome


def depfile_for(outcome: Outcome, folder: Path, depfile: Path, target: str | None) -> str:
    """A rule for each source file's outputs, or one for `target`."""
    if os.path.abspath(depfile) in {os.path.abspath(folder / name) for name in outcome.files}:
        raise FlagError(f"--depfile {depfile} is also a generated file; rename it")
    targets_of: dict[tuple[str, ...], list[str]] = {}
    for name in outcome.files:
        targets_of.setdefault(tuple(outcome.inputs.get(name, ())), []).append(str(folder / name))
    rules = [(targets, _spelt(inputs)) for inputs, targets in targets_of.items()]
    every_input = list(dict.fromkeys(name for _, inputs in rules for name in inputs))
    if target:
        rules = [([target], every_input)]
    # With an empty rule of its own, a deleted file makes Make compile again rather than stop.
    rules += [([name], []) for name in every_input]
    return "".join(_rule(targets, inputs) for targets, inputs in rules)


def _spelt(inputs: tuple[str, ...]) -> list[str]:
    """The source as it was given, then its modules, relative if under the working folder."""
    here = os.path.join(os.getcwd(), "")
    modules = [name for name in inputs[1:] if name != os.path.abspath(inputs[0])]
    return list(dict.fromkeys([*inputs[:1], *(name.removeprefix(here) for name in modules)]))


def _rule(targets: Iterable[str], inputs: Iterable[str]) -> str:
    # `%` makes a pattern only of a target.
    left = " ".join(_escaped(name).replace("%", r"\%") for name in targets)
    return " \\\n  ".join([f"{left}:", *map(_escaped, inputs)]) + "\n"


def _escaped(name: str) -> str:
    if unwritable := re.search(r"[\x00-\x1f;|=]|\\$", name):
        raise FlagError(
            f"--depfile: Make's syntax cannot hold the {unwritable[0]!r} in {name!r}; rename it"
        )
    return re.sub(r"(\\*)([ #:])", r"\1\1\\\2", name).replace("$", "$$")
