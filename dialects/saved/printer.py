"""Prints a module as the text that `reader` opens."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from xdsl.dialects.builtin import FileLineColLoc, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.printer import Printer

from ascpy.dialects.asc.attributes import print_literal
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.control import FuncOp, LoopOp
from ascpy.dialects.asc.depth import headroom
from ascpy.dialects.saved.reader import FORMAT_VERSION

# A long `elif` chain would otherwise be mostly spaces.
_MAX_INDENT = 40


class _Printer(Printer):
    unlocated = ""
    depth = 0

    @contextmanager
    def indented(self, amount: int = 1) -> Iterator[None]:
        self.depth += 1
        with super().indented(amount if self.depth <= _MAX_INDENT else 0):
            yield
        self.depth -= 1

    def print_op(self, op: Operation) -> None:
        super().print_op(op)
        where = op.location
        if isinstance(where, FileLineColLoc) and where.filename.data != self.unlocated:
            # The file's name alone, so that the text is the same from any folder.
            self.print_string(" loc(")
            print_literal(self, os.path.basename(where.filename.data))
            self.print_string(f":{where.line.data}:{where.column.data})")


@headroom()
def print_module(module: ModuleOp, parsed_from: str = "") -> str:
    """An op that named no location in `parsed_from` got its place there; that is not printed."""
    for op in all_ops(module):
        named: Iterable[tuple[SSAValue, str | None]] = zip(op.results, [op.label], strict=False)
        if isinstance(op, FuncOp):
            named = zip(op.body.args, op.names, strict=True)
        elif isinstance(op, LoopOp):
            named = zip(op.body.args, [op.label], strict=False)
        for value, name in named:
            _hint(value, name)
    stream = io.StringIO()
    printer = _Printer(stream)
    printer.unlocated = parsed_from
    printer.print_op(module)
    return f"// asc IR, format {FORMAT_VERSION}\n{stream.getvalue()}\n"


def _hint(value: SSAValue, name: str | None) -> None:
    # xDSL tells equal hints apart with a numeric suffix, so a hint must not end in one.
    usable = name is not None and name.isascii() and name.isidentifier()
    value.name_hint = (re.sub(r"(_\d+)+$", "", name or "") or None) if usable else None
