"""Refuses, or asserts against, a loop whose result would depend on where its tiles are cut.

A loop that writes some of the elements it also uses at another position has no one result.
NumPy reads everything before it writes, but a tile sees what the tiles before it wrote. The CPU
model checks every byte. This adds what protects a device: a refusal, or else an assertion.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.aliases import aliases_of, element_bits
from ascpy.analysis.control_flow import Program, common_loops
from ascpy.analysis.dependence import Dependence, tainted
from ascpy.analysis.polynomials import LaterIteration, Polynomial, Prover
from ascpy.analysis.symbols import Symbols
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.intrinsics import BY_COLUMN, BY_ROW, TILE_MULTIPLE
from ascpy.passes.building import Inserter, Integer
from ascpy.passes.rewriting import labelled
from ascpy.passes.tile.loops import TileLoop, tile_loops

# An access is compared with this many before it, which keeps unrolled loops linear.
_MAX_RIVALS = 16
_PROBLEM = "this loop writes elements that it also reads or writes at another position"
_FIX = "write to another array, or to a part of this one that the loop does not otherwise use"

Pair = tuple[IntrinsicOp, IntrinsicOp]


class CheckOverlaps(ModulePass):
    name = "check-overlaps"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            overlaps, insert = _Overlaps(program := Program(kernel)), Inserter(kernel)
            loops = tile_loops(program, intrinsics.BEGIN_TILES)
            # Nothing changes until every loop is judged.
            doubts = [overlaps.doubtful_pairs(tiles) for tiles in loops]
            overlaps.mark_shared_copies(insert)
            for tiles, pairs in zip(loops, doubts, strict=True):
                _Assertions(program, insert, tiles).add(pairs)


def _are_alike(a: IntrinsicOp, b: IntrinsicOp) -> bool:
    """Whether they are the same elements if they start at the same address."""
    sizes = [element_bits(access.arg("tensor")) for access in (a, b)]
    return a.const("extent") == b.const("extent") and sizes[0] == sizes[1]


def _factors(tiles: TileLoop, access: IntrinsicOp) -> list[SSAValue]:
    """Their product is the number of elements that it covers in the whole loop."""
    sizes = {BY_ROW: "count", BY_COLUMN: "length"}
    return [tiles.head.arg(name) for bit, name in sizes.items() if access.const("extent") & bit]


def _inner_loops(program: Program, tiles: TileLoop, access: AscOp) -> tuple[AscOp, ...]:
    return program.loops[access][len(program.loops[tiles.loop]) + 1 :]


class _Span(NamedTuple):
    """In bits, from the start of the argument."""

    start: Polynomial
    length: Polynomial


class _Overlaps:
    def __init__(self, program: Program) -> None:
        self.program, self.symbols = program, Symbols(program)
        self.aliases = self.symbols.aliases

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence(self.program)

    def doubtful_pairs(self, tiles: TileLoop) -> list[Pair]:
        """Refuses an overlap that shows now, and returns those that a run could show."""
        pairs = [pair for pair in self._rivals(tiles) if not self._is_safe(tiles, *pair)]
        if not pairs:
            return []
        needs = {
            access: [access, *self.dependence.reached(access, tiles.loop)]
            for pair in pairs
            for access in pair
        }
        graph = self.dependence.graph(node for nodes in needs.values() for node in nodes)
        moving = tainted(graph, lambda node: self._changes_by_step(tiles, node))
        # What only some steps touch, or each at an offset of its own, is left to the model.
        found: dict[Hashable, Pair] = {}
        for pair in pairs:
            if all(moving.isdisjoint(needs[each]) for each in pair):
                found.setdefault(self._question(tiles, *pair), pair)
        return list(found.values())

    def _question(self, tiles: TileLoop, a: IntrinsicOp, b: IntrinsicOp) -> Hashable:
        """Equal for two pairs if the first one's assertion answers for both."""
        if a.parent is not b.parent or _inner_loops(self.program, tiles, a):
            return a, b
        first, second = self._span(tiles, a), self._span(tiles, b)
        if first is None or second is None:
            return a, b
        shift = second.start - first.start
        return a.parent, shift.key, first.length.key, second.length.key, _are_alike(a, b)

    def _changes_by_step(self, tiles: TileLoop, node: Any) -> bool:
        program, loop = self.program, tiles.loop
        if not isinstance(node, AscOp) or not program.contains(loop, node):
            return False
        if type(node) is values.StoreOp:
            variable = values.root_of(node.place).owner
            return not (isinstance(variable, AscOp) and program.contains(loop, variable))
        return node is loop

    def _rivals(self, tiles: TileLoop) -> Iterator[Pair]:
        """Pairs of accesses that may be to one argument, of which one writes."""
        earlier: dict[SSAValue, list[IntrinsicOp]] = defaultdict(list)
        for access in tiles.accesses:
            roots = self.aliases.roots(access.arg("tensor"))
            others = dict.fromkeys(
                other for root in roots for other in earlier[root][-_MAX_RIVALS:]
            )
            for other in (*others, access):
                if access.const("writes") or other.const("writes"):
                    yield other, access
            for root in roots:
                earlier[root].append(access)

    def _span(self, tiles: TileLoop, access: IntrinsicOp) -> _Span | None:
        tensor = access.arg("tensor")
        start = self.symbols.offset(tensor, access)
        length = Polynomial.of(element_bits(tensor))
        for factor in _factors(tiles, access):
            length *= self.symbols(factor)
        return None if start is None else _Span(start, length)

    def _is_safe(self, tiles: TileLoop, a: IntrinsicOp, b: IntrinsicOp) -> bool:
        inner = common_loops(*[_inner_loops(self.program, tiles, each) for each in (a, b)])
        is_alike = _are_alike(a, b)
        if a.arg("tensor") is b.arg("tensor") and is_alike and not inner:
            return True
        first, second = self._span(tiles, a), self._span(tiles, b)
        if first is None or second is None:
            return False
        proves = Prover([first.length, second.length])

        def is_same_or_apart(one: _Span, other: _Span) -> bool:
            shift = other.start - one.start
            is_same = is_alike and not shift.terms
            return is_same or proves(shift - one.length) or proves(-shift - other.length)

        if not is_same_or_apart(first, second):
            self._refuse_if_sure(tiles, (a, b), first, second, proves)
            return False
        return all(
            is_same_or_apart(one, _Span(LaterIteration(loop)(other.start), other.length))
            for loop in inner
            for one, other in ((first, second), (second, first))
        )

    def _refuse_if_sure(
        self, tiles: TileLoop, pair: Pair, a: _Span, b: _Span, proves: Prover
    ) -> None:
        shift, is_alike = b.start - a.start, _are_alike(*pair)
        # Nobody means a loop to be right only while it is shorter than the shortest tile.
        ahead, behind = (
            min(TILE_MULTIPLE, self._most(tiles, each)) * element_bits(each.arg("tensor"))
            for each in pair
        )
        is_near = shift.constant is not None and -behind < shift.constant < ahead
        is_sure = any(
            proves(gap - int(is_alike)) and proves(length - gap - 1)
            for gap, length in ((shift, a.length), (-shift, b.length))
        )
        # With aliases, this is one launch, whose sizes decide.
        is_general = not aliases_of(self.program.function) and ahead > 0 and behind > 0
        if (is_near or is_sure) and is_general and all(self._always_runs(tiles, o) for o in pair):
            problem = f"{_PROBLEM}, so the result would depend on where tiles are cut"
            raise CompileError(problem, _FIX, pair[1].location)

    def _most(self, tiles: TileLoop, access: IntrinsicOp) -> int:
        most = 1
        for factor in _factors(tiles, access):
            most *= max(self.symbols.ranges(factor)[1], 0)
        return most

    def _always_runs(self, tiles: TileLoop, access: Any) -> bool:
        op = access
        while op is not self.program.function:
            op = op.parent_op()
            is_plain = isinstance(op, control.FuncOp | control.HelperOp) or op is tiles.loop
            # `stream-tiles` may have put the loop in both arms of a test of its own.
            is_plain |= type(op) is control.IfOp and op.location == tiles.head.location
            if not is_plain or self.dependence.jumps_past(access, op):
                return False
        return True

    def mark_shared_copies(self, insert: Inserter) -> None:
        """Has the model follow the copies of hand-written loops on arguments that share memory."""
        program = self.program
        leaders = {leader for leader, _ in aliases_of(program.function).values()}
        in_tiles = {call.parent_op() for call in program.calls(intrinsics.ENTER_TILE)}
        for op in program.ops if leaders else ():
            loops = program.loops[op]
            is_copy = isinstance(op, IntrinsicOp) and op.FORM.pipe and op.FORM.pipe.copies
            if not (is_copy and loops and in_tiles.isdisjoint(loops)):
                continue
            for tensor in op.inputs:
                if type(tensor.type) is types.GlobalType and leaders & {
                    *self.aliases.roots(tensor)
                }:
                    loop = program.position[loops[0]]
                    insert.before(op).call(intrinsics.SHARED_COPY, loop, element_bits(tensor))


