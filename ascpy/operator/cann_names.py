"""The names that an operator shows to CANN, and what they become when it gets another."""

import re
from collections.abc import Mapping

from ascpy.emit.identifiers import identifier
from ascpy.operator.host_emit import FRAMEWORK_NAMES

# The operators of CANN that ascpy knows, and whether CANN has an aclnn function of that name.
# A package's CMake asks the installed CANN about any other name.
CANN_HAS_ACLNN = {"Scale": True, "TileWithAxis": False, "Cast": True, "RepeatInterleave": True}
# Leaves room in a file's name for the dtypes and the key of a specialisation.
MAX_NAME = 64
# What the OpDef's class, which has the operator's name, would hide from its own body.
_IN_OP_DEF = (
    "OpDef",
    "OpAICoreConfig",
    "AICore",
    "Input",
    "Output",
    "Attr",
    "REQUIRED",
    "OPTIONAL",
)


def require_name(name: str) -> None:
    if not re.fullmatch("[A-Z][A-Za-z0-9]*", name) or identifier(name) != name:
        raise ValueError(f"{name!r} cannot name an operator; use CamelCase, as in 'AddBias'")


def require_new_name(name: str) -> None:
    require_name(name)
    if len(name) > MAX_NAME:
        raise ValueError(f"the name has {len(name)} letters, and the limit is {MAX_NAME}")
    if name in CANN_HAS_ACLNN:
        raise ValueError(f"CANN has an operator {name}; use a name of your own, as in 'My{name}'")
    if name in (*FRAMEWORK_NAMES, *_IN_OP_DEF):
        raise ValueError(f"a package has its own use for {name}; use a name such as 'My{name}'")


def snake_case(name: str) -> str:
    """CANN's own rule, by which it finds the kernel's entry."""
    return re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


def following(name: str, old: str, new: str, separator: str = "") -> str:
    """`name`, begun with `new` in place of `old`, so that it differs from what it was."""
    return new + (name.removeprefix(old) if name.startswith(old) else separator + name)


def renamed_config(config: Mapping[str, bool | str], old: str, new: str) -> dict[str, bool | str]:
    return {
        key: following(str(value), snake_case(old), snake_case(new), "_")
        if key in ("opFile.value", "opInterface.value")
        else value
        for key, value in config.items()
    }
