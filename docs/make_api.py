"""Writes api.md from the intrinsic table and the docstrings: `python docs/make_api.py`."""

import inspect
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any, get_overloads

import ascpy as asc
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.dialects.enums import ENUMS, AscEnum
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import Dtypes, Form, Intrinsic, Param
from ascpy.language import absent
from ascpy.language.intrinsic import FORMS_HEADING
from ascpy.language.traced import Traced

PAGE = Path(__file__).with_name("api.md")
HEADER = """# API reference

`python docs/make_api.py` writes this page from the intrinsic table and the docstrings.

A call has a signature for each of its [forms](intrinsics.md#the-three-forms); one without `->`
returns nothing. In them, a `Scalar` is a number that is known only at run time, and:

| Type | Is |
| --- | --- |
| `Integer` | An `int` or a `Scalar`. A plain `int` or `bool` must be known at compile time |
| `Number` | An `Integer` or a `float` |
| `Mask` | The number of lanes of each repeat, or a list of two 64-bit words with a bit for each |
| `Address` | A vector function's tensor (a `UbAddress`), or a `Cursor` |
| `Operand` | A `Tile` or a `Number` |

The table under a call gives what the Ascend 950 takes. Where operands differ in dtype, a line in
italics names them, and each line below it is a legal combination. A range is what the hardware's
field takes; the text may narrow it. An integer without one takes whatever its C++ type holds.
"""
# Each section's title, its guide, and what it holds: whole modules, or with a prefix single names.
SECTIONS = [
    ("Kernels", "language", "decorators jit compiled options constexpr ranges diagnostics structs"),
    ("Tuning", "profiling", "autotune"),
    ("Tensors and tiles", "tiles", "views statics indices values functions"),
    ("Addresses and local tensors", "intrinsics", "tensors automatic shapes tensor_lists"),
    ("Queues, buffers and pools", "intrinsics", "pipes queues allocator"),
    ("Copies and atomic stores", "intrinsics", "copies copy_layouts atomics params"),
    ("Arithmetic", "intrinsics", "vector"),
    (
        "Masks and strides",
        "intrinsics",
        "asc.set_vector_mask asc.reset_mask asc.set_mask_count asc.set_mask_norm "
        "asc.MASK_PLACEHOLDER asc.UnaryRepeatParams asc.BinaryRepeatParams",
    ),
    (
        "Conversions",
        "running",
        "quantise asc.cast asc.mul_cast asc.add_deq_relu asc.set_deq_scale asc.set_ctrl_spr "
        "asc.get_ctrl_spr",
    ),
    ("Compare and select", "intrinsics", "compare"),
    ("Reductions", "intrinsics", "reduce"),
    ("Gathers and transposes", "intrinsics", "rearrange transposes"),
    ("Sorting", "intrinsics", "sorting"),
    ("Math functions, softmax, rmsnorm and quant", "intrinsics", "asc.adv"),
    ("The cube core", "cube", "cube"),
    (
        "The Matmul API",
        "matmul_api",
        "asc.adv.Matmul asc.adv.MatmulType asc.adv.MatmulConfig asc.adv.TCubeTiling "
        "asc.adv.register_matmul asc.adv.get_normal_config asc.adv.get_mdl_config ascpy.lib.host",
    ),
    ("Registers", "registers", "asc.reg asc.vf"),
    ("Ordering the pipes", "intrinsics", "system asc.data_sync_barrier"),
    (
        "Several cores",
        "intrinsics",
        "cores asc.sync_all asc.get_block_idx asc.get_block_num asc.get_sub_block_idx "
        "asc.get_sub_block_num asc.get_task_ratio",
    ),
    (
        "Scalars and the chip",
        "language",
        "scalar places scalar_unit builtins asc.get_data_block_size_in_bytes asc.init_soc_state",
    ),
    ("Debugging", "faults", "printing debugging"),
    ("Launching and profiling", "running", "faults asc.load_cpp asc.profile"),
    ("pyasc's host names", "porting", "ascpy.runtime.config ascpy.runtime.jit ascpy.lib.runtime"),
    (
        "Declaring an operator",
        "operators",
        "asc.op definition declaration host_values host_library arrays",
    ),
    ("aclnn entry points", "operators", "aclnn aclnn_files"),
    ("Built-in operators", "built_in", "ascpy.ops"),
    ("Dtypes", "running", "dtypes"),
    ("Enumerations", "porting", "enums asc.BlockMode asc.DeqScale asc.pad_t"),
]
HOST_NAMES = {
    "ascpy.ops": "cast repeat_interleave scale tile_with_axis",
    "ascpy.runtime.config": "Backend KernelType Platform set_platform",
    "ascpy.runtime.jit": "MockTensor MockValue",
    "ascpy.lib.runtime": "current_stream get_soc_version is_model synchronize",
    "ascpy.lib.host": "BatchMatmulTiling MatmulApiTiling MultiCoreMatmulTiling",
}
# These cannot carry a docstring.
NOTES = {
    "asc.DEFAULT_C0_SIZE": "the bytes in a row of an NZ column",
    "asc.MASK_PLACEHOLDER": "the `mask` of a call with `is_set_mask=False`",
    "asc.ONE_BLK_SIZE": "the bytes of a UB block",
    "asc.TOTAL_L0C_SIZE": "the bytes of a cube core's L0C",
    "asc.TOTAL_L1_SIZE": "the bytes of a cube core's L1",
    "asc.uint1": "1 bit, for an operator's tensors; a kernel sees them as uint8",
    "asc.void": "no element; no tensor has it",
}
# Methods that only the compiler calls, and classes that only it makes.
PLUMBING = {"by_preference", "checked", "combination", "ir_files", "prepare_change", *vars(Traced)}
NOT_CONSTRUCTED = (
    *(asc.CompiledKernel, asc.GlobalAddress, asc.JitFunction, asc.Scalar, asc.Struct),
    *(asc.TensorInfo, asc.Tile, asc.reg.AddrReg),
)
# Applied in this order.
ALIASES = {
    "Tile | Scalar | int | float": "Operand",
    "int | float | Scalar": "Number",
    "int | Scalar": "Integer",
    "mask: Integer | Sequence[Integer]": "mask: Mask",
    "UbAddress | Cursor": "Address",
}
ROWS = {row.title: row for row in INTRINSICS.values()}


