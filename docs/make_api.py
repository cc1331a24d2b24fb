"""Writes api.md from the intrinsic table and the docstrings: `python docs/make_api.py`."""

import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import ascpy as asc
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.dialects.enums import ENUMS
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import REQUIRED, Dtypes, Form, Intrinsic, Param
from ascpy.language import absent
from ascpy.language.traced import Traced

PAGE = Path(__file__).with_name("api.md")
HEADER = """# API reference

Generated from the intrinsic table by `python docs/make_api.py`; edit the rows and the docstrings,
not this page. A table lists each form of a call, with the dtypes and the ranges that the compiler
enforces. An integer without a range takes whatever its C++ type holds.
"""
NAMESPACES = {"asc": asc, "asc.adv": asc.adv, "asc.reg": asc.reg}
# Of these, only the documented members are for users.
_COMPILER_CLASSES = (asc.JitFunction, asc.CompiledKernel, asc.Field, asc.Operator, asc.Tile)
ROWS = {row.title: row for row in INTRINSICS.values()}


def page() -> str:
    sections: dict[str, list[str]] = defaultdict(list)
    for prefix, namespace in NAMESPACES.items():
        for name in dir(asc) if namespace is asc else namespace.__all__:
            value = getattr(namespace, name)
            if not inspect.ismodule(value):
                sections[_section_of(prefix, value)].append(_entry(f"{prefix}.{name}", value))
    titles = sorted(sections, key=lambda title: (title.startswith("`"), title))
    contents = ", ".join(f"[{title}](#{_anchor(title)})" for title in titles)
    parts = [HEADER, f"{contents}, [refused names](#refused-names).\n"]
    for title in titles:
        parts += [f"## {title}\n", *sections[title]]
    text = "\n".join([*parts, _refused_names()])
    return re.sub(r"(?m)^(- .*)\n\n(?=- )", r"\1\n", text)


def _section_of(prefix: str, value: Any) -> str:
    if isinstance(value, type) and issubclass(value, Enum):
        topic = "enumerations"
    elif not callable(value):
        topic = "dtypes" if isinstance(value, asc.DataType) else "constants"
    else:
        _, package, module, *_ = *value.__module__.split("."), ""
        topic = module if package == "language" else _PACKAGE_TOPICS.get(package, "kernels")
    if prefix != "asc":
        return f"`{prefix}`"
    return _MODULE_TOPICS.get(topic, topic).replace("_", " ").capitalize()


_PACKAGE_TOPICS = {"operator": "operators", "runtime": "running"}
_MODULE_TOPICS = {
    "automatic": "tensors",
    "copy_layouts": "copies",
    "debug": "debugging",
    "pools": "pipes",
    "scalar_unit": "scalar",
    "shapes": "tensors",
    "tensor_lists": "tensors",
    "transposes": "rearrange",
    "constexpr": "kernels",
    "params": "parameter structs",
    "places": "scalar",
    "ranges": "kernels",
    "structs": "tiling data",
}


