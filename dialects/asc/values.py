"""Ops that make and hold values: constants, scalar arithmetic, variables and views.

The dialect has its own because C++ needs signedness, which xDSL's `arith` lacks.
"""

from typing import Any

from xdsl.dialects.builtin import ArrayAttr, IntAttr, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

from ascpy.dialects.asc import types
from ascpy.dialects.asc.attributes import (
    ConversionAttr,
    OperatorAttr,
    RealAttr,
    TruthAttr,
    literal_of,
)
from ascpy.dialects.asc.base import AscOp, require
from ascpy.dialects.asc.traits import AllocatesResult, Constructs
from ascpy.dialects.dtypes import COMPLEX_PARTS, INT_RANGES, NUMBERS, fits
from ascpy.dialects.enums import ENUMS


def is_integer(value: SSAValue) -> bool:
    return isinstance(value.type, types.ScalarType) and value.type.dtype in INT_RANGES


def is_value_of(value: Any, dtype: str) -> bool:
    """A complex value is a pair; of a dtype without arithmetic, only zero can be written."""
    if dtype in COMPLEX_PARTS:
        is_pair = isinstance(value, tuple) and len(value) == 2
        return is_pair and all(is_value_of(part, COMPLEX_PARTS[dtype]) for part in value)
    return isinstance(value, int | float) and (
        fits(value, dtype) if dtype in NUMBERS else not value
    )


@irdl_op_definition
class ConstantOp(AscOp):
    """A number, a string, a member of an enumeration, or a dtype."""

    name = "asc.constant"
    traits = traits_def(Pure())
    value = prop_def(IntAttr | RealAttr | TruthAttr | StringAttr | ArrayAttr[IntAttr | RealAttr])
    result = result_def(types.AscType)

    def verify_(self) -> None:
        kind: Any = self.results[0].type
        value = literal_of(self.value)
        if isinstance(kind, types.ScalarType):
            valid = is_value_of(value, kind.dtype)
        elif isinstance(kind, types.EnumType):
            valid = value in ENUMS[kind.data[0]].members
        else:
            is_dtype = isinstance(kind, types.DtypeType) and kind.dtype == value
            valid = is_dtype or (kind is types.TEXT and isinstance(value, str))
        require(valid, f"{value!r} is not {kind.describe()}")


def constant_of(value: SSAValue) -> Any:
    """The Python value of a constant, or None for a run-time value."""
    owner = getattr(value, "op", None)
    return literal_of(owner.properties["value"]) if type(owner) is ConstantOp else None


def unconverted(value: SSAValue) -> SSAValue:
    """An integer before the conversions that keep its value."""
    while type(op := value.owner) is ConvertOp and op.mode.data != "cast":
        value = op.source
    return value


COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})
_UNARY = frozenset({"neg", "invert", "not", "abs", "floor", "ceil", "round"})


@irdl_op_definition
class ArithOp(AscOp):
    """Scalar arithmetic on operands of one type."""

    name = "asc.arith"
    traits = traits_def(Pure())
    operator = prop_def(OperatorAttr)
    args = var_operand_def(types.ScalarType)
    result = result_def(types.ScalarType)

    def verify_(self) -> None:
        operator = self.operator.data
        arity = 1 if operator in _UNARY else 2
        require(len(self.args) == arity, f"{operator} takes {arity} operands")
        kind = self.args[-1].type
        if operator in ("floor", "ceil", "round", "order"):
            require(not is_integer(self.args[-1]), f"{operator} takes a float")
        is_alike = is_integer(self.args[0]) if operator == "order" else self.args[0].type is kind
        require(is_alike, "the operands differ in type")
        expected = types.BOOL if operator in COMPARISONS else kind
        # Spelling a type loads xDSL's printer, so the message is made only when needed.
        if self.result.type is not expected:
            raise VerifyException(f"the result must be {expected}")


@irdl_op_definition
class ConvertOp(AscOp):
    """A number as another dtype."""

    name = "asc.convert"
    traits = traits_def(Pure())
    mode = prop_def(ConversionAttr)
    source = operand_def(types.ScalarType)
    result = result_def(types.ScalarType)


