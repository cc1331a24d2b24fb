"""The inside of a group, a copy or a sweep as a graph, which is easier to rewrite than IR."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from xdsl.ir import Block, SSAValue

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc.base import AscOp, ops_in
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.tile import arrays, groups
from ascpy.dialects.tile.types import TileType, is_tile
from ascpy.passes.tile.base import is_local
from ascpy.passes.tile.numbers import Numbers

Region = TypeVar("Region", bound=groups.OverAxesOp)

READ, WRITE, PLACES = groups.ReadOp, groups.WriteOp, groups.PlacesOp
FOLD, PREFIX, BEST = groups.FoldOp, groups.PrefixOp, groups.BestOp
MAP, SPLAT, PRINT = arrays.MapOp, arrays.SplatOp, arrays.PrintOp
# What the result of an instruction is called where Python gave it no name.
NOUNS = {
    **{"add": "sum", "sub": "difference", "mul": "product", "div": "quotient", "max": "greater"},
    **{"min": "lesser", "neg": "negated", "abs": "magnitude", "exp": "power", "ln": "logarithm"},
    **{
        "sqrt": "root",
        "select": "chosen",
        "cast": "converted",
        "exp_sub": "power",
        "fma": "series",
    },
    **dict.fromkeys(["cast_trunc", "floor", "ceil", "rint"], "rounded"),
}


class Index(NamedTuple):
    stride: Polynomial
    bound: Polynomial


@dataclass(frozen=True, eq=False)
class Access:
    """The fields of a `groups.StridedOp`. Its strides go from the outermost in."""

    # A tensor; None for `tile.places`; or while a loop is planned, a slot.
    memory: Any
    offset: Polynomial
    strides: Mapping[str, Polynomial]
    indices: tuple[Index, ...] = ()
    tensor: str = ""
    head: tuple[str, ...] = ()
    backwards: tuple[str, ...] = ()
    is_masked: bool = False
    dense: int = 0
    is_own: bool = False
    apart: tuple[int, ...] = ()
    accumulate: bool = False
    blocked: str | None = None

    @property
    def key(self) -> Any:
        strides = frozenset((axis, stride.key) for axis, stride in self.strides.items())
        indices = tuple((stride.key, bound.key) for stride, bound in self.indices)
        return self.memory, self.offset.key, strides, indices, self.head, self.is_masked

    @property
    def numbers(self) -> list[Polynomial]:
        return [self.offset, *self.strides.values(), *[n for index in self.indices for n in index]]

    @property
    def is_global(self) -> bool:
        return self.memory is not None and not is_local(self.memory)

    def changed(self, **fields: Any) -> "Access":
        return replace(self, **fields)


_DETAILS = (
    *("tensor", "head", "backwards", "is_masked", "dense", "is_own", "apart"),
    *("accumulate", "blocked"),
)


@dataclass(eq=False)
class Node:
    """One op. `detail` is its function or its number."""

    kind: type[AscOp]
    dtype: str
    inputs: tuple["Node", ...] = ()
    detail: Any = None
    over: tuple[str, ...] = ()
    given_access: Access | None = None
    location: Any = None
    name: str | None = None
    axes: frozenset[str] = field(init=False)

    def __post_init__(self) -> None:
        axes = {axis for node in self.inputs for axis in node.axes}
        axes.update(self.given_access.strides if self.given_access else ())
        if self.kind is PREFIX:
            axes.update(self.over)
        elif self.kind is BEST:
            axes = axes - {self.over[0]} | {self.over[1]}
        else:
            axes.difference_update(self.over)
        self.axes = frozenset(axes)

    @property
    def access(self) -> Access:
        assert self.given_access is not None
        return self.given_access

    @property
    def is_transfer(self) -> bool:
        return self.given_access is not None and self.given_access.is_global

    @property
    def pickers(self) -> tuple["Node", ...]:
        """The indices of a read or a write, and then its mask."""
        return self.inputs[self.kind is WRITE :]

    @property
    def consumed(self) -> tuple[str, ...]:
        """The axes that it goes over and does not keep."""
        return () if self.kind is PREFIX else self.over[:1] if self.kind is BEST else self.over

    def changed(self, **fields: Any) -> "Node":
        return replace(self, **fields)


def mapped(function: str, dtype: str, *inputs: Node, location: Any = None) -> Node:
    return Node(MAP, dtype, inputs, function, location=location or inputs[0].location)


def read(access: Access, location: Any, name: str | None = None) -> Node:
    return Node(READ, dtype_of(access.memory), (), None, (), access, location, name)


def write(access: Access, value: Node, location: Any = None) -> Node:
    return Node(WRITE, value.dtype, (value,), None, (), access, location or value.location)


def ancestry(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The roots and what they need, short of the `known` nodes, each after its inputs."""
    ordered: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            ordered[node] = None
        elif node not in ordered and node not in known:
            pending += [(node, True), *[(needed, False) for needed in reversed(node.inputs)]]
    return list(ordered)


