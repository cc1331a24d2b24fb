"""Lays statements out as indented lines."""

from collections.abc import Sequence

from ascpy.diagnostics import CompileError, position_of
from ascpy.emit.identifiers import string_literal
from ascpy.emit.statements import Statement
from ascpy.emit.verbatim import verbatim_lines

WIDTH = 100
INDENT = "    "
# Clang's limit is 256, and what a file puts around a function takes a few.
MAX_BRACES = 250


def _break_points(text: str) -> list[tuple[int, int]]:
    """Where, outside string literals, a new line may start; each with how unwelcome that is."""
    points, depth, in_string, escaped = [], 0, False, False
    for index, char in enumerate(text):
        before, after = text[index - 1], text[index + 1 : index + 2]
        if in_string:
            in_string, escaped = escaped or char != '"', not escaped and char == "\\"
        elif char == '"':
            in_string = True
        elif char in "([{":
            depth += 1
            if char == "(" and (before.isalnum() or before == ">") and after != ")":
                points.append((index + 1, 4 * depth + 1))
        elif char in ")]}":
            depth -= 1
        elif char in "<>" and before not in " <" and (before, after) != (">", " "):
            # Operators have spaces around them, so this is a template's bracket.
            depth += 2 if char == "<" else -2
        elif char == " " and before in ",;":
            points.append((index + 1, 4 * depth))
        elif char == " " and text[index - 2 : index] in ("&&", "||", " ?", " :"):
            points.append((index + 1, 4 * depth + 2))
        elif char == " " and text[index - 2 : index] in (" =", " +", " -", " *"):
            points.append((index + 1, 4 * depth + 3))
    return points


def wrapped(text: str, indent: str) -> list[str]:
    """Breaks a long line at its least nested commas and operators."""
    if len(indent) + len(text) <= WIDTH:
        return [indent + text]
    lines, start, points = [], 0, _break_points(text)
    margin = indent
    while len(margin) + len(text) - start > WIDTH:
        ahead = [point for point in points if point[0] > start]
        fitting = [point for point in ahead if len(margin) + point[0] - start <= WIDTH + 1]
        worthwhile = [point for point in fitting if point[0] - start > WIDTH // 5]
        if not ahead:
            break
        end, _ = min(reversed(worthwhile or fitting or ahead[:1]), key=lambda point: point[1])
        lines.append(margin + text[start:end].rstrip())
        start, margin = end, indent + 2 * INDENT
    return [*lines, margin + text[start:]]


def lines_of(statements: Sequence[Statement], checked: bool) -> list[str]:
    """For the CPU model, each statement stays on one line and says where it came from."""
    lines: list[str] = []

    def add(text: str, indent: str, statement: Statement) -> None:
        if statement.is_verbatim:
            lines.extend(verbatim_lines(text, statement.location, indent, checked))
        elif checked:
            file, line, _ = position_of(statement.location)
            lines.extend([f"#line {max(line, 1)} {string_literal(file)}", indent + text])
        else:
            lines.extend(wrapped(text, indent))

    def visit(block: Sequence[Statement], indent: str) -> None:
        if block and len(indent) > MAX_BRACES * len(INDENT):
            raise CompileError(
                f"this is in more than {MAX_BRACES} blocks, too many for the device's compiler",
                "move the inner part into a helper, or write the tests as separate `if`s",
                block[0].location,
            )
        for statement in block:
            if statement.body is None:
                add(statement.text, indent, statement)
                continue
            opening = ""
            while True:
                add(f"{opening}{statement.text} {{", indent, statement)
                visit(statement.body or (), indent + INDENT)
                rest = statement.otherwise
                if len(rest) != 1 or rest[0].is_verbatim or not rest[0].text.startswith("if ("):
                    break
                opening, statement = "} else ", rest[0]
            if rest:
                lines.append(indent + "} else {")
                visit(rest, indent + INDENT)
            lines.append(indent + "}" + statement.tail)

    visit(statements, INDENT)
    return lines
