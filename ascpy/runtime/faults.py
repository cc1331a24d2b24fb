"""What building and launching a kernel can raise."""

FAULT_KINDS = (
    "out-of-bounds",
    "misaligned",
    "uninitialized",
    "race",
    "deadlock",
    "unbalanced",
    "ub-overflow",
    "bad-argument",
)
"""In the order of `Fault` in the model's core/fault.h."""


class _Finding(Exception):
    """A mistake found in a running kernel, with its kind and where it was made."""

    def __init__(
        self, message: str, kind: str = "bad-argument", file: str = "", line: int = 0, core: int = 0
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.file = file
        self.line = line
        self.core = core


class KernelFault(_Finding):
    """A launch did what the hardware would punish. It has `kind`, `file`, `line` and `core`."""


class KernelWarning(_Finding, RuntimeWarning):
    """A fault that the launch survived under `ASCPY_CHECK=warn`."""


class ToolchainError(RuntimeError):
    """The machine lacks what a launch needs: a compiler, a cache folder, CANN or an NPU."""


class BuildError(RuntimeError):
    """The C++ compiler refused a source."""


class LaunchError(RuntimeError):
    """The NPU's runtime refused a launch."""
