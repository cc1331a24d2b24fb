"""A loop that writes some of the elements it also uses at another position has no one result.

NumPy reads everything before it writes, but a tile sees what the tiles before it wrote.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from xdsl.ir import Block, SSAValue

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import CallOp
from ascpy.dialects.asc.values import ArithOp, ConvertOp, OffsetOp, constant_of
from ascpy.language.builder import current
from ascpy.language.printing import run_time_assert
from ascpy.language.scalar import Integer, Scalar, bounds_of, convert
from ascpy.language.tiles.fusion import located
from ascpy.language.tiles.indices import TILE_MULTIPLE, Tiles
from ascpy.language.tiles.steps import Extent
from ascpy.passes.automatic.polynomials import Atom, Polynomial, Prover

# An access is compared with this many before it, which keeps unrolled loops linear.
_MAX_RIVALS = 16
_MAX_DEPTH = 6
_PROBLEM = "this loop writes elements that it also reads or writes at another position"
_FIX = "write to another array, or to a part of this one that the loop does not otherwise use"


class _Span(NamedTuple):
    op: AscOp
    start: Polynomial
    length: Polynomial
    most: int


def check_overlaps(tiles: Tiles, body: Block, ops: list[AscOp], may_jump: bool) -> None:
    """Refuses an overlap that shows now, and adds an assertion for one that only a run can show."""
    numbers, asserted = _Numbers(), set()
    for a, b in _rivals(tiles, ops, numbers):
        shift, proves = b.start - a.start, Prover([a.length, b.length])
        is_alike = a.op.prop("detail") == b.op.prop("detail")
        if (is_alike and not shift.terms) or proves(shift - a.length) or proves(-shift - b.length):
            continue
        # Nobody means a loop to be right only while it is shorter than the shortest tile.
        behind, ahead = (min(span.most, TILE_MULTIPLE) for span in (b, a))
        is_near = shift.constant is not None and -behind < shift.constant < ahead
        is_sure = any(
            proves(gap - int(is_alike)) and proves(length - gap - 1)
            for gap, length in ((shift, a.length), (-shift, b.length))
        )
        if is_near or is_sure:
            problem = f"{_PROBLEM}, so the result would depend on where tiles are cut"
            raise CompileError(problem, _FIX, b.op.location)
        key = shift.key, a.length.key, b.length.key
        always_runs = a.op.parent is b.op.parent is body and not may_jump
        if always_runs and key not in asserted and numbers.are_at_hand(shift):
            asserted.add(key)
            with located(b.op.location):
                by, first, second = map(numbers.value, (shift, a.length, b.length))
                test = (by >= first) | (by + second <= 0)
                if is_alike:
                    test |= by == 0
                else:
                    test |= (first <= 0) | (second <= 0)
                run_time_assert(test, f"{_PROBLEM}; {_FIX}")


def _rivals(tiles: Tiles, ops: list[AscOp], numbers: "_Numbers") -> Iterator[tuple[_Span, _Span]]:
    """Pairs of accesses to one argument, of which one writes and neither excludes the other."""
    earlier: dict[SSAValue, list[_Span]] = defaultdict(list)
    sizes = {Extent.PER_ROW: tiles.count, Extent.PER_COLUMN: tiles.length}
    for op in ops:
        address, start = _position(op.inputs[0], numbers)
        length, most = Polynomial.of(1), 1
        for extent, size in sizes.items():
            if size is not None and extent in Extent(op.prop("detail")):
                length *= numbers.of(size.ssa) if isinstance(size, Scalar) else size
                most *= (bounds_of(size) or (0, 0))[1]
        span = _Span(op, start, length, most)
        for other in earlier[address][-_MAX_RIVALS:] if most > 0 else ():
            writes = "store" in (op.prop("action"), other.op.prop("action"))
            if writes and (_encloses(op, other.op) or _encloses(other.op, op)):
                yield other, span
        earlier[address].append(span)


def _position(address: SSAValue, numbers: "_Numbers") -> tuple[SSAValue, Polynomial]:
    """The argument that an address or a GlobalTensor is in, and its offset there."""
    if isinstance(address.owner, OffsetOp):
        argument, start = _position(address.owner.base, numbers)
        return argument, start + numbers.of(address.owner.offset)
    if isinstance(address.owner, CallOp) and address.owner.prop("callee") == "global_get_phy_addr":
        return _position(address.owner.inputs[0], numbers)
    calls = [use.operation for use in address.uses if isinstance(use.operation, CallOp)]
    given = [call.inputs[1] for call in calls if call.prop("callee") == "set_global_buffer"]
    if isinstance(address.type, types.GlobalType) and len(given) == 1:
        return _position(given[0], numbers)
    return address, Polynomial()


def _encloses(outer: AscOp, inner: AscOp) -> bool:
    return outer.parent is not None and outer.parent.is_ancestor(inner)


class _Numbers:
    """Offsets as polynomials, so that `x + n + 1` is one element past `x + n`."""

    def __init__(self) -> None:
        self.atoms: dict[SSAValue, Atom] = defaultdict(Atom)

    def of(self, value: SSAValue, depth: int = 0) -> Polynomial:
        op: Any = value.owner
        if isinstance(known := constant_of(value), int):
            return Polynomial.of(known)
        if isinstance(op, ConvertOp) and op.prop("mode") == "exact":
            return self.of(op.inputs[0], depth)
        is_sum = isinstance(op, ArithOp) and op.prop("operator") in ("add", "sub", "mul", "neg")
        if not is_sum or value.type != types.INT64 or depth > _MAX_DEPTH:
            return Polynomial.of(self.atoms[value])
        parts = [self.of(operand, depth + 1) for operand in op.inputs]
        a, b = parts[0], parts[-1]
        return {"add": a + b, "sub": a - b, "mul": a * b, "neg": -a}[op.prop("operator")]

    def are_at_hand(self, polynomial: Polynomial) -> bool:
        """Whether it can be computed before the loop."""
        used = polynomial.atoms
        return all(current().sees(value) for value, atom in self.atoms.items() if atom in used)

    def value(self, polynomial: Polynomial) -> Any:
        values = {atom: value for value, atom in self.atoms.items()}
        terms: list[Integer] = [
            math.prod(
                [convert(Scalar.of(values[atom]), "int64") for atom in monomial], start=factor
            )
            for monomial, factor in polynomial.terms.items()
        ]
        return sum(terms)
