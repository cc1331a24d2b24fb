"""The signatures that families of intrinsics share, for editors and type checkers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, overload

from ascpy.language.params import (
    BinaryRepeatParams,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    NdDmaParams,
    UnaryRepeatParams,
)
from ascpy.language.scalar import Integer, Number
from ascpy.language.tensors import GlobalTensor, LocalTensor

if TYPE_CHECKING:
    from ascpy.language.copy_layouts import (
        DataCopyEnhancedParams,
        Nd2NzParams,
        Nz2NdParamsFull,
        SliceInfo,
    )
    from ascpy.language.quantise import VdeqInfo

Local: TypeAlias = LocalTensor
Tensor: TypeAlias = LocalTensor | GlobalTensor
# The first `mask` lanes of each repeat, or one bit for each lane in two 64-bit words.
Mask: TypeAlias = "Integer | Sequence[Integer]"


# fmt: off
class Binary(Protocol):
    @overload
    def __call__(self, dst: Local, src0: Local, src1: Local, count: Integer,
                 is_set_mask: bool = True) -> None: ...
    @overload
    def __call__(self, dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                 repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...


class Unary(Protocol):
    @overload
    def __call__(self, dst: Local, src: Local, count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, src: Local, mask: Mask, repeat_times: Integer,
                 repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...


class WithScalar(Protocol):
    @overload
    def __call__(self, dst: Local, src: Local, scalar: Number, count: Integer,
                 is_set_mask: bool = True) -> None: ...
    @overload
    def __call__(self, dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
                 repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...


class Duplicate(Protocol):
    @overload
    def __call__(self, dst: Local, scalar: Number, count: Integer,
                 is_set_mask: bool = True) -> None: ...
    @overload
    def __call__(self, dst: Local, scalar: Number, mask: Mask, repeat_times: Integer,
                 dst_block_stride: Integer, dst_repeat_stride: Integer,
                 is_set_mask: bool = True) -> None: ...


class Cast(Protocol):
    @overload
    def __call__(self, dst: Local, src: Local, round_mode: Any, count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, src: Local, round_mode: Any, mask: Mask, repeat_times: Integer,
                 repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...


class Bilinear(Protocol):
    def __call__(self, dst: Local, src0: Local, src0_offset: Local, src1: Local, mask: Mask,
                 h_repeat: Integer, repeat_mode: Integer, dst_blk_stride: Integer,
                 v_r_offset: Integer, v_repeat: Integer, shared_tmp_buffer: Local) -> None: ...


class SetDeqScale(Protocol):
    @overload
    def __call__(self, scale: Number) -> None: ...
    @overload
    def __call__(self, scale: Number, offset: Integer, sign_mode: Integer) -> None: ...
    @overload
    def __call__(self, vdeq: Local, vdeq_info: "VdeqInfo") -> None: ...


class SetVectorMask(Protocol):
    @overload
    def __call__(self, length: Integer, dtype: Any, mode: Any = ...) -> None: ...
    @overload
    def __call__(self, mask_high: Integer, mask_low: Integer, dtype: Any,
                 mode: Any = ...) -> None: ...


class DataCopy(Protocol):
    @overload
    def __call__(self, dst: Tensor, src: Tensor, count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Tensor, src: Tensor, repeat_params: DataCopyParams) -> None: ...
    @overload
    def __call__(self, dst: Local, src: GlobalTensor, params: NdDmaParams) -> None: ...
    @overload
    def __call__(self, dst: Tensor, src: Tensor, intri_params: DataCopyParams,
                 enhanced_params: "DataCopyEnhancedParams") -> None: ...
    @overload
    def __call__(self, dst: Tensor, src: Tensor, slice_list1: "Sequence[SliceInfo]",
                 slice_list2: "Sequence[SliceInfo]", dim_value: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, src: GlobalTensor, intri_params: "Nd2NzParams") -> None: ...
    @overload
    def __call__(self, dst: GlobalTensor, src: Local, intri_params: "Nz2NdParamsFull") -> None: ...


class DataCopyPad(Protocol):
    @overload
    def __call__(self, dst: Local, src: GlobalTensor,
                 data_copy_params: DataCopyExtParams | DataCopyParams,
                 pad_params: DataCopyPadExtParams | DataCopyPadParams,
                 mode: Any = ...) -> None: ...
    @overload
    def __call__(self, dst: GlobalTensor, src: Local,
                 data_copy_params: DataCopyExtParams | DataCopyParams,
                 mode: Any = ...) -> None: ...
# fmt: on
