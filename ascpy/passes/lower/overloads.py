"""Finds the form of an intrinsic that takes some arguments, or says why none does."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl.ir import Attribute

from ascpy.diagnostics import listing
from ascpy.dialects.asc.calls import IntrinsicOp, op_class
from ascpy.dialects.asc.types import LocalType
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import REQUIRED, Form, Intrinsic, Param
from ascpy.dialects.intrinsics.traits import AccessesElement, Copies


class NoFormError(Exception):
    def __init__(self, message: str, fix: str) -> None:
        self.message, self.fix = message, fix


class _Match(NamedTuple):
    form: Form
    # For each parameter, the index of its operand, or None for its default.
    sources: list[int | None]
    problems: list[str]

    def distance(self) -> int:
        """Leaving an argument out is a likelier slip than passing a wrong one."""
        return sum(2 if problem.endswith(" is missing") else 3 for problem in self.problems)


@lru_cache(maxsize=4096)
def choose(
    name: str, given: tuple[Attribute, ...], keywords: tuple[str, ...]
) -> tuple[type[IntrinsicOp], list[int | None]]:
    """The op to make, and the `sources` of its operands."""
    intrinsic = INTRINSICS[name]
    matches = [_match(form, given, keywords) for form in intrinsic.forms]
    best = min(matches, key=_Match.distance)
    if best.problems:
        raise _no_form(intrinsic, best, given)
    bound = [None if source is None else given[source] for source in best.sources]
    if not best.form.allows(bound):
        raise _wrong_dtypes(intrinsic, best.form, best.form.dtypes_in(bound))
    return op_class(name, best.form), best.sources


def _no_form(intrinsic: Intrinsic, best: _Match, given: Sequence[Any]) -> NoFormError:
    problems, nearest = "; ".join(best.problems), _signature(intrinsic, best.form)
    hints = [
        param.hint(given[source])
        for param, source in zip(best.form.params, best.sources, strict=True)
        if source is not None and not param.accepts(given[source])
    ]
    hint = next((f"{hint}; " for hint in hints if hint), "")
    if len(intrinsic.forms) == 1:
        return NoFormError(f"{intrinsic.title}: {problems}", f"{hint}call it as {nearest}")
    forms = "".join(f"\n  {_signature(intrinsic, form)}" for form in intrinsic.forms)
    return NoFormError(
        f"no form of {intrinsic.title} takes these arguments: {problems}\nThe forms are:{forms}",
        f"{hint}the nearest form is {nearest}",
    )


def _match(form: Form, given: Sequence[Any], keywords: Sequence[str]) -> _Match:
    positional = len(given) - len(keywords)
    sources: list[int | None] = [n if n < positional else None for n in range(len(form.params))]
    problems = []
    if not (form.params and form.params[-1].kind == "rest"):
        problems += [f"argument {n + 1} is one too many" for n in range(len(sources), positional)]
    for index, keyword in enumerate(keywords, positional):
        position = form.positions.get(keyword)
        if position is None:
            problems.append(f"it has no parameter {keyword}")
        elif sources[position] is not None:
            problems.append(f"{keyword} is given twice")
        else:
            sources[position] = index
    for param, source in zip(form.params, sources, strict=True):
        if source is None and param.default is REQUIRED and param.kind != "rest":
            problems.append(f"{param.name} is missing")
        elif source is not None and not param.accepts(given[source]):
            in_ub = " in UB" * (
                type(given[source]) is LocalType and param.describe() == "a LocalTensor"
            )
            problems.append(
                f"{param.name} must be {param.describe()}{in_ub}, not {given[source].describe()}"
            )
    return _Match(form, sources, problems)


def _signature(intrinsic: Intrinsic, form: Form) -> str:
    def shown(param: Param) -> str:
        if param.default is not REQUIRED:
            return f"{param.name}={param.default}"
        varies = {
            (other.kind, other.detail, other.memories)
            for sibling in intrinsic.forms
            for other in sibling.params
            if other.name == param.name
        }
        kind = "[int, int]" if param.kind == "bits" else param.describe().split(" ", 1)[1]
        return f"{param.name}: {kind}" if len(varies) > 1 else param.name

    return f"{intrinsic.title}({', '.join(map(shown, form.params[form.is_method :]))})"


def _wrong_dtypes(intrinsic: Intrinsic, form: Form, given: tuple[str, ...]) -> NoFormError:
    assert form.dtypes is not None
    names, allowed = form.dtypes
    got = _each(names, given)
    if all(len(set(dtypes)) == 1 for dtypes in allowed):
        options = listing([dtypes[0] for dtypes in allowed])
        if len(set(given)) > 1:
            return NoFormError(f"{intrinsic.title} cannot mix {got}", _unmix(form, given, options))
        got, fix = given[0], f"use {options}"
        if Copies in form.keys:
            fix = "copy its bytes as uint8, and reinterpret_cast the LocalTensor"
        elif AccessesElement in form.keys:
            fix = "reach its bytes as uint8, or store it with asc.data_copy_pad"
    else:
        near = [dtypes for dtypes in allowed if dtypes[1] == given[1]]
        if near and len(names) == 2:
            fix = f"from {given[1]}, {names[0]} may be {listing([dtypes[0] for dtypes in near])}"
        elif len(names) == 2:
            fix = f"{names[1]} may be {listing(dict.fromkeys(dtypes[1] for dtypes in allowed))}"
        elif len(allowed) == 1:
            fix = f"it takes {_each(names, allowed[0])}"
        elif all(dtypes[0] == dtypes[1] for dtypes in allowed):
            # The third operand holds offsets, bits or scratch.
            fix = f"use {listing(dict.fromkeys(d[0] for d in allowed))} for both data tensors"
            if near and given[0] == given[1]:
                fix = f"for {given[0]}, pass {_each(names[2:], near[0][2:])}"
                fix += ", through reinterpret_cast if the bits are right"
        else:
            fix = f"it takes {listing(dict.fromkeys(f'{d[1]} to {d[0]}' for d in allowed))}"
    if "bool" in given and Copies not in form.keys:
        fix = f"view a tensor of bool as bytes, with reinterpret_cast(asc.uint8); {fix}"
    others = [f for f in intrinsic.forms if f.dtypes and given in f.dtypes.combinations]
    if others:
        got, fix = f"{got} in this form", f"{fix}; or call {_signature(intrinsic, others[0])}"
    return NoFormError(f"{intrinsic.title} does not take {got} on the Ascend 950", fix)


def _each(names: Sequence[str], dtypes: Sequence[str]) -> str:
    return listing([f"{name} of {dtype}" for name, dtype in zip(names, dtypes, strict=True)], "and")


def _unmix(form: Form, given: tuple[str, ...], options: str) -> str:
    assert form.dtypes is not None
    last = form.params[form.positions[form.dtypes.names[-1]]]
    if last.kind == "record" and len(set(given[:-1])) == 1:
        return f"make {last.name} with asc.{given[0]}"
    if last.kind == "gm_ptr":
        return "make a new asc.GlobalTensor() for each dtype"
    if Copies in form.keys:
        return "a copy does not convert: copy in one dtype, then asc.cast or reinterpret_cast"
    return f"cast them to one dtype: {options}"
