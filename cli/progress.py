"""A progress bar on standard error, drawn only if that is a terminal."""

import os
import sys

import click

_BAR_WIDTH = 30
_ERASE_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, total: int) -> None:
        self.total = total
        self.visible = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def show(self, done: int) -> None:
        if self.visible:
            bar = "#" * (_BAR_WIDTH * done // self.total)
            line = f"{done:{len(str(self.total))}}/{self.total} files [{bar:-<{_BAR_WIDTH}}]"
            # A line that wrapped could not be erased. A new terminal has no width.
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            click.echo(_ERASE_LINE + line[: columns - 1], err=True, nl=False)

    def erase(self) -> None:
        if self.visible:
            click.echo(_ERASE_LINE, err=True, nl=False)

    def say(self, text: str) -> None:
        """Prints whole lines in the bar's place."""
        if text:
            self.erase()
            click.echo(text.removesuffix("\n"), err=True)
