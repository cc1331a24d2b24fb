"""Launches whose arguments share memory.

A kernel is compiled for arrays that are apart. Where a launch passes some that are not, the passes
run again on the same trace, and know which.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascpy.analysis.aliases import Alias, declare_aliases
from ascpy.analysis.argument_reach import Reach
from ascpy.analysis.examples import Example, declare
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.values import is_integer
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.emit.files import emit
from ascpy.passes.copying import copy_of
from ascpy.passes.pipeline import passes_through, run_pipeline
from ascpy.runtime.strides import dimensions, overlaps_itself, share_elements

_MAX_REMEMBERED = 1024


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

    def __init__(self, module: ModuleOp) -> None:
        """Takes a trace that no pass has changed."""
        self._functions = _copies(ops_in(module.body.block))
        arguments = self._functions[-1].regions[0].block.args
        self._positions = [a.index for a in arguments if type(a.type) is types.GmPointerType]
        # By how the arrays lie: their aliases, and whether some overlap in part.
        self._layouts: dict[Hashable, tuple[tuple[Alias, ...], bool]] = {}
        self._proven: dict[Hashable, None] = {}

    def among(
        self, values: Sequence[Any], written: Collection[int], cores_of_device: int = 0
    ) -> tuple[Alias, ...]:
        """Empty if nothing that the kernel may write is also part of another array.

        The CPU model sees which bytes a kernel touches, and a device does not. So with cores of a
        device, this raises ValueError for arrays that overlap in part, unless their uses cannot.
        """
        layout = tuple(
            [
                (each.address, each.nbytes, each.dtype, each.layout, n)
                for n in self._positions
                for each in values[n].members or (values[n],)
            ]
        )
        if (known := self._layouts.get(layout)) is None:
            _require_own_elements([values[n] for n in self._positions if n in written])
            overlaps = list(self._overlaps(values, written))
            known = _aliases(overlaps, values), not all(_is_in_place(*pair) for pair in overlaps)
            _remember(self._layouts, layout, known)
        if known[1] and cores_of_device:
            launch = layout, cores_of_device, *[v for v in values if isinstance(v, bytes)]
            if launch not in self._proven:
                self._require_uses_apart(values, written, cores_of_device)
                _remember(self._proven, launch, None)
        return known[0]

    def module_for(self, aliases: tuple[Alias, ...], example: Example | None = None) -> ModuleOp:
        functions = _copies(self._functions)
        if example is not None:
            declare(functions[-1], "example", [*example.items()])
        declare_aliases(functions[-1], aliases)
        module = ModuleOp([*functions])
        run_pipeline(module)
        return module

    def in_place_pairs(self, written: Collection[int]) -> list[tuple[int, int]]:
        """The arguments that may be one array with no change to the C++."""
        arguments = self._functions[-1].regions[0].block.args
        plain = emit(self.module_for(()))

        def may_be_one(a: int, b: int) -> bool:
            dtypes = {types.dtype_of(arguments[n]) for n in (a, b)}
            if len({ELEMENTS[dtype].bits for dtype in dtypes}) > 1:
                return False
            try:
                return emit(self.module_for((Alias(a, a, True), Alias(b, a, True)))) == plain
            except CompileError:
                return False

        pairs = combinations(self._positions, 2)
        return [(a, b) for a, b in pairs if (a in written or b in written) and may_be_one(a, b)]

    @cached_property
    def _resolved(self) -> AscOp:
        functions = _copies(self._functions)
        run_pipeline(ModuleOp([*functions]), passes_through("share-tiles"))
        return functions[-1]

    def _require_uses_apart(
        self, values: Sequence[Any], written: Collection[int], cores: int
    ) -> None:
        arguments = self._resolved.regions[0].block.args
        numbers: dict[SSAValue, int] = {
            argument: int.from_bytes(value, "little", signed=_is_signed(argument))
            for argument, value in zip(arguments, values, strict=True)
            if is_integer(argument)
        }
        reach = Reach(self._resolved, numbers, cores)
        for a, b in self._overlaps(values, written):
            if not (
                _is_in_place(a, b)
                or _is_tensor(a, b)
                or reach.stays_within(arguments[a.position], b.start - a.start)
            ):
                raise _shared(a, b)

    def _overlaps(
        self, values: Sequence[Any], written: Collection[int]
    ) -> Iterator[tuple[_Array, _Array]]:
        """The first of each pair starts no later."""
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
                is_written = each.position in written or array.position in written
                if is_written and _may_meet(each, array):
                    yield each, array
            begun[array.start, array.end, array.position, array.buffer.dtype] = array


def _shared(a: _Array, b: _Array) -> ValueError:
    return ValueError(
        f"arguments '{a.buffer.name}' and '{b.buffer.name}' share memory without being the same "
        "elements, and the kernel writes one of them; pass parts of the array that are apart, or a "
        "clone of one"
    )


def _is_tensor(*arrays: _Array) -> bool:
    return any(array.buffer.layout is not None for array in arrays)


def _may_meet(a: _Array, b: _Array) -> bool:
    """Of two whose spans do. Tensors must be the same elements in the same order, or apart."""
    if not _is_tensor(a, b) or (_is_in_place(a, b) and a.buffer.layout == b.buffer.layout):
        return True
    if share_elements(a.buffer, b.buffer):
        raise _shared(a, b)
    # A load of every other element may take the ones between them too.
    return any(1 not in dict(map(reversed, dimensions(x.buffer.layout or (1, 1)))) for x in (a, b))  # type: ignore[arg-type]


def _require_own_elements(written: Sequence[Any]) -> None:
    for buffer in written:
        if buffer.layout and overlaps_itself(buffer.layout):
            raise ValueError(
                f"the kernel writes argument '{buffer.name}', whose elements overlap one another, "
                "as those of a broadcast do; pass an array with memory of its own for each"
            )


def _aliases(overlaps: Sequence[tuple[_Array, _Array]], values: Sequence[Any]) -> tuple[Alias, ...]:
    leaders: dict[int, int] = {}
    for pair in dict.fromkeys((a.position, b.position) for a, b in overlaps):
        joined = {leaders.get(n, n) for n in pair}
        members = [*pair, *[n for n in leaders if leaders[n] in joined]]
        leaders |= dict.fromkeys(members, min(joined))

    def start_alike(a: Any, b: Any) -> bool:
        return not a.members and not b.members and a.address == b.address

    return tuple(
        Alias(n, to, start_alike(values[n], values[to])) for n, to in sorted(leaders.items())
    )


def _is_in_place(a: _Array, b: _Array) -> bool:
    return a.start == b.start and ELEMENTS[a.buffer.dtype].bits == ELEMENTS[b.buffer.dtype].bits


def _is_signed(argument: SSAValue) -> bool:
    return INT_RANGES[types.dtype_of(argument)][0] < 0


def _remember(table: dict[Hashable, Any], key: Hashable, value: Any) -> None:
    if len(table) >= _MAX_REMEMBERED:
        table.clear()
    table[key] = value
