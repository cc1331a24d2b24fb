"""Queues and buffers, which hand out the UB that a TPipe or a pool gave them."""

from collections.abc import Sequence
from typing import Any, NoReturn, overload

from xdsl.ir import SSAValue

from ascpy.diagnostics import listing
from ascpy.dialects import target
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import retype
from ascpy.dialects.enums import UB_POSITIONS, TPosition
from ascpy.language.builder import Builder
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import (
    LocalTensor,
    constant_shape,
    local_type,
    require_vector_position,
)
from ascpy.language.traced import Traced, call, declare, member_of, plain, record_call

_ENDS = ("GM", *UB_POSITIONS)
_THROUGH_GM = {("GM", "VECIN"): ("TQue", "VECIN"), ("VECOUT", "GM"): ("TQue", "VECOUT")}


def position_name(owner: str, pos: Any, allowed: tuple[str, ...]) -> str:
    pos = member_of(TPosition, plain(pos))
    require_vector_position(pos)
    if not isinstance(pos, TPosition) or pos.name not in allowed:
        raise refusal(
            f"a {owner} on a vector core cannot be at {pos!r}",
            "use " + listing(f"asc.TPosition.{name}" for name in allowed),
        )
    return str(pos.name)


def _depth(depth: Any, mask: Any) -> int:
    if plain(mask) not in (0, None):
        raise refusal("a queue's mask converts formats for the cube unit", "leave mask out")
    checked = 1 if depth is None else plain(depth)
    if type(checked) is not int or not 0 <= checked <= target.MAX_QUEUE_BUFFERS:
        raise refusal(
            f"a queue's depth must be a constant from 0 to {target.MAX_QUEUE_BUFFERS}",
            "give the number of enque calls that may come in a row, usually 1 or 2",
        )
    return checked


def _user_positions(src: Any, dst: Any) -> list[Any]:
    if src is None and dst is None:
        return []
    if {position_name("hand-over", end, _ENDS) for end in (src, dst)} == {"GM"}:
        raise refusal("a hand-over cannot be from GM to GM", "name a position in UB for one end")
    return [src, dst]


class TQueBind(Traced):
    """A queue from one position to another. Within UB, it orders a load and a store.

    At depth 0 it works in place: `alloc_tensor` and `deque` take a tensor instead of a dtype.
    Left out, the depth is 0 if the first of those calls is in place, and otherwise 1.
    """

    _is_depth_open = False
    # A pool holds the records of its buffers, so it must be in scope wherever they are used.
    _pool: Traced | None = None

    def __init__(
        self,
        src: TPosition = TPosition.VECIN,
        # pyasc has VECIN, which orders the same two pipes.
        dst: TPosition = TPosition.VECOUT,
        depth: int | None = None,
        mask: int = 0,
    ) -> None:
        first, second = (position_name("TQueBind", end, _ENDS) for end in (src, dst))
        kind = _THROUGH_GM.get((first, second), ("TQueBind", first, second))
        if "GM" in kind:
            raise refusal(
                f"a vector core has no queue from {first} to {second}",
                "bind GM to VECIN, VECOUT to GM, or two positions in UB",
            )
        self.ssa = declare(*kind, _depth(depth, mask))
        self._is_depth_open = depth is None

    def operand(self, builder: Builder) -> SSAValue:
        if self._pool is not None:
            self._pool.operand(builder)
        return builder.use(self.ssa)

    def _require_depth(self, name: str, in_place: bool = False) -> None:
        *kind, depth = self.ssa.type.data  # type: ignore[attr-defined]
        if self._is_depth_open and in_place:
            # No call so far depends on the depth, so the type is still free.
            retype(self.ssa, types.ObjectType.of(*kind, depth := 0))
        self._is_depth_open = False
        if in_place and depth:
            raise refusal(
                f"{name} works in place only on a queue of depth 0, and this one has depth {depth}",
                f"write `tensor = que.{name}(dtype)`, or make the queue with depth=0",
            )
        if not in_place and not depth:
            raise refusal(
                f"a queue of depth 0 keeps no list of its tensors, so it lacks this {name}",
                "give the queue a depth of 1 or more; at 0, call alloc_tensor(tensor), "
                "enque(tensor) and deque(tensor)",
            )

    def _take(self, name: str, dtype: Any, tensor: Any, *positions: Any) -> Any:
        if (dtype is None) == (tensor is None):
            raise refusal(f"{name} takes a dtype or a tensor", f"call it as {name}(dtype)")
        if isinstance(dtype, LocalTensor):
            tensor = dtype
        if tensor is None:
            self._require_depth(name)
            return LocalTensor.of(call(name, self, dtype, *positions, result=local_type(dtype)))
        self._require_depth(name, in_place=True)
        if name == "alloc_tensor" and isinstance(tensor, LocalTensor):
            tensor.prepare_change()
        # By keyword, so that a dtype given as `tensor` matches no form.
        return record_call(name, (self, *positions), {"tensor": tensor})

    @overload
    def alloc_tensor(self, dtype: DataType) -> LocalTensor: ...
    @overload
    def alloc_tensor(self, tensor: LocalTensor, /) -> None: ...
    @overload
    def alloc_tensor(self, *, tensor: LocalTensor) -> None: ...
    def alloc_tensor(self, dtype: Any = None, *, tensor: Any = None) -> Any:
        """Takes a free buffer, once its last consumer is done with it.

        At depth 0, points the given tensor at it.
        """
        return self._take("alloc_tensor", dtype, tensor)

    def enque(
        self,
        tensor: LocalTensor,
        src_user_pos: TPosition | None = None,
        dst_user_pos: TPosition | None = None,
    ) -> None:
        """Hands a filled buffer to the consumer.

        The positions name other pipes than the queue's own: GM to VECIN is MTE2 to V, and VECOUT
        to GM is V to MTE3.
        """
        if positions := _user_positions(src_user_pos, dst_user_pos):
            self._require_depth("enque")
        call("enque", self, tensor, *positions)

    @overload
    def deque(
        self,
        dtype: DataType,
        src_user_pos: TPosition | None = None,
        dst_user_pos: TPosition | None = None,
    ) -> LocalTensor: ...
    @overload
    def deque(self, tensor: LocalTensor, /) -> None: ...
    @overload
    def deque(self, *, tensor: LocalTensor) -> None: ...
    def deque(
        self,
        dtype: Any = None,
        src_user_pos: TPosition | None = None,
        dst_user_pos: TPosition | None = None,
        *,
        tensor: Any = None,
    ) -> Any:
        """Takes the oldest filled buffer, once its producer is done with it.

        The positions are those of the `enque`. At depth 0, waits for the given tensor.
        """
        return self._take("deque", dtype, tensor, *_user_positions(src_user_pos, dst_user_pos))

    def free_tensor(self, tensor: LocalTensor) -> None:
        """Gives a buffer back, once its consumer is done with it."""
        call("free_tensor", self, tensor)

    def _list_call(self, name: str, result: types.AscType | None = None) -> Any:
        self._require_depth(name)
        return call(name, self, result=result)

    def free_all_event(self) -> None:
        """Does nothing on the Ascend 950, whose vector queues hold no events."""
        self._list_call("free_all_event")

    def init_buf_handle(
        self, buf_pool: Any, index: Integer, buf_handle: Any, cur_pool_addr: Any, len: Integer
    ) -> NoReturn:
        """Refused: only C++ can make the handle."""
        _refuse_handles("init_buf_handle")

    def init_start_buf_handle(self, start_buf_handle: Any, num: Integer, len: Integer) -> NoReturn:
        """Refused: only C++ can make the handle."""
        _refuse_handles("init_start_buf_handle")

    def get_tensor_count_in_que(self) -> Scalar:
        """How many buffers are enqueued."""
        count = self._list_call("get_tensor_count_in_que", types.ScalarType.of("int32"))
        return Scalar.bounded(count, (0, target.MAX_QUEUE_BUFFERS))

    def has_tensor_in_que(self) -> Scalar:
        """Whether `deque` may be called."""
        return Scalar.of(self._list_call("has_tensor_in_que", types.BOOL))

    def vacant_in_que(self) -> Scalar:
        """Whether `enque` may be called."""
        return Scalar.of(self._list_call("vacant_in_que", types.BOOL))

    def has_idle_buffer(self) -> Scalar:
        """Whether `alloc_tensor` may be called."""
        return Scalar.of(self._list_call("has_idle_buffer", types.BOOL))


