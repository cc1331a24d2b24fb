"""`ascpy opt`."""

from typing import TextIO

import click

from ascpy import driver
from ascpy.cli.report import outcome_of


@click.command("opt")
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"))
@click.option(
    "-p", "--passes", default="", metavar="PASS,PASS", help="The passes to run, in order."
)
@click.help_option("-h", "--help")
def opt_command(file: TextIO, passes: str) -> None:
    """Run passes on the IR in FILE (- reads standard input), and print the result."""
    names = passes.replace(",", " ").split()
    source = getattr(file, "name", "<stdin>")
    for text in outcome_of(lambda: driver.optimise(file.read(), source, names)).files.values():
        click.echo(text, nl=False)
