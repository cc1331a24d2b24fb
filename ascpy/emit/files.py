"""Renders a module's files."""

from functools import cache
from typing import Any, NamedTuple

import jinja2
from xdsl.dialects.builtin import ModuleOp

from ascpy.emit.identifiers import identifier, string_literal
from ascpy.emit.layout import wrapped
from ascpy.emit.unit import Unit
from ascpy.templates import template_environment


class Emitted(NamedTuple):
    files: dict[str, str]
    # The kernel's name in C++.
    entry: str


@cache
def _environment() -> jinja2.Environment:
    environment = template_environment()
    environment.filters["wrapped"] = lambda text, indent=0: "\n".join(wrapped(text, " " * indent))
    environment.filters |= {"quoted": string_literal, "identifier": identifier}
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def emit(module: ModuleOp, checked: bool = False) -> Emitted:
    """`checked` adds what the CPU model needs: `#line` and assertions."""
    unit = Unit(module, checked)
    return Emitted(files_of(unit), unit.entry)


def files_of(unit: Unit) -> dict[str, str]:
    header = f"{unit.name}_tiling.h" if unit.header_structs else ""
    files = {f"{unit.name}.cpp": render("kernel.cpp.j2", unit=unit, header=header)}
    if header:
        files[header] = render("tiling.h.j2", structs=unit.header_structs)
    return files
