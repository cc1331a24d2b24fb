"""The `asc` dialect.

Each form of an intrinsic is an op class, made on first use: `AddL0Op` takes a continuous mask,
`AddL1Op` a bit mask and `AddL2Op` a count. `ASC` is the whole dialect, for an xDSL `Context`.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "ASC" and not name.endswith("Op"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ascpy.dialects.asc.registry import member

    return member(name)
