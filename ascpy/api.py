"""The public names of `ascpy`, which the package imports on first use."""

# ruff: noqa: F401
from ascpy.diagnostics import CompileError, CompileWarning
from ascpy.frontend.compiled import CompiledKernel
from ascpy.frontend.jit import JitFunction, jit, vf
from ascpy.frontend.options import CodegenOptions, CompileOptions, LaunchOptions
from ascpy.language.automatic import LocalTensorAuto, largest_tile
from ascpy.language.constexpr import ConstExpr
from ascpy.language.copies import (
    data_copy,
    data_copy_pad,
    nd_dma_dci,
    set_atomic_add,
    set_atomic_max,
    set_atomic_min,
    set_atomic_none,
    set_pad_value,
)
from ascpy.language.dtypes import (
    DataType,
    bfloat16,
    bool_,
    complex32,
    complex64,
    double,
    float4_e1m2,
    float4_e2m1fn,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    float_,
    half,
    hifloat8,
    int4,
    int8,
    int16,
    int32,
    int64,
    int_,
    uint1,
    uint8,
    uint16,
    uint32,
    uint64,
    void,
)
from ascpy.language.enums import (
    CMPMODE,
    CacheLine,
    CacheMode,
    CacheRwMode,
    DcciDst,
    HardEvent,
    MaskMode,
    PaddingMode,
    PipeID,
    RoundMode,
    TPosition,
)
from ascpy.language.params import (
    BinaryRepeatParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    MultiCopyParams,
    NdDmaParams,
    UnaryRepeatParams,
)
from ascpy.language.pipes import TBuf, TPipe, TQue, TQueBind, get_tpipe_ptr
from ascpy.language.places import array
from ascpy.language.printing import printf, static_assert
from ascpy.language.ranges import range, static_range
from ascpy.language.scalar import Scalar, ceildiv, number
from ascpy.language.structs import Field, Struct, StructField
from ascpy.language.system import (
    data_cache_clean_and_invalid,
    get_block_idx,
    get_block_num,
    get_ctrl_spr,
    get_data_block_size_in_bytes,
    init_soc_state,
    mutex_lock,
    mutex_unlock,
    pipe_barrier,
    set_ctrl_spr,
    set_flag,
    sync_all,
    wait_flag,
)
from ascpy.language.tensors import GlobalAddress, GlobalTensor, LocalTensor
from ascpy.language.vector import (
    MASK_PLACEHOLDER,
    abs,
    add,
    add_deq_relu,
    add_relu,
    adds,
    axpy,
    bilinear_interpolation,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    cast,
    div,
    duplicate,
    exp,
    fused_mul_add,
    fused_mul_add_relu,
    leaky_relu,
    ln,
    max,
    maxs,
    min,
    mins,
    mul,
    mul_add_dst,
    mul_cast,
    muls,
    reciprocal,
    relu,
    reset_mask,
    rsqrt,
    set_deq_scale,
    set_mask_count,
    set_mask_norm,
    set_vector_mask,
    shift_left,
    shift_right,
    sqrt,
    sub,
    sub_relu,
)
