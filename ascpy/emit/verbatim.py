"""The C++ of `asc.inline`."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import INLINE_MARK, position_of
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.emit.expressions import Expressions
from ascpy.emit.identifiers import string_literal
from ascpy.emit.precedence import PRIMARY

# A raw or a continued string literal, of which indentation would become a part.
_LONG_STRING = re.compile(r'R"[^\s()]*\(|".*\\\n')


def _argument(spell: Expressions, value: SSAValue) -> str:
    """A variable is cast to its own type: the passes rely on C++ being unable to assign to it."""
    expression, owner = spell.of(value), value.owner
    is_variable = isinstance(owner, Block) or (
        type(owner) is values.LoadOp and value not in spell.known
    )
    if is_variable and isinstance(value.type, types.ScalarType):
        return f"static_cast<{spell.unit.types.of(value.type)}>({expression.text})"
    return expression.within(PRIMARY)


def substituted(op: IntrinsicOp, spell: Expressions) -> str:
    """A `$n` beyond the arguments stays as it is."""
    texts = {str(n): _argument(spell, value) for n, value in enumerate(op.inputs[1:])}
    return re.sub(r"\$(\d+)", lambda match: texts.get(match[1], match[0]), op.const("code"))


def verbatim_lines(
    code: str, location: Any, indent: str, checked: bool, ending: Sequence[str] = ()
) -> Sequence[str]:
    """For the CPU model, `ending` follows, and every line says that it came from the call."""
    if _LONG_STRING.search(code):
        lines = [indent + code.strip()]
    else:
        indented = textwrap.indent(textwrap.dedent(code).strip("\n").rstrip(), indent)
        lines = re.split(r"(?<!\\)\n", indented)
    if not checked:
        return lines
    file, line, _ = position_of(location)
    origin = f"#line {max(line, 1)} {string_literal(file)}  {INLINE_MARK}"
    return [text for own in (*lines, *ending) for text in (origin, own)]
