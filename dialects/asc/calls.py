"""Calls to intrinsics: `asc.call` as traced, and one op class for each form once resolved."""

from functools import cache
from typing import Any, ClassVar

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_result_def,
    prop_def,
    traits_def,
    var_operand_def,
)

from ascpy.dialects.asc.base import AscOp, require
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.dialects.intrinsics.schema import Form, Intrinsic
from ascpy.dialects.intrinsics.traits import Sets, State, Verbatim

_CHANGING = {Verbatim, *map(Sets, (State.ADDRESS, State.SIZE, State.SHAPE, State.CACHE_HINT))}


@irdl_op_definition
class CallOp(AscOp):
    """A call as written. `keywords` names its last operands."""

    name = "asc.call"
    callee = prop_def(StringAttr)
    keywords = prop_def(ArrayAttr[StringAttr])
    args = var_operand_def()
    result = opt_result_def()

    @property
    def KEYS(self) -> frozenset[object]:
        """What holds whichever form it turns out to be."""
        return INTRINSICS[self.callee.data].keys

    def verify_(self) -> None:
        require(self.callee.data in INTRINSICS, f"no intrinsic is named {self.callee.data}")
        require(len(self.keywords) <= len(self.args), "bad keywords")


class IntrinsicOp(AscOp):
    """A resolved call: one operand for each parameter of its form, in order."""

    INTRINSIC: ClassVar[Intrinsic]
    FORM: ClassVar[Form]
    KEYS: ClassVar[frozenset[object]]

    def arg(self, name: str) -> SSAValue:
        return self.inputs[self.FORM.positions[name]]

    def const(self, name: str) -> Any:
        """The value of an argument, or None where it is known only at run time."""
        return constant_of(self.arg(name))

    def optional_const(self, name: str) -> Any:
        """As `const`, and None too where this form has no such parameter."""
        return self.const(name) if name in self.FORM.positions else None

    def assigned(self) -> dict[str, SSAValue]:
        """The members of a struct that need a statement each, by their C++ names."""
        form = self.FORM
        return {
            member: self.arg(name)
            for name, member in form.members.items()
            if self.const(name) != form.params[form.positions[name]].default
        }

    def changed(self) -> tuple[SSAValue, ...]:
        """The operands whose address, size or shape it may change, if they are tensors."""
        if self.KEYS.isdisjoint(_CHANGING):
            return ()
        return (self.arg("tensor"),) if "tensor" in self.FORM.positions else self.inputs

    def verify_(self) -> None:
        form = self.FORM
        for param, value in zip(form.params, self.inputs, strict=False):
            require(param.accepts(value.type), f"{param.name} must be {param.describe()}")
            if param.compile_time:
                require(constant_of(value) is not None, f"{param.name} must be a constant")
        kinds = [value.type for value in self.inputs]
        require(form.allows(kinds), f"{self.name} does not take these dtypes")
        require(len(self.results) == form.returns, "wrong number of results")


def _camel(name: str) -> str:
    return name.title().replace("_", "")


@cache
def op_class(name: str, form: Form) -> type[IntrinsicOp]:
    """Made on first use: creating every class would slow each start."""
    suffix = f"_{form.level}" if form.level else ""
    members = {
        "name": f"asc.{name}{suffix}",
        "__module__": "ascpy.dialects.asc",
        "__doc__": f"`{form.cpp}`",
        **{
            # Some parameters share a name with a member of xDSL's ops.
            param.name + "_" * hasattr(IntrinsicOp, param.name): (
                var_operand_def() if param.kind == "rest" else operand_def()
            )
            for param in form.params
        },
        "result": opt_result_def(),
        "traits": traits_def(*form.traits),
    }
    made: type[IntrinsicOp] = irdl_op_definition(
        type(f"{_camel(name + suffix)}Op", (IntrinsicOp,), members)
    )
    made.INTRINSIC, made.FORM, made.KEYS = INTRINSICS[name], form, form.keys
    return made


def form_class(row: Intrinsic, level: str = "") -> type[IntrinsicOp]:
    return op_class(row.name, row.form(level))


@cache
def forms_by_class_name() -> dict[str, tuple[str, Form]]:
    return {
        f"{_camel(name)}{_camel(form.level)}Op": (name, form)
        for name, intrinsic in INTRINSICS.items()
        for form in intrinsic.forms
    }
