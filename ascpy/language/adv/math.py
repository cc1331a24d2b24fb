"""Elementwise math. Each call does the first `count` elements, or else all of the source."""

from collections.abc import Callable
from typing import Protocol

from ascpy.language.adv.calling import count_or_size, record
from ascpy.language.scalar import Integer, Number
from ascpy.language.tensors import LocalTensor


class Unary(Protocol):
    def __call__(
        self,
        dst: LocalTensor,
        src: LocalTensor,
        count: "Integer | None" = None,
        temp_buffer: LocalTensor | None = None,
        is_reuse_source: bool = False,
    ) -> None: ...


def _unary(stub: Callable[[], None]) -> Unary:
    name = stub.__name__

    def traced(
        dst: LocalTensor,
        src: LocalTensor,
        count: "Integer | None" = None,
        temp_buffer: LocalTensor | None = None,
        is_reuse_source: bool = False,
    ) -> None:
        count = count_or_size(count, src)
        # The vendor's Log has no form that takes temporary space, and needs none.
        temp_buffer = None if name == "log" else temp_buffer
        record(name, dst, src, count, temp_buffer=temp_buffer, is_reuse_source=is_reuse_source)

    traced.__name__ = traced.__qualname__ = name
    traced.__doc__ = stub.__doc__
    return traced


@_unary
def acos() -> None:
    """The arc cosine, for `src` in [-1, 1]. It is a short series, good to about 6e-5."""


@_unary
def acosh() -> None:
    """The inverse hyperbolic cosine, for `src` in [1, 65504]."""


@_unary
def asin() -> None:
    """The arc sine, for `src` in [-1, 1]. It is a short series, good to about 6e-5."""


@_unary
def asinh() -> None:
    """The inverse hyperbolic sine, for `src` within ±65504. Near 0 the error is absolute."""


@_unary
def atan() -> None:
    """The arc tangent. `src` is first clipped to ±10000."""


@_unary
def atanh() -> None:
    """The inverse hyperbolic tangent. The vendor vouches for 0.001 < |src| < 0.99."""


@_unary
def ceil() -> None:
    """Rounds up to a whole number."""


@_unary
def cos() -> None:
    """The cosine of radians within ±65504."""


@_unary
def cosh() -> None:
    """The hyperbolic cosine."""


@_unary
def digamma() -> None:
    """The derivative of `lgamma`; NaN at negative whole numbers.

    float16 needs 8 bytes of temporary space an element, with `count` rounded up to 16.
    """


@_unary
def erf() -> None:
    """The error function. `src` is first clipped to ±3.92."""


@_unary
def erfc() -> None:
    """1 - erf(src). `src` is first clipped to ±10."""


@_unary
def floor() -> None:
    """Rounds down to a whole number."""


@_unary
def frac() -> None:
    """src - trunc(src), which has the sign of `src`."""


@_unary
def lgamma() -> None:
    """ln|gamma(src)|. It needs 4 bytes of temporary space an element."""


@_unary
def log() -> None:
    """The natural logarithm, as `asc.ln`. `temp_buffer` is ignored."""


@_unary
def round() -> None:
    """Rounds to the nearest whole number, and halves to the even one."""


@_unary
def sign() -> None:
    """-1, 0 or 1. NaN gives 0."""


@_unary
def sin() -> None:
    """The sine of radians within ±65504."""


@_unary
def sinh() -> None:
    """The hyperbolic sine. Near 0 the error is absolute, about 1e-7."""


@_unary
def tan() -> None:
    """The tangent of radians within ±65504."""


@_unary
def tanh() -> None:
    """The hyperbolic tangent. Near 0 the error is absolute, about 1e-7."""


@_unary
def trunc() -> None:
    """Rounds towards zero to a whole number."""


def exp(
    dst: LocalTensor,
    src: LocalTensor,
    count: Integer,
    taylor_expand_level: int,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    """e ** src, with the power of the fraction from a series of `taylor_expand_level` terms.

    About 10 terms reach float32's precision. Level 0 is `asc.exp`; any other needs 256 bytes of
    temporary space.
    """
    arguments = dst, src, count_or_size(count, src)
    options = {"taylor_expand_level": taylor_expand_level, "is_reuse_source": is_reuse_source}
    record("exp", *arguments, temp_buffer=temp_buffer, **options)


def power(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    count: "Integer | None" = None,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    """src0 ** src1. Floats go through exp(src1 * ln|src0|), with C's special cases.

    Integers wrap, and a negative exponent gives 0 unless the base is 1 or -1. They need a TPipe,
    and those of 16 or 32 bits cannot be computed in place.
    """
    arguments = dst, src0, src1, count_or_size(count, src0)
    record("power", *arguments, temp_buffer=temp_buffer, is_reuse_source=is_reuse_source)


def xor(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    count: "Integer | None" = None,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    """src0 ^ src1, for 16-bit integers. Reach other widths through `reinterpret_cast`."""
    arguments = dst, src0, src1, count_or_size(count, src0)
    record("xor", *arguments, temp_buffer=temp_buffer, is_reuse_source=is_reuse_source)


def axpy(
    dst: LocalTensor,
    src: LocalTensor,
    scalar: Number,
    count: "Integer | None" = None,
    temp_buffer: LocalTensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    """dst += src * scalar, rounded once. `dst` may be float32 where `src` is float16."""
    options = {} if temp_buffer is None else {"is_reuse_source": is_reuse_source}
    record("axpy", dst, src, scalar, count_or_size(count, src), temp_buffer=temp_buffer, **options)
