"""Waits for the scalar stores that cleaning the cache sends to GM; cleaning only starts them."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.control_flow import Program
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.traits import may_write
from ascpy.passes.rewriting import constant_before

_CLEANS = ("asc.data_cache_clean_and_invalid", "asc.data_cache_clean_and_invalid_to")


class SettleStores(ModulePass):
    name = "settle-stores"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = all_ops(op)
        cleans = [call for call in ops if call.name in _CLEANS]
        stores = [call for call in ops if call.name in ("asc.global_set_value", "asc.inline")]
        if not (cleans and stores):
            return
        after_store = Program(op).after(stores)
        for clean in cleans:
            if clean in after_store and not _is_settled_next(clean):
                memory = constant_before(clean, "DDR", types.EnumType.of("MemDsbT"))
                barrier = form_class("data_sync_barrier").make([memory], None, clean.location)
                assert clean.parent is not None
                clean.parent.insert_op_after(barrier, clean)


def _is_settled_next(op: Any) -> bool:
    """One barrier does for a run of cleanings."""
    while (op := op.next_op) is not None and not may_write(op):
        pass
    if op is not None and op.name == "asc.data_sync_barrier":
        return op.const("arg0") in ("ALL", "DDR")
    return op is not None and op.name in _CLEANS
