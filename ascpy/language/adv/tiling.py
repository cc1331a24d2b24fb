"""The vendor's tiling structs: built in a kernel, or on the host and passed to it."""

from typing import Any, ClassVar

from ascpy.language.builder import tracing
from ascpy.language.named_dtypes import float32, int32, uint32
from ascpy.language.structs import Field, Struct


class _StartsAsZeros:
    _fields: ClassVar[dict[str, Field]]

    def __init__(self, /, *positional: Any, **values: Any) -> None:
        # A variable of the kernel starts as zeros, so it needs no store for each field.
        zeros = {} if tracing() else dict.fromkeys(self._fields, 0)
        super().__init__(*positional, **zeros | values)


class SoftmaxTiling(_StartsAsZeros, Struct):
    """On the Ascend 950 softmax takes its shape from `src`, so `SoftmaxTiling()` will do."""

    src_m = Field(uint32, name="srcM")
    src_k = Field(uint32, name="srcK")
    src_size = Field(uint32, name="srcSize")
    out_max_m = Field(uint32, name="outMaxM")
    out_max_k = Field(uint32, name="outMaxK")
    out_max_size = Field(uint32, name="outMaxSize")
    split_m = Field(uint32, name="splitM")
    split_k = Field(uint32, name="splitK")
    split_size = Field(uint32, name="splitSize")
    reduce_m = Field(uint32, name="reduceM")
    reduce_k = Field(uint32, name="reduceK")
    reduce_size = Field(uint32, name="reduceSize")
    range_m = Field(uint32, name="rangeM")
    tail_m = Field(uint32, name="tailM")
    tail_split_size = Field(uint32, name="tailSplitSize")
    tail_reduce_size = Field(uint32, name="tailReduceSize")


class RmsNormTiling(_StartsAsZeros, Struct):
    """The rows of rmsnorm: `loop_round` batches of `main_bs_length`, then `tail_bs_length` more.

    Batches start `main_bsh_length` elements apart, and the tail at `input_tail_pos`. Rows start
    `h_length` apart and hold `original_h_length`, whose reciprocal is `reciprocal_of_h_length`. The
    Ascend 950 reads no other field. The simplest is one batch of all the rows: `loop_round=1`, with
    `main_bs_length` the number of rows. A kernel can build one, or take it as an argument.
    """

    b_length = Field(uint32, name="bLength")
    s_length = Field(uint32, name="sLength")
    h_length = Field(uint32, name="hLength")
    original_h_length = Field(uint32, name="originalHLength")
    reciprocal_of_h_length = Field(float32, name="reciprocalOfHLength")
    main_bsh_length = Field(uint32, name="mainBshLength")
    main_bs_length = Field(uint32, name="mainBsLength")
    main_bs_length_align = Field(uint32, name="mainBsLengthAlign")
    loop_round = Field(uint32, name="loopRound")
    input_tail_pos = Field(uint32, name="inputTailPos")
    tail_bsh_length = Field(uint32, name="tailBshLength")
    tail_bs_length = Field(uint32, name="tailBsLength")


class TCubeTiling(_StartsAsZeros, Struct):
    """How a Matmul cuts its product. The tilers of `ascpy.lib.host` fill it in.

    A core multiplies `single_core_m` by `single_core_n` of the whole `m` by `n`, in tiles of
    `base_m` by `base_n` and steps of `base_k`. L1 holds `depth_a1` tiles of A and `depth_b1` of B.
    With `iterate_order` 0 the tiles go down M, in bands of `step_n`; with 1 they go along N.
    """

    used_core_num = Field(int32, name="usedCoreNum")
    m = Field(int32, name="M")
    n = Field(int32, name="N")
    k_a = Field(int32, name="Ka")
    k_b = Field(int32, name="Kb")
    single_core_m = Field(int32, name="singleCoreM")
    single_core_n = Field(int32, name="singleCoreN")
    single_core_k = Field(int32, name="singleCoreK")
    base_m = Field(int32, name="baseM")
    base_n = Field(int32, name="baseN")
    base_k = Field(int32, name="baseK")
    depth_a1 = Field(int32, name="depthA1")
    depth_b1 = Field(int32, name="depthB1")
    step_m = Field(int32, name="stepM")
    step_n = Field(int32, name="stepN")
    is_bias = Field(int32, name="isBias")
    trans_length = Field(int32, name="transLength")
    iterate_order = Field(int32, name="iterateOrder")
    share_mode = Field(int32, name="shareMode")
    share_l1_size = Field(int32, name="shareL1Size")
    share_l0c_size = Field(int32, name="shareL0CSize")
    share_ub_size = Field(int32, name="shareUbSize")
    batch_m = Field(int32, name="batchM")
    batch_n = Field(int32, name="batchN")
    single_batch_m = Field(int32, name="singleBatchM")
    single_batch_n = Field(int32, name="singleBatchN")
    step_k_a = Field(int32, name="stepKa")
    step_k_b = Field(int32, name="stepKb")
    depth_a_l1_cache_ub = Field(int32, name="depthAL1CacheUB")
    depth_b_l1_cache_ub = Field(int32, name="depthBL1CacheUB")
    db_l0a = Field(int32, name="dbL0A")
    db_l0b = Field(int32, name="dbL0B")
    db_l0c = Field(int32, name="dbL0C")
    a_layout_info_b = Field(int32, name="ALayoutInfoB")
    a_layout_info_s = Field(int32, name="ALayoutInfoS")
    a_layout_info_n = Field(int32, name="ALayoutInfoN")
    a_layout_info_g = Field(int32, name="ALayoutInfoG")
    a_layout_info_d = Field(int32, name="ALayoutInfoD")
    b_layout_info_b = Field(int32, name="BLayoutInfoB")
    b_layout_info_s = Field(int32, name="BLayoutInfoS")
    b_layout_info_n = Field(int32, name="BLayoutInfoN")
    b_layout_info_g = Field(int32, name="BLayoutInfoG")
    b_layout_info_d = Field(int32, name="BLayoutInfoD")
    c_layout_info_b = Field(int32, name="CLayoutInfoB")
    c_layout_info_s1 = Field(int32, name="CLayoutInfoS1")
    c_layout_info_n = Field(int32, name="CLayoutInfoN")
    c_layout_info_g = Field(int32, name="CLayoutInfoG")
    c_layout_info_s2 = Field(int32, name="CLayoutInfoS2")
    batch_num = Field(int32, name="BatchNum")
    mx_type_para = Field(int32, name="mxTypePara")
