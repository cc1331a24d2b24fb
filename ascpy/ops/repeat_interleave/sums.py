"""Running sums of counts in UB, and the copies that every part of the kernel makes."""

from typing import Any, NamedTuple

import ascpy as asc
from ascpy.ops.repeat_interleave.registers import add_counts
from ascpy.ops.repeat_interleave.tiling import TILE_BYTES

COMPACT = asc.PaddingMode.Compact
V_S, S_V = asc.HardEvent.V_S, asc.HardEvent.S_V


def tensor_at(address: Any) -> asc.GlobalTensor:
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


def order(event: Any) -> None:
    """The device compiler does not order scalar accesses against vector functions."""
    asc.set_flag(event)
    asc.wait_flag(event)


@asc.jit
def load(queue: Any, src: Any, shape: asc.DataCopyExtParams) -> None:
    local = queue.alloc_tensor(src.dtype)
    asc.data_copy_pad(local, src, shape, asc.DataCopyPadExtParams(src.dtype), COMPACT)
    queue.enque(local)


class Sums(NamedTuple):
    """Item i is the sum of the first i counts, and never more than the output's rows.

    So even wrong counts give rising sums within the output, on which all else relies.
    """

    # Pairs of words are int64 items if the tiling is `wide`.
    words: asc.LocalTensor
    tiling: Any

    @asc.jit
    def item(self, index: Any) -> Any:
        if self.tiling.wide:
            return self.words.reinterpret_cast(asc.int64).get_value(index)
        return int(self.words.get_value(index))

    @asc.jit
    def set_item(self, index: Any, value: Any) -> None:
        if self.tiling.wide:
            self.words.reinterpret_cast(asc.int64).set_value(index, value)
        else:
            self.words.set_value(index, value)

    @asc.jit
    def find(self, row: Any, count: Any, extra: Any = 0) -> Any:
        """The last of `count` items that starts at or before `row`, if each is `extra` longer."""
        low, high = 0, count
        while high - low > 1:
            middle = (low + high) >> 1
            if self.item(middle) + middle * extra <= row:
                low = middle
            else:
                high = middle
        return low

    @asc.jit
    def add_up(self, queue: Any, counts: Any, count: Any) -> None:
        """Sums `count` counts from GM, a tile at a time."""
        size, limit = counts.dtype.sizeof(), self.tiling.out_rows
        if self.tiling.wide:
            order(V_S)
        else:
            order(S_V)
        for first in range(0, count, TILE_BYTES // size):
            length = min(TILE_BYTES // size, count - first)
            load(queue, counts[first:], asc.DataCopyExtParams(1, length * size))
            local = queue.deque(counts.dtype)
            if self.tiling.wide:
                signed = local.reinterpret_cast(asc.int64 if size == 8 else asc.int32)
                total = self.item(first)
                for index in range(length):
                    total += min(max(int(signed.get_value(index)), 0), limit - total)
                    self.set_item(first + index + 1, total)
            else:
                # No valid count has bits above its low word.
                low_words = local.reinterpret_cast(asc.uint32)
                add_counts(self.words[first:], low_words, length, size // 4, limit)
            queue.free_tensor(local)
        if self.tiling.wide:
            order(S_V)
        else:
            order(V_S)
