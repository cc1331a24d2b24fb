"""The ways out of a kernel, for the passes that leave the core as they found it."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp

from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc.base import erase
from ascpy.dialects.asc.control import JumpOp, ReturnOp, kernels_of


def closed_kernels(module: ModuleOp) -> Iterator[Program]:
    """For its turn each kernel ends in a return, so that every exit has an op to insert before."""
    for kernel in kernels_of(module):
        end = ReturnOp.make(location=kernel.location)
        if not isinstance(kernel.body.last_op, JumpOp):
            kernel.body.add_op(end)
        yield Program(kernel)
        if end.parent is not None:
            erase(end)
