"""The pipe and its pools, which give UB to queues and buffers."""

from typing import Any, ClassVar, NoReturn, overload

from ascpy.dialects import target
from ascpy.dialects.asc import types
from ascpy.dialects.enums import UB_POSITIONS, HardEvent, TPosition
from ascpy.dialects.target import MAX_POOL_BUFFERS
from ascpy.language.builder import current
from ascpy.language.intrinsic import shows_forms
from ascpy.language.location import refusal
from ascpy.language.queues import TBuf, TQueBind, position_name
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import (
    refuse_debug_only,
)
from ascpy.language.traced import Traced, call, declare, plain, record_call


class MemoryOwner(Traced):
    """What gives UB to queues, buffers and pools."""

    _row_prefix: ClassVar[str] = ""

    @overload
    def init_buffer(self, que: TQueBind, num: Integer, len: Integer) -> None: ...
    @overload
    def init_buffer(self, buf: TBuf, len: Integer) -> None: ...
    @overload
    def init_buffer(self, buf: TBuf, *, num: Integer) -> None: ...
    @shows_forms
    def init_buffer(self, *args: Any, **keywords: Any) -> None:
        """Gives a TQue `num` buffers of `len` bytes, or a TBuf one."""
        given = args[0] if args else keywords.get("buf", keywords.get("que"))
        if isinstance(given, TQueBind):
            given._pool = None if isinstance(self, TPipe) else self
        if isinstance(given, TBuf) and "num" in keywords and "len" not in keywords:
            # pyasc's name for a TBuf's length.
            keywords["len"] = keywords.pop("num")
        record_call(f"{self._row_prefix}init_buffer", (self, *args), keywords)

    def _give_pool(self, pool: "TBufPool", length: Integer, shared: "TBufPool | None") -> None:
        sharing = [] if shared is None else [shared]
        call(f"{self._row_prefix}init_buf_pool", self, pool, length, *sharing)


class TPipe(MemoryOwner):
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

    def init_buf_pool(
        self, buf_pool: "TBufPool", len: Integer = 0, share_buf: "TBufPool | None" = None
    ) -> None:
        """Gives `buf_pool` the next `len` bytes, or lays it over the pool `share_buf`."""
        self._give_pool(buf_pool, len, share_buf)

    def reset(self) -> None:
        """Waits for the pipes, takes back every buffer and event id, and resets the mask."""
        call("pipe_reset", self)

    def destroy(self) -> None:
        """Waits for every pipe. The TPipe then hands out nothing until `init`."""
        call("pipe_destroy", self)

    def init(self) -> None:
        """Starts afresh with all of UB. Unlike `reset`, it does not wait for the pipes."""
        call("pipe_init", self)

    def get_base_addr(self, logic_pos: TPosition | None = None) -> NoReturn:
        """Refused: the Ascend 950 lacks it."""
        refuse_debug_only("TPipe.get_base_addr", "use a tensor's get_phy_addr()")

    def fetch_event_id(self, event: HardEvent = HardEvent.V_S) -> Scalar:
        """A free event id. It is not reserved, so a second call returns the same one."""
        return self._event_id("fetch_event_id", event)

    def alloc_event_id(self, event: HardEvent = HardEvent.V_S) -> Scalar:
        """Reserves an event id until `release_event_id`."""
        return self._event_id("alloc_event_id", event)

    def release_event_id(self, id: Integer, event: HardEvent = HardEvent.V_S) -> None:
        """Gives back an id from `alloc_event_id`."""
        call("release_event_id", self, id, event)

    def _event_id(self, name: str, event: HardEvent) -> Scalar:
        ssa = call(name, self, event, result=types.ScalarType.of("int8"))
        return Scalar.bounded(ssa, (0, target.MAX_EVENT_ID))


def get_tpipe_ptr() -> TPipe:
    """The kernel's TPipe."""
    pipe: TPipe | None = current().pipe
    if pipe is None:
        raise refusal("this kernel has no TPipe yet", "create one with asc.TPipe() first")
    return pipe


class TBufPool(MemoryOwner):
    """A stretch of UB that hands out at most `buf_id_size` buffers, and can take them all back.

    `init_buf_pool` of the TPipe, or of another pool, gives it its memory. `buf_id_size` is up to
    16, and the pool reserves that many of the core's 28 queue buffers, used or not. A pool that
    lies over another asks for no more bytes or buffers than that one has.
    """

    _row_prefix = "pool_"

    def __init__(self, pos: TPosition | None = None, buf_id_size: int = 4) -> None:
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
        """Waits for the pipes and takes every buffer back. The bytes stay as they are.

        Call `init_buffer` again on each queue and TBuf that is still wanted. The device library
        does not give back the mutex ids of the pool's queues. So let `buf_id_size` cover every
        queue buffer that the pool ever hands out, or call `init_buf_pool` anew after
        `pipe.reset()`.
        """
        call("pool_reset", self)
