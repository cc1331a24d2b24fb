"""The enumerations of Ascend C, with the members that the dialect lists for each."""

from enum import Enum
from functools import cache, total_ordering
from numbers import Integral
from typing import Any

from ascpy.dialects.enums import ENUMS
from ascpy.dialects.intrinsics import INTRINSICS


@total_ordering
class AscEnum(Enum):
    """A member converts to and compares with its number.

    It is no `int`, so that one in the place of a count or of another enumeration is refused.
    """

    def __repr__(self) -> str:
        return str(self)

    def __index__(self) -> int:
        return int(self._value_)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Integral):
            return int(self) == int(other)
        return self is other or NotImplemented

    def __lt__(self, other: Any) -> bool:
        is_alike = isinstance(other, Integral | type(self))
        return int(self) < int(other) if is_alike else NotImplemented

    def __hash__(self) -> int:
        return hash(self._value_)


@cache
def enumeration(name: str, *members: str) -> Any:
    """The dialect's enumeration `name`, or with `members` one that is never emitted."""
    numbers = () if members else ENUMS[name].numbers
    members = members or ENUMS[name].members
    numbered = zip(members, numbers or range(len(members)), strict=True)
    return AscEnum(name, list(numbered), module=__name__)  # type: ignore[call-arg]


def member_of(kind: Any, value: Any) -> Any:
    """The member that `value` is the number of; anything else stays as it is."""
    return next((m for m in kind if m == value), value) if type(value) is int else value


@cache
def enumerated_parameters(row: str) -> dict[int | str, Any]:
    """The positions and keywords at which every form of an intrinsic takes one enumeration."""
    kinds: dict[int | str, set[str]] = {}
    for form in INTRINSICS[row].forms:
        for position, param in enumerate(form.params):
            for key in (position, param.name):
                kinds.setdefault(key, set()).add(param.detail if param.kind == "enum" else "")
    return {key: enumeration(*kind) for key, kind in kinds.items() if len(kind) == 1 and all(kind)}


CacheLine = enumeration("CacheLine")
CacheMode = enumeration("CacheMode")
CacheRwMode = enumeration("CacheRwMode")
CMPMODE = enumeration("CMPMODE")
DcciDst = enumeration("DcciDst")
HardEvent = enumeration("HardEvent")
MaskMode = enumeration("MaskMode")
PaddingMode = enumeration("PaddingMode")
PipeID = enumeration("PipeID")
RoundMode = enumeration("RoundMode")
TPosition = enumeration("TPosition")
