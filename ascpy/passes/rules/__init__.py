"""What the passes know of an intrinsic beyond its row.

A family of the table may have a module of the same name here, whose `RULES` are by row.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from ascpy.analysis.buffers import Buffers
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics import INTRINSICS


class Rules(NamedTuple):
    # Raises a CompileError for what constants show to be wrong.
    check: Callable[[IntrinsicOp, Buffers], None] | None = None
    # The bytes that the call reaches of the named tensor, or None where constants do not tell.
    # The flag says that a masked call runs in counter mode.
    extent: Callable[[IntrinsicOp, str, bool], int | None] | None = None
    # The elements in one repeat, where the widest of dst, src and src0 does not decide it.
    lanes: Callable[[IntrinsicOp], int] | None = None
    # The bytes to which the named tensor is aligned, where that is not always a block.
    alignment: Callable[[IntrinsicOp, str], int] | None = None
    # Whether the vendor's code for the call takes an event id from the kernel's TPipe.
    needs_pipe: Callable[[IntrinsicOp], bool] | None = None
    # The rows whose tensors the call reads through an address that they left in a register.
    reads_through: Callable[[IntrinsicOp], tuple[str, ...]] | None = None
    # A check that relates calls to each other. It runs once, on all the calls of the module.
    check_together: Callable[[list[IntrinsicOp]], None] | None = None


@cache
def rules_of(name: str) -> Rules:
    module = f"{__name__}.{INTRINSICS.family_of(name)}"
    rules: dict[str, Rules] = import_module(module).RULES if find_spec(module) else {}
    return rules.get(name, Rules())
