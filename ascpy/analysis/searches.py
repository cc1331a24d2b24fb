"""Searches of a graph that a function describes. Unrolled loops make paths too long to recurse."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def closure(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> dict[Node, None]:
    """The starts and all that steps lead to from them, as a set that has the nearest first."""
    found = dict.fromkeys(starts)
    pending = list(found)
    for node in pending:
        for neighbour in step(node):
            if neighbour not in found:
                found[neighbour] = None
                pending.append(neighbour)
    return found


def operands_first(
    node: Node, done: Container[Node], operands: Callable[[Node], Iterable[Node]]
) -> Iterator[Node]:
    """What `node` is computed from, then `node`; the caller adds each to `done`."""
    pending = [node]
    while pending:
        if pending[-1] in done:
            pending.pop()
        elif missing := [operand for operand in operands(pending[-1]) if operand not in done]:
            pending += missing
        else:
            yield pending.pop()
