"""Jinja templates of every emitted file."""

import sys
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

import jinja2


class _Bytecode(jinja2.FileSystemBytecodeCache):
    """Kept beside compiled modules; as for those, a folder that is read-only is no fault."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def template_environment(autoescape: bool = False) -> jinja2.Environment:
    """A new one, to which the caller may add filters."""
    pattern = f"%s.{sys.implementation.cache_tag}.jinja-{jinja2.__version__}"
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        bytecode_cache=_Bytecode(str(Path(cache_from_source(__file__)).parent), pattern),
        undefined=jinja2.StrictUndefined,
        autoescape=autoescape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,
    )
