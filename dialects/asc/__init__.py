"""The `asc` dialect.

Each form of an intrinsic is an op class, made on first use: `AddL0Op` takes a continuous mask,
`AddL1Op` a bit mask and `AddL2Op` a count. `ASC` is the whole dialect, for an xDSL `Context`.
"""

from typing import Any

import lazy_loader

# A compile that neither reads nor prints IR does not need the registry.
_module, _, _ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    is_member = name == "ASC" or name.endswith("Op")
    return _module("registry").member(name) if is_member else _module(name)
