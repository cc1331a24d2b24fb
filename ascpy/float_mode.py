"""Keeps the calling thread's floating-point mode out of ascpy's results.

`torch.set_flush_denormal`, `fesetround` and libraries built with `-ffast-math` all change what
Python's own float arithmetic gives, and with it folded constants and packed arguments.
"""

import ctypes
import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

_SMALLEST_NORMAL = sys.float_info.min
_QUARTER_ULP = sys.float_info.epsilon / 4
# More than any C library's fenv_t.
_ENVIRONMENT_BYTES = 256
# FE_DFL_ENV, in glibc and musl.
_DEFAULT_ENVIRONMENT = ctypes.c_void_p(-1)


def _is_default() -> bool:
    """Costs a tenth of asking the C library, which every launch would notice."""
    keeps_subnormals = _SMALLEST_NORMAL / 2 * 2 == _SMALLEST_NORMAL
    return keeps_subnormals and 1 + _QUARTER_ULP == 1 - _QUARTER_ULP / 2


def in_default_float_mode(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """`function`, run with subnormals kept and rounding to nearest. The caller's mode returns."""

    @functools.wraps(function)
    def wrapper(*args: _P.args, **keywords: _P.kwargs) -> _R:
        if _is_default():
            return function(*args, **keywords)
        process, saved = ctypes.CDLL(None), ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
        process.fegetenv(saved)
        try:
            process.fesetenv(_DEFAULT_ENVIRONMENT)
            return function(*args, **keywords)
        finally:
            process.fesetenv(saved)

    return wrapper
