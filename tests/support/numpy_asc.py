"""What the calls in `random_kernels` mean, in NumPy, one after the other."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np


class Tensor:
    def __init__(self, data=None):
        self.data = data

    def set_global_buffer(self, array):
        self.data = array

    def __getitem__(self, view):
        return Tensor(self.data[view])

    def get_value(self, index):
        return int(self.data[index])

    def set_value(self, index, value):
        self.data[index] = value


def _fresh(*_):
    return Tensor(np.full(64, -1, np.int32))


class Queue:
    alloc_tensor = _fresh

    def enque(self, tensor):
        self.oldest = tensor

    def deque(self, dtype):
        return self.oldest

    def free_tensor(self, tensor):
        pass


class NumpyAsc:
    int32 = None
    TPosition = HardEvent = PipeID = Mock()
    GlobalTensor, TQue, static_range = Tensor, Queue, range
    LocalTensor = LocalTensorAuto = _fresh

    def __init__(self):
        self.is_atomic = False

    def jit(self, function=None, insert_sync=False):
        return function or self.jit

    def _no_effect(self, *_):
        pass

    set_flag = wait_flag = mutex_lock = mutex_unlock = DataCopyPadExtParams = _no_effect

    def TPipe(self):
        return SimpleNamespace(init_buffer=self._no_effect)

    def TBuf(self):
        return SimpleNamespace(get_with_offset=_fresh)

    def set_atomic_add(self, dtype):
        self.is_atomic = True

    def set_atomic_none(self):
        self.is_atomic = False

    def NdDmaParams(self, dtype, src_strides, dst_strides, sizes):
        return np.arange(sizes[0]) * src_strides[0]

    def DataCopyExtParams(self, rows, length, src_gap=0, dst_gap=0):
        starts = np.arange(rows) * (length + src_gap) // 4
        return np.add.outer(starts, np.arange(length // 4)).ravel()

    def data_copy(self, dst, src, which):
        values = src.data[np.arange(which) if isinstance(which, int) else which]
        dst.data[: len(values)] = values + (dst.data[: len(values)] if self.is_atomic else 0)

    def data_copy_pad(self, dst, src, which, padding=None):
        self.data_copy(dst, src, which)

    def duplicate(self, dst, value, count):
        dst.data[:count] = value

    def add(self, dst, first, second, count):
        dst.data[:count] = first.data[:count] + second.data[:count]

    def adds(self, dst, src, value, count):
        dst.data[:count] = src.data[:count] + np.int32(value)