def _public_names() -> dict[str, Any]:
    spaces: list[tuple[str, Any, Iterable[str]]] = [
        ("asc", asc, dir(asc)),
        ("asc.adv", asc.adv, asc.adv.__all__),
        ("asc.reg", asc.reg, asc.reg.__all__),
        *((path, import_module(path), names.split()) for path, names in HOST_NAMES.items()),
    ]
    found = {f"{path}.{n}": getattr(space, n) for path, space, names in spaces for n in names}
    return {title: value for title, value in found.items() if not inspect.ismodule(value)}


PUBLIC = _public_names()


def page() -> str:
    places = {key: section for section, _, keys in SECTIONS for key in keys.split()}
    held: dict[str, list[str]] = defaultdict(list)
    for title in sorted(PUBLIC, key=lambda title: (not _is_one_line(title), title.lower())):
        module = getattr(PUBLIC[title], "__module__", "builtins").rpartition(".")[2]
        keys = [key for key in (title, title.rpartition(".")[0], module) if key in places]
        if not keys:
            raise LookupError(f"{title} has no section; add {module!r} to SECTIONS")
        held[places[keys[0]]].append(_line(title) if _is_one_line(title) else _entry(title))
    contents = [[_link(section), f"[{guide}.md]({guide}.md)"] for section, guide, _ in SECTIONS]
    contents.append([_link("Refused names"), "[porting.md](porting.md)"])
    parts = [HEADER, _table(["Section", "See also"], contents)]
    for section, _, _ in SECTIONS:
        parts += [f"## {section}\n", *held[section]]
    text = "\n".join([*parts, *_refused_names()])
    return re.sub(r"(?m)^(- .*)\n\n(?=- )", r"\1\n", text)


def _link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[{heading}](#{anchor})"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    """Without repeated rows or empty columns."""
    unique = dict.fromkeys(map(tuple, rows))
    columns = [(c[0], "---", *c[1:]) for c in zip(header, *unique, strict=True) if any(c[1:])]
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))


def _is_one_line(title: str) -> bool:
    value = PUBLIC[title]
    return not callable(value) or (isinstance(value, type) and issubclass(value, Enum))


def _line(title: str) -> str:
    """A constant, a dtype or an enumeration."""
    value = PUBLIC[title]
    if isinstance(value, int):
        return f"- `{title}`: {value:,}, {NOTES[title]}\n"
    if title in NOTES:
        return f"- `{title}`: {NOTES[title]}\n"
    if not isinstance(value, asc.DataType):
        users = [f"`{user}`" for user in _users(value)]
        purpose = f", for {', '.join(users[:3])}{' and more' * (len(users) > 3)}" if users else ""
        meaning = f" {value.__doc__}" if issubclass(value, AscEnum) else ""
        return f"- `{title}`{purpose}: {', '.join(member.name for member in value)}.{meaning}\n"
    if repr(value) != title:
        return f"- `{title}`: another name for `{value!r}`\n"
    return f"- `{title}`: {value.bits} bits, `{ELEMENTS[value.name].cpp}` in C++\n"


