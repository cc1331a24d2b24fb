"""Addresses and tensors."""

from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Self, overload

from typing_extensions import TypeVar
from xdsl.ir import SSAValue

from ascpy.diagnostics import misplaced
from ascpy.dialects import target
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import retype
from ascpy.dialects.asc.calls import CallOp
from ascpy.dialects.asc.values import DeclareOp, OffsetOp
from ascpy.dialects.enums import LOCAL_POSITIONS, CacheMode, CacheRwMode, TPosition
from ascpy.language.builder import Builder, block_of, current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.location import here, refusal
from ascpy.language.named_dtypes import uint8
from ascpy.language.scalar import Integer, Number, Scalar, bounds_of, is_number
from ascpy.language.shapes import SHAPE_INFO, ShapeInfo
from ascpy.language.traced import AnyTile, Traced, call, member_of, operand, plain

if TYPE_CHECKING:
    from ascpy.language.tiles.values import Operand, Tile

# A dtype. It is there for type checkers, which need `GlobalAddress` to be generic.
Element = TypeVar("Element", bound=Scalar, default=Any, covariant=True)


class Selection:
    """The index that a tile loop gives."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def read(self, memory: "Memory") -> "Tile":
        raise NotImplementedError

    def write(self, memory: "Memory", value: "Operand") -> None:
        raise NotImplementedError


class Memory(Traced):
    """Elements of one dtype, from some address on."""

    storable = True

    @property
    def dtype(self) -> DataType:
        """The dtype of its elements."""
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
    def __getitem__(self, index: Integer | slice) -> Self: ...
    @overload
    def __getitem__(self, index: Selection) -> "Tile": ...
    def __getitem__(self, index: Any) -> Any:
        """`t[n:]`, or `t[n]` as in Ascend C: the view that starts at element `n`.

        With the index of a tile loop, the values of that tile.
        """
        if isinstance(index, Selection):
            return index.read(self)
        if isinstance(index, tuple | AnyTile):
            raise refusal(
                "memory takes one index: an offset, or the variable of a tile loop",
                "annotate it asc.Tensor, or give it a shape with asc.tensor; to choose by a "
                "mask, use asc.where",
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

    def __setitem__(self, index: Selection, value: "Operand") -> None:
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


class GlobalAddress(Address, Generic[Element]):
    """A kernel argument in global memory. `GlobalAddress[dtype]` fixes its dtype."""

    def __class_getitem__(cls, dtype: DataType) -> Any:
        return TypedAddress(require_dtype(dtype))


class UbAddress(Address):
    """A LocalTensor as a vector function sees it."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("_") or not callable(getattr(LocalTensor, name, None)):
                raise AttributeError(f"a vector function's tensor has no {name}", name=name)
            raise misplaced(f"LocalTensor.{name}", here())


