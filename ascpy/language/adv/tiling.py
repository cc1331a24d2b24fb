"""The vendor's tiling structs: built in a kernel, or on the host and passed to it."""

from typing import Any

from ascpy.language.builder import tracing
from ascpy.language.named_dtypes import float32, uint32
from ascpy.language.structs import Field, Struct


def _zeros_unless(given: dict[str, Any], struct: Struct) -> dict[str, Any]:
    """A variable of the kernel starts as zeros, so it needs no store for each field."""
    return given if tracing() else dict.fromkeys(struct._fields, 0) | given


class SoftmaxTiling(Struct):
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

    def __init__(self, /, *positional: Any, **values: Any) -> None:
        super().__init__(*positional, **_zeros_unless(values, self))


class RmsNormTiling(Struct):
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

    def __init__(self, /, *positional: Any, **values: Any) -> None:
        super().__init__(*positional, **_zeros_unless(values, self))
