"""The enumerations of `asc.reg`, which its stub can take only from inside the package."""

from ascpy.dialects.enums import *  # noqa: F403
