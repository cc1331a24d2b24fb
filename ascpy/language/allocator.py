"""Taking UB without a TPipe."""

from ascpy.dialects.asc import types
from ascpy.dialects.enums import Hardware, TPosition
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import LocalTensor, local_type, require_vector_position
from ascpy.language.traced import Traced, call, declare, plain


class LocalMemAllocator(Traced):
    """Hands out UB from its first byte on, in a kernel that takes none from a TPipe.

    Automatic synchronisation works beside it if it gives all of the kernel's UB.
    """

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        if plain(hard) != Hardware.UB:
            raise refusal(f"a vector core cannot allocate in {hard!r}", "use asc.Hardware.UB")
        self.ssa = declare("LocalMemAllocator")

    def alloc(self, pos: TPosition, data_type: DataType, tile_size: Integer) -> LocalTensor:
        """The next `tile_size` elements. Nothing is rounded, so ask for whole 32-byte blocks."""
        require_vector_position(pos)
        args = self, pos, data_type, tile_size
        return LocalTensor.of(call("allocator_alloc", *args, result=local_type(data_type)))

    def get_cur_addr(self) -> Scalar:
        """The byte at which the next tensor will start."""
        return Scalar.of(call("allocator_get_cur_addr", self, result=types.ScalarType.of("uint32")))
