"""One right use of each less common call, as a line of a kernel that has tensors of each kind."""

import re
import textwrap

import ascpy as asc
from support.kernels import define, gm

# Each LocalTensor has 4 KiB, and each name tells the dtype.
TENSORS = {
    **dict.fromkeys(["f", "f2", "f3", "f4"], "float32"),
    **dict.fromkeys(["h", "h2", "h3"], "float16"),
    **dict.fromkeys(["i", "i2", "i3"], "int16"),
    **{"w": "int32", "u": "uint32", "u2": "uint32", "q": "uint64", "b": "uint8", "s": "int8"},
}
_ENUMS = "CMPMODE SelMode RoundMode PipeID TPosition ReduceOrder TransposeType HardEvent"
NAMES = {
    "gm": gm,
    "adv": asc.adv,
    **{k: v for name in _ENUMS.split() for k, v in getattr(asc, name).__members__.items()},
}
ARGUMENTS = asc.float32, asc.int32, 0, 0.0

_BINARY, _UNARY = "asc.BinaryRepeatParams()", "asc.UnaryRepeatParams()"
_LISTS = "asc.MrgSortSrcList(asc.float32, f2, f2[64:], f3, f3[64:])"
_SHAPE = "f2.set_shape_info(asc.ShapeInfo((2, 64)))"
_ROWS = "[h[16 * k :] for k in asc.static_range(16)], [h2[16 * k :] for k in asc.static_range(16)]"
_ADDRESSES = ", ".join(f"[{t}.get_phy_addr(16 * k) for k in range(16)]" for t in ("h", "h2"))
_ROWS_OF_64 = "h_length=64, original_h_length=64, tail_bs_length=2, reciprocal_of_h_length=1 / 64"
_SLICE = "[asc.SliceInfo(0, 15, 0, 2, 16), asc.SliceInfo(0, 1, 0, 1, 2)]"

