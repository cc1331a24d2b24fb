"""Elementwise math. Each call does the first `count` elements, or else all of the source."""

from ascpy.language.adv.arguments import count_or_size, record
from ascpy.language.intrinsic import Local
from ascpy.language.scalar import Integer, Number


def _unary(
    name: str, dst: Local, src: Local, count: Integer | None, temp: Local | None, reuses: bool
) -> None:
    record(name, dst, src, count_or_size(count, src), temp_buffer=temp, is_reuse_source=reuses)


# fmt: off
def acos(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """The arc cosine, for `src` in [-1, 1]. It is a short series, good to about 6e-5."""
    _unary("acos", dst, src, count, temp_buffer, is_reuse_source)


def acosh(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
          is_reuse_source: bool = False) -> None:
    """The inverse hyperbolic cosine, for `src` in [1, 65504]."""
    _unary("acosh", dst, src, count, temp_buffer, is_reuse_source)


def asin(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """The arc sine, for `src` in [-1, 1]. It is a short series, good to about 6e-5.

    At exactly 0 the float16 routine, like that of `acos`, divides by a subnormal, which gives NaN
    if the device flushes it. The CPU model gives the true value.
    """
    _unary("asin", dst, src, count, temp_buffer, is_reuse_source)


def asinh(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
          is_reuse_source: bool = False) -> None:
    """The inverse hyperbolic sine, for `src` within ±65504. Near 0 the error is absolute."""
    _unary("asinh", dst, src, count, temp_buffer, is_reuse_source)


def atan(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """The arc tangent. `src` is first clipped to ±10000."""
    _unary("atan", dst, src, count, temp_buffer, is_reuse_source)


def atanh(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
          is_reuse_source: bool = False) -> None:
    """The inverse hyperbolic tangent. The vendor vouches for 0.001 < |src| < 0.99.

    Near 0 the error is absolute, about 1e-7.
    """
    _unary("atanh", dst, src, count, temp_buffer, is_reuse_source)


def ceil(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """Rounds up to a whole number."""
    _unary("ceil", dst, src, count, temp_buffer, is_reuse_source)


def cos(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
        is_reuse_source: bool = False) -> None:
    """The cosine of radians within ±65504."""
    _unary("cos", dst, src, count, temp_buffer, is_reuse_source)


def cosh(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """The hyperbolic cosine."""
    _unary("cosh", dst, src, count, temp_buffer, is_reuse_source)


def digamma(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
            is_reuse_source: bool = False) -> None:
    """The derivative of `lgamma`; NaN at negative whole numbers.

    float16 needs 8 bytes of temporary space an element, with `count` rounded up to 16.
    """
    _unary("digamma", dst, src, count, temp_buffer, is_reuse_source)


def erf(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
        is_reuse_source: bool = False) -> None:
    """The error function. `src` is first clipped to ±3.92."""
    _unary("erf", dst, src, count, temp_buffer, is_reuse_source)


def erfc(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """1 - erf(src). `src` is first clipped to ±10."""
    _unary("erfc", dst, src, count, temp_buffer, is_reuse_source)


def floor(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
          is_reuse_source: bool = False) -> None:
    """Rounds down to a whole number."""
    _unary("floor", dst, src, count, temp_buffer, is_reuse_source)


def frac(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """src - trunc(src), which has the sign of `src`."""
    _unary("frac", dst, src, count, temp_buffer, is_reuse_source)


def lgamma(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
           is_reuse_source: bool = False) -> None:
    """ln|gamma(src)|. It needs 4 bytes of temporary space an element."""
    _unary("lgamma", dst, src, count, temp_buffer, is_reuse_source)


def log(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
        is_reuse_source: bool = False) -> None:
    """The natural logarithm, as `asc.ln`. `temp_buffer` is ignored."""
    _unary("log", dst, src, count, None, is_reuse_source)


def round(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
          is_reuse_source: bool = False) -> None:
    """Rounds to the nearest whole number, and halves to the even one."""
    _unary("round", dst, src, count, temp_buffer, is_reuse_source)


def sign(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """-1, 0 or 1. NaN gives 0."""
    _unary("sign", dst, src, count, temp_buffer, is_reuse_source)


def sin(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
        is_reuse_source: bool = False) -> None:
    """The sine of radians within ±65504.

    A larger finite angle is a `bad-argument` fault, as it is for `cos` and `tan`.
    """
    _unary("sin", dst, src, count, temp_buffer, is_reuse_source)


def sinh(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """The hyperbolic sine. Near 0 the error is absolute, about 1e-7."""
    _unary("sinh", dst, src, count, temp_buffer, is_reuse_source)


def tan(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
        is_reuse_source: bool = False) -> None:
    """The tangent of radians within ±65504."""
    _unary("tan", dst, src, count, temp_buffer, is_reuse_source)


def tanh(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
         is_reuse_source: bool = False) -> None:
    """The hyperbolic tangent. Near 0 the error is absolute, about 1e-7."""
    _unary("tanh", dst, src, count, temp_buffer, is_reuse_source)


def trunc(dst: Local, src: Local, count: Integer | None = None, temp_buffer: Local | None = None,
          is_reuse_source: bool = False) -> None:
    """Rounds towards zero to a whole number."""
    _unary("trunc", dst, src, count, temp_buffer, is_reuse_source)


def exp(dst: Local, src: Local, count: Integer, taylor_expand_level: int,
        temp_buffer: Local | None = None, is_reuse_source: bool = False) -> None:
    """e ** src, with the power of the fraction from a series of `taylor_expand_level` terms.

    About 10 terms reach float32's precision. Level 0 is `asc.exp`; any other needs 256 bytes of
    temporary space.
    """
    arguments = dst, src, count_or_size(count, src)
    options = {"taylor_expand_level": taylor_expand_level, "is_reuse_source": is_reuse_source}
    record("exp", *arguments, temp_buffer=temp_buffer, **options)


def power(dst: Local, src0: Local, src1: Local, count: Integer | None = None,
          temp_buffer: Local | None = None, is_reuse_source: bool = False) -> None:
    """src0 ** src1. Floats go through exp(src1 * ln|src0|), with C's special cases.

    Integers wrap, and a negative exponent gives 0 unless the base is 1 or -1. They need a TPipe,
    and those of 16 or 32 bits cannot be computed in place. Those keep a working value in `dst[0]`,
    so with a count of 0 they leave it undefined.
    """
    arguments = dst, src0, src1, count_or_size(count, src0)
    record("power", *arguments, temp_buffer=temp_buffer, is_reuse_source=is_reuse_source)


def xor(dst: Local, src0: Local, src1: Local, count: Integer | None = None,
        temp_buffer: Local | None = None, is_reuse_source: bool = False) -> None:
    """src0 ^ src1, for 16-bit integers. Reach other widths through `reinterpret_cast`."""
    arguments = dst, src0, src1, count_or_size(count, src0)
    record("xor", *arguments, temp_buffer=temp_buffer, is_reuse_source=is_reuse_source)


def axpy(dst: Local, src: Local, scalar: Number, count: Integer | None = None,
         temp_buffer: Local | None = None, is_reuse_source: bool = False) -> None:
    """dst += src * scalar, rounded once. `dst` may be float32 where `src` is float16."""
    options = {} if temp_buffer is None else {"is_reuse_source": is_reuse_source}
    record("axpy", dst, src, scalar, count_or_size(count, src), temp_buffer=temp_buffer, **options)