def _users(kind: type[Enum]) -> list[str]:
    """The calls that take an enumeration, going by their rows and their defaults."""
    by_row = [
        title
        for title, row in ROWS.items()
        if "." in title
        if any(param.detail == kind.__name__ for form in row.forms for param in form.params)
    ]
    by_default = [
        title
        for title, value in PUBLIC.items()
        if any(isinstance(parameter.default, kind) for parameter in _parameters(value))
    ]
    return sorted({*by_row, *by_default}, key=lambda title: (title.count("."), len(title), title))


def _entry(title: str) -> str:
    value = PUBLIC[title]
    prefix, _, name = title.rpartition(".")
    parts = [f"### `{title}`\n"]
    if PUBLIC.get(own := f"{prefix}.{getattr(value, '__name__', name)}") is value and own != title:
        return f"{parts[0]}\nAnother name for `{own}`.\n"
    row, signatures = ROWS.get(title), _signatures(value)
    if signatures:
        parts.append("```py\n" + "".join(_wrapped(name + each) for each in signatures) + "```\n")
    parts.append(_text(value) + "\n")
    if row:
        is_by_form = len(signatures) > 1 and _spells(signatures, row)
        parts.append(_forms(row) if is_by_form else _limits(row, signatures))
    if isinstance(value, type):
        parts += _class_details(value)
    return "\n".join(filter(None, parts))


def _class_details(kind: type) -> Iterator[str]:
    if issubclass(kind, asc.Struct) and kind._fields:
        yield f"Fields: {', '.join(f'`{name}`' for name in kind._fields)}.\n"
    bases = [base for base in kind.__mro__[1:] if base in PUBLIC.values()]
    if bases and _members(bases[0]):
        yield f"It has the methods of `{bases[0].__name__}`.\n"
    for name, member in sorted(_members(kind).items()):
        title = f"{kind.__name__}.{name}"
        text = " ".join(_text(member).split())
        calls = "<br>".join(f"`{title}{each}`" for each in _signatures(member) or [""])
        row = ROWS.get(title.replace("TQueBind.", "TQue."))
        limits = [
            limit
            for form in (row.forms if row else ())
            for limit in (_method_dtypes(form), *_ranges(form))
            if limit
        ]
        sentences = "".join(f" {limit}." for limit in dict.fromkeys(limits))
        yield f"- {calls}: {text}{sentences}\n"


def _members(kind: type) -> dict[str, Any]:
    """The documented methods and properties, but for those that a public base class shows."""
    shown = {b for base in kind.__mro__[1:] if base in PUBLIC.values() for b in base.__mro__}
    return {
        name: member
        for base in reversed(kind.__mro__)
        if base not in shown and base.__module__.startswith("ascpy")
        for name, member in vars(base).items()
        if name[0] != "_" and name not in PLUMBING
        if (inspect.isfunction(member) or isinstance(member, property)) and member.__doc__
    }


def _text(value: Any) -> str:
    return _escaped(inspect.cleandoc(value.__doc__).partition(FORMS_HEADING)[0])


