"""Turns what the driver did into messages and an exit status."""

import os
import sys
from collections.abc import Callable, Generator
from contextlib import closing, redirect_stdout

import click

from ascpy import driver

_ERASE_LINE = "\r\x1b[K"


def outcome_of(work: Callable[[], "driver.Outcome"]) -> "driver.Outcome":
    """Prints the messages, and exits unless the work succeeded."""
    try:
        # What a kernel file prints must not end up in generated code.
        with redirect_stdout(sys.stderr):
            outcome = work()
    except driver.FlagError as error:
        raise click.UsageError(str(error)) from None
    for message in outcome.messages:
        click.echo(message, err=True)
    if outcome.failed:
        raise SystemExit(2 if outcome.wrong_call else 1)
    return outcome


def follow(
    parts: Generator["driver.FileOutcome", None, None], count: int, tree: "driver.Tree"
) -> None:
    """Adds each file to the tree as it comes, and prints its messages above a progress bar."""
    hidden = not sys.stderr.isatty() or os.environ.get("TERM") == "dumb"
    bar = click.progressbar(parts, count, "files", hidden, show_pos=True, width=0, file=sys.stderr)
    with closing(parts), bar:
        for part in bar:
            tree.add(part)
            for text in filter(None, [part.printed, *tree.messages]):
                click.echo(_ERASE_LINE * (not hidden) + text.removesuffix("\n"), err=True)
            tree.messages.clear()
