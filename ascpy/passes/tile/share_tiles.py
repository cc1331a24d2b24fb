"""Shares each tile loop among the cores that bring it the same work, or runs it whole on each."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.aliases import IN_GM, path_to
from ascpy.analysis.control_flow import Program
from ascpy.analysis.dependence import Dependence, Graph, Node, Runs, node_of, tainted
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import AscOp, erase, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.traits import is_pure
from ascpy.dialects.intrinsics.traits import Clears, Sets, State, Verbatim, has
from ascpy.dialects.target import Pipe
from ascpy.passes.building import Inserter
from ascpy.passes.copying import copy_of
from ascpy.passes.tile.loops import Sharing, TileLoop, tile_loops
from ascpy.passes.tile.teams import Team, admits_one_core, detours, is_core_index


class _Verdict(NamedTuple):
    sharing: Sharing
    team: Team | None = None
    # What only a run can show to be the same on every core: values, and places that hold one.
    doubtful: Sequence[SSAValue] = ()


class ShareTiles(ModulePass):
    name = "share-tiles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in synchronised_kernels(op):
            _share_loops(kernel)


def _share_loops(kernel: AscOp) -> None:
    shares, insert = _Shares(Program(kernel)), Inserter(kernel)
    # Nothing changes until every loop is judged.
    verdicts = [shares.judge(tiles) for tiles in shares.loops]
    for (head, _, _), verdict in zip(shares.loops, verdicts, strict=True):
        if verdict.team is not None:
            verdict.team.count(head.arg("cores"), insert)
        count, length, first, end = map(head.arg, ("count", "length", "first", "end"))
        insert.before(head)
        if verdict.sharing is Sharing.WHOLE:
            first.replace_all_uses_with(insert.integer(0))
            end.replace_all_uses_with(count)
        for value in verdict.doubtful:
            if type(kind := value.type) is types.PlaceType:
                value = _place_before(head, value)
                value = value if type(kind.content) is types.ArrayType else insert.load(value)
            insert.call(intrinsics.SAME_ON_CORES, value)
        insert.call(intrinsics.BEGIN_TILES, int(verdict.sharing), count, length)
        erase(head)


def _place_before(anchor: AscOp, place: SSAValue) -> SSAValue:
    """A field or a constant item may be named only inside the loop."""
    op = place.owner
    if not isinstance(op, values.MemberOp | values.ItemOp):
        return place
    insert_before(anchor, made := copy_of(op, {op.place: _place_before(anchor, op.place)}))
    return made.results[0]


def _is_opaque(node: Any) -> bool:
    """Whether a call gives a number that its operands do not decide."""
    if not isinstance(node, IntrinsicOp) or is_pure(node):
        return False
    lent = any(type(value.type) is types.PlaceType for value in node.inputs)
    return lent or any(type(value.type) is types.ScalarType for value in node.results)


def _address_of(call: IntrinsicOp) -> list[SSAValue]:
    """The operands that say where in GM it goes."""
    tensors = [value for value in call.inputs if isinstance(value.type, IN_GM)]
    return [*tensors, *call.inputs[1:2]] if tensors and call.FORM.pipe is Pipe.S else tensors


def _writes_gm(call: IntrinsicOp) -> bool:
    return any(param.kind == "global" and "w" in param.access for param in call.FORM.params)


class _Shares:
    def __init__(self, program: Program) -> None:
        self.program, self.loops = program, tile_loops(program, intrinsics.TILE_LOOP)
        # That steps differ between the cores is what sharing means, and no reason against it.
        self.bounds = {node for tiles in self.loops for node in _bounds_of(tiles)}
        self.dependence = Dependence(program, self.bounds, {tiles.loop for tiles in self.loops})

    def judge(self, tiles: TileLoop) -> _Verdict:
        head, dependence = tiles.head, self.dependence
        if not head.const("split"):
            return _Verdict(Sharing.WHOLE)
        moving = self._moving_calls(tiles)
        work = self._work(tiles, moving)
        graph = dependence.graph([*work, *dependence.reached(head, self.program.function)])
        own = tainted(graph, is_core_index)
        if not own.isdisjoint(work) or self._may_read_its_own(tiles, work, graph):
            return _Verdict(Sharing.WHOLE)
        others = self.bounds - _bounds_of(tiles)
        ways = detours(dependence, head, own) if own else []
        if not ways:
            unsure = tainted(graph, lambda node: _is_opaque(node) or node in others)
            return _Verdict(Sharing.ALL_CORES, None, self._doubtful(tiles, moving, unsure))
        simple = [way for way in ways if way is not None and not admits_one_core(way, own)]
        if len(simple) == len(ways) and not any(n in others or _may_differ(n) for n in graph):
            team = Team(self.program, head.arg("core"), own, simple)
            if team.can_count():
                return _Verdict(Sharing.SOME_CORES, team)
        return _Verdict(Sharing.WHOLE)

    def _may_read_its_own(self, tiles: TileLoop, work: list[Node], graph: Graph) -> bool:
        """A number that a step reads from UB cannot be compared between the cores beforehand.

        So every write that may have led to it counts, and inline C++ may hold the core's index.
        """
        read = [op for op in self.program.inside(tiles.loop) if op in graph and _may_differ(op)]
        if not read:
            return False
        needed = self.dependence.graph(work)
        sources = self._thorough.graph(op for op in read if op in needed)
        return any(is_core_index(n) or has(n, Verbatim) for n in sources)

    @cached_property
    def _thorough(self) -> Dependence:
        return Dependence(self.program, self.bounds, None)

    def _moving_calls(self, tiles: TileLoop) -> dict[IntrinsicOp, list[Node]]:
        """Those whose place in GM moves with the step, each with what decides that place.

        Any other may be to a core's own scratch space, or to where it leaves its share's result.
        """
        dependence = self.dependence
        calls = {
            op: [node for value in _address_of(op) for node in dependence.operand(op, value)]
            for op in self.program.inside(tiles.loop)
            if isinstance(op, IntrinsicOp) and op.FORM.pipe
        }
        graph = dependence.graph(node for nodes in calls.values() for node in nodes)
        if tiles.head.const("count") == 1:
            return calls
        moving = tainted(graph, lambda node: node is tiles.loop)
        return {call: nodes for call, nodes in calls.items() if not moving.isdisjoint(nodes)}

    def _work(self, tiles: TileLoop, moving: dict[IntrinsicOp, list[Node]]) -> list[Node]:
        """What must be the same on all cores for their shares to add up to the whole."""
        found = [node_of(tiles.head.arg("count")), node_of(tiles.head.arg("length"))]
        found += tiles.accesses
        for call, place in moving.items():
            found += place
            if _writes_gm(call):
                found += self.dependence.reached(call, tiles.loop)
                # A plain store writes each element once, whoever does. Atomic ones add up.
                if call in self._under_atomics:
                    found += self.dependence.contents(call)
        return found

    @cached_property
    def _under_atomics(self) -> set[Operation]:
        starts = self.program.calls(Sets(State.ATOMIC_OPERATION))
        return self.program.after(starts, self.program.calls(Clears(State.ATOMIC_OPERATION)))

    def _doubtful(
        self, tiles: TileLoop, moving: Collection[AscOp], unsure: set[Node]
    ) -> list[SSAValue]:
        """A core whose share is empty runs no step, so they are compared before the loop."""
        program, loop, found = self.program, tiles.loop, []
        for op in self.program.inside(tiles.loop) if unsure else ():
            if not (op in unsure or op in moving or op.regions):
                continue
            for value in op.inputs:
                root = values.root_of(value)
                held = op.results[0] if type(op) is values.LoadOp else value
                is_comparable = isinstance(held.type, (types.ScalarType, *IN_GM))
                if not is_comparable or program.contains(loop, node_of(root)):
                    continue
                needed = self.dependence.operand(op, value)
                if any(node in unsure and not self._is_in(loop, node) for node in needed):
                    found.append(_fixed_part(value))
        return list(dict.fromkeys(found))

    def _is_in(self, loop: AscOp, node: Node) -> bool:
        op = node.op if isinstance(node, Runs) else node
        return isinstance(op, AscOp) and self.program.contains(loop, op)


def _fixed_part(place: SSAValue) -> SSAValue:
    """The whole array, where a run-time index picks from it."""
    while None in path_to(place):
        place = place.owner.place  # type: ignore[union-attr]
    return place


def _bounds_of(tiles: TileLoop) -> set[Node]:
    return {node_of(tiles.head.arg(side)) for side in ("first", "end")}


def _may_differ(node: Any) -> bool:
    """A number from UB, a register or inline C++, rather than from GM, which all cores share."""
    if not _is_opaque(node):
        return False
    is_shared = any(isinstance(v.type, (types.ObjectType, *IN_GM)) for v in node.inputs)
    return has(node, Verbatim) or not is_shared
