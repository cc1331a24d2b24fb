"""The enumerations of Ascend C, with the members that the dialect lists for each."""

from enum import Enum
from typing import Any

from ascpy.dialects.enums import ENUMS


class AscEnum(Enum):
    def __repr__(self) -> str:
        return str(self)


def enumeration(name: str) -> Any:
    return AscEnum(name, ENUMS[name].members, module=__name__)  # type: ignore[call-arg]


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
