"""Reads IR text. Damaged text of any kind gets a `ParseError`, and gets it quickly."""

import bisect
import os
import re
from collections.abc import Callable
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span

from ascpy.dialects.asc import registry
from ascpy.dialects.asc.base import location
from ascpy.dialects.asc.control import LoopOp, OnceOp
from ascpy.dialects.asc.depth import MAX_DEPTH, headroom
from ascpy.dialects.asc.types import AscType
from ascpy.dialects.saved import migration
from ascpy.dialects.tile import registry as tile_registry

# What a file may hold. Their ops derive from `AscOp`, and their types from `AscType`.
DIALECTS: dict[str, Callable[[], Dialect]] = {
    "asc": registry.dialect,
    "tile": tile_registry.dialect,
}
FORMAT_VERSION = 2
# Enough for any float64.
MAX_DIGITS = 400
MAX_TYPE_PARTS = 100_000
# Passes add a few regions to those of a trace.
MAX_REGIONS = MAX_DEPTH + 50
MAX_BRACKETS = 100
# Synchronising loops takes time that grows with the square of their depth.
MAX_LOOPS = 100

_VERSION_LINE = re.compile(r"\s*// asc IR, format 0*([0-9]{1,18})")
_COMMENT = r"//[^\n]*+"
_STRING = r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+(?P<end>"|\\.|)'
_NUMBER = rf"(?<![\w$.])(?P<number>[0-9]\w{{{MAX_DIGITS},}}+)"
_BRACKET = r"->|[][(){}<>]"
_OP_NAME = re.compile(r'(?:%[^=\n]*+=\s*+)?"?([\w.]*+)')


def format_version(text: str) -> int:
    """The format that a text says it has. One that does not say may be of any age."""
    stated = _VERSION_LINE.match(text)
    return int(stated[1]) if stated else 1


def _require_sound_tokens(source: Input[str]) -> None:
    """xDSL's lexer takes exponential time to give up on a string."""
    regions = brackets = 0
    for token in re.finditer(f"{_COMMENT}|{_STRING}|{_NUMBER}|{_BRACKET}", source.content):
        whole = Span(token.start(), token.end(), source)
        regions += {"{": 1, "}": -1}.get(token[0], 0)
        brackets += {"(": 1, "[": 1, "<": 1, ")": -1, "]": -1, ">": -1}.get(token[0], 0)
        if regions > MAX_REGIONS or brackets > MAX_BRACKETS:
            limits = f"{MAX_REGIONS:,} regions and {MAX_BRACKETS} brackets"
            raise ParseError(whole, f"this is nested too deeply; the limits are {limits}")
        if token["number"]:
            raise ParseError(whole, f"this number has more than {MAX_DIGITS} digits")
        if token["end"] is not None and "\N{REPLACEMENT CHARACTER}" in token[0]:
            raise ParseError(whole, "this string has bytes that are not UTF-8")
        if token["end"] == "":
            raise ParseError(whole, "this string is not closed on its line")
        if token["end"] not in (None, '"'):
            escape = Span(*token.span("end"), source)
            raise ParseError(escape, r"a string's escapes are \n, \t, \", \\ and two hex digits")


@cache
def _parts(kind: AscType) -> int:
    return sum(_parts(each) if isinstance(each, AscType) else 1 for each in kind.data)


class _Parser(Parser):
    """Leaves out the builtin types, and the attributes that no op has. A few bytes of them, such
    as `dense<0> : tensor<99999999999xi8>`, can take any time and memory."""

    def __init__(self, context: Context, source: Input[str]) -> None:
        super().__init__(context, source.content, source.name)
        self.source, self.loops = source, 0
        self.line_starts = [0, *(end.end() for end in re.finditer("\n", source.content))]

    def parse_optional_type(self) -> TypeAttribute | None:
        if self.source.at(start := self.pos) != "!":
            return None
        kind = super().parse_optional_type()
        # Each alias can double it.
        if isinstance(kind, AscType) and _parts(kind) > MAX_TYPE_PARTS:
            self.raise_error(f"this type has more than {MAX_TYPE_PARTS:,} parts", start)
        return kind

    def parse_optional_attribute(self) -> Attribute | None:
        if self.source.at(self.pos) in ("#", '"', "["):
            return super().parse_optional_attribute()
        return self.parse_optional_type()

    def parse_operation(self) -> Operation:
        start = self.pos
        named = _OP_NAME.match(self.source.content, start)
        kind = named and self.ctx.get_optional_op(named[1])
        is_loop = kind is not None and issubclass(kind, LoopOp) and kind is not OnceOp
        self.loops += is_loop
        if self.loops > MAX_LOOPS:
            self.raise_error(f"loops are nested too deeply; the limit is {MAX_LOOPS}")
        op = super().parse_operation()
        self.loops -= is_loop
        given = op.location
        if not isinstance(given, FileLineColLoc):
            line = bisect.bisect(self.line_starts, start)
            op.location = location(self.source.name, line, start - self.line_starts[line - 1] + 1)
        elif "\0" in given.filename.data:
            self.raise_error("this op's location is not a file's name", start)
        else:
            # An error quotes the file that is named, which must not be a device such as /dev/zero.
            name = os.path.basename(given.filename.data)
            op.location = location(name, given.line.data, given.column.data)
        return op


@cache
def _context(is_former: bool) -> Context:
    context = Context()
    dialects = [load() for load in DIALECTS.values()]
    attributes = [each for dialect in dialects for each in dialect.attributes]
    attributes += (IntAttr, *migration.FORMER_ATTRIBUTES * is_former)
    for attribute in {each.name: each for each in attributes}.values():
        context.load_attr_or_type(attribute)
    context.load_op(ModuleOp)
    for op in [each for dialect in dialects for each in dialect.operations]:
        context.load_op(op)
    return context


@headroom()
def parse_module(text: str, filename: str) -> ModuleOp:
    source = Input(text, filename)
    _require_sound_tokens(source)
    is_former = format_version(text) < FORMAT_VERSION
    parser = _Parser(_context(is_former), source)
    try:
        module = parser.parse_module()
    except ParseError:
        raise
    except RecursionError:
        parser.raise_error("this is nested too deeply to read")
    except Exception as error:
        parser.raise_error(f"this is not valid IR: {error}")
    if is_former:
        migration.upgrade(module)
    return module
