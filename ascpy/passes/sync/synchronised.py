"""Finds the kernels that leave synchronisation to the compiler, without walking the others."""

from collections.abc import Iterator
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ascpy.analysis.synchronised import refuse_if_synchronised as refuse_if_synchronised
from ascpy.analysis.synchronised import synchronised_kernels as synchronised_kernels
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.base import AscOp, insert_before, ops_in
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.values import ConstantOp


def mark_for_sync(body: Block) -> None:
    first = body.first_op
    if first is not None and first.name != "asc.insert_sync":
        insert_before(first, form_class("insert_sync").make())


