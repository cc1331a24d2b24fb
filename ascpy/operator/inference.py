"""The shapes and dtypes of a call's outputs, worked out in Python."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from xdsl.dialects.builtin import ModuleOp

from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.control import functions_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.traits import has
from ascpy.operator.declaration import Combination, Declaration
from ascpy.operator.host_library import Spec, require_shape
from ascpy.operator.host_tracing import trace_shapes
from ascpy.operator.host_values import ASSERTS, PRINTS_TEXT, HostOp, Shape
from ascpy.operator.interpreter import Described, Interpreter, Rejection
from ascpy.passes.copying import copy_of
from ascpy.passes.lower.dead_code import remove_dead_code


def host_arguments(
    inputs: Sequence[str], specs: Mapping[str, Spec], attrs: Mapping[str, Any]
) -> dict[str, Any]:
    """By name, as the interpreter takes them."""
    given = {name: Described(tuple(shape), dtype, True) for name, (shape, dtype) in specs.items()}
    return {**dict.fromkeys(inputs, Described()), **given, **attrs}


class ShapeFunction:
    """The last function of `module`, or with `like` the input that all outputs are shaped like.

    After the shapes of its outputs, it may give one whose lengths must be constants.
    """

    def __init__(self, op: Declaration, module: ModuleOp | None, like: str = "") -> None:
        self.op, self._module, self._like = op, module, like

    @classmethod
    def of(cls, op: Declaration) -> Self:
        return cls(op, None, op.shape) if isinstance(op.shape, str) else cls(op, trace_shapes(op))

    def dtypes(self, row: Combination) -> Sequence[str]:
        return row[len(self.op.inputs) :]

    def results(self, outputs: Sequence[Any], inputs: Mapping[str, Any]) -> Any:
        return self.op.results(outputs, inputs)  # type: ignore[attr-defined]

    @property
    def may_be_unknown(self) -> bool:
        """Whether it may leave a length to the caller."""
        ops = all_ops(self._module) if self._module else ()
        built = (op for op in ops if type(op) is HostOp and op.form.data == "braces")
        return any(Shape.UNKNOWN in map(constant_of, op.inputs) for op in built)

    def check(self, arguments: Mapping[str, Any]) -> None:
        """Raises the ValueError that the call would. No size may be a symbol."""
        for name, value in arguments.items():
            if isinstance(value, Described):
                require_shape(name, value.shape)
        self._run(self._module, arguments)

    def shapes(self, arguments: Mapping[str, Any], **extremes: Callable[..., Any]) -> list[Any]:
        """It makes no check, and so asks of a symbol only what decides a shape."""
        return self._run(self._unchecked, arguments, **extremes)

    @cached_property
    def _unchecked(self) -> ModuleOp | None:
        if self._module is None:
            return None
        copies: dict[Any, Any] = {}
        module = ModuleOp([copy_of(function, copies) for function in functions_of(self._module)])
        for op in all_ops(module):
            if has(op, ASSERTS, PRINTS_TEXT):
                erase(op)
        for function in functions_of(module):
            remove_dead_code(function)
        return module

    def _run(self, module: ModuleOp | None, given: Mapping[str, Any], **extremes: Any) -> list[Any]:
        if module is None:
            return [given[self._like].shape] * len(self.op.outputs)
        function = functions_of(module)[-1]
        try:
            found = Interpreter(module, **extremes).call(
                function, [*map(given.get, function.names)]
            )
        except Rejection as rejection:
            raise ValueError(f"{self.op.name}: {rejection}") from None
        return found if isinstance(found, list) else [found]
