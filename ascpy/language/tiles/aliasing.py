"""`insert-sync` takes two arguments to be two arrays. These waits run only where they are one.

They let C++ that is shipped work in place, where no launch from Python sees the arguments.
"""

from collections.abc import Callable, Collection, Iterable
from functools import reduce
from operator import or_
from typing import Any
from weakref import WeakKeyDictionary

from xdsl.ir import SSAValue

from ascpy.dialects.asc.types import BOOL, INT64, dtype_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.enums import HardEvent
from ascpy.language.builder import Builder, current
from ascpy.language.scalar import Scalar
from ascpy.language.tensors import GlobalTensor
from ascpy.language.tiles.splitting import branch
from ascpy.language.traced import call

# The arguments that a kernel's tile loops have used so far, and whether they wrote them.
_used: WeakKeyDictionary[Builder, dict[SSAValue, bool]] = WeakKeyDictionary()


class Traffic:
    """The copies of a loop's earlier segments that may still be running."""

    def __init__(self) -> None:
        self.stored: dict[GlobalTensor, None] = {}
        # The loads that no vector function has waited for.
        self.loaded: dict[GlobalTensor, None] = {}


def same_address(first: GlobalTensor, second: GlobalTensor) -> Scalar:
    if first.dtype == second.dtype:
        return Scalar.of(call("same_address", first, second, result=BOOL))
    a, b = (Scalar.of(call("gm_address", tensor, result=INT64)) for tensor in (first, second))
    is_same: Scalar = a == b
    return is_same


def _wait_if_any(pairs: Iterable[tuple[GlobalTensor, GlobalTensor]], event: Any) -> None:
    distinct = {frozenset(pair): pair for pair in pairs}
    if tests := [same_address(*pair) for pair in distinct.values()]:
        branch(reduce(or_, tests), lambda: call("order_pipes", event))


def _may_be_one(a: SSAValue, b: SSAValue) -> bool:
    is_as_wide = ELEMENTS[dtype_of(a)].bits == ELEMENTS[dtype_of(b)].bits
    return a is not b and is_as_wide and current().sees(a) and current().sees(b)


def wait_if_shared(
    arguments: Collection[GlobalTensor], running: Collection[GlobalTensor], event: Any
) -> None:
    _wait_if_any([(a, b) for a in arguments for b in running if _may_be_one(a.ssa, b.ssa)], event)


class LoopOrder:
    """Orders a tile loop against the others. `own` says of each argument whether it is written."""

    def __init__(
        self, own: dict[SSAValue, bool], tensor_at: Callable[[SSAValue], GlobalTensor]
    ) -> None:
        self.own, self.tensor_at = own, tensor_at
        self.used = _used.setdefault(current(), {})

    def enter(self) -> None:
        self._finish_stores(self.used, self.own)
        self.used |= {a: writes or self.used.get(a, False) for a, writes in self.own.items()}

    def leave(self) -> None:
        """In an outer loop, this loop and those before it also come after it."""
        if current().loop_blocks:
            self._finish_stores(self.own, self.used)

    def _finish_stores(self, earlier: dict[SSAValue, bool], later: dict[SSAValue, bool]) -> None:
        stored = [argument for argument, writes in earlier.items() if writes]
        pairs = [(a, b) for a in stored for b in later if _may_be_one(a, b)]
        _wait_if_any([(self.tensor_at(a), self.tensor_at(b)) for a, b in pairs], HardEvent.MTE3_S)
