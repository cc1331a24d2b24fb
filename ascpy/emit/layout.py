"""Lays the nodes of one statement out as lines, for the templates."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from ascpy.diagnostics import INLINE_MARK, CompileError, position_of
from ascpy.emit.cpp import Mark, Node, Part, Verbatim
from ascpy.emit.identifiers import string_literal

WIDTH = 100
INDENT = "    "
# Clang's limit is 256, and what a file puts around a function takes a few.
MAX_BRACES = 250
# To break one bracket further in costs more than to break at any operator.
_COST_OF_NESTING = 4
# A raw or a continued string literal of an author's, of which indentation would become a part.
_LONG_STRING = re.compile(r'R"[^\s()]*\(|".*\\\n')


def _leaves(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        yield from _leaves(part.parts) if isinstance(part, Node) else (part,)


def _break_points(parts: Sequence[Part]) -> Iterator[tuple[int, int]]:
    """Where a new line may start, and how unwelcome that is."""
    offset = nesting = 0
    for leaf in _leaves(parts):
        offset += len(leaf)
        if isinstance(leaf, Mark):
            nesting += leaf.nesting
            if leaf.cost is not None:
                yield offset, _COST_OF_NESTING * nesting + leaf.cost


def wrapped(parts: Sequence[Part], depth: int = 0) -> str:
    """Indents a line, and breaks a long one at its least nested commas and operators."""
    text, margin = "".join(map(str, parts)), INDENT * depth
    if len(margin) + len(text) <= WIDTH:
        return margin + text
    lines, start, ahead = [], 0, list(_break_points(parts))
    while ahead and len(margin) + len(text) - start > WIDTH:
        fitting = [point for point in ahead if len(margin) + point[0] - start <= WIDTH + 1]
        worthwhile = [point for point in fitting if point[0] - start > WIDTH // 5]
        end, _ = min(reversed(worthwhile or fitting or ahead[:1]), key=lambda point: point[1])
        lines.append(margin + text[start:end].rstrip())
        start, margin = end, INDENT * (depth + 2)
        ahead = [point for point in ahead if point[0] > start]
    return "\n".join([*lines, margin + text[start:]])


def _origin(location: Any, depth: int, checked: bool) -> str:
    if depth > MAX_BRACES:
        raise CompileError(
            f"this is in more than {MAX_BRACES} blocks, too many for the device's compiler",
            "move the inner part into a helper, or write the tests as separate `if`s",
            location,
        )
    if not checked:
        return ""
    file, number, _ = position_of(location)
    return f"#line {max(number, 1)} {string_literal(file)}"


def line(parts: Sequence[Part], location: Any, depth: int, checked: bool) -> str:
    """For the CPU model, a statement stays on one line and says where it came from."""
    if origin := _origin(location, depth, checked):
        return f"{origin}\n{INDENT * depth}{''.join(map(str, parts))}"
    return wrapped(parts, depth)


def verbatim(statement: Verbatim, depth: int, checked: bool, *ending: str) -> str:
    """For the CPU model, `ending` follows, and every line says that it came from the call."""
    code, margin = statement.code, INDENT * depth
    if _LONG_STRING.search(code):
        lines = [margin + code.strip()]
    else:
        indented = textwrap.indent(textwrap.dedent(code).strip("\n").rstrip(), margin)
        lines = re.split(r"(?<!\\)\n", indented)
    if origin := _origin(statement.location, depth, checked):
        lines = [f"{origin}  {INLINE_MARK}\n{own}" for own in (*lines, *ending)]
    return "\n".join(lines)
