"""Whole CANN operators: a declaration, its host code, its package, and calling it from Python."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# The module that defines each public name. `asc.X` finds them here.
EXPORTS = {
    "Aclnn": "aclnn",
    "Attr": "declaration",
    "Flattened": "aclnn",
    "Input": "declaration",
    "Launch": "host_values",
    "Operator": "definition",
    "Output": "declaration",
    "Plan": "host_library",
    "Raw": "arrays",
    "Shape": "host_values",
    "Spec": "host_library",
    "TensorInfo": "host_values",
    "entry_point": "aclnn",
}

if TYPE_CHECKING:
    from ascpy.operator.aclnn import Aclnn as Aclnn
    from ascpy.operator.aclnn import Flattened as Flattened
    from ascpy.operator.aclnn import entry_point as entry_point
    from ascpy.operator.arrays import Raw as Raw
    from ascpy.operator.declaration import Attr as Attr
    from ascpy.operator.declaration import Input as Input
    from ascpy.operator.declaration import Output as Output
    from ascpy.operator.definition import Operator as Operator
    from ascpy.operator.host_library import Plan as Plan
    from ascpy.operator.host_library import Spec as Spec
    from ascpy.operator.host_values import Launch as Launch
    from ascpy.operator.host_values import Shape as Shape
    from ascpy.operator.host_values import TensorInfo as TensorInfo
else:

    def __getattr__(name: str) -> Any:
        if name not in EXPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
        return getattr(import_module(f"{__name__}.{EXPORTS[name]}"), name)
