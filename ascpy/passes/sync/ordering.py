"""Writes a kernel's synchronisation into it."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.control_flow import Program
from ascpy.analysis.regions import Memory
from ascpy.dialects import target
from ascpy.dialects.asc import values
from ascpy.dialects.asc.base import AscOp, erase, insert_before
from ascpy.passes.building import Inserter
from ascpy.passes.sync import hazards
from ascpy.passes.sync.inline_fences import fence_verbatim_code, global_tensor
from ascpy.passes.sync.mutexes import Locker, assign_mutexes

_EVENT_IDS = range(target.MAX_STATIC_EVENT_ID + 1)


def order_kernel(kernel: AscOp) -> None:
    fence_verbatim_code(kernel)
    program, insert = Program(kernel), Inserter(kernel)
    memory = Memory(program)
    mutexes = assign_mutexes(memory, hazards.contended_regions(memory))
    fences = hazards.Fences(memory, Locker(memory, mutexes, insert).run())
    fences.run()
    writer = _FenceWriter(memory, insert)
    for anchor, needed in fences.before.items():
        for fence in needed:
            writer.write(anchor, fence)
    for request in program.calls("order_pipes"):
        writer.write(request, hazards.Fence(0, *request.const("event").split("_")))
    # It reads a register of the vector unit.
    for reader in program.calls("get_mrg_sort_result"):
        writer.write(reader, hazards.Fence(0, "V", "S"))
    for marker in program.calls("insert_sync", "double_buffered", "order_pipes"):
        operands = marker.inputs
        erase(marker)
        for operand in operands:
            _erase_if_unused(operand)


def _erase_if_unused(value: SSAValue) -> None:
    op: Any = value.owner
    if type(op) in (values.ArithOp, values.ConvertOp) and op.parent and value.first_use is None:
        operands = op.inputs
        erase(op)
        for operand in operands:
            _erase_if_unused(operand)


class _FenceWriter:
    def __init__(self, memory: Memory, insert: Inserter) -> None:
        self.memory, self.program, self.insert = memory, memory.program, insert
        self.raised = {
            (op.const("event"), memory.ranges(op.arg("event_id")))
            for op in self.program.calls("set_flag")
        }

    def write(self, anchor: AscOp, fence: hazards.Fence) -> None:
        insert = self.insert.before(anchor)
        if fence is hazards.EMPTY_DATA_CACHE:
            insert.call("data_cache_clean_and_invalid", "ENTIRE_DATA_CACHE", self._tensor(anchor))
        elif fence is hazards.EMPTY_NDDMA_CACHE:
            insert.call("nd_dma_dci")
        elif fence.source == fence.waiter:
            insert.call("pipe_barrier", f"PIPE_{fence.source}")
        else:
            self._flag(f"{fence.source}_{fence.waiter}")

    def _flag(self, event: str) -> None:
        used = [ids for name, ids in self.raised if name == event]
        free = [n for n in _EVENT_IDS if not any(low <= n <= high for low, high in used)]
        if free:
            self.insert.call("set_flag", event, free[0])
            self.insert.call("wait_flag", event, free[0])
        else:
            # The kernel's own flags may hold every id of this event.
            self.insert.call("pipe_barrier", "PIPE_ALL")

    def _tensor(self, anchor: AscOp) -> SSAValue:
        """Any GlobalTensor does for emptying the whole cache."""
        for call in self.program.calls("set_global_buffer"):
            if self.program.sees(anchor, call):
                return call.inputs[0]
        address: Any = next(access.root for access in self.memory.accesses if access.is_global)
        if isinstance(address.owner, AscOp):
            # Only the system workspace is no argument, and its call may be out of scope.
            again = self.insert.make_call("get_sys_workspace", result=address.type)
            insert_before(anchor, again)
            address = again.results[0]
        return global_tensor(address, self.insert)
