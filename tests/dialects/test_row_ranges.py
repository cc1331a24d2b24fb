"""The CPU model faults just past each end of each range that a row gives, and not at that end."""

import struct
import warnings

import numpy as np
import pytest

from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.runtime.arguments import buffer_of
from ascpy.runtime.cpu.cpu_kernel import CpuKernel
from ascpy.runtime.faults import KernelFault
from support.model_calls import PRELUDE, ROWS, spelt

_LOAD, _STORE = "Local<int8_t>(0), Gm<int8_t>()", "Gm<half>(), Local<half>(0)"
_TO_L1, _SUMS = "At<int8_t>(TPosition::A1), Gm<int8_t>()", "At<float>(TPosition::CO1)"
_OF_L1 = [f"nd2nz_params.{name}" for name in ("d_value", "src_d_value", "src_nd_matrix_stride")]
_UNARY = "Local<float>(0), Local<float>(1)"
_LISTS = ", ".join(f"Local<float>({slot})" for slot in (1, 2, 3, 4))
# The model checks a struct in a call that takes it, at the `@`.
USES = {
    "binary_repeat_params": f"Add({_UNARY}, Local<float>(2), 64, 1, @)",
    "unary_repeat_params": f"Abs({_UNARY}, 64, 1, @)",
    "gather_repeat_params": f"Gatherb({_UNARY}, Local<uint32_t>(2), 1, @)",
    "data_copy_params": f"DataCopy({_LOAD}, @)",
    "data_copy_ext_params": f"DataCopyPad({_LOAD}, @, {{}})",
    "data_copy_ext_params.dst_stride": f"DataCopyPad({_STORE}, @)",
    "data_copy_pad_params": f"DataCopyPad({_LOAD}, {{1, 1, 0, 0}}, @)",
    "data_copy_pad_ext_params": f"DataCopyPad({_LOAD}, {{1, 1, 0, 0, 0}}, @)",
    "nd_dma_params": f"DataCopy({_LOAD}, @)",
    "nd2nz_params": f"DataCopy({_LOAD}, @)",
    **dict.fromkeys(_OF_L1, f"DataCopy({_TO_L1}, @)"),
    "dn2nz_params": f"DataCopy({_TO_L1}, @)",
    "init_const_value_params": "Fill(At<int16_t>(TPosition::A1), @)",
    "load_data_2d_params_v2": "LoadData(At<half>(TPosition::A2), At<half>(TPosition::A1), @)",
    "mmad_params": f"Mmad({_SUMS}, At<half>(TPosition::A2), At<half>(TPosition::B2), @)",
    "fixpipe_params": f"Fixpipe(Gm<float>(), {_SUMS}, @)",
    "nz2nd_params_full": f"DataCopy({_STORE}, @)",
    "mrg_sort4_info": f"MrgSort(Local<float>(0), MrgSortSrcList<float>({_LISTS}), @)",
    "slice_info": f"SliceInfo all[] = {{@}}; DataCopy({_LOAD}, all, all, 1)",
}
# Other arguments, where the plainest would be at fault themselves or would narrow the range.
OTHERS = {
    "data_copy_ext_params": {"block_len": "2"},
    "data_copy_ext_params.src_stride": {"block_len": "(1 << 21) - 1"},
    "data_copy": {f"slice_list{n}": "Any<SliceInfo[8]>()" for n in (1, 2)},
    "nd2nz_params": {"src_nd_matrix_stride": "0", "dst_nz_matrix_stride": "0", "src_d_value": "32"},
    "nz2nd_params_full": {"dst_d_stride": "8192"},
    **{name: {"block_idx": "0"} for name in ("ib_set", "ib_wait")},
}
# The ends that the model cannot show.
UNSEEN = {
    # The 950 ignores it.
    "repeat_reduce_sum.dst_blk_stride": {0, 65_535},
    # C++ may make a shape of no dimensions, and faults only if it is used.
    **{f"shape_info.{name}": {1} for name in ("shape_dim", "original_shape_dim")},
    # The 950 loads more than one matrix wrongly, so the model and a rule refuse that outright.
    "nd2nz_params.nd_num": {4095},
    # These ends are those of mode 4 and of a drain to UB, which need a group.
    **{f"cross_core_{verb}_flag.flag_id": {26} for verb in ("set", "wait")},
    "fixpipe_params.dual_dst_ctl": {2},
    # The 950 ignores it.
    "load_data_2d_params_v2.sid": {0},
}
_TEMPLATES = {"NdDmaParams": "<int8_t, 1>", "DataCopyPadExtParams": "<int8_t>"}
_TEMPLATES |= {"InitConstValueParams": "<int16_t>", "FixpipeParamsArch3510": "<>"}
_OWNERS = {name: name for name in ("pipe", "que", "pool", "share_buf", "buf_pool")}
_OWNING = """
    TPipe pipe;
    TQue<TPosition::VECIN, 1> que;
    TBufPool<TPosition::VECCALC> pool, share_buf, buf_pool;
    pipe.InitBufPool(pool, 1024);
    %s.InitBufPool(share_buf, 512);
"""
_KERNEL = """
extern "C" __global__ %s void call(GM_ADDR gm, int32_t which, int64_t n) {
    Any<uint8_t*>() = gm;
    InitSocState();
    %s
}
"""


