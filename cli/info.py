"""`ascpy info`."""

import click

import ascpy
from ascpy import driver


@click.command("info")
@click.help_option("-h", "--help")
def info_command() -> None:
    """Show the version, the target's limits, the compilers found and the build cache."""
    try:
        rows = driver.describe_installation()
    except ascpy.ToolchainError as error:
        raise click.UsageError(str(error)) from None
    for name, value in rows.items():
        click.echo(f"{name + ':':<18}{value}")