def _escaped(text: str) -> str:
    """Formulas such as `src0 * src1` are text, not emphasis."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"([*<|~])", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def _parameters(value: Any) -> list[inspect.Parameter]:
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception | Enum)):
        return []
    return list(inspect.signature(value).parameters.values())


def _signatures(value: Any) -> list[str]:
    """One for each form, and none for what users do not call."""
    is_exception = isinstance(value, type) and issubclass(value, Exception)
    if not callable(value) or is_exception or value in NOT_CONSTRUCTED:
        return []
    forms = get_overloads(value) if inspect.isfunction(value) else []
    return [_spelt(form) for form in forms or [value]]


def _spelt(form: Any) -> str:
    signature = inspect.signature(form)
    text = str(signature.replace(parameters=[p for p in _parameters(form) if p.name != "self"]))
    text = re.sub(r"<[^<]*? at 0x\w+>", "...", text)
    text = re.sub(r"ForwardRef\('(\w+)'\)|(?:(?<=: )|(?<=-> ))'([^']*)'", r"\1\2", text)
    text = re.sub(r"\b(?:ascpy|collections|typing|pathlib|os)\.(?:[a-z_]+\.)*(?=\w)", "", text)
    for spelling, alias in ALIASES.items():
        text = text.replace(spelling, alias)
    return text.removesuffix(" -> None")


def _wrapped(call: str) -> str:
    """Breaks it between parameters, so that the page needs no scrolling."""
    unbroken = re.sub(r"(?<!,) ", "\0", call)
    lines = textwrap.wrap(unbroken, 100, subsequent_indent="    ", break_long_words=False)
    return "\n".join(lines).replace("\0", " ") + "\n"


def _spells(signatures: list[str], row: Intrinsic) -> bool:
    """Whether the row's parameters are the function's own."""
    names = set(re.findall(r"\w+", " ".join(signatures)))
    return all(form.positions.keys() <= names for form in row.forms)


def _forms(row: Intrinsic) -> str:
    """Each form goes by the parameters that tell it from the others."""
    listed = [list(map(_parameter, form.params)) for form in row.forms]
    shared = set(listed[0]).intersection(*listed)
    names: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for form, parameters in zip(row.forms, listed, strict=True):
        telling = ", ".join(each for each in parameters if each not in shared)
        facts = *_facts(form, row), "<br>".join(_ranges(form))
        names[facts][f"`{telling}`" if telling else "The shortest"] = None
    lines = [["<br>".join(forms) * (len(names) > 1), *facts] for facts, forms in names.items()]
    return _table(["Form", "C++", "Pipe", "Dtypes", "Ranges"], lines)


def _limits(row: Intrinsic, signatures: list[str]) -> str:
    """Under a signature, a row's own operands are hidden: the function may have made them."""
    names = re.findall(r"\w+", " ".join(signatures))
    # `temp_buffer` may have any dtype, and the form without it says the rest.
    forms = [form for form in row.forms if "temp_buffer" not in form.positions]
    ranges: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for form in forms:
        ranges[tuple(_facts(form, row))] |= dict.fromkeys(_ranges(form, names))
    lines = [[*facts, "<br>".join(shown)] for facts, shown in ranges.items()]
    telling = [line for line in lines if any(line[2:])]
    return _table(["C++", "Pipe", "Dtypes", "Ranges"], telling) if telling else ""


def _facts(form: Form, row: Intrinsic) -> list[str]:
    spelling = form.cpp.replace("{result}", row.title.rpartition(".")[2])
    cpp = re.sub(r"AscendC::|<.*", "", spelling)
    return [f"`{cpp}`" if cpp else "", form.pipe or "", _dtypes(form.dtypes)]


def _parameter(param: Param) -> str:
    if param.kind == "global":
        return f"{param.name}: GlobalTensor"
    is_typed = param.kind == "record" or (param.detail == "MaskReg" and param.name != "mask")
    return f"{param.name}: {param.detail}" if is_typed else param.name


def _method_dtypes(form: Form) -> str:
    dtypes = _dtypes(form.dtypes)
    return "" if dtypes in ("", "all") else f"Dtypes: {dtypes}"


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
    names = " / ".join(", ".join(group) for group in columns.values())
    lines = [" / ".join([_listed(first), *others]) for others, first in firsts.items()]
    return "<br>".join([f"*{names}*", *lines])


def _listed(members: Iterable[str], known: Collection[str] = ELEMENTS) -> str:
    given = set(members)
    if others := [member for member in known if member not in given]:
        is_shorter = len(others) < len(given) / 2
        listed = ", ".join(others if is_shorter else (each for each in known if each in given))
        return f"all but {listed}" if is_shorter else listed
    return "all"


def _ranges(form: Form, names: Collection[str] | None = None) -> Iterator[str]:
    for param in form.params:
        if (
            not param.allowed
            or param.detail == "bool"
            or param.name not in (names or form.positions)
        ):
            continue
        if param.kind == "enum":
            if param.allowed != ENUMS[param.detail].members:
                yield f"`{param.name}`: {_listed(param.allowed, ENUMS[param.detail].members)}"
            continue
        low, high = param.allowed
        smallest, largest = INT_RANGES.get(param.detail, (0, 0))
        if high < 2**31 - 1 and not (low == smallest < 0 and high == largest):
            yield f"`{param.name}`: {low:,} to {high:,}"
        elif low not in (0, smallest):
            yield f"`{param.name}`: at least {low:,}"


def _refused_names() -> list[str]:
    lacking = [[f"`asc.{name}`", _escaped(fix)] for name, fix in absent.LACKING.items()]
    outside = [
        [work, ", ".join(f"`{name}`" for name in names.split())]
        for work, names in absent.OUTSIDE.items()
    ]
    return [
        "## Refused names\n",
        _table(["The Ascend 950 lacks", "Instead"], lacking),
        _table(
            ["An older form", "Instead"],
            [[f"`asc.{n}`", fix] for n, fix in absent.REPLACED.items()],
        ),
        _table(["Outside ascpy", "Names"], outside),
    ]


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
    print(f"wrote {PAGE}", file=sys.stderr)
