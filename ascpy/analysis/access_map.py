"""The memory that a kernel's accesses share, and whether two of them can meet in it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from operator import or_
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.accesses import Access, accesses_of
from ascpy.analysis.aliases import element_bits
from ascpy.analysis.allocations import PLACES, STACKS, placed_range, round_to_block
from ascpy.analysis.control_flow import Program, common_loops
from ascpy.analysis.footprints import Footprints
from ascpy.analysis.polynomials import LaterIteration, Polynomial, Prover
from ascpy.analysis.symbols import Symbols
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.footprints import UnitFlag
from ascpy.dialects.intrinsics.symbolic import Symbol
from ascpy.dialects.intrinsics.traits import (
    Awaits,
    Channel,
    Copies,
    Draws,
    Sets,
    State,
    Storage,
    has,
)
from ascpy.dialects.target import Event, Memory, Pipe
from ascpy.dialects.target.pipes import QUEUE_PIPES

_FAR = 2**80
_MAX_SLICES = 256
# How many of the latest run-time sizes a proof may rely on.
_MAX_SIZES = 16
_FREE_BUFFER, _DEQUEUES = Draws(Storage.QUEUE), Awaits(Channel.QUEUE)


def bits_in(mask: int) -> Iterator[int]:
    """From the highest."""
    while mask:
        yield (index := mask.bit_length() - 1)
        mask ^= 1 << index


def queue_pipes(queue: SSAValue) -> Event:
    """Its producer and its consumer. Any but a TQue of the vector unit joins the two copies."""
    kind, position, *_ = queue.type.data  # type: ignore[attr-defined]
    return (kind == "TQue" and QUEUE_PIPES.get(position)) or Event(Pipe.MTE2, Pipe.MTE3)


class Area:
    """A buffer on chip, or an argument in GM. Its bounds count bits from the start of `space`."""

    def __init__(self, space: Any, start: Polynomial, end: Polynomial | None, name: str) -> None:
        self.space, self.start, self.end, self.name = space, start, end, name
        self.hull = -_FAR, _FAR
        # For a double buffer, which half is in use.
        self.slot: SSAValue | None = None
        self.indices: list[int] = []
        self.mask = 0


class _Reach(NamedTuple):
    """Bounds on an access within its space, any one of which holds."""

    lowers: list[Polynomial]
    uppers: list[Polynomial]
    lengths: list[Polynomial]


class _RangeIndex:
    """Finds the numbered ranges that share a slice of the space with a given one."""

    def __init__(self, ranges: Mapping[int, tuple[int, int]]) -> None:
        starts = sorted({low for low, _ in ranges.values()})
        self.cuts = starts[:: 1 + len(starts) // _MAX_SLICES]
        beginning, ending = [0] * len(self.cuts), [0] * len(self.cuts)
        for index, (low, high) in ranges.items():
            first, last = self._slices(low, high)
            beginning[first] |= 1 << index
            ending[last] |= 1 << index
        self.begun: list[int] = [*accumulate(beginning, or_)]
        self.ended: list[int] = [0, *accumulate(ending, or_)]

    def _slices(self, low: int, high: int) -> tuple[int, int]:
        first = bisect_right(self.cuts, low) - 1
        return first, max(first, bisect_left(self.cuts, high) - 1)

    def near(self, low: int, high: int) -> int:
        first, last = self._slices(low, high)
        return self.begun[last] & ~self.ended[first]


class AccessMap:
    """Numbers the accesses in program order, so that a set of them is the bits of an integer."""

    def __init__(self, kernel: FuncOp) -> None:
        assert kernel.core is not None
        self.core, self.program = kernel.core.data.core, (program := Program(kernel))
        self.symbols = symbols = Symbols(program)
        self.ranges, self._footprints = symbols.ranges, Footprints(symbols)
        self.accesses = [a for a in accesses_of(program, symbols.aliases) if a.pipe is not Pipe.ALL]
        sums = [a for a in self.accesses if getattr(a.tensor.type, "memory", None) is Memory.L0C]
        if sums and all(self._has_unit_flag(access.op) for access in sums):
            self.accesses = [access for access in self.accesses if access not in sums]
        self._doubled = {op.inputs[0]: op for op in program.calls(intrinsics.DOUBLE_BUFFERED)}
        self._marks = {_copy_after(mark): mark for mark in program.calls(intrinsics.TILE_COPY)}
        self._sized = [op for op in program.calls(PLACES) if op.const("tile_size") is None]
        self._may_grow = bool(program.calls(Sets(State.SIZE)))
        self._misused = {queue for access in self.accesses if (queue := _misused_queue(access))}
        self.areas: dict[Any, Area] = {}
        self._roots: dict[SSAValue, tuple[Area, Polynomial | None]] = {}
        self.area_of = [self._rooted(access)[0] for access in self.accesses]
        self.positions = [program.position[access.op] for access in self.accesses]
        self._reaches = [self._reach(access) for access in self.accesses]
        self._levels: dict[tuple[int, int], int | None] = {}
        self.of_op: dict[AscOp, list[int]] = defaultdict(list)
        self.on_pipe = dict.fromkeys(self.core.pipes, 0)
        self.writes = self.in_gm = 0
        for index, (access, area) in enumerate(zip(self.accesses, self.area_of, strict=True)):
            self.of_op[access.op].append(index)
            self.on_pipe[access.pipe] |= 1 << index
            self.writes |= access.writes << index
            self.in_gm |= access.is_global << index
            area.indices.append(index)
            area.mask |= 1 << index
        self.copies = sum(mask for pipe, mask in self.on_pipe.items() if pipe.copies)
        self._hulls = [*map(self._hull, range(len(self.accesses)))]
        hulls: dict[Any, dict[int, tuple[int, int]]] = defaultdict(dict)
        for index, area in enumerate(self.area_of):
            hulls[area.space][index] = self._hulls[index]
        self._spaces = {space: _RangeIndex(ranges) for space, ranges in hulls.items()}

    def _has_unit_flag(self, op: Any) -> bool:
        flag = op.FORM.one(UnitFlag)(Call(op))
        if type(flag) is not Symbol:
            return bool(flag)
        return flag.operator == "value" and self.ranges(unconverted(flag.operands[0]))[0] > 0

    def inside(self, op: AscOp) -> int:
        first = bisect_left(self.positions, self.program.position[op])
        return (1 << bisect_right(self.positions, self.program.end[op])) - (1 << first)

    def _rooted(self, access: Access) -> tuple[Area, Polynomial | None]:
        """The area of an access's root, and where in its space that root starts."""
        if access.root not in self._roots:
            self._roots[access.root] = self._locate(access)
        return self._roots[access.root]

    def _locate(self, access: Access) -> tuple[Area, Polynomial | None]:
        root, zero = access.root, Polynomial()
        op: Any = root.owner
        if access.is_global:
            return self.areas.setdefault(root, Area(root, zero, None, "")), zero
        if has(op, PLACES):
            return self._placed(op)
        # An allocator hands out no byte twice.
        owner: Any = root if has(op, STACKS) else op.inputs[0]
        if has(op, _FREE_BUFFER, _DEQUEUES) and owner not in self._misused:
            # The queue orders this use of a buffer against every other.
            return self.areas.setdefault(root, Area(root, zero, None, "")), zero
        low, high = 0, _FAR
        is_part = "buf_offset" in op.FORM.positions
        key, is_exact = owner, has(op, Draws(Storage.BUFFER)) and not is_part
        if is_part and not self._may_grow and None not in map(op.const, ("size", "buf_offset")):
            low += op.const("buf_offset")
            high = low + round_to_block(byte_size(dtype_of(root), op.const("size")))
            key, is_exact = (owner, low, high), True
        name = op.label or owner.owner.label
        area = Area(owner, Polynomial.of(8 * low), Polynomial.of(8 * high), name)
        area.hull = 8 * low, 8 * high
        return self.areas.setdefault(key, area), area.start if is_exact else None

    def _placed(self, op: Any) -> tuple[Area, Polynomial]:
        symbols, root = self.symbols, op.results[0]
        start = symbols(op.arg("addr")) * 8
        end = start + symbols(op.arg("tile_size")) * element_bits(root)
        area = Area(root.type.memory, start, end, op.label)
        low, high = placed_range(op, self.ranges)
        area.hull = 8 * low, 8 * high
        if halves := self._doubled.get(root):
            area.start, area.end = (symbols(halves.arg(side)) * 8 for side in ("start", "end"))
            area.slot = halves.arg("slot")
        elif end.constant is not None and start.constant is not None:
            return self.areas.setdefault((area.space, *area.hull), area), start
        return self.areas.setdefault(root, area), start

    def _reach(self, access: Access) -> _Reach:
        area, base = self._rooted(access)
        start, length, _, lengths = self._footprints(access)
        lowers = [] if access.is_global else [area.start]
        uppers = [] if area.end is None else [area.end]
        if base is not None and start is not None and length is not None:
            lowers.append(base + start)
            uppers.append(base + start + length)
        if self._sized and not access.is_global:
            now = self.program.position
            earlier = bisect_left(self._sized, now[access.op], key=now.__getitem__)
            lengths += [
                self.symbols(op.arg("tile_size"))
                for op in self._sized[max(earlier - _MAX_SIZES, 0) : earlier]
                if self.program.sees(access.op, op)
            ]
        return _Reach(lowers, uppers, lengths)

    def _hull(self, index: int) -> tuple[int, int]:
        area, reach = self.area_of[index], self._reaches[index]
        lows, highs = ([c for p in side if (c := p.constant) is not None] for side in reach[:2])
        low, high = max([area.hull[0], *lows]), min([area.hull[1], *highs])
        # A padded copy fills its last block of UB.
        return low, high if self.accesses[index].is_global else 8 * round_to_block(-(-high // 8))

    def near(self, index: int) -> int:
        """The accesses whose constant bounds meet this one's, and perhaps a few more."""
        return self._spaces[self.area_of[index].space].near(*self._hulls[index])

    def are_near(self, first: int, second: int) -> bool:
        a, b = self._hulls[first], self._hulls[second]
        return max(a[0], b[0]) < min(a[1], b[1])

    def meeting(self, earlier: int, later: int) -> int | None:
        """Within how many of their loops two accesses may touch the same bytes; None if never."""
        if (earlier, later) not in self._levels:
            self._levels[earlier, later] = self._meeting(earlier, later)
        return self._levels[earlier, later]

    def _meeting(self, earlier: int, later: int) -> int | None:
        first, second = self._reaches[earlier], self._reaches[later]
        ops = self.accesses[earlier].op, self.accesses[later].op
        loops = common_loops(*[self.program.loops[op] for op in ops])
        most = self._promised(earlier, later)
        if most is None and self.program.may_follow(*ops) and not _are_apart(first, second):
            return len(loops)
        for depth in range(len(loops[:most]), 0, -1):
            advance = LaterIteration(loops[depth - 1])
            if not _are_apart(first, _Reach(*[[*map(advance, part)] for part in second])):
                return depth
        return None

    def _promised(self, earlier: int, later: int) -> int | None:
        """The most loops that two copies of tiles can meet within, if their marks tell."""
        first, second = self.accesses[earlier], self.accesses[later]
        a, b = self._marks.get(first.op), self._marks.get(second.op)
        if a is None or b is None or not first.writes:
            return None
        if not first.is_global:
            return a.const("ub_depth") if first.root is second.root and second.writes else None
        is_kin = a.const("family") == b.const("family") != 0
        return max(a.const("gm_depth"), b.const("gm_depth")) if is_kin else None


def _copy_after(mark: Any) -> AscOp | None:
    op = mark.next_op
    while op is not None and not has(op, Copies):
        op = op.next_op
    return op  # type: ignore[no-any-return]


def _misused_queue(access: Access) -> SSAValue | None:
    """The queue of a tensor that a pipe touches out of its turn."""
    op: Any = access.root.owner
    if not has(op, _FREE_BUFFER, _DEQUEUES):
        return None
    queue: SSAValue = op.inputs[0]
    return None if access.pipe is queue_pipes(queue)[has(op, _DEQUEUES)] else queue


def _are_apart(first: _Reach, second: _Reach) -> bool:
    proves = Prover([*first.lengths, *second.lengths])

    def is_below(uppers: Sequence[Polynomial], lowers: Sequence[Polynomial]) -> bool:
        return any(proves(lower - upper) for upper in uppers for lower in lowers)

    return is_below(first.uppers, second.lowers) or is_below(second.uppers, first.lowers)
