"""What host code needs to know to launch a kernel."""

from xdsl.dialects.builtin import ModuleOp

from ascpy.emit.unit import KernelUnit


class LaunchableUnit(KernelUnit):
    def __init__(self, module: ModuleOp, is_mixed: bool = False) -> None:
        super().__init__(module, is_mixed=is_mixed)

    def host_types(self) -> list[str]:
        return list(map(str, self.launch_types))
