"""What `ascpy opt` does: runs passes on IR text, which may be damaged in any way."""

import linecache
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.utils.exceptions import ParseError

from ascpy.diagnostics import CompileError, Position
from ascpy.dialects.asc.base import InvalidOpError
from ascpy.dialects.asc.verifier import verify
from ascpy.dialects.saved import FORMAT_VERSION, format_version, parse_module, print_module
from ascpy.passes.pipeline import run_pipeline

_COMPARE = "`ascpy compile --emit ir` writes valid IR to compare with"


def after_passes(text: str, filename: str, passes: Sequence[str]) -> str:
    """Raises CompileError, whatever is wrong with the text."""
    # An error quotes its line, and a pipe cannot be read again.
    linecache.cache[filename] = len(text), None, text.split("\n"), filename
    start = Position(filename, 1)
    if format_version(text) > FORMAT_VERSION:
        message = f"this IR has format {format_version(text)}, which is newer than this ascpy"
        raise CompileError(message, "upgrade ascpy", start)
    with _refusing("this is not valid IR", _COMPARE, start):
        module = parse_module(text, filename)
        verify(module)
    for name in passes:
        fix = f"give it the IR that `ascpy compile --stop-after` writes for the pass before {name}"
        with _refusing(f"{name} cannot work on this IR", fix, start):
            run_pipeline(module, [name])
    with _refusing("this IR cannot be printed", _COMPARE, start):
        return print_module(module, parsed_from=filename)


@contextmanager
def _refusing(problem: str, fix: str, start: Position) -> Iterator[None]:
    """Passes take for granted what only the tracer makes sure of, so any exception is a refusal."""
    try:
        yield
    except CompileError:
        raise
    except ParseError as error:
        where = error.span.get_location()
        before = linecache.getline(start.file, where.line)[: where.col - 1]
        position = Position(start.file, where.line, len(before.encode()) + 1)
        raise CompileError(error.msg, fix, position) from None
    except InvalidOpError as error:
        raise CompileError(str(error), fix, error.op.location) from None
    except RecursionError:
        raise CompileError(f"{problem}: it is nested too deeply", "nest it less", start) from None
    except Exception as error:
        raise CompileError(f"{problem}: {type(error).__name__}: {error}", fix, start) from None
