"""The cube core's calls. `data_copy` fills its L1 and its bias table."""

from dataclasses import dataclass
from typing import Any, ClassVar, overload

from ascpy.dialects.asc.types import RecordType
from ascpy.dialects.enums import CO2Layout, QuantModes
from ascpy.dialects.target import Memory
from ascpy.language.intrinsic import Local, intrinsic
from ascpy.language.location import refusal
from ascpy.language.params import Record
from ascpy.language.scalar import Integer, Number
from ascpy.language.tensors import GlobalTensor, LocalTensor
from ascpy.language.traced import call

_CASTS = {"float16": QuantModes.F322F16, "bfloat16": QuantModes.F322BF16}


class Dn2NzParams(Record, row="dn2nz_params"):
    """As `Nd2NzParams` into L1, but GM holds each column in a row, `src_d_value` from the next."""

    dn_num: Integer
    n_value: Integer
    d_value: Integer
    src_dn_matrix_stride: Integer
    src_d_value: Integer
    dst_nz_c0_stride: Integer
    dst_nz_n_stride: Integer
    dst_nz_matrix_stride: Integer


class LoadData2DParamsV2(Record, row="load_data_2d_params_v2"):
    """A rectangle of fractals. `m` counts 16 rows of the source, and `k` 32 bytes of a row.

    The strides count the fractals from one column of them to the next.
    """

    m_start_position: Integer = 0
    k_start_position: Integer = 0
    m_step: Integer = 0
    k_step: Integer = 0
    src_stride: Integer = 0
    dst_stride: Integer = 0
    if_transpose: Integer = False
    sid: Integer = 0


class LoadData2DMxParams(Record, row="load_data_2d_mx_params"):
    """A rectangle of scales. `x` counts 16 rows, and `y` two scales, which cover 64 elements of K.

    The strides count those pairs from one `x` to the next.
    """

    x_start_position: Integer = 0
    y_start_position: Integer = 0
    x_step: Integer = 0
    y_step: Integer = 0
    src_stride: Integer = 0
    dst_stride: Integer = 0


class MmadParams(Record, row="mmad_params"):
    """The sizes of a product, which also fix the layouts of its operands.

    With `cmatrix_init_val` it starts from zero, and otherwise from the bias or the sums so far.
    With `m` of 1 it reads `k` elements in a row, unless `disable_gemv` says that they are in NZ.
    """

    m: Integer = 0
    n: Integer = 0
    k: Integer = 0
    unit_flag: Integer = 0
    cmatrix_source: Integer = False
    cmatrix_init_val: Integer = True
    disable_gemv: Integer = False


@dataclass(frozen=True)
class InitConstValueParams:
    """`repeat_times` runs of `block_num` 32-byte blocks, with `dst_gap` blocks between them."""

    repeat_times: Integer = 0
    block_num: Integer = 0
    dst_gap: Integer = 0
    init_value: Number = 0


@dataclass(frozen=True)
class FixpipeParamsArch3510:
    """`src_stride` is the product's `m` rounded up to 16, and `dst_stride` counts elements.

    Without `quant_pre`, float32 is rounded to the float16 or bfloat16 of `dst`. Into UB,
    `dual_dst_ctl` of 1 gives each vector core half the rows, 2 half the columns, and 0 gives core
    `sub_block_id` all of them. `nd_num` drains several matrices by rows.
    """

    n_size: Integer
    m_size: Integer
    src_stride: Integer
    dst_stride: Integer
    quant_pre: QuantModes | None = None
    deq_scalar: Integer = 0
    nd_num: Integer = 1
    src_nd_stride: Integer = 0
    dst_nd_stride: Integer = 0
    relu_en: Integer = False
    unit_flag: Integer = 0
    is_channel_split: Integer = False
    dual_dst_ctl: Integer = 0
    sub_block_id: Integer = False


FixpipeParamsV220 = FixpipeParamsArch3510


@dataclass(frozen=True)
class FixpipeConfig:
    """The layout that `fixpipe` writes."""

    layout: CO2Layout
    cfg_row_major: ClassVar["FixpipeConfig"]
    cfg_nz: ClassVar["FixpipeConfig"]


FixpipeConfig.cfg_row_major = FixpipeConfig(CO2Layout.ROW_MAJOR)
FixpipeConfig.cfg_nz = FixpipeConfig(CO2Layout.NZ)


# fmt: off
@overload
def load_data(dst: Local, src: Local, params: LoadData2DParamsV2) -> None: ...
@overload
def load_data(dst: Local, src: Local, src_mx: Local, params: LoadData2DParamsV2,
              mx_params: LoadData2DMxParams) -> None: ...
