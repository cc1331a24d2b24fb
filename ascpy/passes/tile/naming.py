"""Names the dimensions of tile values, from each store down to the loads that it needs.

A slice, transpose or broadcast of a value becomes a change to the offsets and strides of those
loads. Dimensions of one length get one name wherever they can, so equal values become one node.
"""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import LoadOp
from ascpy.dialects.tile import arrays
from ascpy.dialects.tile.types import axis_name, dims_of, is_axis
from ascpy.passes.tile import graph
from ascpy.passes.tile.dimensions import Shapes
from ascpy.passes.tile.graph import Access, Index, Node
from ascpy.passes.tile.numbers import ONE, ZERO, Numbers
from ascpy.passes.tile.overlap import view_of


class Move(NamedTuple):
    axis: str
    step: Polynomial
    is_backwards: bool = False


class Position(NamedTuple):
    """Where along a dimension: `offset` plus the steps of some axes."""

    offset: Polynomial = ZERO
    moves: tuple[Move, ...] = ()
    # Whether it goes through all of the dimension, in order.
    is_entire: bool = False
    # If its axis was split: the inner extent, and the outer and the inner position.
    parts: tuple[Any, ...] = ()

    @property
    def key(self) -> Any:
        return self.offset.key, *[(move.axis, move.step.key) for move in self.moves], self.is_entire

    def scaled(self, step: Polynomial) -> "Position":
        turns = all(factor < 0 for factor in step.terms.values())
        moves = [Move(m.axis, m.step * step, m.is_backwards != turns) for m in self.moves]
        return Position(self.offset * step, tuple(moves) if step.terms else ())

    def plus(self, other: "Position") -> "Position":
        return Position(self.offset + other.offset, self.moves + other.moves)


class Variable(NamedTuple):
    """A `tile.buffer`, with a stride for each dimension of its tile."""

    memory: SSAValue
    name: str
    strides: Sequence[Polynomial]


class Unmovable(Exception):
    """A value cannot be worked out at other positions than its own. It has to wait in UB."""

    def __init__(self, value: SSAValue) -> None:
        self.value = value


class _Unsplit(Exception):
    """A value is two dimensions joined, so the axis that goes through it must be two."""

    def __init__(self, axis: str, value: SSAValue, outer: Polynomial, inner: Polynomial) -> None:
        self.axis, self.value, self.extents = axis, value, (outer, inner)


