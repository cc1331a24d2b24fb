"""Turns what the driver did into messages and an exit status."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ascpy.driver.compiling import Outcome


def files_from(work: Callable[[], "Outcome"]) -> dict[str, str]:
    return outcome_of(work).files


def outcome_of(work: Callable[[], "Outcome"]) -> "Outcome":
    """Prints the messages, and exits unless the work succeeded."""
    from ascpy.driver.flags import FlagError

    try:
        # What a kernel file prints must not end up in generated code.
        with redirect_stdout(sys.stderr):
            outcome = work()
    except FlagError as error:
        raise click.UsageError(str(error)) from None
    for message in outcome.messages:
        click.echo(message, err=True)
    if outcome.failed:
        raise SystemExit(2 if outcome.wrong_call else 1)
    return outcome
