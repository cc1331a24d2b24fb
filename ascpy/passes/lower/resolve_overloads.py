"""Picks the form of each call, fills in defaults and converts operands."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass

from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc import types
from ascpy.dialects.asc.attributes import literal_of
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import CallOp, op_class
from ascpy.dialects.asc.values import ListOp, constant_of, is_value_of
from ascpy.dialects.dtypes import COMPLEX_PARTS, INT_RANGES, NUMBERS, fits, holds
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import REQUIRED, Form, Intrinsic, Param
from ascpy.passes.check.check_vector_functions import misplaced
from ascpy.passes.rewriting import constant_before, converted_before, make_before


class ResolveOverloads(ModulePass):
    name = "resolve-overloads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in ops_in(op.body.block):
            defaults, is_vf = _Defaults(function), function.kind.data == "vf"
            for call in all_ops(function):
                if type(call) is CallOp:
                    if is_vf and not (row := INTRINSICS[call.callee.data]).in_vector_function:
                        raise misplaced(row.title, call.location)
                    _resolve(call, defaults)


class _Defaults(dict[Param, SSAValue]):
    """Each parameter's default, made once at the top of the function."""

    def __init__(self, function: AscOp) -> None:
        self.top: Any = function.regions[0].block.first_op

    def __missing__(self, param: Param) -> SSAValue:
        kind: Attribute = types.BOOL if param.detail == "bool" else types.INT64
        if param.kind == "enum":
            kind = types.EnumType.of(param.detail)
        return self.setdefault(param, constant_before(self.top, param.default, kind))


class _Unresolved(Exception):
    pass


class _Match(NamedTuple):
    form: Form
    # For each parameter, the index of its operand, or None for its default.
    sources: list[int | None]
    problems: list[str]

    def distance(self) -> int:
        """Leaving an argument out is a likelier slip than passing a wrong one."""
        return sum(2 if problem.endswith(" is missing") else 3 for problem in self.problems)


def _resolve(call: CallOp, defaults: _Defaults) -> None:
    name, given = call.callee.data, call.inputs
    try:
        form, sources, _ = _choose(name, tuple([v.type for v in given]), literal_of(call.keywords))
    except _Unresolved as error:
        raise CompileError(*error.args, call.location) from None  # type: ignore[call-arg]
    operands: list[SSAValue] = []
    for param, source in zip(form.params, sources, strict=True):
        if param.kind == "rest":
            operands += given[len(operands) :]
            continue
        value = defaults[param] if source is None else given[source]
        if param.compile_time and constant_of(value) is None:
            raise CompileError(
                f"{param.name} of {INTRINSICS[name].title} must be known at compile time",
                "pass a constant, or make the call in each branch of an `if`",
                call.location,
            )
        if param.kind in ("int", "ints", "element"):
            value = _converted(call, form, param, value, operands)
        operands.append(value)
    call.become(op_class(name, form), operands)


@lru_cache(maxsize=4096)
def _choose(name: str, given: tuple[Attribute, ...], keywords: tuple[str, ...]) -> _Match:
    intrinsic = INTRINSICS[name]
    matches = [_match(form, given, keywords) for form in intrinsic.forms]
    best = min(matches, key=_Match.distance)
    if best.problems:
        raise _no_form(intrinsic, best, given)
    bound = [None if source is None else given[source] for source in best.sources]
    if not best.form.allows(bound):
        raise _wrong_dtypes(intrinsic, best.form, best.form.dtypes_in(bound))
    return best


def _no_form(intrinsic: Intrinsic, best: _Match, given: Sequence[Any]) -> _Unresolved:
    problems, nearest = "; ".join(best.problems), _signature(intrinsic, best.form)
    hint = ""
    for param, source in zip(best.form.params, best.sources, strict=True):
        if source is not None and not param.accepts(given[source]):
            hint = hint or _hint(intrinsic, param, given[source])
    if len(intrinsic.forms) == 1:
        return _Unresolved(f"{intrinsic.title}: {problems}", f"{hint}call it as {nearest}")
    forms = "".join(f"\n  {_signature(intrinsic, form)}" for form in intrinsic.forms)
    return _Unresolved(
        f"no form of {intrinsic.title} takes these arguments: {problems}\nThe forms are:{forms}",
        f"{hint}the nearest form is {nearest}",
    )


def _hint(intrinsic: Intrinsic, param: Param, given: Any) -> str:
    """The way out of the commonest slips."""
    if param.kind == "int" and not param.compile_time and isinstance(given, types.ScalarType):
        return "divide with // instead of /, or convert with int(); "
    if param.kind == "global" and isinstance(given, types.GmPointerType):
        return "give the address to a GlobalTensor with set_global_buffer; "
    if param.kind == "local" and isinstance(given, types.GmPointerType | types.GlobalType):
        return "" if "copy" in intrinsic.name else "bring it into UB with asc.data_copy; "
    if intrinsic.name == "data_copy" and given is types.RecordType.of("DataCopyExtParams"):
        return "DataCopyExtParams belongs to asc.data_copy_pad; "
    if param.name == "src1" and isinstance(given, types.ScalarType):
        with_scalar = INTRINSICS.get(f"{intrinsic.name}s") or INTRINSICS.get(
            f"{intrinsic.name}_scalar"
        )
        return f"for a scalar, call {with_scalar.title}; " if with_scalar else ""
    return ""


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
            problems.append(
                f"{param.name} must be {param.describe()}, not {given[source].describe()}"
            )
    return _Match(form, sources, problems)


