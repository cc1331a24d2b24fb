"""Marks a kernel that leaves synchronisation to the compiler."""

from xdsl.ir import Block

from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import insert_before
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.intrinsics.traits import has


def mark_for_sync(body: Block) -> None:
    first = body.first_op
    if first is not None and not has(first, intrinsics.INSERT_SYNC):
        insert_before(first, form_class(intrinsics.INSERT_SYNC).make())
