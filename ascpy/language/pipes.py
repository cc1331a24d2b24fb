"""The pipe, and the queues and buffers that it gives UB to."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.diagnostics import listing
from ascpy.dialects import target
from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import DeclareOp
from ascpy.dialects.enums import UB_POSITIONS
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType
from ascpy.language.enums import HardEvent, TPosition
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import LocalTensor, local_type
from ascpy.language.traced import Traced, call, plain, record_call

_BINDINGS = {
    ("VECIN", "VECOUT"): ("TQueBind", "VECIN", "VECOUT"),
    ("VECOUT", "VECIN"): ("TQueBind", "VECOUT", "VECIN"),
    ("GM", "VECIN"): ("TQue", "VECIN"),
    ("VECOUT", "GM"): ("TQue", "VECOUT"),
}


def declare(*parameters: Any) -> SSAValue:
    return current().add(DeclareOp, (), types.ObjectType.of(*parameters)).result


def _position(owner: str, pos: Any, allowed: tuple[str, ...]) -> str:
    if not isinstance(pos, TPosition) or pos.name not in allowed:
        raise refusal(
            f"a {owner} on a vector core cannot be at {pos!r}",
            "use " + listing(f"asc.TPosition.{name}" for name in allowed),
        )
    return str(pos.name)


def _depth(depth: Any, mask: Any) -> int:
    if plain(mask) != 0:
        raise refusal("a queue's mask converts formats for the cube unit", "leave mask out")
    checked = plain(depth)
    if type(checked) is not int or not 1 <= checked <= target.MAX_QUEUE_BUFFERS:
        raise refusal(
            f"a queue's depth must be a constant from 1 to {target.MAX_QUEUE_BUFFERS}",
            "give the number of enque calls that may come in a row, usually 1 or 2",
        )
    return checked


class TQueBind(Traced):
    """A queue from one position to another. From VECIN to VECOUT it orders a load and a store."""

    def __init__(
        self, src: Any = TPosition.VECIN, dst: Any = TPosition.VECOUT, depth: int = 1, mask: int = 0
    ) -> None:
        ends = [_position("TQueBind", end, ("GM", "VECIN", "VECOUT")) for end in (src, dst)]
        if tuple(ends) not in _BINDINGS:
            raise refusal(
                f"a vector core has no queue from {ends[0]} to {ends[1]}",
                "bind " + listing(f"{first} to {second}" for first, second in _BINDINGS),
            )
        self.ssa = declare(*_BINDINGS[ends[0], ends[1]], _depth(depth, mask))

    def alloc_tensor(self, dtype: DataType) -> LocalTensor:
        """Takes a free buffer, once its last consumer is done with it."""
        return LocalTensor.of(call("alloc_tensor", self, dtype, result=local_type(dtype)))

    def enque(self, tensor: LocalTensor) -> None:
        """Hands a filled buffer to the consumer."""
        call("enque", self, tensor)

    def deque(self, dtype: DataType) -> LocalTensor:
        """Takes the oldest filled buffer, once its producer is done with it."""
        return LocalTensor.of(call("deque", self, dtype, result=local_type(dtype)))

    def free_tensor(self, tensor: LocalTensor) -> None:
        """Gives a buffer back, once its consumer is done with it."""
        call("free_tensor", self, tensor)

    def get_tensor_count_in_que(self) -> Scalar:
        """How many buffers are enqueued."""
        count = call("get_tensor_count_in_que", self, result=types.ScalarType.of("int32"))
        return Scalar.bounded(count, (0, target.MAX_QUEUE_BUFFERS))

    def has_tensor_in_que(self) -> Scalar:
        """Whether `deque` may be called."""
        return Scalar.of(call("has_tensor_in_que", self, result=types.BOOL))

    def vacant_in_que(self) -> Scalar:
        """Whether `enque` may be called."""
        return Scalar.of(call("vacant_in_que", self, result=types.BOOL))

    def has_idle_buffer(self) -> Scalar:
        """Whether `alloc_tensor` may be called."""
        return Scalar.of(call("has_idle_buffer", self, result=types.BOOL))


class TQue(TQueBind):
    """A queue of UB buffers. At VECIN it orders MTE2 and V, and at VECOUT V and MTE3."""

    def __init__(self, pos: Any = TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        self.ssa = declare("TQue", _position("TQue", pos, UB_POSITIONS), _depth(depth, mask))


class TBuf(Traced):
    """A UB buffer that synchronises nothing."""

    def __init__(self, pos: Any = TPosition.VECCALC) -> None:
        self.ssa = declare("TBuf", _position("TBuf", pos, UB_POSITIONS))

    def get(self, dtype: DataType, len: "Integer | None" = None) -> LocalTensor:
        """The whole buffer, or its first `len` elements."""
        sized = [] if len is None else [len]
        return LocalTensor.of(call("buffer_get", self, dtype, *sized, result=local_type(dtype)))

    def get_with_offset(self, size: Integer, buf_offset: Integer, dtype: DataType) -> LocalTensor:
        """`size` elements from byte `buf_offset` on."""
        args = self, size, buf_offset, dtype
        return LocalTensor.of(call("buffer_get_with_offset", *args, result=local_type(dtype)))


class TPipe(Traced):
    """Owns the Unified Buffer and the event ids. A kernel has at most one."""

    def __init__(self) -> None:
        builder = current()
        if builder.pipe is not None:
            raise refusal("a kernel can have only one TPipe", "pass the first one here")
        if builder.run_time_blocks or builder.kind != "kernel":
            raise refusal(
                "a TPipe must live as long as the kernel",
                "create it at the top of the kernel, outside any run-time `if` or loop",
            )
        self.ssa = declare("TPipe")
        builder.pipe = self

    def init_buffer(self, *args: Any, **keywords: Any) -> None:
        """`(que, num, len)` gives a TQue `num` buffers of `len` bytes; `(buf, len)` a TBuf one."""
        if "num" in keywords and isinstance(args[0] if args else keywords.get("buf"), TBuf):
            # pyasc's name for a TBuf's length.
            keywords["len"] = keywords.pop("num")
        record_call("init_buffer", (self, *args), keywords)

    def fetch_event_id(self, event: Any = HardEvent.V_S) -> Scalar:
        """A free event id. It is not reserved, so a second call returns the same one."""
        return self._event_id("fetch_event_id", event)

    def alloc_event_id(self, event: Any = HardEvent.V_S) -> Scalar:
        """Reserves an event id until `release_event_id`."""
        return self._event_id("alloc_event_id", event)

    def release_event_id(self, id: Integer, event: Any = HardEvent.V_S) -> None:
        call("release_event_id", self, id, event)

    def _event_id(self, name: str, event: Any) -> Scalar:
        ssa = call(name, self, event, result=types.ScalarType.of("int8"))
        return Scalar.bounded(ssa, (0, target.MAX_EVENT_ID))


def get_tpipe_ptr() -> TPipe:
    """The kernel's TPipe."""
    pipe: TPipe | None = current().pipe
    if pipe is None:
        raise refusal("this kernel has no TPipe yet", "create one with asc.TPipe() first")
    return pipe
