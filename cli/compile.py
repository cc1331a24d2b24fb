"""`ascpy compile`."""

from pathlib import Path

import click

from ascpy import driver
from ascpy.cli.report import follow, outcome_of
from ascpy.output import (
    ForeignFilesError,
    differences,
    leftovers,
    replace_generated,
    require_replaceable,
)

# As the context's object, it says that the process ends with the command.
OWN_PROCESS = object()


@click.command("compile")
@click.argument(
    "files",
    nargs=-1,
    metavar="FILE...",
    type=click.Path(readable=False, path_type=Path),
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
    help="Write the package of Scale, TileWithAxis, Cast or RepeatInterleave, in place of FILE. "
    "Once installed, it stands in for CANN's own.",
)
@click.option(
    "--op-name",
    metavar="NAME",
    help="Emit the operator under another name, such as MyCast, so that it replaces nothing.",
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
    help="The dtype of every bare Tensor and GlobalAddress, or of one.",
)
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="[ARG=]LENGTHS",
    help="A typical shape, such as 4096x128, of every Tensor or of one.",
)
@click.option(
    "-D", "defines", multiple=True, metavar="NAME=VALUE", help="The value of a ConstExpr parameter."
)
@click.option(
    "--tuned",
    multiple=True,
    metavar="NAME=VALUE",
    help="Which stored choice of @asc.autotune to take: a value of its key, `cores` or `device`.",
)
@click.option(
    "--project", is_flag=True, help="Add launchers, PyTorch operators and CMake, to ship a library."
)
@click.option(
    "--project-name",
    metavar="NAME",
    help="Of that library and its torch.ops namespace; by default FILE's name, or `kernels`.",
)
@click.option("--emit", type=click.Choice(["cpp", "ir"]), help="Write C++ (the default) or IR.")
@click.option(
    "--stop-after", metavar="PASS", help="Write the IR after this pass; `trace` is before any."
)
@click.option(
    "--check", is_flag=True, help="Write nothing; print a diff and exit 1 if DIR is out of date."
)
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=0),
    default=1,
    metavar="N",
    help="Compile N files at once; 0 is one for each core.",
)
@click.option(
    "--depfile",
    type=click.Path(dir_okay=False, path_type=Path),
    help="List the Python files that the output depends on, for Make or Ninja.",
)
@click.option(
    "--depfile-target",
    metavar="NAME",
    help="The depfile's target, such as a stamp, in place of the generated files.",
)
@click.help_option("-h", "--help")
def compile_command(
    files: tuple[Path, ...],
    output: str,
    op: str | None,
    op_name: str | None,
    kernels: tuple[str, ...],
    dtypes: tuple[str, ...],
    shapes: tuple[str, ...],
    defines: tuple[str, ...],
    tuned: tuple[str, ...],
    project: bool,
    project_name: str | None,
    emit: str | None,
    stop_after: str | None,
    check: bool,
    strict: bool,
    jobs: int,
    depfile: Path | None,
    depfile_target: str | None,
) -> None:
    """Write Ascend C for each entry kernel of each FILE, and a package for each operator."""
    if op is None and not files:
        raise click.UsageError("give a FILE, or a built-in operator with --op NAME")
    if op is not None and (files or kernels or dtypes or shapes or defines or tuned):
        raise click.UsageError(
            "--op writes a whole package; drop FILE, --kernel, --dtype, --shape, --tuned and -D"
        )
    if project and op is not None:
        raise click.UsageError("an operator's package has its own CMake; drop --project")
    if project and (stop_after or emit == "ir"):
        raise click.UsageError("--project builds C++; drop --emit ir and --stop-after")
    if project_name is not None and not project:
        raise click.UsageError("--project-name needs --project")
    if check and output == "-":
        raise click.UsageError("--check compares with a folder; give one with -o")
    if stop_after and emit == "cpp":
        raise click.UsageError("--stop-after writes IR; drop --emit cpp")
    if depfile and (check or output == "-"):
        raise click.UsageError("--depfile describes written files; drop --check and -o -")
    if depfile and (str(depfile) == "-" or depfile.is_symlink()):
        raise click.UsageError(f"--depfile replaces a plain file, which {depfile} is not")
    if depfile_target and not depfile:
        raise click.UsageError("--depfile-target needs --depfile FILE")
    ir = bool(stop_after) or emit == "ir"
    unlisted: dict[Path, str] = {}

    def work() -> driver.Outcome:
        name = driver.project.project_name(project_name, files) if project else None
        flags = driver.Flags(dtypes, defines, shapes, tuned)
        request = driver.Request(kernels, flags, ir, stop_after, strict, project, op_name)
        if op is None:
            outcome = _compile_files(driver.distinct(files), request, jobs)
        else:
            outcome = driver.compile_built_in(op, request)
        if name and not outcome.failed:
            driver.project.add_shared_files(outcome, name)
        if depfile and not outcome.failed:
            unlisted[depfile] = driver.depfile_for(outcome, Path(output), depfile, depfile_target)
        return outcome

    deliver(outcome_of(work).files, output, check, project, unlisted)


def _compile_files(paths: list[Path], request: "driver.Request", jobs: int) -> "driver.Outcome":
    """Each file gets a process. For a single one, the command's own will do."""
    tree = driver.Tree(request)
    if len(paths) == 1 and click.get_current_context().obj is OWN_PROCESS:
        tree.add(driver.compile_file(paths[0], request))
    else:
        follow(driver.compile_apart(paths, request, jobs), len(paths), tree)
    tree.finish()
    return tree


def deliver(
    files: dict[str, str], output: str, check: bool, project: bool, unlisted: dict[Path, str]
) -> None:
    """`unlisted` is written with the files, silently, and is dated now even if unchanged."""
    if output == "-":
        for name, text in files.items():
            click.echo(text if len(files) == 1 else f"// ----- {name}\n{text}", nl=False)
        return
    folder = Path(output)
    try:
        stale = leftovers(folder, files)
        if project:
            stale += driver.project.former_files(folder, files)
        if check:
            _check(folder, files, stale)
            return
        # Relative to nothing, so that an error names each file as it was given.
        texts = {folder / name: text for name, text in files.items()} | unlisted
        for path in replace_generated(Path(), {str(p): text for p, text in texts.items()}, stale):
            if path not in unlisted:
                click.echo(f"wrote {path}")
        for path in unlisted:
            path.touch()
        for path in stale:
            click.echo(f"removed {path}")
    except ForeignFilesError as error:
        raise click.UsageError(f"{error}. Nothing was written") from None
    except OSError as error:
        raise click.UsageError(f"cannot use {error.filename or output}: {error.strerror}") from None


def _check(folder: Path, files: dict[str, str], stale: list[Path]) -> None:
    if (diff := differences(folder, files)) or stale:
        click.echo(diff + "".join(f"{path} is no longer emitted\n" for path in stale), nl=False)
        fix = "run this again without --check"
        try:
            require_replaceable(folder, files)
        except ForeignFilesError as error:
            fix = f"without --check, {error}"
        click.echo(f"{folder} is out of date; {fix}", err=True)
        raise SystemExit(1)