class _Assertions:
    """Each access compares its address with the latest of each rival."""

    def __init__(self, program: Program, insert: Inserter, tiles: TileLoop) -> None:
        self.program, self.insert, self.tiles = program, insert, tiles
        self.addresses: dict[IntrinsicOp, SSAValue] = {}
        self.latest: dict[IntrinsicOp, SSAValue] = {}
        self.sizes: dict[tuple[int, int], Integer] = {}

    def add(self, pairs: list[Pair]) -> None:
        program, insert = self.program, self.insert
        for a, b in pairs:
            inner = common_loops(*[_inner_loops(program, self.tiles, each) for each in (a, b)])
            if not inner and program.sees(b, a):
                self._assert(a, self._address(a), b)
                continue
            for earlier, later in dict.fromkeys([(a, b), (b, a)] if inner else [(a, b)]):
                variable = self._latest(earlier)
                self._assert(earlier, insert.before(later).load(variable), later)
        for access, variable in self.latest.items():
            address = self._address(access)
            insert.before(access).store(variable, address)

    def _address(self, access: IntrinsicOp) -> SSAValue:
        if access not in self.addresses:
            tensor = access.arg("tensor")
            call = self.insert.before(access).make_call(
                intrinsics.GM_ADDRESS, tensor, result=types.INT64
            )
            insert_before(access, call)
            self.addresses[access] = labelled(call.results[0], f"{_name(access)}_address")
        return self.addresses[access]

    def _latest(self, access: IntrinsicOp) -> SSAValue:
        """It starts at 0, which is apart from every array."""
        if access not in self.latest:
            insert = self.insert.before(self.tiles.head)
            self.latest[access] = insert.variable(
                insert.integer(0), f"last_{_name(access)}_address"
            )
        return self.latest[access]

    def _bytes(self, access: IntrinsicOp) -> Integer:
        key = access.const("extent"), element_bits(access.arg("tensor")) // 8
        if key not in self.sizes:
            insert, (first, *rest) = (
                self.insert.before(self.tiles.head),
                _factors(self.tiles, access),
            )
            size = insert.arith("mul", first, rest[0]) if rest else first
            self.sizes[key] = insert.arith("mul", size, key[1], "span_bytes")
        return self.sizes[key]

    def _assert(self, a: IntrinsicOp, address: SSAValue, b: IntrinsicOp) -> None:
        first, second, own = self._bytes(a), self._bytes(b), self._address(b)
        insert = self.insert.before(b)
        shift = insert.arith("sub", own, address, "shift")
        tests = [("ge", shift, first), ("le", insert.arith("add", shift, second), 0)]
        if _are_alike(a, b):
            tests.insert(0, ("eq", shift, 0))
        elif a.const("extent") != b.const("extent"):
            tests.append(("le", self.tiles.head.arg("length"), 0))
        test: Any = reduce(insert.either, (insert.arith(*each) for each in tests))
        names = dict.fromkeys(_name(each).removesuffix("_part") for each in (a, b))
        cause = f", since {' and '.join(names)} share memory" * (len(names) > 1)
        text = insert.constant(f"{_PROBLEM}{cause}; {_FIX}\n", types.TEXT)
        insert_before(b, form_class(intrinsics.ASSERT).make([test, text], None, b.location))


def _name(access: IntrinsicOp) -> str:
    return str(getattr(access.arg("tensor").owner, "label", None) or "array").removesuffix("_gm")