def rewritten(
    roots: Sequence[Node], change: Callable[[Node], Node], done: dict[Node, Node] | None = None
) -> list[Node]:
    """`change` gets each node with its inputs already changed. `done` has those to skip."""
    done = {} if done is None else done
    for node in ancestry(roots, done):
        inputs = tuple(done[each] for each in node.inputs)
        done[node] = change(node if inputs == node.inputs else node.changed(inputs=inputs))
    return [done[root] for root in roots]


def sinks_of(region: groups.OverAxesOp, numbers: Numbers) -> list[Node]:
    nodes: dict[SSAValue, Node] = {}
    sinks = []
    for op in ops_in(region.body):
        node = _node_of(op, tuple(nodes[value] for value in op.inputs if is_tile(value)), numbers)
        if op.results:
            nodes[op.results[0]] = node
        else:
            sinks.append(node)
    return sinks


def _node_of(op: Any, inputs: tuple[Node, ...], numbers: Numbers) -> Node:
    access, rest = None, list(op.inputs[len(inputs) :])
    if isinstance(op, groups.StridedOp):
        memory = None if type(op) is PLACES else rest.pop(0)
        offset, *given = map(numbers.of, rest)
        axes = op.literal("axes")
        tail = given[len(axes) :]
        indices = tuple(map(Index, tail[::2], tail[1::2]))
        details = {key: op.literal(key) for key in _DETAILS if key in op.properties}
        access = Access(memory, offset, dict(zip(axes, given, strict=False)), indices, **details)
    detail = rest[0] if type(op) is SPLAT else op.literal("function")
    dtype = dtype_of(op.results[0]) if op.results else inputs[0].dtype
    return Node(
        type(op), dtype, inputs, detail, op.literal("over", ()), access, op.location, op.label
    )


def region_of(
    kind: type[Region],
    extents: Mapping[str, Polynomial],
    sinks: Sequence[Node],
    numbers: Numbers,
    **properties: Any,
) -> Region:
    """The op, which is not yet in a block. Its numbers are written where the writer is."""
    known: dict[Any, SSAValue] = {}

    def operand(number: Polynomial) -> SSAValue:
        if number.key not in known:
            known[number.key] = numbers.operand(number)
        return known[number.key]

    body, values = Block(), dict[Node, SSAValue]()
    for node in ancestry(sinks):
        operands, details = [values[each] for each in node.inputs], dict[str, Any]()
        if (access := node.given_access) is not None:
            operands += [] if access.memory is None else [access.memory]
            operands += map(operand, access.numbers)
            details = {key: getattr(access, key) or None for key in _DETAILS}
            details["axes"] = tuple(access.strides)
        if node.kind is SPLAT:
            operands.append(node.detail)
        elif node.detail is not None:
            details["function"] = node.detail
        is_sink = node.kind in (WRITE, PRINT)
        result = None if is_sink else TileType.of(node.dtype, *sorted(node.axes))
        op = node.kind.make(operands, result, node.location, over=node.over or None, **details)
        op.label = None if is_sink else node.name
        body.add_op(op)
        values.update(zip([node], op.results, strict=False))
    location = sinks[0].location
    return kind.make(
        [*map(operand, extents.values())], None, location, [body], axes=tuple(extents), **properties
    )


def axes_in(nodes: Iterable[Node]) -> set[str]:
    return {axis for node in nodes for axis in (*node.axes, *node.over)}
