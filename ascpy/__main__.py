"""`python -m ascpy`."""

from ascpy.cli.main import run

run()
