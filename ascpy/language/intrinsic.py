"""Turns a documented `def` into a call to the table's row of the same name."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

from ascpy.language.traced import record_call

Signature = TypeVar("Signature")


class intrinsic(Generic[Signature]):
    """`@intrinsic[Binary]()` gives the function the signatures of that family."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def __call__(self, stub: Callable[[], None]) -> Signature:
        name = self.prefix + stub.__name__

        def traced(*args: Any, **keywords: Any) -> None:
            record_call(name, args, keywords)

        traced.__name__ = traced.__qualname__ = stub.__name__
        traced.__doc__, traced.__module__ = stub.__doc__, stub.__module__
        return cast(Signature, traced)