def _anchor(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _entry(title: str, value: Any) -> str:
    if isinstance(value, type) and issubclass(value, Enum):
        return f"- `{title}`: {', '.join(member.name for member in value)}\n"
    if not callable(value):
        is_plain = isinstance(value, int | asc.DataType) and repr(value) != title
        return f"- `{title}`{f' is `{value!r}`' if is_plain else ''}\n"
    parts = [f"### `{title}`\n", *_described(title, value)]
    for name, member in _members(value):
        parts += _described(f"{value.__name__}.{name}", member, is_method=True)
    return "\n".join(parts)


def _members(kind: Any) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that a class of the language defines itself."""
    for name, member in sorted(vars(kind).items()) if isinstance(kind, type) else ():
        is_plumbing = hasattr(Traced, name) or (kind in _COMPILER_CLASSES and not member.__doc__)
        is_code = inspect.isfunction(member) or isinstance(member, property)
        if name[0] != "_" and is_code and not is_plumbing:
            yield name, member


def _described(title: str, value: Any, is_method: bool = False) -> Iterator[str]:
    row = ROWS.get(title) or ROWS.get(title.replace("TQueBind.", "TQue."))
    signature = _python_signature(value, is_method)
    text = inspect.cleandoc(value.__doc__ or "")
    if is_method:
        yield f"- `{title}{signature}`{': ' if text else ''}{' '.join(text.split())}\n"
        return
    if signature:
        yield f"`{title}{signature}`\n"
    # A NamedTuple's own docstring only repeats its signature.
    if text and not text.startswith(f"{title.rpartition('.')[2]}("):
        yield f"{_escaped(text)}\n"
    if row and (not signature or any(_dtypes(f.dtypes) or _ranges(f) for f in row.forms)):
        yield _forms(row)


def _escaped(text: str) -> str:
    """Formulas such as `src0 * src1` are text, not emphasis."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([*<|~])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def _python_signature(value: Any, is_method: bool) -> str:
    """Empty where the function takes whatever a form of its row takes."""
    try:
        parameters = list(inspect.signature(value).parameters.values())[is_method:]
    except (TypeError, ValueError):
        return ""
    if parameters and all(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
        return ""
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return re.sub(r"<.*? at 0x\w+>", "...", str(bare))


def _forms(row: Intrinsic) -> str:
    """Forms that differ only in the kind of mask share a line."""
    lines = dict.fromkeys(
        f"| `{', '.join(map(_parameter, form.params))}` | `{_cpp(form, row)}` | {form.pipe} "
        f"| {_dtypes(form.dtypes)} | {_ranges(form)} |".replace("`` |", " |")
        for form in row.forms
    )
    header = "| Parameters | C++ | Pipe | Dtypes | Ranges |\n|---|---|---|---|---|"
    return "\n".join([header, *lines, ""])


def _parameter(param: Param) -> str:
    if param.default is not REQUIRED:
        return f"{param.name}={param.default}"
    return f"{param.name}: {param.detail}" if param.kind == "record" else param.name


def _cpp(form: Form, row: Intrinsic) -> str:
    name = form.cpp.replace("{result}", row.title.rpartition(".")[2])
    return re.sub(r"AscendC::|<.*", "", name)


def _dtypes(dtypes: Dtypes | None) -> str:
    if dtypes is None:
        return ""
    if all(len(set(combination)) == 1 for combination in dtypes.combinations):
        return _listed(combination[0] for combination in dtypes.combinations)
    # Operands that always agree are shown once.
    columns: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, *column in zip(dtypes.names, *dtypes.combinations, strict=True):
        columns[tuple(column)].append(name)
    firsts: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for first, *others in zip(*columns, strict=True):
        firsts[tuple(others)].append(first)
    names = "; ".join(", ".join(group) for group in columns.values())
    lines = ["; ".join([_listed(first), *others]) for others, first in firsts.items()]
    return "<br>".join([f"*{names}*", *lines])


def _listed(dtypes: Iterable[str]) -> str:
    given = set(dtypes)
    if others := [dtype for dtype in ELEMENTS if dtype not in given]:
        is_shorter = len(others) < len(given) / 2
        listed = ", ".join(others if is_shorter else (d for d in ELEMENTS if d in given))
        return f"all but {listed}" if is_shorter else listed
    return "all"


def _ranges(form: Form) -> str:
    shown = []
    for param in form.params:
        if param.kind == "enum" and param.allowed != ENUMS[param.detail].members:
            shown.append(f"{param.name}: {', '.join(param.allowed)}")
        elif param.kind != "enum" and param.allowed and param.detail != "bool":
            low, high = param.allowed
            if high < 2**31 - 1 or low not in (0, INT_RANGES[param.detail][0]):
                shown.append(f"{param.name}: {low:,} to {high:,}")
    return "<br>".join(shown)


def _refused_names() -> str:
    lacking = [f"| `asc.{name}` | {_escaped(fix)} |" for name, fix in absent.LACKING.items()]
    outside = [
        f"| {work} | {', '.join(f'`{name}`' for name in names.split())} |"
        for work, names in absent.OUTSIDE.items()
    ]
    return "\n".join(
        [
            "## Refused names\n",
            "| The Ascend 950 lacks | Instead |\n|---|---|",
            *lacking,
            "\n| Outside ascpy | Names |\n|---|---|",
            *outside,
            "",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    print(f"wrote {PAGE}", file=sys.stderr)
