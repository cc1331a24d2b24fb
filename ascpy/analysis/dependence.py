"""What a value, or whether a statement runs, depends on: through variables, jumps and UB too."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from ascpy.analysis.accesses import Access, accesses_of
from ascpy.analysis.aliases import Aliases, binding, path_to
from ascpy.analysis.control_flow import Program
from ascpy.analysis.searches import closure
from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.traits import Awaits, Binds, Channel, Draws, has
from ascpy.dialects.target import Pipe

# Further from a read than this many setters, one no longer hides those before it.
_MAX_SETTERS = 16


class Runs(NamedTuple):
    """Whether, and how often, `op` runs each time that `block` does."""

    op: AscOp
    block: Any


# These two each need one op and the node of those before it, which keeps unrolled loops linear.
class _Setters(NamedTuple):
    """Whichever of the first `number` setters of a variable write at `path`."""

    variable: SSAValue
    number: int
    path: tuple[Any, ...]


class _Jumps(NamedTuple):
    """The first `number` jumps that target `scope`."""

    scope: Any
    number: int
    with_continues: bool


# An op stands for its result or its effect, and a `for` for its counter.
Node = AscOp | Runs | _Setters | _Jumps
# For each node, those that need it.
Graph = dict[Node, list[Node]]


def node_of(value: SSAValue) -> Any:
    return value.owner.parent_op() if isinstance(value.owner, Block) else value.owner


def tainted(graph: Graph, is_source: Callable[[Any], bool]) -> set[Node]:
    """The sources, and whatever depends on one."""
    return set(closure(filter(is_source, graph), graph.__getitem__))


def _element(access: Access) -> Any:
    """The constant index of a scalar access to UB."""
    op: Any = access.op
    is_direct = access.pipe is Pipe.S and access.tensor is access.root and len(op.inputs) > 1
    return values.constant_of(op.inputs[1]) if is_direct else None


class Dependence:
    """The search goes no further than `ends`.

    In the loops `exact_in`, or everywhere if that is None, no write to UB is passed over.
    """

    def __init__(
        self, program: Program, ends: Collection[Any] = (), exact_in: Collection[AscOp] | None = ()
    ) -> None:
        self.program, self.ends, self.exact_in = program, ends, exact_in
        self.setters: dict[SSAValue, list[AscOp]] = defaultdict(list)
        for op in program.ops:
            if type(op) is values.VarOp:
                self.setters[op.result].append(op)
            elif type(op) is values.StoreOp:
                self.setters[values.root_of(op.place)].append(op)
            elif isinstance(op, IntrinsicOp):
                places = [value for value in op.inputs if type(value.type) is types.PlaceType]
                for changed in (*map(values.root_of, places), *binding(op)[:1]):
                    self.setters[changed].append(op)

    def graph(self, starts: Iterable[Node]) -> Graph:
        """They, and all that they depend on."""
        graph: Graph = {node: [] for node in starts}
        pending = list(graph)
        while pending:
            node = pending.pop()
            for needed in () if node in self.ends else self._needs(node):
                if needed not in graph:
                    graph[needed] = []
                    pending.append(needed)
                graph[needed].append(node)
        return graph

    def reached(self, op: AscOp, scope: Any) -> list[Node]:
        """What decides whether `op` runs in a function, or in a step of a loop."""
        return [Runs(op, scope.body), *self._jumps_past(op, scope)]

    def jumps_past(self, op: AscOp, scope: Any) -> list[AscOp]:
        """The jumps out of `scope`, or to its next iteration, that may keep `op` from running."""
        found = [
            jump
            for _, number, with_continues in self._jumps_past(op, scope)
            for jump in self.program.jumps[scope][:number]
            if with_continues or type(jump) is not control.ContinueOp
        ]
        return list(dict.fromkeys(found))

    def _jumps_past(self, op: AscOp, scope: Any) -> Iterator[_Jumps]:
        program, jumps = self.program, self.program.jumps[scope]
        if jumps:
            yield _Jumps(scope, self._count(jumps, program.position[op]), True)
            # One that comes later in a loop keeps it from the next iteration.
            if loops := [loop for loop in program.loops[op] if program.contains(scope, loop)]:
                yield _Jumps(scope, self._count(jumps, program.end[loops[0]] + 1), False)

    def _count(self, ops: Sequence[AscOp], position: int) -> int:
        return bisect_left(ops, position, key=self.program.position.__getitem__)

    def _needs(self, node: Node) -> Iterator[Node]:
        if isinstance(node, Runs):
            yield from self._control(*node)
        elif isinstance(node, _Setters):
            if node.number:
                yield node._replace(number=node.number - 1)
                yield from _setting(
                    node.variable, self.setters[node.variable][node.number - 1], node.path
                )
        elif isinstance(node, _Jumps):
            if node.number:
                yield node._replace(number=node.number - 1)
                jump = self.program.jumps[node.scope][node.number - 1]
                if node.with_continues or type(jump) is not control.ContinueOp:
                    yield Runs(jump, node.scope.body)
                if type(jump) is control.ConditionOp:
                    yield jump
        elif type(node) is control.HelperOp:
            for jump in self.program.jumps[node]:
                yield from (jump, Runs(jump, node.body))
        elif type(node) is not control.FuncOp:
            yield from self._operands(node)
            if type(node) is control.IfOp:
                yield from (region.block.last_op for region in node.regions)  # type: ignore[misc]
            elif (
                any(type(v.type) is types.LocalType for v in node.inputs) and _uses_data(node)
            ) or type(node) is control.InvokeOp:
                yield from self.contents(node)

    def _control(self, op: AscOp, block: Block) -> Iterator[Node]:
        inner: Any = op
        while inner.parent is not block and type(outer := inner.parent_op()) is not control.FuncOp:
            if type(outer) is control.IfOp:
                yield node_of(outer.condition)
            elif type(outer) is control.ForOp:
                yield outer
            yield from self._jumps_past(op, outer)
            inner = outer

    def _operands(self, op: AscOp) -> Iterator[Node]:
        pointed = binding(op)[:1]
        for value in op.inputs:
            if value not in pointed:
                yield from self.operand(op, value)

    def operand(self, op: AscOp, value: SSAValue) -> Iterator[Node]:
        """What makes `value` what it is when `op` uses it."""
        root = values.root_of(value)
        if type(root.owner) is not values.VarOp or value is not root:
            yield node_of(value)
        is_place = type(op) in (values.MemberOp, values.ItemOp, values.StoreOp)
        if root in self.setters and not (is_place and type(value.type) is types.PlaceType):
            yield from self._reaching(root, op, path_to(value))

    def _reaching(self, variable: SSAValue, user: AscOp, path: tuple[Any, ...]) -> Iterator[Node]:
        """The setters whose value `user` may find at `path` in a variable or an object."""
        program, setters, loops = self.program, self.setters[variable], self.program.loops[user]
        split = self._count(setters, program.position[user])
        earliest = max(split - _MAX_SETTERS, 0)
        for setter in reversed(setters[earliest:split]):
            yield from _setting(variable, setter, path)
            if _replaces(setter, path) and program.always_precedes(setter, user):
                loops = tuple(loop for loop in loops if not program.contains(loop, setter))
                break
        else:
            yield _Setters(variable, earliest, path)
        end = self._count(setters, program.end[loops[0]] + 1) if loops else split
        if end - split > _MAX_SETTERS:
            yield _Setters(variable, end, path)
        else:
            yield from (
                node for each in setters[split:end] for node in _setting(variable, each, path)
            )

    @cached_property
    def _in_ub(self) -> tuple[dict[AscOp, list[Access]], dict[SSAValue, list[Access]]]:
        """The reads of each call, and the writes to each buffer."""
        reads: dict[AscOp, list[Access]] = defaultdict(list)
        writes: dict[SSAValue, list[Access]] = defaultdict(list)
        for access in accesses_of(self.program, Aliases(self.program)):
            if access.reads and not access.is_global:
                reads[access.op].append(access)
            if access.writes and not access.is_global:
                writes[_buffer(access)].append(access)
        return reads, writes

    def contents(self, op: AscOp) -> Iterator[Node]:
        """The calls that wrote what `op` reads in UB, as far as that can be told."""
        program, (reads, writes) = self.program, self._in_ub
        loops = program.loops[op]
        is_exact = self.exact_in is None or any(loop in self.exact_in for loop in loops)
        for read in reads.get(op, ()):
            buffer, element = _buffer(read), _element(read)
            found = [
                write
                for write in writes.get(buffer, ())
                if element is None or _element(write) in (None, element)
                if program.position[write.op] < program.position[op]
                or (loops and program.contains(loops[0], write.op))
            ]
            if len(found) > 1 and not is_exact:
                # A buffer may be reused for other data, and its parts may hold different things.
                earlier = [w for w in found if program.position[w.op] < program.position[op]]
                found = earlier[-1:] if all(w.tensor is w.root for w in found) else []
            for write in found:
                yield from (write.op, Runs(write.op, node_of(buffer).parent))


def _setting(variable: SSAValue, setter: AscOp, path: tuple[Any, ...]) -> Iterator[Node]:
    written = path_to(setter.place) if type(setter) is values.StoreOp else ()
    if all(None in pair or pair[0] == pair[1] for pair in zip(written, path, strict=False)):
        yield setter
        yield Runs(
            setter, variable.owner if isinstance(variable.owner, Block) else variable.owner.parent
        )


def _replaces(setter: AscOp, path: tuple[Any, ...]) -> bool:
    if type(setter) is values.StoreOp:
        return None not in path and path_to(setter.place) == path
    return not isinstance(setter, IntrinsicOp) or has(setter, Binds)


def _uses_data(op: AscOp) -> bool:
    return isinstance(op, IntrinsicOp) and bool(op.FORM.pipe)


def _buffer(access: Access) -> SSAValue:
    """A queue or a TBuf stands for all the tensors that it hands out."""
    made: Any = access.root.owner
    is_whole = has(made, Draws, Awaits(Channel.QUEUE)) and "buf_offset" not in made.FORM.positions
    return made.inputs[0] if is_whole else access.root