@irdl_op_definition
class VarOp(AscOp):
    """A variable, with no initial value, one, or one for each leading item of an array."""

    name = "asc.var"
    traits = traits_def(AllocatesResult())
    initial = var_operand_def()
    result = result_def(types.PlaceType)

    def verify_(self) -> None:
        content = self.result.type.content
        item, length = content.data if isinstance(content, types.ArrayType) else (content, 1)
        require(len(self.initial) <= length, "too many initial values")
        if any(value.type is not item for value in self.initial):
            raise VerifyException(f"initial values must be {item}")


@irdl_op_definition
class LoadOp(AscOp):
    name = "asc.load"
    traits = traits_def(MemoryReadEffect())
    place = operand_def(types.PlaceType)
    result = result_def()

    def verify_(self) -> None:
        require(self.place.type is types.PlaceType.of(self.result.type), "the types differ")


@irdl_op_definition
class StoreOp(AscOp):
    name = "asc.store"
    traits = traits_def(MemoryWriteEffect())
    place = operand_def(types.PlaceType)
    value = operand_def(types.AscType)

    def verify_(self) -> None:
        require(self.place.type is types.PlaceType.of(self.value.type), "the types differ")


@irdl_op_definition
class MemberOp(AscOp):
    name = "asc.member"
    traits = traits_def(Pure())
    field = prop_def(StringAttr)
    place = operand_def(types.PlaceType)
    result = result_def(types.PlaceType)

    def verify_(self) -> None:
        fields = getattr(getattr(self.place.type, "content", None), "fields", {})
        require(fields.get(self.field.data) is self.result.type.content, "no such field")


@irdl_op_definition
class ItemOp(AscOp):
    name = "asc.item"
    traits = traits_def(Pure())
    place = operand_def(types.PlaceType)
    index = operand_def(types.ScalarType)
    result = result_def(types.PlaceType)

    def verify_(self) -> None:
        array = getattr(self.place.type, "content", None)
        item = array.data[0] if isinstance(array, types.ArrayType) else None
        require(item is self.result.type.content, "not an array of the result's type")
        require(is_integer(self.index), "the index must be an integer")


def root_of(place: SSAValue) -> SSAValue:
    """The variable that a field or item belongs to."""
    while isinstance(place.owner, MemberOp | ItemOp):
        place = place.owner.inputs[0]
    return place


@irdl_op_definition
class DeclareOp(AscOp):
    """A default-constructed object: a pipe, queue, buffer, GlobalTensor or register."""

    name = "asc.declare"
    traits = traits_def(Constructs())
    result = result_def(types.AscType)

    def verify_(self) -> None:
        declarable = types.ObjectType | types.GlobalType | types.RegisterType
        require(isinstance(self.result.type, declarable), "this type cannot be declared")


@irdl_op_definition
class OffsetOp(AscOp):
    """A tensor or address, advanced by a number of elements."""

    name = "asc.offset"
    traits = traits_def(Pure())
    base = operand_def(types.ElementType)
    offset = operand_def(types.ScalarType)
    result = result_def(types.ElementType)

    def verify_(self) -> None:
        require(self.result.type is self.base.type, "the result must have the base's type")
        require(is_integer(self.offset), "the offset must be an integer")


@irdl_op_definition
class AddressOfOp(AscOp):
    """A LocalTensor as the address that a vector function takes."""

    name = "asc.address_of"
    traits = traits_def(Pure())
    tensor = operand_def(types.LocalType)
    result = result_def(types.UbPointerType)


@irdl_op_definition
class ListOp(AscOp):
    """A Python list of integers, passed to an intrinsic."""

    name = "asc.list"
    traits = traits_def(Pure())
    items = var_operand_def(types.ScalarType)
    result = result_def(types.LIST)


@irdl_op_definition
class MaskPlaceholderOp(AscOp):
    """The mask of a call that uses the mask state instead."""

    name = "asc.mask_placeholder"
    traits = traits_def(Pure())
    result = result_def(types.UINT64)
