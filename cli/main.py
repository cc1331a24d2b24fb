"""The `ascpy` command."""

import atexit
import gc
import sys

import click

from ascpy import __version__
from ascpy.cli.check import check_command
from ascpy.cli.compile import OWN_PROCESS, compile_command
from ascpy.cli.info import info_command
from ascpy.cli.opt import opt_command

_INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            # click would give the status of a compile error.
            click.echo("\nAborted!", err=True)
            raise SystemExit(_INTERRUPTED) from None


@click.group(cls=_Commands, commands=[compile_command, check_command, opt_command, info_command])
@click.version_option(__version__, prog_name="ascpy")
@click.help_option("-h", "--help")
def main() -> None:
    """Compile Python kernels to Ascend C for the Ascend 950.

    Exit status: 0 done, 1 a compile error or stale output, 2 a wrong call.
    """


def run() -> None:
    """The command as a whole process. Another program calls `main`."""
    # A compile makes many objects and frees few, so collecting them only costs time.
    gc.disable()
    # The last handler to run. It spares Python's exit a walk over all of them.
    atexit.register(gc.freeze)
    try:
        main(prog_name="ascpy", obj=OWN_PROCESS)
    except SystemExit as leaving:
        if leaving.code != _INTERRUPTED:
            raise
        # A shell's loop stops at Ctrl-C only if the command dies of the signal, as it now will.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt from None
    finally:
        # What a kernel file prints at exit must not end up in generated code.
        sys.stdout = sys.stderr
