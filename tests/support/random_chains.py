"""Random kernels that also select, reduce, rearrange, sort and quantise, and what those mean."""

import math
from types import SimpleNamespace

import numpy as np

from support.numpy_asc import NumpyAsc, Tensor
from support.random_kernels import Writer

# The most that a high-level call here is given as temporary space.
_TEMPORARY_BYTES = 1280
_DENSE = "asc.CopyRepeatParams(1, 1, 8, 8)"


class ChainWriter(Writer):
    """Each chain gives the lines that prepare, and those that then write `dst` from `src`."""

    def __init__(self, random):
        super().__init__(random)
        self.scratch_bytes = 0
        # Whether a register holds an address that a later line needs.
        self.is_pointing = False

    def scratch(self, scope, dtype, size):
        name = self.name("scratch")
        length = self.pick(size, f"{size} + size % 8") if self.memory == "run-time" else size
        self.say(scope, f"{name} = asc.LocalTensorAuto(asc.{dtype}, {length})")
        self.scratch_bytes += (size + 8) * np.dtype(dtype).itemsize // 32 * 32 + 32
        return name

    def offsets(self, scope, count, unit):
        name = self.scratch(scope, "uint32", count)
        return name, [
            f"for k in range({count}):",
            f"    {name}.set_value(k, (k * 5 + a) % {256 // unit} * {unit})",
        ]

    def selected(self, scope, dst, src):
        bits, mode = self.scratch(scope, "uint8", 32), "asc.SelMode.VSEL_TENSOR_SCALAR_MODE"
        return [f"asc.compare_scalar({bits}, {src}, 500, asc.CMPMODE.LT, 64)"], [
            f"asc.select({dst}, {bits}, {src}, 7, {mode}, 64)"
        ]

    def selected_by_address(self, scope, dst, src):
        bits, holder = self.scratch(scope, "uint8", 32), self.scratch(scope, "uint64", 4)
        how = "1, asc.BinaryRepeatParams(), asc.SelMode.VSEL_TENSOR_TENSOR_MODE"
        return [
            f"asc.compare_scalar({bits}, {src}, 300, asc.CMPMODE.LT, 64)",
            f"{holder}.set_value(0, {bits}.get_phy_addr())",
            f"{holder}.set_value(1, 0)",
            f"asc.set_cmp_mask({holder})",
        ], ["asc.reset_mask()", f"asc.select({dst}, {dst}, {src}, {how})"]

    def broadcast(self, scope, dst, src):
        return [], [f"asc.brcb({dst}, {src}, 1, asc.BrcbRepeatParams())"]

    def gathered(self, scope, dst, src):
        offsets, lines = self.offsets(scope, 64, 4)
        return lines, [f"asc.gather({dst}, {src}, {offsets}, 0, 64)"]

    def scattered(self, scope, dst, src):
        offsets, lines = self.offsets(scope, 24, 4)
        return lines, [f"asc.scatter({dst}, {src}, {offsets}, 0, 24)"]

    def transposed(self, scope, dst, src):
        spare, sides = self.scratch(scope, "int32", 64), (self.name("to"), self.name("from"))
        item = self.pick("t[8 * k :]", "t.get_phy_addr(8 * k)")
        return [
            f"{side} = [{item} for t in ({tensors}) for k in asc.static_range(8)]"
            for side, tensors in zip(sides, (f"{dst}, {spare}", f"{src}, {src}"), strict=True)
        ], [f"asc.trans_data_to_5hd({', '.join(sides)}, asc.TransDataTo5HDParams())"]

    def ranked(self, scope, dst, src):
        scores, pairs = self.scratch(scope, "float32", 64), self.scratch(scope, "float32", 128)
        return [
            f"asc.cast({scores}, {src}, asc.RoundMode.CAST_RINT, 64)",
            f"asc.sort32({pairs}, {scores}, {src}.reinterpret_cast(asc.uint32), 2)",
        ], [f"asc.adv.extract({scores}, {dst}.reinterpret_cast(asc.uint32), {pairs}, 2)"]

    def quantised(self, scope, dst, src):
        table = self.scratch(scope, "uint64", 16)
        info = f"asc.VdeqInfo([1.0] * 16, [{self.names}] * 16, [True] * 16)"
        views = f"{dst}.reinterpret_cast(asc.int8), {src}.reinterpret_cast(asc.int16)"
        return [f"asc.set_deq_scale({table}, {info})"], [f"asc.cast_deq({views}, 128)"]

    def with_temporary_space(self, scope, dst, src):
        given, result = (self.scratch(scope, "float32", 64) for _ in range(2))
        self.scratch_bytes += _TEMPORARY_BYTES
        call = self.pick(f"exp({result}, {given}, 64, 10)", f"lgamma({result}, {given}, 64)")
        return [f"asc.duplicate({given}, {self.pick(1.0, 4.0, 6.0)}, 64)"], [
            f"asc.adv.{call}",
            f"asc.cast({dst}, {result}, asc.RoundMode.CAST_RINT, 64)",
        ]

    def normalised(self, scope, dst, src):
        rows, sums, tops = (self.scratch(scope, "float32", size) for size in (64, 16, 16))
        self.scratch_bytes += _TEMPORARY_BYTES
        return [f"{rows}.set_shape_info(asc.ShapeInfo((2, 32)))"], [
            f"asc.cast({rows}, {src}, asc.RoundMode.CAST_RINT, 64)",
            f"asc.mins({rows}, {rows}, 900.0, 64)",
            f"asc.adv.softmax({rows}, {sums}, {tops}, {rows}, asc.adv.SoftmaxTiling())",
            f"asc.cast({dst}, {tops}, asc.RoundMode.CAST_RINT, 16)",
        ]

    def reduced(self, scope, dst, src):
        work, at = self.scratch(scope, "int32", 8), self.pick(0, 8, 40)
        return [], [
            self.pick(
                f"asc.reduce_sum({dst}[{at + 1}:], {src}, {work}, 33 + a)",
                f"asc.reduce_max({dst}[{at}:], {src}, {work}, 64)",
                f"asc.whole_reduce_sum({dst}[{at}:], {src}, [255, 0], 1, 1, 1, 8)",
            )
        ]

    def packed(self, scope, dst, src):
        kept = f"asc.gather_mask({dst}, {src}, 7, True, 9 + b, asc.GatherMaskParams())"
        return [], [f"acc = (acc + {kept}) % 1000"]

    def under_the_last_mask(self, scope, dst, src):
        bits = self.pick(2**20 - 1, 2**64 - 1, 0xF0F0)
        return [f"asc.copy({dst}, {src}, [{bits}, 0], 1, {_DENSE})"], [
            f"asc.copy({dst}, {src}, 0, 1, {_DENSE}, False)"
        ]

    def loaded_as_columns(self, scope, dst, src):
        layout = "asc.Nd2NzParams(1, 4, 16, 0, 24, 4, 1, 0)"
        return [], [f"asc.data_copy({dst}, {self.outside(scope, 'x', 'y')}, {layout})"]

    def chain(self, scope, dst, src, is_whole=False):
        whole = [self.selected, self.broadcast, self.gathered, self.transposed, self.ranked]
        whole += [self.with_temporary_space, self.loaded_as_columns]
        partial = [self.scattered, self.normalised, self.reduced, self.reduced, self.packed]
        partial += [self.under_the_last_mask]
        pointing = [self.quantised, *[self.selected_by_address] * (not is_whole)]
        write = self.pick(*whole, *partial * (not is_whole), *pointing * (not self.is_pointing))
        self.scratch_bytes = 0
        before, after = write(scope, dst, src)
        scope = scope._replace(bytes=scope.bytes + self.scratch_bytes, own=())
        self.peak = max(self.peak, scope.bytes)
        self.say(scope, *before)
        was_pointing, self.is_pointing = self.is_pointing, self.is_pointing or write in pointing
        if before and self.budget > 0 and self.pick(False, True):
            self.block(scope, 1)
        self.is_pointing = was_pointing
        self.say(scope, *after)

    def fill(self, scope, name):
        if not scope.tensors or self.pick(False, True):
            return super().fill(scope, name)
        self.chain(scope, name, self.pick(*scope.tensors), is_whole=True)
        return scope._replace(tensors=(*scope.tensors, name))

    def create(self, scope):
        """Only a new tensor is sure to be none of the others, as most of these calls require."""
        created = super().create(scope)
        if scope.tensors:
            pair = [created.tensors[-1], self.pick(*scope.tensors)]
            self.chain(created, *self.pick(pair, pair[::-1]))
        return created


