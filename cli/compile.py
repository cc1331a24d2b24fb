"""`ascpy compile`."""

from pathlib import Path

import click

from ascpy.cli.report import files_from
from ascpy.output import differences, write_files


@click.command("compile")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option(
    "-o",
    "--output",
    default="generated",
    metavar="DIR",
    show_default=True,
    help="Where to write; - prints.",
)
@click.option(
    "--kernel", "kernels", multiple=True, metavar="NAME", help="Compile only this kernel."
)
@click.option(
    "--dtype",
    "dtypes",
    multiple=True,
    metavar="[ARG=]T",
    help="The dtype of every bare GlobalAddress, or of one.",
)
@click.option(
    "-D", "defines", multiple=True, metavar="NAME=VALUE", help="The value of a ConstExpr parameter."
)
@click.option("--emit", type=click.Choice(["cpp", "ir"]), help="Write C++ (the default) or IR.")
@click.option(
    "--stop-after", metavar="PASS", help="Write the IR after this pass; `trace` is before any."
)
@click.option(
    "--check", is_flag=True, help="Write nothing; print a diff and exit 1 if DIR is out of date."
)
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
@click.help_option("-h", "--help")
def compile_command(
    files: tuple[Path, ...],
    output: str,
    kernels: tuple[str, ...],
    dtypes: tuple[str, ...],
    defines: tuple[str, ...],
    emit: str | None,
    stop_after: str | None,
    check: bool,
    strict: bool,
) -> None:
    """Write Ascend C for each entry kernel of each FILE."""
    if check and output == "-":
        raise click.UsageError("--check compares with a folder; give one with -o")
    if stop_after and emit == "cpp":
        raise click.UsageError("--stop-after writes IR; drop --emit cpp")
    from ascpy import driver
    from ascpy.frontend.flags import Flags

    stage = stop_after or (driver.LAST_STAGE if emit == "ir" else "")
    emitted = files_from(
        lambda: driver.compile_files(
            files, driver.Request(kernels, Flags(dtypes, defines), stage, strict)
        )
    )
    deliver(emitted, output, check)


def deliver(files: dict[str, str], output: str, check: bool) -> None:
    if output == "-":
        for name, text in files.items():
            click.echo(text if len(files) == 1 else f"// ----- {name}\n{text}", nl=False)
        return
    try:
        if check and (diff := differences(Path(output), files)):
            click.echo(diff, nl=False)
            click.echo(f"{output} is out of date; run this again without --check", err=True)
            raise SystemExit(1)
        for path in () if check else write_files(Path(output), files):
            click.echo(f"wrote {path}")
    except OSError as error:
        raise click.UsageError(f"cannot use {error.filename or output}: {error.strerror}") from None
