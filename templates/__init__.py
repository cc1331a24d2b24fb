"""Jinja templates of every emitted file."""

from pathlib import Path

import jinja2


def template_environment(autoescape: bool = False) -> jinja2.Environment:
    """A new one, to which the caller may add filters."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        autoescape=autoescape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,
    )