def _refuse_handles(name: str) -> NoReturn:
    raise refusal(
        f"{name} serves a pool class written in C++, and nothing in Python makes a TBufHandle",
        "use asc.TBufPool and its init_buffer",
    )


class TQue(TQueBind):
    """A queue of UB buffers. At VECIN it orders MTE2 and V, and at VECOUT V and MTE3."""

    def __init__(self, pos: TPosition = TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        self.ssa = declare("TQue", position_name("TQue", pos, UB_POSITIONS), _depth(depth, mask))


class TBuf(TQueBind):
    """A UB buffer that synchronises nothing.

    As in Ascend C, its `alloc_tensor` and `deque` are `get`, and `enque` and `free_tensor` do
    nothing.
    """

    def __init__(self, pos: TPosition = TPosition.VECCALC) -> None:
        pos = TPosition.VECCALC if pos is None else pos
        self.ssa = declare("TBuf", position_name("TBuf", pos, UB_POSITIONS))

    def _require_depth(self, name: str, in_place: bool = False) -> None:
        raise refusal(f"a TBuf is no queue, and lacks this {name}", "use get(dtype), or a TQue")

    def _take(self, name: str, dtype: Any, tensor: Any, *positions: Any) -> Any:
        if positions or tensor is not None or isinstance(dtype, LocalTensor):
            self._require_depth(name)
        return self.get(dtype)

    def enque(
        self,
        tensor: LocalTensor,
        src_user_pos: TPosition | None = None,
        dst_user_pos: TPosition | None = None,
    ) -> None:
        if _user_positions(src_user_pos, dst_user_pos):
            self._require_depth("enque")

    def free_tensor(self, tensor: LocalTensor) -> None:
        pass

    def get(
        self,
        dtype: DataType,
        len: Integer | Sequence[int] | None = None,
        shape: Sequence[int] | None = None,
    ) -> LocalTensor:
        """The whole buffer, or unless `len` is 0 its first `len` elements.

        `shape` only becomes the tensor's `shape` attribute.
        """
        length = plain(len)
        if isinstance(length, list | tuple):
            length, shape = None, length
        sized = [] if length is None or (type(length) is int and length == 0) else [length]
        tensor = LocalTensor.of(call("buffer_get", self, dtype, *sized, result=local_type(dtype)))
        tensor.shape = constant_shape(shape)
        return tensor

    def get_with_offset(self, size: Integer, buf_offset: Integer, dtype: DataType) -> LocalTensor:
        """`size` elements from byte `buf_offset` on."""
        args = self, size, buf_offset, dtype
        return LocalTensor.of(call("buffer_get_with_offset", *args, result=local_type(dtype)))
