"""The intrinsic table. Op classes, overload resolution, checks and emission all derive from it."""

from ascpy.dialects.intrinsics import automatic, copy, memory, register, system, tiles, vector
from ascpy.dialects.intrinsics.schema import Intrinsic

INTRINSICS: dict[str, Intrinsic] = {
    intrinsic.name: intrinsic
    for family in (vector, copy, memory, system, register, automatic, tiles)
    for intrinsic in family.ROWS
}
