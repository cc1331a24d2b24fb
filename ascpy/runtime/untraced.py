"""The way into a launch: out of `torch.compile`'s sight, and in the default floating-point mode."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ascpy.float_mode import in_default_float_mode

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def untraced(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """`function`, which a compiled caller runs as it is, between two graphs."""
    run = in_default_float_mode(function)
    hidden: Any = None

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        nonlocal hidden
        if hidden is None:
            # Nothing is being compiled before this is imported, and importing it takes seconds.
            dynamo: Any = sys.modules.get("torch._dynamo")
            if not hasattr(dynamo, "disable"):
                return run(*args, **keywords)
            hidden = dynamo.disable(run)
        return hidden(*args, **keywords)

    return call