class Tensor(Memory):
    """A C++ object, which its setters change."""

    # The dimensions that it was made with, where it was given constants.
    shape: tuple[int, ...] | None = None
    # A variable holds a copy, so that later changes to either would not reach the other.
    _is_copied = False
    # The loops that it outlives and changes in, whose next iteration would miss a copy.
    _changing_loops: frozenset[Any] = frozenset()
    _space: ClassVar[str]
    _change_fix: ClassVar[str]

    def stored(self, builder: Builder) -> SSAValue:
        if not self._changing_loops.isdisjoint(builder.loop_blocks):
            self._refuse_change()
        self._is_copied = True
        return self.operand(builder)

    def _refuse_change(self, what: str = "") -> NoReturn:
        raise refusal(
            f"{what}a {self._space.title()}Tensor that is chosen at run time{',' * bool(what)} "
            "cannot be changed",
            self._change_fix,
        )

    def prepare_change(self) -> None:
        """Makes sure that the C++ has one object for this one."""
        builder = current()
        made = builder.use(self.ssa).owner
        if self._is_copied or not isinstance(made, DeclareOp | OffsetOp | CallOp):
            self._refuse_change()
        since = builder.blocks[builder.blocks.index(block_of(self.ssa)) + 1 :]  # type: ignore[arg-type]
        self._changing_loops |= {block for block in since if block in builder.loop_blocks}

    def _advanced(self, offset: Any) -> Self:
        view = super()._advanced(offset)
        view.shape = self.shape
        return view

    def _refuse_operator(self, other: Any = None) -> Any:
        if isinstance(other, AnyTile):
            return NotImplemented
        raise refusal(
            f"a {self._space.title()}Tensor is no number, and `t[i]` is the view from element i on",
            "read an element with t.get_value(i), and write one with t.set_value(i, value); "
            "compute on whole tensors in UB with calls such as asc.add(dst, src0, src1, count)",
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _refuse_operator
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = _refuse_operator
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __pow__ = _refuse_operator
    __lt__ = __le__ = __gt__ = __ge__ = _refuse_operator

    def __call__(self, index: Integer) -> Scalar:
        """`t(i)` is element `i`, as in Ascend C."""
        return self._element(index)

    def _element(self, index: Integer) -> Scalar:
        kind = types.ScalarType.of(self.dtype.name)
        return Scalar.of(call(f"{self._space}_get_value", self, index, result=kind))

    def set_shape_info(self, shape_info: ShapeInfo) -> None:
        """Gives it a shape, for the calls that read one. Later views `t[n:]` inherit it.

        The shape is not kept with the buffer, so set it again after `deque` or `reinterpret_cast`.
        """
        self.prepare_change()
        call(f"{self._space}_set_shape_info", self, shape_info)

    def get_shape_info(self) -> ShapeInfo:
        """What `set_shape_info` gave it; otherwise garbage."""
        return ShapeInfo.of(call(f"{self._space}_get_shape_info", self, result=SHAPE_INFO))


class GlobalTensor(Tensor):
    """A tensor in global memory; `buffer`, or later `set_global_buffer`, gives its address."""

    _space, _change_fix = "global", "make a new asc.GlobalTensor() and set that"
    _is_set = True

    def __init__(self, buffer: GlobalAddress | None = None) -> None:
        self.ssa = current().add(DeclareOp, (), types.GlobalType.of("uint8")).result
        self._is_set = False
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

    def set_global_buffer(
        self, buffer: GlobalAddress | None = None, buffer_size: Integer | None = None
    ) -> None:
        """Points the tensor at `buffer`, which holds `buffer_size` elements."""
        if not isinstance(self.ssa.owner, DeclareOp):
            self._refuse_change("a view, or ")
        self.prepare_change()
        if not self._is_set:
            self._is_set = True
            if isinstance(buffer, GlobalAddress):
                # Nothing has used the declaration yet, so its type is still free.
                retype(self.ssa, types.GlobalType.of(buffer.dtype.name))
        call("set_global_buffer", self, buffer, *([] if buffer_size is None else [buffer_size]))

    def set_l2_cache_hint(
        self, mode: CacheMode = CacheMode.CACHE_MODE_NORMAL, rw_mode: CacheRwMode = CacheRwMode.RW
    ) -> None:
        """`CACHE_MODE_DISABLE` lets data that is touched once bypass L2."""
        self.prepare_change()
        call("set_l2_cache_hint", self, mode, rw_mode)

    def get_value(self, offset: Integer) -> Scalar:
        """Element `offset`, read by the scalar unit through its cache."""
        return self._element(offset)

    def set_value(self, offset: Integer, value: Number) -> None:
        """Writes element `offset`. It stays in this core's cache until that is cleaned.

        It takes any dtype but float4 and the complex ones.
        """
        call("global_set_value", self, offset, value)

    def get_size(self) -> Scalar:
        """The `buffer_size` that it was given, in elements."""
        return Scalar.bounded(call("global_get_size", self, result=types.UINT64), (0, 2**62))

    def get_phy_addr(self, offset: Integer = 0) -> GlobalAddress:
        """The address of element `offset`."""
        tensor, offset = (self[offset], 0) if self.dtype.bits < 8 else (self, offset)
        kind = types.GmPointerType.of(self.dtype.name)
        return GlobalAddress.of(call("global_get_phy_addr", tensor, result=kind)) + offset


class LocalTensor(Tensor):
    """A tensor in the memory that `pos` names: `tile_size` elements from byte `addr` on.

    With only a dtype it has no elements, until `set_addr_with_offset` or a queue gives it some.
    """

    _space, _change_fix = "local", "change a view of it instead: `t = t[0:]`"
    # Made without a dtype, it takes that of the first tensor that it is pointed at.
    _is_untyped = False

    @overload
    def __init__(self, dtype: DataType | None = None) -> None: ...
    @overload
    def __init__(self, dtype: DataType, addr: Integer, /) -> None: ...
    @overload
    def __init__(
        self,
        dtype: DataType,
        pos: TPosition | None = ...,
        addr: Integer = 0,
        tile_size: Integer = 0,
    ) -> None: ...
    def __init__(
        self,
        dtype: DataType | None = None,
        pos: Any = TPosition.VECIN,
        addr: Integer = 0,
        tile_size: Integer = 0,
    ) -> None:
        if is_number(plain(pos)) and all(type(n) is int and n == 0 for n in (addr, tile_size)):
            pos, addr = None, pos
        if isinstance(plain(pos), list | tuple):
            raise refusal(
                "a LocalTensor takes a position and an address, not a shape",
                "to have it placed for you, write asc.LocalTensorAuto(dtype, shape)",
            )
        self._is_untyped = dtype is None
        dtype, pos = uint8 if dtype is None else dtype, TPosition.VECIN if pos is None else pos
        kind = local_type(dtype, memory_at(pos))
        self.ssa = call("local_tensor", dtype, pos, addr, tile_size, result=kind)

    def operand(self, builder: Builder) -> SSAValue:
        if self._is_untyped:
            raise refusal("this LocalTensor has no dtype", "make it with asc.LocalTensor(dtype)")
        return builder.use(self.ssa)

    def get_value(self, index: Integer) -> Scalar:
        """Element `index`, read by the scalar unit.

        It takes any dtype but float4, as `set_value` does.
        """
        return self._element(index)

    def set_value(self, index: Integer, value: Number) -> None:
        """Writes element `index`, by the scalar unit."""
        call("local_set_value", self, index, value)

    def _get(self, name: str, dtype: str) -> Scalar:
        return Scalar.of(call(f"local_get_{name}", self, result=types.ScalarType.of(dtype)))

    def get_size(self) -> Scalar:
        """Its length in elements."""
        return self._get("size", "uint32")

    def get_length(self) -> Scalar:
        """Its length in bytes. Ascend C deprecates it in favour of `get_size`."""
        return self._get("length", "uint32")

    def get_position(self) -> Scalar:
        """The number of its `TPosition`, which compares equal to that member."""
        return self._get("position", "int32")

    def get_phy_addr(self, offset: Integer = 0) -> Scalar:
        """The byte of UB at which element `offset` lies."""
        address = call("local_get_phy_addr", self, offset, result=types.UINT64)
        return Scalar.bounded(address, (0, 2**32 - 1))

    def get_user_tag(self) -> Scalar:
        """The tag of its buffer: -1 until one is set."""
        return self._get("user_tag", "int32")

    def set_user_tag(self, tag: Integer = 0) -> None:
        """Keeps an int32 with the buffer, of a queue or a TBuf, for whoever gets it next."""
        call("local_set_user_tag", self, tag)

    def set_size(self, size: Integer = 0) -> None:
        """Makes it `size` elements long, within its buffer.

        It may grow again after it has shrunk.
        """
        self.prepare_change()
        call("local_set_size", self, size)

    def set_buffer_len(self, data_len: Integer) -> None:
        """Makes it `data_len` bytes long."""
        self.prepare_change()
        call("local_set_buffer_len", self, data_len)

    def set_addr_with_offset(self, src: "LocalTensor", offset: Integer) -> None:
        """Points it at element `offset` of `src`. Ascend C deprecates it: use `src[offset:]`.

        The offset counts elements of `src`, and the length stays that of all `src`.
        """
        was_untyped, self._is_untyped = self._is_untyped, False
        if was_untyped and isinstance(src, LocalTensor):
            made: Any = self.ssa.owner
            made.operands[0] = operand(current(), src.dtype)
            retype(self.ssa, src.ssa.type)
        self.prepare_change()
        call("local_set_addr_with_offset", self, src, offset)

    def reinterpret_cast(self, dtype: DataType) -> "LocalTensor":
        """The same bytes as another dtype."""
        kind = local_type(dtype, self.ssa.type.memory)  # type: ignore[attr-defined]
        return LocalTensor.of(call("reinterpret_cast", self, dtype, result=kind))

    def print(self, data_len: Integer = 0) -> NoReturn:
        """Refused: the Ascend 950 lacks it."""
        refuse_debug_only("LocalTensor.print", "use asc.dump_tensor")

    def to_file(self, file_name: str) -> NoReturn:
        """Refused: the Ascend 950 lacks it."""
        refuse_debug_only("LocalTensor.to_file", "copy it to an argument, and save that array")


def refuse_debug_only(title: str, fix: str) -> NoReturn:
    raise refusal(f"the Ascend 950 lacks {title}: only the vendor's CPU debug build has it", fix)


def require_vector_position(pos: Any) -> None:
    pos = member_of(TPosition, pos)
    if isinstance(pos, TPosition) and TPosition.A1 <= pos <= TPosition.CO2:
        raise refusal(
            f"memory at {pos} is for cube work, where ascpy has no queues, buffers or allocators",
            "use asc.LocalTensorAuto(dtype, shape, pos), or for vector work asc.TPosition.VECIN",
        )


def memory_at(pos: Any) -> target.Memory:
    """UB for what is no position, which the call then refuses."""
    name = getattr(member_of(TPosition, plain(pos)), "name", None)
    return target.Memory.at(name) if name in LOCAL_POSITIONS else target.Memory.UB


def local_type(dtype: DataType, memory: target.Memory = target.Memory.UB) -> types.LocalType:
    return types.LocalType.of(require_dtype(dtype).name, memory)


def constant_shape(shape: Any) -> tuple[int, ...] | None:
    """What a tensor's `shape` is, given a number or several."""
    given = plain(shape)
    dimensions = [plain(d) for d in given] if isinstance(given, list | tuple) else [given]
    return tuple(dimensions) if all(type(d) is int for d in dimensions) else None
