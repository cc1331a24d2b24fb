"""The kinds of core, and what each of them has."""

from typing import NamedTuple

from xdsl.utils.str_enum import StrEnum

from ascpy.dialects.target.memories import Memory
from ascpy.dialects.target.pipes import Event, Pipe


class Core(NamedTuple):
    pipes: tuple[Pipe, ...]
    # Those that the core's own tensors can be in. Every core reaches GM.
    memories: tuple[Memory, ...]
    events: tuple[Event, ...]
    # A group is one cube core and the vector cores that it can signal.
    per_group: int

    @property
    def issued(self) -> tuple[Pipe, ...]:
        """The pipes that run behind the scalar unit, which issues their instructions."""
        return tuple(pipe for pipe in self.pipes if pipe is not Pipe.S)


def _events(names: str) -> tuple[Event, ...]:
    return tuple(map(Event.named, names.split()))


class CoreKind(StrEnum):
    """SIMT threads are no kind of core: they run on a vector core's pipe V, and share its UB."""

    VECTOR = "vector"
    CUBE = "cube"

    @property
    def core(self) -> Core:
        return VECTOR_CORE if self is CoreKind.VECTOR else CUBE_CORE


class KernelType(StrEnum):
    """The cores of one block. Each is spelled as the qualifier of a kernel's entry."""

    cubes: int
    vectors: int

    VECTOR = "__vector__", 0, 1
    CUBE = "__cube__", 1, 0
    MIX_0_1 = "__mix__(0, 1)", 0, 1
    MIX_1_0 = "__mix__(1, 0)", 1, 0
    MIX_1_1 = "__mix__(1, 1)", 1, 1
    MIX_1_2 = "__mix__(1, 2)", 1, 2

    def __new__(cls, qualifier: str, cubes: int = 0, vectors: int = 0) -> "KernelType":
        member = str.__new__(cls, qualifier)
        member._value_, member.cubes, member.vectors = qualifier, cubes, vectors
        return member

    @property
    def members(self) -> tuple[CoreKind, ...]:
        return (CoreKind.CUBE,) * self.cubes + (CoreKind.VECTOR,) * self.vectors


VECTOR_CORE = Core(
    pipes=(Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3),
    memories=(Memory.UB,),
    events=_events(
        "MTE2_V V_MTE2 MTE3_V V_MTE3 MTE3_MTE2 MTE2_MTE3 V_V S_V V_S S_MTE2 MTE2_S S_MTE3 MTE3_S"
    ),
    per_group=2,
)
CUBE_CORE = Core(
    pipes=(Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.FIX),
    memories=(Memory.L1, Memory.L0A, Memory.L0B, Memory.L0C, Memory.BIAS, Memory.FIXBUF),
    events=_events(
        "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 M_FIX FIX_M MTE2_M M_MTE2 MTE2_FIX FIX_MTE2 "
        "MTE1_FIX FIX_MTE1 S_MTE2 MTE2_S FIX_S M_S FIX_FIX"
    ),
    per_group=1,
)
