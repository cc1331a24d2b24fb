"""What is known of the extents of one tile loop, and what its code comes to rely on."""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.asc.values import ArithOp
from ascpy.dialects.tile.loops import SizeOp, TileLoopOp
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.tile.base import Kernel, is_made_in

# By the key of an extent, the least and the most that a run-time test has left it.
Tested = Mapping[Any, tuple[int, int]]

_MAX_FORKS = 2


class Fork(Exception):
    """Only a run can tell whether the extent is at most `limit`, so each answer gets a loop."""

    def __init__(self, extent: Polynomial, limit: int) -> None:
        self.extent, self.limit = extent, limit


class Lengths:
    """It adds nothing to the kernel until `commit`, so a plan can be tried and dropped."""

    def __init__(self, kernel: Kernel, loop: TileLoopOp, tested: Tested, forks: int) -> None:
        self._kernel, self._loop, self._tested = kernel, loop, tested
        # A kernel for a small UB is kept short instead.
        self._may_fork = bool(loop.axes) and forks < _MAX_FORKS and kernel.op.ub_bytes is None
        self._limits: dict[Any, tuple[Polynomial, int]] = {}
        self._exceeded: dict[Any, tuple[Polynomial, int]] = {}
        self._tests: dict[Any, Callable[[], Any]] = {}
        self._preferred: dict[Any, Callable[[], Any]] = {}

    def is_at_hand(self, number: Polynomial) -> bool:
        """Whether it can be worked out before the loop."""
        given = self._kernel.numbers.values_in(number)
        return not any(is_made_in(value, self._loop) for value in given)

    def example(self, number: Polynomial) -> int | None:
        return self._total(number, self._kernel.facts.value_of)

    def _total(self, number: Polynomial, value_of: Callable[[SSAValue], int | None]) -> int | None:
        given = map(value_of, self._kernel.numbers.values_in(number))
        found: dict[Any, Any] = dict(zip(sorted(number.atoms), given, strict=True))
        if None in found.values():
            return None
        terms = number.terms.items()
        return int(sum(n * prod(found[atom] for atom in atoms) for atoms, n in terms))

    def bound(self, extent: Polynomial) -> int:
        """The most that it can be."""
        relied = self._limits.get(extent.key, (extent, MAX_EXTENT))[1]
        return min(relied, self._tested.get(extent.key, (0, MAX_EXTENT))[1], self._most(extent))

    def _most(self, number: Polynomial) -> int:
        is_growing = all(n > 0 for atoms, n in number.terms.items() if atoms)
        found = self._total(number, self._most_of) if is_growing else None
        return MAX_EXTENT if found is None else max(found, 0)

    def _most_of(self, value: SSAValue) -> int | None:
        op: Any = value.owner
        if type(op) is SizeOp:
            axis: Any = op.axis
            loop = axis.owner.parent_op()
            return int(loop.literal("sizes")[axis.index] or loop.literal("most", 0)) or None
        if type(op) is not ArithOp or op.operator.data not in ("min", "max", "div"):
            return None
        first, second = map(self._kernel.numbers.of, op.inputs)
        if op.operator.data == "div":
            found = self._most(first) // (second.constant or 1)
        else:
            found = (min if op.operator.data == "min" else max)(map(self._most, (first, second)))
        return found if found < 2**31 else None

    def estimate(self, extent: Polynomial) -> int:
        found = self.example(extent)
        return self.bound(extent) if found is None else found

    def could_be_at_most(self, extent: Polynomial, limit: int) -> bool:
        """What `at_most` would say without a fork."""
        return self.estimate(extent) <= limit

    def at_most(self, extent: Polynomial, limit: int, forks: bool = False) -> bool:
        """The code may rely on a yes."""
        if self.bound(extent) <= limit:
            return True
        found = self.example(extent)
        if found is None:
            is_open = self._tested.get(extent.key, (0, 0))[0] <= limit
            if forks and is_open and self._may_fork and self.is_at_hand(extent):
                raise Fork(extent, limit)
            return False
        if found <= limit:
            self._limits[extent.key] = extent, limit
        elif limit > self._exceeded.get(extent.key, (extent, -1))[1]:
            self._exceeded[extent.key] = extent, limit
        return found <= limit

    def is_uneven(self, extent: Polynomial) -> bool:
        """Whether it is no multiple of 4 in the example. Only speed may depend on it."""
        kernel, found = self._kernel, self.example(extent)
        self._preferred[extent.key] = lambda: kernel.numbers.natural(extent) % 4 != 0
        return found is not None and found % 4 != 0

    def is_at_least(self, first: Polynomial, second: Polynomial) -> bool:
        return self._compared(first, second, lambda a, b: a >= b)

    def are_equal(self, first: Polynomial, second: Polynomial) -> bool:
        return self._compared(first, second, lambda a, b: a == b)

    def _compared(self, first: Polynomial, second: Polynomial, test: Callable[..., Any]) -> bool:
        if (gap := (first - second).constant) is not None:
            return bool(test(gap, 0))
        a, b, scalar = self.example(first), self.example(second), self._kernel.numbers.scalar
        if a is None or b is None:
            return False
        self._tests[first.key, second.key, test.__code__] = lambda: test(
            scalar(first), scalar(second)
        )
        return bool(test(a, b))

    def forget(self) -> None:
        """The limits that a plan relied on."""
        self._limits.clear()

    def commit(self) -> None:
        """Makes guards of the answers. The writer must be before the loop."""
        facts, natural = self._kernel.facts, self._kernel.numbers.natural
        for extent, limit in (*self._limits.values(), *self._exceeded.values()):
            facts.decides(natural(extent) <= limit)
        for test in self._tests.values():
            facts.decides(test())
        for test in self._preferred.values():
            facts.prefers(test())
