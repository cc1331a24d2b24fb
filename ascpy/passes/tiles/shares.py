"""Settles which cores do the work of each tile loop."""

from functools import cached_property
from typing import Any

from xdsl.ir import Operation, SSAValue

from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import PURE, AscOp, erase
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.passes import control_flow
from ascpy.passes.automatic.accesses import Origins
from ascpy.passes.automatic.building import Inserter
from ascpy.passes.automatic.program import Program
from ascpy.passes.tiles.dependence import Dependence, Graph, Node, node_of, tainted
from ascpy.passes.tiles.loops import Sharing, TileLoop, tile_loops
from ascpy.passes.tiles.teams import Team, admits_one_core, detours

_IN_GM = (types.GlobalType, types.GmPointerType)


def share_loops(kernel: AscOp) -> None:
    shares = _Shares(Program(kernel))
    # Nothing changes until every loop is judged.
    for tiles, sharing, team, doubtful in [shares.judge(tiles) for tiles in shares.loops]:
        head, insert = tiles.head, shares.insert
        if team is not None:
            team.count(head.arg("cores"), insert)
        count, length, first, end = map(head.arg, ("count", "length", "first", "end"))
        insert.before(head)
        if sharing is Sharing.WHOLE:
            first.replace_all_uses_with(insert.integer(0))
            end.replace_all_uses_with(count)
        for value in doubtful:
            is_variable = type(value.type) is types.PlaceType
            insert.call("same_on_cores", insert.load(value) if is_variable else value)
        insert.call("begin_tiles", int(sharing), count, length)
        erase(head)


def _is_core_index(node: Any) -> bool:
    return isinstance(node, IntrinsicOp) and node.name == "asc.get_block_idx"


class _Shares:
    def __init__(self, program: Program) -> None:
        self.program, self.insert = program, Inserter(program.function)
        self.loops = tile_loops(program, "tile_loop")
        # That steps differ between the cores is what sharing means, and no reason against it.
        self.bounds = {node_of(t.head.arg(side)) for t in self.loops for side in ("first", "end")}
        self.dependence = Dependence(program, self.bounds, {t.loop for t in self.loops})

    def judge(self, tiles: TileLoop) -> tuple[TileLoop, Sharing, Team | None, list[SSAValue]]:
        """Also returns the values that only a run can show to be the same on every core."""
        head, dependence = tiles.head, self.dependence
        if not head.const("split"):
            return tiles, Sharing.WHOLE, None, []
        work = [node_of(head.arg("count")), node_of(head.arg("length")), *self._effects(tiles)]
        graph = dependence.graph([*work, *dependence.reached(head, self.program.function)])
        own = tainted(graph, _is_core_index)
        if not own.isdisjoint(work):
            return tiles, Sharing.WHOLE, None, []
        ways = detours(dependence, head, own) if own else []
        if not ways:
            return tiles, Sharing.ALL_CORES, None, self._doubtful(tiles, graph)
        simple = [way for way in ways if way is not None]
        if len(simple) == len(ways) and not any(admits_one_core(way, own) for way in simple):
            team = Team(self.program, head.arg("core"), own, simple)
            if team.can_count() and not any(
                map(self._may_hide_core, graph.keys() - self._steps_of(tiles))
            ):
                return tiles, Sharing.SOME_CORES, team, []
        return tiles, Sharing.WHOLE, None, []

    def _effects(self, tiles: TileLoop) -> list[Node]:
        """What must be the same on all cores for their shares to add up to the whole."""
        found: list[Node] = [*tiles.accesses]
        stores = [access for access in tiles.accesses if access.const("writes")]
        for store in stores:
            found += self.dependence.reached(store, tiles.loop)
        # A plain store writes each element once, whoever does. An atomic one adds each core's part.
        if atomic := [store for store in stores if store in self._under_atomics]:
            origins = Origins(self.program)
            targets = {root for store in atomic for root in origins(store.arg("tensor"))}
            for copy in self.program.calls("data_copy_pad"):
                if self.program.contains(tiles.loop, copy) and targets & {*origins(copy.inputs[0])}:
                    found += self.dependence.contents(copy)
        return found

    @cached_property
    def _under_atomics(self) -> set[Operation]:
        starts = self.program.calls("set_atomic_add", "set_atomic_max", "set_atomic_min")
        if not starts:
            return set()
        edges = control_flow.successors(self.program.function)
        return control_flow.reachable(edges, starts, lambda op: op.name == "asc.set_atomic_none")

    def _steps_of(self, tiles: TileLoop) -> set[Node]:
        return {node_of(tiles.head.arg(side)) for side in ("first", "end")}

    def _may_hide_core(self, node: Any) -> bool:
        """What another tile loop left behind, or a number from UB, a register or inline C++."""
        return node in self.bounds or (
            _is_opaque(node) and not any(isinstance(v.type, _IN_GM) for v in node.inputs)
        )

    def _doubtful(self, tiles: TileLoop, graph: Graph) -> list[SSAValue]:
        """A core whose share is empty runs no step, so they are compared before the loop."""
        program, loop, steps = self.program, tiles.loop, self._steps_of(tiles)
        unsure = tainted(graph, lambda n: _is_opaque(n) or (n in self.bounds and n not in steps))
        found: dict[SSAValue, None] = {}
        for op in program.ops[program.position[loop] + 1 : program.end[loop] + 1] if unsure else ():
            for value in op.inputs if op in unsure or _guards(op, unsure) else ():
                source = node_of(value)
                if program.contains(loop, source):
                    continue
                if type(value.type) is types.PlaceType:
                    stores = program.stores.get(value, ())
                    is_steady = not any(program.contains(loop, store) for store in stores)
                    if type(op) is values.LoadOp and is_steady and _is_comparable(op.result):
                        found[value] = None
                elif _is_comparable(value) and (
                    source in unsure or type(source) is values.DeclareOp
                ):
                    found[value] = None
        return list(found)


def _guards(op: AscOp, nodes: set[Node]) -> bool:
    return op.name == "asc.if" and node_of(op.inputs[0]) in nodes


def _is_comparable(value: SSAValue) -> bool:
    return isinstance(value.type, (types.ScalarType, *_IN_GM))


def _is_opaque(node: Any) -> bool:
    """Whether a call gives a number that its operands do not decide."""
    if not isinstance(node, IntrinsicOp) or node.EFFECT == PURE:
        return False
    gives = [*node.results, *[v for v in node.inputs if type(v.type) is types.PlaceType]]
    return any(isinstance(v.type, types.ScalarType | types.PlaceType) for v in gives)
