"""Running sums of counts in UB, and the copies that every part of the kernel makes."""

from typing import Any

import ascpy as asc
from ascpy.ops.repeat_interleave.registers import add_counts

COMPACT = asc.PaddingMode.Compact
# Small, because the last tile is summed while nothing else runs.
COUNT_TILE_BYTES = 12 * 1024


def tensor_at(address: Any) -> asc.GlobalTensor:
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address)
    return tensor


@asc.jit
def load(queue: Any, src: Any, shape: asc.DataCopyExtParams) -> None:
    local = queue.alloc_tensor(src.dtype)
    asc.data_copy_pad(local, src, shape, asc.DataCopyPadExtParams(src.dtype), COMPACT)
    queue.enque(local)


class Sums:
    """Item i is the sum of the first i counts, and never more than `limit`.

    So even wrong counts give rising sums within the output, on which all else relies.
    """

    def __init__(self, pipe: asc.TPipe, size: int, wide: Any, limit: Any) -> None:
        buffer = asc.TBuf()
        pipe.init_buffer(buffer, size)
        self.narrow, self.long = buffer.get(asc.uint32), buffer.get(asc.int64)
        self.wide, self.limit = wide, limit
        self.long.set_value(0, 0)

    @asc.jit
    def at(self, index: Any) -> Any:
        return self.long.get_value(index) if self.wide else int(self.narrow.get_value(index))

    @asc.jit
    def put(self, index: Any, value: Any) -> None:
        if self.wide:
            self.long.set_value(index, value)
        else:
            self.narrow.set_value(index, value)

    @asc.jit
    def find(self, row: Any, count: Any, extra: Any = 0) -> Any:
        """The last of `count` items that starts at or before `row`, if each is `extra` longer."""
        low, high = 0, count
        while high - low > 1:
            middle = (low + high) >> 1
            if self.at(middle) + middle * extra <= row:
                low = middle
            else:
                high = middle
        return low

    @asc.jit
    def read(self, queue: Any, counts: Any, count: Any) -> None:
        """Sums `count` counts from GM, a tile at a time."""
        size = counts.dtype.sizeof()
        for first in range(0, count, COUNT_TILE_BYTES // size):
            length = min(COUNT_TILE_BYTES // size, count - first)
            load(queue, counts[first:], asc.DataCopyExtParams(1, length * size))
            local = queue.deque(counts.dtype)
            if self.wide:
                total = self.long.get_value(first)
                for index in range(length):
                    total += min(max(int(local.get_value(index)), 0), self.limit - total)
                    self.long.set_value(first + index + 1, total)
            else:
                # No valid count has bits above its low word.
                words = local.reinterpret_cast(asc.uint32)
                add_counts(self.narrow[first:], words, length, size // 4, self.limit)
            queue.free_tensor(local)
