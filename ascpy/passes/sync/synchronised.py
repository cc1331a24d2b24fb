"""Finds the kernels that leave synchronisation to the compiler, without walking the others."""

from xdsl.ir import Block

from ascpy.analysis.synchronised import refuse_if_synchronised as refuse_if_synchronised
from ascpy.analysis.synchronised import synchronised_kernels as synchronised_kernels
from ascpy.dialects.asc.base import insert_before
from ascpy.dialects.asc.calls import form_class


def mark_for_sync(body: Block) -> None:
    first = body.first_op
    if first is not None and first.name != "asc.insert_sync":
        insert_before(first, form_class("insert_sync").make())