VECTOR = f"""
asc.compare(b, f, f2, LT, 64)
asc.compare(b, f, f2, LT, 64, 2, {_BINARY}, True)
asc.compare(b, h, h2, LT, [5, 1], 2, {_BINARY})
asc.compare(f, f2, GE, 64, {_BINARY})
asc.compare_scalar(b, f, 1.5, EQ, 64)
asc.compare_scalar(b, f, r, EQ, 64, 2, {_UNARY})
asc.select(f, b, f2, f3, VSEL_TENSOR_TENSOR_MODE, 64)
asc.select(f, b, f2, 2.0, VSEL_TENSOR_SCALAR_MODE, 64, 2, {_BINARY})
asc.set_cmp_mask(f3); asc.select(f, b, f2, 1, {_BINARY})
asc.select(f, f2, f3, 1, {_BINARY}, VSEL_CMPMASK_SPR)
asc.get_cmp_mask(b)
asc.reduce_sum(f, f2, f3, 100)
asc.reduce_sum(f, f2, f3, 64, 2, 8)
asc.reduce_max(f, f2, f3, 100, True)
asc.reduce_min(h, h2, h3, [5, 1], 2, 8, False)
asc.whole_reduce_sum(f, f2, 64, 2, 1, 1, 8, True)
asc.whole_reduce_max(f, f2, 64, 2, 1, 1, 8, ORDER_ONLY_VALUE)
asc.whole_reduce_min(i, i2, [5, 1], 2, 1, 1, 8)
asc.repeat_reduce_sum(f, f2, 2, 64, 1, 1, 1, 8)
asc.block_reduce_sum(f, f2, 2, 64, 1, 1, 8)
asc.block_reduce_max(h, h2, 2, [5, 1], 1, 1, 8)
asc.block_reduce_min(h, h2, 2, 128, 1, 1, 8)
asc.pair_reduce_sum(f, f2, 2, 64, 1, 1, 8)
asc.axpy(f, f2, 2.0, 64)
asc.add_relu_cast(h, f, f2, 64)
asc.sub_relu_cast(s, h, h2, 128, 1, asc.BinaryRepeatParams(1, 1, 1, 4, 8, 8))
asc.set_deq_scale(0.5); asc.cast_deq(h, w, 64)
asc.set_deq_scale(0.5, 3, True); asc.cast_deq(s, i, 128, 1, {_UNARY}, True, False, False)
asc.set_deq_scale(q, asc.VdeqInfo([0.5] * 16, [1] * 16, [True] * 16)); asc.cast_deq(s, i, 128)
asc.copy(f, f2, 64)
asc.copy(f, f2, 64, 2, asc.CopyRepeatParams(1, 1, 8, 8), True)
asc.brcb(f, f2, 2, asc.BrcbRepeatParams(1, 8))
asc.gather(f, f2, u, 0, 64)
asc.gather(f, f2, u, 0, [5, 0], 2, 8)
asc.scatter(f, f2, u, 0, 64)
asc.scatter(f, f2, u, 0, 64, 2, 8)
asc.gatherb(f, f2, u, 2, asc.GatherRepeatParams(1, 8))
w.set_value(0, asc.gather_mask(f, f2, u, True, 64, asc.GatherMaskParams(1, 2, 8, 1)))
asc.gather_mask(f, f2, 1, False, 0, asc.GatherMaskParams(), asc.GatherMaskMode.DEFAULT)
asc.transpose(h, h2)
asc.transpose(h, h2, b, asc.TransposeParamsExt(1, 2, 4, 4, TRANSPOSE_NCHW2NHWC))
asc.trans_data_to_5hd({_ROWS}, asc.TransDataTo5HDParams(False, False, 1, 0, 0))
asc.trans_data_to_5hd({_ADDRESSES}, asc.TransDataTo5HDParams(), dtype=asc.float16)
asc.sort32(f, f2, u, 2)
asc.sort(f, f2, u, f3, 2, True)
asc.mrg_sort(f, {_LISTS}, asc.MrgSort4Info([8, 8, 8, 8], True, 15, 1))
asc.mrg_sort(f, {_LISTS}, [8, 8, 8, 8], asc.array(asc.uint32, 4), 15, 1, True)
w.set_value(0, asc.get_mrg_sort_result()[1])
w.set_value(asc.get_sort_len(n, asc.float16), asc.get_sort_offset(4, asc.float32))
c = asc.LocalTensor(asc.float32); adv.concat(c, f2, f4, 2); adv.extract(f, u, c, 2)
adv.sin(f, f2, 64, b, False)
adv.tanh(f, f2)
adv.lgamma(f, f2, n)
adv.digamma(h, h2, 64, b)
adv.log(f, f2, 64)
adv.exp(f, f2, 64, 10, None, False)
adv.power(i, i2, i3, 64)
adv.xor(i, i2, i3, 64, b)
adv.axpy(f, h, 2.0, 64, b, False)
adv.quant(s, h, 2.0, 1.0, 64, b, False, adv.QuantConfig(64, 0, 0, 0))
{_SHAPE}; adv.softmax(f, f3, f4, f2, adv.SoftmaxTiling(src_m=2), None, False, False, False)
adv.rmsnorm(f, f2, f3, 0.5, adv.RmsNormTiling({_ROWS_OF_64}), b, False)
"""
COPIES = f"""
asc.data_copy(f, g, {_SLICE}, {_SLICE}, 2)
asc.data_copy(f, g, asc.Nd2NzParams(1, 4, 16, 0, 16, 4, 1, 0))
asc.data_copy(g, f, asc.Nz2NdParamsFull(1, 4, 16, 1, 4, 16, 1))
asc.data_copy(f, g, asc.DataCopyParams(1, 8, 0, 0), asc.DataCopyEnhancedParams())
asc.set_atomic_add(asc.float32); asc.set_atomic_type(asc.float32); asc.set_atomic_none()
asc.set_store_atomic_config(asc.AtomicDtype.ATOMIC_F32, asc.AtomicOp.ATOMIC_SUM)
w.set_value(0, asc.get_store_atomic_config()[0])
"""
SYSTEM = """
asc.cross_core_set_flag(3, 0, PIPE_MTE3); asc.cross_core_wait_flag(3, 0, PIPE_S)
asc.ib_set(slots, w, 0, 1, True); asc.ib_wait(slots, w, 0, 1, True)
asc.init_determine_compute_workspace(slots, w); asc.wait_pre_block(slots, w)
asc.notify_next_block(slots, w)
asc.sync_all(slots, w, 2, True)
asc.set_sys_workspace(x); gm(asc.get_sys_workspace()).set_value(0, 1)
asc.dump_tensor(f, 1, 16, asc.ShapeInfo((4, 4), (4, 3), asc.DataFormat.ND))
asc.dump_acc_chk_point(g, 1, 8, 16)
asc.print_time_stamp(70000)
asc.metrics_prof_start(); asc.metrics_prof_stop()
asc.trap()
asc.inline("(void)$0; (void)$1;", [f, n], False)
asc.inline("struct Own {};", None, True)
w.set_value(asc.scalar_get_count_of_value(n, 1), asc.scalar_get_sff_value(n, 0))
w.set_value(asc.scalar_count_leading_zero(n), asc.count_bits_cnt_same_as_sign_bit(n))
w.set_value(0, asc.scalar_cast(r, asc.int32, CAST_RINT))
w.set_value(asc.get_sub_block_idx(), asc.get_sub_block_num() + asc.get_task_ratio())
q.set_value(0, asc.get_program_counter() + asc.get_system_cycle() + asc.get_arch_version(0))
asc.data_sync_barrier(asc.MemDsbT.ALL)
asc.icache_preload(2); w.set_value(0, asc.get_icache_preload_status())
"""
METHODS = f"""
f.set_size(16); f2.set_buffer_len(64); w.set_value(f.get_size(), f2.get_length())
q.set_value(f.get_position(), f.get_phy_addr(8)); f.set_value(0, gm(g.get_phy_addr(8))(0))
{_SHAPE}; w.set_value(f2.get_shape_info().shape(1), f2.get_shape_info().original_shape(0))
g.set_shape_info(asc.ShapeInfo((n, 4))); q.set_value(0, asc.get_shape_size(g.get_shape_info()))
d = asc.TensorDesc(asc.float32); asc.ListTensorDesc(x, 64, 2).get_desc(d, 1); d.get_data_obj()(0)
d = asc.TensorDesc(); d.set_shape_addr(asc.array(asc.uint64, 4)); q.set_value(0, d.get_shape(1))
t = asc.ListTensorDesc(); t.init(x); gm(t.get_data_ptr(0, asc.int64)).set_value(0, t.get_size())
"""
_PIPE = "p = asc.TPipe(); "
_QUEUE = _PIPE + "e = asc.TQueBind(VECIN, VECOUT, 1, 0); p.init_buffer(e, 1, 256); "
# These take their own UB, so their kernel has no other tensors.
BY_HAND = [
    "m = asc.LocalMemAllocator(asc.Hardware.UB); m.alloc(VECIN, asc.int32, 64).set_value(0, "
    "m.get_cur_addr())",
    _PIPE + "o = asc.TBufPool(VECCALC, 4); p.init_buf_pool(o, 1024); t = asc.TBuf(); "
    "o.init_buffer(t, 256); t.get(asc.int32, 8).set_user_tag(3); o.reset()",
    _PIPE + "o, k = asc.TBufPool(), asc.TBufPool(); p.init_buf_pool(o, 1024); "
    "o.init_buf_pool(k, 512); p.init_buf_pool(asc.TBufPool(), 512, o)",
    _PIPE + "p.reset(); p.destroy(); p.init()",
    _QUEUE + "e.enque(e.alloc_tensor(asc.int32), GM, VECIN); "
    "e.free_tensor(e.deque(asc.int32, GM, VECIN)); e.free_all_event()",
    _PIPE + "e = asc.TQue(VECIN, 0); p.init_buffer(e, 1, 256); t = asc.LocalTensor(asc.int32); "
    "e.alloc_tensor(t); e.enque(t); e.deque(t); e.free_tensor(t)",
    "t = asc.LocalTensor(); t.set_addr_with_offset(asc.LocalTensor(asc.int32, VECIN, 0, 64), 8)",
]
CALLS = [line for line in (VECTOR + COPIES + SYSTEM + METHODS).splitlines() if line]

_KERNEL = """\
@asc.jit
def kernel(x: asc.GlobalAddress[asc.float32], y: asc.GlobalAddress[asc.int32], n: int, r: float):
    g, slots = gm(x), gm(y)
"""


def declarations(lines, is_automatic=False):
    """Of the tensors that `lines` names."""
    used = set(re.findall(r"\w+", lines))
    for slot, (name, dtype) in enumerate(TENSORS.items()):
        size = 4096 // getattr(asc, dtype).sizeof()
        if name in used and is_automatic:
            yield f"{name} = asc.LocalTensorAuto(asc.{dtype}, {size})"
        elif name in used:
            yield f"{name} = asc.LocalTensor(asc.{dtype}, VECCALC, {4096 * slot}, {size})"


def kernel_of(lines, is_automatic=False, **names):
    body = "\n".join([*declarations(lines, is_automatic), textwrap.dedent(lines)])
    return define(_KERNEL + textwrap.indent(body, "    "), **NAMES, **names).kernel