def statement(form, param, dtypes, ctype):
    """The call, with `n` for that parameter."""

    def entry(table, otherwise):
        return table.get(f"{form.row.name}.{param.name}", table.get(form.row.name, otherwise))

    value = f"static_cast<{ELEMENTS[ctype].cpp}>(n)"
    given = entry(OTHERS, {}) | {param.name: f"{{{value}}}" if param.kind == "ints" else value}
    if form.constructs:
        name = form.row.title.removeprefix("asc.")
        made = spelt(
            form,
            {"dtype": "int16" if "Const" in name else "int8"},
            result=name + _TEMPLATES.get(name, ""),
            **given,
        )
        return entry(USES, "@").replace("@", made)
    if form.is_method:
        return _OWNING % form.params[0].name + spelt(form, dtypes, **_OWNERS, **given)
    call = spelt(form, dtypes, **given)
    return f"__VEC_SCOPE__ {{ {call}; }}" if form.row.in_vector_function else call


def limits(form):
    """Each run-time parameter that takes less than its C++ type holds: a call, and its ends."""
    names, (first, *_) = form.dtypes or ((), [()])
    dtypes = dict(zip(names, first, strict=True))
    for param in form.params:
        if param.allowed and not param.compile_time and (form.cpp or form.arguments):
            ctype = dtypes.get(param.detail, param.detail)
            (low, high), (least, most) = param.allowed, INT_RANGES[ctype]
            ends = [(low, low - 1)] * (low > least) + [(high, high + 1)] * (high < most)
            if ends:
                yield f"{form.row.name}.{param.name}", statement(form, param, dtypes, ctype), ends


LIMITS = [limit for row in ROWS for form in row.forms for limit in limits(form)]


@pytest.fixture
def complaints(monkeypatch):
    """Runs one call past any other fault, and gives what the model says of its arguments."""
    monkeypatch.setenv("ASCPY_CHECK", "warn")
    calls = [f"if (which == {index}) {{ {limit[1]}; }}" for index, limit in enumerate(LIMITS)]
    on_cube = ["At<" in call for call in calls]
    kernels = [
        CpuKernel(
            PRELUDE + _KERNEL % (kind, "\n".join(c for c in calls if ("At<" in c) == is_cube)),
            "call",
        )
        for is_cube, kind in enumerate(("__vector__", "__cube__"))
    ]
    gm = buffer_of("gm", np.zeros(65_536, np.uint8))

    def run(index, value):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                kernels[on_cube[index]].launch(
                    1, [gm, struct.pack("i", index), struct.pack("q", value)]
                )
                found = []
            except KernelFault as fault:
                found = [fault]
        found += [warning.message for warning in caught]
        return {str(each).split("\n")[0] for each in found if each.kind == "bad-argument"}

    return run


def test_the_model_has_each_end_of_each_range(complaints):
    assert len(LIMITS) > 150
    differing, said = {}, []
    for index, (name, _, ends) in enumerate(LIMITS):
        for end, past in ends:
            at_end, beyond = complaints(index, end), complaints(index, past)
            if beyond <= at_end or any("must be from" in text for text in at_end):
                differing.setdefault(name, set()).add(end)
                said += [f"{name} at {end}: {at_end}; then {beyond}"] * (name not in UNSEEN)
    assert differing == UNSEEN, "\n".join(said)
