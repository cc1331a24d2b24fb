"""Addresses and tensors."""

from typing import TYPE_CHECKING, Any, Self, overload

from xdsl.ir import SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import DeclareOp, OffsetOp
from ascpy.language.builder import Builder, current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.enums import CacheMode, CacheRwMode, TPosition
from ascpy.language.intrinsic import Elementwise
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Number, Scalar, bounds_of, is_number
from ascpy.language.traced import Traced, call, operand, plain

if TYPE_CHECKING:
    from ascpy.language.tiles.values import Tile


class Selection:
    """The index that a tile loop gives."""

    def read(self, memory: "Memory") -> "Tile":
        raise NotImplementedError

    def write(self, memory: "Memory", value: Any) -> None:
        raise NotImplementedError


class Memory(Traced):
    """Elements of one dtype, from some address on."""

    storable = True

    @property
    def dtype(self) -> DataType:
        return DataType(types.dtype_of(self.ssa))

    def _advanced(self, offset: Any) -> Self:
        builder, offset = current(), plain(offset)
        if not is_number(offset) or bounds_of(offset) is None:
            raise refusal(
                f"an offset must be an integer, not {offset!r}", "divide with // instead of /"
            )
        operands: Any = [self.operand(builder), operand(builder, offset)]
        return self.of(builder.add(OffsetOp, operands, self.ssa.type).result)

    @overload
    def __getitem__(self, index: "Integer | slice") -> Self: ...
    @overload
    def __getitem__(self, index: Selection) -> "Tile": ...
    def __getitem__(self, index: Any) -> Any:
        """`t[n:]`, or `t[n]` as in Ascend C: the view that starts at element `n`.

        With the index of a tile loop, the values of that tile.
        """
        if isinstance(index, Selection):
            return index.read(self)
        if isinstance(index, tuple | Elementwise):
            raise refusal(
                "memory takes one index: an offset, or the variable of a tile loop",
                "write `(x + row * cols)[t]`, or use asc.rows; to choose by a mask, use asc.where",
            )
        start: Any = index
        if isinstance(index, slice):
            if index.stop is not None or index.step is not None:
                raise refusal(
                    "a view has a start, but no stop or step",
                    "write `t[start:]`, and give the length to the call that uses it",
                )
            start = 0 if index.start is None else index.start
        if isinstance(plain(start), int) and start < 0:
            raise refusal(f"a view cannot start at {start}", "count from the first element")
        return self._advanced(start)

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(index, Selection):
            raise refusal("`t[i]` is a view and cannot be assigned to", "use t.set_value(i, value)")
        index.write(self, value)

    def __iter__(self) -> Any:
        raise refusal("a tensor has no length to loop over", "loop over range(n) and use get_value")


class Address(Memory):
    def _advanced(self, offset: Any) -> Self:
        if self.dtype.bits < 8:
            raise refusal(
                f"an address of {self.dtype} cannot be advanced by elements",
                "take a view of a tensor instead: `t[offset:]`",
            )
        return super()._advanced(offset)

    def __add__(self, offset: Integer) -> Self:
        return self if type(offset) is int and offset == 0 else self._advanced(offset)

    __radd__ = __add__

    def __sub__(self, offset: Integer) -> Self:
        return self + -offset


class TypedAddress:
    """What `GlobalAddress[dtype]` evaluates to."""

    def __init__(self, dtype: DataType, is_optional: bool = False) -> None:
        self.dtype, self.is_optional = dtype, is_optional

    def __or__(self, other: None) -> "TypedAddress":
        return TypedAddress(self.dtype, is_optional=True)


class GlobalAddress(Address):
    """A kernel argument in global memory. `GlobalAddress[dtype]` fixes its dtype."""

    def __class_getitem__(cls, dtype: DataType) -> Any:
        return TypedAddress(require_dtype(dtype))


class UbAddress(Address):
    """A LocalTensor as a vector function sees it."""


