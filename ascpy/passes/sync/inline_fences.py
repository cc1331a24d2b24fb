"""Fences `asc.inline` in: its C++ may use whatever memory it is given, on any pipe."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.aliases import pointees
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, all_ops, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.passes.building import Inserter, insert_after, labelled
from ascpy.passes.rewriting import make_before

_IN_GM = (types.GlobalType, types.GmPointerType)
_MEMORY = (*_IN_GM, types.LocalType, types.ObjectType)


def fence_verbatim_code(kernel: AscOp) -> None:
    ops, insert = all_ops(kernel), Inserter(kernel)
    has_nddma = any(isinstance(op, IntrinsicOp) and op.FORM.level == "load_nddma" for op in ops)
    for op in ops:
        if op.name != "asc.inline" or not any(map(_leads_to_memory, op.inputs)):
            continue
        insert.before(op)
        fence: list[tuple[Any, ...]] = [("pipe_barrier", "PIPE_ALL")]
        if in_gm := [value for value in op.inputs if isinstance(value.type, _IN_GM)]:
            tensor = global_tensor(in_gm[0], insert)
            fence.insert(0, ("data_cache_clean_and_invalid", "ENTIRE_DATA_CACHE", tensor))
            fence += [("nd_dma_dci",)] * has_nddma
        for call in fence:
            insert_before(op, insert.make_call(*call))
        for call in reversed(fence):
            insert_after(op, insert.make_call(*call))


def _leads_to_memory(argument: SSAValue) -> bool:
    return isinstance(argument.type, _MEMORY) or bool(pointees(argument).tensors)


def global_tensor(memory: SSAValue, insert: Inserter) -> SSAValue:
    """One for a call that empties the whole cache, but must be given a tensor."""
    if isinstance(memory.type, types.GlobalType):
        return memory
    kind = types.GlobalType.of(types.dtype_of(memory))
    tensor = labelled(make_before(insert.anchor, values.DeclareOp, (), kind), "any_gm")
    insert.call("set_global_buffer", tensor, memory)
    return tensor
