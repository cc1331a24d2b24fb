"""Chooses tile sizes, what is double-buffered, and an address for each tensor of bounded size."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.accesses import Access, accesses_of, by_root
from ascpy.analysis.aliases import Aliases
from ascpy.analysis.allocations import (
    AUTOMATIC,
    GIVING_BUFFERS,
    PLACES,
    buffer_count,
    memory_of,
    pipe_bytes,
    pipe_calls,
    placed_range,
    round_to_block,
    stated_span,
)
from ascpy.analysis.control_flow import Program, statement_of
from ascpy.analysis.core_kinds import owner_of
from ascpy.analysis.intervals import Interval
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError, position_of
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.traits import has
from ascpy.passes.memory.packing import Range, Request, pack, peak

# How long a tensor that a copy touches keeps its bytes. Reusing them sooner saves UB, but makes one
# pipe wait for another. Any other tensor gives them up at its last use.
WHOLE_KERNEL, OUTER_LOOP, INNER_LOOP, LAST_USE = range(4)

# Tensors of run-time size may need all the rest, so others take only this much more than they must.
_SPARE_BYTES = 8 * 1024
# Beyond this many, tile sizes are chosen together, which keeps planning linear.
_MAX_SEPARATE_TILES = 16
# A size whose only bound is the width of its type.
_TYPE_LIMITS = (2**15 - 1, 2**16 - 1)


class Tensor:
    def __init__(self, program: Program, op: IntrinsicOp, accesses: Sequence[Access]) -> None:
        self.op, self.name = op, op.label or "(unnamed)"
        self.statement = statement_of(op)
        self.is_streamed = any(
            has(use.operation, intrinsics.STREAMED) for use in op.results[0].uses
        )
        self.pipes = {access.pipe for access in accesses}
        loops = program.loops[op]
        # A use in a further loop may be repeated anywhere in that loop.
        users = [(*program.loops[a.op][len(loops) :], a.op)[0] for a in accesses] or [op]
        used = program.position[users[0]], program.end[users[-1]]
        self.spans = [used] * 4
        if any(pipe.copies for pipe in self.pipes):
            self.spans[WHOLE_KERNEL] = 0, len(program.ops)
            for reuse, loop in ((OUTER_LOOP, loops[:1]), (INNER_LOOP, loops[-1:])):
                if loop:
                    self.spans[reuse] = program.position[loop[0]], program.end[loop[0]]
        # The flags that hand a tensor over between cores order nothing else in its bytes.
        if not self.pipes.issubset(owner_of(memory_of(op)).core.pipes):
            self.spans, self.is_streamed = [(0, len(program.ops))] * 4, False
        if (span := stated_span(program, op)) is not None:
            self.spans = [span] * 4

    def bytes(self, ranges: Ranges) -> int:
        """At most, in whole blocks."""
        elements = ranges(self.op.arg("size"))[1]
        grain = memory_of(self.op).grain
        return -(-byte_size(dtype_of(self.op.results[0]), elements) // grain) * grain


class Place(NamedTuple):
    address: int
    size: int
    is_doubled: bool


def _most_bytes(init: IntrinsicOp, ranges: Ranges) -> int:
    return buffer_count(init, ranges)[1] * round_to_block(ranges(init.arg("len"))[1])


class Planner:
    """For one memory."""

    def __init__(self, program: Program, memory: target.Memory = target.Memory.UB) -> None:
        self.program, self.tiles = program, program.calls(intrinsics.LARGEST_TILE)
        self.memory, is_ub = memory, memory is target.Memory.UB
        automatic, self._by_hand = (
            [op for op in program.calls(how) if memory_of(op) is memory]
            for how in (AUTOMATIC, PLACES)
        )
        accesses = by_root(accesses_of(program, Aliases(program)))
        self.tensors = [Tensor(program, op, accesses[op.results[0]]) for op in automatic]
        self.sizes = {tile: tile.const("multiple") for tile in self.tiles}
        self.ranges = self._with(self.sizes)
        self.bounded = [tensor for tensor in self.tensors if self._is_bounded(tensor)]
        # What is taken by hand and ends nobody knows where; the tensors then go above it.
        self.unbounded: list[IntrinsicOp] = []
        self.inits = pipe_calls(program, *GIVING_BUFFERS) if is_ub else []
        if self._pipe_bytes(self.ranges) > self.memory.size:
            is_constant = all(self.ranges.constant(v) for op in self.inits for v in op.inputs[2:])
            self.unbounded += [] if is_constant else self.inits
        for op in self._by_hand:
            is_constant = None not in map(self.ranges.constant, op.inputs[2:])
            if not is_constant and placed_range(op, self.ranges)[1] > self.memory.size:
                self.unbounded.append(op)
        unknown = [t.op for t in self.tensors if t not in self.bounded] + self.unbounded
        if unknown and automatic and not is_ub:
            raise CompileError(
                f"only a run can tell whether this tensor fits {memory.label}",
                "give it a constant size, or bound the size with min(size, constant)",
                unknown[0].location,
            )

    def _with(self, sizes: Mapping[IntrinsicOp, int]) -> Ranges:
        given: dict[SSAValue, Interval] = {op.results[0]: (n, n) for op, n in sizes.items()}
        return Ranges(self.program, given)

    def _is_bounded(self, tensor: Tensor) -> bool:
        low, high = self.ranges(tensor.op.arg("size"))
        fits = tensor.bytes(self.ranges) <= self.memory.size and high not in _TYPE_LIMITS
        return low == high or fits

    def _pipe_bytes(self, ranges: Ranges) -> int:
        return pipe_bytes(ranges) if self.inits else 0

    def taken(self, ranges: Ranges) -> list[Range]:
        placed = [op for op in self._by_hand if op not in self.unbounded]
        is_pipe_bounded = all(has(op, PLACES) for op in self.unbounded)
        pipe = 0, self._pipe_bytes(ranges) if is_pipe_bounded else 0
        grain, spans = self.memory.grain, [placed_range(op, ranges) for op in placed]
        return [pipe, *[(low, -(-high // grain) * grain) for low, high in spans]]

    def _requests(self, ranges: Ranges, reuse: int, doubled: Any) -> list[Request]:
        return [
            Request(*tensor.spans[reuse], tensor.bytes(ranges) * (1 + (tensor in doubled)))
            for tensor in self.bounded
        ]

    def _placed(
        self, ranges: Ranges, reuse: int, doubled: Any, limit: int | None = None
    ) -> dict[Tensor, Place] | None:
        taken, limit = self.taken(ranges), self.memory.size if limit is None else limit
        if self.tiles and max(end for _, end in taken) > limit:
            return None
        requests = self._requests(ranges, reuse, doubled)
        addresses = pack(requests, [] if self.unbounded else taken, limit)
        if addresses is None:
            return None
        return {
            tensor: Place(address, tensor.bytes(ranges), tensor in doubled)
            for tensor, address in zip(self.bounded, addresses, strict=True)
        }

    def choose_tile_sizes(self) -> None:
        uncounted = [t.op for t in self.tensors if not self._is_bounded(t)] + self.unbounded
        if uncounted:
            raise CompileError(
                "this buffer's size is known only at run time, so no tile can be sized around it",
                "give it a constant size, or bound the size with min(size, constant)",
                uncounted[0].location,
            )
        streamed = {tensor for tensor in self.bounded if tensor.is_streamed}
        for reuse, doubled in ((OUTER_LOOP, streamed), (INNER_LOOP, streamed), (LAST_USE, set())):

            def fits(sizes: Mapping[IntrinsicOp, int], how: Any = (reuse, doubled)) -> bool:
                return self._placed(self._with(sizes), *how) is not None

            if fits(self.sizes):
                self._grow(self.tiles, fits)
                for tile in self.tiles if 1 < len(self.tiles) <= _MAX_SEPARATE_TILES else ():
                    self._grow([tile], fits)
                break
        self.ranges = self._with(self.sizes)

    def _grow(self, tiles: Sequence[IntrinsicOp], fits: Callable[[Any], bool]) -> None:
        def grown(size: int) -> dict[IntrinsicOp, int]:
            sizes = dict(self.sizes)
            for tile in tiles:
                multiple = tile.const("multiple")
                sizes[tile] = max(
                    sizes[tile], min(size, tile.const("limit")) // multiple * multiple
                )
            return sizes

        sizes = range(1, max(tile.const("limit") for tile in tiles) + 1)
        self.sizes = grown(bisect_left(sizes, True, key=lambda size: not fits(grown(size))))

    def place(self) -> dict[Tensor, Place]:
        """The plan that lets the pipes overlap most, of those that fit."""
        if not self.unbounded and len(self.bounded) == len(self.tensors):
            if (places := self._roomiest(self.memory.size)) is not None:
                return places
            # Sizes that vary may never reach their bounds together.
            fixed = [t for t in self.bounded if self.ranges.constant(t.op.arg("size"))]
            if self.tiles or len(fixed) == len(self.bounded):
                raise self._overflow()
            self.bounded = fixed
        least = self._placed(self.ranges, LAST_USE, ())
        if least is None:
            raise self._overflow()
        if self.unbounded:
            return least
        top = max((place.address + place.size for place in least.values()), default=0)
        return self._roomiest(min(top + _SPARE_BYTES, self.memory.size)) or least

    def _roomiest(self, limit: int) -> dict[Tensor, Place] | None:
        def placed(reuse: int, doubled: Sequence[Tensor]) -> dict[Tensor, Place] | None:
            return self._placed(self.ranges, reuse, set(doubled), limit)

        streamed = [tensor for tensor in self.bounded if tensor.is_streamed]
        streamed.sort(key=lambda tensor: tensor.bytes(self.ranges))
        for reuse in (WHOLE_KERNEL, OUTER_LOOP, INNER_LOOP):
            if (places := placed(reuse, streamed)) is not None:
                return places
        # The smallest keep their second buffer.
        counts = range(len(streamed))
        kept = bisect_left(counts, True, key=lambda n: placed(INNER_LOOP, streamed[:n]) is None)
        return placed(INNER_LOOP, streamed[: kept - 1]) if kept else placed(LAST_USE, ())

    def _overflow(self) -> CompileError:
        ranges, requests = self.ranges, self._requests(self.ranges, LAST_USE, ())
        needed, time = peak(requests)
        rows: list[tuple[Any, Any, int, str]] = [
            (op.inputs[1].owner, op, _most_bytes(op, ranges), "of the TPipe")
            for op in self.inits
            if op not in self.unbounded
        ]
        for op in self._by_hand:
            if op not in self.unbounded:
                low, high = placed_range(op, ranges)
                rows.append((op, op, high - low, f"placed at {low:,}"))
        needed += sum(size for _, _, size, _ in rows)
        live = {t: r.first <= time <= r.last for t, r in zip(self.bounded, requests, strict=True)}
        for tensor in self.tensors:
            note = {True: "in use here", False: "not in use here", None: "sized at run time"}
            size = tensor.bytes(ranges) if tensor in live else 0
            rows.append((tensor.op, tensor.op, size, note[live.get(tensor)]))
        names = [getattr(owner, "label", None) or "(unnamed)" for owner, *_ in rows]
        table = "".join(
            f"\n  {name:<{max(map(len, names))}}  {f'{size:,} bytes' if size else '':>13}"
            f"  (line {position_of(op.location).line})  {note}"
            for name, (_, op, size, note) in zip(names, rows, strict=True)
        )
        message = f"the kernel needs {needed:,} bytes of {self.memory.label} here, "
        fits = needed <= self.memory.size
        message += (
            "but the free ones are scattered" if fits else f"and the limit is {self.memory.size:,}"
        )
        culprits = [tensor.op for tensor, is_live in live.items() if is_live] or self.tiles
        fix = "use smaller tiles, or finish with one tensor before starting on the next"
        return CompileError(message + table, fix, culprits[-1].location)
