"""Keeps `torch.compile` from tracing ascpy's own Python."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def untraced(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """`function`, which a compiled caller runs as it is, between two graphs."""

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        # Nothing is being compiled before this is imported, and importing it takes seconds.
        dynamo: Any = sys.modules.get("torch._dynamo")
        run = dynamo.disable(function) if hasattr(dynamo, "disable") else function
        return run(*args, **keywords)

    return call
