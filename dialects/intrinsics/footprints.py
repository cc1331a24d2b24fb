"""Which part of each operand a call touches. Its parameters say whether it reads or writes it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.symbolic import Number
from ascpy.dialects.intrinsics.traits import Trait
from ascpy.dialects.target import BLOCK_BYTES

# The directions in which a tile varies, as the bits of a `tile_access`'s extent.
BY_ROW, BY_COLUMN = 1, 2
LONG_PRODUCT = 10


class Footprint(NamedTuple):
    # From the start of the operand to the end of the last bit that is surely touched.
    bits: Number
    # Whether nothing beyond is touched, so that calls can be proved apart; and all before it is.
    is_complete: bool = True
    is_dense: bool = False
    # What cannot be negative where the call runs, and what must be proved not to be.
    naturals: Sequence[Number] = ()
    provided: Sequence[Number] = ()


class Touches(Trait[Callable[[Call, Operand], Footprint]]):
    """The footprint in each operand that is a tensor. Without one, any part may be touched."""


class Aligns(Trait[Callable[[Call, Operand], int]]):
    """The bytes that each operand's address in UB is a multiple of, where not always a block."""


class ReadsThrough(Trait[Callable[[Call], object]]):
    """It reads the tensor whose address a call with the trait, if any, has left in a register."""


class UnitFlag(Trait[Callable[[Call], Number]]):
    """Where this is not 0, the hardware itself orders the call's use of L0C."""


class Lags(Trait[Callable[[Call], Number]]):
    """Its fractals of sums. With fewer than `LONG_PRODUCT`, the next product may overtake it."""


class NeedsTemporary(Trait[Callable[[Call], Number]]):
    """The bytes of temporary space: exactly if constants tell, and otherwise enough.

    A bound may also use `min`, `size` and `shaped_size` (of a tensor, in elements), and `within`
    (a count of units of a tensor, which is therefore no more than the tensor has).
    """


def at_least(nbytes: Number) -> Footprint:
    """Enough to refuse a call that overruns its buffer, but not to prove that it stops there."""
    return Footprint(nbytes * 8, is_complete=False)


def counted(call: Call, tensor: Operand) -> Footprint:
    """The first `count` elements."""
    return Footprint(call.count * tensor.bits, is_dense=True, naturals=[call.count])


def fixed(nbytes: int) -> Touches:
    return Touches(lambda call, tensor: at_least(nbytes))


def rows_end(rows: Number, row_stride: Number, block_stride: Number, row_bytes: Number) -> Number:
    """The byte at which the last row ends. Strides are start to start, in blocks."""
    if not rows or not row_bytes:
        return 0
    last_block, last_byte = divmod(row_bytes - 1, BLOCK_BYTES)
    return ((rows - 1) * row_stride + last_block * block_stride) * BLOCK_BYTES + last_byte + 1
