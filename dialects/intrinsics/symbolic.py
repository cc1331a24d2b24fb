"""The numbers that rows compute with: an `int` where constants tell, and otherwise a `Symbol`.

So a footprint or a rule is written once, as plain integer code. A check takes the result if it is
an `int`, synchronisation evaluates it to a polynomial, and planning to the ops that compute it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

# An `int` or a `Symbol`, which go into the same arithmetic.
Number = Any


class Unknown(Exception):
    """The answer depends on what only a run can tell; the CPU model checks it then."""


class Symbol:
    """An operator on numbers, or at a leaf on an SSA value. Any test of one raises `Unknown`."""

    def __init__(self, operator: str, *operands: Any) -> None:
        self.operator, self.operands = operator, operands

    def __add__(self, other: Number) -> Number:
        return self if known(other, 1) == 0 else Symbol("add", self, other)

    def __mul__(self, other: Number) -> Number:
        # Where there is one row, the stride between rows does not matter.
        return 0 if known(other, 1) == 0 else Symbol("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __floordiv__(self, other: Number) -> Number:
        return Symbol("div", self, other)

    def __getattr__(self, field: str) -> "Symbol":
        """Of a struct that was chosen at run time."""
        return Symbol("field", self, field)

    def _unknown(self, *_: Any) -> NoReturn:
        raise Unknown

    __bool__ = __index__ = __abs__ = __hash__ = __format__ = __iter__ = __call__ = _unknown
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _unknown
    __mod__ = __rmod__ = __divmod__ = __rdivmod__ = __rfloordiv__ = __rshift__ = _unknown


def known(number: Number, otherwise: Any = 0) -> Any:
    return otherwise if type(number) is Symbol else number


def evaluate(number: Number, domain: Mapping[str, Callable[..., Any]]) -> Any:
    """`domain` says what each operator means, and `value` what a leaf is. Each is applied once."""
    done: dict[int, Any] = {}

    def fold(part: Any) -> Any:
        if type(part) is not Symbol:
            return part
        if part.operator not in domain:
            raise Unknown
        if id(part) not in done:
            done[id(part)] = domain[part.operator](*map(fold, part.operands))
        return done[id(part)]

    return fold(number)


def ceildiv(count: Number, size: int) -> Number:
    return (count + (size - 1)) // size
