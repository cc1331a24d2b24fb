"""Renders a module's files."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import jinja2
from xdsl.dialects.builtin import ModuleOp

from ascpy.dialects.asc.depth import headroom
from ascpy.emit import cpp, layout
from ascpy.emit.identifiers import identifier, string_literal
from ascpy.emit.unit import KernelUnit
from ascpy.templates import template_environment


class Emitted(NamedTuple):
    files: dict[str, str]
    # The kernel's name in C++.
    entry: str


def _each(items: Iterable[object], pattern: str) -> list[cpp.Name]:
    """For a template to make one operand of each item."""
    return [cpp.Name(pattern.format(item)) for item in items]


@cache
def _environment() -> jinja2.Environment:
    environment = template_environment()
    environment.globals |= {"cpp": cpp, "INDENT": layout.INDENT}
    environment.filters |= {"line": layout.line, "wrapped": layout.wrapped}
    environment.filters |= {"verbatim": layout.verbatim, "kind": lambda node: type(node).__name__}
    environment.filters |= {"quoted": string_literal, "identifier": identifier, "each": _each}
    return environment


@headroom()
def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def emit(module: ModuleOp, checked: bool = False) -> Emitted:
    """`checked` adds what the CPU model needs: `#line` and assertions."""
    unit = KernelUnit(module, checked)
    return Emitted(files_of(unit), unit.entry)


def files_of(unit: KernelUnit) -> dict[str, str]:
    header = f"{unit.name}_tiling.h" if unit.header_structs else ""
    files = {f"{unit.name}.cpp": render("kernel/kernel.cpp.j2", unit=unit, header=header)}
    if header:
        files[header] = render("kernel/tiling.h.j2", structs=unit.header_structs, source="kernel")
    return files
