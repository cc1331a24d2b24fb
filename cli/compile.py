"""`ascpy compile`."""

from pathlib import Path

import click

from ascpy.cli.report import files_from
from ascpy.cli.startup import import_xdsl
from ascpy.output import differences, leftovers, write_files


@click.command("compile")
@click.argument(
    "files",
    nargs=-1,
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
    "--op",
    metavar="NAME",
    help="Write the package of Scale, TileWithAxis, Cast or RepeatInterleave, in place of FILE.",
)
@click.option(
    "--kernel",
    "kernels",
    multiple=True,
    metavar="NAME",
    help="Compile only this kernel or operator.",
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
    op: str | None,
    kernels: tuple[str, ...],
    dtypes: tuple[str, ...],
    defines: tuple[str, ...],
    emit: str | None,
    stop_after: str | None,
    check: bool,
    strict: bool,
) -> None:
    """Write Ascend C for each entry kernel of each FILE, and a package for each operator."""
    if op is None and not files:
        raise click.UsageError("give a FILE, or a built-in operator with --op NAME")
    if op is not None and (files or kernels or dtypes or defines):
        raise click.UsageError("--op writes a whole package; drop FILE, --kernel, --dtype and -D")
    if check and output == "-":
        raise click.UsageError("--check compares with a folder; give one with -o")
    if stop_after and emit == "cpp":
        raise click.UsageError("--stop-after writes IR; drop --emit cpp")
    import_xdsl()
    from ascpy import driver
    from ascpy.frontend.flags import Flags

    stage = stop_after or (driver.LAST_STAGE if emit == "ir" else "")

    def work() -> driver.Outcome:
        request = driver.Request(kernels, Flags(dtypes, defines), stage, strict)
        if op is None:
            return driver.compile_files(files, request)
        return driver.compile_built_in(op, request)

    deliver(files_from(work), output, check)


def deliver(files: dict[str, str], output: str, check: bool) -> None:
    if output == "-":
        for name, text in files.items():
            click.echo(text if len(files) == 1 else f"// ----- {name}\n{text}", nl=False)
        return
    folder = Path(output)
    try:
        stale = leftovers(folder, files)
        if not check:
            for path in write_files(folder, files):
                click.echo(f"wrote {path}")
            for path in stale:
                path.unlink()
                click.echo(f"removed {path}")
        elif (diff := differences(folder, files)) or stale:
            click.echo(diff + "".join(f"{path} is no longer emitted\n" for path in stale), nl=False)
            click.echo(f"{output} is out of date; run this again without --check", err=True)
            raise SystemExit(1)
    except OSError as error:
        raise click.UsageError(f"cannot use {error.filename or output}: {error.strerror}") from None
