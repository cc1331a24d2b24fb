"""Every op and type of the dialect, by name."""

from functools import cache
from typing import Any

from xdsl.ir import Dialect

from ascpy.dialects.asc import control, values
from ascpy.dialects.asc.attributes import ALL_ATTRIBUTES
from ascpy.dialects.asc.calls import CallOp, forms_by_class_name, op_class
from ascpy.dialects.asc.types import ALL_TYPES

CORE_OPS = (
    *(values.ConstantOp, values.ArithOp, values.ConvertOp, values.VarOp, values.LoadOp),
    *(values.StoreOp, values.MemberOp, values.ItemOp, values.DeclareOp, values.OffsetOp),
    *(values.AddressOfOp, values.ListOp, values.MaskPlaceholderOp, CallOp),
    *(control.FuncOp, control.HelperOp, control.InvokeOp, control.IfOp, control.ForOp),
    *(control.WhileOp, control.OnceOp, control.ConditionOp, control.YieldOp),
    *(control.BreakOp, control.ContinueOp, control.ReturnOp),
)


@cache
def dialect() -> Dialect:
    intrinsic_ops = [op_class(*form) for form in forms_by_class_name().values()]
    return Dialect("asc", [*CORE_OPS, *intrinsic_ops], [*ALL_ATTRIBUTES, *ALL_TYPES])


def member(name: str) -> Any:
    if name == "ASC":
        return dialect()
    forms = forms_by_class_name()
    # `AndL2Op`, after the C++ name, is `BitwiseAndL2Op`.
    if form := forms.get(name) or forms.get(f"Bitwise{name}"):
        return op_class(*form)
    for op in CORE_OPS:
        if op.__name__ == name:
            return op
    raise AttributeError(f"module 'ascpy.dialects.asc' has no attribute {name!r}")