@intrinsic
def load_data(*args: Any, **keywords: Any) -> None:
    """Moves fractals from L1 to L0A or L0B. `src_mx` holds their scales, as the bits of e8m0."""


@overload
def mmad(dst: Local, fm: Local, filter: Local, params: MmadParams) -> None: ...
@overload
def mmad(dst: Local, fm: Local, filter: Local, bias: Local, params: MmadParams) -> None: ...
@intrinsic
def mmad(*args: Any, **keywords: Any) -> None:
    """Adds `fm @ filter.T` to `dst`. Both are in the NZ layout, with K along their rows."""


@overload
def mmad_mx(dst: Local, fm: Local, filter: Local, params: MmadParams) -> None: ...
@overload
def mmad_mx(dst: Local, fm: Local, filter: Local, bias: Local, params: MmadParams) -> None: ...
@intrinsic
def mmad_mx(*args: Any, **keywords: Any) -> None:
    """As `mmad`, with each 32 elements of K times the scale that `load_data` brought for them."""
# fmt: on


def fixpipe(
    dst: GlobalTensor | LocalTensor,
    src: LocalTensor,
    params: FixpipeParamsArch3510,
    config: FixpipeConfig = FixpipeConfig.cfg_row_major,
    cbuf_workspace: LocalTensor | None = None,
) -> None:
    """Drains sums from L0C to GM, L1 or UB. `cbuf_workspace` has a scale for each column, in L1."""
    is_typed = isinstance(params, FixpipeParamsArch3510) and isinstance(config, FixpipeConfig)
    if not is_typed or not isinstance(dst, GlobalTensor | LocalTensor):
        raise refusal(
            "asc.fixpipe takes two tensors, a FixpipeParamsArch3510 and perhaps a FixpipeConfig",
            "call it as asc.fixpipe(dst, src, params), and pass scales as cbuf_workspace=",
        )
    layout, p = config.layout, params
    batch = p.nd_num, p.src_nd_stride, p.dst_nd_stride
    if layout is not CO2Layout.ROW_MAJOR and (set(map(type, batch)) != {int} or batch != (1, 0, 0)):
        raise refusal("only a row-major fixpipe drains several matrices", "make a call for each")
    mode = _CASTS.get(dst.dtype.name, QuantModes.NoQuant) if p.quant_pre is None else p.quant_pre
    struct = call(
        "fixpipe_params",
        *(layout, p.n_size, p.m_size, p.src_stride, p.dst_stride, mode, p.deq_scalar, p.relu_en),
        *(p.is_channel_split, p.sub_block_id, p.unit_flag, p.dual_dst_ctl, *batch),
        int(layout is CO2Layout.COLUMN_MAJOR),
        result=RecordType.of("FixpipeParamsArch3510", layout.name),
    )
    is_to_ub = getattr(dst.ssa.type, "memory", None) is Memory.UB
    constant = call("fixpipe_config", layout, is_to_ub, result=RecordType.of("FixpipeConfig"))
    scales = [] if cbuf_workspace is None else [cbuf_workspace]
    call("fixpipe", dst, src, *scales, Record.of(struct), Record.of(constant))


def init_const_value(dst: LocalTensor, init_const_value_params: InitConstValueParams) -> None:
    """Fills blocks of L1. The Ascend 950 cannot fill L0A or L0B."""
    p = init_const_value_params
    if not isinstance(dst, LocalTensor) or not isinstance(p, InitConstValueParams):
        raise refusal(
            "asc.init_const_value takes a LocalTensor and an InitConstValueParams",
            "call it as asc.init_const_value(dst, asc.InitConstValueParams(1, blocks, 0, value))",
        )
    fields = dst.dtype, p.repeat_times, p.block_num, p.dst_gap, p.init_value
    kind = RecordType.of("InitConstValueParams", dst.dtype.name)
    call("init_const_value", dst, Record.of(call("init_const_value_params", *fields, result=kind)))


def set_hf32_mode(hf32_mode: Integer) -> None:
    """Has later products round float32 operands to 10 bits of fraction, and run 8 times as fast.

    `@` obeys it too. The kernel turns it off again as it ends.
    """
    call("set_hf32_mode", hf32_mode)


def set_hf32_trans_mode(trans_mode: Integer) -> None:
    """Whether that rounding takes ties towards zero, and not to even."""
    call("set_hf32_trans_mode", trans_mode)


def set_mm_layout_transform(mm_layout_mode: Integer) -> None:
    """Whether a product fills its fractals row by row. It changes no result."""
    call("set_mm_layout_transform", mm_layout_mode)
