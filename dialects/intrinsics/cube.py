"""The cube core: its copies, its products, and Fixpipe, which drains them."""

from collections.abc import Callable

from ascpy.dialects.asc.traits import PURE
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import (
    Aligns,
    Footprint,
    Lags,
    Touches,
    UnitFlag,
    at_least,
)
from ascpy.dialects.intrinsics.rules import Mistake, Requires, refuses
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    CONSTRUCTOR,
    DTYPE,
    FLOATS,
    FP4,
    FP8,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    flag,
    gm,
    held,
    integer,
    record,
    row,
    same,
)
from ascpy.dialects.intrinsics.symbolic import Number, ceildiv
from ascpy.dialects.intrinsics.traits import ON_CUBE, Gives, Reads, Result, Sets, State
from ascpy.dialects.target import BLOCK_BYTES, FRACTAL_ROWS, Memory, Pipe

_FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES
_SUM_FRACTAL_BYTES = FRACTAL_ROWS * FRACTAL_ROWS * 4
_MAX_SIZE = 4095
_FP8S, _FP4S = ("float8_e4m3fn", "float8_e5m2"), tuple(FP4.split())
_OPERANDS = f"{B8} int32 uint32 {FLOATS} {FP8} {FP4}"
# The sums' dtype, and those of the two operands.
PRODUCTS = (
    *[("float32", dtype, dtype) for dtype in (*FLOATS.split(), "hifloat8")],
    ("int32", "int8", "int8"),
    *[("float32", left, right) for left in _FP8S for right in _FP8S],
)
_SCALED_PRODUCTS = tuple(("float32", a, b) for kind in (_FP8S, _FP4S) for a in kind for b in kind)
# For each mode of Fixpipe, the sums' dtype and those that it gives. One whose name ends in PRE or
# has a Q takes a scale, and has a twin with a leading V that takes one for each column.
CONVERSIONS = {
    "F322F16": ("float32", "float16"),
    "F322BF16": ("float32", "bfloat16"),
    "DEQF16": ("int32", "float16"),
    "QF322B8_PRE": ("float32", B8),
    "REQ8": ("int32", B8),
    "QF322FP8_PRE": ("float32", "float8_e4m3fn"),
    "QF322HIF8_PRE": ("float32", "hifloat8"),
    "QS322BF16_PRE": ("int32", "bfloat16"),
    "QF322F16_PRE": ("float32", "float16"),
    "QF322BF16_PRE": ("float32", "bfloat16"),
    "QF322F32_PRE": ("float32", "float32"),
}
_DRAINED = Dtypes(
    ("dst", "src"),
    (
        ("int32", "int32"),
        *dict.fromkeys((dst, src) for src, dsts in CONVERSIONS.values() for dst in dsts.split()),
    ),
)


def _params(kind: str, name: str = "params") -> Param:
    return Param(name, "record", kind)


def _bools(names: str) -> list[Param]:
    return [integer(name, "bool", default=False) for name in names.split()]


def _struct(name: str, title: str, *fields: Param, members: str, typed: str = "") -> Intrinsic:
    """`members` are the C++ names of the last fields, which its constructor does not take."""
    spelt = members.split()
    assigned = {field.name: each for field, each in zip(fields[-len(spelt) :], spelt, strict=True)}
    form = Form(CONSTRUCTOR, *fields, ignored=typed, returns=True, effect=PURE, members=assigned)
    return Intrinsic(name, f"asc.{title}", (form,))


def _in(memories: str, reach: Callable[[Call, Operand], Number]) -> Touches:
    def footprint(call: Call, tensor: Operand) -> Footprint:
        return at_least(reach(call, tensor) if tensor.name in memories.split() else 0)

    return Touches(footprint)


def _nz_end(call: Call, tensor: Operand) -> Number:
    p = call.intri_params
    columns = ceildiv(p.d_value * tensor.size, BLOCK_BYTES)
    last = (columns - 1) * p.dst_nz_c0_stride + (p.n_value - 1) * p.dst_nz_n_stride
    return (last + 1) * BLOCK_BYTES if p.nd_num and p.n_value and p.d_value else 0


