"""Finds the products of a group, and what the cube core can do of it without the vector cores."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ascpy.analysis.polynomials import Polynomial
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.values import constant_of
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.numbers import ONE, Numbers

STORE_FIRST = "store the product in a tensor, and do the rest in a loop of its own"
MAX_PRODUCTS = 4
_WIDENED = ("float16", "bfloat16")


class Product(NamedTuple):
    """`left` has the rows of the result, and `right` its columns."""

    node: Node
    left: Node
    right: Node
    k: str | None


class Stored(NamedTuple):
    """An operand in GM. `pitch` is its stride along K if `is_by_columns`, and else along lines."""

    pitch: Polynomial
    is_by_columns: bool


class Drain(NamedTuple):
    """A store that Fixpipe makes by itself."""

    sink: Node
    bias: Node | None
    has_relu: bool


def is_term(node: Node) -> bool:
    return node.kind is graph.MAP and node.detail == "dot"


def _is_zero(node: Node) -> bool:
    return node.kind is graph.SPLAT and constant_of(node.detail) == 0


def _is_sum(node: Node) -> bool:
    return node.kind is graph.FOLD and is_term(node.inputs[0])


def _has_plain_operands(product: Product) -> bool:
    """Whether they need no other product, and can be made a part of K at a time."""
    nodes = ancestry([product.left, product.right])
    return not any(is_term(node) or product.k in node.over for node in nodes)


def _without_zero(node: Node) -> Node:
    """The sums start from zero anyway."""
    if node.kind is graph.MAP and node.detail == "add":
        for own, other in (node.inputs, node.inputs[::-1]):
            if _is_sum(own) and _is_zero(other):
                return own
    return node


def products_in(nodes: Sequence[Node]) -> list[Product]:
    """Where K is 1, the term is the product."""
    sums = [*filter(_is_sum, nodes)]
    summed = {node.inputs[0] for node in sums}
    found = []
    for node in (*sums, *[node for node in nodes if is_term(node) and node not in summed]):
        if len(node.over) > 1:
            problem = "this sums along two joined dimensions"
            raise CompileError(problem, "reshape the tensor itself", node.location)
        left, right = (node if is_term(node) else node.inputs[0]).inputs
        found.append(Product(node, left, right, next(iter(node.over), None)))
    return found


class NotPlain(Exception):
    """The group is more than products of one tile, and what follows from those."""


class Products:
    """Those of one group. `m` and `n` are the axes of their tile, and the `batch` go one by one."""

    def __init__(
        self, sinks: Sequence[Node], extents: Mapping[str, Polynomial], free: Collection[str]
    ):
        """The group is right however the `free` axes are cut."""
        self.extents, self._free = dict(extents), free
        self.sinks = graph.rewritten(graph.rewritten(sinks, _without_zero), self._renamed)
        nodes = ancestry(self.sinks)
        self.all = products_in(nodes)
        found = [product.node for product in self.all]
        self.location = found[0].location
        if len(found) > MAX_PRODUCTS or not all(map(_has_plain_operands, self.all)):
            raise NotPlain
        bound = {axis for node in nodes if node not in found for axis in node.over}
        axes = dict.fromkeys(a for sink in self.sinks for a in sink.access.strides)
        axes |= dict.fromkeys(sorted(a for node in found for a in node.axes))
        own = [axis for axis in axes if any(axis in node.axes for node in found)]
        self.whole = {
            axis
            for axis in own
            if axis not in free and (axis in bound or any(axis not in s.axes for s in self.sinks))
        }
        self.m, self.n = self._roles(own)
        self.batch = [axis for axis in own if axis not in (self.m, self.n)]
        if self.whole - {self.n}:
            raise NotPlain
        self.all = [self._oriented(product) for product in self.all]

    def _renamed(self, fold: Node) -> Node:
        """Slices of one length share a name, but only the product's are cut."""
        if fold.kind is not graph.FOLD or any(map(is_term, ancestry([fold]))):
            return fold
        names = {axis: f"all_{axis}" for axis in fold.over if axis not in self._free}
        self.extents |= {new: self.extents[old] for old, new in names.items()}

        def change(node: Node) -> Node:
            if (access := node.given_access) is not None:
                access = access.changed(
                    strides={names.get(a, a): stride for a, stride in access.strides.items()},
                    backwards=tuple(names.get(a, a) for a in access.backwards),
                )
            return node.changed(given_access=access, over=tuple(names.get(a, a) for a in node.over))

        return graph.rewritten([fold], change)[0]

    def refusal(self, problem: str, fix: str = STORE_FIRST) -> CompileError:
        return CompileError(problem, fix, self.location)

    def _roles(self, axes: list[str]) -> tuple[str | None, str | None]:
        first = self.all[0]
        m, n = (
            next((a for a in reversed(axes) if a in own.axes and a not in other.axes), None)
            for own, other in ((first.left, first.right), (first.right, first.left))
        )
        strides = self.sinks[0].access.strides
        is_transposed = m in strides and strides[m or ""].constant == 1
        is_transposed &= n is None or strides.get(n, ONE).constant != 1
        return (n, m) if m in self.whole or (is_transposed and n not in self.whole) else (m, n)

    def _oriented(self, product: Product) -> Product:
        for left, right in ((product.left, product.right), (product.right, product.left)):
            if self.m not in right.axes and self.n not in left.axes:
                return product._replace(left=left, right=right)
        raise NotPlain


