"""A float that is made from integers, such as `n / 256`, as the fraction that it stands for.

Rounding or comparing it can then use integer arithmetic, which agrees with Python's doubles where
float32 would not. Only what is exact in a double, but for one last division, has a fraction.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

# Each traces its integer only when it is called.
Term = Callable[[], Any]

_MAX_SCALE, _MAX_CONSTANT, _MAX_OPERATIONS = 2**16, 2**53, 8


class Quotient(NamedTuple):
    numerator: Term
    denominator: Term
    # The denominator, if that is a constant power of two, so that a double is exact; or else 0.
    scale: int
    operations: int = 0

    @classmethod
    def scaled(cls, numerator: Term, scale: int = 1) -> "Quotient":
        return cls(numerator, lambda: scale, scale)

    @classmethod
    def of_constant(cls, value: float) -> "Quotient | None":
        if abs(value) > _MAX_CONSTANT or math.isnan(value):
            return None
        numerator, scale = value.as_integer_ratio()
        is_short = scale <= (_MAX_CONSTANT if abs(numerator) == 1 else _MAX_SCALE)
        return cls.scaled(lambda: numerator, scale) if is_short else None

    def mapped(self, function: Callable[[Any], Any]) -> "Quotient":
        return self._replace(numerator=lambda: function(self.numerator()))


def combined(
    operator: str, a: Quotient, b: Quotient, power_of_two: float | None
) -> Quotient | None:
    """`power_of_two` is the value of `b`, if that is a constant and one."""
    operations = a.operations + b.operations + 1
    made = _combined(operator, a, b, power_of_two) if operations <= _MAX_OPERATIONS else None
    return made and made._replace(operations=operations)


def _combined(
    operator: str, a: Quotient, b: Quotient, power_of_two: float | None
) -> Quotient | None:
    if operator == "sub":
        operator, b = "add", b.mapped(lambda n: -n)
    if operator == "add" and a.scale and b.scale:
        scale = max(a.scale, b.scale)
        return Quotient.scaled(
            lambda: a.numerator() * (scale // a.scale) + b.numerator() * (scale // b.scale), scale
        )
    if operator == "add" and (a.scale or b.scale):
        return Quotient(
            lambda: a.numerator() * b.denominator() + b.numerator() * a.denominator(),
            lambda: a.denominator() * b.denominator(),
            0,
        )
    if operator == "mul" and b.scale and (a.scale or power_of_two):
        return _over(lambda: a.numerator() * b.numerator(), a, b.denominator, b.scale)
    if operator == "truediv" and b.scale and (a.scale or b.scale == 1 or power_of_two):
        divisor = int((power_of_two or 0) * b.scale)
        return _over(lambda: a.numerator() * b.scale, a, b.numerator, divisor)
    return None


def _over(numerator: Term, a: Quotient, factor: Term, scale: int) -> Quotient | None:
    """Over the denominator of `a` times `factor`, which is `scale` unless that is 0."""
    if a.scale * scale > _MAX_CONSTANT:
        return None
    return Quotient(numerator, lambda: a.denominator() * factor(), a.scale * scale)