TO_NZ = (
    _in("dst", _nz_end),
    refuses(
        lambda c: (
            c.intri_params.d_value * c.dst.size > BLOCK_BYTES
            and c.intri_params.dst_nz_c0_stride < c.intri_params.n_value
            and c.intri_params.dst_nz_n_stride == 1
        ),
        "dst_nz_c0_stride is less than the rows, so the columns of blocks would overlap in L1",
        "use n_value rounded up to 16",
    ),
)
TO_BIAS = (
    refuses(
        lambda c: c.repeat_params.block_len * c.dst.size // c.src.size % 2,
        "the bias table is written 64 bytes at a time, and block_len is odd",
        "round it up to an even number",
    ),
    Aligns(lambda call, tensor: tensor.memory.alignment),
)


def _loaded_end(call: Call, tensor: Operand) -> Number:
    p = call.params
    if not p.m_step or not p.k_step or (p.if_transpose and tensor.name == "dst"):
        return 0
    if tensor.name == "dst":
        return ((p.k_step - 1) * p.dst_stride + p.m_step) * _FRACTAL_BYTES
    first = (p.k_start_position + p.k_step - 1) * p.src_stride + p.m_start_position
    return (first + p.m_step) * _FRACTAL_BYTES


@Requires
def _transposes_squares(call: Call) -> None:
    field, unit = ("k_step", 2) if call.dst.bits == 32 else ("m_step", max(16 // call.dst.bits, 1))
    if call.params.if_transpose and getattr(call.params, field) % unit:
        raise Mistake(
            f"to transpose {call.dst.dtype}, {field} must be a multiple of {unit}",
            "round it up, and leave room for that; or transpose on the way to L1, with Dn2NzParams",
        )


def _operand_end(call: Call, tensor: Operand) -> Number:
    p = call.params
    if tensor.name == "dst":
        return ceildiv(p.m, FRACTAL_ROWS) * ceildiv(p.n, FRACTAL_ROWS) * _SUM_FRACTAL_BYTES
    lines = p.m if tensor.name == "fm" else p.n
    if tensor.name == "fm" and p.m == 1 and not p.disable_gemv:
        return tensor.bytes(p.k)
    return ceildiv(lines, FRACTAL_ROWS) * ceildiv(p.k, tensor.per_block) * _FRACTAL_BYTES


_ALIGNED = Aligns(
    lambda call, tensor: (
        _SUM_FRACTAL_BYTES
        if tensor.name == "dst" and call.form.pipe is Pipe.M
        else tensor.memory.alignment
    )
)
_UNIT_FLAG = UnitFlag(lambda call: call.params.unit_flag)
_FLAG_IS_KNOWN = refuses(
    lambda c: c.unit_flag == 1,
    "unit_flag is 1",
    "use 0 for none, 2 to keep the flag or 3 to flip it",
)
_L0 = held("dst", "w", Memory.L0A, Memory.L0B), held("src", "r", Memory.L1)
_FRACTALS = _params("LoadData2DParamsV2")


def _product(name: str, cpp: str, dtypes: tuple[tuple[str, str, str], ...]) -> Intrinsic:
    operands = (
        held("dst", "rw", Memory.L0C),
        held("fm", "r", Memory.L0A),
        held("filter", "r", Memory.L0B),
    )
    names, params = ("dst", "fm", "filter"), _params("MmadParams")
    with_bias = Form(
        f"AscendC::{cpp}",
        *(*operands, held("bias", "r", Memory.BIAS), params),
        level="bias",
        dtypes=Dtypes((*names, "bias"), tuple((*each, each[0]) for each in dtypes)),
        pipe=Pipe.M,
    ).having(
        refuses(
            lambda c: c.params.cmatrix_init_val,
            "this product starts from zero, and so would drop its bias",
            "pass cmatrix_init_val=False to MmadParams",
        )
    )
    plain = Form(f"AscendC::{cpp}", *operands, params, dtypes=Dtypes(names, dtypes), pipe=Pipe.M)
    return row(name, plain, with_bias).having(
        *(ON_CUBE, _ALIGNED, _UNIT_FLAG, _in("dst fm filter", _operand_end)),
        Reads(State.OVERFLOW_MODE),
        Lags(lambda c: (c.params.m // FRACTAL_ROWS) * (c.params.n // FRACTAL_ROWS)),
    )


@Requires
def _converts_so(call: Call) -> None:
    mode, src, dst = call.params.quant_pre, call.src.dtype, call.dst.dtype
    suited = [
        name for name, (own, gives) in CONVERSIONS.items() if own == src and dst in gives.split()
    ]
    suited = ["NoQuant"] * (src == dst) + suited
    if "cbuf_workspace" in call.form.positions:
        suited = [f"V{name}" for name in suited if not name.startswith(("No", "F"))]
    if mode not in suited:
        raise Mistake(
            f"quant_pre is {mode}, which does not take {src} to {dst} with these arguments",
            f"use asc.QuantModes.{suited[0]}" if suited else "leave the scales out",
        )


_DRAIN_RULES = (
    _converts_so,
    refuses(
        lambda c: not c.config.is_to_ub and c.params.dual_dst_ctl,
        "dual_dst_ctl splits the result between two UBs, and dst is not in UB",
        "leave it at 0",
    ),
    refuses(
        lambda c: (
            c.params.dual_dst_ctl
            and (
                c.params.quant_pre != "NoQuant"
                or c.params.layout == "COLUMN_MAJOR"
                or c.params.relu_en
            )
        ),
        "fixpipe cannot convert, apply ReLU or write by columns while it writes both UBs",
        "do that on the vector cores, or drain once for each with sub_block_id",
    ),
    refuses(
        lambda c: c.params.dual_dst_ctl == 1 and c.params.m_size % 2,
        "this splits the rows between the vector cores, and m_size is odd",
        "round it up",
    ),
    refuses(
        lambda c: c.params.dual_dst_ctl == 2 and c.params.n_size % 32,
        "this splits the columns between the vector cores, and n_size is no multiple of 32",
        "round it up",
    ),
    refuses(
        lambda c: (
            c.params.layout == "NZ"
            and c.params.n_size % (8 if c.params.is_channel_split else FRACTAL_ROWS)
        ),
        "this writes NZ, and n_size is not whole fractals",
        "round it up to 16",
    ),
    refuses(
        lambda c: (
            c.dst.memory is not Memory.GM
            and c.params.layout == "ROW_MAJOR"
            and c.params.n_size % c.dst.per_block
        ),
        "fixpipe writes L1 and UB in whole 32-byte blocks",
        "round n_size up to {c.dst.per_block}",
    ),
)


def _drain(dst: Param, *scales: Param) -> Form:
    return Form(
        ("AscendC::Fixpipe", "{dst.T}", "{src.T}", "{config}"),
        *(dst, held("src", "r", Memory.L0C), *scales),
        *(_params("FixpipeParamsArch3510"), _params("FixpipeConfig", "config")),
        level=f"{dst.kind}{'_scaled' * len(scales)}",
        dtypes=_DRAINED.beside("cbuf_workspace", "uint64") if scales else _DRAINED,
        pipe=Pipe.FIX,
        traits=[Reads(State.ATOMIC_OPERATION)] * (dst.kind == "global"),
    )


def _mode(name: str, cpp: str, param: str) -> Intrinsic:
    form = Form(f"AscendC::{cpp}", integer(param, "bool"))
    return row(name, form).having(ON_CUBE, Sets(State.CUBE_MODE))


_TARGETS = gm("dst", "w"), held("dst", "w", Memory.L1, Memory.UB)
_SCALES = held("cbuf_workspace", "r", Memory.L1)

ROWS = [
    row(
        "load_data",
        Form(
            "AscendC::LoadData", *_L0, _FRACTALS, dtypes=same("dst src", _OPERANDS), pipe=Pipe.MTE1
        ).having(_transposes_squares, _in("dst src", _loaded_end)),
        Form(
            "AscendC::LoadData",
            *(*_L0, held("src_mx", "r", Memory.L1), _FRACTALS),
            _params("LoadData2DMxParams", "mx_params"),
            level="scaled",
            dtypes=same("dst src", (*_FP8S, *_FP4S)).beside("src_mx", "uint8"),
            arguments=[
                *("{dst}", "{src}", "{src_mx}.ReinterpretCast<fp8_e8m0_t>()"),
                *("{params}", "{mx_params}"),
            ],
            pipe=Pipe.MTE1,
        ).having(_transposes_squares, _in("dst src", _loaded_end)),
    ).having(ON_CUBE, _ALIGNED),
    _product("mmad", "Mmad", PRODUCTS),
    _product("mmad_mx", "MmadMx", _SCALED_PRODUCTS).having(
        refuses(
            lambda c: c.params.k % 64,
            "with scales, k must be a multiple of 64",
            "pad both operands with zeros along K",
        )
    ),
    row("fixpipe", *map(_drain, _TARGETS), *[_drain(dst, _SCALES) for dst in _TARGETS]).having(
        *(ON_CUBE, _ALIGNED, _UNIT_FLAG, Reads(State.OVERFLOW_MODE), *_DRAIN_RULES)
    ),
    row(
        "init_const_value",
        Form(
            "AscendC::Fill",
            *(
                held("dst", "w", Memory.L1),
                _params("InitConstValueParams", "init_const_value_params"),
            ),
            dtypes=same("dst init_const_value_params", f"{B16_32} {FLOATS}"),
            pipe=Pipe.MTE2,
        ),
    ).having(ON_CUBE),
    _mode("set_hf32_mode", "SetHF32Mode", "hf32_mode"),
    _mode("set_hf32_trans_mode", "SetHF32TransMode", "trans_mode"),
    _mode("set_mm_layout_transform", "SetMMLayoutTransform", "mm_layout_mode"),
    record(
        "dn2nz_params",
        "Dn2NzParams",
        integer("nd_num", "uint16", high=_MAX_SIZE),
        integer("n_value", "uint16", high=16_384),
        integer("d_value", "uint32", high=2**21 - 1),
        integer("src_dn_matrix_stride", "uint64", high=2**40 - 1),
        integer("src_d_value", "uint64", 1, 2**40 - 1),
        integer("dst_nz_c0_stride", "uint16", 1, 16_384),
        integer("dst_nz_n_stride", "uint16", 1, 16_384),
        integer("dst_nz_matrix_stride", "uint32"),
    ),
    record(
        "init_const_value_params",
        "InitConstValueParams",
        DTYPE,
        *[
            integer(name, "uint16", high=32_767)
            for name in ("repeat_times", "block_num", "dst_gap")
        ],
        Param("init_value", "element", "dtype"),
    ),
    record(
        "load_data_2d_params_v2",
        "LoadData2DParamsV2",
        *[integer(name, "uint32") for name in ("m_start_position", "k_start_position")],
        *[integer(name, "uint16", high=255) for name in ("m_step", "k_step")],
        *(integer("src_stride", "int32", low=0), integer("dst_stride", "uint16")),
        *(integer("if_transpose", "bool"), integer("sid", "uint8", high=0)),
    ),
    record(
        "load_data_2d_mx_params",
        "LoadData2DMxParams",
        *[integer(name, "uint16") for name in ("x_start_position", "y_start_position")],
        *[integer(name, "uint8") for name in ("x_step", "y_step")],
        *[integer(name, "uint16") for name in ("src_stride", "dst_stride")],
    ),
    _struct(
        "mmad_params",
        "MmadParams",
        *[integer(name, "uint16", high=_MAX_SIZE) for name in "mnk"],
        integer("unit_flag", "uint8", high=3),
        *_bools("cmatrix_source cmatrix_init_val disable_gemv"),
        members="disableGemv",
    ).having(_FLAG_IS_KNOWN),
    _struct(
        "fixpipe_params",
        "FixpipeParamsArch3510",
        enum("layout", "CO2Layout"),
        *(integer("n_size", "uint16", high=_MAX_SIZE), integer("m_size", "uint16")),
        *(integer("src_stride", "uint16"), integer("dst_stride", "uint32", low=1)),
        enum("quant_pre", "QuantModes", default="NoQuant"),
        integer("deq_scalar", "uint64", default=0),
        *_bools("relu_en is_channel_split sub_block_id"),
        integer("unit_flag", "uint8", high=3, default=0),
        integer("dual_dst_ctl", "uint8", high=2, default=0),
        integer("nd_num", "uint16", default=1),
        integer("src_nd_stride", "uint16", default=0),
        integer("dst_nd_stride", "uint32", default=0),
        integer("src_row_stride", "uint16", default=0),
        typed="layout",
        members="quantPre deqScalar reluEn isChannelSplit subBlockId unitFlag dualDstCtl "
        "params.ndNum params.srcNdStride params.dstNdStride params.srcNzC0Stride",
    ).having(_FLAG_IS_KNOWN),
    record(
        "fixpipe_config", "FixpipeConfig", enum("layout", "CO2Layout"), flag("is_to_ub", False)
    ).having(Gives(Result.CONSTANT)),
]
