"""What is known of the mask mode, and of who reads the mask state, at each call."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascpy.analysis.allocations import declares_pipe
from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import functions_of
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.masks import uses_mask_state
from ascpy.dialects.intrinsics.schema import BITWISE
from ascpy.dialects.intrinsics.traits import (
    RESETS_CORE,
    Clears,
    MaskQuirk,
    Masks,
    Reads,
    Sets,
    State,
    Verbatim,
    has,
)

_ENTERS, _READS_MASK = Sets(State.COUNTER_MODE), Reads(State.MASK)


def resets_state(op: Operation) -> bool:
    """A TPipe's constructor calls InitSocState."""
    return has(op, RESETS_CORE) or declares_pipe(op)


class MaskState:
    def __init__(self, module: ModuleOp, ops: Sequence[AscOp]) -> None:
        calls = [op for op in ops if isinstance(op, IntrinsicOp)]
        self.masked = [op for op in calls if op.FORM.masking]
        # Inline C++ may read the mask, and may leave either mode.
        enters = [op for op in calls if has(op, _ENTERS, Verbatim)]
        readers = {op for op in calls if has(op, _READS_MASK, Verbatim)}
        readers |= {op for op in self.masked if uses_mask_state(Call(op))}
        # The ops that may run in counter mode, and those that certainly do.
        self.may_count: set[Operation] = set()
        self.counts: set[Operation] = set()
        # The calls after which something may read the mask state that they leave.
        self.observed: set[Operation] = set()
        if not enters and not readers:
            return
        functions = functions_of(module)
        if any(function.kind.data == "helper" for function in functions):
            # Outlined helpers hide the order of calls.
            self.may_count, self.observed = set(ops if enters else ()), set(ops)
            return
        program, resets = Program(module), [*filter(resets_state, ops)]
        leaves = [*resets, *program.calls(Clears(State.COUNTER_MODE))]
        self.may_count = program.after(enters, leaves)
        self.may_count -= set(program.calls(Masks(MaskQuirk.NEVER_COUNTS)))
        unsure = program.after([*functions, *leaves, *program.calls(Verbatim)], enters)
        self.counts = self.may_count - unsure
        writers = [*resets, *program.calls(Sets(State.MASK), Clears(State.MASK))]
        bit_masks = {op for op in self.masked if op.FORM.masking == BITWISE}
        self.observed = program.before(readers, [*writers, *bit_masks - readers - self.may_count])