class GlobalTensor(Memory):
    """A tensor in global memory; `buffer`, or later `set_global_buffer`, gives its address."""

    _is_set = True
    # A variable holds a copy, so that later changes to either would not reach the other.
    _is_copied = True
    _changes_at_run_time = False

    def __init__(self, buffer: GlobalAddress | None = None) -> None:
        builder = current()
        self.ssa = builder.add(DeclareOp, (), types.GlobalType.of("uint8")).result
        self._is_set = self._is_copied = False
        self._depth = len(builder.run_time_blocks)
        if buffer is not None:
            self.set_global_buffer(buffer)

    @property
    def dtype(self) -> DataType:
        self._require_set()
        return super().dtype

    def _require_set(self) -> None:
        if not self._is_set:
            raise refusal(
                "this GlobalTensor has no address yet",
                "call set_global_buffer(address) on it first",
            )

    def operand(self, builder: Builder) -> SSAValue:
        self._require_set()
        return super().operand(builder)

    def stored(self, builder: Builder) -> SSAValue:
        if self._changes_at_run_time:
            self._refuse_change()
        self._is_copied = True
        return self.operand(builder)

    def _refuse_change(self) -> None:
        raise refusal(
            "a view, or a GlobalTensor that is chosen at run time, cannot be changed",
            "make a new asc.GlobalTensor() and set that",
        )

    def _change(self) -> None:
        if self._is_copied:
            self._refuse_change()
        self._changes_at_run_time |= len(current().run_time_blocks) > self._depth

    def set_global_buffer(
        self, buffer: GlobalAddress, buffer_size: "Integer | None" = None
    ) -> None:
        """Points the tensor at `buffer`, which holds `buffer_size` elements."""
        self._change()
        if not self._is_set:
            self._is_set = True
            if isinstance(buffer, GlobalAddress):
                # Nothing has used the declaration yet, so its type is still free.
                self.ssa._type = types.GlobalType.of(buffer.dtype.name)
        call("set_global_buffer", self, buffer, *([] if buffer_size is None else [buffer_size]))

    def set_l2_cache_hint(
        self, mode: Any = CacheMode.CACHE_MODE_NORMAL, rw_mode: Any = CacheRwMode.RW
    ) -> None:
        """`CACHE_MODE_DISABLE` lets data that is touched once bypass L2."""
        self._change()
        call("set_l2_cache_hint", self, mode, rw_mode)

    def get_value(self, offset: Integer) -> Scalar:
        return _element("global_get_value", self, offset)

    def set_value(self, offset: Integer, value: Number) -> None:
        call("global_set_value", self, offset, value)

    def get_size(self) -> Scalar:
        """The `buffer_size` that it was given, in elements."""
        return Scalar.bounded(call("global_get_size", self, result=types.UINT64), (0, 2**62))


class LocalTensor(Memory):
    """A tensor in the Unified Buffer: `tile_size` elements from byte `addr` on."""

    def __init__(
        self, dtype: DataType, pos: Any = TPosition.VECIN, addr: Integer = 0, tile_size: Integer = 0
    ) -> None:
        self.ssa = call("local_tensor", dtype, pos, addr, tile_size, result=local_type(dtype))

    def get_value(self, index: Integer) -> Scalar:
        return _element("local_get_value", self, index)

    def set_value(self, index: Integer, value: Number) -> None:
        call("local_set_value", self, index, value)

    def get_size(self) -> Scalar:
        """Its length in elements."""
        return Scalar.of(call("local_get_size", self, result=types.ScalarType.of("uint32")))

    def reinterpret_cast(self, dtype: DataType) -> "LocalTensor":
        """The same bytes as another dtype."""
        return LocalTensor.of(call("reinterpret_cast", self, dtype, result=local_type(dtype)))


def local_type(dtype: DataType) -> types.LocalType:
    return types.LocalType.of(require_dtype(dtype).name)


def _element(getter: str, tensor: Memory, index: Integer) -> Scalar:
    return Scalar.of(call(getter, tensor, index, result=types.ScalarType.of(tensor.dtype.name)))
