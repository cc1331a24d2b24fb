"""Picks the form of each call, fills in defaults and converts operands."""

from collections.abc import Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascpy.diagnostics import CompileError, misplaced
from ascpy.dialects.asc import types
from ascpy.dialects.asc.attributes import literal_of
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.calls import CallOp
from ascpy.dialects.asc.control import FuncOp, functions_of
from ascpy.dialects.asc.values import ListOp, constant_of, is_value_of
from ascpy.dialects.dtypes import COMPLEX_PARTS, INT_RANGES, NUMBERS, fits, holds
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import Form, Param
from ascpy.passes.lower.overloads import NoFormError, choose
from ascpy.passes.rewriting import constant_before, converted_before, make_before, rewrite


class ResolveOverloads(ModulePass):
    name = "resolve-overloads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            rewrite([c for c in all_ops(function) if type(c) is CallOp], ResolveCall(function))


class ResolveCall(RewritePattern):
    """Replaces an `asc.call` of one function by the op of its form."""

    def __init__(self, function: FuncOp) -> None:
        self.body, self.is_vf = function.body, function.kind.data == "vf"
        self.defaults: dict[Param, SSAValue] = {}

    @op_type_rewrite_pattern
    def match_and_rewrite(self, call: CallOp, rewriter: PatternRewriter) -> None:
        name, given = call.callee.data, call.inputs
        if self.is_vf and not INTRINSICS[name].in_vector_function:
            raise misplaced(INTRINSICS[name].title, call.location)
        try:
            kind, sources = choose(name, tuple([v.type for v in given]), literal_of(call.keywords))
        except NoFormError as error:
            raise CompileError(error.message, error.fix, call.location) from None
        operands: list[SSAValue] = []
        for param, source in zip(kind.FORM.params, sources, strict=True):
            if param.kind == "rest":
                operands += given[len(operands) :]
                continue
            value = self.default(param) if source is None else given[source]
            if param.compile_time and constant_of(value) is None:
                raise CompileError(
                    f"{param.name} of {kind.INTRINSIC.title} must be known at compile time",
                    "pass a constant, or make the call in each branch of an `if`",
                    call.location,
                )
            if param.kind in ("int", "ints", "element"):
                value = _converted(call, kind.FORM, param, value, operands)
            operands.append(value)
        rewriter.replace(call, kind.make(operands, tuple(call.result_types)))

    def default(self, param: Param) -> SSAValue:
        """Each is made once, at the top of the function."""
        if (known := self.defaults.get(param)) is not None:
            return known
        kind: Attribute = types.BOOL if param.detail == "bool" else types.INT64
        if param.kind == "enum":
            kind = types.EnumType.of(param.detail)
        latest: Any = next(reversed(self.defaults.values()), None)
        top: Any = self.body.first_op if latest is None else latest.op.next_op
        return self.defaults.setdefault(param, constant_before(top, param.default, kind))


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
    constant = constant_of(value)
    if type(constant) is bool and param.detail != "bool":
        return converted_before(call, value, "int64")
    # A constant stays as written, for `lower-masks` to split or `check-constants` to refuse.
    if constant is not None or holds(param.detail, types.dtype_of(value)):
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
