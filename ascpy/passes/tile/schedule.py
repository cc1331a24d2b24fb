"""Streams a group: the loops over its cut axes, and what is made at each level of them.

A reduction along a cut axis takes a pass of its own. A later pass loads and computes again what it
needs, which L2 makes cheap.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascpy.passes.tile import graph, running
from ascpy.passes.tile.graph import BEST, FOLD, PREFIX, Access, Node, ancestry, mapped
from ascpy.passes.tile.layouts import Arranger, Slot
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.running import extreme_beside, identity
from ascpy.passes.tile.sweeps import Item, Pass, Stage, name_for, worth_storing

# As the `detail` of a read or write of a slot, these say where along the axis that it leaves out.
AT_END, AT_ROUND = "at the end", "at this round"


class Uncuttable(Exception):
    """A running sum would have to be carried along all of this axis."""

    def __init__(self, axis: str) -> None:
        self.axis = axis


class _Scope:
    def __init__(self, axes: Iterable[str], ready: dict[Node, Node], items: list[Item]) -> None:
        self.open, self.ready, self.items = frozenset(axes), ready, items


class Schedule:
    """`before` and `after` go around the tile loop, and `inside` where the group is.

    The `fixed` nodes are the same in every step. The `totals` are atomic adds to fixed places.
    """

    def __init__(
        self,
        sinks: Sequence[Node],
        arranger: Arranger,
        cut: Collection[str],
        fixed: Collection[Node],
        totals: Collection[Node],
        constant: Callable[[float, str], SSAValue],
    ) -> None:
        self._arranger, self._cut, self._constant = arranger, frozenset(cut), constant
        self._nodes = ancestry(sinks)
        self._stored, self._inline = worth_storing(self._nodes), set[Node]()
        # What is made of just the block at hand, with the axes whose blocks those are.
        self._within: dict[Node, frozenset[str]] = {}
        self._scanned = {node.over[0] for node in self._nodes if node.kind is PREFIX}
        self._reduced = {axis for node in self._nodes for axis in node.consumed}
        self.before: list[Item] = []
        self.inside: list[Item] = []
        self.after: list[Item] = []
        outer = _Scope((), {}, self.before)
        self._run([], outer, self._reached(sinks, outer, fixed.__contains__))
        inner = _Scope((), dict(outer.ready), self.inside)
        totals = [sink for sink in totals if not sink.axes & self._cut]
        self._run([self._total(sink, outer) if sink in totals else sink for sink in sinks], inner)

    def _number(self, value: float, like: Node) -> Node:
        number = self._constant(value, like.dtype)
        return Node(graph.SPLAT, like.dtype, detail=number, location=like.location)

    def _slot(self, like: Node, axes: Collection[str], name: str = "") -> Slot:
        layout = self._arranger.layout(like.dtype, axes)
        return Slot(name or name_for(like), like.dtype, layout, like.location)

    def _stage(self, wanted: Sequence[Node], sinks: Sequence[Node], scope: _Scope) -> None:
        stage = Stage(self._arranger, self._stored, self._inline, scope.ready)
        scope.items += stage.items(wanted, sinks)

    def _total(self, sink: Node, outer: _Scope) -> Node:
        """Each core adds its steps up in UB, and adds to GM once."""
        layout, value = self._arranger.parts[sink][0].layout, sink.inputs[0]
        slot = Slot(sink.access.tensor, sink.dtype, layout, sink.location)
        self._stage([], [graph.write(slot.access(), self._number(0, sink))], outer)
        total = graph.read(slot.access(), sink.location)
        self._arranger.parts[store := sink.changed(inputs=(total,))] = self._arranger.parts[sink]
        self._stage([], [store], _Scope((), {total: total}, self.after))
        if value.kind is FOLD and value.axes == sink.axes and not self._is_streamed(value):
            self._inline.add(value := value.changed())
        return graph.write(slot.access(), mapped("add", sink.dtype, total, value), sink.location)

    def _is_streamed(self, node: Node) -> bool:
        """Whether it needs loops of its own, outside any vector function."""
        is_cut = node.kind is FOLD and not self._cut.isdisjoint(node.over)
        return node.kind is BEST or (is_cut and node not in self._within)

    def _closed(self, node: Node, scope: _Scope) -> frozenset[str]:
        """The axes that are still to be looped over before it can be made."""
        return (self._within.get(node, node.axes) & self._cut) - scope.open

    def _reached(
        self, roots: Iterable[Node], scope: _Scope, admits: Callable[[Node], bool] = bool
    ) -> list[Node]:
        """The stored values nearest to the roots that can be made at this level."""
        found, pending = [], [each for root in roots for each in root.inputs][::-1]
        seen = set(scope.ready)
        while pending:
            if (node := pending.pop()) in seen:
                continue
            seen.add(node)
            if node in self._stored and not self._closed(node, scope) and admits(node):
                found.append(node)
            elif not (self._is_streamed(node) and scope.open.intersection(node.consumed)):
                pending += node.inputs[::-1]
        return found

    def _streamed_in(self, roots: Iterable[Node], scope: _Scope) -> list[Node]:
        """Those at this level that the roots need directly."""
        found, pending, seen = [], list(roots)[::-1], set(scope.ready)
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                if self._is_streamed(node):
                    found.append(node)
                else:
                    pending += node.inputs[::-1]
        return found

    def _run(self, sinks: Sequence[Node], scope: _Scope, wanted: Sequence[Node] = ()) -> None:
        later = [sink for sink in sinks if self._closed(sink, scope)]
        now = [sink for sink in sinks if sink not in later]
        while streamed := self._streamed_in([*wanted, *self._reached(later, scope), *now], scope):
            self._stream(streamed, scope)
        if later:
            self._stage([*wanted, *self._reached(later, scope)], [], scope)
        while later:
            axis = min(self._closed(later[0], scope), key=self._depth)
            inside = [sink for sink in later if axis in self._closed(sink, scope)]
            later = [sink for sink in later if sink not in inside]
            self._pass(axis, inside, scope)
        self._stage(wanted, now, scope)

    def _depth(self, axis: str) -> tuple[Any, ...]:
        return axis in self._scanned, axis in self._reduced, self._arranger.order.index(axis)

    def _stream(self, streamed: Sequence[Node], scope: _Scope) -> None:
        """Makes some of them: those that need none of the others."""
        needed = {node: set(ancestry(node.inputs, scope.ready)) for node in streamed}
        extremes = {
            node: e for node in streamed if (e := extreme_beside(node)) and e not in scope.ready
        }
        for node, extreme in extremes.items():
            needed[node].discard(extreme)
        free = [node for node in streamed if needed[node].isdisjoint(streamed)]
        free = [node for node in free if node not in [extremes.get(other) for other in free]]
        first = free[0]
        # It may be inside a pass over an axis of the same name, which is then hidden.
        hidden = scope.open.intersection(first.consumed)
        ready = {node: read for node, read in scope.ready.items() if hidden.isdisjoint(node.axes)}
        own = _Scope(scope.open - hidden, ready, scope.items)
        if first.kind is BEST:
            self._rounds(first, own)
        else:
            self._fold([n for n in free if n.kind is FOLD and set(n.over) == set(first.over)], own)
        scope.ready |= {n: read for n, read in own.ready.items() if hidden.isdisjoint(n.axes)}

    def _fold(self, folds: Sequence[Node], scope: _Scope) -> None:
        paired = {f: e for f in folds if (e := extreme_beside(f)) and e not in scope.ready}
        extremes, known = dict.fromkeys(paired.values()), set(ancestry(folds))
        totals = {
            fold: graph.read(self._slot(fold, fold.axes).access(), fold.location, fold.name)
            for fold in (*extremes, *folds)
        }
        updated: dict[Node, Node] = {}
        for fold, total in totals.items():
            part = fold.changed()
            if (extreme := paired.get(fold)) is not None:
                self._stored.add(new := running.against(fold, updated[extreme], self._number))
                (part,) = graph.rewritten([part], lambda node: node, {extreme: new})
                total = running.corrected(fold, total, totals[extreme], new, self._number)
            updated[fold] = mapped(fold.detail, fold.dtype, total, part)
            (self._stored if fold in paired or fold in extremes else self._inline).add(part)
        updates = [graph.write(totals[fold].access, value) for fold, value in updated.items()]
        over = frozenset(folds[0].over)
        self._within |= {node: node.axes | over for node in ancestry(updates, known)}
        firsts = {fold: self._number(identity(fold.detail, fold.dtype), fold) for fold in totals}
        self._stage([], [graph.write(totals[fold].access, n) for fold, n in firsts.items()], scope)
        self._run(updates, scope)
        ends = {fold: running.finished(fold, totals[fold], totals[e]) for fold, e in paired.items()}
        self._stage(
            [],
            [graph.write(totals[f].access, n) for f, n in ends.items() if n is not totals[f]],
            scope,
        )
        scope.ready |= totals

    def _pass(self, axis: str, sinks: Sequence[Node], scope: _Scope) -> None:
        inner, carried = _Scope({*scope.open, axis}, dict(scope.ready), []), {}
        scans = [n for n in ancestry(sinks, scope.ready) if n.kind is PREFIX and n.over == (axis,)]
        for scan in scans:
            if others := self._closed(scan, inner):
                raise Uncuttable(min(others))
            slot = self._slot(scan, scan.axes - {axis}, "carry")
            first = scan.inputs[1] if len(scan.inputs) > 1 else self._number(0, scan)
            self._run([graph.write(slot.access(), first)], scope)
            carried[scan] = slot.access()
        for scan, carry in carried.items():
            self._stored.add(
                own := scan.changed(inputs=(scan.inputs[0], graph.read(carry, scan.location)))
            )
            self._run([], inner, [own])
            inner.ready[scan] = inner.ready[own]
            memory: Any = inner.ready[own].access.memory
            end = graph.read(memory.access(without=axis), scan.location).changed(detail=AT_END)
            self._stage([], [graph.write(carry, end)], inner)
        self._run(sinks, inner)
        scope.items.append(Pass(axis, inner.items))

    def _rounds(self, best: Node, scope: _Scope) -> None:
        """Each round finds the greatest key after the last one found, and where it is."""
        (keys,), (along, rank) = best.inputs, best.over
        rows, location = best.axes - {rank}, best.location
        positions = Access(None, ZERO, {along: ONE})
        at = Node(graph.PLACES, "int32", given_access=positions, location=location)
        last = [
            self._slot(like, rows, f"last_{n}") for like, n in ((keys, "key"), (at, "position"))
        ]
        last_key, last_at = (graph.read(slot.access(), location) for slot in last)

        def test(function: str, *operands: Node) -> Node:
            return mapped(function, "bool", *operands)

        def where(mask: Node, chosen: Node, other: Node | float) -> Node:
            other = other if isinstance(other, Node) else self._number(other, chosen)
            return mapped("select", chosen.dtype, chosen, other, mask)

        def folded(function: str, mask: Node, value: Node, name: str) -> Node:
            chosen = where(mask, value, identity(function, value.dtype))
            return Node(FOLD, value.dtype, (chosen,), function, (along,), None, location, name)

        below = mapped("add", keys.dtype, last_key, self._number(-1, keys))
        is_left = test("le", keys, where(test("gt", at, last_at), last_key, below))
        key = folded("max", is_left, keys, "best_key")
        is_later = test("gt", at, where(test("eq", key, last_key), last_at, -1))
        position = folded(
            "min", test("bitwise_and", test("eq", keys, key), is_later), at, "best_position"
        )
        self._stored |= {at, key, position}
        firsts = self._number(identity("min", keys.dtype), keys), self._number(-1, at)
        starts = [
            graph.write(slot.access(), first) for slot, first in zip(last, firsts, strict=True)
        ]
        self._run(starts, scope, self._reached([key], scope, lambda node: node is not key))
        found = {
            "keys": self._slot(keys, best.axes, "top_keys"),
            "indices": self._slot(at, best.axes, "top_positions"),
        }
        sinks = []
        for value, slot, previous in zip((key, position), found.values(), last, strict=True):
            sinks.append(graph.write(slot.access(without=rank), value).changed(detail=AT_ROUND))
            sinks.append(graph.write(previous.access(), value))
        self._run(sinks, inner := _Scope(scope.open, dict(scope.ready), []))
        scope.items.append(Pass(rank, inner.items, is_round=True))
        for node in self._nodes:
            if node.kind is BEST and (node.inputs, node.over) == (best.inputs, best.over):
                scope.ready[node] = graph.read(found[node.detail].access(), location, node.name)
