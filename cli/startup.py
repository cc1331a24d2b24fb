"""Imports xDSL quickly, which is the largest cost of a small compile."""

import dataclasses
from functools import cache
from importlib import import_module


def import_xdsl() -> None:
    """Half the methods that its dataclasses generate have the same source; compile those once."""
    compiled = cache(lambda source: compile(source, "<string>", "exec"))
    vars(dataclasses)["exec"] = lambda source, *scopes: exec(compiled(source), *scopes)
    try:
        import_module("xdsl.passes")
    finally:
        del vars(dataclasses)["exec"]