def _signature(intrinsic: Intrinsic, form: Form) -> str:
    def shown(param: Param) -> str:
        if param.default is not REQUIRED:
            return f"{param.name}={param.default}"
        varies = {
            (other.kind, other.detail)
            for sibling in intrinsic.forms
            for other in sibling.params
            if other.name == param.name
        }
        kind = "[int, int]" if param.kind == "bits" else param.describe().split(" ", 1)[1]
        return f"{param.name}: {kind}" if len(varies) > 1 else param.name

    is_method = form.cpp.startswith("{") and not form.cpp.startswith("{result}")
    return f"{intrinsic.title}({', '.join(map(shown, form.params[is_method:]))})"


def _wrong_dtypes(intrinsic: Intrinsic, form: Form, given: tuple[str, ...]) -> _Unresolved:
    assert form.dtypes is not None
    names, allowed = form.dtypes
    got = _each(names, given)
    if all(len(set(dtypes)) == 1 for dtypes in allowed):
        options = listing([dtypes[0] for dtypes in allowed])
        if len(set(given)) > 1:
            return _Unresolved(f"{intrinsic.title} cannot mix {got}", _unmix(form, given, options))
        got, fix = given[0], f"use {options}"
        if "DataCopy" in form.cpp:
            fix = "copy its bytes as uint8, and reinterpret_cast the LocalTensor"
        elif form.cpp.endswith(("GetValue", "SetValue")):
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
    if "bool" in given and "DataCopy" not in form.cpp:
        fix = f"view a tensor of bool as bytes, with reinterpret_cast(asc.uint8); {fix}"
    others = [f for f in intrinsic.forms if f.dtypes and given in f.dtypes.combinations]
    if others:
        got, fix = f"{got} in this form", f"{fix}; or call {_signature(intrinsic, others[0])}"
    return _Unresolved(f"{intrinsic.title} does not take {got} on the Ascend 950", fix)


def _each(names: Sequence[str], dtypes: Sequence[str]) -> str:
    return listing([f"{name} of {dtype}" for name, dtype in zip(names, dtypes, strict=True)], "and")


def _unmix(form: Form, given: tuple[str, ...], options: str) -> str:
    assert form.dtypes is not None
    last = form.params[form.positions[form.dtypes.names[-1]]]
    if last.kind == "record" and len(set(given[:-1])) == 1:
        return f"make {last.name} with asc.{given[0]}"
    if last.kind == "gm_ptr":
        return "make a new asc.GlobalTensor() for each dtype"
    if "DataCopy" in form.cpp:
        return "a copy does not convert: copy in one dtype, then asc.cast or reinterpret_cast"
    return f"cast them to one dtype: {options}"


def _converted(
    call: CallOp, form: Form, param: Param, value: SSAValue, earlier: list[SSAValue]
) -> SSAValue:
    if param.kind == "element":
        position = form.positions.get(param.detail)
        dtype = param.detail if position is None else types.dtype_of(earlier[position])
        return _element(call, param, value, dtype)
    if param.kind == "ints":
        items = integer_items(call, param.name, value)
        kept = [
            v if constant_of(v) is not None else converted_before(call, v, param.detail)
            for v in items
        ]
        return make_before(call, ListOp, kept, types.LIST)
    if type(constant_of(value)) is bool and param.detail != "bool":
        return converted_before(call, value, "int64")
    # A constant stays as written, for `lower-masks` to split or `check-constants` to refuse.
    if constant_of(value) is not None or holds(param.detail, types.dtype_of(value)):
        return value
    return converted_before(call, value, param.detail)


def integer_items(call: Any, name: str, value: SSAValue) -> Sequence[SSAValue]:
    items: Sequence[SSAValue] = getattr(value.owner, "inputs", ())
    if any(types.dtype_of(item) not in INT_RANGES for item in items):
        raise CompileError(f"{name} must hold integers", "convert with int()", call.location)
    return items


def _element(call: CallOp, param: Param, value: SSAValue, dtype: str) -> SSAValue:
    source, constant = types.dtype_of(value), constant_of(value)
    if source == dtype:
        return value
    title = f"{param.name} of {INTRINSICS[call.callee.data].title}"
    if constant is not None:
        if dtype in COMPLEX_PARTS and not isinstance(constant, tuple):
            constant = float(constant), 0.0
        if not is_value_of(constant, dtype):
            shown = complex(*constant) if isinstance(constant, tuple) else constant
            fix = "use a value that does, or a wider dtype"
            if dtype not in NUMBERS and dtype not in COMPLEX_PARTS:
                fix = "write its bits through reinterpret_cast(asc.uint8)"
            raise CompileError(
                f"{title} is {shown}, which does not fit in {dtype}", fix, call.location
            )
        if dtype in NUMBERS and fits(constant, dtype):
            return converted_before(call, value, dtype)
        return constant_before(call, constant, types.ScalarType.of(dtype))
    if source not in NUMBERS or dtype not in NUMBERS:
        raise CompileError(
            f"{title} must be {dtype}, and the scalar unit cannot convert {source} to that",
            f"pass a constant, or a value read from a tensor of {dtype}",
            call.location,
        )
    if dtype in INT_RANGES and source not in INT_RANGES:
        raise CompileError(
            f"{title} is a float, and would lose its fraction in {dtype}",
            "convert it with int()",
            call.location,
        )
    return converted_before(call, value, dtype)