class _Tensor(Tensor):
    def __getitem__(self, view):
        return _Tensor(self.data[view])

    def get_phy_addr(self, offset=0):
        return self[offset:]

    def reinterpret_cast(self, dtype):
        return _Tensor(self.data.view(dtype))

    def set_value(self, index, value):
        if not isinstance(value, Tensor):
            return super().set_value(index, value)
        self.pointee = value

    def set_shape_info(self, shape):
        self.shape = shape


def _ignored(*_):
    pass


class NumpyChains(NumpyAsc):
    int8, int16, int32, float32 = np.int8, np.int16, np.int32, np.float32
    uint8, uint32, uint64 = np.uint8, np.uint32, np.uint64
    CMPMODE = SelMode = RoundMode = NumpyAsc.TPosition
    BinaryRepeatParams = BrcbRepeatParams = CopyRepeatParams = GatherMaskParams = _ignored
    TransDataTo5HDParams = SoftmaxTiling = _ignored
    ShapeInfo = tuple

    def __init__(self):
        super().__init__()
        self.adv = self

    def LocalTensorAuto(self, dtype, *_):
        return _Tensor(np.zeros(128, dtype))

    LocalTensor = LocalTensorAuto

    def TBuf(self):
        return SimpleNamespace(get_with_offset=lambda *_: self.LocalTensor(np.int32))

    def reset_mask(self):
        self.lanes = np.ones(64, bool)

    def _masked(self, mask):
        if mask:
            self.lanes = np.array([mask[0] >> lane & 1 for lane in range(64)], bool)
        return self.lanes

    def compare_scalar(self, bits, src, limit, mode, count):
        bits.data[:count] = src.data[:count] < limit

    def set_cmp_mask(self, holder):
        self.bits = holder.pointee

    def select(self, dst, *operands):
        if operands[2] == 1:
            operands = self.bits, operands[0], operands[1].data[:64]
        bits, first, second = operands[:3]
        dst.data[:64] = np.where(bits.data[:64], first.data[:64], second)

    def copy(self, dst, src, mask, *_):
        np.copyto(dst.data[:64], src.data[:64], where=self._masked(mask))

    def brcb(self, dst, src, *_):
        dst.data[:64] = np.repeat(src.data[:8], 8)

    def gather(self, dst, src, offsets, base, count):
        dst.data[:count] = src.data[offsets.data[:count] // 4]

    def scatter(self, dst, src, offsets, base, count):
        dst.data[offsets.data[:count] // 4] = src.data[:count]

    def gather_mask(self, dst, src, pattern, is_counted, count, params):
        dst.data[:count] = src.data[:count]
        return count

    def trans_data_to_5hd(self, dst_list, src_list, params):
        columns = np.array([row.data[:8] for row in src_list]).T.reshape(16, 8)
        for block, values in zip(dst_list, columns, strict=True):
            block.data[:8] = values

    def cast(self, dst, src, mode, count):
        dst.data[:count] = np.rint(src.data[:count])

    def mins(self, dst, src, limit, count):
        dst.data[:count] = np.clip(src.data[:count], None, limit)

    def sort32(self, pairs, scores, indices, repeats):
        order = np.argsort(-scores.data[:64].reshape(2, 32), kind="stable") + np.c_[[0, 32]]
        pairs.sorted = scores.data[order.ravel()], indices.data[order.ravel()]

    def extract(self, scores, indices, pairs, repeats):
        scores.data[:64], indices.data[:64] = pairs.sorted

    def VdeqInfo(self, scales, offsets, signs):
        return offsets[0]

    def set_deq_scale(self, table, offset):
        self.offset = offset

    def cast_deq(self, dst, src, count):
        values = np.clip(np.clip(src.data[:count], -256, 255) + self.offset, -128, 127)
        dst.data[:256] = np.pad(values.reshape(8, 16), ((0, 0), (16, 0))).ravel()

    def exp(self, dst, src, count, level):
        dst.data[:count] = np.exp(src.data[:count])

    def lgamma(self, dst, src, count):
        dst.data[:count] = [*map(math.lgamma, src.data[:count])]

    def softmax(self, dst, sums, tops, src, tiling):
        tops.data[:16] = np.repeat(src.data[:64].reshape(src.shape).max(axis=1), 8)

    def reduce_sum(self, dst, src, work, count):
        dst.data[0] = src.data[:count].sum(dtype=np.int32)

    def reduce_max(self, dst, src, work, count):
        dst.data[0] = src.data[:count].max()

    def whole_reduce_sum(self, dst, src, mask, *_):
        dst.data[0] = src.data[:64][self._masked(mask)].sum(dtype=np.int32)

    def Nd2NzParams(self, matrices, rows, columns, matrix_stride, pitch, *_):
        elements = np.add.outer(np.arange(rows) * pitch, np.arange(columns))
        return elements.reshape(rows, -1, 8).swapaxes(0, 1).ravel()
