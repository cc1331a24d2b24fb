"""What host code needs to know to launch a kernel."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ascpy.dialects.asc import types
from ascpy.emit.spelling import element_type
from ascpy.emit.unit import Unit, kernel_qualifier


class LaunchableUnit(Unit):
    """`is_mixed` asks for the kernel type that a core barrier needs, though there is none."""

    def __init__(self, module: ModuleOp, is_mixed: bool = False) -> None:
        self._is_mixed = is_mixed
        super().__init__(module, checked=False)
        kernel: Any = module.body.block.last_op
        self.parameter_types: list[Any] = list(kernel.body.arg_types)

    def _kernel_qualifier(self) -> str:
        return kernel_qualifier(self.cores_meet or self._is_mixed)

    def host_types(self) -> list[str]:
        """Of the kernel's parameters. The host has no address spaces."""
        return [
            f"{element_type(kind)}*"
            if isinstance(kind, types.GmPointerType)
            else self.types.of(kind)
            for kind in self.parameter_types
        ]