class Strides:
    """Decides from strides what the cube core can move to and from GM by itself.

    If `is_hopeful`, what only a run can tell is taken to suit, and `hopes` gains the test.
    """

    def __init__(
        self, kernel: Kernel, numbers: Numbers, extents: Mapping[str, Polynomial], is_hopeful: bool
    ) -> None:
        self._kernel, self._numbers, self._extents = kernel, numbers, extents
        self._is_hopeful, self.hopes = is_hopeful, list[Any]()

    def _assume(self, test: Any) -> bool:
        answer = test if isinstance(test, bool) else self._kernel.facts.decides(test)
        if answer is None and self._is_hopeful:
            self.hopes.append(test)
        return self._is_hopeful if answer is None else answer

    def pitch(self, node: Node, outer: str | None, inner: str | None) -> Polynomial | None:
        """The stride of its rows, if each is contiguous and a copy can step between them."""
        scalar, strides = self._numbers.scalar, node.access.strides
        is_plain = node.is_transfer and not node.pickers and not node.access.backwards
        if not is_plain or not strides.keys() >= {outer, inner} - {None}:
            return None
        length = self._extents[inner] if inner else ONE
        pitch = strides[outer] if outer else ONE
        tests = [scalar(strides[inner]) == 1] if inner else []
        if outer and pitch.key != length.key:
            tests.append(scalar(pitch) >= (scalar(length) if node.kind is graph.WRITE else 1))
        return pitch if all(map(self._assume, tests)) else None

    def stored(self, node: Node, line: str | None, k: str | None) -> Stored | None:
        if node.kind is not graph.READ:
            return None
        strides = node.access.strides
        # The likelier one first: a stride of 1, or else the later dimension.
        order = sorted(strides, key=lambda axis: strides[axis].constant == 1)
        prefers_columns = line in order and (k not in order or order.index(line) > order.index(k))
        for is_by_columns in (prefers_columns, not prefers_columns):
            outer, inner = (k, line) if is_by_columns else (line, k)
            if (pitch := self.pitch(node, outer, inner)) is not None:
                return Stored(pitch, is_by_columns)
        return None


class Paths:
    """What goes to and from GM directly, if the `hopes` come true."""

    def __init__(self, kernel: Kernel, products: Products, is_hopeful: bool) -> None:
        self._products, m, n = products, products.m, products.n
        self._strides = strides = Strides(kernel, kernel.numbers, products.extents, is_hopeful)
        self.stored = [
            (strides.stored(each.left, m, each.k), strides.stored(each.right, n, each.k))
            for each in products.all
        ]
        self.drain, self.hopes = self._drain(), strides.hopes

    def _drain(self) -> Drain | None:
        products = self._products
        if len(products.sinks) > 1 or len(products.all) > 1:
            return None
        (sink,), sums = products.sinks, products.all[0].node
        value, has_relu, bias = sink.inputs[0], False, None
        while value.kind is graph.MAP and value is not sums:
            rest = [each for each in value.inputs if not _is_zero(each)]
            if value.detail == "max" and len(rest) == 1:
                has_relu = True
            elif not (value.detail == "cast" and value.dtype == sink.dtype in _WIDENED):
                break
            value = rest[0]
        if value.kind is graph.MAP and value.detail == "add" and sums in value.inputs:
            bias, value = value.inputs[value.inputs[0] is sums], sums
            if (
                bias.kind is graph.MAP
                and bias.detail == "cast"
                and bias.inputs[0].dtype in _WIDENED
            ):
                bias = bias.inputs[0]
            is_row = bias.kind is graph.READ and bias.axes <= sums.axes - {products.m}
            if not is_row or self._strides.pitch(bias, None, products.n) is None:
                return None
        is_cast = sums.dtype == "float32" and sink.dtype in _WIDENED
        is_same = value is sums and sink.axes == sums.axes and (is_cast or sink.dtype == sums.dtype)
        if not is_same or sink.access.accumulate:
            return None
        is_direct = self._strides.pitch(sink, products.m, products.n) is not None
        return Drain(sink, bias, has_relu) if is_direct else None
