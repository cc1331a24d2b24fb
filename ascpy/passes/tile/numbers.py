"""The scalars of a tile program as polynomials, so that equal offsets and strides look equal."""

from functools import reduce
from operator import mul
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.polynomials import Atom, Polynomial
from ascpy.dialects.asc.values import ArithOp, constant_of
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.tile.writing import Writer, ssa, within

ZERO, ONE = Polynomial(), Polynomial.of(1)

_MAX_TERMS = 12
_MAX_DEPTH = 40
_OPERATORS = {"add": Polynomial.__add__, "sub": Polynomial.__sub__, "mul": Polynomial.__mul__}


def is_multiple(number: Polynomial, of: int) -> bool:
    return all(factor % of == 0 for factor in number.terms.values())


class Numbers:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._known: dict[SSAValue, Polynomial] = {}
        self._values: dict[Atom, SSAValue] = {}
        # Values with a name in the C++, which are better used than worked out again.
        self._named: dict[Any, SSAValue] = {}
        self._multiples: dict[Atom, tuple[int, SSAValue]] = {}

    def of(self, value: SSAValue | Integer, depth: int = 0) -> Polynomial:
        if isinstance(value, int):
            return Polynomial.of(value)
        value = value.ssa if isinstance(value, Scalar) else value
        if value not in self._known:
            self._known[value] = self._expanded(value, depth)
        return self._known[value]

    def _expanded(self, value: SSAValue, depth: int) -> Polynomial:
        op, constant = value.owner, constant_of(value)
        if constant is not None:
            return Polynomial.of(int(constant))
        if type(op) is ArithOp and op.operator.data in _OPERATORS and depth < _MAX_DEPTH:
            left, right = (self.of(operand, depth + 1) for operand in op.inputs)
            found = _OPERATORS[op.operator.data](left, right)
            if len(found.terms) <= _MAX_TERMS:
                if op.label:
                    self._named[found.key] = value
                    match [*found.terms.items()]:
                        case [((atom,), multiple)] if multiple > 1:
                            self._multiples[atom] = multiple, value
                return found
        self._values[atom := Atom()] = value
        return Polynomial.of(atom)

    def whole(self, value: Any) -> Any:
        """Has later polynomials keep a number as one factor, where its name reads better."""
        if isinstance(value, Scalar) and value.ssa not in self._known:
            self._values[atom := Atom()] = value.ssa
            self._known[value.ssa] = Polynomial.of(atom)
        return value

    def values_in(self, number: Polynomial) -> list[SSAValue]:
        return [self._values[atom] for atom in sorted(number.atoms)]

    def scalar(self, number: Polynomial) -> Any:
        """Works it out where the writer is."""
        if (constant := number.constant) is not None:
            return constant
        named = self._named.get(number.key)
        if named is not None and self._writer.reaches(named):
            return Scalar.of(named)
        total: Any = None
        for monomial, factor in sorted(number.terms.items(), key=lambda t: (t[1] < 0, not t[0])):
            term = self._term(monomial, abs(factor))
            total = (
                (term if factor > 0 else -term) if total is None else _summed(total, term, factor)
            )
        return total

    def _term(self, monomial: tuple[Atom, ...], factor: int) -> Any:
        factors: list[Any] = [Scalar.of(self._values[atom]) for atom in monomial]
        for at, atom in enumerate(monomial):
            multiple, named = self._multiples.get(atom, (0, None))
            if named is not None and factor % multiple == 0 and self._writer.reaches(named):
                factors[at], factor = Scalar.of(named), factor // multiple
        return reduce(mul, [*factors, factor])

    def natural(self, number: Polynomial) -> Any:
        """The same for an extent, or anything else that is never negative."""
        return within(self.scalar(number), 0, MAX_EXTENT)

    def operand(self, number: Polynomial) -> SSAValue:
        return ssa(self.scalar(number))


def _summed(total: Any, term: Any, sign: int) -> Any:
    return total + term if sign > 0 else total - term
