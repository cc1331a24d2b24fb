"""Polynomials over integers that only a run knows, and proofs that one is not negative."""

import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

_serials = itertools.count()
# A proof that takes longer is given up.
_MAX_STEPS = 200


class Bound(NamedTuple):
    value: "Polynomial"
    divisor: int = 1


class Atom:
    """An integer of which only bounds are known. They mention older atoms alone."""

    def __init__(self, loops: Collection[Any] = ()) -> None:
        self.serial = next(_serials)
        # The loops from one iteration of which to the next it may change.
        self.loops = frozenset(loops)
        self.lowers: list[Bound] = []
        self.uppers: list[Bound] = []
        # It equals one of these.
        self.cases: list[Polynomial] = []
        # It is not negative if none of these is.
        self.natural_if: list[Polynomial] = []
        # In a later iteration of one of these loops, it is greater by a multiple of `step`.
        self.advances_in: Collection[Any] = ()
        self.step = Polynomial()
        self.depth = 0

    def __lt__(self, other: "Atom") -> bool:
        return self.serial < other.serial


Monomial = tuple[Atom, ...]


class Polynomial:
    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, int] | None = None) -> None:
        self.terms = terms or {}

    @staticmethod
    def of(value: "Polynomial | Atom | int") -> "Polynomial":
        if isinstance(value, Polynomial):
            return value
        if isinstance(value, Atom):
            return Polynomial({(value,): 1})
        return Polynomial({(): value} if value else {})

    def __add__(self, other: "Polynomial | int") -> "Polynomial":
        terms = dict(self.terms)
        for monomial, factor in Polynomial.of(other).terms.items():
            if total := terms.pop(monomial, 0) + factor:
                terms[monomial] = total
        return Polynomial(terms)

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
        if isinstance(other, int):
            return Polynomial({m: f * other for m, f in self.terms.items()} if other else {})
        product = Polynomial()
        for right, factor in other.terms.items():
            product += Polynomial(
                {tuple(sorted(m + right)): f * factor for m, f in self.terms.items()}
            )
        return product

    def __neg__(self) -> "Polynomial":
        return self * -1

    def __sub__(self, other: "Polynomial | int") -> "Polynomial":
        return self + -other

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def atoms(self) -> set[Atom]:
        return {atom for monomial in self.terms for atom in monomial}

    @property
    def loops(self) -> set[Any]:
        return {loop for atom in self.atoms for loop in atom.loops}

    @property
    def key(self) -> frozenset[tuple[Monomial, int]]:
        return frozenset(self.terms.items())

    def substituted(self, replacement: Callable[[Atom], "Polynomial"]) -> "Polynomial":
        total = Polynomial()
        for monomial, factor in self.terms.items():
            term = Polynomial.of(factor)
            for atom in monomial:
                term *= replacement(atom)
            total += term
        return total


class LaterIteration:
    """Rewrites polynomials to what they are in some later iteration of a loop."""

    def __init__(self, loop: Any) -> None:
        self.loop, self.skipped = loop, Atom()
        self.skipped.lowers = [Bound(Polynomial())]
        self.later: dict[Atom, Polynomial] = {}

    def __call__(self, polynomial: Polynomial) -> Polynomial:
        return polynomial.substituted(self.atom)

    def atom(self, atom: Atom) -> Polynomial:
        if self.loop not in atom.loops:
            return Polynomial.of(atom)
        if atom not in self.later:
            self.later[atom] = self._rewritten(atom)
        return self.later[atom]

    def _rewritten(self, atom: Atom) -> Polynomial:
        if self.loop in atom.advances_in:
            return Polynomial.of(atom) + atom.step * (Polynomial.of(self.skipped) + 1)
        lowers, uppers = (
            [Bound(self(value), divisor) for value, divisor in bounds]
            for bounds in (atom.lowers, atom.uppers)
        )
        cases, natural_if = [*map(self, atom.cases)], [*map(self, atom.natural_if)]
        copy = Atom(atom.loops)
        copy.lowers, copy.uppers, copy.cases, copy.natural_if = lowers, uppers, cases, natural_if
        return Polynomial.of(copy)


class Prover:
    """Replaces the newest atom by a bound until a number is left."""

    def __init__(self, lengths: Sequence[Polynomial] = ()) -> None:
        """None of `lengths` is negative, and nothing need be proved where one is zero."""
        self.natural: set[Atom] = set()
        self.steps = 0
        for length in lengths:
            self._assume(length)

    def _assume(self, length: Polynomial) -> None:
        if len(length.terms) != 1:
            return
        ((monomial, factor),) = length.terms.items()
        unsigned = [a for a in monomial if len(monomial) == 1 or not self(Polynomial.of(a))]
        if factor > 0 and len(unsigned) == 1:
            self.natural.add(unsigned[0])
            for bound in unsigned[0].uppers:
                self._assume(bound.value)

    def __call__(self, polynomial: Polynomial) -> bool:
        """Whether it is surely not negative."""
        self.steps = 0
        return self._proves(polynomial)

    def _proves(self, polynomial: Polynomial) -> bool:
        if (constant := polynomial.constant) is not None:
            return constant >= 0
        self.steps += 1
        if self.steps > _MAX_STEPS:
            return False
        atom = max(monomial[-1] for monomial in polynomial.terms if monomial)
        factor, rest = Polynomial(), Polynomial()
        for monomial, coefficient in polynomial.terms.items():
            if monomial[-2:] == (atom, atom):
                return False
            if monomial and monomial[-1] is atom:
                factor.terms[monomial[:-1]] = coefficient
            else:
                rest.terms[monomial] = coefficient
        bounds: list[Bound] = []
        if self._proves(factor):
            is_natural = atom in self.natural or (
                atom.natural_if and all(map(self._proves, atom.natural_if))
            )
            bounds = [*atom.lowers, Bound(Polynomial())] if is_natural else atom.lowers
        elif self._proves(-factor):
            bounds = atom.uppers
        return any(self._proves(factor * value + rest * divisor) for value, divisor in bounds) or (
            bool(atom.cases) and all(self._proves(factor * case + rest) for case in atom.cases)
        )