class Axes:
    """The names of a kernel's slices."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.extents: dict[str, Polynomial] = {}
        self._taken = set(taken)
        self._by_extent: dict[Any, list[str]] = {}

    def fresh(self, extent: Polynomial, in_use: set[str], is_last: bool) -> str:
        """The first of that extent which is not in use, and now is."""
        alike = self._by_extent.setdefault(extent.key, [])
        name = next((each for each in alike if each not in in_use), None)
        if name is None:
            stem = "col" if is_last else "row"
            name = next(
                n for k in count(1) if (n := f"{stem}{k if k > 1 else ''}") not in self._taken
            )
            self._taken.add(name)
            alike.append(name)
            self.extents[name] = extent
        in_use.add(name)
        return name


_Index = tuple[Position, ...]
# Yields the values that it needs, each with its positions, so that a long chain needs no recursion.
_Steps = Generator[tuple[SSAValue, _Index], Node, Node]


class Namer:
    """For one group. `held` gives the variable from which a value must be read, if there is one."""

    def __init__(
        self,
        numbers: Numbers,
        shapes: Shapes,
        axes: Axes,
        held: Callable[[SSAValue], Variable | None],
        forwarded: Mapping[SSAValue, SSAValue],
    ) -> None:
        self.of, self.shapes, self.axes = numbers.of, shapes, axes
        self.held, self.forwarded = held, forwarded
        self._by_value: dict[Any, Node] = {}
        self._by_content: dict[Any, Node] = {}
        # The load or store that each access came from.
        self.origins: dict[Node, Any] = {}

    def stored(self, op: arrays.TileStoreOp) -> Node:
        def steps(index: _Index) -> _Steps:
            value = yield op.selected, index
            access, pickers = yield from self._access(op, index)
            every = {move.axis: ZERO for position in index for move in position.moves}
            strides = {**{a: ZERO for a in every if a not in access.strides}, **access.strides}
            access = access.changed(strides=strides, accumulate=op.accumulate is not None)
            return Node(graph.WRITE, value.dtype, (value, *pickers), None, (), access, op.location)

        made = self._run(self._over_all(op.selection.shape, dims_of(op.selected), steps))
        self.origins[made] = op
        return made

    def assigned(self, variable: Variable, value: SSAValue, location: Any) -> Node:
        def steps(index: _Index) -> _Steps:
            node = yield value, index
            return graph.write(self._in_variable(variable, index), node, location)

        return self._run(self._over_all(self.shapes(value), dims_of(value), steps))

    def printed(self, op: arrays.PrintOp) -> Node:
        def steps(index: _Index) -> _Steps:
            node = yield op.value, index
            order = Access(None, ZERO, {move.axis: ZERO for at in index for move in at.moves})
            places = Node(graph.PLACES, "int32", given_access=order, location=op.location)
            return Node(graph.PRINT, node.dtype, (node, places), location=op.location)

        return self._run(self._over_all(self.shapes(op.value), dims_of(op.value), steps))

    def _over_all(self, shape: Sequence[Any], kinds: Sequence[Any], steps: Any) -> _Steps:
        dims = [n for n, kind in enumerate(kinds) if kind != 1]
        return (yield from self._over(dims, shape, (Position(),) * len(shape), steps))

    def _over(
        self, dims: Sequence[int], shape: Sequence[Any], index: _Index, steps: Callable[..., _Steps]
    ) -> _Steps:
        """Runs `steps` with new axes for those dimensions, which it splits as they ask."""
        splits: dict[Any, tuple[Polynomial, Polynomial]] = {}
        while True:
            in_use = {move.axis for position in index for move in position.moves}
            paths: dict[str, Any] = {}

            def through(
                extent: Polynomial, path: Any, in_use: Any = in_use, paths: Any = paths
            ) -> Position:
                if path not in splits:
                    is_last = path[0] == len(shape) - 1 and all(path[1:])
                    paths[axis := self.axes.fresh(extent, in_use, is_last)] = path
                    return Position(ZERO, (Move(axis, ONE),), True)
                outer, inner = (through(e, (*path, n)) for n, e in enumerate(splits[path]))
                whole = outer.scaled(splits[path][1]).plus(inner)
                return whole._replace(is_entire=True, parts=(splits[path][1].key, outer, inner))

            own = list(index)
            for n in reversed(dims):
                if is_axis(shape[n]):
                    own[n] = Position(ZERO, (Move(axis_name(shape[n]), ONE),), True)
                else:
                    own[n] = through(self.of(shape[n]), (n,))
            try:
                return (yield from steps(tuple(own)))
            except _Unsplit as wanted:
                if wanted.axis not in paths:
                    raise
                splits[paths[wanted.axis]] = wanted.extents

    def _run(self, steps: _Steps) -> Node:
        stack: list[tuple[Any, _Steps]] = [(None, steps)]
        answer: Any = None
        while stack:
            key, running = stack[-1]
            try:
                is_error = isinstance(answer, _Unsplit)
                value, index = running.throw(answer) if is_error else running.send(answer)
            except StopIteration as stop:
                answer = self._by_value[key] = stop.value
                stack.pop()
            except _Unsplit as error:
                answer = error
                stack.pop()
            else:
                kinds = dims_of(value)
                index = tuple(
                    Position() if k == 1 else at for k, at in zip(kinds, index, strict=False)
                )
                wanted = value, *[position.key for position in index]
                if (answer := self._by_value.get(wanted)) is None:
                    stack.append((wanted, self._node(value, index)))
        assert isinstance(answer, Node)
        return answer

    def _made(self, op: Any, kind: Any, inputs: Sequence[Node] = (), **fields: Any) -> Node:
        access = fields.get("given_access")
        dtype, detail, over = dtype_of(op.results[0]), fields.get("detail"), fields.get("over")
        key = kind, dtype, *inputs, detail, over, access and access.key
        if key not in self._by_content:
            self._by_content[key] = Node(kind, dtype, tuple(inputs), location=op.location, **fields)
        node = self._by_content[key]
        node.name = node.name or op.label
        return node

    def _node(self, value: SSAValue, index: _Index) -> _Steps:
        op: Any = value.owner
        if (variable := self.held(value)) is not None:
            return self._made(op, graph.READ, given_access=self._in_variable(variable, index))
        if value in self.forwarded:
            node = yield self.forwarded[value], index
            is_alike = node.dtype == dtype_of(value)
            return node if is_alike else self._made(op, graph.MAP, [node], detail="reinterpret")
        assert type(op) is not LoadOp
        match op:
            case arrays.SplatOp():
                return self._made(op, graph.SPLAT, detail=op.number)
            case arrays.MapOp():
                inputs = []
                for operand in op.inputs:
                    inputs.append((yield operand, index))
                return self._made(op, graph.MAP, inputs, detail=op.function.data)
            case arrays.PositionsOp():
                return self._made(op, graph.PLACES, given_access=_strided(None, index, [ONE]))
            case arrays.TileLoadOp():
                access, pickers = yield from self._access(op, index)
                node = self._made(op, graph.READ, pickers, given_access=access)
                self.origins[node] = op
                return node
            case arrays.PickOp():
                node = yield op.source, self._positions(op, index)
                node.name = node.name or op.label
                return node
            case arrays.FlattenOp():
                return (yield from self._flattened(op, index))
            case arrays.ReduceOp():
                return (yield from self._folded(op, index))
        return (yield from self._ordered(op, index))

    def _positions(self, op: arrays.SelectingOp, index: _Index) -> _Index:
        """In its source."""
        chosen = op.selection
        found = [Position(self.of(start)) for start in chosen.starts]
        for source, along, step in chosen.terms:
            is_plain = self.of(step).constant == 1 and found[source].key == Position().key
            if (
                is_plain
                and type(op) is arrays.PickOp
                and self.shapes(op.source)[source] is chosen.shape[along]
            ):
                found[source] = index[along]
            else:
                found[source] = found[source].plus(index[along].scaled(self.of(step)))
        return tuple(found)

    def _access(self, op: arrays.SelectingOp, index: _Index) -> Generator[Any, Node, Any]:
        view, chosen, pickers = view_of(op), op.selection, []
        strides = [*map(self.of, view.strides)]
        access = _strided(view.memory, self._positions(op, index), strides)
        for tile in [*[lookup.tile for lookup in chosen.lookups], *filter(None, [chosen.mask])]:
            pickers.append((yield tile, index))
        indices = tuple(
            Index(self.of(step) * (strides or [ZERO])[source], self.of(bound))
            for source, _, step, bound in chosen.lookups
        )
        return access.changed(
            offset=access.offset + self.of(view.offset),
            indices=indices,
            tensor=view.tensor.data,
            head=tuple(a for a in access.strides if view.head and a not in self.axes.extents),
            is_masked=chosen.mask is not None,
            dense=view.literal("dense", 0),
        ), pickers

    def _in_variable(self, variable: Variable, index: _Index) -> Access:
        access = _strided(variable.memory, index, variable.strides)
        head = tuple(
            move.axis
            for position in index
            for move in position.moves
            if position.is_entire and move.axis not in self.axes.extents
        )
        return access.changed(tensor=variable.name, head=head)

    def _flattened(self, op: arrays.FlattenOp, index: _Index) -> _Steps:
        (at,) = op.literal("dims")
        outer, inner = map(self.of, self.shapes(op.value)[at : at + 2])
        position = index[at]
        if position.is_entire and not position.parts:
            raise _Unsplit(position.moves[0].axis, op.result, outer, inner)
        if not position.is_entire or position.parts[0] != inner.key:
            raise Unmovable(op.result)
        return (yield op.value, (*index[:at], *position.parts[1:], *index[at + 1 :]))

    def _folded(self, op: arrays.ReduceOp, index: _Index) -> _Steps:
        dims = op.literal("dims")

        def steps(own: _Index) -> _Steps:
            node = yield op.value, own
            over = tuple(move.axis for n in dims for move in own[n].moves)
            return self._made(op, graph.FOLD, [node], detail=op.function.data, over=over)

        return (yield from self._over(dims, self.shapes(op.value), index, steps))

    def _ordered(self, op: Any, index: _Index) -> _Steps:
        """A scan, or the greatest few: both go through one dimension in order."""
        (at,) = op.literal("dims")
        if not index[at].is_entire or index[at].parts:
            raise Unmovable(op.result)

        def steps(own: _Index) -> _Steps:
            along = own[at].moves[0].axis
            try:
                node = yield op.value, own
            except _Unsplit as wanted:
                raise Unmovable(wanted.value) if wanted.axis == along else wanted from None
            if type(op) is arrays.ScanOp:
                return self._made(op, graph.PREFIX, [node], over=(along,))
            detail = "indices" if op.indices.data else "keys"
            return self._made(
                op, graph.BEST, [node], detail=detail, over=(along, index[at].moves[0].axis)
            )

        if type(op) is arrays.ScanOp:
            return (yield from steps(index))
        return (yield from self._over([at], self.shapes(op.value), index, steps))


def _strided(memory: SSAValue | None, index: _Index, strides: Sequence[Polynomial]) -> Access:
    offset, found, backwards = ZERO, dict[str, Polynomial](), []
    for position, stride in zip(index, strides, strict=True):
        offset += position.offset * stride
        for axis, step, is_backwards in position.moves:
            found[axis] = found.get(axis, ZERO) + step * stride
            backwards += [axis] * is_backwards
    found = {axis: stride for axis, stride in found.items() if stride.terms}
    return Access(memory, offset, found, backwards=tuple(a for a in backwards if a in found))
