"""Taking UB in stages, or without a TPipe."""

from typing import Any

from ascpy.dialects.asc import types
from ascpy.dialects.enums import UB_POSITIONS
from ascpy.dialects.intrinsics.pools import MAX_POOL_BUFFERS
from ascpy.language.absent import require_vector_position
from ascpy.language.dtypes import DataType
from ascpy.language.enums import TPosition, enumeration
from ascpy.language.location import refusal
from ascpy.language.pipes import MemoryOwner, declare, position_name
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import LocalTensor, local_type
from ascpy.language.traced import Traced, call, plain

Hardware = enumeration("Hardware")


class TBufPool(MemoryOwner):
    """A stretch of UB that hands out at most `buf_id_size` buffers, and can take them all back.

    `init_buf_pool` of the TPipe, or of another pool, gives it its memory.
    """

    _row_prefix = "pool_"

    def __init__(self, pos: Any = None, buf_id_size: int = 4) -> None:
        count = plain(buf_id_size)
        if type(count) is not int or not 1 <= count <= MAX_POOL_BUFFERS:
            raise refusal(
                f"a pool's buf_id_size must be a constant from 1 to {MAX_POOL_BUFFERS}",
                "give the most buffers that it holds at once",
            )
        name = position_name("TBufPool", TPosition.VECCALC if pos is None else pos, UB_POSITIONS)
        self.ssa = declare("TBufPool", name, count)

    def init_buf_pool(
        self, buf_pool: "TBufPool", len: Integer = 0, share_buf: "TBufPool | None" = None
    ) -> None:
        """Gives `buf_pool` the next `len` bytes of this pool, or lays it over `share_buf`.

        They must all have one position and one `buf_id_size`, and this pool's own buffers should
        come first.
        """
        for other in (buf_pool, share_buf):
            if isinstance(other, TBufPool) and other.ssa.type is not self.ssa.type:
                raise refusal(
                    "on the Ascend 950, a pool inside a pool has the position and the buf_id_size "
                    "of the outer one",
                    "make the pools alike, or take this one from the TPipe",
                )
        self._give_pool(buf_pool, len, share_buf)

    def reset(self) -> None:
        """Waits for the pipes and takes every buffer back. The bytes stay as they are."""
        call("pool_reset", self)


class LocalMemAllocator(Traced):
    """Hands out UB from its first byte on, in a kernel that takes none from a TPipe."""

    def __init__(self, hard: Any = Hardware.UB) -> None:
        if plain(hard) != Hardware.UB:
            raise refusal(f"a vector core cannot allocate in {hard!r}", "use asc.Hardware.UB")
        self.ssa = declare("LocalMemAllocator")

    def alloc(self, pos: Any, data_type: DataType, tile_size: Integer) -> LocalTensor:
        """The next `tile_size` elements. Nothing is rounded, so ask for whole 32-byte blocks."""
        require_vector_position(pos)
        args = self, pos, data_type, tile_size
        return LocalTensor.of(call("allocator_alloc", *args, result=local_type(data_type)))

    def get_cur_addr(self) -> Scalar:
        """The byte at which the next tensor will start."""
        return Scalar.of(call("allocator_get_cur_addr", self, result=types.ScalarType.of("uint32")))
