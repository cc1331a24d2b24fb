"""`ascpy info`."""

import shutil

import click

from ascpy import __version__
from ascpy.dialects import target


@click.command("info")
@click.help_option("-h", "--help")
def info_command() -> None:
    """Show the version, the target's limits, the compilers found and the cache folder."""
    from ascpy.runtime.cache import cache_dir
    from ascpy.runtime.toolchain import find_compiler

    rows = {
        "ascpy": __version__,
        "target": target.NAME,
        "unified buffer": f"{target.UB_BYTES} bytes",
        "vector length": f"{target.VECTOR_BYTES} bytes, in blocks of {target.BLOCK_BYTES}",
        "buffers": f"{target.MAX_BUFFERS}, of which {target.MAX_QUEUE_BUFFERS} in queues",
        "cores per launch": f"up to {target.MAX_CORES}",
        "C++ compiler": find_compiler() or "not found; install g++ or set CXX to run kernels",
        "bisheng": shutil.which("bisheng")
        or "not found; it builds for the NPU and comes with CANN",
        "cache": cache_dir(),
    }
    for name, value in rows.items():
        click.echo(f"{name + ':':<18}{value}")
