"""Launches whose arguments share memory.

A kernel is compiled for arrays that are apart. Where a launch passes some that are not, the passes
run again on the same trace, and know which.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.passes.aliases import Alias, declare_aliases
from ascpy.passes.copying import copy_of
from ascpy.passes.pipeline import run_pipeline
from ascpy.passes.synchronised import synchronised_kernels


class _Array(NamedTuple):
    """An argument, or a member of one that is a list."""

    start: int
    end: int
    position: int
    buffer: Any


def _copies(functions: Sequence[AscOp]) -> list[AscOp]:
    copies: dict[SSAValue, SSAValue] = {}
    return [copy_of(function, copies) for function in functions]


class SharedMemory:
    """`values` are a launch's, by parameter; `written` has the positions of those it may write."""

    def __init__(self, module: ModuleOp, positions: list[int]) -> None:
        self._functions, self._positions = _copies(ops_in(module.body.block)), positions

    @staticmethod
    def of(module: ModuleOp) -> "SharedMemory | None":
        """Takes a trace that no pass has changed. A kernel that orders its own pipes has none."""
        for kernel in synchronised_kernels(module):
            arguments = kernel.regions[0].block.args
            if positions := [a.index for a in arguments if type(a.type) is types.GmPointerType]:
                return SharedMemory(module, positions)
        return None

    def among(self, values: Sequence[Any], written: Collection[int]) -> tuple[Alias, ...]:
        """Empty if nothing that the kernel may write is also part of another array."""
        leaders: dict[int, int] = {}
        for a, b in self._overlaps(values, written):
            joined = {leaders.get(each.position, each.position) for each in (a, b)}
            members = [a.position, b.position, *[n for n in leaders if leaders[n] in joined]]
            leaders |= dict.fromkeys(members, min(joined))
        return tuple(
            Alias(n, leader, _start(values[n]) == _start(values[leader]) != 0)
            for n, leader in sorted(leaders.items())
        )

    def module_for(self, aliases: tuple[Alias, ...]) -> ModuleOp:
        functions = _copies(self._functions)
        declare_aliases(functions[-1], aliases)
        module = ModuleOp([*functions])
        run_pipeline(module)
        return module

    def require_safe_on_device(
        self, aliases: tuple[Alias, ...], values: Sequence[Any], written: Collection[int]
    ) -> None:
        """Only the CPU model sees which bytes of two arrays a kernel really touches."""
        for a, b in self._overlaps(values, written):
            bits = [ELEMENTS[each.buffer.dtype].bits for each in (a, b)]
            if a.start != b.start or bits[0] != bits[1]:
                raise ValueError(
                    f"arguments '{a.buffer.name}' and '{b.buffer.name}' share memory without being "
                    "the same elements, and the kernel writes one of them; slice each to the part "
                    "that the kernel uses, or pass a clone of one"
                )

    def _overlaps(
        self, values: Sequence[Any], written: Collection[int]
    ) -> Iterator[tuple[_Array, _Array]]:
        arrays = [
            _Array(each.address, each.address + each.nbytes, n, each)
            for n in self._positions
            for each in values[n].members or (values[n],)
            if each.nbytes
        ]
        arrays.sort(key=lambda array: array.start)
        # Those that have begun and not ended, less repeats, which keeps a long list linear.
        begun: dict[tuple[int, int, int, str], _Array] = {}
        for array in arrays:
            begun = {key: each for key, each in begun.items() if each.end > array.start}
            for each in begun.values():
                if each.position in written or array.position in written:
                    yield each, array
            begun[array.start, array.end, array.position, array.buffer.dtype] = array


def _start(value: Any) -> int:
    """A list has none."""
    return 0 if value.members else int(value.address)
