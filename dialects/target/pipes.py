"""The pipes, which run a core's instructions side by side, and the events that order them."""

from typing import NamedTuple

from xdsl.utils.str_enum import StrEnum


class Pipe(StrEnum):
    """In the order of the vendor's `pipe_t`."""

    S = "S"  # the scalar unit, which also issues the others' instructions
    V = "V"
    M = "M"  # the cube unit
    MTE1 = "MTE1"  # copies out of L1
    MTE2 = "MTE2"  # copies out of GM
    MTE3 = "MTE3"  # copies out of UB
    ALL = "ALL"  # every pipe that the core has
    FIX = "FIX"  # copies out of L0C

    @property
    def copies(self) -> bool:
        return self in (Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX)

    @property
    def keeps_order(self) -> bool:
        """Whether each of its instructions sees what its earlier ones wrote, with no barrier."""
        # The library's Fixpipe has a barrier of its own.
        return self in (Pipe.S, Pipe.V, Pipe.M, Pipe.FIX)

    @property
    def pipe_id(self) -> str:
        """Its member of the enumeration `PipeID`."""
        return f"PIPE_{self}"

    @classmethod
    def of_id(cls, pipe_id: str) -> "Pipe":
        return cls(pipe_id.removeprefix("PIPE_"))


class Event(NamedTuple):
    """A flag that `source` raises after its earlier work, and that holds `waiter` until then."""

    source: Pipe
    waiter: Pipe

    @property
    def name(self) -> str:
        """Its member of the enumeration `HardEvent`."""
        return f"{self.source}_{self.waiter}"

    @classmethod
    def named(cls, name: str) -> "Event":
        return cls(*map(Pipe, name.split("_")))


# The pipe that fills the buffers of a TQue at each position, and the pipe that then reads them.
QUEUE_PIPES = {"VECIN": Event(Pipe.MTE2, Pipe.V), "VECOUT": Event(Pipe.V, Pipe.MTE3)}
