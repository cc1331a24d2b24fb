"""What one vector function computes: a graph of register instructions between UB buffers."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ascpy.language.named_dtypes import uint8
from ascpy.language.scalar import Scalar
from ascpy.language.tensors import LocalTensor
from ascpy.language.tiles.steps import Extent


class Buffer:
    """A tile in UB. One that `changes` may be written again after a value was read from it."""

    def __init__(
        self, tensor: LocalTensor, name: str, extent: Extent, changes: bool, is_users: bool = False
    ) -> None:
        self.tensor, self.name, self.extent = tensor, name, extent
        self.changes, self.is_users = changes, is_users

    def may_overlap(self, other: "Buffer") -> bool:
        """A kernel's own LocalTensors may be views of one another."""
        return self is other or (self.is_users and other.is_users)

    @property
    def dtype(self) -> str:
        """As registers see it: they have no bool."""
        return "uint8" if self.tensor.dtype.name == "bool" else self.tensor.dtype.name

    def as_argument(self) -> LocalTensor:
        is_bool = self.tensor.dtype.name == "bool"
        return self.tensor.reinterpret_cast(uint8) if is_bool else self.tensor


class Node:
    """The `detail` of a `load` is its buffer, and that of a `duplicate` its number."""

    def __init__(
        self, action: str, dtype: str, inputs: Sequence["Node"], detail: Any, location: Any
    ) -> None:
        self.action, self.dtype, self.inputs, self.detail = action, dtype, inputs, detail
        self.location = location
        self.name: str | None = None
        self.extent: Extent = detail.extent if action == "load" else Extent.UNIFORM
        # How many passes over a row must come before this value exists.
        self.stage: int = max((node.stage for node in inputs), default=0)
        for node in inputs:
            self.extent |= node.extent
        if action == "reduce":
            self.extent, self.stage = Extent.PER_ROW, self.stage + 1

    @property
    def is_at_hand(self) -> bool:
        """Whether a later vector function can have it again, as cheaply as from a copy."""
        return self.extent is Extent.UNIFORM or (self.action == "load" and not self.detail.changes)


class Write(NamedTuple):
    buffer: Buffer
    value: Node
    location: Any


def number(value: "Scalar | int", dtype: str, location: Any) -> Node:
    return Node("duplicate", dtype, (), value, location)


def as_mask(value: Node) -> Node:
    zero = number(0, value.dtype, value.location)
    return Node("compare", "bool", (value, zero), "NE", value.location)


def read(buffer: Buffer, dtype: str, location: Any) -> Node:
    value = Node("load", buffer.dtype, (), buffer, location)
    return as_mask(value) if dtype == "bool" else value


def choice(mask: Node, chosen: Node, other: Node) -> Node:
    if chosen.dtype == "bool":
        return as_mask(choice(mask, storable(chosen), storable(other)))
    return Node("select", chosen.dtype, (chosen, other, mask), None, mask.location)


def storable(value: Node) -> Node:
    """A mask goes to memory as bytes of 0 and 1."""
    if value.dtype != "bool":
        return value
    return choice(value, *(number(bit, "uint8", value.location) for bit in (1, 0)))


def viewed(value: Node, dtype: str) -> Node:
    """What a load of `dtype` finds where `value` was stored."""
    if value.dtype == dtype:
        return value
    value, held = storable(value), "uint8" if dtype == "bool" else dtype
    if value.dtype != held:
        value = Node("reinterpret", held, (value,), None, value.location)
    return as_mask(value) if dtype == "bool" else value


def ancestry(roots: Iterable[Node], known: Any = ()) -> list[Node]:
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
