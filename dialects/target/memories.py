"""The memories, and the `TPosition`s by which Ascend C names them."""

from xdsl.utils.str_enum import StrEnum

_KIB = 1024


class Memory(StrEnum):
    """Each is named as in the enumeration `Hardware`."""

    # The bytes that a kernel may use, and those above them that the compiler and library keep.
    size: int
    reserved: int
    alignment: int
    positions: tuple[str, ...]

    # A copy's strides reach no further into GM than this.
    GM = "gm", 2**40, 1, "GM CO2"
    UB = "ub", 248 * _KIB, 32, "VECIN VECOUT VECCALC", 8 * _KIB
    L1 = "l1", 512 * _KIB, 32, "A1 B1 C1 TSCM"
    L0A = "l0a", 64 * _KIB, 512, "A2"
    L0B = "l0b", 64 * _KIB, 512, "B2"
    L0C = "l0c", 256 * _KIB, 64, "CO1"
    BIAS = "bias", 4 * _KIB, 64, "C2"
    FIXBUF = "fixbuf", 4 * _KIB, 64, "C2PIPE2GM"

    def __new__(
        cls, name: str, size: int = 0, alignment: int = 1, positions: str = "", reserved: int = 0
    ) -> "Memory":
        memory = str.__new__(cls, name)
        memory._value_, memory.size, memory.reserved = name, size, reserved
        memory.alignment, memory.positions = alignment, tuple(positions.split())
        return memory

    @property
    def label(self) -> str:
        """As a message names it."""
        return {"BIAS": "the bias table", "FIXBUF": "the Fixpipe buffer"}.get(self.name, self.name)

    @property
    def grain(self) -> int:
        """A tensor that starts at a multiple of this suits every call."""
        return _KIB if self in (Memory.L0A, Memory.L0B, Memory.L0C) else self.alignment

    @classmethod
    def at(cls, position: str) -> "Memory":
        return next(memory for memory in cls if position in memory.positions)
