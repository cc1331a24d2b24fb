"""`ascpy check`."""

from pathlib import Path

import click

from ascpy import driver

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("check")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--entry", help="The kernel to build, such as add<half>. By default, each one.")
@click.option("-I", "folders", multiple=True, type=_FOLDER, help="A folder to include from.")
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="A macro.")
@click.option(
    "--key", metavar="N | NAME=N,...", help="An operator's tiling key, or its template arguments."
)
@click.option("--dtype", "dtypes", multiple=True, metavar="ARG=T", help="An operator's dtype.")
@click.option("-v", "--verbose", is_flag=True, help="Also show the C++ compiler's own messages.")
@click.help_option("-h", "--help")
def check_command(
    paths: tuple[Path, ...],
    entry: str | None,
    folders: tuple[Path, ...],
    defines: tuple[str, ...],
    key: str | None,
    dtypes: tuple[str, ...],
    verbose: bool,
) -> None:
    """Build Ascend C against the CPU model, and say in one line what is missing.

    Each of PATHS is a .cpp or .asc file, or an operator's folder.
    """
    failed = False
    for path in paths:
        try:
            verdict = driver.check(path, entry, folders, defines, key, dtypes)
        except driver.FlagError as error:
            raise click.UsageError(str(error)) from None
        click.echo(f"{click.format_filename(path)}: {verdict.line}")
        if verbose and verdict.details:
            click.echo(verdict.details, err=True)
        failed |= not verdict.builds
    raise SystemExit(int(failed))
