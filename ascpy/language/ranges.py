"""`range`, which stays a loop, and `static_range`, which unrolls."""

import builtins
from collections.abc import Callable, Iterator
from typing import Any, overload

from ascpy.language.intrinsic import shows_forms
from ascpy.language.location import refusal
from ascpy.language.origins import way_to_constant
from ascpy.language.scalar import Integer, Scalar, bounds_of, is_number, quotient, truth
from ascpy.language.traced import plain


class Split:
    """A range that the cores share: `asc.tiles` or `asc.rows`."""


class Repetition:
    """The steps of a loop that lasts until a call on the device gives False."""

    def __init__(self, advance: Callable[[], Any]) -> None:
        self.advance = advance

    def __enter__(self) -> Scalar:
        raise refusal(
            "this `with` is a loop only where it calls `iterate` itself, in a function with "
            "@asc.jit, and holds no `break` or `continue`",
            "write it there as `for count in matmul.iterate():`",
        )

    def __iter__(self) -> Iterator[Scalar]:
        raise refusal(
            "the steps of `iterate` are known only at run time",
            "loop over it directly, in a function with @asc.jit",
        )

    def __exit__(self, *error: object) -> None:
        pass


class RunTimeRange:
    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step

    def trips(self) -> Any:
        """Its length, or a number below 1 if it is empty."""
        low, _ = bounds_of(self.step) or (0, 0)
        if low > 0:
            span = self.stop - self.start + (self.step - 1)
            return quotient(span, self.step)
        return -((self.start - self.stop) // self.step)

    def __reversed__(self) -> "RunTimeRange":
        last = self.start + (self.trips() - 1) * self.step
        if isinstance(self.step, int) and abs(self.step) == 1:
            last = self.stop - self.step
        return RunTimeRange(last, self.start - self.step, -self.step)

    def __bool__(self) -> bool:
        return bool(truth(self.trips() > 0))

    def __iter__(self) -> Iterator[Scalar]:
        raise refusal(
            "a range with run-time bounds can only be the iterable of a `for` statement",
            "write `for i in range(...)` in a function with @asc.jit, and derive the rest from i",
        )


@overload
def range(stop: Integer, /) -> builtins.range: ...
@overload
def range(start: Integer, stop: Integer, step: Integer = 1, /) -> builtins.range: ...
@shows_forms
def range(*bounds: Any) -> Any:
    """Python's `range`; in a `for` statement it is a loop on the device."""
    values = [plain(bound) for bound in bounds]
    if not any(isinstance(value, Scalar) for value in values):
        return builtins.range(*values)
    if len(values) > 3 or not all(is_number(value) and bounds_of(value) for value in values):
        has_float = any(is_number(value) and not bounds_of(value) for value in values)
        fix = "divide with // instead of /, or convert with int()"
        raise refusal(
            "range() takes one to three integers",
            fix if has_float else "write range(start, stop, step)",
        )
    start, stop, step = [0, *values, 1] if len(values) == 1 else [*values, 1][:3]
    if isinstance(step, int) and step == 0:
        raise refusal("the step of range() must not be zero", "use another step")
    return RunTimeRange(start, stop, step)


class static_range:
    """A range of constants whose loop is unrolled, so that its counter is a constant too."""

    def __init__(self, *bounds: Integer) -> None:
        if unknown := [bound.ssa for bound in bounds if isinstance(bound, Scalar)]:
            raise refusal(
                "static_range() unrolls, so its bounds must be known at compile time",
                "use range()" + way_to_constant(*unknown),
            )
        self.values = builtins.range(*map(plain, bounds))

    def __iter__(self) -> Iterator[int]:
        return iter(self.values)

    def __reversed__(self) -> Iterator[int]:
        return reversed(self.values)

    def __len__(self) -> int:
        return len(self.values)
